"""What a tool is, to the agent loop and to those who write one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from handrail.core.engine.job import Job
from handrail.core.journal.records import Json


@dataclass(frozen=True)
class Call:
    job: Job
    agent: str  # as stored; live output goes to `job.stream(agent, "output", text)`
    key: str  # names this call within its card, the same after a restart
    name: str
    arguments: Json  # already checked against the tool's parameters


@dataclass(frozen=True)
class ToolResult:
    text: str  # what the model reads
    ok: bool = True
    summary: str = ""  # a few words for the folded line of the log, such as "+4 −1"
    diff: str = ""
    images: tuple[str, ...] = ()  # names in the card's files folder
    ends: bool = False  # the agent is finished, and `text` is its final reply


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json  # a JSON schema of type object
    # Raising HandrailError gives the agent a failed result with that message; Parked, GaveUp and
    # JournalError go on up. A non-zero exit or a missed edit is a result that is not `ok`.
    run: Callable[[Call], Awaitable[ToolResult]]
    # Asks whoever must be asked, before anything happens. Returns the call that is to run, which
    # the person may have edited, or the result that the agent gets in its place.
    authorise: Callable[[Call], Awaitable[Call | ToolResult]] | None = None
    read_only: bool = False  # may run beside other read-only calls, and may run twice
    repeatable: bool = False  # after a crash it runs again, instead of reading "interrupted"


def parameters(required: dict[str, Json], optional: dict[str, Json] | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def argument(kind: str, description: str = "") -> Json:
    return {"type": kind, "description": description} if description else {"type": kind}
