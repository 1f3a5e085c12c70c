"""The engine: makes what is running match what the journal says."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from handrail.core.base.errors import GaveUp, HandrailError, JournalError, Parked, TimedOut
from handrail.core.base.record import Json
from handrail.core.engine import dispatch
from handrail.core.engine.job import Job, JobKind, Stopping
from handrail.core.engine.streams import Streams
from handrail.core.journal import queries
from handrail.core.journal.events import Commented, Notice
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Command, RunEnd, Status
from handrail.core.journal.transaction import Transaction
from handrail.core.journal.writer import Writer
from handrail.core.settings.schema import Settings

POLL_SECONDS = 0.1
RESTING_POLL_SECONDS = 0.25  # once nothing has run or changed for a while
LIVELY_SECONDS = 3.0
SERVICE_RESTART_SECONDS = 10.0

log = logging.getLogger(__name__)

Handler = Callable[["Engine", Command], Awaitable[Json]]
Service = Callable[["Engine"], Awaitable[None]]
Ending = Callable[[Transaction, Card], None]


@dataclass(frozen=True)
class Assembly:
    """What an engine is made of. Jobs and handlers are loaded when they are first needed."""

    # The present settings, or, given what a card kept, that card's.
    settings: Callable[[Json | None], Settings]
    jobs: Mapping[str, Callable[[], JobKind]]
    # For commands stored with `Transaction.request`. One that was cut runs again.
    handlers: Mapping[str, Callable[[], Handler]] = field(default_factory=dict)
    # Run for as long as the engine does. They keep it alive except while they `rest`.
    services: Sequence[Service] = ()


class Engine:
    def __init__(self, assembly: Assembly, journal: Reader, writer: Writer) -> None:
        self.journal = journal
        self.workspace = journal.workspace
        self.write = writer.write
        self.until_idle = False
        self._assembly = assembly
        self._writer = writer
        self._streams = Streams(writer)
        self._runs: dict[str, tuple[Job, asyncio.Task[None]]] = {}
        self._commands: dict[int, asyncio.Task[None]] = {}
        self._services: list[asyncio.Task[None]] = []
        self._resting: dict[object, float] = {}  # a service's task, and the last event it saw
        self._cancelled: WeakSet[asyncio.Task[None]] = WeakSet()
        self._woken = asyncio.Event()
        self._changes = asyncio.Condition()
        self._seen = journal.position()
        self._next_due: float | None = None
        self._draining = False
        self._stopped = False

    @property
    def settings(self) -> Settings:
        return self._assembly.settings(None)

    def job(self, card: Card) -> Job:
        """A job for a handler to work with. The handler closes its `exits`."""
        settings = self._assembly.settings(self.journal.card_settings(card.id))
        job = Job(card, settings, self.journal, self._writer, self._streams)
        job.present_settings = lambda: self.settings
        return job

    async def rest(self, position: float, timeout: float | None = None) -> None:
        """For a service that has caught up: wait for an event after `position`, or the timeout."""
        self._resting[asyncio.current_task()] = position
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout), self._changes:
                    await self._changes.wait_for(lambda: self._seen > position)
        finally:
            del self._resting[asyncio.current_task()]

    def stop(self, *, drain: bool = False) -> None:
        """End now, or with `drain` once the steps in flight are stored."""
        self._draining = True
        self._stopped |= not drain
        for job, _ in self._runs.values():
            job.stopping = True
        self._woken.set()

    async def run(self) -> None:
        """Work until stopped, or with `until_idle` until nothing can go on without a person."""
        await self.write(dispatch.recover)
        self._services = [self._spawn(self._serve(each)) for each in self._assembly.services]
        background = [self._spawn(self._streams.run()), *self._services]
        try:
            stamp, busy_at = None, 0.0
            self._woken.set()
            while not self._stopped:
                overdue = self._next_due is not None and self._next_due <= time.time()
                earlier, stamp = stamp, self.journal.stamp()
                if self._woken.is_set() or overdue or (stamp != earlier and self._has_news()):
                    self._woken.clear()
                    await self._reconcile()
                _raise_fatal(background)
                if self._finished():
                    break
                if stamp != earlier or self._runs or self._next_due:
                    busy_at = time.monotonic()
                lively = time.monotonic() - busy_at < LIVELY_SECONDS
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS if lively else RESTING_POLL_SECONDS):
                        await self._woken.wait()
        finally:
            tasks = [task for _, task in self._runs.values()]
            tasks += [*self._commands.values(), *background]
            for task in tasks:
                self._cancel(task)
            await asyncio.gather(*tasks, return_exceptions=True)

    def _has_news(self) -> bool:
        """Most commits are streamed text, which is no concern of the dispatcher's."""
        return self.journal.position() > self._seen or bool(self.journal.pending_commands())

    def _finished(self) -> bool:
        working = self._commands or any(not job.waiting for job, _ in self._runs.values())
        if working or self._draining:
            return not working
        if not self.until_idle or self._next_due is not None:
            return False
        return (
            not self._has_news()
            and all(
                each.done() or self._resting.get(each, -1) >= self._seen for each in self._services
            )
            and not self.journal.cards(Status.READY, Status.RUNNING)
        )

    async def _reconcile(self) -> None:
        self._reap()
        await self._follow_events()
        for number, task in self._commands.items():
            if (command := self.journal.command(number)).kind == "merge" and command.done_at:
                self._cancel(task)
        for job, task in self._runs.values():
            card = self.journal.find_card(job.id)
            if card is None or card.run != job.run:
                self._cancel(task)
            job.wake()
        if not self._draining:
            await self._dispatch()

    def _reap(self) -> None:
        _raise_fatal([*self._commands.values(), *(task for _, task in self._runs.values())])
        self._runs = {card: run for card, run in self._runs.items() if not run[1].done()}
        self._commands = {key: task for key, task in self._commands.items() if not task.done()}

    async def _follow_events(self) -> None:
        seen, position = self._seen, self.journal.position()
        for job, _ in self._runs.values():
            said = self.journal.events(job.id, kinds=[Commented], after=seen, before=position + 1)
            if any(each.fact.interrupt for each in said):
                job.interrupted.set()
        self._seen = position
        async with self._changes:
            self._changes.notify_all()

    async def _dispatch(self) -> None:
        now = time.time()
        deadlines = [each.deadline for each in self.journal.open_approvals() if each.deadline]
        if deadlines and min(deadlines) <= now:
            await self.write(dispatch.expire_countdowns)
        busy = {card for card, (_, task) in self._runs.items() if task in self._cancelled}
        for command in self.journal.pending_commands():
            # A card does one thing at a time: its run winds up, then its commands go in order.
            if command.id not in self._commands and command.card not in busy:
                self._commands[command.id] = self._spawn(self._carry_out(command))
            if command.card:
                busy.add(command.card)
        limit = self.settings.board.max_running
        if dispatch.due(self.journal, now, limit, busy):
            await self.write(dispatch.grant_slots, limit, busy)
        for card in self.journal.cards(Status.RUNNING):
            if card.id in self._runs:
                self._runs[card.id][0].wake()
            else:
                await self._start(card)
        delayed = queries.delayed(self.journal, now)
        self._next_due = min([*deadlines, *(card.not_before for card in delayed)], default=None)

    async def _start(self, card: Card) -> None:
        try:
            kind = self._load(card.kind)
            job = self.job(await self.write(dispatch.adopt_version, card.id, kind.version))
        except JournalError:
            raise
        except HandrailError as error:
            await self._end(card.id, card.run, self._failure(RunEnd.SPAWN_FAILED, error))
        else:
            if job.run is not None:
                self._runs[card.id] = (job, self._spawn(self._work(job, kind, job.run)))

    def _load(self, kind: str) -> JobKind:
        if kind not in self._assembly.jobs:
            raise HandrailError(f"This handrail cannot work a {kind} card. Upgrade it.")
        return self._assembly.jobs[kind]()

    async def _work(self, job: Job, kind: JobKind, run: int) -> None:
        ending: Ending = dispatch.put_back
        failure = RunEnd.SPAWN_FAILED
        try:
            async with job.exits:
                await kind.prepare(job)
                await self.write(dispatch.mark_working, job.id, run)
                failure = RunEnd.CRASHED
                conclusion = await kind.work(job)
            ending = _ending(dispatch.conclude, conclusion, RunEnd.COMPLETED)
        except (Stopping, asyncio.CancelledError):
            pass
        except JournalError:
            raise
        except Parked as error:
            ending = _ending(dispatch.park, str(error))
            if job.settings.unattended:
                ending = _ending(dispatch.give_up, RunEnd.GAVE_UP, str(error))
        except GaveUp as error:
            end = RunEnd.TIMED_OUT if isinstance(error, TimedOut) else RunEnd.GAVE_UP
            ending = _ending(dispatch.give_up, end, str(error))
        except Exception as error:
            ending = self._failure(failure, error, alone=job.settings.unattended)
        self._streams.drop(job.id)
        await self._end(job.id, run, ending)

    def _failure(self, end: RunEnd, error: Exception, *, alone: bool = False) -> Ending:
        return _ending(dispatch.fail, end, self._describe(error), self.settings.board, alone)

    async def _end(self, card: str, run: int | None, ending: Ending) -> None:
        def if_still_open(tx: Transaction) -> None:
            found = tx.find_card(card)
            if found and run is not None and found.run == run:
                ending(tx, found)

        await self.write(if_still_open)

    async def _carry_out(self, command: Command) -> None:
        row: Json
        try:
            if command.kind not in self._assembly.handlers:
                raise HandrailError(f"The running handrail cannot {command.kind}. Restart it.")
            row = {"result": await self._assembly.handlers[command.kind]()(self, command)}
        except JournalError:
            raise
        except Exception as error:
            resolvable = isinstance(error, HandrailError) and error.resolvable
            row = {"error": self._describe(error), "result": {"resolvable": resolvable}}
        await self.write(_finish_command, command, row)

    async def _serve(self, service: Service) -> None:
        while True:
            try:
                await service(self)
                return
            except JournalError:
                raise
            except Exception as error:
                text = self._describe(error)
                await self.write(Transaction.emit, None, Notice(text=text, level="error"))
            await self.rest(math.inf, SERVICE_RESTART_SECONDS)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self._woken.set())
        return task

    def _cancel(self, task: asyncio.Task[None]) -> None:
        # A second cancellation would cut short the clean-up that the first one began. The task's
        # own count will not do: a timeout inside it raises that too.
        if task not in self._cancelled:
            self._cancelled.add(task)
            task.cancel()

    def _describe(self, error: Exception) -> str:
        if isinstance(error, HandrailError):
            return str(error)
        log.error("unexpected error", exc_info=error)
        if isinstance(error, OSError):
            return f"{error}. Fix that, then retry."
        return (
            f"{type(error).__name__}: {error}. This is a fault in handrail; "
            f"the details are in {self.workspace.state / 'engine.log'}."
        )


def _ending(end: Callable[..., None], *args: object) -> Ending:
    return lambda tx, card: end(tx, card, *args)


def _finish_command(tx: Transaction, command: Command, row: Json) -> None:
    tx.set("commands", command.id, row | {"done_at": tx.now})
    if error := row.get("error"):
        text = f"{command.kind}: {error}"
        tx.emit(command.card, Notice(text=text, level="error", command=command.id))


def _raise_fatal(tasks: Sequence[asyncio.Task[None]]) -> None:
    """Tasks handle their own errors, but for a journal that no longer works."""
    for task in tasks:
        if task.done() and not task.cancelled():
            task.result()
