"""Finds the person's repository, and reads what is in their checkout without writing to it."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.git.command import Git, environment, program

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Repository:
    git: Git  # of the checkout that holds the folder, which may itself be a worktree
    common: Path  # the git folder that all its worktrees share
    prefix: Path  # the folder, from the top of the checkout


def find_repository(folder: Path) -> Repository | None:
    """None outside a repository, and also in a folder that the repository around it ignores."""
    folder = folder.resolve()
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None
    found = _ask(folder, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir")
    said = found.stderr.decode(errors="replace").strip()
    if "not a git repository (or any" in said:
        return None
    if found.returncode:
        raise HandrailError(f"git cannot read the repository of {folder}. Fix that first: {said}")
    top, own, common = map(Path, os.fsdecode(found.stdout).removesuffix("\n").split("\n"))
    if top != folder and _ask(folder, "check-ignore", "--quiet", ".").returncode == 0:
        return None
    return Repository(Git(top, own), (folder / common).resolve(), folder.relative_to(top))


def is_repository(folder: Path) -> bool:
    return find_repository(folder) is not None


def repository_of(folder: Path) -> Repository:
    """The repository that a card was started in."""
    if found := find_repository(folder):
        return found
    raise HandrailError(f"{folder} is no longer a git repository. Put its .git back to go on.")


def hooks_folder(top: Path) -> Path:
    """Asked of a plain git, because the engine's own has its hooks switched off."""
    said = _ask(top, "rev-parse", "--git-path", "hooks").stdout
    return (top / os.fsdecode(said).removesuffix("\n")).resolve()


async def current_branch(git: Git) -> str:
    """The branch that is checked out, even one with no commit yet. Empty for a detached HEAD."""
    return (await git.answer("symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")


async def uncommitted(git: Git) -> list[str]:
    """The files that are changed, staged or new. A new folder is one entry, ending in a slash."""
    options = ("--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty")
    return [entry[3:] for entry in await git.fields("status", *options)]


def check_at_rest(git: Git) -> None:
    """Raise Refused while the person is halfway through a merge, a rebase or the like."""
    for name, what in _UNFINISHED.items():
        if (git.folder / name).exists():
            raise Refused(
                f"A {what} is under way in {git.root}. Finish or abort it, then try again."
            )


async def checkouts(git: Git) -> dict[str, Git]:
    """The worktree that has each branch checked out, or is rebasing it."""
    common = (git.root / await git.line("rev-parse", "--git-common-dir")).resolve()
    main = Git(common.parent, common)
    found = [main] if common.name == ".git" else []
    for link in common.glob("worktrees/*/gitdir"):
        with suppress(OSError):  # It is being removed.
            dot_git = link.parent / os.fsdecode(link.read_bytes()).removesuffix("\n")
            found.append(Git(dot_git.parent.resolve(), link.parent))
    holders = {}
    for each in (*found, git):
        if each.root.is_dir() and (branch := _rebasing(each) or await current_branch(each)):
            holders[branch] = each
    return holders


def _rebasing(git: Git) -> str:
    names = (name.read_text().strip() for name in git.folder.glob("rebase-*/head-name"))
    return next(names, "").removeprefix("refs/heads/")


def _ask(folder: Path, *args: str) -> subprocess.CompletedProcess[bytes]:
    command = [program(), "-c", "core.fsmonitor=", *args]
    return subprocess.run(
        command, cwd=folder, env=environment(), stdin=subprocess.DEVNULL, capture_output=True
    )
