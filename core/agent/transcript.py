"""What an agent's entries come to: its steps, and the messages of its next request.

Nothing here does input or output. The same entries give the same messages, whether they are added
one by one as the agent works or all at once after a restart.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from handrail.core.base.text import clip, headline
from handrail.core.journal.events import (
    CallEnded,
    CallStarted,
    Nudged,
    Prompted,
    Replied,
    StoredCall,
    Summarised,
    Told,
)
from handrail.core.journal.records import Event, is_a
from handrail.core.model.tokens import message_tokens
from handrail.core.model.types import Message

WORTH_TRIMMING = 300
KEPT_OF_CUT_REPLY = 1_500

_FROM_PERSON = (
    "{what}\n\n<from_the_person>\n{text}\n</from_the_person>\n\n"
    "It outranks your task where they differ. Do not just acknowledge it: act on it and carry on. "
    "If you had finished, give your whole final reply again with this taken into account."
)
_NOT_ANSWERED = "Interrupted: the work was stopped before this call had a result."
_NOTES = {
    "compact": "Notes on your earlier work, which no longer fits here:",
    "reset": "You have a fresh context with plenty of room. This is the hand-off of your work:",
}


class Nudge(StrEnum):
    """Why the loop spoke to the agent."""

    REVIEW = "review"
    RESUMED = "resumed"
    REPEATING = "repeating"
    EMPTY = "empty"
    CUT = "cut"
    ACKNOWLEDGED = "acknowledged"


class Fault(StrEnum):
    """Why a call has no result of its tool's own."""

    INVALID = "invalid"
    ERROR = "error"
    TRIPPED = "tripped"
    INTERRUPTED = "interrupted"


def is_nudge(entry: Event, reason: Nudge) -> bool:
    return is_a(entry, Nudged) and entry.fact.reason == reason


@dataclass
class Step:
    """One reply, with the results of its calls so far."""

    reply: Event[Replied]
    prompted_by: list[Event]  # the messages and nudges since the step before
    sent: int  # the estimated tokens of the messages that it answers
    results: list[Event[CallEnded]] = field(default_factory=list)
    started: int = -1  # the last call that was marked as begun

    @property
    def text(self) -> str:
        return self.reply.fact.text.strip()

    @property
    def calls(self) -> list[StoredCall]:
        return list(self.reply.fact.calls)

    @property
    def messages(self) -> list[Event[Told]]:
        return [entry for entry in self.prompted_by if is_a(entry, Told) and not entry.fact.file]

    def followed(self, nudge: Nudge) -> bool:
        return any(is_nudge(entry, nudge) for entry in self.prompted_by)


@dataclass(frozen=True)
class Turn:
    """A message in the context, with the entry that it came from."""

    entry: Event
    message: Message
    tokens: int


def turn_of(entry: Event, message: Message) -> Turn:
    return Turn(entry, message, message_tokens(message))


class Transcript:
    """The entries of `earlier` agents give it turns. Its entries and steps are its own."""

    prompt: Event[Prompted]  # its first entry
    has_new_system = False  # beside that of the agent before, as when a plan is approved

    def __init__(
        self, entries: Iterable[Event], files: Path, earlier: Iterable[Iterable[Event]] = ()
    ) -> None:
        self.entries: list[Event] = []
        self.steps: list[Step] = []
        self.earlier_steps: list[Step] = []
        self.turns: list[Turn] = []
        self.tokens = 0
        # What no summary replaces: the task, the person's words, and the latest send-back.
        self.lasting: list[Turn] = []
        self.delivered = 0  # the last comment or edit that it was given
        self.sent_back = 0
        self.handoffs: list[int] = []  # the number of steps before each
        self._files = files
        self._unanswered: list[Event] = []
        for theirs in earlier:
            for entry in theirs:
                self.add(entry)
            self._take_over()
        for entry in entries:
            self.add(entry)

    @property
    def last(self) -> Event:
        return self.entries[-1]

    @property
    def messages(self) -> list[Message]:
        return [turn.message for turn in self.turns]

    @property
    def has_open_calls(self) -> bool:
        return bool(self.steps) and len(self.steps[-1].results) < len(self.steps[-1].calls)

    @property
    def has_ended_its_work(self) -> bool:
        """Through a tool, and nothing has been said to it since."""
        return is_a(self.last, CallEnded) and self.last.fact.ends

    @property
    def steps_since_handoff(self) -> int:
        return len(self.steps) - max(self.handoffs, default=0)

    @property
    def undecided(self) -> list[str]:
        """The questions that the next reply decides."""
        results = self.steps[-1].results if self.steps else []
        return [each.fact.undecided for each in results if each.fact.undecided]

    def add(self, entry: Event) -> None:
        self.entries.append(entry)
        if is_a(entry, Prompted):
            self.has_new_system = bool(self.turns) and entry.fact.system != self.prompt.fact.system
            self.prompt = entry
            self.lasting.append(self._append(entry, Message("user", entry.fact.text)))
        elif is_a(entry, Replied):
            self.steps.append(Step(entry, self._unanswered, self.tokens))
            self._unanswered = []
            self._append(entry, _reply(entry.fact))
        elif is_a(entry, CallStarted):
            self.steps[-1].started = entry.fact.index
        elif is_a(entry, CallEnded):
            self._add_result(entry)
        elif is_a(entry, Told):
            self._add_message(entry)
        elif is_a(entry, Nudged):
            self._add_nudge(entry)
        elif is_a(entry, Summarised):
            self.handoffs += [len(self.steps)] * entry.fact.handoff
            trim = entry.fact.mode == "trim"
            self._rewrite(self.trimmed(entry.fact.upto) if trim else self._summarised(entry))

    def trimmed(self, upto: int) -> list[Turn]:
        """The turns as they would be without the long tool output up to an entry."""
        return [_trimmed(turn) if turn.entry.id <= upto else turn for turn in self.turns]

    def _take_over(self) -> None:
        """Make what is here the past of another agent, whose prompt and tools may differ."""
        for step in self.steps[-1:]:
            for _ in step.calls[len(step.results) :]:
                self._append(self.last, Message("tool", _NOT_ANSWERED, failed=True))
        self._rewrite(self.turns)
        self.lasting = [each for each in self.lasting if not is_a(each.entry, Nudged)]
        self.earlier_steps += self.steps
        self.entries, self.steps, self.handoffs, self._unanswered = [], [], [], []
        self.sent_back = 0

    def _rewrite(self, turns: list[Turn]) -> None:
        self.turns = [turn_of(each.entry, each.message.without_thinking()) for each in turns]
        self.tokens = sum(turn.tokens for turn in self.turns)

    def _append(self, entry: Event, message: Message) -> Turn:
        turn = turn_of(entry, message)
        self.turns.append(turn)
        self.tokens += turn.tokens
        return turn

    def _add_result(self, entry: Event[CallEnded]) -> None:
        result = entry.fact
        self.steps[-1].results.append(entry)
        images = tuple(self._files / name for name in result.images[result.unseen :])
        self._append(entry, Message("tool", result.text, images, failed=not result.ok))
        if result.said:
            self.lasting.append(turn_of(entry, Message("user", result.said)))

    def _add_message(self, entry: Event[Told]) -> None:
        told = entry.fact
        self.delivered = told.source
        self._unanswered.append(entry)
        if told.file:
            images = (self._files / told.file,) * told.image
            self._append(entry, Message("user", told.text, images))
            # Only where it is outlasts a summary, since it can be read again.
            self.lasting.append(turn_of(entry, Message("user", told.text.partition("\n")[0])))
        else:
            self.lasting.append(self._append(entry, _from_person(told)))

    def _add_nudge(self, entry: Event[Nudged]) -> None:
        self._unanswered.append(entry)
        turn = self._append(entry, Message("user", entry.fact.text))
        if entry.fact.reason == Nudge.REVIEW:
            self.sent_back += 1
            others = [each for each in self.lasting if not is_a(each.entry, Nudged)]
            self.lasting = [*others, turn]

    def _summarised(self, entry: Event[Summarised]) -> list[Turn]:
        upto = entry.fact.upto
        task, *lasting = [turn for turn in self.lasting if turn.entry.id <= upto]
        text = f"{_NOTES[entry.fact.mode]}\n\n<notes>\n{entry.fact.text}\n</notes>"
        kept = [t for t in self.turns if t.entry.id > upto and not is_a(t.entry, Summarised)]
        return [task, *lasting, turn_of(entry, Message("user", text)), *kept]


def _reply(reply: Replied) -> Message:
    if reply.cut and not reply.calls:
        return Message("assistant", clip(reply.text, KEPT_OF_CUT_REPLY))
    return Message.from_reply(reply)


def _from_person(told: Told) -> Message:
    if told.chat:
        return Message("user", told.text)
    document = told.document
    what = f"The person edited {document}.md, as this diff shows." if document else "A message:"
    return Message("user", _FROM_PERSON.format(what=what, text=told.text))


def _trimmed(turn: Turn) -> Turn:
    message = turn.message
    if message.role != "tool" or (len(message.text) <= WORTH_TRIMMING and not message.images):
        return turn
    text = f"{headline(message.text, 120)}\n[The rest of this old output was removed.]"
    return turn_of(turn.entry, replace(message, text=text, images=()))
