"""What the journal holds, as small frozen values. Times are seconds since the epoch."""

from collections.abc import Iterable
from dataclasses import field
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeGuard, TypeVar

from handrail.core.base.record import Json, record
from handrail.core.journal.events import FACTS, Fact

if TYPE_CHECKING:  # Python 3.11 has no default for a type variable.
    import typing_extensions

    F = typing_extensions.TypeVar("F", bound=Fact, default=Fact, covariant=True)
else:
    F = TypeVar("F")
K = TypeVar("K", bound=Fact)


class Status(StrEnum):
    BACKLOG = "backlog"
    READY = "ready"
    RUNNING = "running"
    BLOCKED = "blocked"
    REVIEW = "review"
    DONE = "done"
    ARCHIVED = "archived"


ENDED = (Status.REVIEW, Status.DONE, Status.ARCHIVED)


class Hold(StrEnum):
    """Why a card is in the backlog or blocked. The card's `note` says it in words."""

    NONE = ""
    PARKED = "parked"
    PARENTS = "parents"
    APPROVAL = "approval"
    PAUSED = "paused"
    FAILURES = "failures"
    PERSON = "person"


class Outcome(StrEnum):
    PASSED = "passed"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


SUCCEEDED = (Outcome.PASSED, Outcome.FINISHED)


class RunEnd(StrEnum):
    COMPLETED = "completed"
    BLOCKED = "blocked"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    SPAWN_FAILED = "spawn_failed"
    GAVE_UP = "gave_up"
    RECLAIMED = "reclaimed"


class Decision(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"


@record
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = 0.0  # None where a price is unknown
    seconds: float = 0.0
    steps: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        """One unknown cost makes the sum's unknown."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        sums: list[Any] = [None if None in pair else sum(pair) for pair in pairs]
        return Usage(*sums)


@record
class Card:
    id: str
    kind: str
    title: str
    body: str
    status: Status
    hold: Hold
    note: str
    outcome: Outcome | None
    summary: str
    priority: int  # higher runs first
    needs_human: bool
    params: Json  # what its job was asked for
    # What the board shows while it runs: `phase` among `phases`, `round` of `rounds`,
    # `done` of `total` in `unit`, `added` and `removed` lines.
    progress: Json
    folder: Path | None  # of its documents
    workdir: Path | None
    branch: str
    base: str  # the commit its work starts from
    creator: str | None  # the card whose agent made it
    # Goes up when an ended card is worked again, so that its stored steps no longer answer.
    generation: int
    run: int | None  # the run that is open
    not_before: float
    revision: int  # the number of the last event that changed it
    created_at: float
    moved_at: float


@record
class Run:
    id: int
    card: str
    started_at: float
    working_at: float | None  # None until its job has what it needs to start
    ended_at: float | None
    outcome: RunEnd | None
    error: str


@record
class Event(Generic[F]):
    id: int
    card: str | None  # None for the workspace's own
    run: int | None
    agent: str | None
    kind: str
    at: float
    data: Json

    @property
    def fact(self) -> F:
        """Its data, as the class of its kind."""
        fact = object.__new__(FACTS.get(self.kind, Fact))
        fact.__dict__ = self.data
        return fact  # type: ignore[return-value]


def is_a(event: Event, kind: type[K]) -> TypeGuard[Event[K]]:
    return event.kind == kind.kind


def facts(events: Iterable[Event], kind: type[K]) -> list[K]:
    """What the events of one kind hold."""
    return [event.fact for event in events if is_a(event, kind)]


@record
class Question:
    """What a run wants a person to decide."""

    kind: str  # tool, network, install, gate, question, budget, stop, plan or conflict
    action: str  # a tool's or a gate's name
    description: str  # for a command, the exact command
    preview: str = ""  # what would be written or sent
    syntax: str = ""  # of the preview: diff, markdown, json or none
    editable: str | None = None  # the text that the person may change before approving
    rule: str | None = None  # what approving for this card, or always, would allow
    auto_approve_after: float | None = None
    choices: list[str] = field(default_factory=list)  # answers to offer; any other may be given


@record
class Approval:
    id: str
    card: str
    key: str
    question: Question
    asked_at: float
    deadline: float | None
    decision: Decision
    answer: str  # the reply to a question, or the reason for a rejection
    edited: str | None
    actor: str | None
    decided_at: float | None

    @property
    def approved(self) -> bool:
        return self.decision is Decision.APPROVED


@record
class Rule:
    """A saved approval, for one card or (`card` is None) for the whole workspace."""

    id: int
    card: str | None
    action: str
    pattern: str
    actor: str
    at: float


@record
class Command:
    id: int
    kind: str
    card: str | None
    actor: str
    args: Json
    at: float
    done_at: float | None
    result: Json
    error: str


@record
class Document:
    card: str
    name: str  # spec, contract or feedback
    event: int  # versions are numbered by their events
    author: str  # a role, or "person"
    text: str


@record
class CheckResult:
    name: str
    id: str  # follows from the check's text
    passed: bool
    output: str = ""
    seconds: float = 0.0
    origin: str = "contract"  # contract, earlier (round), person, project or review
    before: bool | None = None  # whether it held before the work began
    regression: bool = False
    flaky: bool = False
    waived: bool = False
    skipped: bool = False  # it could not run here; `output` says why
    timed_out: bool = False
    setup_failed: bool = False
    exit_code: int | None = None  # None if it did not run to its end
    refused: str = ""  # the hosts that it or its set-up tried in vain, with spaces between
    sealed: bool = False  # `output` is for the person alone
    tests: int | None = None  # how many passed; None where only the exit code is known
    excused: bool = False  # it did not pass, and a doubt stands in for the failure
    doubted: bool = False  # it passed, and a doubt says how
    deferred: bool = False  # it did not pass, and counts against another milestone than this one
    screenshot: str = ""  # where a browser check failed; a name in the card's files folder

    @property
    def holds(self) -> bool:
        return self.passed or self.waived or self.excused or self.deferred


class ProofLevel(StrEnum):
    PROVEN = "proven"  # something went from red to green
    UNBROKEN = "unbroken"  # all held before and after


class DoubtKind(StrEnum):
    TESTS_CHANGED = "tests_changed"
    TESTS_MISSING = "tests_missing"
    STILL_FAILING = "still_failing"
    CHECK_AMENDED = "check_amended"
    CONTRACT_NOT_AGREED = "contract_not_agreed"
    FLAKY = "flaky"
    CHECKS_NOT_TRUSTED = "checks_not_trusted"


@record
class Doubt:
    """A fact about a card's work that the engine cannot settle and a person can."""

    kind: DoubtKind
    title: str  # one line, which any agent may read
    detail: str = ""  # the evidence: lines of text, and of a diff
    subjects: tuple[str, ...] = ()  # the tests, checks or files that it is about
    evidence: str = ""  # what an acceptance is bound to, where `detail` varies from run to run
    reason: str = ""  # the agent's
    card: str = ""  # the earlier card that it came from, if it is not this one's
    warning: bool = False  # it holds nothing back
    accepted_by: str = ""
    accepted_for: str = ""
    since: str = ""  # the commit of the milestone whose tests it is about, if not the base's

    @property
    def id(self) -> str:
        facts = "\0".join([self.kind, self.evidence or self.detail, *self.subjects])
        return sha256(facts.encode(errors="replace")).hexdigest()[:16]

    @property
    def is_open(self) -> bool:
        return not (self.warning or self.accepted_by)


class FeatureState(StrEnum):
    PROVEN = "proven"  # it has checks, and they hold
    JUDGED = "judged"  # no script can tell, and the evaluator says that it works
    FAILED = "failed"
    OPEN = "open"


@record
class Feature:
    number: int
    title: str
    milestone: int = 1
    state: str = FeatureState.OPEN
    digest: str = ""  # of its words, so it is the same feature under another number
    checks: tuple[str, ...] = ()  # the ids of those that cover it
    works: bool | None = None  # the evaluator's last word on it

    @property
    def is_met(self) -> bool:
        return self.state in (FeatureState.PROVEN, FeatureState.JUDGED)


WHOLE_PRODUCT = 0  # in place of a milestone's number, for the rounds that follow the last one


@record
class Round:
    number: int
    commit: str
    passed: bool  # doubts aside
    score: float | None = None
    checks: tuple[CheckResult, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    reason: str = ""  # why it passed or did not
    start: str = ""  # the commit it began from
    base: str = ""  # the card's base at the time
    strategy: str = ""  # REFINE or PIVOT
    agreed: bool = True
    changed_tests: tuple[str, ...] = ()
    screenshots: tuple[str, ...] = ()  # names in the card's files folder
    unchecked: bool = False  # it has no fault, and nothing proves it, which is no failure
    features: tuple[Feature, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    proof: str | None = None  # a ProofLevel, if it passed
    proved_by: tuple[str, ...] = ()  # the tests or checks that went from red to green
    milestone: int = 1  # what it worked on
    built: bool = True  # False for the evaluation that follows the last milestone
    notes: str = ""  # the last builder's final reply: how to run the product, and its design
    aim: tuple[str, ...] = ()  # the digests of the features that it was for; none for all of them
    settled: tuple[str, ...] = ()  # those whose milestone has passed, by this round
    interface: tuple[str, ...] = ()  # what the contracts so far have fixed, oldest first


@record
class Chunk:
    """Text on its way: part of a reply or of a command's output that is not stored yet."""

    id: int
    card: str
    agent: str
    kind: str  # text, reasoning, call or output
    text: str
    at: float
