"""The Rounds tab: scores and checks by round, then the evidence of the chosen round."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.binding import BindingType

from handrail.core.base.workspace import from_home
from handrail.core.board import commands, evidence
from handrail.core.board.doubts import answered
from handrail.core.board.evidence import GridRow, result_label
from handrail.core.git.card_diff import round_diff
from handrail.core.jobs.build import history
from handrail.core.jobs.build.milestones import Milestone, card_milestones
from handrail.core.journal.records import Card, CheckResult, Round
from handrail.core.journal.transaction import Journal
from handrail.core.reports.stages import Stage, stages
from handrail.tui.dialogs.dialog import Page, confirm
from handrail.tui.dialogs.prompt import Prompt
from handrail.tui.render import words
from handrail.tui.render.evidence import doubt_lines
from handrail.tui.render.line import Line, dotted, line, paragraphs, rule, wrap
from handrail.tui.render.markup import code_lines, diff_lines, markdown
from handrail.tui.render.round_grid import COLUMN as COLUMN
from handrail.tui.render.round_grid import LABEL as LABEL
from handrail.tui.render.round_grid import Grid, Row, milestone_lines, verdict_mark
from handrail.tui.render.theme import ACCENT, HEADING, MUTED, STRONG, WARN
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.lines import Lines
from handrail.tui.widgets.picture import picture

PICTURE = (120, 38)


class RoundsPane(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("left,h", "earlier_round", "Choose an earlier round", "round"),
        key("right,l", "later_round", "Choose a later round"),
        key("left_curly_bracket,K", "earlier_milestone", "Go to the milestone before", "milestone"),
        key("right_curly_bracket,J", "later_milestone", "Go to the next milestone"),
        key("enter,space", "fold_checks", "Fold or unfold the earlier checks", "fold"),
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
        self._current: Round | None = None
        self._stages: list[Stage] = []
        self._milestones: list[Milestone] = []
        self._waived: dict[str, str] = {}
        self._chosen = 0
        self._unfolded = False
        self._head: list[Line] = []  # stays in view, above the rows that scroll
        self._grid: list[Row] = []

    @property
    def page(self) -> int:
        return max(1, self.size.height - (3 if self._is_long else 1 if self._rounds else 0))

    @property
    def _is_long(self) -> bool:
        return bool(self._rounds) and max(len(self._milestones), len(self._stages)) > 1

    def show(self, card: Card) -> None:
        was, self._card = self._card, card
        if card == was:
            return
        same, journal = was is not None and was.id == card.id, self._journal
        rounds, self._current = journal.rounds(card.id), evidence.current_round(journal, card.id)
        if not same or self._chosen >= len(self._rounds) - 1:
            self._chosen = rounds.index(self._current) if self._current in rounds else 0
        if not same:
            self.top, self.cursor, self._unfolded, self._grid = 0, 0, False, []
        self._milestones = card_milestones(journal, card.id)
        self._rounds, self._stages = rounds, stages(rounds, self._milestones)
        self._waived = evidence.waivers(journal, card.id)
        self.reload()
        self.refresh_bindings()

    def lines(self, width: int) -> list[Line]:
        on, self._head, self._grid = self._check(), [], []
        if self._card is None or not self._rounds:
            return paragraphs(
                "No round has ended yet. Its scores and checks will be here.", width, MUTED
            )
        card, stage, chosen = self._card, self._stage(), self._rounds[self._chosen]
        spent = {r.number: self._journal.usage(card.id, number=r.number) for r in stage.rounds}
        numbered = any(len(each.features) > 1 for each in stage.rounds)
        grid = Grid(stage, chosen, width, self._waived, spent, self._unfolded, numbered)
        columns, *self._grid = grid.rows()
        if self._is_long:
            self._head = milestone_lines(self._milestones, self._current, stage, chosen, width)
        self._head.append(columns.text)
        if on:  # A new round can move its row, and the next key is meant for that check.
            rows = (at for at, row in enumerate(self._grid) if row.check and row.check.id == on.id)
            self.cursor = next(rows, self.cursor)
            self.top = max(min(self.top, self.cursor), self.cursor - self.page + 1)
        return [*(row.text for row in self._grid), [], *self._evidence(card, width)]

    def draw(self, width: int, height: int) -> list[Line]:
        rows = super().draw(width, self.page)
        return [*(line(" ", each) for each in self._head), *rows]

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if (offset := event.get_content_offset(self)) and offset.y >= len(self._head):
            self.go_to(self.top + offset.y - len(self._head))

    def _evidence(self, card: Card, width: int) -> Iterator[Line]:
        result = self._rounds[self._chosen]
        title = (f"Round {result.number}", HEADING)
        yield rule(dotted(title, result.strategy, (result.commit[:7], MUTED)), width)
        yield from wrap(line(result.reason), width, verdict_mark(result))
        yield from paragraphs(evidence.grounds(result), width, MUTED, "  ") if result.proof else ()
        yield from doubt_lines(answered(self._journal, card.id, result.doubts), width)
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
            yield from _screenshot(self._journal.workspace.files(card.id) / name, width)
        if result.notes:
            yield from (line(), line(("The builder's notes", STRONG)))
            yield from markdown(result.notes, min(width, PICTURE[0]))

    def cursor_moved(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        check, result, row = self._check(), self._result(), self._row()
        folds = row is not None and row.folds
        is_build = bool(self._rounds and self._card and self._card.kind == "build")
        return {
            "earlier_round": len(self._rounds) > 1,
            "later_round": len(self._rounds) > 1,
            "earlier_milestone": len(self._stages) > 1,
            "later_milestone": len(self._stages) > 1,
            "fold_checks": folds,
            "check_output": result is not None,
            "round_diff": not (result or folds) and bool(self._rounds and self._rounds[0].commit),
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

    def action_earlier_milestone(self) -> None:
        self._choose_stage(-1)

    def action_later_milestone(self) -> None:
        self._choose_stage(1)

    def action_fold_checks(self) -> None:
        self._unfolded = not self._unfolded
        self.top = self.cursor if self._unfolded else 0
        self.reload()

    def action_check_output(self) -> None:
        if (result := self._result()) and self._card:
            known = evidence.known_checks(self._journal, self._card.id).get(result.id)
            folder = self._journal.workspace.files(self._card.id)
            body = partial(_check_page, result, known.script if known else "", folder)
            self.app.push_screen(Page(f"{result.name}: {result_label(result)}", body))

    async def action_round_diff(self) -> None:
        if self._card:
            result = self._rounds[self._chosen]
            diff = await round_diff(self._journal, self._card, result)
            body = partial(diff_lines, diff or "It changed nothing.")
            await self.app.push_screen(Page(f"What round {result.number} changed", body))

    def action_waive_check(self) -> None:
        if (check := self._check()) and self._card:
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
        was, self._chosen = self._stage(), max(0, min(index, len(self._rounds) - 1))
        if self._stage() is not was:
            self.top, self.cursor, self._grid = 0, 0, []
        self.reload()
        self.refresh_bindings()

    def _choose_stage(self, step: int) -> None:
        """Its last round is the one that passed it, if any did."""
        at = max(0, min(self._stages.index(self._stage()) + step, len(self._stages) - 1))
        self._choose(self._rounds.index(self._stages[at].rounds[-1]))

    def _stage(self) -> Stage:
        number = self._rounds[self._chosen].number
        return next(each for each in self._stages if each.rounds[-1].number >= number)

    def _row(self) -> Row | None:
        return self._grid[self.cursor] if self.cursor < len(self._grid) else None

    def _check(self) -> GridRow | None:
        row = self._row()
        return row.check if row else None

    def _result(self) -> CheckResult | None:
        check = self._check()
        results = self._rounds[self._chosen].checks if check else ()
        return next((each for each in results if check and each.id == check.id), None)


def _screenshot(path: Path, width: int) -> list[Line]:
    drawn = picture(path, min(width, PICTURE[0]), PICTURE[1])
    return [[], *drawn, *paragraphs(from_home(path), width, MUTED)]


def _check_page(result: CheckResult, script: str, folder: Path, width: int) -> list[Line]:
    return [
        *(code_lines(script, "sh", width) if script else ()),
        rule(line(("output", ACCENT), (f" {words.duration(result.seconds)}", MUTED)), width),
        *paragraphs(result.output, width),
        *(_screenshot(folder / result.screenshot, width) if result.screenshot else ()),
    ]
