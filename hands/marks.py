"""How far each of a Hand's triggers has been followed.

A mark moves in the transaction that creates the run, so each occurrence runs once.
"""

from handrail.core.base.record import Json
from handrail.core.journal.reader import Reader
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction
from handrail.hands.hand import Hand
from handrail.hands.schedule import Mark, next_run

_SCOPE = "hands/marks"
_MARKS = Key[Json]("", {})  # by a Hand's name


def read(journal: Reader, name: str) -> Json:
    return journal.state(_SCOPE, _MARKS.of(name))


def advance(tx: Transaction, name: str, moved: Json) -> None:
    tx.set_state(_SCOPE, _MARKS.of(name), read(tx, name) | moved)


def forget(tx: Transaction, name: str) -> None:
    tx.set_state(_SCOPE, _MARKS.of(name), None)


def missing(journal: Reader, hand: Hand, now: float) -> Json:
    """Marks at the present for the triggers that are new or changed: they have missed nothing."""
    marks = read(journal, hand.name)
    fresh: Json = {}
    rule, statuses = hand.schedule and hand.schedule.rule, list(hand.triggers.statuses)
    if marks.get("rule") != rule:
        fresh |= {"rule": rule, "at": now, "wall": ""}
    if marks.get("statuses", []) != statuses:
        fresh |= {"statuses": statuses, "event": journal.position()}
    return fresh


def arm(tx: Transaction, hand: Hand) -> None:
    advance(tx, hand.name, missing(tx, hand, tx.now))


def due_at(journal: Reader, hand: Hand, now: float) -> float | None:
    """When its schedule next falls due, which is in the past if that was missed."""
    if hand.schedule is None:
        return None
    marks = read(journal, hand.name) | missing(journal, hand, now)
    return next_run(hand.schedule, Mark(marks["at"], marks["wall"]))
