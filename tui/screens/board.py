"""The main screen, with the keys that are about the whole workspace."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from handrail.core.base.errors import JournalError
from handrail.core.base.text import clip, headline, visible
from handrail.core.board import commands, hosts
from handrail.core.journal.records import Card, Command, Rule
from handrail.tui.dialogs.dialog import Choice, Option, Page, confirm, showing_errors
from handrail.tui.render import words
from handrail.tui.render.theme import WARN
from handrail.tui.screens import away
from handrail.tui.screens.card_keys import CardKeys
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.widgets.header import Banner


class BoardScreen(CardKeys):
    BINDING_GROUP_TITLE = "The workspace"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("n", "new", "Make a new card", "new"),
        key("C", "ask", "Ask about the code", "ask"),
        key("number_sign", "issues", "Make a card of an issue"),
        key("B", "inbox", "See what waits in every workspace"),
        key("H", "hands", "Show the Hands"),
        key("L", "rules", "List and revoke saved approvals, or allow a host"),
        key("w", "away", "See what happened while away"),
        key("W", "problem", "Read the header's warning in full"),
        key("T", "trust", "Trust this workspace"),
        key("I", "init", "Find how to install and test this project"),
        key("S", "set_up", "Set up the endpoint and model"),
        key("M", "agents", "Choose another maker's agent, or log one in"),
        key("q,ctrl+c,ctrl+q", "quit", "Quit", "quit"),
    ]

    away_since: float | None = None
    _greeted: frozenset[str] = frozenset()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("away", "problem", "trust"):
            return bool(self.header.banners(action))
        return super().check_action(action, parameters)

    def look_at_trust(self) -> None:
        held = "; ".join(self.session.untrusted())
        warnings = (self.session.destinations, held and f"Held back until you trust it: {held}")
        text = "\n".join(filter(None, warnings))
        self.header.announce("trust", Banner(text, WARN, "trust", "to trust"))

    def end_away(self) -> None:
        self.away_since = None
        self.header.announce("away", None)

    def command_ended(self, command: Command) -> None:
        if command.error:
            from handrail.tui.dialogs.review import can_hand_over

            action = "pull_request" if command.kind == "pr" else "merge"
            more = f"\n{key_for(self, action)} can hand this to the agent."
            self.notify(clip(command.error, 500) + more * can_hand_over(command), severity="error")
        elif text := command.result.get("text"):
            self.notify(text)

    async def action_new(self) -> None:
        from handrail.tui.dialogs.new_card import counted_prompt

        if self.session.configured:
            await self.app.push_screen(await counted_prompt(self))
        else:
            await self.action_set_up()

    async def action_ask(self) -> None:
        await (self.open_talk() if self.session.configured else self.action_set_up())

    async def action_set_up(self) -> None:
        from handrail.tui.dialogs.agents import set_up_dialog

        await self.app.push_screen(set_up_dialog(self))

    async def action_agents(self) -> None:
        from handrail.tui.dialogs.agents import agents_menu

        await self.app.push_screen(agents_menu(self))

    def action_issues(self) -> None:
        from handrail.tui.dialogs.pull_request import pick_issue

        self.notify("Asking the forge for its issues…", timeout=2)
        picking = showing_errors(self, partial(pick_issue, self))
        self.run_worker(picking, group="issues", exclusive=True)

    async def action_inbox(self) -> None:
        from handrail.tui.screens.inbox import InboxScreen

        await self.app.push_screen(InboxScreen(self))

    async def action_hands(self) -> None:
        from handrail.tui.screens.hands import HandsScreen

        def back(card: str | None) -> None:
            if card:
                self.select(card)

        await self.app.push_screen(HandsScreen(self.session), back)

    async def action_rules(self) -> None:
        options = [
            Option(
                f"{rule.action}: {visible(rule.pattern)}".replace("\n", "; "),
                partial(self._revoke, rule),
                detail=f"{rule.card or 'every card'}, by {rule.actor}",
            )
            for rule in self.journal.rules()
        ]
        none = "No approval is saved. The approvals pane saves one for a card, or for always."
        text = "These are allowed without asking. Choose one to revoke it." if options else none
        options.append(Option("Allow a host…", self._allow_host, "h", "for downloads"))
        await self.app.push_screen(Choice("Rules", options, text))

    async def _allow_host(self) -> None:
        from handrail.core.sandbox.mirrors import checked_host
        from handrail.tui.dialogs.form import Field, Form

        def allow(values: dict[str, str]) -> None:
            named = [checked_host(values["host"])]
            self.journal.transact(hosts.allow, self.session.actor, None, named)

        field = Field("host", "Host", hint="a name, NAME:PORT or a URL")
        await self.app.push_screen(Form("Allow a host for every card", [field], allow))

    async def action_init(self) -> None:
        from handrail.tui.dialogs.new_card import init_form

        await self.app.push_screen(init_form(self))

    async def _revoke(self, rule: Rule) -> None:
        revoke = partial(self.journal.transact, commands.revoke, self.session.actor, rule.id)
        text = f"{rule.action} asks again for:\n\n{visible(rule.pattern)}"
        await self.app.push_screen(confirm("Revoke the rule", text, "Revoke it", revoke))

    def greet(self, cards: Sequence[Card]) -> None:
        """Have the cards that ended while the person was away open on their summary."""
        if fresh := {each.id for each in cards if each.outcome} - self._greeted:
            self._greeted = self._greeted | fresh
            self.detail.unread |= fresh
            self._selection_moved()

    async def action_away(self) -> None:
        options = [
            Option(
                f"{words.verdict(card).mark} {headline(card.title, 32)}",
                partial(self._sum_up, card),
                detail=away.outcome(card),
            )
            for card in away.happened(self.journal, self.away_since or 0)
        ]
        self.end_away()
        await self.app.push_screen(Choice("While you were away", options))

    async def _sum_up(self, card: Card) -> None:
        self.select(card.id)
        if card.outcome:
            self.detail.unread.add(card.id)
            if self.detail.tab != "card":
                await self.show_tab("card")
            await self.action_open()

    async def action_problem(self) -> None:
        text = "\n\n".join(banner.text for banner in self.header.banners("problem"))
        again = Option("Start the engine again", self.session.start_engine, "y")
        stopped = self.session.engine_error
        await self.app.push_screen(
            Choice("Warning", [again], text) if stopped else Page("Warning", text)
        )

    async def action_trust(self) -> None:
        def trust() -> None:
            self.session.trust()
            self.look_at_trust()

        listed = (self.session.destinations, *self.session.untrusted())
        held = "\n".join(f"  {each}" for each in listed if each)
        text = (
            "These can start programs, run on a schedule, loosen the sandbox or send your key "
            f"elsewhere. Read them first if you did not write them.\n\n{held}"
        )
        await self.app.push_screen(
            confirm("Trust this workspace?", text, "Trust them as they are now", trust)
        )

    async def action_quit(self) -> None:
        try:
            working = self.session.working()
        except JournalError:  # Nothing can go on without the journal, and quitting must work.
            working = []
        if working:
            from handrail.tui.dialogs.leaving import leaving_menu

            await self.app.push_screen(leaving_menu(self.app, self.session, working))
        else:
            self.app.exit()
