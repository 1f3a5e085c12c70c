"""What a dialog may ask of the screen that opens it, which it never imports."""

from collections.abc import Callable
from typing import Any, Protocol

from textual.app import App

from handrail.core.journal.records import Card
from handrail.core.journal.transaction import Journal
from handrail.tui.runtime.session import Session
from handrail.tui.widgets.header import Header


class Opener(Protocol):
    session: Session
    journal: Journal
    header: Header

    @property
    def app(self) -> App[Any]: ...
    @property
    def card(self) -> Card | None: ...
    def command(self, command: Callable[..., Card], card: Card, *args: Any, **kw: Any) -> Card: ...
    def select(self, card: str) -> None: ...
    def action_approvals(self) -> None: ...
    async def action_doubts(self) -> None: ...
    async def action_open(self) -> None: ...
    async def show_tab(self, tab: str) -> None: ...
