"""The main screen's panes: where they go at each size, and how the person moves among them."""

from functools import partialmethod
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from handrail.core.journal.records import Card
from handrail.tui.base import attempt
from handrail.tui.keys import key, key_for
from handrail.tui.line import Line, line, paragraphs, rule
from handrail.tui.session import Session
from handrail.tui.theme import HEADING, MUTED, STRONG
from handrail.tui.widgets.approvals import Approvals
from handrail.tui.widgets.board import AIRY, Board
from handrail.tui.widgets.detail import TABS, Detail, tabs_of
from handrail.tui.widgets.footer import KeyBar
from handrail.tui.widgets.header import Header
from handrail.tui.widgets.lines import Note
from handrail.tui.widgets.panes import FactsPane

# From these widths on, the approvals go beside the card, and the card's facts under them.
SIDE_BY_SIDE, WITH_FACTS = 110, 150
LEAST_ROWS = 6  # of a pane that is worth showing
BOARD_HEIGHTS = {48: 22, 42: 18, 35: 15, 30: 11, 22: 8, 0: 4}  # at most, by the terminal's height
# The card's panes wait this long for the selection to rest, so that a held key stays quick.
REST_SECONDS = 0.05

_TAB_KEYS = dict(zip(TABS, "12345670", strict=True))
_TAB_NAMES = {"card": "the card's details", "all": "every agent in one log"}


class Layout(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = """
    Layout #lower { height: 1fr; }
    Layout #welcome { padding: 0 3; }
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        key("a", "approvals", "Go to the approvals", "approvals"),
        key("y", "to_approve", "Go to the approvals, where it approves"),
        key("enter", "open", "Go into the selected card", "open"),
        key("escape", "back", "Go back to the board", "board"),
        key("tab", "next_pane", "Go to the next pane"),
        key("shift+tab", "previous_pane", "Go to the pane before"),
        key("z", "zoom", "Zoom this pane, or stop"),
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
        self.header = Header(session)
        self.board = Board(self.journal, self._selection_moved)
        self.detail = Detail(self.journal, lambda: self.board.face)
        self.approvals = Approvals(self.journal, session.actor, self._approval_turned)
        self._facts = FactsPane(self.journal, lambda: self.board.face, id="facts")
        self._facts.can_focus = False
        self._about = Vertical(
            Note(lambda width: [rule(line(("Card", MUTED)), width)]), self._facts
        )
        self._side = Vertical(self.approvals, self._about)
        self._lower = Container(self.detail, self._side, id="lower")
        self._welcome = Note(self._first_steps, id="welcome")
        self._zoomed = False
        self._board_rows = 0
        self._sized: dict[tuple[Widget, str], object] = {}
        self._resting: Timer | None = None
        self.board.columns.read(card)
        self.approvals.waiting = self.journal.open_approvals()
        self.approvals.current = next(iter(self.approvals.waiting), None)

    @property
    def card(self) -> Card | None:
        face = self.board.face
        return face.card if face else None

    def compose(self) -> ComposeResult:
        self.place_panes()
        yield from (self.header, self.board, self._welcome, self._lower, KeyBar())

    def on_mount(self) -> None:
        self.set_focus(self.board)

    async def sync(self) -> None:
        """Catch up with the journal."""
        was = self.card
        self.board.sync()
        self.header.sync()
        self.approvals.sync()
        self.place_panes()
        await self._show_card()
        if self.card != was:
            self.refresh_bindings()

    def tick(self) -> None:
        for widget in (self.board, self.approvals, self.detail.log_view):
            widget.tick()

    def diagnose(self) -> None:
        was = self.board.face
        self.board.diagnose(self.session.settings)
        if self.board.face != was:
            self._selection_moved()

    def select(self, card: str) -> None:
        self.board.sync(card)
        if self.board.columns.selected != card and self.board.columns.wanted:
            self._filter("")
            self.board.sync(card)
        self._selection_moved()

    def place_panes(self) -> None:
        width, height = self.app.size
        focus = self._focused_pane() if self.is_mounted else self.board
        alone = focus if self._zoomed else None
        narrow, empty = width < SIDE_BY_SIDE, self._is_empty()
        answering = focus is self.approvals
        asking = answering or bool(self.approvals.waiting)
        about = width >= WITH_FACTS and self.card is not None and not alone
        about &= self.detail.tab not in ("card", "diff", "rounds")

        most = next(rows for least, rows in BOARD_HEIGHTS.items() if height >= least)
        # The board grows as it fills but does not shrink, so that the log does not jump about.
        board_rows = self._board_rows = min(most, max(self._board_rows, self.board.rows_for(most)))
        lower_rows = height - board_rows - 2
        side_cells = width if narrow or alone else max(46, min(72, width * 34 // 100))
        needed = self.approvals.height_at(side_cells) if asking else 0
        # Being answered, an approval takes all the room that it needs. Until then, a share.
        crowding = answering and needed > lower_rows - LEAST_ROWS
        asked_rows = needed if answering else min(needed, max(4, lower_rows // 3))
        filled = alone is self.approvals or (narrow and crowding)

        self.board.display = alone in (None, self.board)
        self._welcome.display = empty and self.board.display
        self._lower.display = alone is not self.board and not (empty and focus is self.board)
        self.detail.display = not filled
        self.approvals.display = asking
        self._about.display = about = about and not crowding
        self._side.display = (asking or about) and alone is not self.detail

        self._size_pane(
            self.board,
            height=(3 if height >= AIRY else 1) if empty else "1fr" if alone else board_rows,
        )
        self._size_pane(self._lower, layout="vertical" if narrow else "horizontal")
        self._size_pane(
            self._side, width=side_cells, height=asked_rows if narrow and not filled else "1fr"
        )
        self._size_pane(self.approvals, height=asked_rows + answering if about else "1fr")
        self._size_pane(self.detail.tabs, height=3 if height >= AIRY else 2)
        self._size_pane(self.detail, margin=(0, int(self._side.display and not narrow), 0, 0))

    def _size_pane(self, pane: Widget, **rules: object) -> None:
        """Set only what differs, because each change lays the whole screen out again."""
        for name, value in rules.items():
            if self._sized.get((pane, name)) != value:
                self._sized[pane, name] = value
                setattr(pane.styles, name, value)

    def _is_empty(self) -> bool:
        return not any(self.board.columns.sizes.values())

    def _focused_pane(self) -> Widget:
        if self.focused is self.approvals:
            return self.approvals
        return self.board if self.focused in (None, self.board) else self.detail

    def _go_to(self, pane: Widget) -> None:
        for each in (*pane.ancestors_with_self[:-2],):
            each.display = True
        if pane is self.detail:
            self.detail.enter()
        else:
            self.set_focus(pane, scroll_visible=False)
        self.place_panes()

    def _selection_moved(self) -> None:
        self.refresh_bindings()
        if self._resting:
            self._resting.stop()
        self._resting = self.set_timer(REST_SECONDS, lambda: attempt(self, self._show_card))

    async def _show_card(self) -> None:
        await self.detail.sync()
        self.place_panes()
        if self.card and self._about.display:
            self._facts.show(self.card)

    def _approval_turned(self) -> None:
        if asked := self.approvals.current:
            self.select(asked.card)
        else:
            self._go_to(self.board)

    def _first_steps(self, width: int) -> list[Line]:
        if self.board.columns.wanted:
            return [
                [],
                *paragraphs(
                    f"No card matches. {key_for(self, 'back')} clears the filter.", width, MUTED
                ),
            ]
        steps = {
            "new": "Say what you want done. Agents do it, and handrail checks their work.",
            "hands": "Look at the Hands, agents that run on a schedule.",
            "help": "List every key.",
        }
        lines = [[], line(("Nothing is on the board yet.", STRONG)), []]
        for action, does in steps.items():
            lines += paragraphs(does, width, None, (f"{key_for(self, action):<3}", HEADING))
        demo = "To watch a whole build with no key or model, run: handrail demo"
        return [*lines, [], *paragraphs(demo, width, MUTED)]

    def on_resize(self) -> None:
        self.place_panes()
        self._selection_moved()

    def on_descendant_focus(self) -> None:
        self.place_panes()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        on_board = self._focused_pane() is self.board
        match action:
            case "open":
                return on_board and self.card is not None
            case "back":
                return not on_board or self._zoomed or bool(self.board.columns.wanted)
            case "approvals":
                return self.focused is not self.approvals
            case "to_approve":
                return self.focused is not self.approvals and bool(self.approvals.waiting)
        tab = action.removeprefix("show_")
        return tab not in TABS or tab in tabs_of(self.board.face)

    def action_approvals(self) -> None:
        self.approvals.sync(answered=True)
        selected = self.board.columns.selected
        if waiting := self.approvals.waiting:
            self.approvals.turn_to(
                next((each for each in waiting if each.card == selected), waiting[0])
            )
            self._approval_turned()
        self._go_to(self.approvals)

    def action_to_approve(self) -> None:
        """A stray key must not approve what nobody has read."""
        self.action_approvals()

    async def action_open(self) -> None:
        await self._show_card()
        self._go_to(self.detail)

    def action_back(self) -> None:
        if self._zoomed:
            self.action_zoom()
        elif self.focused is self.board:
            self._filter("")
        else:
            self._go_to(self.board)

    def action_next_pane(self) -> None:
        self._cycle(1)

    def action_previous_pane(self) -> None:
        self._cycle(-1)

    def _cycle(self, step: int) -> None:
        panes: list[Widget] = [self.board, self.detail]
        panes += [self.approvals] * (bool(self.approvals.waiting) or self.approvals.has_focus)
        self._go_to(panes[(panes.index(self._focused_pane()) + step) % len(panes)])

    def action_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.place_panes()
        self.refresh_bindings()

    async def action_filter(self) -> None:
        from handrail.tui.screens.query import Query

        hint = "Words of a title, an id, a kind or an outcome; is:archived"
        await self.app.push_screen(
            Query(hint, self.board.columns.wanted, done=self._filter, live=True)
        )

    def _filter(self, wanted: str) -> None:
        self.board.columns.wanted = self.header.filter = wanted
        self.board.sync()
        self.header.redraw()
        self._welcome.reload()
        self.place_panes()
        self._selection_moved()

    async def show_tab(self, tab: str) -> None:
        await self.detail.turn_to(tab)
        await self._show_card()
        if self._zoomed or not (self.detail.display and self._lower.display):
            self._go_to(self.detail)
        self.refresh_bindings()

    async def _turn_tab(self, step: int) -> None:
        tabs = tabs_of(self.board.face)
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
