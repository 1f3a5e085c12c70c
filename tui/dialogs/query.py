"""One line of typing at the foot of the screen, for a filter or a search."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen

from handrail.tui.dialogs.dialog import text_input
from handrail.tui.render.line import line
from handrail.tui.render.theme import HEADING
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.lines import Note


class Query(ModalScreen[None], inherit_bindings=False):
    """`done` gets the text, or nothing if the person gives up. With `live`, also as they type."""

    DEFAULT_CSS = """
    Query > Horizontal { dock: bottom; height: 1; background: ansi_default; }
    Query Note { width: 2; }
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "send", "Send the text", priority=True),
        key("escape,ctrl+c", "close", "Close"),
    ]

    def __init__(
        self, hint: str, text: str, *, done: Callable[[str], None], live: bool = False
    ) -> None:
        super().__init__(classes="see-through")
        self._input = text_input(text, placeholder=hint)
        self._input.max_length = 200
        self._done = done
        self._live = live

    def compose(self) -> ComposeResult:
        yield Horizontal(Note(lambda _: [line((" /", HEADING))]), self._input)

    def on_mount(self) -> None:
        self.set_focus(self._input)

    def on_input_changed(self) -> None:
        if self._live and self.is_active:
            self._done(self._input.value.strip())

    def action_send(self) -> None:
        self.dismiss()
        self._done(self._input.value.strip())

    def action_close(self) -> None:
        self.dismiss()
        self._done("")
