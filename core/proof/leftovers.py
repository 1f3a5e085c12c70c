"""Puts folders back as they were, where all that happened to them is that files were added."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail.core.git.files import remove

Survey = dict[str, tuple[int, ...]]


def survey(folders: Sequence[Path]) -> Survey:
    return {path: mark for folder in folders for path, mark in _walk(str(folder), None)}


def tidy(folders: Sequence[Path], before: Survey) -> bool:
    """Remove what is new. False if anything was changed or removed, which this cannot undo."""
    try:
        now = {path: mark for folder in folders for path, mark in _walk(str(folder), before)}
        for path in now.keys() - before.keys():
            remove(Path(path))
    except OSError:
        return False
    return all(now.get(path) == mark for path, mark in before.items())


def _walk(folder: str, known: Survey | None) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Follows no link, and given what is `known`, enters no new folder."""
    waiting = [folder] if os.access(folder, os.R_OK) else []
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                found = entry.stat(follow_symlinks=False)
                if not stat.S_ISDIR(found.st_mode):
                    yield entry.path, (found.st_mode, found.st_size, found.st_mtime_ns)
                    continue
                yield entry.path, (found.st_mode,)
                if (known is None or entry.path in known) and os.access(entry.path, os.R_OK):
                    waiting.append(entry.path)
