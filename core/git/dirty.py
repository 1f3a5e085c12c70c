"""The person's uncommitted changes: as the start of a card, and when that card is merged."""

import glob
from collections.abc import Callable
from dataclasses import replace

from handrail.core.base.errors import Refused
from handrail.core.git import files
from handrail.core.git.command import Git
from handrail.core.git.diff import changed_entries
from handrail.core.git.lineage import forebears
from handrail.core.git.place import Place
from handrail.core.git.repository import check_at_rest
from handrail.core.git.target import Target
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import MERGED

SUBJECT = "Keep the uncommitted changes that the card started from"


def dirty_ref(card: str) -> str:
    """It keeps them from `git gc` until the card starts, and for as long as it is on the board."""
    return f"refs/handrail/dirty/{card}"


async def take_uncommitted(git: Git, is_secret: Callable[[str], bool]) -> str | None:
    """A commit of the checkout's files on no branch, or None if they are those of HEAD.

    Neither the files nor the index change. New files that may hold secrets are left out.
    """
    check_at_rest(git)
    if (head := await git.resolve("HEAD")) is None:
        raise Refused("This repository has no commit to start from. Commit your files first.")
    new = await git.fields("ls-files", "-z", "--others", "--exclude-standard")
    secrets = [f"/{glob.escape(path)}" for path in new if any(map(is_secret, path.split("/")))]
    tree = await files.snapshot(git, secrets, stage=False)
    return None if tree == await git.tree_of(head) else await git.commit_tree(tree, SUBJECT, head)


def dirty_starts(journal: Reader, card: Card) -> list[str]:
    """Those of the card and of the cards that it follows, unless a merge has dealt with them."""
    unmerged = (each for each in forebears(journal, card) if not journal.state(each.id, MERGED))
    return [each.params["dirty"] for each in unmerged if each.params.get("dirty")]


async def with_uncommitted(journal: Reader, place: Place, target: Target) -> Target:
    """The target, with the files that the card started from and that no commit has had since."""
    git, paths = target.checkout, set[str]()
    if not (git and target.commit):
        return target
    for start in dirty_starts(journal, journal.card(place.card)):
        if await git.holds(await place.tip() or "", start):
            committed = await changed_entries(git, f"{start}^", target.commit)
            paths |= {*await changed_entries(git, f"{start}^", start)} - {*committed}
    if not paths:
        return target
    now = await files.snapshot_of(git, sorted(paths), stage=False)
    changed = await changed_entries(git, target.commit, now)
    entries = {path: entry for path, (_, entry) in changed.items() if path in paths}
    if not entries:
        return target
    tree = await files.edited_tree(git, target.commit, entries)
    over = await git.commit_tree(tree, SUBJECT, target.commit)
    return replace(target, carried=entries, over=over)
