"""The log: what the agents said and did, following the tail until the person scrolls."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

from textual import events
from textual.binding import BindingType

from handrail.core.journal.overview import Log
from handrail.core.journal.reader import Reader
from handrail.tui.dialogs.dialog import Choice, Option, errors_shown
from handrail.tui.render.line import Line, dotted, line, marked, spread, text_of
from handrail.tui.render.theme import ACCENT, HEADING, MATCH, MUTED
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.widgets.lines import Lines
from handrail.tui.widgets.log.entries import Entry
from handrail.tui.widgets.log.sheet import Sheet
from handrail.tui.widgets.log.window import Window

SETTLE_SECONDS = 2.0
SEARCH_PAUSE_SECONDS = 0.001


class LogView(Lines):
    has_cursor = True

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter,space", "fold", "Fold or unfold this entry", "unfold"),
        key("n", "older_match", "Go to the match before", "older"),
        key("N", "newer_match", "Go to the match after", "newer"),
        key("escape", "end_search", "End the search"),
        key("slash", "search", "Search the log", "search"),
        key("f", "role", "Show one role only", "role"),
        key("c", "copy", "Copy this entry", "copy"),
        key("i", "fold_all", "Fold or unfold every entry"),
    ]

    def __init__(self, journal: Reader) -> None:
        super().__init__(id="log")
        self.following = True
        self.searched = ""
        self.window = Window(Log(journal, ""))
        self._sheet = Sheet(self.window, 0, False)
        self._finding: Iterator[Entry | None] | None = None
        self._all_open = False
        self._working = False
        self._headroom = 0
        self._jumped_at = self._changed_at = 0.0

    def show(self, card: str | None) -> None:
        """One card's log, or with None every card's."""
        if card != self.window.log.card:
            self._open(Log(self.window.log.journal, card))

    def sync(self, *, working: bool) -> None:
        """Catch up with the journal. `working` says whether more is expected."""
        changed, self._working = working != self._working, working
        if self.window.catch_up(skipping=self.following) or changed:
            self._changed_at = time.monotonic()
            self.reload()

    def tick(self) -> None:
        """Call once a second, for the times that run, and to fill room that was left for more."""
        resting = time.monotonic() - self._changed_at > SETTLE_SECONDS
        if self.following and resting and 0 < self.top > len(self.rows) - self.page:
            self.top, self._headroom = len(self.rows) - self.page, 0
            self.redraw()
        if self.window.tick():
            self.reload()

    def lines(self, width: int) -> Sequence[Line]:
        anchor = self.top if self.following else self.cursor
        afresh = self.following and not self.top
        held, window = None if afresh else self._sheet.source(anchor), self.window
        self._sheet = Sheet(window, width, self._all_open)
        while len(self._sheet.rows) < self.page and window.at_end and not window.at_start:
            window.extend_back()
            self._sheet = Sheet(window, width, self._all_open)
        # Whatever came or went around it, the line being read stays where it is on the screen.
        if held and held.entry and (rows := self._sheet.rows_of(held.entry)):
            shift = rows[min(held.number, len(rows) - 1)] - anchor
            self.top, self.cursor = self.top + shift, self.cursor + shift
        if self.following:
            self._follow(len(self._sheet.rows))
        return self._sheet.rows

    def _follow(self, rows: int) -> None:
        """Scroll in jumps that grow with the pace, because each sends the whole pane again."""
        page, now = self.page, time.monotonic()
        if not self._working:
            self._headroom, self.top = 0, rows - page
        elif rows > self.top + page:
            hurried = now - self._jumped_at < 1.0
            wanted = 2 * self._headroom + 3 if hurried else self._headroom * 3 // 4
            self._headroom, self._jumped_at = min(wanted, page * 2 // 3), now
            self.top = rows - page + self._headroom
        elif rows < self.top + page // 4:
            self.top = rows - page + self._headroom
        self.top, self.cursor = max(0, self.top), rows - 1

    def last_top(self, height: int) -> int:
        return len(self.rows) - (1 if self.following else height)

    def shows_cursor(self) -> bool:
        return self.has_focus and not (self.following and self._working)

    def thumb(self, height: int) -> range:
        return range(0) if self.following else super().thumb(height)

    @property
    def page(self) -> int:
        return max(
            1, self.size.height - bool(self.searched or self.window.log.role or not self.following)
        )

    def draw(self, width: int, height: int) -> list[Line]:
        drawn = super().draw(width, self.page) or [line((" Nothing has happened yet.", MUTED))]
        role = self.window.log.role
        state = dotted(
            (role and f"only the {role}", ACCENT),
            (self.searched and f"/{self.searched}", ACCENT),
            ("searching…" if self._finding else "", MUTED),
            [] if self.following else self.way_to_end(),
        )
        drawn += [[] for _ in range(self.page - len(drawn))]
        return [*drawn, spread([], line(state, " "), width)] if state else drawn

    def way_to_end(self) -> Line:
        return line((key_for(self, "bottom", -1), HEADING), (" follows the end", MUTED))

    def row(self, index: int) -> Line:
        return self._sheet.margin(index, self.top) + marked(self.rows[index], self.searched, MATCH)

    def move(self, rows: int) -> None:
        self._make_room(rows)
        super().move(rows)

    def scroll_rows(self, rows: int) -> None:
        self._make_room(rows)
        super().scroll_rows(rows)

    def _make_room(self, rows: int) -> None:
        """Read more of the log before the view reaches the edge of what is in memory."""
        window, reach = self.window, abs(rows) + self.page
        self.following &= rows > 0
        while rows < 0 and self.top < reach and not window.at_start:
            window.extend_back()
            self._lay_out()
        while rows > 0 and len(self.rows) - self.cursor < reach and not window.at_end:
            window.extend_on()
            self._lay_out()

    def _lay_out(self) -> None:
        self.rows = self.lines((self.size.width or self.app.size.width) - 2)

    def cursor_moved(self) -> None:
        at_tail = self.window.at_end and self.cursor >= len(self.rows) - 1
        self.following = at_tail and not self.searched

    def _open(self, log: Log) -> None:
        self.window, self.searched, self._finding = Window(log), "", None
        self.action_bottom()

    def _entry(self) -> Entry | None:
        self._lay_out()  # A key can come before a log that has just been opened is drawn.
        source = self._sheet.source(self.cursor)
        return source.entry if source else None

    def on_resize(self) -> None:
        self._jumped_at = 0.0
        self.top = 0 if self.following else self.top
        self.reload()

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.action_fold()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            bool(self.searched) if action in ("older_match", "newer_match", "end_search") else True
        )

    def action_top(self) -> None:
        self.window.open_at(0)
        self.following, self.top, self.cursor = False, 0, 0
        self._lay_out()
        self._make_room(1)
        self.go_to(0)

    def action_bottom(self) -> None:
        self.window.open_end()
        self.following, self.top, self._headroom, self._jumped_at = True, 0, 0, 0.0
        self.reload()

    def action_fold(self) -> None:
        if entry := self._entry():
            entry.flipped = not entry.flipped
            self._reveal(entry)

    def action_fold_all(self) -> None:
        self._all_open = not self._all_open
        for entry in self.window.entries:
            entry.flipped = False
        self.reload()

    def _reveal(self, entry: Entry) -> None:
        """Put the cursor on an entry, or on its first match, with what fits of the rest in view."""
        self.following = False
        self._lay_out()
        rows = self._sheet.rows_of(entry)
        wanted = self.searched.lower()
        matches = (n for n in rows if wanted in text_of(self.rows[n]).lower())
        self.cursor = next(matches, rows[0])
        self.top = self.cursor if self.searched else self.top
        for direction in (-1, 1):
            self._make_room(direction)
        end = self._sheet.rows_of(entry)[-1]
        above = (
            self.cursor - self.page // 3 if self.searched else max(self.top, end - self.page + 1)
        )
        self.top = min(self.cursor, above)
        self.redraw()

    async def action_search(self) -> None:
        from handrail.tui.dialogs.query import Query

        await self.app.push_screen(Query("Search the log", "", done=self._search))

    def _search(self, text: str) -> None:
        self.searched, self._finding = text, None
        self.refresh_bindings()
        if text:
            self._find(None, back=True)

    def _find(self, start: Entry | None, *, back: bool) -> None:
        """A match that is near shows at once. A longer search leaves the keys their turn."""
        self._finding = finding = self.window.find(self.searched, start, back=back)
        where = "" if start is None else " before this" if back else " after this"

        def look() -> None:
            self._finding = None
            try:
                entry = next(finding)
            except StopIteration:
                self.notify(f"Nothing{where} has “{self.searched}”.")
                return
            if entry:
                entry.flipped = not self._all_open
                self._reveal(entry)
            else:
                self._finding = finding

        async def look_on() -> None:
            with errors_shown(self):
                while self._finding is finding:
                    look()
                    await asyncio.sleep(SEARCH_PAUSE_SECONDS)
            self.redraw()

        look()
        if self._finding:
            self.run_worker(look_on())
        self.redraw()

    def action_older_match(self) -> None:
        self._find(self._entry(), back=True)

    def action_newer_match(self) -> None:
        self._find(self._entry(), back=False)

    def action_end_search(self) -> None:
        self._search("")
        self.redraw()

    async def action_role(self) -> None:
        log = self.window.log
        options = [
            Option(role or "every role", partial(self._open, Log(log.journal, log.card, role)))
            for role in ("", *log.roles())
        ]
        await self.app.push_screen(Choice("Show", options))

    def action_copy(self) -> None:
        from handrail.tui.terminal.outside import copy

        if entry := self._entry() or next(reversed(self.window.entries), None):
            copy(self.app, entry.text, self.window.log.journal.workspace)
