"""What an agent's entries come to: its steps, and the messages of its next request.

Nothing here does input or output. The same entries give the same messages, whether they are added
one by one as the agent works or all at once after a restart.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from handrail.core.journal.events import Kind
from handrail.core.journal.records import Event, Json
from handrail.core.model.tokens import message_tokens
from handrail.core.model.types import Message
from handrail.core.text import clip, headline

WORTH_TRIMMING = 300
KEPT_OF_CUT_REPLY = 1_500

_FROM_PERSON = (
    "{what}\n\n<from_the_person>\n{text}\n</from_the_person>\n\n"
    "It outranks your task where they differ. Do not just acknowledge it: act on it and carry on. "
    "If you had finished, give your whole final reply again with this taken into account."
)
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


@dataclass
class Step:
    """One reply, with the results of its calls so far."""

    reply: Event
    prompted_by: list[Event]  # the messages and nudges since the step before
    sent: int  # the estimated tokens of the messages that it answers
    results: list[Event] = field(default_factory=list)
    started: int = -1  # the last call that was marked as begun

    @property
    def text(self) -> str:
        return str(self.reply.data["text"]).strip()

    @property
    def calls(self) -> list[Json]:
        return list(self.reply.data["calls"])

    @property
    def messages(self) -> list[Event]:
        return [entry for entry in self.prompted_by if entry.kind == Kind.MESSAGE]

    def followed(self, nudge: Nudge) -> bool:
        return any(entry.data.get("reason") == nudge for entry in self.prompted_by)


@dataclass(frozen=True)
class Turn:
    """A message in the context, with the entry that it came from."""

    entry: Event
    message: Message
    tokens: int


def turn_of(entry: Event, message: Message) -> Turn:
    return Turn(entry, message, message_tokens(message))


class Transcript:
    def __init__(self, entries: Iterable[Event], files: Path) -> None:
        self.entries: list[Event] = []
        self.steps: list[Step] = []
        self.turns: list[Turn] = []
        self.tokens = 0
        # What no summary replaces: the task, the person's words, and the latest send-back.
        self.lasting: list[Turn] = []
        self.delivered = 0  # the last comment or edit that it was given
        self.sent_back = 0
        self._files = files
        self._unanswered: list[Event] = []
        for entry in entries:
            self.add(entry)

    @property
    def prompt(self) -> Event:
        return self.entries[0]

    @property
    def last(self) -> Event:
        return self.entries[-1]

    @property
    def messages(self) -> list[Message]:
        return [turn.message for turn in self.turns]

    @property
    def has_open_calls(self) -> bool:
        return bool(self.steps) and len(self.steps[-1].results) < len(self.steps[-1].calls)

    def add(self, entry: Event) -> None:
        self.entries.append(entry)
        data = entry.data
        match entry.kind:
            case Kind.PROMPT:
                self.lasting.append(self._append(entry, Message("user", data["text"])))
            case Kind.REPLY:
                self.steps.append(Step(entry, self._unanswered, self.tokens))
                self._unanswered = []
                self._append(entry, _reply(data))
            case Kind.STARTED:
                self.steps[-1].started = data["index"]
            case Kind.RESULT:
                self._add_result(entry)
            case Kind.MESSAGE:
                self.delivered = data["source"]
                self._unanswered.append(entry)
                self.lasting.append(self._append(entry, _from_person(data)))
            case Kind.NUDGE:
                self._add_nudge(entry)
            case Kind.SUMMARY:
                trim = data["mode"] == "trim"
                self.turns = self.trimmed(data["upto"]) if trim else self._summarised(entry)
                self.tokens = sum(turn.tokens for turn in self.turns)

    def trimmed(self, upto: int) -> list[Turn]:
        """The turns as they would be without the long tool output up to an entry."""
        return [_trimmed(turn) if turn.entry.id <= upto else turn for turn in self.turns]

    def _append(self, entry: Event, message: Message) -> Turn:
        turn = turn_of(entry, message)
        self.turns.append(turn)
        self.tokens += turn.tokens
        return turn

    def _add_result(self, entry: Event) -> None:
        data = entry.data
        self.steps[-1].results.append(entry)
        images = tuple(self._files / name for name in data.get("images", ()))
        images = images[data.get("unseen", 0) :]
        self._append(entry, Message("tool", data["text"], images, failed=not data["ok"]))
        if said := data.get("said"):
            self.lasting.append(turn_of(entry, Message("user", said)))

    def _add_nudge(self, entry: Event) -> None:
        self._unanswered.append(entry)
        turn = self._append(entry, Message("user", entry.data["text"]))
        if entry.data["reason"] == Nudge.REVIEW:
            self.sent_back += 1
            others = [each for each in self.lasting if each.entry.kind != Kind.NUDGE]
            self.lasting = [*others, turn]

    def _summarised(self, entry: Event) -> list[Turn]:
        upto = entry.data["upto"]
        task, *lasting = [turn for turn in self.lasting if turn.entry.id <= upto]
        text = f"{_NOTES[entry.data['mode']]}\n\n<notes>\n{entry.data['text']}\n</notes>"
        kept = [t for t in self.turns if t.entry.id > upto and t.entry.kind != Kind.SUMMARY]
        return [task, *lasting, turn_of(entry, Message("user", text)), *kept]


def _reply(data: Json) -> Message:
    message = Message.from_reply(data)
    if data.get("cut") and not message.calls:
        return Message("assistant", clip(message.text, KEPT_OF_CUT_REPLY))
    return message


def _from_person(data: Json) -> Message:
    document = data.get("document")
    what = f"The person edited {document}.md, as this diff shows." if document else "A message:"
    return Message("user", _FROM_PERSON.format(what=what, text=data["text"]))


def _trimmed(turn: Turn) -> Turn:
    message = turn.message
    if message.role != "tool" or (len(message.text) <= WORTH_TRIMMING and not message.images):
        return turn
    text = f"{headline(message.text, 120)}\n[The rest of this old output was removed.]"
    return turn_of(turn.entry, replace(message, text=text, images=()))
