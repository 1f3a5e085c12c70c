"""A dialog with a few named fields."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from handrail.tui.dialogs.dialog import Entry, text_input
from handrail.tui.render.line import Line, line, paragraphs, wrap
from handrail.tui.render.theme import MUTED, STRONG
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.lines import Note


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    value: str = ""
    secret: bool = False
    hint: str = ""


class Form(Entry):
    """Enter goes to the next field, and from the last one hands every value to `submit`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter_field", "Go on to the next field", "next", priority=True),
        key(
            "enter",
            "finish",
            "Finish, from the last field",
            "done",
            priority=True,
            name="enter_field",
        ),
        key("tab,down", "app.focus_next", "Go to the next field", name="next_field"),
        key("shift+tab,up", "app.focus_previous", "Go to the field before", name="previous_field"),
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        submit: Callable[[dict[str, str]], Awaitable[object] | object],
        *,
        text: str = "",
        hint: str = "",
        working: str = "Working…",
    ) -> None:
        super().__init__(title, hint, working)
        self._inputs = {each: text_input(each.value, secret=each.secret) for each in fields}
        self._submit = submit
        self._text = text

    def parts(self) -> Iterable[Widget]:
        if self._text:
            yield Note(lambda width: paragraphs(self._text, width))
        for place, (field, typed) in enumerate(self._inputs.items()):
            yield Note(_label(field, spaced=bool(place or self._text)))
            yield typed
        yield self.status

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        last = not self._inputs or self.focused is list(self._inputs.values())[-1]
        return {"enter_field": not last, "finish": last}.get(action, True)

    def action_finish(self) -> None:
        values = {field.name: typed.value.strip() for field, typed in self._inputs.items()}
        self.submit(lambda: self._submit(values))

    def action_enter_field(self) -> None:
        self.focus_next()


def _label(field: Field, *, spaced: bool) -> Callable[[int], list[Line]]:
    label = line((field.label, STRONG), "  ", (field.hint, MUTED))
    return lambda width: [line()] * spaced + wrap(label, width)
