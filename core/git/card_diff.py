"""A card's work as a diff, for any process to read. It changes neither the tree nor its index."""

from dataclasses import dataclass, field

from handrail.core.git import files
from handrail.core.git.diff import Change, changes, diff
from handrail.core.git.lineage import present_base
from handrail.core.git.place import Place, place_of
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card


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


async def present_tree(journal: Reader, place: Place) -> str | None:
    """The card's files with their uncommitted edits, or else those of its last commit."""
    if place.git.root.is_dir() and (place.git.folder / "index").exists():
        return await files.snapshot(place.git, journal.state(place.card, "copied", []), stage=False)
    tip = await place.tip()
    return tip and await place.home.tree_of(tip)
