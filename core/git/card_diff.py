"""A card's work as a diff, for any process to read. It changes neither the tree nor its index."""

from contextlib import suppress
from dataclasses import dataclass, field

from handrail.core.git import files
from handrail.core.git.command import GitError
from handrail.core.git.diff import Change, changes, diff
from handrail.core.git.lineage import present_base
from handrail.core.git.place import Place, left_out, place_of
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Round


@dataclass(frozen=True)
class CardDiff:
    changes: list[Change] = field(default_factory=list)
    text: str = ""
    tree: str = ""  # git's name for the files that it shows
    base: str = ""


async def card_diff(journal: Reader, card: Card, known: CardDiff | None = None) -> CardDiff:
    """From its base to its files as they are now. `known` is returned if it is still right."""
    place = place_of(journal, card) if card.base else None
    tree = await present_tree(journal, place) if place else None
    if place is None or tree is None:
        return CardDiff()
    if known and known.tree == tree:
        return known
    base = await present_base(journal, place, await place.tip() or card.base)
    listed = await changes(place.home, base, tree)
    return CardDiff(listed, await diff(place.home, base, tree), tree, base)


async def round_diff(journal: Reader, card: Card, result: Round) -> str:
    """What a round changed. Empty for a card with no tree."""
    place = place_of(journal, card) if result.commit else None
    return await diff(place.home, result.start or card.base, result.commit) if place else ""


async def present_tree(journal: Reader, place: Place) -> str | None:
    """The card's files with their uncommitted edits, or else those of its last commit."""
    if whole := _whole(place):
        try:
            tree = await files.snapshot(place.git, left_out(journal, place.card), stage=False)
            if _whole(place) == whole:
                return tree
        except GitError:
            if _whole(place) == whole:
                raise
    tip = await place.tip()
    return tip and await place.home.tree_of(tip)


def _whole(place: Place) -> tuple[int, int] | None:
    """What tells this tree from the next that is made in its place. None while there is none."""
    with suppress(OSError):
        if (place.git.folder / "index").exists():
            return place.git.root.stat().st_ino, (place.git.folder / "HEAD").stat().st_ino
    return None
