"""Clean checkouts: the files of one commit in a folder of their own, removed after use."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from handrail.core.base.workspace import Workspace
from handrail.core.git import files, worktree
from handrail.core.git.command import Git, GitError
from handrail.core.git.place import Place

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


class MovingCheckout:
    """Holds one commit at a time. Going to another writes only the files that differ."""

    def __init__(self, workspace: Workspace, place: Place) -> None:
        self._workspace = workspace
        self._place = place
        self._roots: list[Path] = []
        self._whole: Git | None = None

    async def move_to(self, commit: str) -> Checkout:
        """Each move is to a new folder, because caches of built packages go by path and time."""
        place, old, self._whole = self._place, self._whole, None
        root = _folder(self._workspace) / f"{place.card}-{os.urandom(3).hex()}"
        self._roots.append(root)
        _in_use.add(root)
        git = await (await worktree.add(place.common, root, commit, detach=True)).pinned()
        if old and await _can_move(old, commit):
            (old.folder / "index").rename(git.folder / "index")
            await worktree.unregister(place.common, old.root)
            files.remove(root / ".git")
            old.root.rename(root)
            worktree.link(git)
            try:
                await git.run("clean", "-ffdxq")
            except GitError:  # A tool has left a folder that git may not empty.
                return await self.move_to(commit)
        await self._discard(self._roots[:-1])
        await files.lay_out(git, commit)
        self._whole = git
        return Checkout(git, root / place.prefix)

    async def remove(self) -> None:
        self._whole = None
        await self._discard(self._roots[:])

    async def _discard(self, roots: Sequence[Path]) -> None:
        for root in roots:
            try:
                await worktree.discard(self._place.common, root)
            finally:
                self._roots.remove(root)
                _in_use.discard(root)


async def _can_move(old: Git, commit: str) -> bool:
    """git neither cleans a submodule, nor writes a file again because its attributes changed."""
    changed = await old.answer("diff-tree", "-r", "HEAD", commit, "--", "*.gitattributes")
    return changed == "" and not (old.root / ".gitmodules").exists()


@asynccontextmanager
async def clean_checkout(
    workspace: Workspace, place: Place, commit: str
) -> AsyncIterator[Checkout]:
    checkout = MovingCheckout(workspace, place)
    try:
        yield await checkout.move_to(commit)
    finally:
        await checkout.remove()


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
        return Combined(await git.line("write-tree", "--missing-ok"), [])


def leftovers(workspace: Workspace, card: str = "") -> list[Path]:
    """The checkouts that a killed engine left behind, of one card or of all."""
    found = {path.with_suffix("") for path in _folder(workspace).glob(f"{card}*")}
    return sorted(found - _in_use)


def _folder(workspace: Workspace) -> Path:
    return workspace.state / "checkouts"
