"""The table of the Rounds tab: one milestone's rounds side by side, under a strip of them all."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from handrail.core.base.record import record
from handrail.core.base.text import count
from handrail.core.board import evidence
from handrail.core.board.evidence import GridRow
from handrail.core.jobs.build.milestones import Milestone
from handrail.core.journal.records import WHOLE_PRODUCT, CheckResult, Round, Usage
from handrail.core.reports.stages import Stage
from handrail.core.reports.summary import MARKS
from handrail.tui.render import words
from handrail.tui.render.line import Line, Part, cells, cut, fit, join, line
from handrail.tui.render.theme import BAD, GOOD, HEADING, MUTED, STRONG, TONES, WARN

COLUMN = 9
LABEL = 44


@record
class Row:
    text: Line
    check: GridRow | None = None
    folds: bool = False  # the checks that were settled before this milestone


@record
class Grid:
    stage: Stage
    chosen: Round
    width: int
    waived: Collection[str]
    spent: Mapping[int, Usage]  # by round
    unfolded: bool
    has_features: bool

    def rows(self) -> list[Row]:
        """The first names the columns."""
        stage, rounds = self.stage, self.stage.rounds
        names = [*self._criteria(), *(each.name for each in (*stage.checks, *stage.settled))]
        longest = max(cells(line(name)) for name in ["Features", self._fold_label(), *names])
        least = min(3, len(rounds)) * COLUMN
        label = min(
            longest + 3, max(LABEL, self.width - COLUMN * len(rounds)), max(12, self.width - least)
        )
        room = max(1, (self.width - label) // COLUMN)
        first = max(0, min(rounds.index(self.chosen) - room // 2, len(rounds) - room))

        def laid_out(name: Part, values: Iterable[Part]) -> Line:
            shown = [line(value) for value in values][first : first + room]
            padded = (line(" " * (COLUMN - cells(each)), each) for each in shown)
            return line(fit(line(name), label), *padded)

        def of_checks(checks: Sequence[GridRow]) -> Iterator[Row]:
            for check in checks:
                name = line("  ", ("waived: " * (check.id in self.waived), WARN), check.name)
                yield Row(laid_out(name, map(_mark, check.results)), check)

        rows = [*(Row(laid_out(*each)) for each in self._totals()), *of_checks(stage.checks)]
        if stage.settled:
            columns = zip(*(each.results for each in stage.settled), strict=True)
            held = (line((f"{sum(map(bool, each))} ", MUTED), ("✓", GOOD)) for each in columns)
            rows.append(Row(laid_out((self._fold_label(), MUTED), held), folds=True))
            rows += of_checks(stage.settled) if self.unfolded else ()
        return rows + [Row(laid_out(*each)) for each in self._costs()]

    def _criteria(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.stage.rounds for name in each.scores))

    def _fold_label(self) -> str:
        label = f"{'▾' if self.unfolded else '▸'} {count(len(self.stage.settled), 'earlier check')}"
        return label if self.stage.settled else ""

    def _totals(self) -> Iterator[tuple[Part, Iterable[Part]]]:
        rounds, criteria = self.stage.rounds, self._criteria()
        numbers = [
            (f"▸ {each.number}", HEADING) if each is self.chosen else (f"{each.number}", MUTED)
            for each in rounds
        ]
        yield ("Round", MUTED), numbers
        if criteria or any(each.score is not None for each in rounds):
            yield ("Score", STRONG), [(_score(each.score), STRONG) for each in rounds]
        for name in criteria:
            yield f"  {name}", [_score(each.scores.get(name)) for each in rounds]
        if self.has_features:
            yield ("Features", STRONG), map(_proven, rounds)
        yield ("Checks", STRONG), map(_held, rounds)

    def _costs(self) -> Iterator[tuple[Part, Iterable[Part]]]:
        spent = [self.spent[each.number] for each in self.stage.rounds]
        yield ("Tokens", MUTED), [words.tokens(u.input_tokens + u.output_tokens) for u in spent]
        costs = [("unknown", MUTED) if u.cost is None else words.cost(u.cost) for u in spent]
        yield ("Cost", MUTED), costs


def milestone_lines(
    milestones: Sequence[Milestone], current: Round | None, stage: Stage, chosen: Round, width: int
) -> list[Line]:
    """Where each milestone stands, and under that the chosen round's, with its verdict."""
    states = {each.number: each.state for each in milestones}
    states[WHOLE_PRODUCT] = "open"
    if current and current.milestone == WHOLE_PRODUCT:
        states[WHOLE_PRODUCT] = "passed" if current.passed else "failed"
    items = []
    for number, state in states.items():
        (tone, mark), name = MARKS[state], str(number or "whole")
        label = (f"▸{name}", HEADING) if number == stage.milestone else (f" {name}", MUTED)
        items.append(line(label, (mark, TONES[tone])))
    at = list(states).index(stage.milestone) if stage.milestone in states else 0
    title = line((stage.name, STRONG))
    return [_strip(items, at, width), cut(line(title, (" · ", MUTED), verdict_of(chosen)), width)]


def verdict_mark(result: Round) -> Part:
    return ("✓ ", GOOD) if result.passed else ("· ", MUTED) if result.unchecked else ("✗ ", BAD)


def verdict_of(result: Round) -> Line:
    return line(verdict_mark(result), (result.reason, MUTED))


def _strip(items: Sequence[Line], at: int, width: int) -> Line:
    """As many as fit around the chosen one."""
    label = line(("Milestones ", MUTED))
    first, last = 0, len(items)
    while True:
        before, after = ("…" * (first > 0), MUTED), ("…" * (last < len(items)), MUTED)
        strip = line(label, join(" ", [before, *items[first:last], after]))
        if cells(strip) <= width or last - first == 1:
            return cut(strip, width)
        first, last = (first + 1, last) if at - first > last - 1 - at else (first, last - 1)


def _score(score: float | None) -> str:
    return "-" if score is None else evidence.score_text(score)


def _proven(result: Round) -> Part:
    done = sum(each.is_met for each in result.features)
    return f"{done}/{len(result.features)}" if result.features else ("-", MUTED)


def _held(result: Round) -> Part:
    tally = words.held_of(result)
    return (tally, TONES[words.tone_of(result)]) if tally else ("none", MUTED)


def _mark(result: CheckResult | None) -> Part:
    if result is None:
        return "·", MUTED
    if result.waived or result.skipped:
        return ("waived", MUTED) if result.waived else ("not run", WARN)
    if result.deferred:
        return "later ✗", WARN
    if result.passed:
        fresh = result.origin != "earlier" and result.before is not None
        return line((("guard " if result.before else "✗→") if fresh else "", MUTED), ("✓", GOOD))
    return "flaky ✗" if result.flaky else "broke ✗" if result.regression else "✗", BAD
