"""The workspace's files, for completing `@file` in a prompt."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from heapq import nsmallest
from itertools import islice
from pathlib import Path

FILE_LIMIT = 50_000
MATCH_LIMIT = 50

_SKIPPED = ("node_modules", "__pycache__", "target", "venv")


def list_files(root: Path) -> list[str]:
    """Paths from the root: what git does not ignore, or outside git what is not hidden."""
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "-zco", "--exclude-standard"]
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.run(command, cwd=root, capture_output=True, check=True, timeout=2)
        return listed.stdout.decode(errors="replace").split("\0")[:-1][:FILE_LIMIT]
    return list(islice(_walk(root), FILE_LIMIT))


def matching(files: Sequence[str], typed: str) -> list[str]:
    """The best first: paths that start with the text, then names that do, then the shortest."""
    typed = typed.lower()

    def rank(path: str) -> tuple[bool, bool, int, str]:
        lower = path.lower()
        named = lower.rpartition("/")[2].startswith(typed)
        return not lower.startswith(typed), not named, len(path), path

    return nsmallest(MATCH_LIMIT, (path for path in files if typed in path.lower()), key=rank)


def _walk(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in _SKIPPED]
        inside = Path(folder).relative_to(root)
        yield from (str(inside / name) for name in files if name[0] != ".")
