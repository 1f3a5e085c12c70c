"""A conversation: the log of an `ask` card, with the reply box under it."""

from collections.abc import Iterable
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from handrail.core.agent.attachments import Attachment, attach
from handrail.core.base.text import headline
from handrail.core.board import commands
from handrail.core.journal.records import ENDED, Card, Hold, Outcome, Status
from handrail.core.journal.transaction import Transaction
from handrail.tui.dialogs.new_card import counted_prompt
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt
from handrail.tui.render.line import Line, line, paragraphs, rule
from handrail.tui.render.theme import ACCENT, HEADING, MUTED, WARN
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.widgets.lines import Note
from handrail.tui.widgets.log.view import LogView

_OF_WORKSPACE = "It reads your files as they are now, and changes nothing. Secrets are hidden."
_OF_CARD = "It reads the card's work and what its agent did. The card stays as it is."


class Answers(LogView):
    def way_to_end(self) -> Line:
        """In the reply box, the log's own key would be typed."""
        read_on = line((key_for(self, "read_on"), HEADING), (" reads on", MUTED))
        return super().way_to_end() if self.has_focus else read_on


class Talk(Prompt):
    """Goes on with `card`, or begins one with its first question, which may be `about` another."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("ctrl+n", "make_card", "Make a task or a build of it", "make a task", priority=True),
        key("ctrl+x", "stop_answer", "Stop the answer", "stop", priority=True),
        key("pageup", "read_back", "Scroll the text up", "scroll", priority=True),
        key("pagedown", "read_on", "Scroll the text down", priority=True),
        key("up", "earlier", "Bring back an earlier text", priority=True),
        key("shift+tab", "to_log", "Go into the answers", priority=True),
        key(
            "shift+tab", "to_box", "Go back to the reply box", "reply", priority=True, name="to_log"
        ),
    ]

    def __init__(self, board: Opener, card: Card | None = None, about: Card | None = None) -> None:
        named = card or about
        title = (
            "Ask" + " about" * bool(about) + (f" “{headline(named.title, 50)}”" if named else "")
        )
        super().__init__(
            title,
            self._ask,
            placeholder="Ask. @ or a pasted path attaches a file.",
            journal=board.journal,
            working="Checking the endpoint…",
            files=self._take,
        )
        self.talk = card
        self._board = board
        self._about = about
        self._named: list[Attachment] = []
        self._sent = ""
        self._log = Answers(board.journal)
        self._opening = Note(self._opening_lines, id="opening")
        self._rule = Note(self._rule_lines)

    def parts(self) -> Iterable[Widget]:
        self._log.display, self._opening.display = bool(self.talk), not self.talk
        yield from (self._opening, self._log, self._rule, *super().parts())

    def on_mount(self) -> None:
        self.sync()

    def first_focus(self) -> Widget:
        return self._editor

    def sync(self) -> None:
        if self.talk and (card := self._board.journal.find_card(self.talk.id)):
            was, self.talk = self.talk, card
            self._log.display, self._opening.display = True, False
            self._log.show(card.id)
            self.stream()
            self._rule.reload()
            if was.status is not card.status:
                self.refresh_bindings()

    def stream(self) -> None:
        if self.talk:
            self._log.sync(working=self.talk.run is not None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        answering = self.talk is not None and self.talk.status in (Status.READY, Status.RUNNING)
        match action:
            case "make_card":
                return self.talk is not None and not answering
            case "stop_answer":
                return answering
            case "send":
                return self.focused is self._editor
            case "read_on" | "read_back" | "to_log":
                return self.talk is not None and self.focused is self._editor
            case "to_box":
                return self.focused is self._log
        return super().check_action(action, parameters)

    def action_read_on(self) -> None:
        self._log.action_next_page()

    def action_read_back(self) -> None:
        self._log.action_previous_page()

    def action_to_log(self) -> None:
        self.focus_next()

    action_to_box = action_to_log

    def action_stop_answer(self) -> None:
        if self.talk:
            self._board.command(commands.pause, self.talk)

    async def action_make_card(self) -> None:
        before = self._board.card

        def leave_for_the_card(_: None) -> None:
            if (now := self._board.card) and not (before and before.id == now.id):
                self.action_close()

        form = await counted_prompt(self._board, self.talk, self._editor.text)
        await self.app.push_screen(form, leave_for_the_card)

    def submitted(self) -> None:
        self.remember(self._sent)
        self._editor.text = self._editor.text.removeprefix(self._sent)  # More may have been typed.
        self._editor.move_cursor(self._editor.document.end)
        self._history[-1:] = [self._sent, ""]
        self._place = len(self._history) - 1
        self._show()
        self.sync()
        self._log.action_bottom()
        self.refresh_bindings()

    def _take(self, files: list[Attachment]) -> None:
        self._named = files

    def _ask(self, text: str) -> object:
        self._sent, actor = text, self._board.session.actor

        def say(tx: Transaction, card: str) -> None:
            attach(tx, actor, card, self._named)
            commands.say(tx, actor, card, text)

        return self._board.journal.transact(say, self.talk.id) if self.talk else self._begin(text)

    async def _begin(self, text: str) -> None:
        params = {"about": self._about.id} if self._about else {}
        self.talk = await self._board.session.create("ask", text, params=params, files=self._named)
        self._board.select(self.talk.id)

    def _opening_lines(self, width: int) -> list[Line]:
        return paragraphs(_OF_CARD if self._about else _OF_WORKSPACE, width, MUTED)

    def _rule_lines(self, width: int) -> list[Line]:
        card = self.talk
        if card is None or card.outcome is Outcome.FINISHED:
            return [rule([], width)]
        if card.hold is Hold.APPROVAL:
            said = line(("waits for an approval, on the board", WARN))
        elif card.status in (*ENDED, Status.BLOCKED, Status.BACKLOG):
            said = line(("stopped: a message lets it go on", WARN))
        else:
            said = line(("answering", ACCENT))
        return [rule(said, width)]
