"""Clean checkouts: the files of one commit in a folder of their own, removed after use."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from handrail.core.git import files, worktree
from handrail.core.git.command import Git, GitError
from handrail.core.git.place import Place
from handrail.core.workspace import Workspace

_in_use: set[Path] = set()


@dataclass(frozen=True)
class Checkout:
    git: Git
    workdir: Path

    @property
    def root(self) -> Path:
        return self.git.root


@dataclass(frozen=True)
class Combined:
    tree: str  # where files conflict, they hold git's markers
    conflicts: list[str]


@asynccontextmanager
async def clean_checkout(
    workspace: Workspace, place: Place, commit: str
) -> AsyncIterator[Checkout]:
    root = _folder(workspace) / f"{place.card}-{os.urandom(3).hex()}"
    _in_use.add(root)
    try:
        git = await worktree.add(place.common, root, commit, detach=True)
        await files.lay_out(git, commit)
        yield Checkout(git, root / place.prefix)
    finally:
        try:
            await worktree.discard(place.common, root)
        finally:
            _in_use.discard(root)


async def furnish(
    workspace: Workspace, place: Place, git: Git, commit: str, copy: Sequence[str]
) -> list[str]:
    """Add what a commit does not hold. Returns the submodules that could not be filled."""
    missing = await files.fill_submodules(git, commit, place.home.root, git.root)
    if files.direct(git.root, place.prefix / ".git"):
        (git.root / place.prefix).mkdir(parents=True, exist_ok=True)
        await asyncio.to_thread(files.copy_in, workspace.root, copy, git.root / place.prefix)
    return missing


async def combine(workspace: Workspace, place: Place, ours: str, theirs: str) -> Combined:
    """Merge two commits in a checkout that is thrown away, so nothing is ever left half merged."""
    async with clean_checkout(workspace, place, ours) as scratch:
        git = await scratch.git.pinned()
        options = ("--quiet", "--no-commit", "--no-ff", "--allow-unrelated-histories")
        try:
            await git.run("merge", *options, theirs, settings=await git.identity())
        except GitError:
            entries = await git.fields("ls-files", "-z", "--unmerged")
            if not entries:
                raise
            conflicts = sorted({entry.partition("\t")[2] for entry in entries})
            return Combined(await files.snapshot_of(git, conflicts), conflicts)
        return Combined(await git.line("write-tree"), [])


def leftovers(workspace: Workspace, card: str = "") -> list[Path]:
    """The checkouts that a killed engine left behind, of one card or of all."""
    found = {path.with_suffix("") for path in _folder(workspace).glob(f"{card}*")}
    return sorted(found - _in_use)


def _folder(workspace: Workspace) -> Path:
    return workspace.state / "checkouts"
