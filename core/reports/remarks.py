"""Short statements with a tone, which the board, the command line and a report word alike."""

from typing import Literal

from handrail.core.base.record import Json, record
from handrail.core.base.text import count, plain
from handrail.core.journal.records import Card, Outcome, Status

Tone = Literal["plain", "quiet", "good", "bad", "warn", "accent"]


@record
class Remark:
    text: str
    tone: Tone = "plain"
    mark: str = "·"  # carries the tone where there is no colour


def duration(seconds: float) -> str:
    """`3s`, `3m 05s`, `2h 10m`."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def verdict(card: Card) -> Remark:
    """How a card ended, or where it stands."""
    match card.outcome:
        case Outcome.PASSED:
            return Remark(_passed(card.progress), "good", "✓")
        case Outcome.FINISHED if doubts := card.progress.get("doubts"):
            return Remark(f"finished, with {count(doubts, 'doubt')}", "warn", "!")
        case Outcome.FINISHED if card.kind in ("build", "package"):
            return Remark("finished, unverified", "warn", "!")
        case Outcome.FINISHED:
            return Remark("answered" if card.kind == "ask" else "finished", "good", "✓")
        case Outcome.FAILED:
            return Remark("failed", "bad", "✗")
        case Outcome.CANCELLED:
            return Remark("cancelled", "quiet", "-")
    text = plain(f"{card.status}: {card.note}" if card.note else card.status)
    return Remark(text, "warn", "!") if card.status is Status.BLOCKED else Remark(text)


def _passed(shown: Json) -> str:
    word, warnings = shown.get("accepted_by"), shown.get("warnings")
    parts = (
        f"passed on {plain(word)}'s word" if word else "passed",
        shown.get("proof"),
        warnings and f"with {count(warnings, 'doubt')}",
    )
    return ", ".join(filter(None, parts))
