"""The main screen's panes: where they go at each size, and how the person moves among them."""

import time
from functools import partialmethod
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.geometry import Region
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from handrail.core.journal.records import Card
from handrail.tui.dialogs.dialog import showing_errors
from handrail.tui.runtime.session import Session
from handrail.tui.screens.away import first_to_read
from handrail.tui.screens.placement import LayoutNeeds, Pane, place
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.approvals import Approvals
from handrail.tui.widgets.board import Board
from handrail.tui.widgets.detail import TABS, Detail, tabs_of
from handrail.tui.widgets.footer import KeyBar
from handrail.tui.widgets.header import Header
from handrail.tui.widgets.panes import FactsPane
from handrail.tui.widgets.welcome import Welcome

# While a key is held, the card's panes wait for the selection to rest, so that it stays quick.
HELD_SECONDS, REST_SECONDS = 0.06, 0.05

_TAB_KEYS = dict(zip(TABS, "12345670", strict=True))
_TAB_NAMES = {"card": "the card's summary", "all": "every agent in one log"}


class Layout(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "Layout > .pane { position: absolute; }"

    BINDING_GROUP_TITLE = "Moving around"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "approvals", "Go to the approvals", "approvals"),
        key("y", "to_approve", "Go to the approval, to approve it"),
        key("enter", "open", "Go into the selected card", "open"),
        key("escape", "back", "Go back to the board", "board"),
        key("tab", "next_pane", "Go to the next pane"),
        key("shift+tab", "previous_pane", "Go to the pane before"),
        key("z", "zoom", "Zoom this pane, or stop", "zoom"),
        key("slash", "filter", "Filter the board"),
        key("right_square_bracket", "next_tab", "Show the next tab"),
        key("left_square_bracket", "previous_tab", "Show the tab before"),
        *(
            key(digit, f"show_{tab}", f"Show {_TAB_NAMES.get(tab, f'the {tab}')}")
            for tab, digit in _TAB_KEYS.items()
        ),
    ]

    def __init__(self, session: Session, card: str | None) -> None:
        super().__init__()
        self.session = session
        self.journal = session.journal
        self.header = Header(session, self.place_panes)
        self.board = Board(self.journal, self._selection_moved)
        self.detail = Detail(self.journal, lambda: self.board.tile)
        self.approvals = Approvals(self.journal, session.actor, self._approval_turned)
        self._facts = FactsPane(self.journal, lambda: self.board.tile, beside=True)
        self._welcome = Welcome(self.board.columns)
        self._panes: dict[Pane, Widget] = {
            "board": self.board,
            "welcome": self._welcome,
            "detail": self.detail,
            "approvals": self.approvals,
            "facts": self._facts,
        }
        self._placed: dict[Pane, Region] = {}
        self._zoomed = False
        self._before_approvals: tuple[Pane, str | None] = ("board", None)  # and the selected card
        self._moved_at = 0.0
        self._offered: object = None
        self._resting: Timer | None = None
        self.board.columns.read(card or first_to_read(self.journal))
        self.approvals.waiting = self.journal.open_approvals()
        self.approvals.current = next(iter(self.approvals.waiting), None)

    @property
    def card(self) -> Card | None:
        tile = self.board.tile
        return tile.card if tile else None

    def compose(self) -> ComposeResult:
        self.place_panes()
        yield self.header
        yield from (pane.add_class("pane", update=False) for pane in self._panes.values())
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_focus(self.board)

    async def sync(self) -> None:
        """Catch up with the journal."""
        self.board.sync()
        self.diagnose()
        self.header.sync()
        self.approvals.sync()
        self.place_panes()
        await self._show_card()

    def tick(self) -> None:
        for widget in (self.board, self.approvals, self.detail.log_view):
            widget.tick()

    def diagnose(self, *, afresh: bool = False) -> None:
        was = self.board.tile
        self.board.diagnose(lambda: self.session.settings, afresh=afresh)
        if self.board.tile != was:
            self._selection_moved()

    def select(self, card: str) -> None:
        self.board.sync(card)
        if self.board.columns.selected != card and self.board.columns.wanted:
            self._filter("")
            self.board.sync(card)
        self._selection_moved()

    def place_panes(self, focus: Pane | None = None) -> None:
        focus, (width, height) = focus or self._focused_pane(), self.app.size
        asking = focus == "approvals" or self.approvals.waiting
        needs = LayoutNeeds(
            focus,
            self.board.wanted_rows(reading=focus == "detail"),
            self.approvals.height_at if asking else None,
            zoomed=self._zoomed,
            empty=not any(self.board.columns.sizes.values()),
            facts=self.card is not None and self.detail.tab not in ("card", "diff", "rounds"),
        )
        above = self.header.rows
        regions = place(width, max(2, height - above - 1), needs)
        placed = {name: region.translate((0, above)) for name, region in regions.items()}
        for name, pane in self._panes.items():
            pane.display = name in placed
            if (region := placed.get(name)) and region != self._placed.get(name):
                pane.styles.offset = region.offset
                pane.styles.width, pane.styles.height = region.size
        self._placed = placed

    def _focused_pane(self) -> Pane:
        if self.focused is self.approvals:
            return "approvals"
        return "board" if self.focused in (None, self.board) else "detail"

    def _go_to(self, pane: Pane) -> None:
        if pane == "approvals" and self.focused is not self.approvals:
            self._before_approvals = self._focused_pane(), self.board.columns.selected
        self.place_panes(pane)
        if pane == "detail":
            self.detail.enter()
        else:
            self.set_focus(self._panes[pane], scroll_visible=False)

    def _selection_moved(self) -> None:
        if self._resting:
            self._resting.stop()
        now = time.monotonic()
        held, self._moved_at = now - self._moved_at < HELD_SECONDS, now
        self._resting = self.set_timer(
            REST_SECONDS if held else 0.001, lambda: showing_errors(self, self._selection_rests)
        )

    async def _selection_rests(self) -> None:
        self.diagnose()
        await self._show_card()

    async def _show_card(self) -> None:
        if not self.app.is_running:
            return
        await self.detail.sync()
        self.place_panes()
        if self.card and self._facts.display:
            self._facts.show(self.card)
        # Working out the footer is slow, and most changes leave it as it is.
        tile = self.board.tile
        state = tile and (
            tile.card.kind,
            tile.card.status,
            tile.card.hold,
            tile.card.needs_human,
            tile.card.base != "",
            *map(bool, (tile.unread, tile.refused, tile.open_doubts)),
        )
        if (offered := (state, tile and bool(tile.diagnostics))) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    def _approval_turned(self) -> None:
        if asked := self.approvals.current:
            self.select(asked.card)
        elif self.focused is self.approvals:
            self._leave_approvals()

    def _leave_approvals(self) -> None:
        (pane, card), self._before_approvals = self._before_approvals, ("board", None)
        if card and self.journal.find_card(card):
            self.select(card)
        self._go_to(pane)

    def yield_to_board(self, pressed: str) -> None:
        """Emptied by someone else, the approvals keep the keys that were meant for them."""
        idle = self.focused is self.approvals and not self.approvals.waiting
        if idle and pressed not in self.approvals.answering_keys():
            self._leave_approvals()

    def on_resize(self) -> None:
        self.place_panes()
        self._selection_moved()

    def on_descendant_focus(self) -> None:
        self.place_panes()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        on_board = self._focused_pane() == "board"
        match action:
            case "open":
                return on_board and self.card is not None
            case "zoom":
                return not on_board or self._zoomed or self.card is not None
            case "back":
                return not on_board or self._zoomed or bool(self.board.columns.wanted)
            case "approvals":
                return self.focused is not self.approvals
            case "to_approve":
                return self.focused is not self.approvals and bool(self.approvals.waiting)
        tab = action.removeprefix("show_")
        return tab not in TABS or tab in tabs_of(self.board.tile)

    def action_approvals(self) -> None:
        self.approvals.sync(answered=True)
        selected = self.board.columns.selected
        self._go_to("approvals")
        if waiting := self.approvals.waiting:
            self.approvals.turn_to(
                next((each for each in waiting if each.card == selected), waiting[0])
            )
            self._approval_turned()
            self.place_panes()

    def action_to_approve(self) -> None:
        """A stray key must not approve what nobody has read."""
        self.action_approvals()

    async def action_open(self) -> None:
        await self._show_card()
        self._go_to("detail")

    def action_back(self) -> None:
        if self._zoomed:
            self.action_zoom()
        elif self.focused is self.board:
            self._filter("")
        else:
            self._go_to("board")

    def action_next_pane(self) -> None:
        self._cycle(1)

    def action_previous_pane(self) -> None:
        self._cycle(-1)

    def _cycle(self, step: int) -> None:
        panes: list[Pane] = ["board", "detail"]
        if self.approvals.waiting or self.focused is self.approvals:
            panes.append("approvals")
        self._go_to(panes[(panes.index(self._focused_pane()) + step) % len(panes)])

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.place_panes()
        self.refresh_bindings()

    async def action_filter(self) -> None:
        from handrail.tui.dialogs.query import Query

        hint = "Words of a title, an id, a kind or an outcome; is:archived"
        await self.app.push_screen(
            Query(hint, self.board.columns.wanted, done=self._filter, live=True)
        )

    def _filter(self, wanted: str) -> None:
        self.board.columns.wanted = self.header.filter = wanted
        self.board.sync()
        self.header.redraw()
        self._welcome.redraw()
        self.refresh_bindings()
        self.place_panes()
        self._selection_moved()

    async def show_tab(self, tab: str) -> None:
        await self.detail.turn_to(tab)
        await self._show_card()
        if not self.detail.display:
            self._go_to("detail")
        self.refresh_bindings()

    async def _turn_tab(self, step: int) -> None:
        tabs = tabs_of(self.board.tile)
        await self.show_tab(tabs[(tabs.index(self.detail.tab) + step) % len(tabs)])

    async def action_next_tab(self) -> None:
        await self._turn_tab(1)

    async def action_previous_tab(self) -> None:
        await self._turn_tab(-1)

    action_show_log = partialmethod(show_tab, "log")
    action_show_spec = partialmethod(show_tab, "spec")
    action_show_contract = partialmethod(show_tab, "contract")
    action_show_feedback = partialmethod(show_tab, "feedback")
    action_show_diff = partialmethod(show_tab, "diff")
    action_show_rounds = partialmethod(show_tab, "rounds")
    action_show_card = partialmethod(show_tab, "card")
    action_show_all = partialmethod(show_tab, "all")
