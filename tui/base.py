"""What any handrail screen runs in: the look, the keys and safe messages."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App
from textual.filter import LineFilter
from textual.notifications import SeverityLevel

from handrail.core.settings.schema import ScreenSettings
from handrail.core.text import clip, plain
from handrail.tui.theme import terminal_look

T = TypeVar("T")

ERROR_SECONDS = 12.0


class BaseApp(App[T]):
    CSS_PATH = Path(__file__).with_name("base.tcss")
    ENABLE_COMMAND_PALETTE = False  # Ours lists the keys that apply now.
    ALLOW_SELECT = False

    def __init__(self, settings: ScreenSettings | None = None) -> None:
        super().__init__(ansi_color=True)
        settings = settings or ScreenSettings()
        # Textual's own widgets then draw in named colours too, which `look` turns into shades.
        self.set_reactive(App.theme, "ansi-dark")
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self.look = terminal_look(settings.theme, self.console.color_system, settings.ascii)
        self._keymap = self._normalize_keymap(settings.keys)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return (self.look,)

    def notify(
        self, message: str, *, severity: SeverityLevel = "information", **options: Any
    ) -> None:
        """Show a message for a while. It is always text, never markup."""
        options["markup"] = False
        if severity == "error":
            options.setdefault("timeout", ERROR_SECONDS)
        super().notify(plain(clip(message, 1000)), severity=severity, **options)
