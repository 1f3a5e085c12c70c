"""What any handrail screen runs in: the look, the keys, and errors shown as messages."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from inspect import isawaitable
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import BindingType
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.widget import Widget

from handrail.core.errors import HandrailError
from handrail.core.settings.schema import ScreenSettings
from handrail.core.text import clip, plain
from handrail.tui.keys import key, keymap
from handrail.tui.theme import Look, terminal_look

ERROR_SECONDS = 12.0


class BaseApp(App[None], inherit_bindings=False):
    CSS_PATH = Path(__file__).with_name("base.tcss")
    ENABLE_COMMAND_PALETTE = False  # Ours lists the keys that apply now.
    ALLOW_SELECT = False

    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark,f1", "help", "List the keys", "help"),
        key("colon,ctrl+p", "palette", "Find any action by name"),
        key("ctrl+t", "switch_theme", "Switch between dark and light"),
    ]

    def __init__(self, settings: ScreenSettings | None = None) -> None:
        super().__init__(ansi_color=True)
        settings = settings or ScreenSettings()
        # Textual's own widgets then draw in named colours too, which `look` turns into shades.
        self.set_reactive(App.theme, "ansi-dark")
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self.look = terminal_look(settings.theme, self.console.color_system, settings.ascii)
        self._keymap = self._normalize_keymap(keymap(settings.keys))

    def get_line_filters(self) -> Sequence[LineFilter]:
        return (self.look,)

    def wear(self, look: Look) -> None:
        self.look = look
        for screen in self.screen_stack:
            for widget in screen.walk_children(Widget, with_self=True):
                widget.refresh()

    def notify(
        self, message: str, *, severity: SeverityLevel = "information", **options: Any
    ) -> None:
        """Show a message for a while. It is always text, never markup."""
        options["markup"] = False
        if severity == "error":
            options.setdefault("timeout", ERROR_SECONDS)
        super().notify(plain(clip(message, 1000)), severity=severity, **options)

    async def on_event(self, event: events.Event) -> None:
        """Carry out each key before the next is read.

        Left alone, Textual sends keys on through queues, so the letters typed right after a key
        that opens a dialog would be lost, or taken by the board as commands.
        """
        if isinstance(event, events.Key) and not event.is_forwarded:
            focused = self.focused
            takes_text = focused is not None and focused.check_consume_key("a", "a")
            if not (takes_text and event.is_printable):
                if focused and takes_text:
                    await _caught_up(focused)
                self.app_focus = True
                for priority in (True, False):
                    if await self._check_bindings(event.key, priority):
                        return
        await super().on_event(event)

    async def _dispatch_action(self, namespace: DOMNode, action_name: str, params: Any) -> bool:
        with errors_shown(self):
            return await super()._dispatch_action(namespace, action_name, params)
        return True

    async def action_help(self) -> None:
        from handrail.tui.screens.help import help_page

        await self.push_screen(help_page(self.screen))

    async def action_palette(self) -> None:
        from handrail.tui.screens.help import palette

        await self.push_screen(palette(self.screen))

    def action_switch_theme(self) -> None:
        other = "light" if self.look.theme == "dark" else "dark"
        self.wear(Look(other, self.look.colours, self.look.ascii_only))


@contextmanager
def errors_shown(node: DOMNode) -> Iterator[None]:
    try:
        yield
    except HandrailError as error:
        node.app.notify(str(error), severity="error")


async def attempt(node: DOMNode, work: Callable[[], Awaitable[object] | object]) -> None:
    """Run a function, async or not, and show the person its error."""
    with errors_shown(node):
        if isawaitable(result := work()):
            await result


async def _caught_up(widget: Widget) -> None:
    done = asyncio.Event()
    if widget.call_later(done.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), 5)
