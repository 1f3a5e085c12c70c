"""Runs the calls of an agent's last reply, and stores one result for each, in order."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from itertools import takewhile

from handrail.core.agent import arguments, guards
from handrail.core.agent.context import Room
from handrail.core.agent.conversation import Conversation, Interrupted
from handrail.core.agent.tool import Call, Tool, ToolResult
from handrail.core.agent.transcript import Fault
from handrail.core.base.errors import GaveUp, HandrailError, JournalError, Parked
from handrail.core.base.record import Json
from handrail.core.base.redaction import mask, masks_in
from handrail.core.base.text import clip, headline
from handrail.core.journal.agents import approvals_under
from handrail.core.journal.events import CallEnded, CallStarted, StoredCall
from handrail.core.journal.records import Approval, Usage

MOST_AT_ONCE = 8
LEAST_ROOM = 500
# A tool that has clipped its output to the room adds a line on how to read the rest.
ROOM_FOR_HINTS = 400

_CUT_BY_RESTART = (
    "Interrupted: handrail stopped while this ran, so it may have done some, all or none of its "
    "work. Look at what is there before you run it again."
)
_CUT_BY_PERSON = "Interrupted by the person while it ran. It may have done part of its work."
_MASKED = (
    "\n[A mask such as [redacted:…] stands for a key. Copy it whole: files and commands get the "
    "real text.]"
)
_UNSEEN = "\n[Your model takes no images, so none is shown.]"
_SKIPPED = "Not run: the person interrupted this step."
_TRIPPED = (
    "Not run: {name} has failed several times in a row, and is switched off for a few steps. "
    "Go on without it, or say in your final reply that it is broken."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    result: ToolResult
    fault: Fault | None = None
    seconds: float = 0.0


def _failure(fault: Fault, text: str) -> Answer:
    summary = headline(text, 60) if fault in (Fault.INVALID, Fault.ERROR) else fault
    return Answer(ToolResult(text, ok=False, summary=summary), fault)


class Calls:
    def __init__(self, talk: Conversation, context: Room) -> None:
        self._talk = talk
        self._context = context
        self._tools = {tool.name: tool for tool in talk.agent.tools}

    async def run_next(self) -> None:
        """Answer the first open call, and the read-only ones that can run beside it."""
        step = self._talk.transcript.steps[-1]
        calls = step.calls
        first = len(step.results)
        readers = len(list(takewhile(self._is_read_only, calls[first : first + MOST_AT_ONCE])))
        batch = range(first, first + (max(readers, 1) if self._talk.agent.parallel else 1))
        room = max(self._context.room_for_results() // len(calls), LEAST_ROOM)
        # One at a time, because a run waits on one approval at a time.
        cleared = [await self._clear(index, room) for index in batch]
        running = [asyncio.create_task(self._run(call)) for call in cleared]
        try:
            for index, task in zip(batch, running, strict=True):
                await self._store(index, await task, room)
        finally:
            if unfinished := [task for task in running if task.cancel()]:
                await asyncio.gather(*unfinished, return_exceptions=True)

    def _is_read_only(self, asked: StoredCall) -> bool:
        return asked["name"] in self._tools and self._tools[asked["name"]].read_only

    async def _clear(self, index: int, room: int) -> Call | Answer:
        """The call that may now run, or the answer that the agent gets in its place."""
        talk, step = self._talk, self._talk.transcript.steps[-1]
        asked, begun = step.calls[index], step.started == index
        tool = self._tools.get(asked["name"])
        if begun and not (tool and tool.repeatable):
            return _failure(Fault.INTERRUPTED, _CUT_BY_RESTART)
        if not tool:
            return _failure(Fault.INVALID, self._no_such_tool(asked["name"]))
        if error := asked.get("error"):
            return _failure(Fault.INVALID, error)
        try:
            given = arguments.checked(asked["arguments"], tool.parameters)
        except arguments.BadArguments as problem:
            usage = arguments.signature(tool.name, tool.parameters)
            return _failure(Fault.INVALID, f"Not run: {problem} Call it as {usage}.")
        if guards.is_tripped(talk.transcript.steps, tool.name):
            return _failure(Fault.TRIPPED, _TRIPPED.format(name=tool.name))
        for name in arguments.unknown(given, tool.parameters):
            del given[name]
        # An approval or a delegate that is under way is seen through, or an answer would go unread.
        if talk.is_interrupted() and not (begun or self._approvals(index)):
            return _failure(Fault.INTERRUPTED, _SKIPPED)
        call = Call(talk.job, talk.name, self._key(index), tool.name, given, room)
        cleared = await _authorised(tool, call)
        leaves_traces = tool.runs_agent or not (tool.read_only or tool.repeatable)
        if isinstance(cleared, Call) and leaves_traces and not begun:
            await talk.add(CallStarted(index=index))
        return cleared

    def _key(self, index: int) -> str:
        return f"{self._talk.agent.name}/call/{self._talk.transcript.steps[-1].reply.id}.{index}"

    def _approvals(self, index: int) -> list[Approval]:
        job = self._talk.job
        return approvals_under(job.journal, job.id, job.key(self._key(index)))

    async def _run(self, call: Call | Answer) -> Answer:
        if isinstance(call, Answer):
            return call
        tool, began = self._tools[call.name], time.monotonic()

        async def work() -> ToolResult:
            return await tool.run(call)

        try:
            watched = work() if tool.runs_agent else self._talk.unless_interrupted(work())
            answer = Answer(await watched)
        except Interrupted:
            answer = _failure(Fault.INTERRUPTED, _CUT_BY_PERSON)
        except Exception as error:
            answer = _broken(tool, error)
        return replace(answer, seconds=round(time.monotonic() - began, 3))

    async def _store(self, index: int, answer: Answer, room: int) -> None:
        step, result = self._talk.transcript.steps[-1], answer.result
        asked = step.calls[index]
        tool = self._tools.get(asked["name"])
        approvals = self._approvals(index) if tool and tool.authorise else []
        text = mask(result.text)  # Before clipping, which could cut a secret in two.
        if not result.ends:
            text = clip(text, room + ROOM_FOR_HINTS)
            if tool and not answer.fault:
                text += _ignored(asked["arguments"], tool) + _MASKED * bool(masks_in(text))
            text += _UNSEEN * bool(result.images and not self._context.room_for_images())
            if unread := [each for each in approvals if each.answer not in text]:
                text += f"\n[{_persons_words(unread)}]"
        ended = CallEnded(
            index=index,
            name=asked["name"],
            text=text,
            ok=result.ok,
            summary=result.summary,
            diff=result.diff,
            images=result.images,
            ends=result.ends,
            undecided=result.undecided,
            fault=answer.fault,
            said=_persons_words(approvals),
            unseen=max(len(result.images) - self._context.room_for_images(), 0),
            seconds=answer.seconds,
        )
        usage = Usage(seconds=answer.seconds) if tool and not tool.runs_agent else None
        await self._talk.store(ended, usage, step.reply.fact.model)

    def _no_such_tool(self, name: str) -> str:
        if not self._tools:
            return "You have no tools. Give your reply as text."
        return f"There is no tool `{headline(name)}`. The tools are: {', '.join(self._tools)}."


async def _authorised(tool: Tool, call: Call) -> Call | Answer:
    try:
        cleared = await tool.authorise(call) if tool.authorise else call
    except Exception as error:
        return _broken(tool, error)
    if isinstance(cleared, ToolResult):
        return Answer(cleared)
    call.job.checkpoint()
    return cleared


def _broken(tool: Tool, error: Exception) -> Answer:
    """A tool's error fails its call. Only those that are about the whole run go on up."""
    if isinstance(error, Parked | GaveUp | JournalError):
        raise error
    if isinstance(error, HandrailError):
        return _failure(Fault.ERROR, str(error))
    log.error("%s failed", tool.name, exc_info=error)
    return _failure(Fault.ERROR, f"{tool.name} failed: {type(error).__name__}: {error}")


def _ignored(given: Json, tool: Tool) -> str:
    names = ", ".join(arguments.unknown(given, tool.parameters))
    return names and f"\n[Ignored, because {tool.name} has no such argument: {headline(names)}]"


def _persons_words(approvals: list[Approval]) -> str:
    return "\n".join(
        f"The person {each.decision} {each.question.action} "
        f"({headline(each.question.description, 300)}), saying: {each.answer}"
        for each in approvals
        if each.answer
    )
