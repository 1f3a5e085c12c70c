"""The board: six columns of cards, of which only the visible ones are read and drawn."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.geometry import Size

from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.board.commands import pending_merge
from handrail.core.board.doubts import doubts_of
from handrail.core.board.evidence import current_round
from handrail.core.board.hosts import refused_hosts
from handrail.core.board.pull_requests import pull_request_of
from handrail.core.journal.events import CallEnded, Replied
from handrail.core.journal.overview import Column
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, SUCCEEDED, Card, Hold, Status
from handrail.core.settings.schema import Settings
from handrail.tui.render import words
from handrail.tui.render.line import Line, cells, fit, line
from handrail.tui.render.theme import ACCENT, FAINT, HEADING, MUTED, STRONG, WARN
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.columns import COLUMNS, Columns
from handrail.tui.widgets.lines import Canvas
from handrail.tui.widgets.tile import Tile

ROOMY = 26  # cells; below this, empty columns give theirs to the others
AIRY, TALL = 30, 42  # lines of the terminal, from which headings and then titles get more
TALLEST_CARD = 7
MOST_ROWS = {48: 22, 42: 18, 35: 15, 30: 11, 22: 8, 0: 4}  # by the lines of the terminal

Sketch = tuple[object, list[Line]]  # what a card was drawn from, and its lines


class Board(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "step(1)", "Move down", name="down"),
        key("up,k", "step(-1)", "Move up", name="up"),
        key("left,h", "cross(-1)", "Go to the column on the left", name="left"),
        key("right,l", "cross(1)", "Go to the column on the right", name="right"),
        key("pagedown,ctrl+d", "next_page", "Down a page"),
        key("pageup,ctrl+u", "previous_page", "Up a page"),
        key("home,g", "top", "Go to the top"),
        key("end,G", "bottom", "Go to the end"),
    ]

    def __init__(self, journal: Reader, selected: Callable[[], None]) -> None:
        super().__init__(id="board")
        self.columns = Columns(journal)
        self._journal = journal
        self._selected = selected
        self._tops = dict.fromkeys(COLUMNS, 0)
        self._fullest: dict[Size, int] = {}
        self._slots = 1  # cards in view, in one column
        self._diagnosed: dict[str, Card] = {}
        self._tiles: dict[str, Tile] = {}
        self._sketches: dict[str, Sketch] = {}

    @property
    def tile(self) -> Tile | None:
        """Of the selected card."""
        return self._tile(self.columns.selected) if self.columns.selected else None

    face = tile  # its name in the first release

    def sync(self, select: str | None = None) -> None:
        self.columns.read(select)
        known, self._tiles = self._tiles, {}
        for card in known.keys() & {*self._sketches, self.columns.selected}:
            if tile := self._read(card, known[card]):
                self._tiles[card] = tile
        self.redraw()

    def diagnose(self, settings: Callable[[], Settings], *, afresh: bool) -> None:
        """Run the rules on the cards in view that have changed, or `afresh` on all of them."""
        from handrail.core.diagnostics.diagnose import diagnose

        known, self._diagnosed = self._diagnosed, {}
        settings = cache(settings)  # Each call looks at the files.
        for tile in [tile for column in COLUMNS for tile in self._in_view(column)]:
            card = self._diagnosed[tile.card.id] = tile.card
            if afresh or known.get(card.id) != card:
                found = diagnose(self._journal, card, settings(), time.time())
                if found != list(tile.diagnostics):
                    self._tiles[card.id] = replace(tile, diagnostics=found)
                    self.redraw()

    def tick(self) -> None:
        if timed := [
            card
            for card, tile in self._tiles.items()
            if tile.setting_up or (tile.approval and tile.approval.deadline)
        ]:
            for card in timed:
                self._sketches.pop(card, None)
            self.redraw()

    def _tile(self, card: str) -> Tile | None:
        if card not in self._tiles and (tile := self._read(card, None)):
            self._tiles[card] = tile
        return self._tiles.get(card)

    def _read(self, name: str, known: Tile | None) -> Tile | None:
        if (card := self._journal.find_card(name)) is None:
            return None  # Another process has just pruned it.
        approval = next(iter(self._journal.open_approvals(name)), None) if card.hold else None
        doing = self._latest_call(name) if card.status is Status.RUNNING else ""
        doing = headline(approval.question.description) if approval else doing
        parents = self._journal.parents(name) if card.hold is Hold.PARENTS else []
        after = ", ".join(each.title for each in parents if each.outcome not in SUCCEEDED)
        refused = refused_hosts(self._journal, name) if card.base else []
        merging = card.status is Status.REVIEW and bool(pending_merge(self._journal, name))
        now: Json = {"doing": doing, "after": after, "refused": refused, "merging": merging}
        now["request"] = pull_request_of(self._journal, name) if card.branch else None
        if known and (known.card, known.approval) == (card, approval):
            return replace(known, **now)
        rounds = self._journal.rounds(name)
        current = current_round(self._journal, name) if rounds else None
        diagnostics = known.diagnostics if known else ()
        doubts = doubts_of(self._journal, name) if card.status in ENDED else []
        return Tile(card, rounds, current, diagnostics, approval, doubts=doubts, **now)

    def _latest_call(self, card: str) -> str:
        """The one in flight, or else the last that ended."""
        events = self._journal.events
        reply = next(iter(events(card, kinds=[Replied], last=1)), None)
        if not (reply and (calls := reply.fact.calls)):
            return ""
        ended = events(card, kinds=[CallEnded], agent=reply.agent, after=reply.id, last=1)
        call = calls[min(ended[0].fact.index + 1, len(calls) - 1) if ended else 0]
        return words.call(call["name"], call.get("arguments")).replace("  ", " ")

    def wanted_rows(self, *, reading: bool) -> int:
        """Enough for the fullest column. It does not shrink, so that the log does not jump.

        While the person is `reading` a card on a short terminal, only the headings stay.
        """
        terminal, fullest = self.app.size, max(self.columns.sizes.values())
        if not fullest or (reading and terminal.height < AIRY):
            return self._head_height
        self._fullest = {terminal: max(fullest, self._fullest.get(terminal, 0))}
        most = next(rows for least, rows in MOST_ROWS.items() if terminal.height >= least)
        return min(most, self._head_height + self._fullest[terminal] * (self._least_height + 1))

    @property
    def _least_height(self) -> int:
        return 4 if self.app.size.height >= TALL else 3

    @property
    def _card_height(self) -> int:
        """Rows that no card needs, as when the board is zoomed, go to the titles."""
        share = (self.size.height - self._head_height) // max(1, *self.columns.sizes.values())
        return max(self._least_height, min(TALLEST_CARD, share - 1))

    @property
    def _head_height(self) -> int:
        return 3 if self.app.size.height >= AIRY else 1

    def _in_view(self, column: Column) -> list[Tile]:
        columns, top = self.columns, self._tops[column]
        if column is columns.column:
            top = max(min(top, columns.row), columns.row - self._slots + 1)
        self._tops[column] = top = max(0, min(top, columns.sizes[column] - self._slots))
        columns.reach(column, top + self._slots)
        return list(filter(None, map(self._tile, columns.ids[column][top : top + self._slots])))

    def _widths(self) -> list[int]:
        room = self.size.width - 1
        empty = {each: len(each) + 2 for each in COLUMNS if not self.columns.sizes[each]}
        if room // len(COLUMNS) >= ROOMY or len(empty) == len(COLUMNS):
            empty = {}
        share = (room - sum(empty.values())) // (len(COLUMNS) - len(empty))
        if empty and share > ROOMY + 6:
            share = ROOMY + 6
            spare = (room - share * (len(COLUMNS) - len(empty)) - sum(empty.values())) // len(empty)
            empty = {each: width + spare for each, width in empty.items()}
        widths = [empty.get(each, share) for each in COLUMNS]
        return [width + (place < room - sum(widths)) for place, width in enumerate(widths)]

    def draw(self, width: int, height: int) -> list[Line]:
        if height > self._head_height:
            self._slots = max(1, (height - self._head_height + 1) // (self._card_height + 1))
        rows = [line(" ") for _ in range(height)]
        earlier, self._sketches = self._sketches, {}
        for column, room in zip(COLUMNS, self._widths(), strict=True):
            blank = line(" " * room)
            lines = [fit(self._heading(column, room - 1), room)]
            if self._head_height > 1:
                ink = ACCENT if column is self.columns.column and self.has_focus else FAINT
                lines = [blank, *lines, line(("─" * (room - 1), ink), " ")]
            for tile in self._in_view(column):
                lines += [*self._sketch(tile, room, earlier), blank]
            for y, row in enumerate(rows):
                row += lines[y] if y < len(lines) else blank
        return rows

    def _sketch(self, tile: Tile, width: int, earlier: dict[str, Sketch]) -> list[Line]:
        card = tile.card.id
        selected = card == self.columns.selected
        height, focused = self._card_height, selected and self.has_focus
        how = tile, width, height, selected, focused
        known, lines = earlier.get(card, (None, []))
        if known != how:
            drawn = tile.lines(width - 1, height, selected=selected, focused=focused)
            lines = [fit(each, width) for each in drawn]
        self._sketches[card] = how, lines
        return lines

    def _heading(self, column: Column, width: int) -> Line:
        size, top = self.columns.sizes[column], self._tops[column]
        ink = HEADING if column is self.columns.column and self.has_focus else STRONG
        ink = MUTED if not size else WARN + STRONG if column is Column.NEEDS_YOU else ink
        name = line((column, ink))
        tally = line((f" {size:,}", MUTED)) if size else []
        more = line((f" {'↑' * (top > 0)}{'↓' * (top + self._slots < size)}".rstrip(), MUTED))
        return next(
            (each for each in (name + tally + more, name + tally) if cells(each) <= width + 1), name
        )

    def _go(self, column: Column, row: int) -> None:
        self.columns.go(column, row)
        self.redraw()
        self._selected()

    def action_step(self, rows: int) -> None:
        self._go(self.columns.column, self.columns.row + rows)

    def action_cross(self, step: int) -> None:
        if column := self.columns.beside(step):
            self._go(
                column, self._tops[column] + self.columns.row - self._tops[self.columns.column]
            )

    def action_next_page(self) -> None:
        self.action_step(self._slots)

    def action_previous_page(self) -> None:
        self.action_step(-self._slots)

    def action_top(self) -> None:
        self._go(self.columns.column, 0)

    def action_bottom(self) -> None:
        self.action_step(self.columns.sizes[self.columns.column])

    def _column_at(self, x: int) -> Column:
        for column, width in zip(COLUMNS, self._widths(), strict=True):
            if (x := x - width) < 1:
                return column
        return COLUMNS[-1]

    def on_click(self, event: events.Click) -> None:
        column = self._column_at(event.x)
        bottom = self._head_height
        for slot, tile in enumerate(self._in_view(column)):
            bottom += len(self._sketches.get(tile.card.id, (None, []))[1]) + 1
            if event.y < bottom:
                return self._go(column, self._tops[column] + slot)
        return None

    def _wheel(self, x: int, step: int) -> None:
        column = self._column_at(x)
        if column is self.columns.column:
            self.action_step(step)
        else:
            self._tops[column] += step
            self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event.x, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event.x, -1)
