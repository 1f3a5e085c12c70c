"""The keys that apply now, at the foot of a screen."""

from textual import events
from textual.binding import ActiveBinding
from textual.screen import Screen

from handrail.tui.keys import key_name
from handrail.tui.line import Line, cells, line
from handrail.tui.theme import HEADING, MUTED
from handrail.tui.widgets.lines import Canvas

_ALWAYS = ("help", "quit", "close")


def active_keys(screen: Screen[object]) -> list[ActiveBinding]:
    """Our bindings that apply now, each under its first key, the focused widget's first."""
    found: dict[str, ActiveBinding] = {}
    for active in screen.active_bindings.values():
        if active.enabled and active.binding.id == active.binding.action:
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
        shown = [active.binding for active in active_keys(self.screen) if active.binding.show]
        hints = {
            each: line(" ", (key_name(each.key), HEADING), (f" {each.description} ", MUTED))
            for each in sorted(shown, key=lambda each: each.action in _ALWAYS)
        }
        spare = [each for each in hints if each.action not in _ALWAYS]
        while spare and sum(map(cells, hints.values())) > width:
            del hints[spare.pop()]
        drawn: Line = []
        self._ends = []
        for binding, hint in hints.items():
            drawn += hint
            self._ends.append((cells(drawn), binding.key))
        return [drawn]

    def on_click(self, event: events.Click) -> None:
        if pressed := next((name for end, name in self._ends if event.x < end), None):
            self.app.simulate_key(pressed)
