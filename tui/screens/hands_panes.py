"""What the Hands screen draws: the list, and the chosen Hand's facts and runs."""

import time
from collections.abc import Callable, Sequence

from handrail.core.base.markdown import fenced
from handrail.core.base.record import Json
from handrail.core.base.text import clip, count, headline
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status
from handrail.core.journal.state import RESULT
from handrail.hands import runs
from handrail.hands.hand import Metric
from handrail.hands.memory import remembered
from handrail.hands.overview import Overview, State
from handrail.tui.render import words
from handrail.tui.render.hand_words import clock, facts, record, upcoming
from handrail.tui.render.line import (
    Line,
    Part,
    cells,
    cut,
    dotted,
    fit,
    join,
    line,
    paragraphs,
    spread,
)
from handrail.tui.render.markup import markdown
from handrail.tui.render.theme import ACCENT, BAD, GOOD, MUTED, PLAIN, STRONG, TONES, WARN
from handrail.tui.widgets.lines import Lines

_STATES = {
    State.IDLE: ("○", GOOD),
    State.RUNNING: ("●", ACCENT),
    State.WAITING: ("!", WARN),
    State.ERROR: ("✗", BAD),
    State.OFF: ("-", MUTED),
    State.NOT_READY: ("▲", WARN),
}
_COLUMNS = ("HAND", "STATE", "NEXT", "LAST", "RUNS", "COST", "DOES")
_WIDEST = 20  # cells of a column
_LABEL = 9


class HandList(Lines):
    has_cursor = True

    def __init__(self, chosen: Callable[[], None]) -> None:
        super().__init__()
        self.hands: Sequence[Overview] = ()
        self._chosen = chosen

    def lines(self, width: int) -> list[Line]:
        return self._table(width)[1:]

    def heading(self, width: int) -> list[Line]:
        return [line(" ", self._table(width - 2)[0])]

    def shows_cursor(self) -> bool:
        return True

    def cursor_moved(self) -> None:
        self._chosen()

    def _table(self, width: int) -> list[Line]:
        """A column that no Hand fills leaves its room to what they do."""
        now = time.time()
        rows = [[line(part) for part in _cells(each, now)] for each in self.hands]
        filled = [at for at in range(len(_COLUMNS) - 1) if any(row[at] for row in rows)]
        rows.insert(0, [line((title, MUTED)) for title in _COLUMNS])
        sizes = {at: min(_WIDEST, max(cells(row[at]) for row in rows)) for at in filled}
        starts = [join("  ", (fit(row[at], size) for at, size in sizes.items())) for row in rows]
        described = width - cells(starts[0]) >= _WIDEST
        return [
            cut(line(start, "  ", row[-1]) if described else start, width)
            for start, row in zip(starts, rows, strict=True)
        ]


class About(Lines):
    def __init__(self, journal: Reader) -> None:
        super().__init__()
        self.found: Overview | None = None
        self._journal = journal

    def lines(self, width: int) -> list[Line]:
        if (found := self.found) is None:
            return []
        lines: list[Line] = []
        root = self._journal.workspace.root
        mark, ink = _STATES[found.state or State.IDLE]
        for note in found.notes:
            lines += paragraphs(note, width, ink, (f"{mark} ", ink))[:6]
        if found.hand and found.hand.description:
            lines += paragraphs(found.hand.description, width)
        for label, text in [*self._metrics(found), *facts(found, root, time.time())]:
            lines += paragraphs(text, width, None, (label.ljust(_LABEL), MUTED))
        for warning in found.readiness.warnings:
            lines += paragraphs(warning, width, MUTED, ("note".ljust(_LABEL), WARN))
        return lines

    def _metrics(self, found: Overview) -> list[tuple[str, str]]:
        if not (found.hand and found.hand.metrics):
            return []
        memory = remembered(self._journal, found.hand.name)
        shown = [_metric(each, memory) for each in found.hand.metrics if each.key in memory]
        return [("counts", " · ".join(shown))] if shown else []


class History(Lines):
    has_cursor = True

    def __init__(self, journal: Reader, chosen: Callable[[], None]) -> None:
        super().__init__()
        self.cards: Sequence[Card] = ()
        self._chosen = chosen
        self._journal = journal

    def lines(self, width: int) -> list[Line]:
        now = time.time()
        rows = [self._row(card, width, now) for card in self.cards]
        return rows or [line(("It has not run yet.", MUTED))]

    def shows_cursor(self) -> bool:
        return self.has_focus and bool(self.cards)

    def cursor_moved(self) -> None:
        self._chosen()

    def _row(self, card: Card, width: int, now: float) -> Line:
        files = len(self._journal.state(card.id, RESULT).get("files", ()))
        made = count(files, "file") if files else ""
        said = card.summary.lstrip("# ") or card.note or card.status
        left = line(
            fit(_ran(card, now), 16), fit(line((_cause(card), MUTED)), 10), headline(said, 200)
        )
        return spread(left, dotted((made, MUTED), (_cost(self._journal, card), MUTED)), width)


class RunView(Lines):
    """The run under the cursor, on a screen with room for it."""

    def __init__(self, journal: Reader) -> None:
        super().__init__()
        self._journal = journal
        self._card: Card | None = None

    def show(self, card: Card | None) -> None:
        if card != self._card:
            self._card, self.top = card, 0
            self.reload()

    def lines(self, width: int) -> list[Line]:
        return run_lines(self._journal, self._card, width) if self._card else []


def run_lines(journal: Reader, card: Card, width: int) -> list[Line]:
    """One run in full: what started it, what it said and the files that it made."""
    result, verdict = journal.state(card.id, RESULT), words.verdict(card)
    output, format = result.get("output", ""), result.get("format", "")
    state = (f"{verdict.mark} {card.outcome or card.status}", TONES[verdict.tone])
    page = [cut(dotted(state, card.id, (words.usage(journal.usage(card.id)), MUTED)), width)]
    page += paragraphs(card.body, width, MUTED)[:6]
    rest = card.summary.removeprefix(output).removeprefix(clip(output, runs.SUMMARY_LIMIT))
    for text in (card.note, rest.strip()):
        page += [[], *paragraphs(text, width)] if text else []
    if output and format == "text":
        page += [[], *paragraphs(output, width)]
    elif output:
        page += [[], *markdown(output if format == "markdown" else fenced(output, format), width)]
    if result.get("files"):
        page += [[], line(("Files", STRONG), (f"  {card.branch}", MUTED))]
    for file in result.get("files", ()):
        page += paragraphs(file.removeprefix(f"{journal.workspace.root}/"), width)
    return page


def _cells(found: Overview, now: float) -> list[Part]:
    state = found.state or State.IDLE
    mark, ink = _STATES[state]
    cost = found.tally.cost
    return [
        (found.entry.name, PLAIN if state is State.OFF else STRONG),
        (f"{mark} {state}", ink),
        upcoming(found, now),
        _ran(found.last_run, now) if found.last_run else "",
        record(found),
        ("unknown", MUTED) if cost is None else words.cost(cost) if found.last_run else "",
        (found.hand.description if found.hand else "", MUTED),
    ]


def _ran(card: Card, now: float) -> Line:
    verdict = words.verdict(card)
    running = card.status in (Status.READY, Status.RUNNING)
    mark = _STATES[State.RUNNING] if running else (verdict.mark, TONES[verdict.tone])
    return line(mark, " ", clock(card.created_at, now))


def _cause(card: Card) -> str:
    trigger = card.params.get("trigger", runs.MANUAL)
    return "dry run" if runs.is_dry(card) else "by hand" if trigger == runs.MANUAL else trigger


def _cost(journal: Reader, card: Card) -> str:
    spent = journal.usage(card.id)
    tokens = f"{words.tokens(spent.input_tokens + spent.output_tokens)} tokens"
    return "" if not spent.steps else tokens if spent.cost is None else words.cost(spent.cost)


def _metric(metric: Metric, memory: Json) -> str:
    value = headline(memory[metric.key], 40)
    if metric.format == "duration" and value.replace(".", "", 1).isdecimal():
        value = words.duration(float(value))
    return f"{metric.label} {value}"
