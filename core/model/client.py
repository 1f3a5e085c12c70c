"""A role's model: one request in, one reply out, through faults, waits and a fallback."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from handrail.core.engine.job import Job
from handrail.core.errors import HandrailError, Parked
from handrail.core.model.faults import SET_UP, Cause, Fault
from handrail.core.model.listener import JobListener, Listener
from handrail.core.model.listing import read_listing
from handrail.core.model.route import Route
from handrail.core.model.target import find_target, model_name
from handrail.core.model.transport import Transport
from handrail.core.model.types import Misconfigured, Overflow, Reply, Request
from handrail.core.settings.schema import Retries, Settings

__all__ = ["JobListener", "Listener", "Model", "Models", "model_for", "models_of"]

TRIES_BEFORE_FALLBACK = 3

Standby = Callable[[], Awaitable[Route]]


class Model:
    def __init__(self, route: Route, fallback: Standby | None, retries: Retries) -> None:
        self.route = route
        self._standby = fallback
        self._retries = retries

    @property
    def name(self) -> str:
        return self.route.target.name

    @property
    def window(self) -> int:
        """In tokens. It changes when an overflow tells better, or the fallback takes over."""
        return self.route.window

    async def ask(self, request: Request, listener: Listener | None = None) -> Reply:
        """Raises Overflow, Parked when only a person can help, or HandrailError for a refusal."""
        listener = listener or Listener()
        failures, deadline = 0, None
        while True:
            route = self.route
            try:
                return await route.attempt(request, listener)
            except Fault as caught:
                fault = caught
            explanation = fault.explain(route.target)
            if fault.cause is Cause.OVERFLOW:
                said = f"The request is too long for {route.target.name} ({fault.said})."
                await listener.notice(said)
                raise Overflow(said)
            if fault.cause in SET_UP:
                raise Misconfigured(explanation)
            if fault.cause is Cause.REJECTED:
                raise HandrailError(explanation)
            failures += 1
            deadline = deadline or time.monotonic() + self._retries.park_after
            delay = self._delay(fault, failures)
            broke, late = fault.cause is Cause.NO_CREDIT, time.monotonic() + delay > deadline
            slow = failures % TRIES_BEFORE_FALLBACK == 0 or delay > self._retries.longest_delay
            if (broke or late or slow) and await self._switch(
                route, fault, listener, for_good=broke or late
            ):
                if failures <= TRIES_BEFORE_FALLBACK or broke or late:
                    continue
                delay = min(delay, self._retries.longest_delay)
            elif broke or late:
                raise Parked(f"{explanation} Resume the card when that is put right.")
            text = f"{route.target.name}: {fault.brief}. Trying again in {delay:.0f} s."
            await listener.notice(text, until=time.time() + delay)
            await asyncio.sleep(delay)

    def _delay(self, fault: Fault, failures: int) -> float:
        first, longest = self._retries.first_delay, self._retries.longest_delay
        # The jitter keeps cards that failed together from coming back together.
        backoff: float = min(longest, first * 2 ** min(failures - 1, 30)) * random.uniform(0.8, 1)
        return max(backoff, fault.retry_after or 0)

    async def _switch(
        self, failed: Route, fault: Fault, listener: Listener, for_good: bool
    ) -> bool:
        """Let the other model take over. Unless `for_good`, the failed one stands by in turn."""
        if self.route is not failed:
            return True  # Another agent's request has switched already.
        if not self._standby:
            return False

        async def come_back() -> Route:
            return failed

        other = await self._standby()
        self.route, self._standby = other, None if for_good else come_back
        await listener.notice(f"{failed.target.name}: {fault.brief}. {self.name} takes over.")
        return True


class Models(AsyncExitStack):
    """The models that some settings name, each opened once. Leaving it closes them."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._routes: dict[str, Route] = {}
        self._models: dict[str, Model] = {}
        self._opening = asyncio.Lock()

    async def get(self, role: str, name: str = "") -> Model:
        name, fallback = name or model_name(self.settings, role), self.settings.fallback_model
        if name not in self._models:
            standby = partial(self._ready, fallback) if fallback not in ("", name) else None
            model = Model(await self._ready(name), standby, self.settings.retries)
            self._models.setdefault(name, model)
        return self._models[name]

    async def route(self, name: str) -> Route:
        async with self._opening:
            if name not in self._routes:
                target = find_target(self.settings, name)
                try:
                    transport = await Transport.open(target)
                except Fault as fault:
                    raise Misconfigured(fault.explain(target)) from None
                self.push_async_callback(transport.close)
                self._routes[name] = Route(target, transport, await read_listing(transport, target))
        return self._routes[name]

    async def _ready(self, name: str) -> Route:
        route = await self.route(name)
        await route.get_ready()
        return route


async def models_of(job: Job) -> Models:
    """For `job.shared`."""
    return await job.exits.enter_async_context(Models(job.settings))


async def model_for(job: Job, role: str, name: str = "") -> Model:
    """The role's model, or the one named in its place, for the rest of this run."""
    return await (await job.shared(models_of)).get(role, name)
