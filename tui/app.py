"""The app: opens the board, starts the engine behind it, and follows the journal."""

import asyncio
import math
import time
from collections.abc import Awaitable
from importlib import import_module

from textual import events
from textual.screen import Screen

from handrail.core.base.errors import HandrailError
from handrail.core.journal.overview import own_changes
from handrail.core.settings.schema import Settings
from handrail.tui.base import BaseApp
from handrail.tui.runtime.collector import Collector
from handrail.tui.runtime.session import Session
from handrail.tui.screens.alerts import Watch
from handrail.tui.screens.board import BoardScreen

POLL_SECONDS = 0.08  # about the pace at which streamed text is stored
RESTING_POLL_SECONDS = 0.25
LIVELY_SECONDS = 3.0
SYNC_SECONDS = 0.25
FIRST_KEYS_SECONDS = 0.1
# After a key, neither the engine nor the following of the journal competes with its paint.
RIGHT_OF_WAY_SECONDS = 0.04


class Handrail(BaseApp):
    TITLE = "handrail"

    def __init__(self, session: Session, card: str | None = None) -> None:
        super().__init__(session.settings.screen)
        self.session = session
        self.board = BoardScreen(session, card)
        self.lookout = Watch(self.board)
        self.begun = False
        self._first = card
        self._collector = Collector()
        self._stamp: int | None = None
        self._position = self._own = -1
        self._behind = False
        self._synced_at = self._ticked_at = 0.0
        self._pressed_at = -math.inf

    def get_default_screen(self) -> Screen[None]:
        return self.board

    def on_mount(self) -> None:
        self.call_after_refresh(self._begin)

    async def _begin(self) -> None:
        """The board is on the screen. Fill in its card, and leave the rest for a moment more."""
        if self.session.opens_on_inbox:
            await self.board.action_inbox()
        elif not self.session.configured and (self.session.after_set_up or not self.board.card):
            await self.board.action_set_up()
        elif self.session.opens_on_talk:
            await self.board.open_talk(self.session.journal.find_card(self._first or ""))
        self._ticked_at = time.monotonic()
        await self._poll()
        self.run_worker(self._start_engine())

    async def _start_engine(self) -> None:
        await asyncio.sleep(FIRST_KEYS_SECONDS)
        await asyncio.to_thread(_warm_up, self.session.settings)
        self.session.start_engine()
        self._ticked_at = 0.0
        await self._poll()
        self.begun = True
        self._listen()

    def _listen(self) -> None:
        """Wake the app only if there is something to do: this is all that runs at rest."""
        if not self.is_running:
            return
        now = time.monotonic()
        try:
            changed = self.session.journal.stamp() != self._stamp
        except HandrailError:
            changed = True
        lively = changed or now - self._synced_at < LIVELY_SECONDS
        due = self._behind or changed or now - self._ticked_at >= 1.0
        if due and now - self._pressed_at >= RIGHT_OF_WAY_SECONDS:
            self.call_next(self._poll)
        pause = POLL_SECONDS if lively else RESTING_POLL_SECONDS
        asyncio.get_running_loop().call_later(pause, self._listen)

    async def _poll(self) -> None:
        try:
            if self.is_running:
                await self._follow(time.monotonic())
        except HandrailError as error:
            self.lookout.trouble(error)

    async def _follow(self, now: float) -> None:
        journal = self.session.journal
        stamp, own = journal.stamp(), own_changes(journal)
        if stamp != self._stamp:
            self._stamp, self._behind = stamp, True
            self.board.detail.stream()
            self._tell_screens("stream")
        # Streamed text changes the journal all the time, but the board only with an event.
        pause = SYNC_SECONDS if self._behind and journal.position() != self._position else 1.0
        if own != self._own or (self._behind and now - self._synced_at >= pause):
            self._position, self._own = journal.position(), own
            self._behind, self._synced_at = False, now
            await self._sync()
        if now - self._ticked_at >= 1.0:
            self._ticked_at = now
            self._collector.spare_what_is_loaded()
            self.board.tick()
            self.lookout.tick()

    async def _sync(self) -> None:
        await self.board.sync()
        self.lookout.sync()
        self._tell_screens("sync")

    def _tell_screens(self, method: str) -> None:
        for screen in self.screen_stack[1:]:
            if follow := getattr(screen, method, None):
                follow()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            self._claim_right_of_way()
            if self.screen is self.board:
                self.board.yield_to_board(event.key)
        await super().on_event(event)

    def _claim_right_of_way(self) -> None:
        """The engine keeps a third of the time, so that a key that is held stops nothing."""
        if (now := time.monotonic()) - self._pressed_at >= 1.5 * RIGHT_OF_WAY_SECONDS:
            self._pressed_at = now
            self.session.give_way(RIGHT_OF_WAY_SECONDS)

    async def around_action(self, action: Awaitable[bool]) -> bool:
        handled = await super().around_action(action)
        self.lookout.person_is_here()
        if self._stamp is not None and own_changes(self.session.journal) != self._own:
            await self._poll()  # So that the next key meets the board that this one left.
        return handled

    def on_unmount(self) -> None:
        self.lookout.close()


def _warm_up(settings: Settings) -> None:
    """Slow things that happen once. On the screen's own thread they would hold up a key."""
    from handrail.core.sandbox.status import sandbox_status

    sandbox_status(settings)
    for module in ("handrail.core.engine.thread", "handrail.tui.runtime.assembly"):
        import_module(module)
