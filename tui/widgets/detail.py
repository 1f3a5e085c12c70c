"""The selected card, in tabs. A tab's pane is made when it is first wanted."""

from collections.abc import Callable
from typing import Protocol, cast

from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from handrail.core.base.old_imports import renamed
from handrail.core.journal.records import Card, Usage
from handrail.core.journal.transaction import Journal
from handrail.tui.render import words
from handrail.tui.render.line import Line, cells, cut, dotted, join, line, rule, spread
from handrail.tui.render.theme import ACCENT, FAINT, GOOD, HEADING, MUTED, STRONG, WARN
from handrail.tui.widgets.board import AIRY
from handrail.tui.widgets.lines import Canvas
from handrail.tui.widgets.log.view import LogView
from handrail.tui.widgets.panes import DocumentPane, FactsPane
from handrail.tui.widgets.tile import Tile, evidence, how_far, status_line, warning

DOCUMENTS = ("spec", "contract", "feedback")
TABS = ("log", *DOCUMENTS, "diff", "rounds", "card", "all")

_UNDERLINED = HEADING + Style(underline=True)


class Pane(Protocol):
    def show(self, card: Card) -> None: ...


@renamed(face="tile")
def tabs_of(tile: Tile | None) -> list[str]:
    if tile is None:
        return ["all"]
    build = tile.card.kind == "build"
    has = dict.fromkeys(DOCUMENTS, build) | {
        "diff": bool(tile.card.base),
        "rounds": build or bool(tile.rounds),
    }
    return [tab for tab in TABS if has.get(tab, True)]


class Detail(Vertical):
    @renamed(face="tile")
    def __init__(self, journal: Journal, tile: Callable[[], Tile | None]) -> None:
        super().__init__(id="detail")
        self.log_view = LogView(journal)
        self.pane: Widget = self.log_view
        self._journal = journal
        self._tile = tile
        self._wanted = "log"  # It stays wanted while cards that lack it are selected.
        # Cards that ended while the person was away open on their summary, until a tab is chosen.
        self.unread: set[str] = set()
        self._panes: dict[str, Widget] = {"log": self.log_view, "all": self.log_view}
        self.tabs = Tabs(self)

    @property
    def tab(self) -> str:
        tabs = tabs_of(tile := self._tile())
        if self._wanted == "log" and tile and tile.card.outcome and tile.card.id in self.unread:
            return "card"
        return self._wanted if self._wanted in tabs else tabs[0]

    def compose(self) -> ComposeResult:
        self.on_resize()
        yield self.tabs
        yield self.log_view

    async def turn_to(self, tab: str) -> None:
        self._wanted = tab
        self.unread.clear()
        await self.sync()

    async def sync(self) -> None:
        tile, tab = self._tile(), self.tab
        if tab not in self._panes:
            self._panes[tab] = self._make(tab)
            self._panes[tab].display = False
            await self.mount(self._panes[tab])
        if (pane := self._panes.get(self.tab, self.pane)) is not self.pane:
            focused, was, self.pane = self.has_focus_within, self.pane, pane
            pane.display = True
            if focused:
                self.enter()
            was.display = False
        self.tabs.show(tile, self._journal.usage(tile.card.id) if tile else Usage())
        if self.pane is self.log_view:
            self.log_view.show(tile.card.id if tile and tab == "log" else None)
            self.stream()
        elif tile:
            cast(Pane, self.pane).show(tile.card)

    def stream(self) -> None:
        """Bring the log alone up to date, which is cheap enough to do for every chunk."""
        if self.pane is self.log_view:
            tile = self._tile()
            running = bool(tile and tile.card.run is not None)
            self.log_view.sync(working=running or self.tab == "all")

    def enter(self) -> None:
        inside = self.pane.walk_children(Widget, with_self=True)
        self.screen.set_focus(next((each for each in inside if each.can_focus), None))

    def _make(self, tab: str) -> Widget:
        if tab == "diff":
            from handrail.tui.widgets.diff import DiffPane

            return DiffPane(self._journal)
        if tab == "rounds":
            from handrail.tui.widgets.rounds import RoundsPane

            return RoundsPane(self._journal)
        if tab == "card":
            return FactsPane(self._journal, self._tile)
        return DocumentPane(self._journal, tab)

    def on_resize(self) -> None:
        self.tabs.styles.height = 3 if self.app.size.height >= AIRY else 2

    def on_descendant_focus(self) -> None:
        self.tabs.redraw()

    def on_descendant_blur(self) -> None:
        self.tabs.redraw()


class Tabs(Canvas):
    """A rule with the card's title and the tabs, and under it how far the card has come."""

    def __init__(self, detail: Detail) -> None:
        super().__init__()
        self._detail = detail
        self._tile: Tile | None = None
        self._spent = Usage()
        self._spans: list[tuple[int, str]] = []

    @renamed(face="tile")
    def show(self, tile: Tile | None, spent: Usage) -> None:
        self._tile, self._spent = tile, spent
        self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        tile, current = self._tile, self._detail.tab
        ink = ACCENT if self._detail.has_focus_within else FAINT
        names = {
            tab: line((tab.title(), _UNDERLINED if tab == current else MUTED))
            for tab in tabs_of(tile)
        }
        tabs = join("  ", names.values())
        alone = tile and current != "all"
        title = line((tile.card.title if tile and alone else "Every agent", STRONG))
        # The tabs keep their place from card to card.
        room = max(4, min(40, width - cells(tabs) - 8))
        start = rule(cut(title, room), room + 5, ink)
        self._spans, x = [], cells(start) + 1
        for tab, name in names.items():
            self._spans.append((x, tab))
            x += cells(name) + 2
        head = line(start, " ", tabs, " ", ("─" * max(0, width - x + 1), ink))
        if not (tile and alone):
            return [head, line((" Everything on the board, as it happens.", MUTED))]
        spent = line((f"{words.usage(self._spent)} ", MUTED)) if self._spent.steps else []
        progress = line(" ", _progress(tile, width - 1))
        return [head, spread(progress, spent if cells(progress + spent) < width else [], width)]

    async def on_click(self, event: events.Click) -> None:
        if tab := next((tab for x, tab in reversed(self._spans) if event.x >= x - 1), None):
            await self._detail.turn_to(tab)
        self._detail.enter()


def _progress(tile: Tile, width: int) -> Line:
    card, progress = tile.card, tile.card.progress
    phases, phase = progress.get("phases") or [], progress.get("phase")
    after = (
        warning(tile.diagnostics[0])
        if tile.diagnostics
        else evidence(card, tile.rounds, tile.round)
    )
    far = how_far(card, width)
    if card.run is None or phase not in phases or len(phases) == 1:
        return dotted(status_line(tile, timed=False), far, after)
    now = phases.index(phase)
    mark = (" ◆", WARN) if tile.approval else (" ●", ACCENT)
    steps = [
        line((name, MUTED), (" ✓", GOOD))
        if at < now
        else line((name, STRONG), mark)
        if at == now
        else line((name, MUTED))
        for at, name in enumerate(phases)
    ]
    turn = (
        f"round {progress['round']}/{progress.get('rounds', '?')}" if progress.get("round") else ""
    )
    every = dotted(join((" › ", MUTED), steps), turn, far)
    return dotted(dotted(steps[now], turn, far) if far and cells(every) > width else every, after)
