"""What the journal holds, as small frozen values. Times are seconds since the epoch."""

from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import Any

from handrail.core.record import record

Json = dict[str, Any]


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
class Event:
    id: int
    card: str | None  # None for the workspace's own
    run: int | None
    agent: str | None
    kind: str
    at: float
    data: Json


@record
class Question:
    """What a run wants a person to decide."""

    kind: str  # tool, network, gate, question, budget, stop or conflict
    action: str  # a tool's or a gate's name
    description: str  # for a command, the exact command
    preview: str = ""  # what would be written or sent
    syntax: str = ""  # of the preview: diff, markdown, json or none
    editable: str | None = None  # the text that the person may change before approving
    rule: str | None = None  # what approving for this card, or always, would allow
    auto_approve_after: float | None = None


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
    origin: str = "contract"  # contract, earlier (round), person or project
    before: bool | None = None  # whether it held before the work began
    regression: bool = False
    flaky: bool = False
    waived: bool = False
    skipped: bool = False  # it could not run here; `output` says why


@record
class Round:
    number: int
    commit: str
    passed: bool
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


@record
class Chunk:
    """Text on its way: part of a reply or of a command's output that is not stored yet."""

    id: int
    card: str
    agent: str
    kind: str  # text, reasoning, call or output
    text: str
    at: float
