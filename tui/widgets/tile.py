"""What a card says on the board: its title, where it stands, and the evidence so far."""

import time
from collections.abc import Sequence

from rich.style import Style

from handrail.core.base.old_imports import renamed
from handrail.core.base.record import record
from handrail.core.base.text import count, headline
from handrail.core.board.evidence import score_text
from handrail.core.board.pull_requests import PullRequest, wants_work
from handrail.core.diagnostics.diagnostic import Diagnostic
from handrail.core.journal.records import ENDED, Approval, Card, Doubt, Hold, Round, Status
from handrail.tui.render import words
from handrail.tui.render.line import Line, cells, cut, dotted, fit, join, line, text_of, under, wrap
from handrail.tui.render.theme import (
    ACCENT,
    FAINT,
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
class Tile:
    card: Card
    rounds: Sequence[Round] = ()
    round: Round | None = None  # the one whose work is in the card's tree
    diagnostics: Sequence[Diagnostic] = ()
    approval: Approval | None = None
    doing: str = ""  # the latest call of a running card, or what it asks for
    after: str = ""  # the titles of the cards that it waits for
    doubts: Sequence[Doubt] = ()
    refused: Sequence[str] = ()  # hosts that its sandbox would not reach
    merging: bool = False
    request: PullRequest | None = None

    @property
    def unread(self) -> int:
        return self.request.unread if self.request else 0

    @property
    def wants_work(self) -> bool:
        return self.request is not None and wants_work(self.request, self.card)

    @property
    def open_doubts(self) -> list[Doubt]:
        return [each for each in self.doubts if each.is_open]

    @property
    def setting_up(self) -> str:
        """With the time that it has taken so far."""
        card = self.card
        since = card.progress.get("doing_since") or 0
        if card.status is not Status.RUNNING or since < card.moved_at:
            return ""
        return f"{card.progress['doing']} {words.countdown(time.time() - since)}"

    def lines(self, width: int, height: int, *, selected: bool, focused: bool) -> list[Line]:
        first = status_line(self)
        if self.card.hold is Hold.FAILURES and self.diagnostics:  # Which has the error already.
            first = line(("◆ keeps failing", WARN))
        gap = " " * (width >= CRAMPED)
        room = width - 1 - len(gap)
        facts = [each for each in self._facts(first, room, height) if each]
        if self.doing and len(facts) < (
            3 if height > 3 and cells(line(self.card.title)) < width - 1 else 2
        ):
            facts.append(line((self.doing, MUTED)))
        title_lines = height - len(facts)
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

    def _facts(self, first: Line, room: int, height: int) -> list[Line]:
        """A warning comes before how far a build is, and that before its score and checks."""
        trend = self.rounds if room >= CRAMPED - 2 else ()  # It would push the checks out of view.
        far, proof = how_far(self.card, room), evidence(self.card, trend, self.round)
        spare = height > 3 and not self.doing and cells(line(self.card.title)) <= room
        if alarm := self._alarm():
            beside = join(" ", [first, how_far(self.card, room - cells(first) - 1)])
            if spare:
                return [first, alarm, far]
            return [beside if cells(beside) <= room else first, alarm]
        if not far or cells(dotted(far, proof)) <= room:
            return [first, dotted(far, proof)]
        return [first, far, proof] if spare else [first, far]

    def _alarm(self) -> Line:
        if self.approval and self.approval.deadline:
            left = words.countdown(self.approval.deadline - time.time())
            return line((f"auto in {left}", WARN))
        if self.diagnostics:
            return warning(self.diagnostics[0])
        if doubts := self.open_doubts:
            return line((doubts[0].title, WARN))
        if self.refused and self.card.status is not Status.DONE:
            return line((f"refused {self.refused[0]}", WARN))
        return []


def warning(diagnostic: Diagnostic) -> Line:
    marks = "!" * (diagnostic.severity.rank + 1)
    return line((f"{marks} {diagnostic.title}", SEVERITY[diagnostic.severity]))


@renamed(face="tile")
def status_line(tile: Tile, *, timed: bool = True) -> Line:
    """Where the card is, and what it waits for. A `timed` one has to be drawn every second."""
    card, approval = tile.card, tile.approval
    if approval:
        asks = (
            "question" if approval.question.kind == "question" else f"{approval.question.action}?"
        )
        return line((f"◆ {asks}", WARN))
    if card.status is Status.BLOCKED:
        return line((f"◆ {headline(card.note, 200)}", WARN))
    if tile.merging:
        return line(("● ", ACCENT), headline(card.note) or "waits to merge")
    if doubts := tile.open_doubts:
        return line((f"◆ {count(len(doubts), 'doubt')}", WARN))
    if card.needs_human:
        return line(("◆ flagged", WARN))
    if tile.wants_work and card.status is Status.REVIEW and card.note:
        return line((f"◆ {headline(card.note)}", WARN))
    if card.status in ENDED and card.outcome:
        verdict = words.verdict(card)
        mark, ink = verdict.mark, TONES[verdict.tone]
        archived = "archived" if card.status is Status.ARCHIVED else ""
        said = archived or headline(card.note) or verdict.text.partition(", ")[2] or verdict.text
        return line((f"{mark} ", ink), (said, ink if card.status is Status.REVIEW else MUTED))
    if card.status is Status.RUNNING:
        doing = tile.setting_up and (tile.setting_up if timed else card.progress["doing"])
        return line(("● ", ACCENT), doing or _phase(card))
    priority = f"  ↑{card.priority}" if card.priority > 0 else f"  ↓{-card.priority}"
    waits = f"after {tile.after}" if tile.after else card.note
    waits = waits or ("parked" if card.hold is Hold.PARKED else card.kind)
    return line((headline(waits), MUTED), (priority, ACCENT) if card.priority else "")


def _phase(card: Card) -> Line:
    progress = card.progress
    phase = progress.get("phase") or ("answering" if card.kind == "ask" else "working")
    if not progress.get("round"):
        return line(phase)
    of = f"/{progress['rounds']}" if progress.get("rounds") else ""
    return line(phase, (f" {progress['round']}{of}", MUTED))


def how_far(card: Card, width: int) -> Line:
    """The milestone and the features that are proven, in the longest words that fit."""
    forms = [
        join(
            " " if first else (" · ", MUTED),
            [(words.milestone(card, short=first), ACCENT), words.features(card, short=then)],
        )
        for first, then in ((False, False), (True, False), (True, True))
    ]
    return next((each for each in forms if cells(each) <= width), forms[-1])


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
            tone = words.tone_of(last)
            mark = ("✓" if tone == "good" else "✗", TONES[tone])
            parts.append(line(mark, (f" {tally}", MUTED)))
    if progress.get("total"):
        done = f"{progress.get('done', 0)}/{progress['total']} {progress.get('unit', '')}"
        parts.append(line((done.strip(), MUTED)))
    for sign, name in (("+", "added"), ("−", "removed")):
        if lines := progress.get(name):
            parts.append(line((f"{sign}{lines}", MUTED)))
    return join(" ", parts)
