"""The approvals pane: exactly what is asked, and the keys that answer."""

import time
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from handrail.core.base.text import clip, count, visible
from handrail.core.board import commands
from handrail.core.journal.records import Approval, Question
from handrail.core.journal.transaction import Journal
from handrail.tui.dialogs.dialog import confirm
from handrail.tui.render import words
from handrail.tui.render.line import Line, cut, flow, line, paragraphs, rule, verbatim, wrap
from handrail.tui.render.theme import ACCENT, CODE, FAINT, HEADING, MUTED, STRONG, WARN
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.terminal.textual_private import bind_first, bindings_in_reach
from handrail.tui.widgets.lines import Lines

PREVIEW_LIMIT = 200_000
TITLE_CELLS = 24  # with less room beside what it wants, a title gets its own line
# An approval that takes the place of the one being read cannot be answered for this long.
SETTLE_SECONDS = 0.7

_WANTS = {
    "tool": "wants to use {action}",
    "network": "wants the network for {action}",
    "install": "wants to install the project's packages",
    "gate": "waits at its gate: {action}",
    "question": "has a question",
    "budget": "has reached a budget",
    "stop": "waits for your go-ahead",
    "plan": "has a plan",
    "conflict": "met your edit",
    "waiver": "asks to waive a check",
}
_HINTS = {
    "approve": "approve",
    "reject": "reject",
    "edit_approval": "edit",
    "approve_for_card": "for this card",
    "approve_always": "always",
    "stop_countdown": "stop the clock",
}


class Approvals(Lines):
    # The pane shows its answers itself, so they are not repeated in the footer.
    BINDINGS: ClassVar[list[BindingType]] = [
        key("y", "approve", "Approve once, or answer"),
        key("r", "reject", "Reject, with a reason"),
        key("e", "edit_approval", "Edit, then approve"),
        key("c", "approve_for_card", "Approve the like for this card"),
        key("A", "approve_always", "Approve the like always"),
        key("t", "stop_countdown", "Stop the countdown"),
        key("right,l", "turn(1)", "Go to the next approval", "next", name="next_approval"),
        key("left,h", "turn(-1)", "Go to the approval before", name="previous_approval"),
    ]

    def __init__(self, journal: Journal, actor: str, turned: Callable[[], None]) -> None:
        """`turned` is called when the person has answered an approval, or gone to another."""
        super().__init__(id="approvals")
        self.waiting: list[Approval] = []
        self.current: Approval | None = None
        self._journal = journal
        self._actor = actor
        self._turned = turned
        self._settled_at = 0.0
        for number in range(1, 10):
            bind_first(self, str(number), f"choose({number})")

    @property
    def page(self) -> int:
        return max(1, self.size.height - 1 - len(self._foot(self.size.width - 2)))

    def height_at(self, width: int) -> int:
        """The lines it takes to show everything."""
        rows = self.rows if self._rows_width == width - 2 else self.lines(width - 2)
        return 1 + len(rows) + len(self._foot(width - 2))

    def sync(self, *, answered: bool = False) -> None:
        waiting = self._journal.open_approvals()
        if waiting == self.waiting:
            return
        was, self.waiting = self.current, waiting
        kept = next((each for each in waiting if was and each.id == was.id), None)
        if was and not kept and not answered:
            self._settled_at = time.monotonic() + SETTLE_SECONDS
        self.turn_to(kept or next(iter(waiting), None))

    def turn_to(self, approval: Approval | None) -> None:
        if not (approval and self.current and approval.id == self.current.id):
            self.top = 0
        self.current = approval
        self.reload()
        self.refresh_bindings()

    def answering_keys(self) -> list[str]:
        """The keys that come to this pane, answer in it or leave it."""
        own = (*_HINTS, "approvals", "back", "next_pane", "previous_pane")
        return [each.key for _, each in bindings_in_reach(self.screen) if each.id in own]

    def tick(self) -> None:
        if self.current and self.current.deadline:
            self.redraw()

    def lines(self, width: int) -> list[Line]:
        if self.current is None:
            return paragraphs(
                f"Nothing waits for you. {key_for(self, 'back')} leaves.", width, MUTED
            )
        question, card = self.current.question, self._journal.find_card(self.current.card)
        wants = _WANTS.get(question.kind, "asks for {action}").format(action=question.action)
        room = width - len(wants) - 1
        title = cut(
            line((card.title if card else "", STRONG)), room if room >= TITLE_CELLS else width
        )
        return [*wrap(line(title, " ", wants), width), *_asked(question, width)]

    def draw(self, width: int, height: int) -> list[Line]:
        place = self.waiting.index(self.current) + 1 if self.current else 0
        tally = f" {place} of {len(self.waiting)}" if len(self.waiting) > 1 else ""
        ink = HEADING if self.has_focus else WARN + STRONG if self.waiting else MUTED
        enter = line("  ", (key_for(self, "approvals"), HEADING), (" to answer", MUTED))
        title = line((f"Approvals{tally}", ink), [] if self.has_focus else enter)
        head = rule(title, width, ACCENT if self.has_focus else FAINT)
        body = super().draw(width, self.page)
        hidden = len(self.rows) - self.top - self.page
        more = line((f"↓ {count(hidden, 'more line')}", WARN)) if hidden > 0 else []
        return [head, *body, line(" ", more), *self._foot(width - 2)[1:]]

    def _foot(self, width: int) -> list[Line]:
        """A line that is kept for saying what is out of view, then the clock and the keys."""
        if self.current is None:
            return [[]]
        lines: list[Line] = [[]]
        if deadline := self.current.deadline:
            left = words.countdown(deadline - time.time())
            lines.append(line((f" Approves itself in {left}", WARN)))
        hints = {each: said for each, said in _HINTS.items() if self.check_action(each, ())}
        if self.current.question.kind == "question":
            hints |= {"approve": "answer", "reject": "decline"}
        elif self.current.question.kind == "plan":
            hints |= {"reject": "say what to change"}
        keys = [
            line((key_for(self, action), HEADING), (f" {said}", MUTED))
            for action, said in hints.items()
            if self.has_focus
        ]
        if keys and (choices := self.current.question.choices):
            keys.insert(0, line((f"1–{len(choices)}", HEADING), (" choose", MUTED)))
        return lines + [line(" ", each) for each in flow(keys, width)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        asked = self.current
        match action:
            case "approve" | "reject":
                return asked is not None
            case "edit_approval":
                return asked is not None and asked.question.editable is not None
            case "approve_for_card" | "approve_always":
                return asked is not None and asked.question.rule is not None
            case "stop_countdown":
                return asked is not None and asked.deadline is not None
            case "choose":
                return asked is not None and parameters[0] in range(len(asked.question.choices) + 1)
            case "turn":
                return len(self.waiting) > 1
        return True

    async def action_approve(self) -> None:
        if not (asked := self._settled()):
            return
        if asked.question.kind == "question":
            answer = partial(self._answer, commands.approve, asked)
            await self._type("Answer", answer, lead=asked.question.description, card=asked.card)
        else:
            self._answer(commands.approve, asked)

    def action_choose(self, number: int) -> None:
        if asked := self._settled():
            self._answer(commands.approve, asked, asked.question.choices[number - 1])

    def _settled(self) -> Approval | None:
        if self.current and time.monotonic() < self._settled_at:
            self.notify("That one was answered elsewhere. This is another: read it first.")
            return None
        return self.current

    async def action_reject(self) -> None:
        if asked := self.current:
            reject = partial(self._answer, commands.reject, asked)
            title, hint = "Reject", "The agent reads your reason. It may be empty."
            if asked.question.kind == "plan":
                title, hint = "Answer the plan", "It makes another. With no text, the card ends."
            await self._type(title, reject, hint=hint, card=asked.card)

    async def action_edit_approval(self) -> None:
        if asked := self.current:
            shown = visible(asked.question.editable or "")

            def approve(text: str) -> None:
                commands.checked_text(text, "text")
                unchanged = text == shown
                self._answer(commands.approve, asked, edited=None if unchanged else text)

            is_plan = asked.question.kind == "plan"
            hint = "Its `check` blocks bind the work." if is_plan else "What you send is what runs."
            await self._type("Edit, then approve", approve, shown, hint)

    async def action_approve_for_card(self) -> None:
        await self._save_rule("card", "For this card")

    async def action_approve_always(self) -> None:
        await self._save_rule("always", "For every card in this workspace")

    async def _save_rule(self, scope: commands.Scope, reach: str) -> None:
        if not (asked := self.current):
            return
        question = asked.question
        undo = f"{key_for(self, 'rules')} lists the rules, and revokes them."

        def text(width: int) -> list[Line]:
            return [
                *paragraphs(
                    f"{reach}, allow {question.action} without asking when it matches:", width
                ),
                [],
                *verbatim(_exactly(question.rule or ""), width, CODE, line("  ")),
                [],
                *paragraphs(undo, width, MUTED),
            ]

        save = partial(self._answer, commands.approve, asked, scope=scope)
        await self.app.push_screen(confirm("Save a rule", text, "Save it and approve", save))

    def action_stop_countdown(self) -> None:
        if self.current:
            self._journal.transact(commands.stop_countdown, self._actor, self.current.id)
            self.sync()

    def action_turn(self, step: int) -> None:
        if self.current:
            place = self.waiting.index(self.current) + step
            self.turn_to(self.waiting[place % len(self.waiting)])
            self._turned()

    async def _type(
        self,
        title: str,
        submit: Callable[[str], None],
        text: str = "",
        hint: str = "",
        lead: str = "",
        card: str = "",
    ) -> None:
        """What is typed for a `card`'s agent can name files."""
        from handrail.tui.dialogs.prompt import Prompt, attaching

        journal, files = (self._journal, attaching(self._journal, card)) if card else (None, None)
        prompt = Prompt(title, submit, text, hint, lead=lead, journal=journal, files=files)
        await self.app.push_screen(prompt)

    def _answer(
        self, command: Callable[..., Approval], asked: Approval, text: str = "", **how: object
    ) -> None:
        self._journal.transact(command, self._actor, asked.id, text, **how)
        self.sync(answered=True)
        self._turned()


def _asked(question: Question, width: int) -> list[Line]:
    from handrail.tui.render.markup import code_lines, hunks, markdown

    described = _exactly(question.description)
    if question.kind in ("tool", "network", "install"):
        lines = verbatim(described, width, CODE, line(("│ ", FAINT)))
    else:
        lines = paragraphs(described, width)
    for number, choice in enumerate(question.choices, 1):
        lines += paragraphs(_exactly(choice), width, None, (f"{number}  ", HEADING))
    if not question.preview:
        return lines
    preview = _exactly(clip(question.preview, PREVIEW_LIMIT))
    # What leaves the machine is shown as it is written, because rendering would hide links.
    if question.syntax == "markdown" and question.kind in ("stop", "plan"):
        return [*lines, [], *markdown(preview, width)]
    if question.syntax == "diff":
        return [*lines, *code_lines(hunks(preview), "diff", width)]
    return [*lines, [], *code_lines(preview, question.syntax, width)]


def _exactly(text: str) -> str:
    """Nothing hidden: controls, and characters that have no width or only look like a space."""
    text = visible(text)
    if text.isascii():
        return text
    hidden = ("Cf", "Zl", "Zp", "Zs")
    return "".join(
        f"\\u{ord(each):04x}" if each != " " and unicodedata.category(each) in hidden else each
        for each in text
    )
