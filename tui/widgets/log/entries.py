"""How an event reads in the log: a line or a few, with the rest folded away."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.style import Style

from handrail.core.base.text import clip, count, headline
from handrail.core.journal.events import (
    CallEnded,
    Checked,
    Commented,
    Created,
    DocumentWritten,
    DoubtRaised,
    Fact,
    Notice,
    Nudged,
    PhaseBegan,
    Prompted,
    Replied,
    SetUpRan,
    StoredCall,
    Summarised,
    Told,
)
from handrail.core.journal.records import Event, is_a
from handrail.tui.render import words
from handrail.tui.render.line import Line, cells, cut, line, paragraphs, rule
from handrail.tui.render.markup import code_lines, diff_lines, hunks, markdown
from handrail.tui.render.theme import BAD, FAINT, GOOD, HEADING, MUTED, PLAIN, TONES, WARN

SHOWN_CHARACTERS = 100_000  # of one unfolded entry; copying it gives the whole
# A reply past either of these shows only its beginning.
LONG_LINES, LONG_CHARACTERS = 20, 2_400
FAILURE_LINES = 3

_BAR = ("  │ ", FAINT)


class Speaker(NamedTuple):
    card: str
    agent: str

    @property
    def depth(self) -> int:
        return self.agent.count(">")

    @property
    def role(self) -> str:
        return "↳ delegate" if self.depth else words.role(self.agent)


@dataclass(eq=False)
class Entry:
    event: Event
    text: str  # all of it, to search and to copy
    draw: Callable[[int, bool], list[Line]]  # given the width, and whether it is unfolded
    part: int = 1
    flipped: bool = False  # unfolded while the rest are folded, or the other way round
    _drawn: tuple[tuple[int, bool], list[Line]] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.speaker = Speaker(self.event.card or "", self.event.agent or "")
        self._counting = time.time() < _until(self.event)
        self.place = (self.event.id, self.part)
        self.clock = time.strftime("%H:%M", time.localtime(self.event.at))

    def lines(self, width: int, all_open: bool) -> list[Line]:
        how = width - 2 * self.speaker.depth, self.flipped != all_open
        if self._drawn is None or self._drawn[0] != how:
            self._drawn = how, self.draw(*how) or [[]]
        return self._drawn[1]

    def holds(self, text: str) -> bool:
        # A prompt only repeats the documents, and would match nearly everything.
        return not is_a(self.event, Prompted) and text.lower() in self.text.lower()

    def tick(self) -> bool:
        """Whether it shows a countdown, which is then drawn afresh."""
        if not self._counting:
            return False
        self._counting, self._drawn = time.time() < _until(self.event), None
        return True


def entries_of(event: Event, reply: Event[Replied] | None, *, chat: bool = False) -> list[Entry]:
    """`reply` is the last one of the event's agent, which holds the call of a result.

    In a `chat` the replies are what the person came for, so none is cut short.
    """
    if is_a(event, Replied):
        return _reply(event, whole=chat)
    if is_a(event, CallEnded):
        return [_result(event, event.fact.call_among(reply.fact.calls if reply else ()))]
    if is_a(event, PhaseBegan):
        title = line((event.fact.text, HEADING))
        return [Entry(event, event.fact.text, lambda width, _: [[], rule(title, width)])]
    said = words.event(event)
    return [_note(event, said, spaced=chat and is_a(event, Commented))] if said else []


def call_line(mark: tuple[str, Style], call: StoredCall, after: Line, width: int) -> Line:
    """A tool call on one line. What it is about gives way to how it went."""
    name, _, subject = words.call(call["name"], call.get("arguments", ""), 200).partition("  ")
    after = cut(line("  ", after), width // 2) if after else []
    start = line(mark, " ", (name, MUTED), subject and " ", subject)
    return cut(start, width - cells(after)) + after


def _reply(event: Event[Replied], *, whole: bool) -> list[Entry]:
    thought, text = event.fact.reasoning.strip(), event.fact.text.strip()

    def reasoning(width: int, unfolded: bool) -> list[Line]:
        head = line(
            (f"{'▾' if unfolded else '▸'} thought for {count(len(thought.split()), 'word')}", MUTED)
        )
        return [head, *_quoted(thought, width)] if unfolded else [head]

    def answer(width: int, unfolded: bool) -> list[Line]:
        rows = text.count("\n") + 1
        if unfolded or whole or (rows <= LONG_LINES and len(text) <= LONG_CHARACTERS):
            return markdown(clip(text, SHOWN_CHARACTERS), width)
        start = text[: LONG_CHARACTERS // 3].split("\n")[: LONG_LINES // 3]
        while len(start) > 1 and start[-1].lstrip()[:1] in ("", "#", "`"):
            start.pop()
        more = count(rows - len(start), "more line") if rows > len(start) else "more"
        return [*markdown("\n".join(start), width), line((f"▸ {more}", MUTED))]

    parts = [Entry(event, thought, reasoning, part=0), Entry(event, text, answer)]
    return [entry for entry in parts if entry.text]


def _result(event: Event[CallEnded], call: StoredCall) -> Entry:
    ended = event.fact
    text, diff, ok = ended.text, ended.diff, ended.ok
    given = words.call_arguments(call.get("arguments", ""))
    named = given if isinstance(given, dict) else {"arguments": given}
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in named.items()
    }

    def draw(width: int, unfolded: bool) -> list[Line]:
        notes = (ended.summary, words.duration(ended.seconds) if ended.seconds >= 2 else "")
        after = line(("  ".join(filter(None, notes)), MUTED if ok else BAD))
        head = call_line(("✓", GOOD) if ok else ("✗", BAD), call, after, width)
        if not unfolded:
            return [head]
        if diff:
            return [head, *diff_lines(clip(hunks(diff), SHOWN_CHARACTERS), width, _BAR)]
        language = values.get("path", "") if call["name"] == "read_file" else ""
        output = code_lines(clip(text, SHOWN_CHARACTERS), language, width, _BAR)
        return [head, *_arguments(values, width), *output]

    whole = [call["name"], *values.values(), ended.summary, diff or text]
    return Entry(event, "\n".join(filter(None, whole)), draw)


def _arguments(values: dict[str, str], width: int) -> list[Line]:
    lines: list[Line] = []
    for name, value in values.items():
        language = {"command": "bash", "content": values.get("path", "")}.get(name, "")
        label = f"  {headline(name, 16)}: "
        rows = code_lines(clip(value, SHOWN_CHARACTERS), language, width - len(label))
        lines += [
            line((" " * len(label) if y else label, MUTED), row) for y, row in enumerate(rows)
        ]
    return lines


def _note(event: Event, said: words.Remark, *, spaced: bool) -> Entry:
    """Any other event: its line, and under it what it carries."""
    fact, ink = event.fact, TONES[said.tone]
    more, is_diff = _carried(fact)
    body = fact.body if isinstance(fact, Created) else ""
    text = f"{fact.actor}: {body}" if body else said.text
    ink = TONES["accent"] if body else ink
    mark = ("›" if body or said.mark == "▸" else said.mark, ink)
    # A check that holds is routine: only its mark needs colour.
    ink = PLAIN if isinstance(fact, Checked) and fact.passed else ink

    def draw(width: int, unfolded: bool) -> list[Line]:
        shown = clip(text, SHOWN_CHARACTERS if unfolded else LONG_CHARACTERS)
        lines = paragraphs(shown, width, ink, line(mark, " "))
        if not unfolded and len(lines) > LONG_LINES // 2:
            lines[LONG_LINES // 2 - 1 :] = [line(("  ▸ more", MUTED))]
        if (left := _until(event) - time.time()) > 0:
            lines.append(line((f"  trying again in {words.countdown(left)}", WARN)))
        if unfolded and more:
            full = clip(more, SHOWN_CHARACTERS)
            return lines + (diff_lines(full, width, _BAR) if is_diff else _quoted(full, width))
        if isinstance(fact, Checked) and not fact.passed and more.strip():
            last = more[-2_000:].strip().split("\n")[-FAILURE_LINES:]
            lines += [cut(line(_BAR, (row, MUTED)), width) for row in last]
        return [[], *lines, []] if spaced else lines

    return Entry(event, f"{text}\n{more}".strip(), draw)


def _carried(fact: Fact) -> tuple[str, bool]:
    """What unfolds under an event's line, and whether it is a diff."""
    match fact:
        case DocumentWritten() | DoubtRaised():
            return fact.diff, True
        case Checked() | SetUpRan():
            return fact.output, False
        case Prompted() | Nudged() | Summarised() | Told():
            return fact.text, isinstance(fact, Told) and bool(fact.document)
    return "", False


def _until(event: Event) -> float:
    return (event.fact.until or 0) if is_a(event, Notice) else 0


def _quoted(text: str, width: int) -> list[Line]:
    return paragraphs(clip(text, SHOWN_CHARACTERS).strip(), width, MUTED, _BAR, _BAR)
