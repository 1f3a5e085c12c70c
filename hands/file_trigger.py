"""The trigger that follows changes to files of the workspace."""

import asyncio
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import takewhile
from pathlib import Path, PurePosixPath

from handrail.core.base.errors import HandrailError
from handrail.hands.output import DROPPED

ENTRY_LIMIT = 50_000
SETTLE_MILLISECONDS = 300
WAKE_MILLISECONDS = 1_000

_UNWALKED = {"node_modules", "__pycache__", "venv", "target"}
_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Survey:
    at: float
    changed_at: dict[str, float]  # of each file that matches
    digest: str
    folders: frozenset[Path]


def survey(root: Path, patterns: Sequence[str], hands: Collection[str]) -> Survey:
    """What the patterns match now. The file drops of `hands` never count."""
    at, digest = time.time(), sha256()
    folders: set[Path] = set()
    files = {file for pattern in patterns for file in _matches(root, pattern, folders)}
    changed_at = {}
    for name in sorted(files):
        dropped = DROPPED.fullmatch(PurePosixPath(name).name)
        with suppress(OSError):
            if not (dropped and dropped[1] in hands):
                status = (root / name).stat()
                changed_at[name] = status.st_ctime
                digest.update(os.fsencode(f"{name}\0{status.st_mtime_ns}\0{status.st_size}\0"))
    return Survey(at, changed_at, digest.hexdigest(), frozenset(folders))


class Watch:
    """Notices that something in some folders has changed. One kernel watch a folder, no polling."""

    def __init__(self) -> None:
        self.stirred = True  # what changed while no engine ran counts too
        self._folders: frozenset[Path] = frozenset()
        self._stop = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def follow(self, folders: frozenset[Path]) -> None:
        if folders != self._folders:
            await self.close()
            self._folders, self._stop = folders, asyncio.Event()
            self._task = asyncio.create_task(self._watch())

    async def close(self) -> None:
        if self._task:
            self._stop.set()
            await self._task

    async def _watch(self) -> None:
        from watchfiles import awatch

        first = True
        try:
            async for changes in awatch(
                *self._folders,
                watch_filter=None,
                recursive=False,
                step=SETTLE_MILLISECONDS,
                stop_event=self._stop,
                rust_timeout=WAKE_MILLISECONDS,
                yield_on_timeout=True,
            ):
                # The first time, look again for what changed before the watch was in place.
                self.stirred |= first or bool(changes)
                first = False
                if any(Path(path) in self._folders for _, path in changes):
                    self._folders = frozenset()  # A watch ends with its folder, so begin again.
        except (OSError, RuntimeError):
            # A folder has gone, or the kernel has no watch left: survey again, and so try again.
            self._folders, self.stirred = frozenset(), True


def _matches(root: Path, pattern: str, folders: set[Path]) -> Iterator[str]:
    """A pattern that names a folder matches all the files in it."""
    parts = PurePosixPath(pattern).parts
    if (root / pattern).is_dir():
        parts = (*parts, "**")
    fixed = [*takewhile(lambda part: not re.search(r"[*?]", part), parts[:-1])]
    regex = re.compile(_translate("/".join(parts)))
    depth = None if "**" in "".join(parts) else len(parts)
    hidden_too = parts[-1].startswith(".")
    start = root.joinpath(*fixed)
    folders.add(next(folder for folder in (start, *start.parents) if folder.is_dir()))
    seen = 0
    for folder, subfolders, names in os.walk(start):
        inside = Path(folder).relative_to(root)
        folders.add(Path(folder))
        if (seen := seen + len(names) + len(subfolders)) > ENTRY_LIMIT:
            raise HandrailError(
                f'triggers.files "{pattern}" covers over {ENTRY_LIMIT:,} files. Narrow it.'
            )
        deeper = depth is None or len(inside.parts) + 1 < depth
        subfolders[:] = [s for s in subfolders if deeper and s[0] != "." and s not in _UNWALKED]
        for name in names:
            scratch = name.endswith("~") or (name.startswith(".") and not hidden_too)
            if not scratch and regex.fullmatch(path := (inside / name).as_posix()):
                yield path


def _translate(pattern: str) -> str:
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern))
    return "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
