"""A Hand as a person sees it: its state, its next run and its record."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING

from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Hold, Outcome, Status
from handrail.core.settings.schema import Settings
from handrail.hands import cards, choices, marks
from handrail.hands.catalog import Entry
from handrail.hands.hand import Hand
from handrail.hands.readiness import Readiness, assess, pause_note

if TYPE_CHECKING:
    from handrail.core.tools.mcp import Listing


class State(StrEnum):
    IDLE = "idle"
    RUNNING = "running"
    WAITING = "waiting"
    ERROR = "error"
    OFF = "off"
    NOT_READY = "not ready"


@dataclass(frozen=True)
class Overview:
    entry: Entry
    hand: Hand | None  # with the person's choices; None if its manifest is bad
    state: State | None  # None for a file that is only being checked
    notes: tuple[str, ...] = ()  # why it is in that state
    readiness: Readiness = field(default_factory=Readiness)
    on: bool = False
    paused: bool = False
    trusted: bool = True
    next_run: float | None = None
    last_run: Card | None = None
    tally: cards.Tally = field(default_factory=cards.Tally)


def overview(
    journal: Reader, entry: Entry, settings: Settings, listing: "Listing | None", now: float
) -> Overview:
    last, tally = cards.history(journal, entry.name, 1), cards.tally(journal, entry.name)
    last_run = next(iter(last), None)
    if entry.hand is None:
        return Overview(entry, None, State.ERROR, (entry.error,), last_run=last_run, tally=tally)
    hand, workspace = choices.configured(journal, entry), journal.workspace
    trusted = entry.trusted(workspace)
    ready = assess(hand, workspace, settings, listing, trusted=trusted)
    on = hand.automatic and choices.is_on(journal, entry)
    paused = on and choices.is_paused(journal, hand.name, settings.board.max_failures)
    if working := cards.unfinished(journal, hand.name):
        state, notes = _at_work(working[0])
    elif entry.origin == "bundled" and hand.automatic and not on:
        state, notes = State.OFF, ready.problems  # Nobody has asked for it, so nothing is amiss.
    elif ready.problems:
        state, notes = State.NOT_READY, ready.problems
    elif paused:
        state, notes = State.ERROR, (pause_note(hand.name, settings),)
    elif hand.automatic and not on:
        state, notes = State.OFF, ()
    elif last_run and last_run.outcome is Outcome.FAILED and last_run.status is Status.REVIEW:
        state, notes = State.ERROR, (last_run.summary,)
    else:
        state, notes = State.IDLE, ()
    due = marks.due_at(journal, hand, now) if on and not (paused or ready.problems) else None
    return Overview(entry, hand, state, notes, ready, on, paused, trusted, due, last_run, tally)


def _at_work(card: Card) -> tuple[State, tuple[str, ...]]:
    notes = (card.note,) if card.note else ()
    if card.status is not Status.BLOCKED:
        return State.RUNNING, notes
    return State.ERROR if card.hold is Hold.FAILURES else State.WAITING, notes
