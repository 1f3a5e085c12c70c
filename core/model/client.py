"""A role's model: one request in, one reply out, through faults, waits and a fallback."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from handrail.core.base.errors import HandrailError, Parked
from handrail.core.engine.job import Job
from handrail.core.model.faults import SET_UP, Cause, Fault
from handrail.core.model.listener import JobListener, Listener
from handrail.core.model.listing import read_listing
from handrail.core.model.outage import Outage
from handrail.core.model.route import Route
from handrail.core.model.target import find_target, model_name
from handrail.core.model.transport import Transport
from handrail.core.model.types import Misconfigured, Overflow, Reply, Request
from handrail.core.settings.agents import outside_agent
from handrail.core.settings.schema import Settings

__all__ = ["JobListener", "Model", "Models", "model_for", "models_of", "reported", "window_for"]

FALLBACK_SECONDS = 600.0  # then the first choice gets another try
WINDOW_OF_AN_AGENT = 128_000  # An outside one does not tell, and makes room for itself.


class Model:
    def __init__(self, models: "Models", route: Route) -> None:
        self.route = route
        self._models = models
        self._first = route
        self._names = [name for name in (self.name, models.settings.fallback_model) if name]
        self._switched = 0.0

    @property
    def name(self) -> str:
        return self.route.target.name

    @property
    def window(self) -> int:
        """In tokens. It changes when an overflow tells better, or the fallback takes over."""
        return self.route.window

    @property
    def images(self) -> bool:
        """Whether images are sent. Where nothing tells, they are until it refuses one."""
        return self.route.dialect.images

    async def ask(self, request: Request, listener: Listener | None = None) -> Reply:
        """Raises Overflow, Parked when only a person can help, or HandrailError for a refusal."""
        listener, outage = listener or Listener(), None
        while True:
            route = self.route
            try:
                reply = await route.attempt(request, listener)
            except Fault as fault:
                settings, now = self._models.settings, time.monotonic()
                outage = outage or Outage(settings.retries, now, patient=settings.unattended)
                async with reported(listener):
                    await self._stop_if_futile(route, fault, listener)
                    await self._recover(route, fault, outage, listener)
            else:
                if time.monotonic() - self._switched > FALLBACK_SECONDS:
                    self.route = self._first
                return reply

    async def _stop_if_futile(self, route: Route, fault: Fault, listener: Listener) -> None:
        if fault.cause is Cause.OVERFLOW:
            said = f"The request is too long for {route.target.name} ({fault.said})."
            await listener.notice(said)
            raise Overflow(said)
        # A fallback that is set up wrongly must not stop a card that its own model can finish.
        if route is self._first and fault.cause in SET_UP:
            raise Misconfigured(fault.explain(route.target))
        if route is self._first and fault.cause is Cause.REJECTED:
            raise HandrailError(fault.explain(route.target))

    async def _recover(
        self, route: Route, fault: Fault, outage: Outage, listener: Listener
    ) -> None:
        failed, now = route.target.name, time.monotonic()
        outage.record(failed, fault, now)
        if not (name := outage.choose(failed, self._names, now)):
            then = "retry" if self._models.settings.unattended else "resume"
            raise Parked(f"{fault.explain(route.target)} Then {then} the card.")
        if name != failed:
            self.route, self._switched = await self._models.ready(name), now
        plan = "Trying again" if name == failed else f"{name} takes over"
        if wait := outage.wait(name, now):
            await listener.count_down(f"{failed}: {fault.brief}. {plan}", wait)
        else:
            await listener.notice(f"{failed}: {fault.brief}. {plan}.")


class Models(AsyncExitStack):
    """The models that some settings name, each opened once. Leaving it closes them."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._routes: dict[str, Route] = {}
        self._models: dict[str, Model] = {}
        self._opening = asyncio.Lock()

    async def get(self, role: str, name: str = "") -> Model:
        name = name or model_name(self.settings, role)
        if name not in self._models:
            self._models.setdefault(name, Model(self, await self.ready(name)))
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

    async def ready(self, name: str) -> Route:
        route = await self.route(name)
        await route.get_ready()
        return route


async def models_of(job: Job) -> Models:
    """For `job.shared`."""
    return await job.exits.enter_async_context(Models(job.settings))


async def model_for(job: Job, role: str, name: str = "") -> Model:
    """The role's model, or the one named in its place, for the rest of this run."""
    async with reported(JobListener(job)):
        return await (await job.shared(models_of)).get(role, name)


async def window_for(job: Job, role: str, name: str = "") -> int:
    """In tokens, to size what the role is told."""
    if not name and outside_agent(job.settings, role):
        return WINDOW_OF_AN_AGENT
    return (await model_for(job, role, name)).window


@asynccontextmanager
async def reported(listener: Listener) -> AsyncIterator[None]:
    try:
        yield
    except Misconfigured as error:
        await listener.misconfigured(str(error))
        raise
