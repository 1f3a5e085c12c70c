"""Keeps an eye on what the person should be told: banners, the bell, results, and time away."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline
from handrail.core.journal import overview
from handrail.core.journal.events import RunEnded
from handrail.core.settings.schema import ScreenSettings
from handrail.tui.base import BaseApp
from handrail.tui.render import words
from handrail.tui.render.theme import ACCENT, BAD, WARN, terminal_look
from handrail.tui.screens import away
from handrail.tui.screens.away import SEEN
from handrail.tui.terminal import outside
from handrail.tui.terminal.keys import keymap
from handrail.tui.terminal.textual_private import send
from handrail.tui.widgets.header import Banner

if TYPE_CHECKING:
    from handrail.core.reports.inbox import Inbox
    from handrail.tui.screens.board import BoardScreen

# Seconds between looks at things that change with no event.
SETTINGS_EVERY, TRUST_EVERY, ELSEWHERE_EVERY, DIAGNOSTICS_EVERY = 2, 6, 10, 30
AWAY_SECONDS = 300.0
AWAY_SHOWN_SECONDS = 60.0


class Watch:
    def __init__(self, screen: "BoardScreen") -> None:
        self._screen = screen
        self._session = screen.session
        self._journal = screen.session.journal
        self._announce = screen.header.announce
        self._look = self._session.settings.screen
        self._ticks = 0
        self._inbox: Inbox | None = None
        self._changed = True
        self._title = ""
        self._asked: set[str] | None = None
        self._ended = ""  # the latest end of a card since the last key
        self._heard = self._journal.position()
        self._command = overview.commands_after(self._journal, None)[0]
        self._noticed = self._journal.position()
        self._pending = {each.id for each in self._journal.pending_commands()}
        self._present_at = self._stored_at = time.time()
        self._back_at: float | None = None
        screen.away_since = self._journal.state(*SEEN)

    def sync(self) -> None:
        """Call when the journal has changed."""
        self._changed = True
        self._announce("journal", None)
        self._call_for_attention()
        self._report_commands()
        for notice in overview.workspace_notices(self._journal, self._noticed):
            self._noticed = notice.id
            if (level := notice.fact.level) in ("warning", "error"):
                self._screen.notify(
                    notice.fact.text, severity="error" if level == "error" else "warning"
                )

    def tick(self) -> None:
        """Call once a second."""
        if self._ticks % SETTINGS_EVERY == 0:
            self._look_at_settings()
        if self._ticks % TRUST_EVERY == 0:
            self._screen.look_at_trust()
        if self._ticks % ELSEWHERE_EVERY == 1:
            self._screen.run_worker(self._look_elsewhere(), group="elsewhere", exclusive=True)
        if self._changed or self._ticks % DIAGNOSTICS_EVERY == 0:
            self._screen.header.count_spending()
            self._screen.diagnose(afresh=True)
            self._look_back()
        self._ticks, self._changed = self._ticks + 1, False

    def trouble(self, error: HandrailError) -> None:
        self._announce("journal", Banner(str(error), BAD, "problem", "more"))

    def person_is_here(self) -> None:
        if self._ended:
            self._ended = ""
            self._set_title()
        self._present_at = now = time.time()
        self._back_at = self._back_at or now
        if now - self._back_at > AWAY_SHOWN_SECONDS:
            self._screen.end_away()
        if now - self._stored_at > AWAY_SECONDS:
            self._store_presence(now)

    def close(self) -> None:
        idle = time.time() - self._present_at > AWAY_SECONDS
        self._store_presence(self._present_at if idle else time.time())
        if self._title:
            send(self._screen.app, outside.RESTORE_TITLE)

    async def _look_elsewhere(self) -> None:
        header = self._screen.header
        if (waiting := await asyncio.to_thread(self._count_elsewhere)) != header.elsewhere:
            header.elsewhere = waiting
            header.redraw()

    def _count_elsewhere(self) -> int:
        from handrail.core.reports.inbox import Inbox

        self._inbox = self._inbox or Inbox()
        return sum(each.needs_you for each in self._inbox.boards(self._session.workspace.state))

    def _store_presence(self, at: float) -> None:
        self._stored_at = at
        with suppress(HandrailError):
            self._journal.transact(lambda tx: tx.set_state(*SEEN, at))

    def _look_back(self) -> None:
        """Sum up what happened while handrail was closed, or while no key was pressed."""
        idle = time.time() - self._present_at > AWAY_SECONDS
        if idle and (self._back_at or not self._screen.away_since):
            self._screen.away_since, self._back_at = self._present_at, None
            self._store_presence(self._present_at)
        if (since := self._screen.away_since) and (idle or not self._ticks):
            told = away.summary(self._journal, since)
            self._announce("away", Banner(told, ACCENT, "away", "details"))
            self._screen.greet(away.happened(self._journal, since))

    def _look_at_settings(self) -> None:
        from handrail.core.sandbox.status import sandbox_status

        session, settings = self._session, self._session.settings
        status = sandbox_status(settings)
        unboxed = f"No sandbox: {status.cause}\n\n{status.fix}" * (not status.works)
        unset = "No model is set up yet." * (not session.configured)
        wrong = session.settings_problem or _key_problem(settings.screen)
        self._announce("engine", Banner(session.engine_error, BAD, "problem", "more"))
        self._announce("settings", Banner(wrong, BAD, "problem", "more"))
        self._announce("sandbox", Banner(unboxed, WARN, "problem", "shows the fix"))
        self._announce("model", Banner(unset, WARN, "set_up", "sets one up"))
        app = self._screen.app
        if settings.screen != self._look and isinstance(app, BaseApp):
            self._look = look = settings.screen
            app.wear(terminal_look(look.theme, app.console.color_system, look.ascii))
            app.set_keymap(keymap(look.keys))

    def _call_for_attention(self) -> None:
        waiting, news = self._screen.approvals.waiting, self._endings()
        new = [each for each in waiting if self._asked is not None and each.id not in self._asked]
        self._asked = {each.id for each in waiting}
        self._ended = news[-1] if news else self._ended
        self._set_title()
        for approval in new[:1]:
            title = headline(self._journal.card(approval.card).title, 40)
            news.append(f"{title} asks: {headline(approval.question.description)}")
        if news and self._look.bell:
            send(self._screen.app, outside.alert_sequence("; ".join(news)))

    def _endings(self) -> list[str]:
        """The cards that have ended or got stuck since the last look, but for a talk in view."""
        journal, talk = self._journal, getattr(self._screen.app.screen, "talk", None)
        after, self._heard = self._heard, journal.position()
        ends = journal.events(kinds=[RunEnded], after=after, before=self._heard + 1)
        said = []
        for event in (each for each in ends if not (talk and talk.id == each.card)):
            from handrail.hands.notify import news

            if any(news(journal, event)):
                card = journal.card(str(event.card))
                verdict = words.verdict(card)
                said.append(f"{headline(card.title, 40)}: {headline(verdict.text, 60)}")
        return said

    def _set_title(self) -> None:
        waiting = self._screen.header.waiting
        name = f"handrail · {self._session.workspace.root.name}"
        title = " · ".join(
            filter(None, (f"({waiting}) needs you" * bool(waiting), self._ended, name))
        )
        if title != self._title:
            saved = outside.SAVE_TITLE * (not self._title)
            send(self._screen.app, saved + outside.title_sequence(title))
            self._title = title

    def _report_commands(self) -> None:
        """Say how the commands went that only an engine can carry out."""
        self._pending.update(overview.commands_after(self._journal, self._command))
        self._command = max([self._command, *self._pending])
        for command in map(self._journal.command, sorted(self._pending)):
            if command.done_at is None:
                continue
            self._pending.discard(command.id)
            if command.actor == self._session.actor:
                self._screen.command_ended(command)


def _key_problem(settings: ScreenSettings) -> str:
    if not settings.keys:
        return ""
    from handrail.tui.screens.key_list import key_problem

    return key_problem(tuple(settings.keys.items()))
