"""The Rounds tab: scores and checks by round, then the evidence of the chosen round."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from handrail.core import commands, evidence
from handrail.core.evidence import GridRow, standing_of
from handrail.core.jobs.build import history
from handrail.core.journal.records import Card, CheckResult, Round
from handrail.core.journal.transaction import Journal
from handrail.tui import words
from handrail.tui.keys import key
from handrail.tui.line import Line, Part, cells, dotted, fit, line, paragraphs, rule, wrap
from handrail.tui.markup import code_lines, diff_lines
from handrail.tui.screens.dialogs import Page, confirm
from handrail.tui.screens.prompt import Prompt
from handrail.tui.theme import ACCENT, BAD, GOOD, HEADING, MUTED, STRONG, WARN
from handrail.tui.widgets.lines import Lines
from handrail.tui.widgets.picture import picture

COLUMN = 9
LABEL = 44
PICTURE = (120, 38)


class RoundsPane(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("left,h", "earlier_round", "Choose an earlier round", "round"),
        key("right,l", "later_round", "Choose a later round"),
        key("enter", "check_output", "Read this check and its output", "output"),
        key("enter", "round_diff", "Read the round's diff", "diff"),
        key("w", "waive_check", "Waive this check", "waive"),
        key("b", "rewind", "Go back to this round", "go back"),
        key("f", "fork", "Start a new card from this round", "fork"),
    ]

    has_cursor = True

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        self._card: Card | None = None
        self._rounds: list[Round] = []
        self._waived: dict[str, str] = {}
        self._chosen = 0
        self._checks: dict[int, GridRow] = {}  # by the row that they are drawn on

    def show(self, card: Card) -> None:
        same, self._card = self._card is not None and self._card.id == card.id, card
        rounds, waived = self._journal.rounds(card.id), evidence.waivers(self._journal, card.id)
        if same and (rounds, waived) == (self._rounds, self._waived):
            return
        if not same or self._chosen >= len(self._rounds) - 1:
            current = evidence.current_round(self._journal, card.id)
            self._chosen = rounds.index(current) if current else 0
        if not same:
            self.top = self.cursor = 0
        self._rounds, self._waived = rounds, waived
        self.reload()
        self.refresh_bindings()

    def lines(self, width: int) -> list[Line]:
        self._checks = {}
        if self._card is None or not self._rounds:
            return paragraphs(
                "No round has ended yet. Its scores and checks will be here.", width, MUTED
            )
        return [*self._grid(self._card, width), [], *self._evidence(self._card, width)]

    def _grid(self, card: Card, width: int) -> list[Line]:
        rounds, checks = self._rounds, evidence.grid(self._rounds)
        criteria = dict.fromkeys(name for each in rounds for name in each.scores)
        longest = max(
            cells(line(name)) for name in ["Checks", *criteria, *(c.name for c in checks)]
        )
        label = min(
            longest + 3, max(LABEL, width - COLUMN * len(rounds)), max(12, width - 3 * COLUMN)
        )
        room = max(1, (width - label) // COLUMN)
        first = max(0, min(self._chosen - room // 2, len(rounds) - room))

        def row(name: Part, values: Iterable[Part]) -> Line:
            shown = [line(value) for value in values][first : first + room]
            return line(
                fit(line(name), label), *(line(" " * (COLUMN - cells(v)), v) for v in shown)
            )

        chosen = rounds[self._chosen]
        titles = (
            (f"▸ {r.number}", HEADING) if r is chosen else (f"{r.number}", MUTED) for r in rounds
        )
        lines = [row(("Round", MUTED), titles)]
        if criteria or any(each.score is not None for each in rounds):
            lines.append(row(("Score", STRONG), ((_score(each.score), STRONG) for each in rounds)))
        lines += [
            row(f"  {name}", (_score(r.scores.get(name)) for r in rounds)) for name in criteria
        ]
        lines.append(row(("Checks", STRONG), map(_held, rounds)))
        for check in checks:
            self._checks[len(lines)] = check
            name = (
                (f"  {check.name} (waived)", MUTED)
                if check.id in self._waived
                else f"  {check.name}"
            )
            lines.append(row(name, map(_mark, check.results)))
        spent = [self._journal.usage(card.id, number=each.number) for each in rounds]
        lines.append(
            row(("Tokens", MUTED), (words.tokens(u.input_tokens + u.output_tokens) for u in spent))
        )
        costs = (("unknown", MUTED) if u.cost is None else words.cost(u.cost) for u in spent)
        return [*lines, row(("Cost", MUTED), costs)]

    def _evidence(self, card: Card, width: int) -> Iterator[Line]:
        result = self._rounds[self._chosen]
        title = (f"Round {result.number}", HEADING)
        yield rule(dotted(title, result.strategy, (result.commit[:7], MUTED)), width)
        failed = ("· ", MUTED) if evidence.is_unchecked(result) else ("✗ ", BAD)
        yield from wrap(line(result.reason), width, ("✓ ", GOOD) if result.passed else failed)
        warnings = [f"existing test touched: {name}" for name in result.changed_tests]
        for text in warnings + ([] if result.agreed else ["the contract was not agreed"]):
            yield from wrap(line(text), width, ("! ", WARN))
        for (number, role), spent in self._journal.usage_by_round(card.id).items():
            if number == result.number:
                cached = (
                    f"{words.tokens(spent.cached_tokens)} cached" if spent.cached_tokens else ""
                )
                facts = dotted(words.usage(spent), cached, words.duration(spent.seconds))
                yield line((f"  {role:<11}", MUTED), facts)
        for name in result.screenshots:
            path = self._journal.workspace.files(card.id) / name
            yield []
            yield from picture(path, min(width, PICTURE[0]), PICTURE[1])
            yield from paragraphs(str(path), width, MUTED)

    def cursor_moved(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        check, result = self._checks.get(self.cursor), self._result()
        is_build = bool(self._rounds and self._card and self._card.kind == "build")
        return {
            "earlier_round": len(self._rounds) > 1,
            "later_round": len(self._rounds) > 1,
            "check_output": result is not None,
            "round_diff": result is None and bool(self._rounds and self._rounds[0].commit),
            "waive_check": check is not None
            and check.id not in self._waived
            and bool(self._rounds[0].commit),
            "rewind": is_build,
            "fork": is_build,
        }.get(action, True)

    def action_earlier_round(self) -> None:
        self._choose(self._chosen - 1)

    def action_later_round(self) -> None:
        self._choose(self._chosen + 1)

    def action_check_output(self) -> None:
        if (result := self._result()) and self._card:
            known = evidence.known_checks(self._journal, self._card.id).get(result.id)
            body = partial(_check_page, result, known.script if known else "")
            self.app.push_screen(Page(f"{result.name}: {standing_of(result)}", body))

    async def action_round_diff(self) -> None:
        if self._card:
            result = self._rounds[self._chosen]
            diff = await evidence.round_diff(self._journal, self._card, result)
            body = partial(diff_lines, diff or "It changed nothing.")
            await self.app.push_screen(Page(f"What round {result.number} changed", body))

    def action_waive_check(self) -> None:
        if (check := self._checks.get(self.cursor)) and self._card:
            run = partial(
                self._journal.transact, evidence.waive, commands.person(), self._card.id, check.id
            )
            text = f"“{check.name}” will no longer run, or count in a round or a merge."
            self.app.push_screen(confirm("Waive this check?", text, "Waive it", run))

    def action_rewind(self) -> None:
        if self._card:
            number, actor = self._rounds[self._chosen].number, commands.person()
            run = partial(
                self._journal.transact, history.request_rewind, actor, self._card.id, number
            )
            text = "Its files come back as a new commit. Later work, edits too, stays in git."
            self.app.push_screen(confirm(f"Go back to round {number}?", text, "Go back", run))

    def action_fork(self) -> None:
        if self._card:
            number, actor = self._rounds[self._chosen].number, commands.person()
            run = partial(self._journal.transact, history.fork, actor, self._card.id, number)
            hint = "Say what should be different this time. This card stays as it is."
            self.app.push_screen(Prompt(f"New card from round {number}", run, hint=hint))

    def _choose(self, index: int) -> None:
        self._chosen = max(0, min(index, len(self._rounds) - 1))
        self.reload()
        self.refresh_bindings()

    def _result(self) -> CheckResult | None:
        check = self._checks.get(self.cursor)
        return check.results[self._chosen] if check else None


def _score(score: float | None) -> str:
    return "-" if score is None else evidence.score_text(score)


def _held(result: Round) -> Part:
    tally = words.held_of(result)
    return (tally, GOOD if evidence.all_hold(result.checks) else BAD) if tally else ("none", MUTED)


def _mark(result: CheckResult | None) -> Part:
    if result is None:
        return "·", MUTED
    if result.waived or result.skipped:
        return ("waived", MUTED) if result.waived else ("not run", WARN)
    if result.passed:
        fresh = result.origin != "earlier" and result.before is not None
        return line((("guard " if result.before else "✗→") if fresh else "", MUTED), ("✓", GOOD))
    return "flaky ✗" if result.flaky else "broke ✗" if result.regression else "✗", BAD


def _check_page(result: CheckResult, script: str, width: int) -> list[Line]:
    return [
        *(code_lines(script, "sh", width) if script else ()),
        rule(line(("output", ACCENT), (f" {words.duration(result.seconds)}", MUTED)), width),
        *paragraphs(result.output, width),
    ]
