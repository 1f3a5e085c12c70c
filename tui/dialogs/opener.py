"""What a dialog may ask of the screen that opens it, which it never imports."""

from collections.abc import Callable
from typing import Any, Protocol

from textual.app import App

from handrail.core.journal.records import Card
from handrail.core.journal.transaction import Journal
from handrail.tui.runtime.session import Session
from handrail.tui.widgets.header import Header


class Commander(Protocol):
    """Enough to answer something on a card, which may be another workspace's."""

    journal: Journal

    @property
    def app(self) -> App[Any]: ...
    def command(self, command: Callable[..., Card], card: Card, *args: Any, **kw: Any) -> Card: ...


class Opener(Commander, Protocol):
    session: Session
    header: Header

    @property
    def card(self) -> Card | None: ...
    def select(self, card: str) -> None: ...
    def action_approvals(self) -> None: ...
    async def action_doubts(self) -> None: ...
    async def action_pull_request(self) -> None: ...
    async def action_open(self) -> None: ...
    async def show_tab(self, tab: str) -> None: ...
