"""The one agent loop.

Each turn reads the transcript, does the one thing that comes next, and stores it. So there is no
recovery code: after a restart, the same turn finds the same thing to do.
"""

from abc import ABC, abstractmethod
from contextvars import ContextVar

from handrail.core.agent import budget, guards
from handrail.core.agent.agent import Agent, Final, Reason
from handrail.core.agent.calls import Calls
from handrail.core.agent.context import Context, Room
from handrail.core.agent.conversation import Conversation, Interrupted
from handrail.core.agent.transcript import Nudge
from handrail.core.base.errors import Parked
from handrail.core.base.text import clip
from handrail.core.engine.job import Job
from handrail.core.journal.events import AgentEnded, CallEnded, Replied, Summarised
from handrail.core.journal.records import facts, is_a
from handrail.core.model.client import JobListener, Model, model_for
from handrail.core.model.types import Overflow

RESETS_FOR_FEAR = 2

# The agent whose tool is running, for tools that start another.
running_agent: ContextVar[Agent] = ContextVar("running_agent")


async def run_agent(job: Job, agent: Agent) -> Final:
    """Run an agent to its end, from wherever its transcript stops.

    Raises Parked when the endpoint is out, and GaveUp when the task cannot fit the model's window.
    On an unattended card it raises GaveUp in place of Parked, and when a budget is spent.
    """
    talk = Conversation(job, agent)
    if not talk.has_ended:
        model = await model_for(job, agent.role, agent.model)
        await talk.begin(model.name)
        await Loop(talk, model).run()
    return talk.ending()


class Turns(ABC):
    """What comes next in a transcript, whoever writes the replies."""

    def __init__(self, talk: Conversation, room: Room) -> None:
        self._talk = talk
        self._transcript = talk.transcript
        self._room = room
        self._calls = Calls(talk, room)

    async def run(self) -> None:
        token = running_agent.set(self._talk.agent)
        try:
            await self._take_turns()
        finally:
            running_agent.reset(token)

    async def _take_turns(self) -> None:
        while not is_a(self._transcript.last, AgentEnded):
            self._talk.job.checkpoint()
            try:
                await self._turn()
            except Interrupted:
                await self._talk.deliver(self._room.window)
            except Parked as error:
                if not self._talk.job.settings.unattended or self._talk.agent.is_delegate:
                    raise
                await self._stop(Reason.STUCK, str(error))

    async def _turn(self) -> None:
        if is_a(self._transcript.last, Replied) or self._transcript.has_open_calls:
            await self._talk.job.prepared()
        if self._transcript.has_open_calls:
            await self._calls.run_next()
        elif is_a(self._transcript.last, CallEnded):
            await self._after_calls()
        elif is_a(self._transcript.last, Replied):
            await self._after_reply()
        else:
            await self._ask()

    async def _after_calls(self) -> None:
        steps = self._transcript.steps
        if ending := [result for result in steps[-1].results if result.fact.ends]:
            await self._finish(ending[-1].fact.text, Reason.COMPLETED)
        elif verdict := guards.judge_calls(steps):
            await self._correct(verdict)
        elif not await self._starts_afresh():
            await self._ask()

    async def _after_reply(self) -> None:
        steps, is_whole = self._transcript.steps, self._talk.agent.is_whole
        whole = bool(is_whole and is_whole(steps[-1].text))
        if verdict := guards.judge_reply(steps, self._transcript.prompt.id, whole=whole):
            await self._correct(verdict)
        elif not await self._starts_afresh():
            await self._finish(steps[-1].text, Reason.REPLIED)

    @abstractmethod
    async def _ask(self) -> None:
        """Get the next reply, or end the agent."""

    async def _starts_afresh(self) -> bool:
        return False

    async def _finish(self, text: str, reason: Reason) -> None:
        talk, review = self._talk, self._talk.agent.review
        if await talk.deliver(self._room.window):
            return
        if review and (objection := await review(talk.final(text, reason))):
            await talk.nudge(Nudge.REVIEW, clip(objection, self._room.room_for_results()))
            return
        # A review can take minutes, so look again. Ending fails if a message comes after that.
        while not await talk.deliver(self._room.window):
            if await talk.end(text, reason):
                return

    async def _correct(self, verdict: Nudge | Reason) -> None:
        if isinstance(verdict, Reason):
            await self._stop(verdict)
        else:
            await self._talk.nudge(verdict, guards.NUDGES[verdict])

    async def _stop(self, reason: Reason, gives_up: str = "") -> None:
        await self._talk.end(guards.last_words(self._transcript.steps), reason, gives_up)


class Loop(Turns):
    def __init__(self, talk: Conversation, model: Model) -> None:
        self._model = model
        self._context = Context(talk, model)
        self._lost_processes = guards.has_started_processes(talk.transcript.entries)
        super().__init__(talk, self._context)

    async def _ask(self) -> None:
        talk, context = self._talk, self._context
        if limit := await budget.exhausted(talk):
            return await self._stop(limit.reason, "" if talk.agent.is_delegate else limit.gives_up)
        if budget.is_due_to_hand_off(talk):
            return await context.reset(handoff=True)
        if self._lost_processes:
            await self._correct(Nudge.RESUMED)
            self._lost_processes = False
        await talk.deliver(context.window)
        await context.tell_of_unseen_images()
        if await context.shrink_if_full():
            return None
        asking = self._model.ask(context.request(), JobListener(talk.job, talk.name))
        try:
            reply = await talk.unless_interrupted(asking)
        except Overflow:
            return await context.overflowed()
        return await talk.store(reply.as_fact(), reply.usage, reply.model)

    async def _starts_afresh(self) -> bool:
        if afraid := self._is_afraid():
            await self._context.reset(afraid=True)
        return afraid

    def _is_afraid(self) -> bool:
        steps = self._transcript.steps
        if len(steps) < 2 or not guards.fears_its_limit(steps[-1].text):
            return False
        return sum(e.afraid for e in facts(self._transcript.entries, Summarised)) < RESETS_FOR_FEAR
