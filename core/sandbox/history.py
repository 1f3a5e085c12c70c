"""Gives an agent's git the history of its own tree, and no other card's work or later commit.

Hiding refs would not do, since objects can be listed. So what its HEAD reaches is packed anew:
once for a workspace up to some commit, and from there on for each sandbox.
"""

import asyncio
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from handrail.core.git.command import Git
from handrail.core.git.diff import SUBMODULE
from handrail.core.git.files import remove
from handrail.core.sandbox.mounts import Mount, shown

FOLDER = "history"  # in a workspace's state
MOST_KEPT = 3

_LOCAL = {"GIT_NO_LAZY_FETCH": "1"}
_LIST = ("rev-list", "--objects", "--missing=allow-any")
_CARDS = "refs/heads/handrail/"


class OwnHistory:
    """`common` and `own` stand in for the repository's git folder and for the worktree's."""

    def __init__(self, git: Git, real: Path, common: Path, own: Path, kept: Path) -> None:
        self.mounts: list[Mount] = []
        self._git, self._real, self._common, self._own, self._kept = git, real, common, own, kept
        self._packed: list[str] = []
        self._branch = "HEAD"
        self._seen: list[tuple[int, int] | None] = []

    async def refresh(self) -> None:
        try:
            if self._stamps() != self._seen:
                await self._update()
        except asyncio.CancelledError:
            self._seen = []  # It is half done, so the next command does it again.
            raise

    async def _update(self) -> None:
        git = self._git
        self._branch = (await git.answer("symbolic-ref", "--quiet", "HEAD") or "HEAD").strip()
        self._seen = self._stamps()
        head = await git.line("rev-parse", "HEAD")
        if not self._packed:
            await self._borrow(head)
        merging = (await git.answer("rev-parse", "--quiet", "--verify", "MERGE_HEAD") or "").split()
        listed = await git.run("for-each-ref", "--merged", head, "refs/heads", "refs/tags")
        refs = {name: sha for sha, _, name in map(str.split, listed.splitlines())}
        refs = {n: sha for n, sha in refs.items() if n == self._branch or not n.startswith(_CARDS)}
        tips = {head, *merging, *refs.values()}
        wanted = "\n".join([*tips, *(f"^{each}" for each in self._packed)])
        objects = await git.run(*_LIST, "--stdin", stdin=f"{wanted}\n", env=_LOCAL)
        staged = (await git.fields("diff-index", "--cached", "-z", "--diff-filter=AMT", head))[::2]
        entries = [(mode, sha) for _, mode, _, sha, _ in map(str.split, staged)]
        unmerged = await git.fields("ls-files", "--unmerged", "-z")
        entries += [(mode, sha) for mode, sha, *_ in map(str.split, unmerged)]
        # A submodule's commit is another repository's.
        objects += "".join(f"{sha}\n" for mode, sha in entries if mode != SUBMODULE)
        await self._pack(objects, self._common / "objects")
        self._packed = [*{*self._packed, head}]
        (self._common / "refs").mkdir(exist_ok=True)
        lines = "".join(f"{sha} {name}\n" for name, sha in refs.items())
        (self._common / "packed-refs").write_bytes(os.fsencode(lines))
        pointer = head if self._branch == "HEAD" else f"ref: {self._branch}"
        (self._own / "HEAD").write_bytes(os.fsencode(f"{pointer}\n"))

    def _stamps(self) -> list[tuple[int, int] | None]:
        own = (self._git.folder / name for name in ("HEAD", "MERGE_HEAD", "index"))
        shared = (self._real / name for name in (self._branch, "reftable/tables.list"))
        return [*map(_stamp, (*own, *shared))]

    async def _borrow(self, head: str) -> None:
        self._kept.mkdir(parents=True, exist_ok=True)
        known = sorted(self._kept.glob("[0-9a-f]*"), key=lambda each: -each.stat().st_mtime)
        for folder in known[:MOST_KEPT]:
            if await self._git.holds(head, folder.name):
                break
        else:
            folder, draft = self._kept / head, Path(tempfile.mkdtemp(dir=self._kept, prefix="."))
            try:
                await self._pack(await self._git.run(*_LIST, head, env=_LOCAL), draft)
                with suppress(OSError):  # Another sandbox was quicker.
                    draft.rename(folder)
            finally:
                await asyncio.to_thread(remove, draft)
        folder.touch()
        (self._common / "objects/info").mkdir(parents=True, exist_ok=True)
        (self._common / "objects/info/alternates").write_bytes(os.fsencode(f"{folder}\n"))
        self.mounts, self._packed = shown([folder]), [folder.name]

    async def _pack(self, objects: str, into: Path) -> None:
        if objects:
            (into / "pack").mkdir(parents=True, exist_ok=True)
            # The pack is begun in the folder of objects, and cannot be renamed across disks.
            place = {"GIT_OBJECT_DIRECTORY": str(into)}
            place["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{self._real / "objects"}"'
            quick = ("--quiet", "--window=0", "--compression=1", "--delta-base-offset")
            await self._git.run(
                "pack-objects", *quick, into / "pack/own", stdin=objects, env=_LOCAL | place
            )


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = file.stat()
        return found.st_ino, found.st_mtime_ns
    return None
