"""Dialogs: a box over the screen, to read a page or to choose."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import isawaitable
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline, plain
from handrail.tui.render.line import Line, cells, cut, fit, line, paragraphs, rule
from handrail.tui.render.theme import BAD, HEADING, MUTED
from handrail.tui.terminal.keys import key
from handrail.tui.terminal.textual_private import bind_first
from handrail.tui.widgets.footer import KeyBar
from handrail.tui.widgets.lines import Lines, Note

Work = Callable[[], Awaitable[object] | object]
Body = str | Callable[[int], list[Line]]


class Dialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [key("escape,ctrl+c", "close", "Close", "close")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.heading = title
        self.lead: Text | None = None  # above what has the keys, so the dialog scrolls it

    def parts(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = Content(headline(plain(self.heading), 70))
            yield from self.parts()
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_focus(self.first_focus())

    def first_focus(self) -> Widget | None:
        return next((each for each in self.query(Widget) if each.can_focus), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        overflows = self.lead is not None and self.lead.overflows
        return overflows or action not in ("read_on", "read_back")

    def action_read_on(self) -> None:
        if self.lead:
            self.lead.action_next_page()

    def action_read_back(self) -> None:
        if self.lead:
            self.lead.action_previous_page()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()


class Entry(Dialog):
    """A dialog that takes typing. It stays open, with what was typed, until that has been used."""

    def __init__(self, title: str, hint: str, working: str) -> None:
        super().__init__(title)
        self.status = Note(self._status)
        self._hint = hint
        self._working = working
        self._busy = False
        self._error = ""

    def submit(self, work: Work) -> None:
        if self._busy:
            return
        try:
            result = work()
        except HandrailError as error:
            self._show(error=str(error))
            return
        if isawaitable(result):
            self._show(busy=True)
            self.run_worker(self._finish(result))
        else:
            self.submitted()

    def submitted(self) -> None:
        self.action_close()

    async def _finish(self, result: Awaitable[object]) -> None:
        try:
            await result
        except HandrailError as error:
            self._show(error=str(error))
        else:
            self.submitted()

    def _show(self, *, error: str = "", busy: bool = False) -> None:
        self._error, self._busy = error, busy
        self.status.reload()

    def _status(self, width: int) -> list[Line]:
        if self._error:
            return [[], *paragraphs(self._error, width, BAD, ("✗ ", BAD))[:8]]
        text = self._working if self._busy else self._hint
        return [[], *paragraphs(text, width, MUTED)] if text else []


class Text(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("down,j", "step(1)", "Move down", "read on", name="down")
    ]

    def __init__(self, body: Body, *, leads: bool = False) -> None:
        """Text that `leads` a choice leaves the keys to the options."""
        super().__init__(classes="lead" if leads else None)
        self.can_focus = not leads
        self._body = body

    def lines(self, width: int) -> list[Line]:
        return paragraphs(self._body, width) if isinstance(self._body, str) else self._body(width)

    def on_resize(self) -> None:
        self.call_after_refresh(self.refresh_bindings)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.overflows or not self.rows  # which it has only once it is drawn

    @property
    def overflows(self) -> bool:
        return len(self.rows) > self.page


class Page(Dialog):
    """Something to read."""

    BINDINGS: ClassVar[list[BindingType]] = [key("escape,q,enter", "close", "Close", "close")]

    def __init__(self, title: str, body: Body) -> None:
        super().__init__(title)
        self._body = body

    def parts(self) -> Iterable[Widget]:
        yield Text(self._body)


@dataclass(frozen=True)
class Option:
    label: str
    run: Work
    key: str = ""
    detail: str = ""


class Options(Lines):
    has_cursor = True

    def __init__(self, options: Sequence[Option], choose: Work) -> None:
        super().__init__()
        self.options = options
        self._choose = choose

    def lines(self, width: int) -> list[Line]:
        keys = max((len(option.key) + 2 for option in self.options if option.key), default=0)
        labels = max((cells(line(each.label)) + 2 for each in self.options), default=0)
        return [
            cut(
                line(
                    (each.key.ljust(keys), HEADING),
                    fit(line(each.label), labels) if each.detail else each.label,
                    (each.detail, MUTED),
                ),
                width,
            )
            for each in self.options
        ] or [line(("Nothing matches.", MUTED))]

    def shows_cursor(self) -> bool:
        return bool(self.options)

    def on_click(self, event: events.Click) -> None:
        self.app.call_later(self._choose)


class Choice(Dialog):
    """Runs the option that is chosen: by its key, by the cursor or by a click."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "choose", "Choose", "choose"),
        key("pagedown", "read_on", "Scroll the text down", "read on", priority=True),
        key("pageup", "read_back", "Scroll the text up", priority=True),
    ]

    def __init__(self, title: str, options: Sequence[Option], text: Body = "") -> None:
        super().__init__(title)
        self.options = options
        self.list = Options(options, self.action_choose)
        self.lead = Text(text, leads=True) if text else None
        for number, option in enumerate(options):
            if len(option.key) == 1 and option.key.isalnum():
                bind_first(self, option.key, f"option({number})")

    def parts(self) -> Iterable[Widget]:
        if self.lead:
            yield self.lead
        yield self.list

    async def action_choose(self) -> None:
        await self.action_option(self.list.cursor)

    async def action_option(self, number: int) -> None:
        if self.list.options and self.is_active:
            self.action_close()
            await showing_errors(self, self.list.options[number].run)


class Finder(Choice):
    """A choice among many, narrowed by typing. Keys are only shown here."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "choose", "Choose", "choose", priority=True),
        key("down", "step(1)", "Move down", name="next_option"),
        key("up", "step(-1)", "Move up", name="previous_option"),
    ]

    def __init__(self, title: str, options: Sequence[Option]) -> None:
        super().__init__(title, ())
        self.options = self.list.options = options
        self.list.can_focus = False
        self._input = text_input(placeholder="Type to find")

    def parts(self) -> Iterable[Widget]:
        yield self._input
        yield Note(lambda width: [rule([], width)])
        yield self.list

    def on_input_changed(self) -> None:
        wanted = self._input.value.lower().split()
        found = [
            each
            for each in self.options
            if all(word in f"{each.label} {each.detail}".lower() for word in wanted)
        ]
        if found != self.list.options:
            self.list.options, self.list.cursor = found, 0
            self.list.reload()

    async def action_choose(self) -> None:
        self.on_input_changed()  # Its message may still be on the way.
        await super().action_choose()

    def action_step(self, rows: int) -> None:
        self.list.move(rows)


def text_input(value: str = "", *, placeholder: str = "", secret: bool = False) -> Input:
    """One line to type in. Its cursor does not blink, so that a screen at rest sends nothing."""
    field = Input(value, placeholder, password=secret, select_on_focus=False)
    field.cursor_blink = False
    return field


def confirm(title: str, text: Body, yes: str, run: Work) -> Choice:
    return Choice(title, [Option(yes, run, "y"), Option("Leave it", lambda: None, "n")], text)


@contextmanager
def errors_shown(node: DOMNode) -> Iterator[None]:
    try:
        yield
    except HandrailError as error:
        node.app.notify(str(error), severity="error")


async def showing_errors(node: DOMNode, work: Work) -> None:
    """Run a function, async or not, and show the person its error."""
    with errors_shown(node):
        if isawaitable(result := work()):
            await result
