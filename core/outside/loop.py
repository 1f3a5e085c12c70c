"""The loop of an outside agent. One of its turns stands where handrail's own makes one request."""

import asyncio
import time
from typing import TypedDict

from handrail.core.agent import budget, guards
from handrail.core.agent.agent import Reason
from handrail.core.agent.conversation import Conversation
from handrail.core.agent.loop import Turns
from handrail.core.agent.transcript import Nudge
from handrail.core.base.prompt import sections
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.board import hosts
from handrail.core.journal.events import CallEnded, StoredCall
from handrail.core.journal.records import is_a
from handrail.core.journal.state import Key
from handrail.core.model.client import WINDOW_OF_AN_AGENT
from handrail.core.model.faults import Cause, Fault, declined
from handrail.core.model.route import Route
from handrail.core.outside import permissions, trouble
from handrail.core.outside.access import Access
from handrail.core.outside.activity import Activity
from handrail.core.outside.connection import Connection
from handrail.core.outside.gateway import Gateway
from handrail.core.outside.home import open_home
from handrail.core.outside.litter import Litter
from handrail.core.outside.prompting import prompt_blocks
from handrail.core.outside.recorder import OwnCounts, Recorder
from handrail.core.outside.recovery import Recovery
from handrail.core.outside.rpc import NO_SUCH_METHOD, Gone, RpcError, table, tables
from handrail.core.outside.tool_server import ToolServer
from handrail.core.outside.turn import Turn
from handrail.core.sandbox.sandbox import Sandbox

RESULT_CHARACTERS = 30_000
OVERTAKEN_SECONDS = 1.0


class Session(TypedDict, total=False):
    id: str
    program: str
    cwd: str


SESSION = Key[Session]("session/", {})


class _Room:
    """The agent minds its own window, so these are only bounds on one message."""

    window = WINDOW_OF_AN_AGENT

    def room_for_results(self) -> int:
        return RESULT_CHARACTERS

    def room_for_images(self) -> int:
        return 4


class OutsideLoop(Turns):
    def __init__(
        self, talk: Conversation, access: Access, route: Route | None, sandbox: Sandbox
    ) -> None:
        super().__init__(talk, _Room())
        self._job, self._program = talk.job, access.program
        self._access, self._route, self._sandbox = access, route, sandbox
        self._served = {tool.name for tool in talk.agent.tools}
        self._recorder = Recorder(talk, access.program.name, sandbox.cwd, self._served)
        self._recovery = Recovery(talk, access, route)
        self._litter = Litter(talk, access.program, sandbox)
        self._counts = OwnCounts()
        self._connection: Connection | None = None
        self._current: Turn | None = None
        self._asking = asyncio.Lock()  # A run waits on one approval at a time.
        self._mode = ""
        self._knows_upto = 0  # the last entry that the running program knows of
        self._notes: list[str] = []  # what it must be told, and the transcript has in a result
        self._edited: set[str] = set()  # commands that the person wrote in place of its own

    async def run(self) -> None:
        try:
            await self._litter.sweep()
            await super().run()
        finally:
            await self._disconnect()

    async def _ask(self) -> None:
        if limit := await budget.exhausted(self._talk):
            return await self._stop(limit.reason, limit.gives_up)
        if self._has_had_all_its_steps():
            return await self._stop(Reason.STEPS)
        await self._job.prepared()
        try:
            connection = self._connection or await self._connect()
            await self._talk.deliver(self._room.window)
            await self._take_turn(connection)
        except (Gone, RpcError, Fault) as error:
            await self._recorder.drop_text()
            if isinstance(error, Gone) or not (self._connection and self._connection.session):
                await self._disconnect()
            await self._recovery.after(error)
        return None

    async def _connect(self) -> Connection:
        job, talk, program = self._job, self._talk, self._program
        home = open_home(job.workspace, job.id, talk.first_name, program.name)
        connection = self._connection = Connection(self._access, self._sandbox, home)
        tools = ToolServer(talk.agent.tools, self._run_tool, job.workspace.files(job.id))
        route, count = self._route, self._recorder.count
        gateway = Gateway(route, program.wire, self._admit, count, self._report) if route else None
        await connection.start(gateway, tools, self._asked, self._told)
        key = SESSION.of(talk.first_name)
        steps = [*self._transcript.earlier_steps, *self._transcript.steps]
        here, before = Session(program=program.name, cwd=str(self._sandbox.cwd)), job.state(key)
        await job.set_state(key, None)  # If taking it up kills the agent, that is not tried again.
        is_its_own = bool(steps) and steps[-1].reply.fact.model == program.name
        if is_its_own and before.items() > here.items() and await connection.take_up(before["id"]):
            kept = [step for step in steps if not (program.forgets and step.calls)]
            self._knows_upto = max((step.reply.id for step in kept), default=0)
            self._notes = [] if program.forgets else self._last_result()
        else:
            await connection.new_session()
            self._knows_upto, self._notes = 0, []
            if steps:
                await job.notice(f"{program.name} starts afresh, with a recap of the work so far.")
        await job.set_state(key, here | Session(id=connection.session))
        await self._set_mode(connection)
        if self._transcript.steps:
            await self._correct(Nudge.RESUMED)
        return connection

    async def _set_mode(self, connection: Connection) -> None:
        policy, sandbox = self._job.settings.approvals, self._sandbox
        asks_nobody = policy == "never" or (policy == "auto" and sandbox.confined)
        free = self._program.free_mode * (asks_nobody and sandbox.reach.writable)
        self._mode = free or self._program.mode
        if self._mode:
            await connection.set_mode(self._mode)

    async def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            await connection.aclose()
            await self._litter.sweep()

    async def _take_turn(self, connection: Connection) -> None:
        turn, recorder = Turn(connection), self._recorder
        sees = bool(table(connection.abilities.get("promptCapabilities")).get("image"))
        blocks = prompt_blocks(self._talk, self._knows_upto, self._notes, images=sees)
        self._current, self._notes = turn, []
        calls = self._calls_made()
        watching = asyncio.create_task(self._halt_on_interrupt(turn))
        try:
            ending = await turn.run(blocks, recorder, self._is_held, self._program.stall_minutes)
        except RpcError:
            if not (turn.halted.is_set() or turn.fault):
                await self._close_turn(whole=False)
                raise
            ending = {}
        except Gone:
            await self._disconnect()
            await self._close_turn(whole=False)
            raise
        finally:
            watching.cancel()
            self._current = None
        if ending is None:
            await self._disconnect()
        elif turn.mode_changed:
            await self._set_mode(connection)
        await self._close_turn(whole=table(ending).get("stopReason") == "end_turn")
        await self._end_turn(turn, ending or {}, stepped=self._calls_made() > calls)

    def _calls_made(self) -> int:
        return sum(len(step.calls) for step in self._transcript.steps)

    async def _close_turn(self, *, whole: bool) -> None:
        await self._recorder.end_turn()
        if whole or not self._program.forgets:
            self._knows_upto = self._transcript.last.id
        await self._litter.sweep()

    async def _end_turn(self, turn: Turn, ending: Json, *, stepped: bool) -> None:
        """Its word that a turn ended well decides nothing. It only gives a reply to be judged."""
        recorder, reason = self._recorder, ending.get("stopReason")
        if not self._route:
            await recorder.count(self._counts.of_ending(ending))
        if turn.fault:
            raise turn.fault
        if (turn.mode_changed or reason == "max_turn_requests") and not stepped:
            raise Fault(Cause.PASSING, "its turn came to an end with no step taken")
        if turn.halted.is_set() or reason == "max_turn_requests":
            return
        if reason == "refusal":
            raise declined(recorder.text)
        if reason not in ("end_turn", "max_tokens"):
            raise Fault(Cause.PASSING, f"it ended its turn as {reason}")
        if turn.failed or (not self._route and trouble.is_notice_of_failure(recorder.text)):
            raise trouble.fault_in(recorder.text, time.time())
        async with recorder.writing:
            await recorder.reply(cut=reason == "max_tokens")
        self._knows_upto = self._transcript.last.id

    def _last_result(self) -> list[str]:
        """It may have been stopped before this reached it."""
        return [
            sections({f"result_of_your_last_{each.fact.name}": clip(each.fact.text, 4_000)})
            for step in self._transcript.steps[-1:]
            for each in step.results
        ]

    def _has_had_all_its_steps(self) -> bool:
        """Unattended. It makes room for itself, so it takes in one go what hand-offs would give."""
        settings = self._job.settings
        most = settings.max_iterations * (settings.max_handoffs + 1)
        return settings.unattended and len(self._transcript.steps) >= most

    def _is_held(self) -> bool:
        return self._asking.locked() or self._recorder.writing.locked()

    async def _look(self) -> None:
        """Between its steps: halt the turn if the loop has something to say or to ask."""
        talk, turn = self._talk, self._current
        if not turn or self._recorder.busy:
            return
        stepped = is_a(self._transcript.last, CallEnded)
        if (
            self._job.stopping
            or self._transcript.has_ended_its_work
            or (stepped and guards.judge_calls(self._transcript.steps))
            or self._has_had_all_its_steps()
            or await budget.is_spent(talk)
            or await talk.news()
        ):
            turn.halt()

    async def _halt_on_interrupt(self, turn: Turn) -> None:
        await self._talk.interruption()
        turn.halt()

    async def _admit(self) -> bool:
        # Its request can overtake its word that the last call has ended.
        await self._recorder.settled(OVERTAKEN_SECONDS)
        await self._look()
        turn, spent = self._current, await budget.is_spent(self._talk)
        if turn and (spent or turn.halted.is_set()):
            turn.halt()
            await turn.over.wait()  # An error now would only make it try again.
            return False
        return not spent

    def _report(self, fault: Fault | None) -> None:
        if (turn := self._current) and not turn.halted.is_set():
            turn.fault = self._recovery.seen = fault
            # It may mend an overflow or a refused parameter itself. All else is waited out here.
            if fault and fault.cause not in (Cause.OVERFLOW, Cause.REJECTED):
                turn.halt()

    async def _told(self, method: str, params: Json) -> None:
        turn, update = self._current, table(params.get("update"))
        if not turn or method != "session/update":
            return  # such as the history that it repeats on taking up a conversation
        kind = update.get("sessionUpdate")
        if not self._route and (usage := self._counts.of_update(update)):
            await self._recorder.count(usage)
        if kind == "session_info_update":
            turn.failed |= trouble.tells_of_failure(update)
        elif kind == "current_mode_update" and self._mode not in ("", update.get("currentModeId")):
            turn.mode_changed = True
            turn.halt()
        elif await self._recorder.take(update):
            if refused := self._sandbox.proxy.take_refused():
                await self._job.write(hosts.note_refused, self._job.id, refused)
            await self._look_after_a_call(turn)

    async def _look_after_a_call(self, turn: Turn) -> None:
        """A halt now can overtake the result. With a gateway, its next request is the moment."""
        if not self._route:
            await self._look()
            self._notes += self._last_result() * turn.halted.is_set()

    async def _asked(self, method: str, params: Json) -> Json:
        if method == "initialize":  # Ours, echoed by a prompt that took it for typing.
            raise Fault(Cause.KEY, "it asks for a code")
        if method != "session/request_permission":
            raise RpcError(NO_SUCH_METHOD, f"handrail has no method {method}.")
        turn, options = self._current, tables(params.get("options"))
        if not turn or turn.halted.is_set():
            return permissions.answer([], allowed=False)
        activity = self._recorder.activity(table(params.get("toolCall")))
        if activity.is_served(self._served):
            return permissions.answer(options, allowed=True)
        async with self._asking:
            if turn.halted.is_set():
                return permissions.answer([], allowed=False)
            began = time.monotonic()
            activity.refusal = await self._refusal(activity)
            activity.began = time.monotonic()
            self._recorder.stepped_at += activity.began - began
        if activity.refusal:
            # The protocol has no room for a reason, so that takes a prompt.
            self._notes.append(f"Your call `{clip(activity.title, 200)}` was not run. ")
            self._notes[-1] += activity.refusal
            asyncio.get_running_loop().call_soon(turn.halt)
        return permissions.answer(options, allowed=not activity.refusal)

    async def _refusal(self, activity: Activity) -> str:
        call = activity.call()
        if activity.kind == "execute" and activity.command in self._edited:
            self._edited.remove(activity.command)
            return ""
        # Its ids change with a restart. Counting what has ended finds an answer given meanwhile.
        done = sum(
            (step.calls[0]["name"], step.calls[0]["arguments"]) == (call["name"], call["arguments"])
            for step in self._transcript.steps
            if step.results and not step.results[0].fact.fault
        )
        key = f"{self._talk.agent.name}/asks/{done}"
        permission = await permissions.decide(self._job, self._sandbox, key, activity)
        if permission.allowed and permission.edited:
            self._edited.add(permission.command)
            return f"The person wants this command run in its place: {permission.command}"
        return permission.reason

    async def _run_tool(self, name: str, arguments: Json) -> CallEnded:
        turn, transcript = self._current, self._transcript
        async with self._recorder.writing, self._asking:
            if not turn or turn.halted.is_set() or transcript.has_ended_its_work:
                return CallEnded(text="Not run: this turn has ended.", ok=False)
            await self._litter.sweep()
            call = StoredCall(id=f"call_{transcript.last.id}", name=name, arguments=arguments)
            await self._recorder.reply(call)
            await self._calls.run_next()
            self._recorder.stepped_at = time.monotonic()
            result = transcript.steps[-1].results[-1].fact
        if result.ends:
            asyncio.get_running_loop().call_soon(turn.halt)
        else:
            await self._look_after_a_call(turn)
        return result
