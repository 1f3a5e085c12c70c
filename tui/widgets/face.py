"""What a card says on the board: its title, where it stands, and the evidence so far."""

import time
from collections.abc import Sequence

from rich.style import Style

from handrail.core.diagnostics.diagnostic import Diagnostic
from handrail.core.evidence import all_hold, score_text
from handrail.core.journal.records import ENDED, Approval, Card, Hold, Round, Status
from handrail.core.record import record
from handrail.core.text import headline
from handrail.tui import words
from handrail.tui.line import Line, cells, cut, fit, join, line, text_of, under, wrap
from handrail.tui.theme import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    MUTED,
    PLAIN,
    SELECTED,
    SEVERITY,
    SPARKS,
    STRONG,
    TONES,
    WARN,
)

TREND_ROUNDS = 6
CRAMPED = 16  # cells


@record
class Face:
    card: Card
    rounds: Sequence[Round] = ()
    round: Round | None = None  # the one whose work is in the card's tree
    diagnostics: Sequence[Diagnostic] = ()
    approval: Approval | None = None
    doing: str = ""  # the latest call of a running card, or what it asks for
    after: str = ""  # the titles of the cards that it waits for

    def lines(self, width: int, height: int, *, selected: bool, focused: bool) -> list[Line]:
        first = standing(self)
        if self.card.hold is Hold.FAILURES and self.diagnostics:  # Which has the error already.
            first = line(("◆ keeps failing", WARN))
        facts = [each for each in (first, self._second(width)) if each]
        if self.doing and len(facts) < (
            3 if height > 3 and cells(line(self.card.title)) < width - 1 else 2
        ):
            facts.append(line((self.doing, MUTED)))
        gap = " " * (width >= CRAMPED)
        room, title_lines = width - 1 - len(gap), height - len(facts)
        ink = STRONG if selected else MUTED if self.card.status is Status.DONE else PLAIN
        whole = line((self.card.title, ink))
        title = wrap(whole, room)
        if len(title) > title_lines:
            rest = text_of(whole)
            for each in title[: title_lines - 1]:
                rest = rest.removeprefix(text_of(each)).lstrip()
            title[title_lines - 1 :] = [line((rest, ink))]
        lines = [cut(each, room) for each in (*title, *facts)]
        if not selected:
            return [line((f"│{gap}", self._ink()), each) for each in lines]
        marked = [
            line((f"▌{gap}", ACCENT if focused else MUTED), fit(each, room)) for each in lines
        ]
        return [under(SELECTED, each) for each in marked]

    def _ink(self) -> Style:
        if self.diagnostics:
            return SEVERITY[self.diagnostics[0].severity]
        return WARN if self.card.status is Status.BLOCKED or self.card.needs_human else FAINT

    def _second(self, width: int) -> Line:
        if self.approval and self.approval.deadline:
            left = words.countdown(max(0, self.approval.deadline - time.time()))
            return line((f"auto in {left}", WARN))
        if self.diagnostics:
            return warning(self.diagnostics[0])
        trend = self.rounds if width >= CRAMPED else ()  # It would push the checks out of view.
        return evidence(self.card, trend, self.round)


def warning(diagnostic: Diagnostic) -> Line:
    marks = "!" * (diagnostic.severity.rank + 1)
    return line((f"{marks} {diagnostic.title}", SEVERITY[diagnostic.severity]))


def standing(face: Face) -> Line:
    """Where the card is, and what it waits for."""
    card, approval = face.card, face.approval
    if approval:
        asks = (
            "question" if approval.question.kind == "question" else f"{approval.question.action}?"
        )
        return line((f"◆ {asks}", WARN))
    if card.status is Status.BLOCKED:
        return line((f"◆ {headline(card.note, 200)}", WARN))
    if card.needs_human:
        return line(("◆ flagged", WARN))
    if card.status in ENDED and card.outcome:
        verdict = words.verdict(card)
        mark, ink = verdict.mark, TONES[verdict.tone]
        archived = "archived" if card.status is Status.ARCHIVED else ""
        said = archived or headline(card.note) or verdict.text.rpartition(", ")[2]
        return line((f"{mark} ", ink), (said, ink if card.status is Status.REVIEW else MUTED))
    if card.status is Status.RUNNING:
        return line(("● ", ACCENT), _phase(card))
    priority = f"  ↑{card.priority}" if card.priority > 0 else f"  ↓{-card.priority}"
    waits = f"after {face.after}" if face.after else card.note
    waits = waits or ("parked" if card.hold is Hold.PARKED else card.kind)
    return line((headline(waits), MUTED), (priority, ACCENT) if card.priority else "")


def _phase(card: Card) -> Line:
    progress = card.progress
    phase = progress.get("phase") or "working"
    if not progress.get("round"):
        return line(phase)
    of = f"/{progress['rounds']}" if progress.get("rounds") else ""
    return line(phase, (f" {progress['round']}{of}", MUTED))


def evidence(card: Card, rounds: Sequence[Round], last: Round | None) -> Line:
    """The score and its trend, the checks that hold, and the size of the change."""
    progress = card.progress
    parts: list[Line] = []
    if last:
        scores = [each.score for each in rounds[-TREND_ROUNDS:] if each.score is not None]
        if last.score is not None:
            trend = "".join(SPARKS[min(7, max(0, int(score * 0.8)))] for score in scores)
            parts.append(
                line(score_text(last.score), (f" {trend}", ACCENT) if len(scores) > 1 else "")
            )
        if tally := words.held_of(last):
            mark = ("✓", GOOD) if all_hold(last.checks) else ("✗", BAD)
            parts.append(line(mark, (f" {tally}", MUTED)))
    if progress.get("total"):
        done = f"{progress.get('done', 0)}/{progress['total']} {progress.get('unit', '')}"
        parts.append(line((done.strip(), MUTED)))
    for sign, name in (("+", "added"), ("−", "removed")):
        if lines := progress.get(name):
            parts.append(line((f"{sign}{lines}", MUTED)))
    return join(" ", parts)
