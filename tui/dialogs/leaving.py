"""Quitting while work is running."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import App
from textual.binding import BindingType

from handrail.core.base.text import count, headline
from handrail.core.journal.records import Card
from handrail.tui.dialogs.dialog import Choice, Option, Page
from handrail.tui.runtime.session import Leaving, Session
from handrail.tui.terminal.keys import key

LISTED = 5


def leaving_menu(app: App[Any], session: Session, working: Sequence[Card]) -> Choice:
    async def leave(how: Leaving) -> None:
        session.leave(how)
        if how == "keep":
            await app.push_screen(HandingOver(session))
        else:
            app.exit()

    options = [
        Option(
            "Keep running",
            partial(leave, "keep"),
            "k",
            "in the background; `handrail` shows it again",
        ),
        Option("Pause", partial(leave, "pause"), "p", "resume later, from the same step"),
        Option("Cancel", partial(leave, "cancel"), "c", "stop for good; the work so far is kept"),
    ]
    titles = "".join(f"\n  {headline(card.title, 70)}" for card in working[:LISTED])
    text = f"Still at work: {count(len(working), 'card')}.{titles}"
    return Choice("Quit", options if session.detachable else options[2:], text)


class HandingOver(Page, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("q,enter,escape,k,ctrl+c", "hurry", "Interrupt the steps in flight", "interrupt now")
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(
            "Handing over",
            "Letting the steps in flight finish, so that none is cut. The work then goes on in "
            "the background.\n\nq interrupts them now; the agents pick them up again.",
        )
        self._session = session

    def on_mount(self) -> None:
        self.set_interval(0.05, self._exit_once_stopped)

    def _exit_once_stopped(self) -> None:
        if self._session.stopped:
            self.app.exit()

    def action_hurry(self) -> None:
        self._session.hurry()
