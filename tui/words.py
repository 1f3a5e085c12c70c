"""How the board and the command line word the same things. Every result is safe to print."""

import json
from typing import Any, Literal

from handrail.core.evidence import held, logged, logged_unchecked
from handrail.core.journal.events import PERSON, Kind
from handrail.core.journal.records import (
    Card,
    CheckResult,
    Event,
    Hold,
    Json,
    Outcome,
    Round,
    RunEnd,
    Status,
    Usage,
)
from handrail.core.record import record
from handrail.core.text import headline, plain, visible

Tone = Literal["plain", "quiet", "good", "bad", "warn", "accent"]

# The argument that says most about a call, for the tools that have several.
_SUBJECTS = ("command", "pattern", "path", "url", "title", "question", "task", "summary", "key")
_LEVELS: dict[str, Tone] = {"warning": "warn", "error": "bad"}


@record
class Line:
    text: str
    tone: Tone = "plain"
    mark: str = "·"  # carries the tone where there is no colour


def tokens(number: int) -> str:
    """`950`, `4.1k`, `412k`, `1.2M`."""
    if number < 1_000:
        return str(number)
    if number < 999_500:
        return f"{number / 1e3:.{1 if number < 9_950 else 0}f}k"
    return f"{number / 1e6:.1f}M"


def cost(dollars: float | None) -> str:
    if dollars is None:
        return "cost unknown"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def usage(spent: Usage) -> str:
    """`412k tokens · $0.38`."""
    return f"{tokens(spent.input_tokens + spent.output_tokens)} tokens · {cost(spent.cost)}"


def duration(seconds: float) -> str:
    """`3s`, `3m 05s`, `2h 10m`."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def countdown(seconds: float) -> str:
    """`4:12`, `1:00:00`."""
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def ago(seconds: float) -> str:
    """`now`, `5m`, `2h`, `3d`."""
    for unit, length in (("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return "now"


def role(agent: str) -> str:
    """`builder` for the agent `2:round/3/builder`, and `builder>delegate` for its sub-agent."""
    first, *nested = agent.split(">")
    names = [part for part in first.rpartition(":")[2].split("/") if not part.isdigit()]
    return plain((names or [first])[-1] + ">delegate" * len(nested))


def call(name: str, arguments: Any, limit: int = 100) -> str:
    """`run_bash  node --test`. `arguments` is an object, or the text that a model sent for one."""
    given = call_arguments(arguments)
    if isinstance(given, dict):
        texts = {key: value for key, value in given.items() if value and isinstance(value, str)}
        given = next((texts[key] for key in (*_SUBJECTS, *texts) if key in texts), "")
    subject = str(given).strip()
    more = " …" if "\n" in subject else ""
    return visible(f"{headline(name, 64)}  {headline(subject, limit)}{more}".rstrip())


def call_arguments(arguments: Any) -> Any:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def check(result: CheckResult) -> Line:
    return _held(logged(result))


def held_of(result: Round) -> str:
    """`4/6`, of the checks that count, or nothing if none does."""
    counted = sum(not each.waived for each in result.checks)
    return f"{held(result)}/{counted}" if counted else ""


def verdict(card: Card) -> Line:
    """How a card ended, or where it stands."""
    match card.outcome:
        case Outcome.PASSED:
            return Line("passed", "good", "✓")
        case Outcome.FINISHED if card.kind in ("build", "package"):
            return Line("finished, unverified", "warn", "!")
        case Outcome.FINISHED:
            return Line("finished", "good", "✓")
        case Outcome.FAILED:
            return Line("failed", "bad", "✗")
        case Outcome.CANCELLED:
            return Line("cancelled", "quiet", "-")
    text = plain(f"{card.status}: {card.note}" if card.note else card.status)
    return Line(text, "warn", "!") if card.status is Status.BLOCKED else Line(text)


def event(happened: Event) -> Line | None:
    """An event's line in a log, if it has one. Each log lays out replies and results itself."""
    data = happened.data
    text = plain(str(data.get("text", "")))
    match happened.kind:
        case Kind.REPLY | Kind.RESULT | Kind.STARTED | Kind.RUN_STARTED:
            return None
        case Kind.PROMPT:
            return Line(plain(f"starts on {data.get('model') or 'its model'}"), "quiet")
        case Kind.FINAL:
            early = data.get("reason") not in ("replied", "completed")
            return (
                Line(plain(f"stopped early: {data.get('reason')}"), "warn", "!") if early else None
            )
        case Kind.MESSAGE:
            edit = data.get("document")
            return Line(
                f"got your edit of {edit}.md" if edit else "got your message", "accent", "▸"
            )
        case Kind.NUDGE if data.get("reason") == "resumed":
            return Line("goes on, and is told that its servers are gone", "quiet")
        case Kind.NUDGE:
            how = "sent back" if data.get("reason") == "review" else "nudged"
            return Line(f"{how}: {headline(text, 160)}", "warn", "!")
        case Kind.SUMMARY:
            return Line(plain(f"context made smaller ({data.get('mode')})"), "quiet")
        case Kind.MOVED:
            told = data.get("hold") in (Hold.APPROVAL, Hold.PAUSED)  # by the event before
            stopped = data.get("status") == Status.BLOCKED and not told
            return Line(text, "warn", "!") if stopped else None
        case Kind.RUN_ENDED:
            quiet = data.get("outcome") in (RunEnd.COMPLETED, RunEnd.BLOCKED)
            cut = data.get("outcome") == RunEnd.RECLAIMED
            return None if quiet else Line(text, "quiet") if cut else Line(text, "bad", "✗")
        case Kind.PHASE:
            return Line(text, "accent", "▸")
        case Kind.NOTICE if data.get("level") in _LEVELS:
            return Line(text, _LEVELS[data["level"]], "!")
        case Kind.ROUND if logged_unchecked(data):
            return Line(text, "quiet")
        case Kind.CHECK | Kind.ROUND:
            return _held(data)
        case Kind.ASKED:
            return Line(text, "warn", "!")
        case Kind.COMMENT:
            return Line(plain(f"{data.get('actor')}: ") + text, "accent", "▸")
        case Kind.DOCUMENT if data.get("author") == PERSON:
            return Line(text, "accent", "▸")
    return Line(text, "quiet") if text else None


def _held(data: Json) -> Line:
    text = plain(str(data.get("text", "")))
    if data.get("aside"):
        return Line(text, "quiet", "-")
    return Line(text, "good", "✓") if data.get("passed") else Line(text, "bad", "✗")
