"""Chooses the commit that a card's work starts from."""

import asyncio
import os
import re
import shutil
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import any_case, count, write_text
from handrail.core.base.workspace import state_home
from handrail.core.engine.job import Job
from handrail.core.git import files
from handrail.core.git.command import Git
from handrail.core.git.lineage import merged_tip, note_origins, own_target
from handrail.core.git.place import PROJECT_BRANCH, Place, place_of
from handrail.core.git.repository import current_branch, uncommitted
from handrail.core.git.target import named
from handrail.core.journal.records import Card
from handrail.core.journal.state import MERGED, TARGET

SEED_FILES = 5_000
SEED_BYTES = 100 * 1024 * 1024

_CARD_FOLDER = re.compile(r"\d{8}-\d{6}_.+")


async def create_project(git: Git) -> None:
    """A new repository, which appears whole or not at all."""
    draft = Git(git.root, git.root.with_name(".project.git"))
    git.root.mkdir(parents=True, exist_ok=True)
    files.remove(draft.folder)
    await draft.run("init", "--quiet", "--template=", f"--initial-branch={PROJECT_BRANCH}")
    await draft.answer("config", "--unset", "core.worktree")
    write_text(draft.folder / "info/exclude", files.JUNK.read_text())
    draft.folder.rename(git.folder)


async def starting_points(job: Job, place: Place) -> list[str]:
    """The commit to start from, then any others whose work has to be merged into it."""
    card = job.card
    fresh = job.state(MERGED) is None
    base = (card.params.get("base") or card.params.get("dirty")) if fresh else None
    if place.existing:
        await _choose_target(job, place, base)
    elif source := card.params.get("source"):
        await _work_of(job, place, job.journal.card(source))
    tips = [await _work_of(job, place, parent) for parent in job.journal.parents(card.id)]
    points = [tip for tip in tips if tip and fresh]
    if base:
        points.insert(0, await _named(place, base))
    if not place.existing:
        return points or [await _first_commit(job, place.git)]
    head = (await own_target(job.journal, place)).commit
    if head:
        origin = await place.home.answer("merge-base", head, points[0]) if base else head
        # Uncommitted changes are the person's too, and no work of the card's.
        origins = filter(None, (origin, base and card.params.get("dirty")))
        await job.write(note_origins, card.id, [*origins], [])
    if points and head and not base and not all(tips):
        points.append(head)  # It holds the work of the other parents.
    if base and base == card.params.get("dirty"):
        changed = await place.home.fields("diff-tree", "-r", "-z", "--name-only", f"{base}^", base)
        await job.notice(f"The card starts from your uncommitted changes to {named(changed)}.")
    if not points and card.kind != "hand" and (left := await uncommitted(place.home)):
        await job.notice(
            f"The card starts from the last commit, without your {count(len(left), 'change')} "
            "since. To include them, start a card from them, as --dirty does."
        )
    return points or [head or await _empty_root(place.home)]


async def _choose_target(job: Job, place: Place, base: str | None) -> None:
    """The branch to merge into: the one it starts from, or else that of the card it follows."""
    if job.state(TARGET) is not None:
        return
    card = job.card
    related = [card.params.get("source"), *(parent.id for parent in job.journal.parents(card.id))]
    inherited = (job.journal.state(other, TARGET) for other in related if other)
    if base and await place.home.resolve(f"refs/heads/{base}"):
        target = base
    else:
        target = next(filter(None, inherited), None) or await current_branch(place.home)
    await job.set_state(TARGET, target)


async def _work_of(job: Job, place: Place, other: Card) -> str | None:
    """Another card's last commit, brought into this repository, unless it is merged or empty."""
    theirs = place_of(job.journal, other)
    tip = await theirs.tip() if theirs else None
    if theirs is None or tip is None or theirs.existing != place.existing:
        return None
    if not place.existing:
        wanted = f"+refs/*:{place.ref(f'from/{other.id}')}/*"
        await place.git.run(
            *("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", theirs.common, wanted),
            env={"GIT_ALLOW_PROTOCOL": "file"},
        )
        return tip
    target = await own_target(job.journal, place)
    merged = await merged_tip(job.journal, other, target) == tip
    return None if merged or await target.holds(tip) else tip


async def _named(place: Place, base: str) -> str:
    if found := await place.home.resolve(base):
        return found
    raise HandrailError(
        f'The base "{base}" is no branch, tag or commit here. '
        f"Name another with `handrail edit {place.card} --base REF`."
    )


async def _empty_root(git: Git) -> str:
    return await git.commit_tree(await git.line("mktree"), "Start from nothing")


async def _first_commit(job: Job, git: Git) -> str:
    """A task is about the files that are there, so its project starts as a copy of them."""
    if job.card.kind == "task":
        found = await asyncio.to_thread(_own_files, job.workspace.root)
        if found is None:
            await job.notice(
                "This folder is too large to copy, so the task starts in an empty project. "
                "To work on the files here, make it a git repository and commit them.",
                "warning",
            )
        await asyncio.to_thread(_copy, job.workspace.root, found or [], git.root)
    tree = await files.snapshot(git)
    if tree == await git.line("mktree"):
        return await _empty_root(git)
    return await git.commit_tree(tree, "Copy the files of the folder")


def _own_files(root: Path) -> list[Path] | None:
    """Without hidden files, installed packages and the folders of cards. None if too much."""
    found, size, seen = [], 0, 0
    settings = any_case(root / "handrail.toml")
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if _is_own_folder(Path(folder, name))]
        paths = [Path(folder, name) for name in names if name == ".gitignore" or name[0] != "."]
        paths = [path for path in paths if path.is_file() and not path.is_symlink()]
        found += [path.relative_to(root) for path in paths if path != settings]
        size += sum(path.stat().st_size for path in paths)
        seen += len(folders) + len(names)
        if seen > SEED_FILES or size > SEED_BYTES:
            return None
    return found


def _is_own_folder(path: Path) -> bool:
    made = path.name in ("node_modules", "__pycache__") or _CARD_FOLDER.fullmatch(path.name)
    foreign = any(os.path.lexists(path / mark) for mark in ("pyvenv.cfg", ".git"))
    return not (path.name.startswith(".") or made or foreign or path == state_home())


def _copy(source: Path, paths: list[Path], target: Path) -> None:
    for path in paths:
        if os.access(source / path, os.R_OK) and not os.path.lexists(target / path):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            draft = target / ".git/handrail-copy"  # A crash must not leave half a file.
            shutil.copy2(source / path, draft)
            draft.rename(target / path)
