"""Finds the cards that are runs of one Hand."""

from dataclasses import dataclass
from typing import TypedDict

from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status
from handrail.core.journal.state import Key


class Switch(TypedDict):
    on: bool
    enabled: bool  # what the Hand's own file said at the time
    at: float


SWITCHES = "hands/switches"  # the scope of state that says which Hands the person has switched
SWITCH = Key[Switch | None]("", None)  # by a Hand's name

_OF_HAND = "kind = 'hand' AND json_extract(params, '$.hand') = ?"
_REAL = "NOT coalesce(json_extract(params, '$.dry_run'), 0)"
_SUCCEEDED = "outcome IN ('passed', 'finished')"


@dataclass(frozen=True, slots=True)
class Tally:
    runs: int = 0
    successes: int = 0
    cost: float | None = 0.0  # None where a price is unknown


def switch_of(journal: Reader, hand: str) -> Switch | None:
    return journal.state(SWITCHES, SWITCH.of(hand))


def any_switched_on(journal: Reader) -> bool:
    return any(switch and switch["on"] for switch in journal.states(SWITCHES, SWITCH).values())


def history(journal: Reader, hand: str, limit: int) -> list[Card]:
    """Newest first."""
    return journal.cards_where(f"{_OF_HAND} ORDER BY rowid DESC LIMIT ?", hand, limit)


def unfinished(journal: Reader, hand: str) -> list[Card]:
    # Of the two indexes, the one on status finds fewer cards.
    working = "status IN ('ready', 'running', 'blocked')"
    return [
        card
        for card in journal.cards_where(f"{working} AND kind = 'hand' ORDER BY rowid")
        if card.params.get("hand") == hand
    ]


def verdicts(journal: Reader, hand: str, limit: int) -> list[Card]:
    """The latest real runs that succeeded or failed, newest first."""
    decided = f"{_REAL} AND outcome != 'cancelled'"
    return journal.cards_where(f"{_OF_HAND} AND {decided} ORDER BY rowid DESC LIMIT ?", hand, limit)


def last_success(journal: Reader, hand: str, *, reported: bool = False) -> Card | None:
    """The latest real run that succeeded, or the latest of those that had something to report."""
    output = "SELECT json_extract(value, '$.output') FROM state WHERE scope = id AND key = 'result'"
    wanted = f"({output}) != ''" if reported else "1"
    found = journal.cards_where(
        f"{_OF_HAND} AND {_REAL} AND {_SUCCEEDED} AND {wanted} ORDER BY rowid DESC LIMIT 1", hand
    )
    return next(iter(found), None)


def routine(journal: Reader, hand: str) -> list[Card]:
    """The runs in Done that no person asked for or has been called to, newest first."""
    unasked = "json_extract(params, '$.trigger') != 'manual' AND NOT needs_human"
    return journal.cards_where(
        f"{_OF_HAND} AND +status = 'done' AND {unasked} ORDER BY rowid DESC", hand
    )


def filed(journal: Reader, hand: str) -> list[Card]:
    """The cards that its runs have created, and that nobody has finished with."""
    runs = f"SELECT id FROM cards WHERE {_OF_HAND}"
    still_open = "+status NOT IN ('done', 'archived')"
    return journal.cards_where(f"creator IN ({runs}) AND {still_open} ORDER BY rowid", hand)


def tally(journal: Reader, hand: str) -> Tally:
    [(runs, successes)] = journal.rows(
        f"SELECT count(outcome), total({_SUCCEEDED}) FROM cards WHERE {_OF_HAND} AND {_REAL}", hand
    )
    [(cost,)] = journal.rows(
        "SELECT CASE WHEN count(cost) = count(*) THEN total(cost) END FROM usage "
        f"WHERE card IN (SELECT id FROM cards WHERE {_OF_HAND})",
        hand,
    )
    return Tally(runs, int(successes), cost)


def others_in(journal: Reader, status: Status, card: str) -> int:
    """How many cards but this one have a status."""
    sql = "SELECT count(*) FROM cards WHERE status = ? AND id != ?"
    return int(journal.rows(sql, status, card)[0][0])
