"""The kinds of event, and what each holds. An agent's transcript is its events, in order."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, ClassVar, NotRequired, TypedDict, dataclass_transform

from handrail.core.base.record import Json

FACTS: dict[str, type["Fact"]] = {}
PERSON = "person"

# Fields that are stored only when they say something.
_SPARSE = {"summary", "diff", "images", "unseen", "ends", "fault", "said", "afraid", "usage"}
_SPARSE |= {"until", "cause", "command", "undecided", "handoff", "gives_up"}
_SPARSE |= {"follows", "chat", "image"}


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Fields:
    def __init__(self, /, **given: Any) -> None:
        self.__dict__ = {name: v for name, v in given.items() if v or name not in _SPARSE}


class Fact(_Fields):
    """An event's data. Only the fields that are given are stored, and the rest read as defaults.

    Every event that a log should show has `text`, so a reader needs no more for an unknown kind.
    """

    kind: ClassVar[str]
    text: str = ""
    actor: str = ""  # who gave the command that it records
    hand: str = ""  # the Hand that it is about, or that caused it

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind, FACTS[kind] = kind, cls


class StoredCall(TypedDict):
    id: str
    name: str
    arguments: Json
    error: NotRequired[str]


class StoredUsage(TypedDict):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None
    seconds: float
    steps: int


class Prompted(Fact, kind="prompt"):
    role: str = ""
    model: str = ""
    system: str = ""
    since: int = 0  # edits of documents after this event are news to the agent
    follows: str = ""  # the agent whose conversation it goes on with, as that is stored
    chat: bool = False


class Replied(Fact, kind="reply"):
    reasoning: str = ""
    calls: Sequence[StoredCall] = ()
    model: str = ""
    usage: StoredUsage
    opaque: Mapping[str, Any] = {}
    cut: bool = False


class CallStarted(Fact, kind="started"):
    index: int  # that call of the last reply began, and must not run twice


class CallEnded(Fact, kind="result"):
    index: int = 0
    name: str = ""
    ok: bool = True
    seconds: float = 0.0
    summary: str = ""
    diff: str = ""
    images: Sequence[str] = ()
    unseen: int = 0  # how many of the first images the model had no room for
    ends: bool = False  # the agent's work
    fault: str | None = None
    said: str = ""  # by the person, in deciding on the call
    undecided: str = ""  # a question that nobody answered, which the agent's next reply decides

    def call_among(self, calls: Sequence[StoredCall]) -> StoredCall:
        known = self.index < len(calls)
        return calls[self.index] if known else StoredCall(id="", name=self.name, arguments={})


class Told(Fact, kind="message"):
    source: int  # the comment, edit or attachment that it delivers
    document: str = ""
    file: str = ""  # of an attachment, which the first line of the text names
    image: bool = False
    chat: bool = False  # it is the next question, and no word on work under way


class Nudged(Fact, kind="nudge"):
    reason: str = ""


class Summarised(Fact, kind="summary"):
    mode: str = ""  # trim, compact or reset
    upto: int
    afraid: bool = False  # the agent spoke of running out of room
    handoff: bool = False  # the agent had reached its limit of steps
    usage: StoredUsage | None = None


class AgentEnded(Fact, kind="final"):
    reason: str = ""
    gives_up: str = ""  # why its card ends with it


class Created(Fact, kind="created"):
    body: str = ""  # not stored: a log fills it in from the card


class Moved(Fact, kind="moved"):
    status: str
    was: str
    hold: str = ""


class RunStarted(Fact, kind="run_started"): ...


class RunEnded(Fact, kind="run_ended"):
    outcome: str
    error: str = ""


class PhaseBegan(Fact, kind="phase"):
    phase: str
    round: int | None = None


class Notice(Fact, kind="notice"):
    level: str = "info"  # or warning or error
    until: float | None = None  # the end of a countdown
    cause: str = ""  # endpoint, for a wrong URL, key or model name
    command: int | None = None  # the stored one whose failure it tells


class DocumentWritten(Fact, kind="document"):
    name: str
    author: str
    diff: str = ""  # where a person changed it


class Checked(Fact, kind="check"):
    name: str
    passed: bool = False
    output: str = ""
    waived: bool = False
    skipped: bool = False


class SetUpRan(Fact, kind="setup"):
    command: str = ""
    passed: bool = True
    output: str = ""


class RoundEnded(Fact, kind="round"):
    number: int
    score: float | None = None
    passed: bool = False
    unchecked: bool = False
    doubted: bool = False


class DoubtRaised(Fact, kind="doubt"):
    diff: str = ""  # its evidence


class DecidedAlone(Fact, kind="decided_alone"):
    """What a person would have been asked, had the card not been unattended."""

    what: str  # question, refusal, handoff or milestone
    detail: str = ""  # the answer that was taken, or the reason


class Asked(Fact, kind="asked"):
    approval: str


class Decided(Fact, kind="decided"):
    approval: str
    decision: str


class Commented(Fact, kind="comment"):
    interrupt: bool = False


class Attached(Fact, kind="attached"):
    name: str  # as the person knows it
    file: str  # its copy, in the card's files folder
    image: bool = False


class Edited(Fact, kind="edit"): ...


class Retried(Fact, kind="retry"):
    fresh: bool = False  # the conversation so far is left behind


class Reassigned(Fact, kind="reassign"): ...


class Reclaimed(Fact, kind="reclaim"): ...


class Completed(Fact, kind="completed"): ...


class CompletionDoubted(Fact, kind="completion_doubted"):
    phantom_refs: Sequence[str]


class CompletionRefused(Fact, kind="completion_refused"):
    phantom_ids: Sequence[str]


class Merged(Fact, kind="merged"):
    tip: str
    commit: str
    into: str


class Discarded(Fact, kind="discard"): ...


class Progressed(Fact, kind="progress"):
    event_type: str = ""  # the Hand's own label


class Delivered(Fact, kind="delivered"):
    channel: str = ""


class Flagged(Fact, kind="flag"): ...


class Rewound(Fact, kind="rewind"): ...


class Pruned(Fact, kind="prune"): ...


Kind = StrEnum("Kind", {kind.upper(): kind for kind in FACTS})  # type: ignore[misc]
TRANSCRIPT = ("prompt", "reply", "started", "result", "message", "nudge", "summary", "final")
