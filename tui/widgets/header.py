"""The top of the screen: where we are, what runs, what it has cost, and what needs a look."""

import time
from collections.abc import Callable

from rich.style import Style

from handrail.core.base.record import record
from handrail.core.base.text import headline
from handrail.core.base.workspace import from_home
from handrail.core.journal import overview
from handrail.core.journal.overview import Column
from handrail.core.journal.transaction import local_day
from handrail.tui.render import words
from handrail.tui.render.line import Line, cells, cut, dotted, line, spread
from handrail.tui.render.theme import ACCENT, HEADING, MATCH, MUTED, STRONG, WARN
from handrail.tui.runtime.session import Session
from handrail.tui.terminal.keys import key_for
from handrail.tui.widgets.lines import Note


@record
class Banner:
    """A line or two under the header, and the action whose key deals with it."""

    text: str
    ink: Style
    action: str
    does: str

    @property
    def rows(self) -> list[str]:
        return self.text.partition("\n\n")[0].split("\n")[:2]


class Header(Note):
    def __init__(self, session: Session, resized: Callable[[], None]) -> None:
        super().__init__(self._all_lines, id="header")
        self._resized = resized
        self.running = self.waiting = self.elsewhere = 0
        self.filter = ""
        self._session = session
        self._banners: dict[str, Banner] = {}
        self._spent = ""
        self._position = -1

    @property
    def rows(self) -> int:
        return 1 + sum(len(banner.rows) for banner in self._banners.values())

    def sync(self) -> None:
        journal = self._session.journal
        self.running = overview.column_size(journal, Column.RUNNING)
        self.waiting = overview.column_size(journal, Column.NEEDS_YOU)
        self.redraw()

    def count_spending(self) -> None:
        journal = self._session.journal
        if (position := journal.position()) != self._position:
            spent = journal.usage(day=local_day(time.time()))
            self._position, self._spent = position, words.usage(spent) if spent.steps else ""
            self.redraw()

    def announce(self, name: str, banner: Banner | None) -> None:
        """Show a banner under a name, or with None or no text take it down."""
        banner = banner if banner and banner.text else None
        if banner != self._banners.get(name):
            others = {key: each for key, each in self._banners.items() if key != name}
            self._banners = others | {name: banner} if banner else others
            self.reload()
            self._resized()
            self.refresh_bindings()

    def banners(self, action: str) -> list[Banner]:
        return [banner for banner in self._banners.values() if banner.action == action]

    def _all_lines(self, width: int) -> list[Line]:
        return [
            self._top(width),
            *(row for each in self._banners.values() for row in self._banner(each, width)),
        ]

    def _top(self, width: int) -> Line:
        label = self._session.label
        name = line(
            " ", ("handrail", HEADING), "  ", (f" {label} ", MATCH) if label else "", label and "  "
        )
        activity = dotted(
            (self.filter and f"/{headline(self.filter, 24)}", MATCH),
            (f"{self.running} running" * bool(self.running), ACCENT),
            (
                f"{self.waiting} {'needs' if self.waiting == 1 else 'need'} you"
                * bool(self.waiting),
                WARN + STRONG,
            ),
            (
                f"{self.elsewhere} elsewhere: {key_for(self, 'inbox')}" if self.elsewhere else "",
                WARN,
            ),
        )
        today = "today " if width >= 100 else ""
        spent = line("   ", (today + self._spent, MUTED)) if self._spent else []
        right = line(activity, spent if cells(name + activity + spent) < width - 6 else [], " ")
        place, room = from_home(self._session.workspace.root), width - cells(name + right) - 2
        return spread(
            line(name, place if len(place) <= room else self._session.workspace.root.name),
            right,
            width,
        )

    def _banner(self, banner: Banner, width: int) -> list[Line]:
        hint = line("  ", (key_for(self, banner.action), HEADING), (f" {banner.does}", MUTED))
        first, *others = (line(" ", (headline(row, 400), banner.ink)) for row in banner.rows)
        return [cut(first, width - cells(hint) - 1) + hint, *(cut(row, width) for row in others)]
