"""How the board and the command line word the same things. Every result is safe to print."""

import json
from typing import Any

from handrail.core.base.text import headline, plain, visible
from handrail.core.board.evidence import all_hold, checked, held
from handrail.core.journal.events import (
    PERSON,
    AgentEnded,
    Asked,
    Attached,
    CallEnded,
    CallStarted,
    Checked,
    Commented,
    DecidedAlone,
    DocumentWritten,
    DoubtRaised,
    Moved,
    Notice,
    Nudged,
    PhaseBegan,
    Prompted,
    Replied,
    RoundEnded,
    RunEnded,
    RunStarted,
    Summarised,
    Told,
)
from handrail.core.journal.records import (
    Card,
    CheckResult,
    Event,
    Hold,
    Round,
    RunEnd,
    Status,
    Usage,
)
from handrail.core.reports.remarks import Remark as Remark
from handrail.core.reports.remarks import Tone as Tone
from handrail.core.reports.remarks import duration as duration
from handrail.core.reports.remarks import verdict as verdict

# The argument that says most about a call, for the tools that have several.
_SUBJECTS = ("command", "pattern", "path", "url", "title", "question", "task", "summary", "key")
_LEVELS: dict[str, Tone] = {"warning": "warn", "error": "bad"}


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


def check(result: CheckResult) -> Remark:
    return _held(checked(result))


def held_of(result: Round) -> str:
    """`4/6`, of the checks that count, or nothing if none does."""
    counted = sum(not each.waived for each in result.checks)
    return f"{held(result)}/{counted}" if counted else ""


def tone_of(result: Round) -> Tone:
    """Of its checks. One that is red and left for later fails nothing yet."""
    if not all_hold(result.checks):
        return "bad"
    return "warn" if any(each.deferred for each in result.checks) else "good"


def milestone(card: Card, *, short: bool = False) -> str:
    """`milestone 3/6` or `M3/6`, while a build that has several is under way."""
    progress = card.progress
    if not progress.get("milestones") or card.outcome or progress.get("milestone") is None:
        return ""
    if not progress["milestone"]:
        return "whole" if short else "whole product"
    return f"{'M' if short else 'milestone '}{progress['milestone']}/{progress['milestones']}"


def features(card: Card, *, short: bool = False) -> str:
    """`7/16 features`: those that are proven, or judged to work."""
    total = card.progress.get("features")
    return (
        f"{card.progress.get('proven', 0)}/{total}{'' if short else ' features'}" if total else ""
    )


def event(happened: Event) -> Remark | None:
    """An event's line in a log, if it has one. Each log lays out replies and results itself."""
    fact = happened.fact
    text = plain(str(fact.text))
    match fact:
        case Replied() | CallEnded() | CallStarted() | RunStarted():
            return None
        case AgentEnded(reason="replied" | "completed"):
            return None
        case AgentEnded():
            return Remark(plain(f"stopped early: {fact.reason}"), "warn", "!")
        case Told() if fact.chat or fact.file:
            return None
        case Prompted() if fact.follows:
            return None if fact.chat else Remark("goes on in the same conversation", "quiet")
        case Prompted():
            return Remark(plain(f"starts on {fact.model or 'its model'}"), "quiet")
        case Told(document=edit):
            got = f"got your edit of {edit}.md" if edit else "got your message"
            return Remark(got, "accent", "▸")
        case Nudged(reason="resumed"):
            return Remark("goes on, and is told that its servers are gone", "quiet")
        case Nudged():
            how = "sent back" if fact.reason == "review" else "nudged"
            return Remark(f"{how}: {headline(text, 160)}", "warn", "!")
        case Summarised():
            return Remark(plain(f"context made smaller ({fact.mode})"), "quiet")
        case Moved():
            told = fact.hold in (Hold.APPROVAL, Hold.PAUSED)  # by the event before
            return Remark(text, "warn", "!") if fact.status == Status.BLOCKED and not told else None
        case RunEnded(outcome=RunEnd.COMPLETED | RunEnd.BLOCKED):
            return None
        case RunEnded() if fact.outcome != RunEnd.RECLAIMED:
            return Remark(text, "bad", "✗")
        case PhaseBegan() | Attached():
            return Remark(text, "accent", "▸")
        case Notice() if fact.level in _LEVELS:
            return Remark(text, _LEVELS[fact.level], "!")
        case DecidedAlone(what="question" | "refusal") if fact.detail:
            return Remark(f"{text} · {plain(headline(fact.detail, 160))}", "warn", "!")
        case Asked() | DecidedAlone() | DoubtRaised() | RoundEnded(passed=True, doubted=True):
            return Remark(text, "warn", "!")
        case Checked() | RoundEnded(unchecked=False):
            return _held(fact)
        case Commented():
            return Remark(plain(f"{fact.actor}: ") + text, "accent", "▸")
        case DocumentWritten() if fact.author == PERSON:
            return Remark(text, "accent", "▸")
    return Remark(text, "quiet") if text else None


def _held(fact: Checked | RoundEnded) -> Remark:
    text = plain(fact.text)
    if isinstance(fact, Checked) and (fact.waived or fact.skipped):
        return Remark(text, "quiet", "-")
    return Remark(text, "good", "✓") if fact.passed else Remark(text, "bad", "✗")
