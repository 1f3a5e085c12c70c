"""A card's tree: the files that its agents work on, and the branch that the engine commits to."""

import glob
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.redaction import redact
from handrail.core.board import commands
from handrail.core.engine.job import Job
from handrail.core.git import files, worktree
from handrail.core.git.checkout import Checkout, clean_checkout, combine, furnish, leftovers
from handrail.core.git.command import check_version, program
from handrail.core.git.diff import Change, changes, diff
from handrail.core.git.free import free
from handrail.core.git.lineage import merged_and_freed, move_base, present_base
from handrail.core.git.place import (
    TREE,
    Place,
    assign_folder,
    assign_tree,
    forget_tree,
    left_out,
    place_of,
)
from handrail.core.git.repository import check_at_rest, current_branch, is_repository
from handrail.core.git.start import create_project, starting_points
from handrail.core.git.target import named
from handrail.core.journal.reader import Reader
from handrail.core.journal.state import CONFLICTS, COPIED, IGNORED
from handrail.core.journal.transaction import Transaction

MOST_IGNORED = 20

_CONFLICTED = "Merge with conflicts still to resolve"


class Tree:
    """Every method is safe to repeat after a crash, and raises GitError where git fails."""

    def __init__(self, job: Job, place: Place) -> None:
        self.place = place
        self.root = place.git.root
        self.workdir = self.root / place.prefix
        self.existing = place.existing
        self._job = job
        self._git = place.git

    async def head(self) -> str:
        return await self._git.line("rev-parse", "--verify", self.place.branch_ref)

    async def commit(self, message: str) -> str:
        """Commit everything that is not ignored. With nothing changed, return the head."""
        await self._mend()
        git = await self._git.pinned()
        tree = await files.snapshot(git, left_out(self._job.journal, self._job.id))
        listed = await git.run("rev-list", "-1", "--format=%T%n%P%n%s", self.place.branch_ref)
        named, old_tree, old_parents, subject = listed.split("\n")[:4]
        head = named.split()[1]
        await self._follow_base(head)
        parents, message = [head], redact(message)
        if subject == _CONFLICTED:
            # It is replaced and not built upon, so that no marker stays in the branch's history.
            parents = old_parents.split()
            message = _CONFLICTED if await self.unresolved(tree) else message
        if tree == old_tree and (subject != _CONFLICTED or message == _CONFLICTED):
            return head
        made = await git.commit_tree(tree, message, *parents)
        await self._point_at(made)
        return made

    async def draft(self) -> str:
        """A commit of the files as they are, which is on no branch and leaves the index alone."""
        git, head = await self._git.pinned(), await self.head()
        tree = await files.snapshot(git, left_out(self._job.journal, self._job.id), stage=False)
        return (
            head if tree == await git.tree_of(head) else await git.commit_tree(tree, "Draft", head)
        )

    async def keep_edits(self) -> str:
        """Commit what the person has changed in the tree. Like any commit, it may move the base."""
        return await self.commit("Keep uncommitted edits")

    async def diff(self, old: str, new: str) -> str:
        return await diff(self._git, old, new)

    async def changes(self, old: str, new: str) -> list[Change]:
        return await changes(self._git, old, new)

    async def set_ref(self, name: str, commit: str) -> None:
        """Keep a commit as refs/handrail/CARD/NAME."""
        await self._git.run("update-ref", self.place.ref(name), commit)

    async def restore(self, commit: str, message: str) -> str:
        """Bring back the files of a commit, as a new commit on top of everything since."""
        head = await self.keep_edits()
        tree = await self._git.tree_of(commit)
        if tree != await self._git.tree_of(head):
            await self.move_to(await self._git.commit_tree(tree, redact(message), head))
        return await self.head()

    async def absorb(self, other: str, message: str, *, seen_as: str = "") -> list[str]:
        """Merge a commit into the tree, and return the files that are left with conflicts.

        `seen_as` has the same files as `other` and a fuller history, which gives a better merge.
        """
        head = await self.keep_edits()
        if await self._git.holds(head, seen_as or other):
            return await self.unresolved()
        if await self._git.holds(other, head):
            await self.move_to(other)
            return []
        merged = await combine(self._job.workspace, self.place, head, seen_as or other)
        conflicts = sorted({*await self.unresolved(), *merged.conflicts})
        await self._job.set_state(CONFLICTS, conflicts or None)
        subject = _CONFLICTED if merged.conflicts else message
        await self.move_to(await self._git.commit_tree(merged.tree, subject, head, other))
        return conflicts

    async def unresolved(self, at: str = "") -> list[str]:
        """The files that `absorb` left with conflicts, and that have markers at the head still."""
        paths = [f":(literal){p}" for p in self._job.state(CONFLICTS)]
        if not paths:
            return []
        head, marker = at or await self.head(), "^(<{7}|>{7}) "
        found = await self._git.answer("grep", "-z", "-l", "-E", marker, head, "--", *paths) or ""
        return [name.removeprefix(f"{head}:") for name in found.split("\0")[:-1]]

    async def measure(self, commit: str) -> list[Change]:
        """The card's changes at a commit. The board shows how many lines they are."""
        found = await self.changes(self._job.card.base, commit)
        added, removed = sum(each.added for each in found), sum(each.removed for each in found)
        await self._job.progress(added=added, removed=removed)
        await self.note_ignored()
        return found

    async def note_ignored(self) -> None:
        job = self._job
        ignored = (await ignored_files(job.journal, self.place))[:MOST_IGNORED]
        if ignored != job.state(IGNORED):
            await job.set_state(IGNORED, ignored or None)
            if ignored:
                await job.notice(
                    f"Git ignores these, so no merge has them: {named(ignored)}", "warning"
                )

    async def to_merge(self) -> bool:
        """Whether it has committed work for the person's repository."""
        base = self._job.card.base
        return self.existing and bool(await self.changes(base, await self.head()))

    @asynccontextmanager
    async def checkout(self, commit: str) -> AsyncIterator[Checkout]:
        """A commit's files, its submodules and what `project.copy` names, and nothing else."""
        workspace, copy = self._job.workspace, self._job.settings.project.copy
        async with clean_checkout(workspace, self.place, commit) as made:
            await furnish(workspace, self.place, made.git, commit, copy)
            yield made

    async def discard(self) -> None:
        """Remove every trace of a tree that holds no work: worktree, branch, refs, empty folder."""
        await free(self.place, keep_refs=False)
        if folder := self._job.card.folder:
            with suppress(OSError):
                folder.rmdir()
        await self._job.write(forget_tree, self._job.id)

    async def attach(self) -> None:
        """Make the tree, or find it again in whatever state a crash or a person left it."""
        place, job = self.place, self._job
        if not self.existing and not self._git.folder.exists():
            await create_project(self._git)
            await job.write(Transaction.update, job.id, base="")
        if self.root.exists():
            await self._check_left_on_branch()
        self._clear_locks()
        for root in leftovers(job.workspace, job.id):
            await worktree.discard(place.common, root)
        branch = await place.home.resolve(place.branch_ref)
        tip = branch or await place.tip()
        if tip is None and job.card.base and self.root.exists():
            tip = await place.home.resolve(job.card.base)  # Cloned afresh: only the files are left.
        again = tip is not None and await merged_and_freed(job.journal, place)
        others: list[str] = []
        if tip is None or again or not job.card.base:
            await job.write(Transaction.update, job.id, base="")
            first, *others = await starting_points(job, place)
            tip = first if tip is None or again else tip
            if not self.existing:
                await self.set_ref("next", tip)
        if again or not branch:
            await self._point_at(tip)
        if self.existing:
            await self._register(tip)
        await self._mend()
        await self._furnish()
        if not job.card.base:
            await self._begin(others)
        if job.card.workdir != self.workdir:
            await job.write(Transaction.update, job.id, workdir=self.workdir)

    async def _check_left_on_branch(self) -> None:
        """The files are committed as they are, so those of an older commit would undo the work."""
        git, branch = self._git, self.place.branch
        check_at_rest(git)
        if await current_branch(git) == branch:
            return
        head, tip = await git.resolve("HEAD"), await self.place.tip()
        if head and tip and not await git.holds(head, tip):
            raise Refused(
                f"{self.root} has another commit checked out than the card's work. "
                f"Run `git switch {branch}` there, then try again."
            )

    async def _follow_base(self, head: str) -> None:
        job = self._job
        if (base := await present_base(job.journal, self.place, head)) != job.card.base:
            await job.write(move_base, job.id, base)

    async def _begin(self, others: Sequence[str]) -> None:
        conflicts: list[str] = []
        for other in others:
            conflicts = await self.absorb(other, "Merge the work that this card waited for")
        head = await self.head()
        await self.set_ref("base", head)

        def begin(tx: Transaction) -> None:
            tx.update(self._job.id, base=head)
            if conflicts:
                text = conflict_note("The work of the cards before this one", conflicts)
                commands.comment(tx, "handrail", self._job.id, text)

        await self._job.write(begin)

    async def _register(self, tip: str) -> None:
        """The folder gets its name once it is complete. One that has it is never emptied."""
        if self.root.exists() and (self._git.folder / "index").exists():
            return
        kept, draft = self.root.exists(), self.root.parent / "new" / self.root.name
        git = await worktree.add(self.place.common, draft, self.place.branch)
        await files.lay_out(git, tip, files=not kept)
        if kept:
            files.remove(draft)
        else:
            draft.rename(self.root)

    async def _furnish(self) -> None:
        job = self._job
        copy = job.settings.project.copy
        # As ignore patterns, so that what is copied is never committed.
        spelled = dict.fromkeys(form for each in copy for form in (each, glob.escape(each)))
        if patterns := [f"/{Path(glob.escape(str(self.place.prefix)), each)}" for each in spelled]:
            await job.set_state(COPIED, patterns)
        missing = await furnish(job.workspace, self.place, self._git, self.place.branch_ref, copy)
        if missing and not job.card.base:
            await job.notice(
                f"These submodules are empty in the card's tree: {', '.join(missing)}. "
                "Run `git submodule update --init --recursive` in your checkout, then retry.",
                "warning",
            )

    async def _mend(self) -> None:
        if self.existing:
            worktree.link(self._git)
        if await self._git.answer("symbolic-ref", "HEAD") != self.place.branch_ref:
            await self._check_left_on_branch()
            await self._git.run("symbolic-ref", "HEAD", self.place.branch_ref)
        if intended := await self._git.resolve(self.place.ref("next")):
            await files.lay_out(self._git, intended)
            await self._point_at(intended)
            await self._git.run("update-ref", "-d", self.place.ref("next"))

    async def move_to(self, commit: str) -> None:
        """Files and branch cannot change in one move, so `_mend` finishes what was intended."""
        await self.set_ref("next", commit)
        await self._mend()

    async def _point_at(self, commit: str) -> None:
        refs = (self.place.branch_ref, self.place.ref("tip"))
        updates = "".join(f"update {ref} {commit}\n" for ref in refs)
        await self.place.home.run("update-ref", "--stdin", stdin=updates)

    def _clear_locks(self) -> None:
        """Only this engine writes these, and it is not doing so now."""
        common, own = self.place.common, self._git.folder
        stale = [common / f"{self.place.branch_ref}.lock", own / "HEAD.lock", own / "index.lock"]
        stale += [*(common / self.place.ref()).rglob("*.lock"), *own.glob("handrail-index-*")]
        for path in stale:
            path.unlink(missing_ok=True)


async def ignored_files(journal: Reader, place: Place) -> list[str]:
    """Those that no install, cache or copy accounts for. A whole folder ends in a slash."""
    git = place.git
    if not (place.existing and git.root.exists() and (git.folder / "index").exists()):
        return []
    others = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"]
    usual = [f"--exclude={each}" for each in left_out(journal, place.card)]
    unusual = await git.fields(*others, f"--exclude-from={files.JUNK}", *usual)
    return [each for each in unusual if not (git.root / each / "CACHEDIR.TAG").exists()]


async def card_tree(job: Job) -> Tree:
    """The card's tree, made on its first run. Ask for it as `await job.shared(card_tree)`."""
    try:
        check_version(program())
        await card_folder(job)
        if job.state(TREE) is None:
            await job.write(assign_tree, job.card, is_repository(job.workspace.root))
        place = place_of(job.journal, job.card)
        assert place is not None
        tree = Tree(job, place)
        await tree.attach()
    except OSError as error:
        raise HandrailError(f"Cannot make the card's tree: {error}. Fix that and retry.") from error
    return tree


async def card_folder(job: Job) -> Path:
    """The folder of the card's documents, made if it is missing."""
    workspace, folder = job.workspace, job.card.folder
    if folder is None:
        if is_repository(workspace.root):
            parent = workspace.own_folder()
        else:
            parent = (workspace.root / Path(job.settings.builds_folder).expanduser()).resolve()
        folder = await job.write(assign_folder, job.card, parent)
    elif folder.parent == workspace.root / ".handrail":
        workspace.own_folder()  # `git clean` may have taken the file that makes git ignore it.
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def markers_left(conflicts: Sequence[str]) -> str:
    return f"conflict markers remain in {named(list(conflicts))}"


def conflict_note(what: str, conflicts: Sequence[str]) -> str:
    listed = "\n".join(f"- {path}" for path in conflicts)
    return (
        f"{what} was merged into your files, and these conflict:\n{listed}\n"
        "Edit each so that it keeps what both sides meant to do, and remove git's conflict markers."
    )
