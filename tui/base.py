"""What any handrail screen runs in: the look, the keys, and errors shown as messages."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.app import App
from textual.binding import BindingType
from textual.filter import LineFilter
from textual.notifications import SeverityLevel
from textual.widget import Widget

from handrail.core.base.text import clip, plain
from handrail.core.settings.schema import ScreenSettings
from handrail.tui.dialogs.dialog import errors_shown
from handrail.tui.dialogs.help import help_page, palette
from handrail.tui.render.theme import Look, terminal_look
from handrail.tui.terminal.keys import key, keymap
from handrail.tui.terminal.textual_private import HookedApp

ERROR_SECONDS = 12.0

BURST_SECONDS = 0.01
_CYRILLIC, _ON_THE_SAME_KEYS = "йцукенгшщзфывапролдячсмитьі", "qwertyuiopasdfghjklzxcvbnms"
_LATIN = dict(
    zip(_CYRILLIC + _CYRILLIC.upper(), _ON_THE_SAME_KEYS + _ON_THE_SAME_KEYS.upper(), strict=True)
)


class BaseApp(HookedApp, inherit_bindings=False):
    CSS_PATH = Path(__file__).with_name("base.tcss")
    ENABLE_COMMAND_PALETTE = False  # Ours lists the keys that apply now.
    ALLOW_SELECT = False

    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark,f1", "help", "List the keys", "help"),
        key("colon,ctrl+p", "palette", "Find any action by name"),
        key("ctrl+t", "switch_theme", "Switch between dark and light"),
    ]

    _key_at = 0.0
    _pasted_lines: int | None = None  # of a burst of keys that has been all text so far

    def __init__(self, settings: ScreenSettings | None = None) -> None:
        super().__init__(ansi_color=True)
        settings = settings or ScreenSettings()
        # Textual's own widgets then draw in named colours too, which `look` turns into shades.
        self.set_reactive(App.theme, "ansi-dark")
        self.stylesheet.set_variables(self.get_css_variables())
        self.animation_level = "none"
        self.look = terminal_look(settings.theme, self.console.color_system, settings.ascii)
        self.bind_from_start(keymap(settings.keys))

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
            pasted = await self._is_pasted_line_end(event)
            if not (takes_text and event.is_printable):
                if focused and takes_text:
                    await _caught_up(focused)
                self.app_focus = True
                name = "ctrl+j" if pasted else _LATIN.get(event.character or "", event.key)
                if await self.run_key(name):
                    return
        await super().on_event(event)

    async def _is_pasted_line_end(self, event: events.Key) -> bool:
        """Without brackets, a paste is a burst of text that began in an editor and goes on."""
        began, self._key_at = event.time - self._key_at > BURST_SECONDS, event.time
        if not (self.focused and self.focused.has_class("many-lines")):
            self._pasted_lines = None
        elif event.is_printable:
            self._pasted_lines = 0 if began else self._pasted_lines
        elif event.key != "enter" or began:
            self._pasted_lines = None
        elif self._pasted_lines is not None:
            await asyncio.sleep(BURST_SECONDS)
            after = await self.next_event()
            self._pasted_lines += isinstance(after, events.Key) and (
                after.time - event.time < BURST_SECONDS
            )
            return self._pasted_lines > 0
        return False

    async def around_action(self, action: Awaitable[bool]) -> bool:
        with errors_shown(self):
            return await action
        return True

    async def action_help(self) -> None:
        await self.push_screen(help_page(self.screen))

    async def action_palette(self) -> None:
        await self.push_screen(palette(self.screen))

    def action_switch_theme(self) -> None:
        other = "light" if self.look.theme == "dark" else "dark"
        self.wear(Look(other, self.look.colours, self.look.ascii_only))


async def _caught_up(widget: Widget) -> None:
    done = asyncio.Event()
    if widget.call_later(done.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), 5)
