"""The Hands screen: each Hand's state and history, and the keys that run and set it."""

import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.screen import Screen

from handrail.core.base import trust
from handrail.core.base.errors import Refused
from handrail.core.journal.records import Card
from handrail.core.settings.load import kept
from handrail.hands import cards, choices, runs
from handrail.hands.catalog import Catalog, Entry
from handrail.hands.overview import Overview, State, overview
from handrail.hands.readiness import require_ready, served_tools
from handrail.hands.scaffold import scaffold
from handrail.hands.source import MANIFEST, entries
from handrail.tui.dialogs.dialog import Choice, Option, Page, confirm, errors_shown
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.hands_form import settings_form
from handrail.tui.render.hand_words import clock
from handrail.tui.render.line import Line, dotted, line, rule, spread
from handrail.tui.render.theme import HEADING, MUTED, STRONG, WARN
from handrail.tui.runtime.session import Session
from handrail.tui.runtime.threads import in_thread
from handrail.tui.screens.hands_panes import About, HandList, History, RunView, run_lines
from handrail.tui.terminal.keys import key
from handrail.tui.terminal.outside import open_editor
from handrail.tui.widgets.footer import KeyBar
from handrail.tui.widgets.lines import Note

if TYPE_CHECKING:
    from handrail.core.tools.mcp import Listing

# The Hands' files are not in the journal, so nothing else says that they have changed.
REFRESH_SECONDS = 2.0
HISTORY = 200


class HandsScreen(Screen[str | None], inherit_bindings=False):
    """Ends with the card that the board is to select, if any."""

    CSS_PATH = Path(__file__).with_suffix(".tcss")
    AUTO_FOCUS = "HandList"

    BINDINGS: ClassVar[list[BindingType]] = [
        key("r", "run_hand", "Run this Hand now", "run"),
        key("space", "switch_hand_on", "Let its schedule and triggers start it", "on"),
        key("space", "switch_hand_off", "Run it only by hand", "off"),
        key("T", "trust_hand", "Trust this Hand's files as they are", "trust"),
        key("s", "set_hand", "Change its settings", "settings"),
        key("enter", "read_run", "Read what this run said and made", "output"),
        key("b", "show_run", "Show this run on the board", "card"),
        key("d", "rehearse_hand", "See what it would do, changing nothing", "dry run"),
        key("e", "edit_hand", "Edit its files", "edit"),
        key("n", "new_hand", "Write a new Hand", "new"),
        key("tab,right,l", "app.focus_next", "Go to the next pane", name="next_part"),
        key(
            "shift+tab,left,h", "app.focus_previous", "Go to the pane before", name="previous_part"
        ),
        key("escape,q,H", "close", "Back to the board", "back"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._catalog = Catalog(session.workspace)
        self._listing: Listing | None = None
        self._listed_for: object = None
        self._list = HandList(self._show_chosen)
        self._about = About(session.journal)
        self._history = History(session.journal, lambda: self._view.show(self._run))
        self._view = RunView(session.journal)

    def compose(self) -> ComposeResult:
        yield Note(self._title)
        yield Note(self._list.heading)
        yield self._list
        with Container(id="detail"):
            with Vertical(id="about"):
                yield Note(self._about_rule)
                yield self._about
            with Vertical(id="runs"):
                yield Note(lambda width: [rule(line(("Runs", STRONG)), width)])
                yield self._history
                with Vertical(id="output"):
                    yield Note(self._output_rule)
                    yield self._view
        yield KeyBar()

    def on_mount(self) -> None:
        self.sync()
        self.set_interval(REFRESH_SECONDS, self.sync)

    def on_screen_resume(self) -> None:
        self.sync()

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= 120, "-wide")
        self.set_class(event.size.height >= 36, "-tall")

    def sync(self) -> None:
        """Read the Hands' files and the journal again."""
        session, was, found = self._session, self._chosen, self._catalog.entries()
        self._list_served_tools(found)
        journal, settings, now = session.journal, session.settings, time.time()
        hands = [overview(journal, each, settings, self._listing, now) for each in found]
        if hands != self._list.hands:
            self._list.hands = hands
            self._choose(was.entry.name if was else "")
            self._list.refresh(layout=True)
        self._list.reload()
        self._show_chosen()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        found = self._chosen
        loaded = found is not None and found.hand is not None
        active = found is not None and found.on and not found.paused
        applies = {
            "switch_hand_on": loaded and not active,
            "switch_hand_off": active,
            "trust_hand": found is not None and not found.trusted,
            "read_run": self._run is not None,
            "show_run": self._run is not None,
        }
        needs_hand = action in ("run_hand", "rehearse_hand", "set_hand")
        return loaded if needs_hand else applies.get(action, True)

    def action_run_hand(self) -> None:
        self.run_worker(self._start(self._entry, runs.by_hand()))

    def action_rehearse_hand(self) -> None:
        self.run_worker(self._start(self._entry, runs.by_hand(dry_run=True)))

    def action_switch_hand_on(self) -> None:
        self._switch(True)

    def action_switch_hand_off(self) -> None:
        self._switch(False)

    async def action_set_hand(self) -> None:
        await self.app.push_screen(settings_form(self._session, self._entry))

    async def action_trust_hand(self) -> None:
        workspace, entry = self._session.workspace, self._entry
        folder = entry.manifest.parent
        grant = partial(trust.grant, workspace, [folder])
        text = f"It may then run by itself, with the tools that it declares. Read {folder} first."
        await self.app.push_screen(confirm(f"Trust {entry.name}?", text, "Trust it", grant))

    async def action_edit_hand(self) -> None:
        entry = self._entry
        note = "It is bundled. You edit a copy in hands/, which takes its place in this workspace."
        options = [
            Option(file, partial(self._edit, entry, file), letter, detail)
            for letter, file, detail in (
                ("h", MANIFEST, "schedule, tools, gates and output"),
                ("s", "SYSTEM.md", "its instructions"),
            )
        ]
        text = note if entry.origin == "bundled" else ""
        await self.app.push_screen(Choice(f"Edit {entry.name}", options, text))

    async def action_new_hand(self) -> None:
        def write(values: dict[str, str]) -> None:
            folder = scaffold(self._session.workspace, values["name"])
            self.sync()
            self._choose(values["name"])
            self.notify(f"Wrote {folder}. It is off until you switch it on.")

        await self.app.push_screen(Form("New Hand", [Field("name", "Name")], write))

    async def action_read_run(self) -> None:
        if card := self._run:
            title = f"{card.title}, {clock(card.created_at, time.time())}"
            await self.app.push_screen(Page(title, partial(run_lines, self._session.journal, card)))

    def action_show_run(self) -> None:
        self.dismiss(self._run.id if self._run else None)

    def action_close(self) -> None:
        self.dismiss(None)

    @property
    def _chosen(self) -> Overview | None:
        hands = self._list.hands
        return hands[min(self._list.cursor, len(hands) - 1)] if hands else None

    @property
    def _entry(self) -> Entry:
        if self._chosen is None:
            raise Refused("There is no Hand here. Write one first.")
        return self._chosen.entry

    @property
    def _run(self) -> Card | None:
        return next(iter(self._history.cards[self._history.cursor :]), None)

    def _choose(self, name: str) -> None:
        names = [each.entry.name for each in self._list.hands]
        self._list.cursor = names.index(name) if name in names else 0

    def _show_chosen(self) -> None:
        found, about, history = self._chosen, self._about, self._history
        if found is None:
            return
        if about.found is None or about.found.entry.name != found.entry.name:
            about.top = history.top = history.cursor = 0
        if about.found != found:
            about.found = found
            about.refresh(layout=True)
            self.refresh_bindings()
        history.cards = cards.history(self._session.journal, found.entry.name, HISTORY)
        self._view.show(self._run)
        for pane in (about, history, *self.query(Note)):
            pane.reload()

    def _switch(self, on: bool) -> None:
        self._session.journal.transact(choices.switch, self._session.actor, self._entry, on)
        self.sync()

    async def _start(self, entry: Entry, occurrence: runs.Occurrence) -> None:
        session = self._session
        with errors_shown(self):
            hand, settings = choices.configured(session.journal, entry), session.settings_with(None)
            await in_thread(partial(require_ready, entry, hand, session.workspace, settings))
            session.journal.transact(
                runs.start, session.actor, hand.name, occurrence, kept(settings)
            )
            self.sync()

    def _edit(self, entry: Entry, file: str) -> None:
        workspace, bundled = self._session.workspace, entry.origin == "bundled"
        folder = scaffold(workspace, entry.name) if bundled else entry.manifest.parent
        with trust.keeping(workspace, folder):
            open_editor(self.app, entries(folder).get(file.lower(), folder / file))
        self.sync()

    def _list_served_tools(self, found: list[Entry]) -> None:
        workspace, settings = self._session.workspace, self._session.settings
        hands = [each.hand for each in found if each.hand]

        async def fetch() -> None:
            self._listing = await in_thread(partial(served_tools, hands, workspace, settings))
            self.sync()

        wanted = settings.mcp, {tool for hand in hands for tool in hand.tools}
        if wanted != self._listed_for:
            self._listed_for, self._listing = wanted, None
            if settings.mcp:
                self.run_worker(fetch(), group="mcp", exclusive=True)

    def _title(self, width: int) -> list[Line]:
        hands = self._list.hands
        states = Counter(each.state for each in hands)
        counts = dotted(
            (f"{sum(each.on for each in hands)} of {len(hands)} on", MUTED),
            f"{states[State.RUNNING]} running" * bool(states[State.RUNNING]),
            (f"{states[State.WAITING]} waiting" * bool(states[State.WAITING]), WARN),
        )
        return [spread(line(" ", ("handrail", HEADING), "  Hands"), line(counts, " "), width)]

    def _output_rule(self, width: int) -> list[Line]:
        return [rule(line(("Output", STRONG)), width)] if self._run else []

    def _about_rule(self, width: int) -> list[Line]:
        found = self._chosen
        title = (
            line((found.entry.name, STRONG), (f"  {found.entry.origin}", MUTED)) if found else []
        )
        return [rule(title, width)]
