"""The branch that a card is merged into, and the one step that changes the person's checkout."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from handrail.core.base.errors import Refused
from handrail.core.base.text import count
from handrail.core.git.command import Git, disarmed
from handrail.core.git.diff import Entry
from handrail.core.git.files import set_entries
from handrail.core.git.repository import check_at_rest, checkouts, current_branch, uncommitted

NAMED_FILES = 20


@dataclass(frozen=True)
class Target:
    home: Git
    branch: str  # empty for a detached HEAD
    commit: str | None  # None while it has no commit
    checkout: Git | None  # where it is checked out
    # Uncommitted files that go in with a card which started from them: modes and objects by path.
    carried: Mapping[str, Entry] = field(default_factory=dict)
    over: str = field(default="", compare=False)  # `commit` with those, on no branch

    @property
    def ground(self) -> str | None:
        """The commit whose files the card's own work is laid on."""
        return self.over or self.commit

    @property
    def name(self) -> str:
        return self.branch or "the detached HEAD"

    async def holds(self, commit: str) -> bool:
        return self.commit is not None and await self.home.holds(self.commit, commit)


async def find_target(home: Git, wanted: str | None, *, strict: bool = False) -> Target:
    """The wanted branch. Unless `strict`, what is checked out stands in for one that is gone."""
    current = await current_branch(home)
    if wanted and wanted != current:
        if await home.answer("show-ref", "--verify", f"refs/heads/{wanted}"):
            commit = await home.resolve(f"refs/heads/{wanted}")
            return Target(home, wanted, commit, (await checkouts(home)).get(wanted))
        if strict:
            raise Refused(f"There is no branch {wanted}. Name one that `git branch` lists.")
    return Target(home, current, await home.resolve("HEAD"), home)


async def check_clear(target: Target, tree: str) -> None:
    """Raise Refused if bringing the target's checkout to this tree could cost the person work."""
    git = target.checkout
    if git is None:
        return
    check_at_rest(git)
    old = target.ground or await git.line("mktree")
    listed = await git.fields("diff-tree", "-r", "-z", "--name-status", "--no-renames", old, tree)
    changed = dict(zip(listed[1::2], listed[::2], strict=True))
    dirty = [path for path in await uncommitted(git) if path not in target.carried]
    if touched := _in_the_way(git, changed, dirty):
        raise Refused(
            f"The merge would touch your uncommitted changes in {named(touched)}. Nothing was "
            "changed. Commit or stash them, then merge again."
        )
    if filtered := await _filtered(git, list(changed)):
        raise Refused(
            f"A git filter applies to {named(filtered)}, and handrail runs none but Git LFS. "
            "Merge the card's branch with git."
        )


async def fast_forward(
    target: Target, commit: str, message: str, holding: int | None = None
) -> None:
    """It runs to its end even if the engine dies. If git dies too, see `landing`."""
    git = target.checkout
    if git is None:
        moved = (f"refs/heads/{target.branch}", commit, target.commit or "")
        await target.home.run("update-ref", "-m", message, *moved)
        return
    if target.carried:
        # git moves no file that differs from HEAD, so it is told which files these are to be.
        await set_entries(git, target.carried)
        await git.run("update-index", "-q", "--ignore-submodules", "--refresh")
        await git.run("read-tree", "-m", "-u", target.over, commit, tethered=False, holding=holding)
    await git.run(
        *("merge", "--quiet", "--ff-only", "--no-squash", "--commit", "--no-stat"),
        *("--no-overwrite-ignore", commit),
        env={"GIT_REFLOG_ACTION": message},
        tethered=False,
        holding=holding,
    )


def named(paths: list[str]) -> str:
    more = f" and {count(len(paths) - NAMED_FILES, 'more file')}" if paths[NAMED_FILES:] else ""
    return ", ".join(paths[:NAMED_FILES]) + more


def _in_the_way(git: Git, changed: dict[str, str], dirty: list[str]) -> list[str]:
    """`changed` has git's letter for each path. An ignored file counts where it would be lost."""
    found = {path for path in dirty if path in changed}
    for path in (path for path, status in changed.items() if status == "A"):
        for each in (path, *map(str, PurePosixPath(path).parents[:-1])):
            there = git.root / each
            if changed.get(each) != "D" and (there.is_symlink() or there.is_file()):
                found.add(each)
    return sorted(found)


async def _filtered(git: Git, paths: list[str]) -> list[str]:
    off = disarmed(await git.config())
    if not any(key.startswith("filter.") for key in off):
        return []
    listed = "".join(f"{path}\0" for path in paths)
    said = (await git.run("check-attr", "-z", "--stdin", "filter", stdin=listed)).split("\0")
    pairs = zip(said[::3], said[2::3], strict=False)
    return [path for path, name in pairs if f"filter.{name}.required" in off]
