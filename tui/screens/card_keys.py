"""The keys that act on the selected card. Dialogs that take typing load when first opened."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from textual.binding import BindingType

from handrail.core.base.errors import Refused
from handrail.core.base.text import headline
from handrail.core.board import arranging, commands, hosts
from handrail.core.journal.records import ENDED, Card, Hold, Status
from handrail.tui.dialogs.dialog import Choice, Option, confirm
from handrail.tui.screens.layout import Layout
from handrail.tui.terminal import outside
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.widgets.detail import DOCUMENTS

_APPLIES: dict[str, Callable[[Card], bool]] = {
    "steer": lambda card: card.status not in ENDED and card.kind != "ask",
    "ask_for_more": lambda card: card.status in ENDED and card.kind != "ask",
    "reply": lambda card: card.kind == "ask",
    "make_card": lambda card: card.kind == "ask" and card.status in ENDED,
    "ask_about": lambda card: card.status in ENDED and card.kind != "ask",
    "start": lambda card: card.hold is Hold.PARKED,
    "resume": lambda card: card.status is Status.BLOCKED and card.hold is not Hold.APPROVAL,
    "pause": lambda card: card.status not in ENDED,
    "merge": lambda card: card.status is Status.REVIEW,
    "pull_request": lambda card: card.status is Status.REVIEW and bool(card.branch),
    "retry": lambda card: card.status in ENDED or card.hold in (Hold.FAILURES, Hold.PERSON),
    "cancel": lambda card: card.status not in ENDED,
    "archive": lambda card: card.status is not Status.ARCHIVED,
    "unflag": lambda card: card.needs_human,
    "prioritise": lambda card: card.status not in ENDED,
    **dict.fromkeys(("shell", "editor", "preview"), lambda card: bool(card.base)),
    **dict.fromkeys(("edit", "edit_card", "move", "reassign"), lambda card: True),
}
_MOVE_KEYS = {
    Status.BACKLOG: ("b", "Backlog", "park it"),
    Status.READY: ("r", "Ready", "work it"),
    Status.BLOCKED: ("n", "Needs you", "hold it for you"),
    Status.REVIEW: ("v", "Review", ""),
    Status.DONE: ("d", "Done", "accept it, merging nothing"),
    Status.ARCHIVED: ("x", "Archive", "put it away"),
}


class CardKeys(Layout):
    BINDING_GROUP_TITLE = "The selected card"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("exclamation_mark", "diagnostics", "See what is wrong, and act on it", "diagnose"),
        key("D", "doubts", "Read its doubts, and accept them or send it back", "doubts"),
        key("U", "unblock_hosts", "Allow the hosts that its sandbox refused", "allow host"),
        key("V", "address", "Hand new review comments and failed CI to the agent", "to agent"),
        key("P", "pull_request", "Open, update or merge a pull request"),
        key("m", "merge", "Merge, squash or accept", "merge"),
        key("s", "steer", "Send the agent a message", "steer"),
        key("s", "ask_for_more", "Ask an ended card for more", "more", name="steer"),
        key("s", "reply", "Go on with a conversation", "reply", name="steer"),
        key("ctrl+n", "make_card", "Make a task or a build of it", "make a task"),
        key("Y", "ask_about", "Ask about an ended card's work", "why"),
        key("p", "start", "Start a parked card", "start", name="pause"),
        key("p", "resume", "Let a waiting card go on", "resume", name="pause"),
        key("p", "pause", "Pause", "pause"),
        key("F", "unflag", "Take the flag down", "unflag"),
        key("e", "edit", "Edit a document, or the prompt", "edit"),
        key("E", "edit_card", "Edit title, checks and parents"),
        key("R", "retry", "Work the card again", "retry"),
        key("X", "cancel", "Cancel"),
        key("x", "archive", "Archive", "archive"),
        key("greater_than_sign,less_than_sign", "move", "Move to another column"),
        key("u", "undo", "Undo the last move"),
        key("plus,equals_sign", "prioritise(1)", "Raise the priority", name="raise_priority"),
        key("minus", "prioritise(-1)", "Lower the priority", name="lower_priority"),
        key("A", "reassign", "Give it to another model, agent or Hand"),
        key("o", "shell", "Open a shell in the card's tree"),
        key("O", "editor", "Open your editor in the card's tree"),
        key("v", "preview", "Preview the card's app, or stop"),
    ]

    @property
    def selected(self) -> Card:
        if (card := self.card) is None:
            raise Refused(f"No card is selected. {key_for(self, 'new')} makes one.")
        return card

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        tile = self.board.tile
        if action == "diagnostics":
            return bool(tile and tile.diagnostics)
        if action == "cancel" and tile and tile.merging:
            return True
        if action == "doubts":
            return bool(tile and any(not each.accepted_by for each in tile.doubts))
        if action == "address":
            return bool(tile and tile.unread)
        if action == "unblock_hosts":
            return bool(tile and tile.refused)
        if action == "preview" and self.header.banners("preview"):
            return True
        if action in _APPLIES:
            return tile is not None and _APPLIES[action](tile.card)
        return super().check_action(action, parameters)

    def command(self, command: Callable[..., Card], card: Card, *args: Any, **options: Any) -> Card:
        return self.journal.transact(command, self.session.actor, card.id, *args, **options)

    async def action_diagnostics(self) -> None:
        from handrail.tui.dialogs.diagnostics import diagnostics_menu

        self.diagnose(afresh=True)
        if (tile := self.board.tile) and tile.diagnostics:
            await self.app.push_screen(diagnostics_menu(self, tile))

    async def action_doubts(self) -> None:
        from handrail.tui.dialogs.doubts import doubts_menu

        menu = doubts_menu(self.app, self.journal, self.session.actor, self.selected)
        await self.app.push_screen(menu)

    async def action_unblock_hosts(self) -> None:
        card, actor = self.selected.id, self.session.actor
        options = [
            Option(host, partial(self.journal.transact, hosts.allow, actor, scope, [host]), "", to)
            for host in hosts.refused_hosts(self.journal, card)
            for scope, to in ((card, "for this card"), (None, "for every card"))
        ]
        text = "Its commands tried to reach these, and were refused. Choose one to allow it."
        await self.app.push_screen(Choice("Allow a host", options, text))

    async def action_merge(self) -> None:
        from handrail.tui.dialogs.review import merge_menu

        await self.app.push_screen(merge_menu(self, self.selected))

    async def action_pull_request(self) -> None:
        from handrail.tui.dialogs.pull_request import open_menu

        await open_menu(self, self.selected)

    def action_address(self) -> None:
        from handrail.tui.dialogs.review import request

        request(self, self.selected, "pr_address")

    async def action_steer(self) -> None:
        from handrail.tui.dialogs.card import steer_prompt

        await self.app.push_screen(steer_prompt(self, self.selected))

    async def action_ask_for_more(self) -> None:
        from handrail.tui.dialogs.card import more_prompt

        await self.app.push_screen(more_prompt(self, self.selected))

    async def open_talk(self, card: Card | None = None, about: Card | None = None) -> None:
        from handrail.tui.screens.talk import Talk

        await self.app.push_screen(Talk(self, card, about))

    async def action_reply(self) -> None:
        await self.open_talk(self.selected)

    async def action_ask_about(self) -> None:
        await self.open_talk(about=self.selected)

    async def action_make_card(self) -> None:
        from handrail.tui.dialogs.new_card import counted_prompt

        await self.app.push_screen(await counted_prompt(self, self.selected))

    async def action_open(self) -> None:
        await (self.action_reply() if self.selected.kind == "ask" else super().action_open())

    def action_resume(self) -> None:
        self.command(commands.resume, self.selected)

    action_start = action_resume

    def action_pause(self) -> None:
        self.command(commands.pause, self.selected)

    def action_unflag(self) -> None:
        self.command(arranging.unflag, self.selected)

    async def action_edit(self) -> None:
        from handrail.tui.dialogs.card import body_prompt

        card = self.selected
        edit_prompt = partial(self.app.push_screen, body_prompt(self, card))
        written = [name for name in DOCUMENTS if self.journal.document(card.id, name)]
        if self.detail.tab in written:
            self._edit_document(card, self.detail.tab)
        elif written:
            options = [
                Option(f"{name}.md", partial(self._edit_document, card, name), name[0])
                for name in written
            ]
            text = "It opens in your editor. The agent gets what you save at its next step."
            await self.app.push_screen(
                Choice("Edit", [*options, Option("the prompt", edit_prompt, "p")], text)
            )
        else:
            await edit_prompt()

    def _edit_document(self, card: Card, name: str) -> None:
        if card.folder is None:
            raise Refused(f"{card.id} has no folder of documents any more.")
        outside.open_editor(self.app, card.folder / f"{name}.md")

    async def action_edit_card(self) -> None:
        from handrail.tui.dialogs.card import details_form

        await self.app.push_screen(details_form(self, self.selected))

    async def action_retry(self) -> None:
        from handrail.tui.dialogs.card import retry_menu

        await self.app.push_screen(retry_menu(self, self.selected))

    async def action_cancel(self) -> None:
        card = self.selected
        if commands.pending_merge(self.journal, card.id):
            self.command(commands.cancel, card)
            return
        text = f"“{headline(card.title, 50)}” stops and goes to Review. Its work so far is kept."
        await self.app.push_screen(
            confirm("Cancel", text, "Cancel the card", partial(self.command, commands.cancel, card))
        )

    async def action_archive(self) -> None:
        card = self.selected
        archive = partial(self._move, card, Status.ARCHIVED)
        if card.run is None:
            archive()
        else:
            text = f"“{headline(card.title, 50)}” is being worked on. Archiving stops that."
            await self.app.push_screen(confirm("Archive", text, "Stop it and archive", archive))

    async def action_move(self) -> None:
        card = self.selected
        options = [
            Option(name, partial(self._move, card, status), letter, detail)
            for status, (letter, name, detail) in _MOVE_KEYS.items()
            if status in arranging.moves(card)
        ]
        await self.app.push_screen(Choice(f"Move “{headline(card.title, 50)}” to", options))

    def _move(self, card: Card, status: Status) -> None:
        self.command(arranging.move, card, status)
        self.notify(f"Moved to {_MOVE_KEYS[status][1]}. {key_for(self, 'undo')} undoes it.")

    def action_undo(self) -> None:
        card = self.journal.transact(arranging.undo, self.session.actor)
        self.select(card.id)
        self.notify(f"“{headline(card.title, 50)}” is back in {card.status}.")

    def action_prioritise(self, step: int) -> None:
        self.command(arranging.prioritise, self.selected, self.selected.priority + step)

    async def action_reassign(self) -> None:
        from handrail.tui.dialogs.card import reassign_form

        await self.app.push_screen(reassign_form(self, self.selected))

    def action_shell(self) -> None:
        from handrail.tui.dialogs.review import in_tree

        in_tree(self, self.selected, lambda tree: outside.open_shell(self.app, tree))

    def action_editor(self) -> None:
        from handrail.tui.dialogs.review import in_tree

        in_tree(self, self.selected, lambda tree: outside.open_editor(self.app, tree))

    def action_preview(self) -> None:
        from handrail.tui.dialogs.review import toggle_preview

        toggle_preview(self, self.selected)
