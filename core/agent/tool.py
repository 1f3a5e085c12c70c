"""What a tool is, to the agent loop and to those who write one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.redaction import unmask
from handrail.core.engine.job import Job

T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    job: Job
    agent: str  # as stored; live output goes to `job.stream(agent, "output", text)`
    key: str  # names this call within its card, the same after a restart
    name: str
    arguments: Json  # already checked against the tool's parameters
    room: int = 30_000  # characters of result that the agent's window can take
    edited: bool = False  # the person changed the arguments before approving


@dataclass(frozen=True)
class ToolResult:
    text: str  # what the model reads
    ok: bool = True
    summary: str = ""  # a few words for the folded line of the log, such as "+4 −1"
    diff: str = ""
    images: tuple[str, ...] = ()  # names in the card's files folder
    ends: bool = False  # the agent is finished, and `text` is its final reply
    undecided: str = ""  # a question that the agent is left to decide in its next reply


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
    runs_agent: bool = False  # its work is another agent's, which takes interrupts and counts time


def forgiving(tool: Tool) -> Tool:
    """A tool whose Refused errors are the model's own mistakes, which trip no circuit breaker."""

    def answering(
        step: Callable[[Call], Awaitable[T]],
    ) -> Callable[[Call], Awaitable[T | ToolResult]]:
        async def answer(call: Call) -> T | ToolResult:
            try:
                return await step(call)
            except Refused as mistake:
                return ToolResult(str(mistake), ok=False)

        return answer

    authorise = answering(tool.authorise) if tool.authorise else None
    return replace(tool, run=answering(tool.run), authorise=authorise)


def unmasking(tool: Tool) -> Tool:
    """A tool that is given each key itself, where the model has written its mask."""

    def real(step: Callable[[Call], Awaitable[T]]) -> Callable[[Call], Awaitable[T]]:
        return lambda call: step(replace(call, arguments=unmask(call.arguments)))

    authorise = real(tool.authorise) if tool.authorise else None
    return replace(tool, run=real(tool.run), authorise=authorise)


def parameters(required: dict[str, Json], optional: dict[str, Json] | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def argument(kind: str, description: str = "") -> Json:
    return {"type": kind, "description": description} if description else {"type": kind}
