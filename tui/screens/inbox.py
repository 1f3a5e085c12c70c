"""What waits in every workspace, with the keys that answer it there or go to its board."""

import asyncio
from collections.abc import Iterable
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from handrail.core.base.errors import Refused
from handrail.core.base.text import headline
from handrail.core.base.workspace import Workspace, from_home
from handrail.core.journal.records import Approval
from handrail.core.journal.transaction import Journal
from handrail.core.reports.inbox import Board, Inbox, Item, spent_today
from handrail.core.settings.load import load_settings
from handrail.tui.dialogs.dialog import Dialog
from handrail.tui.dialogs.doubts import doubts_menu
from handrail.tui.dialogs.opener import Opener
from handrail.tui.render import words
from handrail.tui.render.line import Line, cut, fit, line, paragraphs, spread
from handrail.tui.render.theme import GOOD, HEADING, MUTED, WARN
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.approvals import Approvals
from handrail.tui.widgets.lines import Lines

LOOK_SECONDS = 1.0


class Waiting(Lines):
    has_cursor = True

    def __init__(self) -> None:
        super().__init__()
        self.boards: list[Board] | None = None
        self._places: list[tuple[Board, Item | None]] = []

    @property
    def chosen(self) -> tuple[Board, Item | None] | None:
        return self._places[self.cursor] if self.cursor < len(self._places) else None

    def show(self, boards: list[Board]) -> None:
        if boards != self.boards:
            was, self.boards = self.chosen, boards
            self.lines(80)
            cards = [item and item.card.id for _, item in self._places]
            kept = was[1].card.id if was and was[1] else ""
            self.cursor = cards.index(kept) if kept in cards else max(self.cursor, 1)
            self.reload()

    def lines(self, width: int) -> list[Line]:
        rows: list[tuple[Board, Item | None, Line]] = []
        for board in self.boards or ():
            root = board.workspace.root
            name = line((root.name, HEADING), (f"  {from_home(root.parent)}", MUTED))
            spent = line((f" {words.usage(board.spent)}", MUTED)) if board.spent.steps else []
            rows.append((board, None, spread(name, spent, width)))
            rows += [(board, each, _item(each, width)) for each in board.items]
            skipped = paragraphs(f"Skipped. {board.problem}", width, WARN, "  ", "  ")
            rows += [(board, None, each) for each in skipped if board.problem]
        self._places = [(board, item) for board, item, _ in rows]
        nothing = "" if self.boards is None else "Nothing waits for you, in any workspace."
        total = spent_today(self.boards or [])
        today = [[], line((f"Today, in all: {words.usage(total)}", MUTED))] * bool(total.steps)
        return [each for *_, each in rows] + today or [line((nothing, MUTED))]

    def cursor_moved(self) -> None:
        self.screen.refresh_bindings()


def _item(item: Item, width: int) -> Line:
    mark = ("● ", GOOD) if item.kind == "review" else ("◆ ", WARN)
    title = fit(cut(line(item.card.title), width * 2 // 5), width * 2 // 5 + 2)
    ink = MUTED if item.kind == "review" else WARN
    return cut(line("  ", mark, title, (headline(item.text, 200), ink)), width)


class InboxScreen(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "go", "Go to its board", "go there"),
        key("a", "answer", "Answer it here", "answer"),
    ]

    def __init__(self, board: Opener) -> None:
        super().__init__("Inbox")
        self._board = board
        self._inbox = Inbox()
        self._waiting = Waiting()
        self._opened: dict[Workspace, Journal] = {}

    def parts(self) -> Iterable[Widget]:
        yield self._waiting

    def on_mount(self) -> None:
        self.set_interval(LOOK_SECONDS, self._look)

    def on_unmount(self) -> None:
        for journal in self._opened.values():
            journal.close()

    async def on_screen_resume(self) -> None:
        await self._look()

    async def _look(self) -> None:
        self._waiting.show(await asyncio.to_thread(self._inbox.boards))
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        board, item = self._waiting.chosen or (None, None)
        if action == "answer":
            return item is not None and item.kind in ("approval", "doubts")
        return action != "go" or (board is not None and not board.problem)

    def action_go(self) -> None:
        board, item = self._waiting.chosen or (None, None)
        session = self._board.session
        if board and board.workspace.state == session.workspace.state:
            self.action_close()
            if item:
                self._board.select(item.card.id)
        elif board and not session.detachable and session.working():
            raise Refused("The work here needs this window. Open that board in another.")
        elif board:
            there = ["-C", str(board.workspace.root)]
            session.then_run = ["inbox", "go", item.card.id] if item else there
            self.app.exit()

    async def action_answer(self) -> None:
        board, item = self._waiting.chosen or (None, None)
        if not (board and item):
            return
        actor, workspace = self._board.session.actor, board.workspace
        if workspace not in self._opened:
            load_settings(workspace)  # Which makes its keys known, so that none is stored.
            self._opened[workspace] = Journal.open(workspace)
        journal = self._opened[workspace]
        if item.approval:
            await self.app.push_screen(Answering(journal, actor, item.approval))
        else:
            await self.app.push_screen(doubts_menu(self.app, journal, actor, item.card))


class Answering(Dialog):
    """The approvals pane of another workspace."""

    def __init__(self, journal: Journal, actor: str, approval: Approval) -> None:
        super().__init__(journal.workspace.root.name)
        self._approval = approval
        self._pane = Approvals(journal, actor, self._turned)

    def parts(self) -> Iterable[Widget]:
        yield self._pane

    def on_mount(self) -> None:
        self._pane.sync()
        asked = [each for each in self._pane.waiting if each.id == self._approval.id]
        self._pane.turn_to(next(iter(asked), None))

    def on_screen_resume(self) -> None:
        self._turned()

    def _turned(self) -> None:
        if all(each.id != self._approval.id for each in self._pane.waiting):
            self.call_later(self.action_close)
