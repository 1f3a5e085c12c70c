"""Makes, mends and removes worktrees. Each function may be repeated after a crash at any point."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from handrail.core.git import files
from handrail.core.git.command import Git


def worktree_at(common: Path, root: Path) -> Git:
    """git names a worktree's own folder after the worktree, and ours have unique names."""
    return Git(root, common / "worktrees" / root.name)


async def add(common: Path, root: Path, start: str, *, detach: bool = False) -> Git:
    """Register an empty worktree on a branch or a commit, in place of any half-made one."""
    await discard(common, root)
    root.parent.mkdir(parents=True, exist_ok=True)
    options = ["--quiet", "--no-checkout", *(["--detach"] if detach else [])]
    async with _registry(common):
        await Git(root.parent, common).run("worktree", "add", *options, root, start)
    return worktree_at(common, root)


async def discard(common: Path, root: Path) -> None:
    """Remove a worktree of ours. Its folder is renamed first, so it is never seen half deleted."""
    doomed = root.with_name(f"{root.name}.removed")
    await asyncio.to_thread(files.remove, doomed)
    with suppress(FileNotFoundError):
        root.rename(doomed)
    await unregister(common, root)
    await asyncio.to_thread(files.remove, doomed)


async def unregister(common: Path, root: Path) -> None:
    if (folder := worktree_at(common, root).folder).exists():
        async with _registry(common):
            files.remove(folder)


def link(git: Git) -> None:
    """Point a worktree and its git folder at each other, after a move or a replaced `.git`."""
    _hold(git.root / ".git", b"gitdir: " + os.fsencode(git.folder) + b"\n")
    _hold(git.folder / "gitdir", os.fsencode(git.root / ".git") + b"\n")


def _hold(path: Path, content: bytes) -> None:
    regular = path.is_file() and not path.is_symlink()
    if not (regular and path.stat().st_size == len(content) and path.read_bytes() == content):
        files.remove(path)
        with path.open("xb") as file:
            file.write(content)


@asynccontextmanager
async def _registry(common: Path) -> AsyncIterator[None]:
    """git fails on a worktree that is half registered, so one is changed at a time."""
    descriptor = os.open(common, os.O_RDONLY)
    try:
        while not _locked(descriptor):
            await asyncio.sleep(0.01)
        yield
    finally:
        with suppress(OSError):  # Closing would not free it while a starting child shares it.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # NFS cannot lock a folder. A clash there fails one run, which is tried again.
    return True
