"""The keys that apply now, at the foot of a screen."""

from textual import events
from textual.binding import ActiveBinding
from textual.screen import Screen

from handrail.tui.render.line import Line, cells, fit, line, under
from handrail.tui.render.theme import HEADING, MUTED, SELECTED
from handrail.tui.terminal.keys import is_ours, key_name
from handrail.tui.widgets.lines import Canvas

_FIRST = ("new", "address", "merge", "to_box", "make_card", "stop_answer")
_ALWAYS = ("back", "close", "help", "quit")
_LAST = ("ask", "zoom", *_ALWAYS)


def active_keys(screen: Screen[object]) -> list[ActiveBinding]:
    """Our bindings that apply now, each under its first key, the focused widget's first."""
    found: dict[str, ActiveBinding] = {}
    for active in screen.active_bindings.values():
        if active.enabled and is_ours(active.binding):
            found.setdefault(active.binding.action, active)
    return list(found.values())


class KeyBar(Canvas):
    DEFAULT_CSS = "KeyBar { height: 1; dock: bottom; }"

    def __init__(self) -> None:
        super().__init__()
        self._ends: list[tuple[int, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def draw(self, width: int, height: int) -> list[Line]:
        offered = sorted(active_keys(self.screen), key=self._place)
        shown = [active.binding for active in offered if active.binding.show]
        hints = {
            each: line(" ", (key_name(each.key), HEADING), (f" {each.description} ", MUTED))
            for each in shown
        }
        spare = [each for each in hints if each.action not in _ALWAYS]
        while spare and sum(map(cells, hints.values())) > width:
            del hints[spare.pop()]
        drawn: Line = []
        self._ends = []
        for binding, hint in hints.items():
            drawn += hint
            self._ends.append((cells(drawn), binding.key))
        return [under(SELECTED, fit(drawn, width))]

    def _place(self, active: ActiveBinding) -> tuple[int, bool, int]:
        action = active.binding.action
        last = _LAST.index(action) if action in _LAST else -1
        first = _FIRST.index(action) if action in _FIRST else len(_FIRST)
        return last, active.node is self.screen, first

    def on_click(self, event: events.Click) -> None:
        if pressed := next((name for end, name in self._ends if event.x < end), None):
            self.app.simulate_key(pressed)
