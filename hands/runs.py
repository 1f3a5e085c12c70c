"""A run of a Hand is a card. This puts one on the board, and routine ones away again."""

from dataclasses import dataclass, field

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.board import commands
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status
from handrail.core.journal.transaction import Transaction
from handrail.hands import cards
from handrail.hands.hand import Hand

KIND = "hand"
MANUAL = "manual"
DRY_RUN = "[dry-run] "
SUMMARY_LIMIT = 40_000


@dataclass(frozen=True)
class Occurrence:
    """One reason for a Hand to run."""

    trigger: str  # manual, schedule, files or card
    text: str  # what the Hand is told
    subject: str = ""  # follows its name in the card's title
    params: Json = field(default_factory=dict)


def by_hand(request: str = "", *, dry_run: bool = False) -> Occurrence:
    subject = ", ".join(filter(None, ("dry run" if dry_run else "", request.strip())))
    params = {"dry_run": True} if dry_run else {}
    return Occurrence(MANUAL, request.strip() or "Do your usual work now.", subject, params)


def start(tx: Transaction, actor: str, name: str, occurrence: Occurrence, kept: Json) -> Card:
    if busy := cards.unfinished(tx, name):
        raise Refused(
            f"{name} has not finished {busy[0].id}, and a Hand never overlaps itself. "
            f"`handrail show {busy[0].id}` says what that run needs."
        )
    title = f"{name}: {occurrence.subject}" if occurrence.subject else name
    params = {"hand": name, "trigger": occurrence.trigger} | occurrence.params
    return commands.create(tx, actor, KIND, occurrence.text, kept, title=title, params=params)


def stale(journal: Reader, hand: Hand) -> list[Card]:
    """Its routine successes that should leave the board. They stay in its history."""
    return cards.routine(journal, hand.name)[1 if hand.output.dashboard else 0 :]


def put_away(tx: Transaction, hand: Hand) -> None:
    for card in stale(tx, hand):
        tx.move(card.id, Status.ARCHIVED)


def is_dry(card: Card) -> bool:
    return bool(card.params.get("dry_run"))
