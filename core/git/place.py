"""Where a card's folder, tree and refs are. Nothing here makes or changes a tree."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from handrail.core.base.text import slug
from handrail.core.base.workspace import Workspace
from handrail.core.git.command import Git
from handrail.core.git.repository import repository_of
from handrail.core.git.worktree import worktree_at
from handrail.core.journal import queries
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import CONFLICTS, COPIED, INSTALLED, TARGET, Key
from handrail.core.journal.transaction import Transaction

PROJECT_BRANCH = "main"
TREE = Key[dict[Literal["existing"], bool] | None]("tree", None)


@dataclass(frozen=True)
class Place:
    card: str
    branch: str
    git: Git  # of the card's tree
    home: Git  # for refs and objects: the person's checkout, or the new project itself
    common: Path
    prefix: Path  # the workspace, from the top of the tree

    @property
    def existing(self) -> bool:
        """Whether the tree is a worktree of the person's repository."""
        return self.git != self.home

    @property
    def branch_ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def ref(self, name: str = "") -> str:
        return f"refs/handrail/{self.card}/{name}"

    async def tip(self) -> str | None:
        """The card's last commit, which outlasts its branch."""
        if not self.home.folder.exists():
            return None
        return await self.home.resolve(self.branch_ref) or await self.home.resolve(self.ref("tip"))


def trees_folder(workspace: Workspace) -> Path:
    return workspace.state / "trees"


def place_of(journal: Reader, card: Card) -> Place | None:
    """None for a card that has not been given a tree."""
    stored = journal.state(card.id, TREE)
    if stored is None or card.folder is None:
        return None
    if not stored["existing"]:
        project = Git(card.folder / "project", card.folder / "project/.git")
        return Place(card.id, card.branch, project, project, project.folder, Path())
    found = repository_of(journal.workspace.root)
    git = worktree_at(found.common, trees_folder(journal.workspace) / card.id)
    return Place(card.id, card.branch, git, found.git, found.common, found.prefix)


def assign_folder(tx: Transaction, card: Card, parent: Path) -> Path:
    """Give a card the name of a folder under `parent` that nothing else has."""
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(card.created_at))
    stem = f"{stamp}_{slug(card.title) or card.kind}"
    taken = {twin.folder for twin in queries.created_around(tx, card.created_at)}
    names = (parent / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    folder = next(name for name in names if name not in taken and not name.exists())
    tx.update(card.id, folder=folder)
    return folder


def assign_tree(tx: Transaction, card: Card, existing: bool) -> None:
    name = "-".join(filter(None, (card.id, slug(card.title, 30))))
    tx.set_state(card.id, TREE, {"existing": existing})
    tx.update(card.id, branch=f"handrail/{name}" if existing else PROJECT_BRANCH)


def forget_tree(tx: Transaction, card: str) -> None:
    tx.set_state(card, TREE, None)
    tx.set_state(card, TARGET, None)
    tx.set_state(card, CONFLICTS, None)
    tx.update(card, workdir=None, branch="", base="")


def left_out(journal: Reader, card: str) -> list[str]:
    """Ignore patterns for what handrail itself put in a card's tree."""
    return [*journal.state(card, COPIED), *journal.state(card, INSTALLED)]
