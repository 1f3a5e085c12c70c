"""What happens after an outside agent's turn has failed: a wait, another start, or a person."""

import time

from handrail.core.agent.conversation import Conversation
from handrail.core.base.errors import Parked
from handrail.core.model.faults import SET_UP, Cause, Fault
from handrail.core.model.listener import JobListener
from handrail.core.model.outage import Outage
from handrail.core.model.route import Route
from handrail.core.model.types import Misconfigured
from handrail.core.outside import trouble
from handrail.core.outside.access import FORMATS, Access
from handrail.core.outside.rpc import Gone, RpcError

TRIES = 3  # in a row with no step between, for what is the agent's own fault


class Recovery:
    def __init__(self, talk: Conversation, access: Access, route: Route | None) -> None:
        self._talk = talk
        self._name = access.program.name
        self._wire = access.program.wire
        self._route = route
        self._listener = JobListener(talk.job, talk.name)
        self.seen: Fault | None = None  # the last that the gateway saw
        self._outage: Outage | None = None
        self._failures = 0
        self._done = 0  # the steps that had come to an end at the last failure

    async def after(self, error: Gone | RpcError | Fault) -> None:
        """Returns when the agent may be prompted again. Raises Parked."""
        steps = self._talk.transcript.steps
        done = sum(not any(each.fact.fault for each in step.results) for step in steps)
        if done > self._done:
            self._outage, self._failures, self._done = None, 0, done
        if isinstance(error, Gone):
            return await self._start_again(str(error))
        fault = error if isinstance(error, Fault) else trouble.fault_of_error(error, time.time())
        if isinstance(fault, trouble.UsedUp) and fault.retry_after:
            return await self._wait(fault, fault.retry_after)
        if fault.cause in SET_UP:
            raise Misconfigured(self._explained(fault))
        self._failures += not self._is_the_endpoints(fault)
        settings, now = self._talk.job.settings, time.monotonic()
        self._outage = self._outage or Outage(settings.retries, now, patient=settings.unattended)
        self._outage.record(self._name, fault, now)
        if self._failures >= TRIES or not self._outage.choose(self._name, [self._name], now):
            raise Parked(f"{self._explained(fault)} Then resume the card.")
        return await self._wait(fault, self._outage.wait(self._name, now))

    async def _start_again(self, why: str) -> None:
        self._failures += 1
        if self._failures >= TRIES:
            raise Parked(
                f"{self._name} failed {TRIES} times in a row: {why.rstrip('.')}. See what "
                "`handrail doctor` finds and resume the card, or reassign it to another agent."
            )
        await self._listener.notice(f"{self._name} failed: {why.rstrip('.')}. Starting it again.")

    async def _wait(self, fault: Fault, seconds: float) -> None:
        await self._listener.count_down(f"{self._name}: {fault.brief}. Trying again", seconds)

    def _is_the_endpoints(self, fault: Fault) -> bool:
        """Its outages are waited out as for handrail's own loop."""
        return fault.status >= 400 or fault is self.seen

    def _explained(self, fault: Fault) -> str:
        name, route = self._name, self._route
        if route and fault.cause is Cause.URL:
            return (
                f"{route.target.url} does not speak {FORMATS[self._wire]}, which {name} needs "
                f"({fault.brief}). Set acp.{name}.model, or run `handrail agents login {name}`."
            )
        if route and self._is_the_endpoints(fault):
            return f"{name}: {fault.explain(route.target)}"
        if fault.cause is Cause.KEY:
            return f"{name} is not logged in ({fault.brief}). Run `handrail agents login {name}`."
        return f"{name} cannot go on ({fault.brief}). Put that right, or choose another agent."
