"""The files that a run works with. It can never write in the workspace itself."""

import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from handrail.core.engine.job import Job
from handrail.core.git.repository import is_repository
from handrail.core.git.tree import Tree, card_tree
from handrail.core.sandbox.sandbox import Sandbox, open_sandbox
from handrail.hands.briefing import subject_of
from handrail.hands.hand import Hand
from handrail.hands.vocabulary import WRITING

FILES_LISTED = 200

_exists = os.path.isfile  # Path.is_file raises for a name that is too long.


@dataclass(frozen=True)
class RunFolder:
    """A Hand that can write has a worktree in a repository, and elsewhere a folder of its own."""

    job: Job
    tree: Tree | None = None
    scratch: Path | None = None

    def sandbox(self) -> Sandbox:
        workspace, subject = self.job.workspace.root, subject_of(self.job)
        also = [subject.workdir] if subject and subject.workdir and subject.workdir.is_dir() else []
        if self.tree:
            root, cwd = self.tree.root, self.tree.workdir
        elif self.scratch:
            root, cwd = self.scratch, workspace
        else:
            return open_sandbox(self.job, workspace, writable=False, read=also)
        return open_sandbox(self.job, root, cwd=cwd, read=[workspace, *also])

    def described(self, hand: Hand) -> str:
        workspace = self.job.workspace.root
        if self.tree:
            fate = "goes to a branch for review" if hand.output.branch else "is thrown away"
            return (
                f"You work in a copy of the last commit, and what you change {fate}. "
                f"The person's own files, uncommitted edits too, are read-only at {workspace}."
            )
        saving = f" Files that you write are kept in {self.scratch}." if self.scratch else ""
        return f"You work in {workspace}, which is read-only.{saving}"

    def locate(self, tool: str, path: str) -> str:
        """Lays the run's own files over the workspace, so that a relative path finds either."""
        if self.scratch and (tool == "write_file" or _exists(self.scratch / path)):
            return str(self.scratch / path)
        if self.tree and tool == "read_file" and not _exists(self.tree.workdir / path):
            theirs = self.job.workspace.root / path
            return str(theirs) if _exists(theirs) else path
        return path

    async def clear(self, message: str, *, keep: bool) -> list[str]:
        """Commit what the run changed, or remove its tree. Returns the files that it made."""
        if self.scratch:
            made = (str(file) for file in self.scratch.rglob("*") if file.is_file())
            return sorted(islice(made, FILES_LISTED))
        if self.tree is None:
            return []
        if keep:
            head = await self.tree.commit(message)
            if changes := await self.tree.measure(head):
                return [change.path for change in changes[:FILES_LISTED]]
        await self.tree.discard()
        return []


async def open_run_folder(job: Job, hand: Hand) -> RunFolder:
    writes = any(tool in WRITING for tool in hand.tools)
    # A card that was reassigned to the Hand may bring work with it.
    if (writes or job.card.branch) and is_repository(job.workspace.root):
        return RunFolder(job, tree=await job.shared(card_tree))
    if not writes:
        return RunFolder(job)
    scratch = job.workspace.made(job.id)
    scratch.mkdir(parents=True, exist_ok=True)
    return RunFolder(job, scratch=scratch)
