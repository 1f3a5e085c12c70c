"""The widgets that the screen is made of. They draw what is visible, and send only what changed."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import BindingType
from textual.filter import LineFilter
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from handrail.core.base.errors import HandrailError
from handrail.tui.render.line import Line, cells, fit, line, paragraphs, under
from handrail.tui.render.theme import ACCENT, BAD, FAINT, MUTED, RECEDE, SELECTED
from handrail.tui.terminal.keys import key
from handrail.tui.terminal.textual_private import forget_drawn

WHEEL_LINES = 3


class Canvas(Widget):
    """Implement `draw`, and call `redraw` whenever what it shows may have changed."""

    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.auto_links = False
        self.drawn: list[Line] = []
        self._drawn_size = (0, 0)

    def draw(self, width: int, height: int) -> list[Line]:
        """The lines on show, from the top. Missing ones are blank, and long ones are cropped."""
        raise NotImplementedError

    def redraw(self) -> None:
        width, height = self.size
        if not (width and height):
            self._drawn_size = (0, 0)
            forget_drawn(self)
            return
        pairs = enumerate(zip_longest(self._draw(), self.drawn, fillvalue=line()))
        if changed := [Region(0, y, _changed_width(a, b), 1) for y, (a, b) in pairs if a != b]:
            self.refresh(*changed)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_size != self.size:
            self._draw()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        return Strip(self.drawn[y] if y < len(self.drawn) else [])

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = super().get_line_filters()
        front = self.app.screen
        covered = front is not self.screen and not front.has_class("see-through")
        return (RECEDE, *filters) if covered else filters

    def on_focus(self) -> None:
        self.call_later(self.redraw)

    def on_blur(self) -> None:
        self.call_later(self.redraw)

    def _draw(self) -> list[Line]:
        before, self._drawn_size = self.drawn, self.size
        try:
            self.drawn = self.draw(*self.size)
        except HandrailError as error:  # Drawing reads the journal, which can fail.
            self.drawn = paragraphs(str(error), self.size.width, BAD)
        return before


def _changed_width(old: Line, new: Line) -> int:
    """Up to the last cell that differs. Textual sends a changed line from its left edge."""
    widths = cells(old), cells(new)
    if widths[0] != widths[1]:
        return max(widths)
    same = 0
    for before, after in zip(reversed(old), reversed(new), strict=False):
        if before != after:
            break
        same += before.cell_length
    return max(1, widths[0] - same)


class Note(Canvas):
    """A few lines that take the height they need, and none if there are none."""

    DEFAULT_CSS = "Note { height: auto; }"

    def __init__(self, lines: Callable[[int], list[Line]], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._lines = lines

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def draw(self, width: int, height: int) -> list[Line]:
        return self._lines(width)

    def reload(self) -> None:
        if len(self._lines(self.size.width or self.container_size.width or 80)) != self.size.height:
            self._drawn_size = (0, 0)
            self.refresh(layout=True)
        else:
            self.redraw()


class Lines(Canvas, can_focus=True):
    """Scrolls over lines, by keys and by mouse. Implement `lines`; call `reload` when they change.

    With `has_cursor`, the keys move `cursor`, a marked line, and the view follows it.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "step(1)", "Move down", name="down"),
        key("up,k", "step(-1)", "Move up", name="up"),
        key("pagedown,ctrl+d", "next_page", "Down a page"),
        key("pageup,ctrl+u", "previous_page", "Up a page"),
        key("home,g", "top", "Go to the top"),
        key("end,G", "bottom", "Go to the end"),
    ]

    DEFAULT_CSS = "Lines { height: 1fr; }"

    has_cursor = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.rows: Sequence[Line] = ()
        self.top = 0
        self.cursor = 0
        self._rows_width: int | None = None

    @property
    def page(self) -> int:
        """How many rows are in view."""
        return self.size.height

    def lines(self, width: int) -> Sequence[Line]:
        """Every line, at this width. Only visible ones are read, so the sequence may be lazy."""
        raise NotImplementedError

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(max(1, width - 2)))

    def cursor_moved(self) -> None:
        """Called after the person has moved the cursor or the view."""

    def reload(self) -> None:
        """Ask `lines` again. A hidden widget waits until it is shown."""
        self._rows_width = None
        self.redraw()

    def go_to(self, row: int) -> None:
        """Put the cursor on a row and bring it into view; without a cursor, scroll to it."""
        self.cursor = max(0, min(row, len(self.rows) - 1))
        if self.has_cursor:
            self.top = max(min(self.top, self.cursor), self.cursor - self.page + 1)
        else:
            self.top = self.cursor
        self.cursor_moved()
        self.redraw()

    def move(self, rows: int) -> None:
        self.go_to((self.cursor if self.has_cursor else self.top) + rows)

    def scroll_rows(self, rows: int) -> None:
        """Move the view, and the cursor with it."""
        self.top = max(0, min(self.top + rows, len(self.rows) - self.page))
        self.go_to(self.cursor + rows if self.has_cursor else self.top)

    def draw(self, width: int, height: int) -> list[Line]:
        # One cell on the left is for the cursor, and one on the right for the scroll bar.
        inner = max(1, width - 2)
        if self._rows_width != inner:
            self._rows_width = inner
            self.rows = self.lines(inner)
        self.cursor = max(0, min(self.cursor, len(self.rows) - 1))
        self.top = max(0, min(self.top, self.last_top(height)))
        thumb = self.thumb(height)
        drawn = []
        for y in range(min(height, len(self.rows) - self.top)):
            row = self.row(self.top + y)
            if self.has_cursor and self.top + y == self.cursor and self.shows_cursor():
                row = under(SELECTED, line(("▌", ACCENT), fit(row, inner)))
            else:
                row = [Segment(" "), *row]
            if y in thumb:
                row = line(fit(row, inner + 1), ("┃", MUTED if self.has_focus else FAINT))
            drawn.append(row)
        return drawn

    def row(self, index: int) -> Line:
        return self.rows[index]

    def shows_cursor(self) -> bool:
        return self.has_focus

    def last_top(self, height: int) -> int:
        return len(self.rows) - height

    def thumb(self, height: int) -> range:
        """The lines that the scroll bar covers."""
        hidden = len(self.rows) - height
        if hidden <= 0:
            return range(0)
        length = max(1, height * height // len(self.rows))
        start = round((height - length) * min(1, self.top / hidden))
        return range(start, start + length)

    def action_step(self, rows: int) -> None:
        self.move(rows)

    def action_next_page(self) -> None:
        self.scroll_rows(max(1, self.page - 1))

    def action_previous_page(self) -> None:
        self.scroll_rows(-max(1, self.page - 1))

    def action_top(self) -> None:
        self.go_to(0)

    def action_bottom(self) -> None:
        self.go_to(len(self.rows))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(WHEEL_LINES)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        if self.has_cursor and (offset := event.get_content_offset(self)):
            self.go_to(self.top + offset.y)
