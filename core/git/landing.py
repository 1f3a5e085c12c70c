"""Puts the person's checkout back, after git was stopped halfway through moving it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from handrail.core.git.command import Git
from handrail.core.git.diff import ABSENT, Entry, changed_entries
from handrail.core.git.files import as_entries, set_entries, wait_for_lock
from handrail.core.git.target import Target

LOCK_SECONDS = 600.0  # one made later than this after the move began is not of that move


@asynccontextmanager
async def turn_to_land(folder: Path) -> AsyncIterator[int]:
    """Waits for the git of an engine that has died. Yields what the next one is to hold."""
    with (folder / "landing.lock").open("a") as file:
        await wait_for_lock(file.fileno(), 0.05)
        yield file.fileno()


def clear_locks(target: Target, common: Path, began: float) -> None:
    own = target.checkout.folder if target.checkout else None
    locks = [own / f"{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD")] if own else []
    for lock in (*locks, common / f"refs/heads/{target.branch}.lock"):
        with suppress(FileNotFoundError):
            if -1 < lock.stat().st_mtime - began < LOCK_SECONDS:
                lock.unlink()


async def undo(git: Git, old: str, new: str) -> None:
    """All the paths were clean before. One that holds what git cannot have written is left."""
    git = await git.pinned()
    changed = await changed_entries(git, old, new)
    found = await as_entries(git, changed)
    restored = []
    for path, (before, after) in changed.items():
        file = git.root / path
        if found.get(path) == before:
            continue
        if file.is_symlink() or file.is_file():
            if not (found.get(path) == after or await _begun(git, path, after)):
                continue
            file.unlink()
        if before.mode == ABSENT:
            with suppress(OSError):
                os.removedirs(file.parent)
        else:
            restored.append(f"{path}\0")
    await set_entries(git, {path: before for path, (before, _) in changed.items()})
    await git.run("checkout-index", "--force", "-u", "-z", "--stdin", stdin="".join(restored))


async def _begun(git: Git, path: str, entry: Entry) -> bool:
    """Whether a file holds what git writes for an entry, or the start of that."""
    file = git.root / path
    there = str(file.readlink()) if file.is_symlink() else os.fsdecode(file.read_bytes())
    return entry.mode.startswith(("100", "120")) and (
        await git.run("cat-file", "--filters", f"--path={path}", entry.blob)
    ).startswith(there)
