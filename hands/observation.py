"""The board as text for a model, of a bounded size however large the board is."""

from handrail.core.base.text import count, headline
from handrail.core.diagnostics.diagnose import diagnose
from handrail.core.journal import queries
from handrail.core.journal.events import (
    Commented,
    Decided,
    Moved,
    Notice,
    Progressed,
    RoundEnded,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status
from handrail.core.settings.schema import Settings
from handrail.hands import cards

CARDS_A_STATUS = 30
EVENTS = 30

# Where the longest wait matters most, the oldest cards are shown; elsewhere the newest.
_OLDEST_FIRST = (Status.BLOCKED, Status.RUNNING, Status.REVIEW, Status.READY)
_SHOWN = (*_OLDEST_FIRST, Status.BACKLOG, Status.DONE)
_NEWS = (Moved, Commented, RoundEnded, Notice, Decided, Progressed)
_SEARCHED_EVENTS = 20_000


def observe_board(journal: Reader, settings: Settings, own: str, now: float, room: int) -> str:
    """In about `room` characters. `own` is the card of the Hand that looks."""
    totals, parts = {}, {}
    for status in _SHOWN:
        title = status.value
        found = queries.others_in(journal, status, own, CARDS_A_STATUS, status in _OLDEST_FIRST)
        parts[title] = [_describe(journal, card, settings, now) for card in found]
        totals[title] = cards.others_in(journal, status, own)
    events = _recent_events(journal, own, now)
    while sum(_size(lines) for lines in (*parts.values(), events)) > room:
        max((*parts.values(), events), key=_size).pop()
    text = []
    for title, lines in parts.items():
        hidden = totals[title] - len(lines)
        text += [f"## {title}: {totals[title]}", *lines]
        text += [f"({count(hidden, 'more card')} not shown)"] if hidden > 0 else []
    return "\n".join([*text, "## recent events, newest first", *events])


def _age(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= size * (2 if unit == "d" else 1):
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


def _describe(journal: Reader, card: Card, settings: Settings, now: float) -> str:
    facts = [card.kind, f"here for {_age(now - card.moved_at)}", card.outcome or "", card.hold]
    if card.needs_human:
        facts.append("already flagged")
    if card.creator:
        facts.append(f"created by {card.creator}")
    if parents := journal.parents(card.id):
        facts.append(f"after {' '.join(parent.id for parent in parents[:5])}")
    lines = [f"- {card.id} {card.title} ({', '.join(filter(None, facts))})"]
    if card.body.strip() != card.title:
        lines.append(f"  asked: {headline(' '.join(card.body.split()), 300)}")
    if said := card.note or card.summary:
        lines.append(f"  {headline(said, 200)}")
    for found in diagnose(journal, card, settings, now)[:3]:
        lines.append(f"  {found.severity} {found.kind}: {headline(found.title, 160)}")
    return "\n".join(lines)


def _recent_events(journal: Reader, own: str, now: float) -> list[str]:
    after = max(journal.position() - _SEARCHED_EVENTS, 0)
    return [
        f"- {_age(now - event.at)} ago, {event.card or 'workspace'} {event.kind}: "
        f"{headline(event.fact.text, 160)}"
        for event in reversed(journal.events(kinds=_NEWS, after=after, last=EVENTS))
        if event.card != own
    ]


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)
