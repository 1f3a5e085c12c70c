"""The board: six columns of cards, of which only the visible ones are read and drawn."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.geometry import Size

from handrail.core.evidence import current_round
from handrail.core.journal.events import Kind
from handrail.core.journal.overview import Column
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import SUCCEEDED, Card, Hold, Status
from handrail.core.settings.schema import Settings
from handrail.core.text import headline
from handrail.tui import words
from handrail.tui.keys import key
from handrail.tui.line import Line, cells, fit, line
from handrail.tui.theme import ACCENT, FAINT, HEADING, MUTED, STRONG, WARN
from handrail.tui.widgets.columns import COLUMNS, Columns
from handrail.tui.widgets.face import Face
from handrail.tui.widgets.lines import Canvas

ROOMY = 26  # cells; below this, empty columns give theirs to the others
AIRY, TALL = 30, 42  # lines of the terminal, from which headings and then titles get more
TALLEST_CARD = 7
MOST_ROWS = {48: 22, 42: 18, 35: 15, 30: 11, 22: 8, 0: 4}  # by the lines of the terminal

Sketch = tuple[object, list[Line]]  # what a card was drawn from, and its lines


class Board(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "down", "Move down"),
        key("up,k", "up", "Move up"),
        key("left,h", "left", "Go to the column on the left"),
        key("right,l", "right", "Go to the column on the right"),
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
        self._faces: dict[str, Face] = {}
        self._sketches: dict[str, Sketch] = {}

    @property
    def face(self) -> Face | None:
        """Of the selected card."""
        return self._face(self.columns.selected) if self.columns.selected else None

    def sync(self, select: str | None = None) -> None:
        self.columns.read(select)
        known, self._faces = self._faces, {}
        for card in known.keys() & {*self._sketches, self.columns.selected}:
            if face := self._read(card, known[card]):
                self._faces[card] = face
        self.redraw()

    def diagnose(self, settings: Callable[[], Settings], *, afresh: bool) -> None:
        """Run the rules on the cards in view that have changed, or `afresh` on all of them."""
        from handrail.core.diagnostics.diagnose import diagnose

        known, self._diagnosed = self._diagnosed, {}
        settings = cache(settings)  # Each call looks at the files.
        for face in [face for column in COLUMNS for face in self._in_view(column)]:
            card = self._diagnosed[face.card.id] = face.card
            if afresh or known.get(card.id) != card:
                found = diagnose(self._journal, card, settings(), time.time())
                if found != list(face.diagnostics):
                    self._faces[card.id] = replace(face, diagnostics=found)
                    self.redraw()

    def tick(self) -> None:
        if timed := [
            card for card, face in self._faces.items() if face.approval and face.approval.deadline
        ]:
            self._sketches = {
                card: each for card, each in self._sketches.items() if card not in timed
            }
            self.redraw()

    def _face(self, card: str) -> Face | None:
        if card not in self._faces and (face := self._read(card, None)):
            self._faces[card] = face
        return self._faces.get(card)

    def _read(self, name: str, known: Face | None) -> Face | None:
        if (card := self._journal.find_card(name)) is None:
            return None  # Another process has just pruned it.
        approval = next(iter(self._journal.open_approvals(name)), None) if card.hold else None
        doing = self._latest_call(name) if card.status is Status.RUNNING else ""
        doing = headline(approval.question.description) if approval else doing
        parents = self._journal.parents(name) if card.hold is Hold.PARENTS else []
        after = ", ".join(each.title for each in parents if each.outcome not in SUCCEEDED)
        if known and (known.card, known.approval) == (card, approval):
            return replace(known, doing=doing, after=after)
        rounds = self._journal.rounds(name)
        current = current_round(self._journal, name) if rounds else None
        diagnostics = known.diagnostics if known else ()
        return Face(card, rounds, current, diagnostics, approval, doing, after)

    def _latest_call(self, card: str) -> str:
        """The one in flight, or else the last that ended."""
        events = partial(self._journal.events, card, last=1)
        reply = next(iter(events(kinds=[Kind.REPLY])), None)
        if not (reply and (calls := reply.data.get("calls"))):
            return ""
        ended = events(kinds=[Kind.RESULT], agent=reply.agent, after=reply.id) if calls[1:] else []
        call = calls[min(ended[0].data.get("index", 0) + 1, len(calls) - 1) if ended else 0]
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

    def _in_view(self, column: Column) -> list[Face]:
        columns, top = self.columns, self._tops[column]
        if column is columns.column:
            top = max(min(top, columns.row), columns.row - self._slots + 1)
        self._tops[column] = top = max(0, min(top, columns.sizes[column] - self._slots))
        columns.reach(column, top + self._slots)
        return list(filter(None, map(self._face, columns.ids[column][top : top + self._slots])))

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
            for face in self._in_view(column):
                lines += [*self._sketch(face, room, earlier), blank]
            for y, row in enumerate(rows):
                row += lines[y] if y < len(lines) else blank
        return rows

    def _sketch(self, face: Face, width: int, earlier: dict[str, Sketch]) -> list[Line]:
        card = face.card.id
        selected = card == self.columns.selected
        height, focused = self._card_height, selected and self.has_focus
        how = face, width, height, selected, focused
        known, lines = earlier.get(card, (None, []))
        if known != how:
            drawn = face.lines(width - 1, height, selected=selected, focused=focused)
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

    def _step(self, rows: int) -> None:
        self._go(self.columns.column, self.columns.row + rows)

    def _cross(self, step: int) -> None:
        if column := self.columns.beside(step):
            self._go(
                column, self._tops[column] + self.columns.row - self._tops[self.columns.column]
            )

    def action_down(self) -> None:
        self._step(1)

    def action_up(self) -> None:
        self._step(-1)

    def action_left(self) -> None:
        self._cross(-1)

    def action_right(self) -> None:
        self._cross(1)

    def action_next_page(self) -> None:
        self._step(self._slots)

    def action_previous_page(self) -> None:
        self._step(-self._slots)

    def action_top(self) -> None:
        self._go(self.columns.column, 0)

    def action_bottom(self) -> None:
        self._step(self.columns.sizes[self.columns.column])

    def _column_at(self, x: int) -> Column:
        for column, width in zip(COLUMNS, self._widths(), strict=True):
            if (x := x - width) < 1:
                return column
        return COLUMNS[-1]

    def on_click(self, event: events.Click) -> None:
        column = self._column_at(event.x)
        bottom = self._head_height
        for slot, face in enumerate(self._in_view(column)):
            bottom += len(self._sketches.get(face.card.id, (None, []))[1]) + 1
            if event.y < bottom:
                return self._go(column, self._tops[column] + slot)
        return None

    def _wheel(self, x: int, step: int) -> None:
        column = self._column_at(x)
        if column is self.columns.column:
            self._step(step)
        else:
            self._tops[column] += step
            self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event.x, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event.x, -1)
