"""What an empty board says."""

from handrail.tui.render.line import Line, line, paragraphs
from handrail.tui.render.theme import HEADING, MUTED, STRONG
from handrail.tui.terminal.keys import key_for
from handrail.tui.widgets.columns import Columns
from handrail.tui.widgets.lines import Canvas

_STEPS = {
    "new": "Say what you want done. Agents do it, and handrail checks their work.",
    "ask": "Ask about the code first. That changes nothing.",
    "hands": "Look at the Hands: agents that run on a schedule.",
    "help": "List every key.",
}
_DEMO = "To watch a whole build with no key or model, run: handrail demo"


class Welcome(Canvas):
    DEFAULT_CSS = "Welcome { padding: 1 3; }"

    def __init__(self, columns: Columns) -> None:
        super().__init__()
        self._columns = columns

    def draw(self, width: int, height: int) -> list[Line]:
        if self._columns.wanted:
            clear = key_for(self, "back")
            return paragraphs(f"No card matches. {clear} clears the filter.", width, MUTED)
        lines = [line(("Nothing is on the board yet.", STRONG)), []]
        for action, does in _STEPS.items():
            lines += paragraphs(does, width, None, (f"{key_for(self, action):<2} ", HEADING))
        return [*lines, [], *paragraphs(_DEMO, width, MUTED)]
