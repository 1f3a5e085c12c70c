"""The trigger that follows cards into a status."""

from handrail.core.journal.events import Created, Moved
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Event, Status, is_a
from handrail.hands.hand import Hand
from handrail.hands.runs import Occurrence, is_dry

ARRIVALS = (Created, Moved)

_BATCH = 500


def next_arrival(journal: Reader, hand: Hand, after: int) -> tuple[int, Occurrence | None]:
    """The first move after an event that the Hand follows, and how far the search has come."""
    position = journal.position()
    while moves := journal.events(kinds=ARRIVALS, after=after, before=position + 1, first=_BATCH):
        for move in moves:
            if occurrence := _occurrence(journal, hand, move):
                return move.id, occurrence
        after = moves[-1].id
    return position, None


def lineage(journal: Reader, card: Card | None) -> list[str]:
    """The Hands without which this card would not exist."""
    names: list[str] = []
    while card:
        if card.kind == "hand":
            names += [card.params.get("hand", ""), *card.params.get("lineage", ())]
        card = journal.find_card(card.creator or "")
    return list(dict.fromkeys(names))


def _occurrence(journal: Reader, hand: Hand, move: Event) -> Occurrence | None:
    status = _reached(journal, move)
    if status not in hand.triggers.statuses:
        return None
    card = journal.find_card(move.card or "")
    if card is None or is_dry(card) or card.kind == "ask":
        return None
    if hand.triggers.outcomes and card.outcome not in hand.triggers.outcomes:
        return None
    causes = lineage(journal, card) + _movers(journal, move)
    if hand.name in causes:
        return None
    text = f"Card {card.id} reached {status}."
    return Occurrence("card", text, card.title, {"subject": card.id, "lineage": causes})


def _reached(journal: Reader, event: Event) -> Status | None:
    if is_a(event, Moved):
        return None if event.fact.status == event.fact.was else Status(event.fact.status)
    # Every card begins in the backlog, but most leave it in the transaction that creates them.
    moves = journal.events(event.card, kinds=[Moved], after=event.id, first=1)
    left = any(move.at == event.at and move.fact.status != Status.BACKLOG for move in moves)
    return None if left else Status.BACKLOG


def _movers(journal: Reader, move: Event) -> list[str]:
    """The Hand that made a move, if one did. Events of one transaction share their time."""
    near = journal.events(move.card, after=move.id - 5, before=move.id + 5)
    return [event.fact.hand for event in near if event.at == move.at and event.fact.hand]
