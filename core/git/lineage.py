"""What a card's history shares with its target, where git's own ancestry would mislead a merge.

After a squash, the target has a parent's changes without its commits, and they would meet
themselves as conflicts. After an amend, a reset or a rebase, the card still has commits that the
person took out, and a plain merge would bring them back.
"""

from dataclasses import dataclass

from handrail.core.git.place import Place
from handrail.core.git.target import Target, find_target
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import MERGED, ORIGINS, TARGET, Key
from handrail.core.journal.transaction import Transaction

_RECONCILED = Key[list[str]]("reconciled", [])


@dataclass(frozen=True)
class Footing:
    commit: str  # to merge with: the target's files, with `shared` as further parents
    shared: list[str]
    dropped: set[str]  # the person's commits that the card builds on and the target lacks


async def footing(journal: Reader, card: Card, tip: str, target: Target) -> Footing:
    assert target.commit
    home, line = target.home, forebears(journal, card)

    async def lacking(commits: set[str]) -> set[str]:
        absent = [commit for commit in commits if not await target.holds(commit)]
        bases = [await home.answer("merge-base", tip, commit) for commit in absent]
        return {base for base in bases if base and not await target.holds(base)}

    def stored(key: Key[list[str]]) -> set[str]:
        return {commit for each in line for commit in journal.state(each.id, key)}

    squashed = await lacking(
        {await merged_tip(journal, each, target) or "" for each in line} - {""}
    )
    dropped = await lacking(stored(ORIGINS))
    # Counted a second time, they would bring back the conflict that the agent has resolved.
    shared = sorted((squashed | dropped) - stored(_RECONCILED))
    commit = target.over or target.commit
    if shared:
        commit = await home.commit_tree(await home.tree_of(commit), "Stand in", commit, *shared)
    return Footing(commit, shared, dropped)


async def merged_tip(journal: Reader, card: Card, target: Target) -> str | None:
    """The commit of the card that was merged, if the target has that work still.

    A reset takes it out. A rebase, as in `git pull --rebase`, only gives it other commits.
    """
    merged = journal.state(card.id, MERGED)
    if merged is None or target.commit is None:
        return None
    home, tip, landed = target.home, merged["tip"], merged["commit"]

    async def replayed(start: str, last: str) -> bool:
        unmatched = ("--cherry-pick", "--right-only", f"{target.commit}...{last}", f"^{start}")
        return await home.answer("rev-list", *unmatched) == "" and not await home.holds(start, last)

    if await target.holds(landed) or await replayed(card.base, tip):
        return tip
    return tip if landed != tip and await replayed(f"{landed}^", landed) else None  # A squash.


async def merged_and_freed(journal: Reader, place: Place) -> bool:
    """Whether a card has no tree because its target has all of its work."""
    if place.git.root.exists() or journal.state(place.card, MERGED) is None:
        return False
    merged = await merged_tip(journal, journal.card(place.card), await own_target(journal, place))
    return merged is not None and merged == await place.tip()


async def own_target(journal: Reader, place: Place) -> Target:
    return await find_target(place.home, journal.state(place.card, TARGET))


async def present_base(journal: Reader, place: Place, tip: str) -> str:
    """The card's base, which moves when the person rebases its branch or merges the target in."""
    base, home = journal.card(place.card).base, place.home
    if not (place.existing and base) or tip == base:
        return base
    branch = journal.state(place.card, TARGET)
    fork = await home.answer("merge-base", tip, f"refs/heads/{branch}" if branch else "HEAD")
    if fork is None or fork == base:
        return base
    ours = await home.resolve(place.ref("tip")) or base  # As the engine left it.
    if fork == tip and ours != base:
        return base  # The target has merged the card, whose work is still to be shown.
    left = base in journal.state(place.card, ORIGINS) and not await home.holds(tip, base)
    return fork if left or not await home.holds(ours, fork) else base


def note_origins(tx: Transaction, card: str, origins: list[str], reconciled: list[str]) -> None:
    """Remember the target's commits that a card builds on, and what taking them in has settled."""
    for key, commits in ((ORIGINS, origins), (_RECONCILED, reconciled)):
        tx.set_state(card, key, sorted({*tx.state(card, key), *commits}) or None)


def move_base(tx: Transaction, card: str, base: str) -> None:
    note_origins(tx, card, [base], [])
    tx.update(card, base=base)


def forebears(journal: Reader, card: Card) -> list[Card]:
    """The card, and every card whose work it may have started from."""
    found = [card]
    for each in found:
        source = journal.find_card(each.params.get("source", ""))
        earlier = [*journal.parents(each.id), *filter(None, [source])]
        found += [other for other in earlier if other.id not in {known.id for known in found}]
    return found
