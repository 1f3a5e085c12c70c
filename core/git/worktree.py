"""Makes, mends and removes worktrees. Each function may be repeated after a crash at any point.

What a crash leaves is found by its folder, so one is there for as long as git has it registered.
"""

import asyncio
import fcntl
import os
import subprocess
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from handrail.core.git import files
from handrail.core.git.command import Git

REMOVE_SECONDS = 1.0


def worktree_at(common: Path, root: Path) -> Git:
    """git names a worktree's own folder after the worktree, and ours have unique names."""
    return Git(root, common / "worktrees" / root.name)


async def add(common: Path, root: Path, start: str, *, detach: bool = False) -> Git:
    """Register an empty worktree on a branch or a commit, in place of any half-made one."""
    await discard(common, root)
    root.mkdir(parents=True)
    options = ["--quiet", "--no-checkout", *(["--detach"] if detach else [])]
    async with _registry(common):
        await Git(root.parent, common).run("worktree", "add", *options, root, start)
    return worktree_at(common, root)


async def discard(common: Path, root: Path) -> None:
    """Remove a worktree of ours. Its folder is renamed first, so it is never seen half deleted."""
    doomed = root.with_name(f"{root.name}.removed")
    if not root.exists():  # Before the last folder that it can be found by goes.
        await unregister(common, root)
    await asyncio.to_thread(files.remove, doomed)
    with suppress(FileNotFoundError):
        root.rename(doomed)
    await unregister(common, root)
    if doomed.exists():
        await asyncio.to_thread(_remove_soon, doomed)


def _remove_soon(folder: Path) -> None:
    """Nobody waits long for a large tree to go. If it stays after all, a later sweep finds it."""
    command, quiet = ["/bin/rm", "-rf", "--", str(folder)], subprocess.DEVNULL
    removing = subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    try:
        removing.wait(REMOVE_SECONDS)
    except subprocess.TimeoutExpired:
        threading.Thread(target=removing.wait, daemon=True).start()
    else:
        files.remove(folder)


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
        # NFS cannot lock a folder. A clash there fails one run, which is tried again.
        with suppress(OSError):
            await files.wait_for_lock(descriptor, 0.01)
        yield
    finally:
        with suppress(OSError):  # Closing would not free it while a starting child shares it.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
