"""An agent's transcript in the journal, and the person's messages on their way into it."""

import asyncio
import json
from collections.abc import Coroutine
from typing import Any, TypeVar

from handrail.core.agent.agent import Agent, Final, Reason
from handrail.core.agent.attachments import as_message
from handrail.core.agent.follow_up import entries_up_to
from handrail.core.agent.transcript import Nudge, Transcript
from handrail.core.base.errors import GaveUp
from handrail.core.base.record import Json
from handrail.core.base.text import clip, count, headline
from handrail.core.engine.job import Job, decision
from handrail.core.journal.events import (
    FACTS,
    PERSON,
    TRANSCRIPT,
    AgentEnded,
    Attached,
    Commented,
    DecidedAlone,
    DocumentWritten,
    Fact,
    Nudged,
    Prompted,
    Replied,
    Summarised,
    Told,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Event, Usage, facts, is_a
from handrail.core.journal.transaction import Transaction

T = TypeVar("T")


class Interrupted(Exception):
    """The person sent a message that is not to wait for the end of this step."""


class Conversation:
    def __init__(self, job: Job, agent: Agent) -> None:
        self.job = job
        self.agent = agent
        self.name = job.key(agent.name)
        entries = job.journal.events(job.id, agent=self.name, kinds=TRANSCRIPT)
        follows = facts(entries, Prompted)[0].follows if entries else agent.follows
        earlier = entries_up_to(job.journal, job.id, follows)
        self.transcript = Transcript(entries, job.workspace.files(job.id), earlier)
        self.first_name = str(earlier[0][0].agent) if earlier else self.name  # of its first agent

    async def begin(self, model: str) -> None:
        """Store the prompt, unless it has one from before a restart."""
        if not self.transcript.entries:
            agent = self.agent
            prompt = Prompted(
                system=agent.system,
                text=agent.task,
                role=agent.role,
                model=model,
                since=agent.since,
                follows=agent.follows,
                chat=agent.chat,
            )
            await self.add(prompt)

    @property
    def has_ended(self) -> bool:
        return bool(facts(self.transcript.entries[-1:], AgentEnded))

    def ending(self) -> Final:
        [ended] = facts(self.transcript.entries[-1:], AgentEnded)
        if ended.gives_up:
            raise GaveUp(ended.gives_up)
        return self.final(ended.text, Reason(ended.reason))

    async def add(self, entry: Fact | str, /, **data: Any) -> None:
        await self.store(FACTS[entry](**data) if isinstance(entry, str) else entry)

    async def add_paid(
        self, kind: str, data: Json, usage: Usage | None, role: str = "", model: str = ""
    ) -> None:
        """`store`, for a program that has a kind and its data in place of a fact."""
        await self.store(FACTS[kind](**data), usage, model, role)

    async def store(
        self, entry: Fact, usage: Usage | None = None, model: str = "", role: str = ""
    ) -> None:
        """Store an entry and what it cost together, in place of what was streamed of it."""
        job = self.job

        def store(tx: Transaction) -> Event:
            if usage:
                tx.add_usage(job.id, role or self.agent.role, job.round, model, usage)
            for each in self._decided_by(entry):
                tx.emit(job.id, each)
            return tx.emit(job.id, entry, self.name)

        self.transcript.add(await job.settle(self.name, store))

    async def nudge(self, reason: Nudge, text: str) -> None:
        await self.add(Nudged(text=text, reason=reason))

    async def news(self) -> list[Event]:
        """What the person has said, edited or attached that the agent has not been given."""
        for look in self.job.before_request:
            await look()
        return self._waiting(self.job.journal)

    async def deliver(self, limit: int) -> bool:
        """Add what the person has said or edited since the last step, and say if there was any."""
        waiting = await self.news()
        for event in waiting:
            if is_a(event, Attached):
                room = limit // len(facts(waiting, Attached))
                await self.add(await asyncio.to_thread(as_message, self.job.workspace, event, room))
                continue
            edit = event.fact if is_a(event, DocumentWritten) else None
            edited, text = (edit.name, edit.diff) if edit else ("", event.fact.text)
            if len(text) > limit:
                await self.job.notice(
                    f"Your message has {len(text):,} characters, and the {self.agent.role}'s "
                    f"model has room for {limit:,}. It gets the beginning and the end.",
                    "warning",
                )
            text, chat = clip(text, limit), self.agent.chat
            await self.add(Told(text=text, source=event.id, document=edited, chat=chat))
        return bool(waiting)

    def final(self, text: str, reason: Reason) -> Final:
        return Final(text, reason, tuple(self.transcript.entries), self.transcript.sent_back)

    async def end(self, text: str, reason: Reason, gives_up: str = "") -> bool:
        """End the agent. False if it had finished its work but a message has just come for it."""
        final = self.final(text, reason)

        def store(tx: Transaction) -> Event | None:
            if final.finished and self._waiting(tx):
                return None
            ended = AgentEnded(text=text, reason=reason, gives_up=gives_up)
            for each in self._decided_by(ended):
                tx.emit(self.job.id, each)
            return tx.emit(self.job.id, ended, self.name)

        if entry := await self.job.settle(self.name, store):
            self.transcript.add(entry)
            if not (final.finished or gives_up):
                await self.job.notice(f"The {self.agent.role} {final.why}.", "warning")
        return entry is not None

    def is_interrupted(self) -> bool:
        return any(each.interrupt for each in facts(self._waiting(self.job.journal), Commented))

    async def unless_interrupted(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, or cancel it and raise Interrupted."""
        if not self.agent.steerable:
            return await work
        task = asyncio.create_task(work)
        signal = asyncio.create_task(self.interruption())
        try:
            await asyncio.wait((task, signal), return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            signal.result()
            raise Interrupted
        finally:
            signal.cancel()
            if task.cancel():
                await asyncio.gather(task, return_exceptions=True)

    async def interruption(self) -> None:
        # The engine signals a moment after the comment is stored, when it may be delivered already.
        while not self.is_interrupted():
            await self.job.interrupted.wait()
            self.job.interrupted.clear()

    def _decided_by(self, entry: Fact) -> list[DecidedAlone]:
        """What an entry settles in a person's place. Stored with it, each is noted just once."""
        match entry:
            case Summarised(handoff=True):
                steps = count(self.transcript.steps_since_handoff, "step")
                text = f"the {self.agent.role} handed off to a fresh one after {steps}"
                return [decision("handoff", text, entry.text)]
            case Replied():
                made = (
                    f"{c['name']} {headline(json.dumps(c['arguments']), 200)}" for c in entry.calls
                )
                answer = entry.text.strip() or f"It went on with: {'; '.join(made) or 'nothing'}"
            case AgentEnded():
                answer = "It ended before it had decided."
            case _:
                return []
        return [decision("question", each, answer) for each in self.transcript.undecided]

    def _waiting(self, journal: Reader) -> list[Event]:
        if not self.agent.steerable:
            return []
        kinds, since = (Commented, DocumentWritten, Attached), self.transcript.prompt.fact.since
        events = journal.events(self.job.id, kinds=kinds, after=self.transcript.delivered)
        return [event for event in events if _is_persons(event, since)]


def _is_persons(event: Event, since: int) -> bool:
    if isinstance(edit := event.fact, DocumentWritten):
        return event.id > since and edit.author == PERSON and bool(edit.diff)
    return event.agent is None
