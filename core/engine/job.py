"""What the code of a job is given: named steps, events, approvals and a person's messages."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from handrail.core.base.redaction import mask
from handrail.core.base.tasks import end_tasks
from handrail.core.base.text import clip, headline
from handrail.core.board import commands
from handrail.core.engine.streams import Streams
from handrail.core.journal.events import DecidedAlone, Fact, Notice, PhaseBegan
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Approval, Card, Decision, Event, Outcome, Question, Status
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction
from handrail.core.journal.writer import Writer
from handrail.core.settings.schema import Settings
from handrail.core.settings.unattended import for_card

P = ParamSpec("P")
T = TypeVar("T")

NOBODY = "unattended"  # the actor of a decision that no person made
DETAIL_LIMIT = 2_000

_NOT_ALLOWED = "The card is unattended, and neither its policy nor a saved rule allows this."
# Why the answer is no, by the kind of question. It is read by the agent, and later by the person.
_REFUSALS = {
    "conflict": "The card is unattended, so the person's edit stands.",
    "waiver": "The card is unattended, and only the person can waive a check.",
}


class Stopping(BaseException):
    """The engine is shutting down, and the job has reached a point where nothing is in flight."""


@dataclass(frozen=True)
class Conclusion:
    outcome: Outcome
    summary: str
    to_merge: bool = False
    heard: int | None = None  # of an answer: a message after this event is the next question


class Job:
    """One run of one card. After a restart its code runs from the top, on a new Job."""

    def __init__(
        self, card: Card, settings: Settings, journal: Reader, writer: Writer, streams: Streams
    ) -> None:
        self.id = card.id
        self.run = card.run
        self.generation = card.generation
        self.settings = for_card(settings, card.kind)
        self.journal = journal
        self.workspace = journal.workspace
        self.write = writer.write
        self.round = 0  # what usage is counted under
        self.exits = AsyncExitStack()  # closed when the run ends, however it ends
        self.interrupted = asyncio.Event()  # a message is waiting that should cut the step short
        self.before_request: list[Callable[[], Awaitable[None]]] = []
        self.before_command: list[Callable[[str], Awaitable[None]]] = []  # one of an agent's
        # Work on its tree that need not hold up a request, and must end before a tool runs.
        self.preparing: asyncio.Task[None] | None = None
        self.present_settings: Callable[[], Settings] = lambda: settings  # the workspace's
        self.stopping = False
        self.waiting = False
        self._streams = streams
        self._changed = asyncio.Event()
        self._shared: dict[object, Any] = {}

    @property
    def card(self) -> Card:
        return self.journal.card(self.id)

    def key(self, name: str) -> str:
        """The name under which a step, an agent or an approval of this generation is stored."""
        return name if self.generation == 1 else f"{self.generation}:{name}"

    async def step(
        self,
        name: str,
        work: Callable[Concatenate["Job", P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Do `work` until it has ended once, and from then on return its stored JSON result.

        A step that was cut runs again. What must not happen twice goes behind `first_time`.
        """
        key = self.key(name)
        if not self.journal.steps(self.id, key):
            self.checkpoint()
            await self.write(Transaction.add_step, self.id, key, await work(self, *args, **kwargs))
        result: T = self.journal.steps(self.id, key)[0]
        return result

    async def first_time(self, name: str) -> bool:
        """True just once for a name. In a step, False means that it was cut after this point."""
        key = self.key(f"{name}/begun")
        if self.journal.steps(self.id, key):
            return False
        await self.write(Transaction.add_step, self.id, key, True)
        return True

    async def prepared(self) -> None:
        if self.preparing:
            await asyncio.shield(self.preparing)

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """It is cancelled when the run ends."""
        task = asyncio.create_task(work)
        self.exits.push_async_callback(end_tasks, task)
        return task

    def checkpoint(self) -> None:
        """Call where nothing is in flight: an engine that is handing over stops the job here."""
        if self.stopping:
            raise Stopping

    async def shared(self, make: Callable[["Job"], Awaitable[T]]) -> T:
        """One value for the whole run, such as its tree, made when it is first wanted."""
        if make not in self._shared:
            self._shared[make] = await make(self)
        value: T = self._shared[make]
        return value

    async def emit(self, fact: Fact | str, agent: str | None = None, /, **data: Any) -> Event:
        return await self.write(Transaction.emit, self.id, fact, agent, **data)

    def state(self, key: Key[T]) -> T:
        return self.journal.state(self.id, key)

    async def set_state(self, key: Key[T], value: T | None) -> None:
        await self.write(lambda tx: tx.set_state(self.id, key, value))

    async def notice(self, text: str, level: str = "info", **data: Any) -> None:
        await self.emit(Notice(text=text, level=level, **data))

    async def warn_once(self, text: str) -> None:
        if await self.first_time(f"warning/{text}"):
            await self.notice(text, "warning")

    async def progress(self, **fields: Any) -> None:
        """Update what the board shows; see `Card.progress`. A new phase is also logged."""
        await self.write(_progress, self.id, fields)

    def stream(self, agent: str, kind: str, text: str) -> None:
        """Show text as it arrives. It goes when `settle` stores the whole of it."""
        self._streams.add(self.id, agent, kind, text)

    async def settle(self, agent: str, change: Callable[[Transaction], T]) -> T:
        """Run a transaction that also clears what the agent has streamed."""
        self._streams.drop(self.id, agent)

        def replace_chunks(tx: Transaction) -> T:
            tx.clear_chunks(self.id, agent)
            return change(tx)

        return await self.write(replace_chunks)

    async def ask(self, key: str, question: Question) -> Approval:
        """Wait for a person's decision, holding no slot. One key is asked once, across restarts.

        An unattended card is answered at once, by the actor NOBODY.
        """
        name, key = key, self.key(key)
        approval = self.journal.approval_for(self.id, key)
        if approval and approval.decision is not Decision.OPEN:
            return approval
        if self.settings.unattended and self.run is not None and not approval:
            return await self._answer_alone(name, question)
        self.waiting = True
        try:
            asked = await self.write(self._ask, key, question)
            while True:
                self._changed.clear()
                approval, card = self.journal.approval(asked.id), self.card
                has_slot = card.status is Status.RUNNING and card.run == self.run
                if has_slot and approval.decision is not Decision.OPEN:
                    return approval
                self.checkpoint()
                await self._changed.wait()
        finally:
            self.waiting = False

    async def decided_alone(self, name: str, what: str, text: str, detail: str) -> None:
        """Note what a person would have been asked, once for a name."""
        key = self.key(f"{name}/alone")

        def note(tx: Transaction) -> None:
            if not tx.steps(self.id, key):
                tx.add_step(self.id, key, True)
                tx.emit(self.id, decision(what, text, detail))

        await self.write(note)

    async def _answer_alone(self, name: str, question: Question) -> Approval:
        """No, but for a stop to look at a document: going on from there grants nothing."""
        if question.kind in ("stop", "plan"):
            given, reason = Decision.APPROVED, ""
            await self.decided_alone(name, "question", f"{question.action}?", "It went on unread.")
        else:
            given, reason = Decision.REJECTED, _REFUSALS.get(question.kind, _NOT_ALLOWED)
            text = f"refused {question.action}: {question.description}"
            await self.decided_alone(name, "refusal", text, reason)
        now = time.time()
        return Approval("", self.id, name, question, now, None, given, reason, None, NOBODY, now)

    def wake(self) -> None:
        """The engine calls this when the board has changed."""
        self._changed.set()

    def _ask(self, tx: Transaction, key: str, question: Question) -> Approval:
        if tx.card(self.id).run != self.run:
            raise Stopping  # A pause or a cancel came first, and the engine has not seen it yet.
        approval = tx.ask(self.id, key, question)
        if approval.decision is Decision.OPEN:
            commands.release(tx, self.id)
        return approval


def decision(what: str, text: str, detail: str) -> DecidedAlone:
    line = headline(" ".join(mask(text).split()), 300)
    return DecidedAlone(what=what, text=line, detail=clip(mask(detail), DETAIL_LIMIT))


async def _nothing(job: Job) -> None:
    return None


@dataclass(frozen=True)
class JobKind:
    """How one kind of card is worked."""

    work: Callable[[Job], Awaitable[Conclusion]]
    # Finds the endpoint and the tree. If it fails, the run could not start.
    prepare: Callable[[Job], Awaitable[object]] = _nothing
    # Raise it when the steps change meaning: unfinished cards then start a new generation.
    version: int = 1


def _progress(tx: Transaction, card: str, fields: dict[str, Any]) -> None:
    was = tx.card(card).progress
    now = was | fields
    if any(now.get(key) != was.get(key) for key in ("phase", "round")) and now.get("phase"):
        text = f"round {now['round']}: {now['phase']}" if now.get("round") else now["phase"]
        tx.emit(card, PhaseBegan(text=text, phase=now["phase"], round=now.get("round")))
    if now != was:
        tx.update(card, progress=now)
