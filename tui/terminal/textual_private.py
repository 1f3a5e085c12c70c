"""Every use of Textual's private names. Check each of them before raising its pinned version."""

from collections.abc import Awaitable, Iterator
from typing import Any

from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from handrail.core.base.errors import HandrailError

OUTPUT_THREAD = "textual-output"
_start_timer = Timer._start


def _start_without_skipping_an_only_tick(timer: Timer) -> None:
    """Textual skips a tick that is overdue. A one-off timer would never go off, and one with a
    negative delay, as a message has that runs out while it is drawn, would spin for ever."""
    timer._skip &= timer._repeat != 0
    _start_timer(timer)


# On the class, because Textual's own widgets set such timers too.
Timer._start = _start_without_skipping_an_only_tick  # type: ignore[method-assign, assignment]


class HookedApp(App[None], inherit_bindings=False):
    def bind_from_start(self, keys: dict[str, str]) -> None:
        """`set_keymap`, which itself needs a screen."""
        self._keymap = self._normalize_keymap(keys)

    async def run_key(self, key: str) -> bool:
        """Carry out the action of a key at once, if it has one."""
        return await self._check_bindings(key, True) or await self._check_bindings(key, False)

    async def next_event(self) -> object:
        """The message that waits behind the one in hand, if any."""
        return self._peek_message()

    async def around_action(self, action: Awaitable[bool]) -> bool:
        return await action

    async def _dispatch_action(self, namespace: DOMNode, action_name: str, params: Any) -> bool:
        return await self.around_action(super()._dispatch_action(namespace, action_name, params))

    def _fatal_error(self) -> None:
        """Textual would print the value of every variable, and some hold keys."""
        from handrail.tui.runtime.faults import recorded

        error = self._exception or RuntimeError()
        said = str(error) if isinstance(error, HandrailError) else recorded(error)
        self._exit_renderables.append(Text(said))
        self._close_messages_no_wait()


def send(app: App[Any], sequence: str) -> None:
    if app._driver and not app.is_headless:
        app._driver.write(sequence)


def rebound_keys(app: App[Any], action: str) -> str:
    return app._keymap.get(action, "")


def bindings_of(node: DOMNode) -> Iterator[Binding]:
    return (binding for _, binding in node._bindings)


def bind_first(node: DOMNode, key: str, action: str) -> None:
    node._bindings.bind(key, action, show=False, priority=True)


def bindings_in_reach(screen: Screen[Any]) -> Iterator[tuple[DOMNode, Binding]]:
    """From the focused widget outwards, whether or not they apply now."""
    return ((node, each) for node, keys in screen._modal_binding_chain for _, each in keys)


def forget_drawn(widget: Widget) -> None:
    widget._styles_cache.clear()
