"""Puts the person's checkout back, after git was stopped halfway through moving it."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from handrail.core.git.command import Git
from handrail.core.git.files import as_entries, wait_for_lock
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
    fields = await git.fields("diff-tree", "-r", "-z", "--no-renames", old, new)
    found = await as_entries(git, fields[1::2])
    entries, restored = [], []
    for raw, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, status = raw[1:].split()
        entries.append(f"{old_mode} {old_blob}\t{path}\0")
        file = git.root / path
        if found.get(path) == (old_mode, old_blob):
            continue
        if file.is_symlink() or file.is_file():
            whole = found.get(path) == (new_mode, new_blob)
            if not (whole or await _begun(git, path, new_mode, new_blob)):
                continue
            file.unlink()
        if status == "A":
            with suppress(OSError):
                os.removedirs(file.parent)
        else:
            restored.append(f"{path}\0")
    # Removals first, since a file may have taken the place of a folder.
    await git.run("update-index", "-z", "--replace", "--index-info", stdin="".join(sorted(entries)))
    await git.run("checkout-index", "--force", "-u", "-z", "--stdin", stdin="".join(restored))


async def _begun(git: Git, path: str, mode: str, blob: str) -> bool:
    """Whether a file holds what git writes for an entry, or the start of that."""
    file = git.root / path
    there = str(file.readlink()) if file.is_symlink() else os.fsdecode(file.read_bytes())
    return mode.startswith(("100", "120")) and (
        await git.run("cat-file", "--filters", f"--path={path}", blob)
    ).startswith(there)
