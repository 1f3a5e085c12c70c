"""The board's life on a terminal, which may go away at any moment. The work goes on without it."""

import asyncio
import gc
import io
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from handrail.core.base.errors import HandrailError
from handrail.tui.cli.exits import Terminated
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import discard
from handrail.tui.terminal.textual_private import OUTPUT_THREAD


def open_board(call: Invocation, card: str | None = None) -> None:
    """Show the board until the person quits or the terminal goes, then see to what still runs."""
    gc.disable()  # For a quicker start. The app switches it on again once the board is drawn.
    gc.set_threshold(700)  # Each collection must be short, or a key would wait for it.
    # The screen lets go of the interpreter at every query, and then waits this long for a busy
    # engine to give it back. The default is 5 ms, and a key makes dozens of queries.
    sys.setswitchinterval(0.0005)
    import textual.screen

    from handrail.tui.app import Handrail

    # A key shows in two paints, the selection and then its card. At Textual's 60 frames a second
    # the second would wait for as long as both take.
    textual.screen.UPDATE_PERIOD = 1 / 250  # type: ignore[misc]
    session = call.session
    app = Handrail(session, card=card)
    hung_up, terminated = threading.Event(), threading.Event()
    unwind = signal.getsignal(signal.SIGTERM)

    async def show() -> None:
        loop = asyncio.get_running_loop()

        def end(why: threading.Event) -> None:
            why.set()
            with suppress(RuntimeError):  # The board has closed already.
                loop.call_soon_threadsafe(app.exit)

        def hang_up() -> None:
            _let_go_of_terminal()
            end(hung_up)

        def terminate(*_: object) -> None:
            # Not left to the screen, which a stalled terminal can hold up for good.
            threading.Thread(target=session.hurry).start()
            end(terminated)

        signal.signal(signal.SIGURG, lambda *_: None)
        signal.signal(signal.SIGHUP, lambda *_: hang_up())
        signal.signal(signal.SIGTERM, terminate)
        with _watching_for_hang_up(hang_up), _forgiving_output():
            await app.run_async()

    asyncio.run(show())
    gc.enable()
    signal.signal(signal.SIGTERM, unwind)
    if terminated.is_set():
        raise Terminated
    if hung_up.is_set():
        session.start_engine()
        session.work_until_idle()
    if session.hand_over():
        call.say(f"The work goes on in the background. To come back to it: {call.command()}")
    if app.return_code and not hung_up.is_set():
        raise HandrailError("the board closed on a fault. Nothing is lost; open it again.")


@contextmanager
def _watching_for_hang_up(hang_up: Callable[[], None]) -> Iterator[None]:
    """A pty can close with no SIGHUP, as when this process is not in its foreground session."""
    terminal = os.dup(0)
    closed, closing = os.pipe()

    def watch() -> None:
        poll = select.poll()
        poll.register(terminal, select.POLLHUP)
        poll.register(closed, select.POLLHUP)
        if dict(poll.poll()).get(terminal, 0) & (select.POLLHUP | select.POLLERR):
            hang_up()

    watcher = threading.Thread(target=watch, name="terminal", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        os.close(closing)
        watcher.join()
        os.close(closed)
        os.close(terminal)


def _let_go_of_terminal() -> None:
    # Textual spins on an input that has ended, so it gets a pipe that stays open and silent.
    silent, _ = os.pipe()
    os.set_blocking(silent, False)  # It may be about to read what the old input announced.
    os.dup2(silent, 0)
    discard(1)
    discard(2)
    # A write that is stuck on the old terminal starts again after a signal, on the new output.
    for thread in threading.enumerate():
        with suppress(OSError):
            if thread.ident and thread.name == OUTPUT_THREAD:
                signal.pthread_kill(thread.ident, signal.SIGURG)


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


@contextmanager
def _forgiving_output() -> Iterator[None]:
    """A failed write would end Textual's output thread, and the app would wait on it for good."""
    real = sys.__stderr__
    file = io.BufferedWriter(_Forgiving(2, "w", closefd=False), 1 << 16)
    sys.__stderr__ = io.TextIOWrapper(file, real.encoding if real else None, "replace")  # type: ignore[misc]
    try:
        yield
    finally:
        sys.__stderr__ = real  # type: ignore[misc]
