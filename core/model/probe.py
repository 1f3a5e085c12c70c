"""Finds a wrong URL, key or model name before work starts."""

import asyncio
from collections.abc import Iterable
from difflib import get_close_matches

from handrail.core.base.errors import HandrailError
from handrail.core.engine.job import Job
from handrail.core.model.client import Models, models_of, reported
from handrail.core.model.faults import SET_UP, Cause, Fault
from handrail.core.model.listener import JobListener, Listener
from handrail.core.model.listing import LLAMA_CPP
from handrail.core.model.route import Route
from handrail.core.model.target import OPENROUTER, find_target, model_name
from handrail.core.model.types import Message, Misconfigured, Request
from handrail.core.settings.schema import Settings

TRIAL = Request("", [Message("user", "Reply with OK.")], parameters={"max_tokens": 16})
TRIAL_SECONDS = 20.0


async def check_endpoints(settings: Settings, roles: Iterable[str]) -> None:
    """Raises HandrailError. A busy endpoint passes: waiting for it is the card's business."""
    async with Models(settings) as models:
        await _check(models, roles, "", trial=True)


async def list_models(settings: Settings) -> tuple[str, ...]:
    """Those of the default endpoint."""
    async with Models(settings) as models:
        route = await models.route("any")
    if (fault := route.listing.fault) and (fault.cause is not Cause.URL):
        raise HandrailError(fault.explain(route.target))
    return route.listing.names


async def check_job(job: Job, *roles: str, model: str = "") -> None:
    """For `JobKind.prepare`. It spends no model request, and the run reuses what it finds."""
    async with reported(JobListener(job)):
        models = await job.shared(models_of)
        await _check(models, roles, model, trial=False, patient=job.settings.unattended)


async def find_fault(route: Route, *, trial: bool) -> Fault | None:
    """With `trial`, a tiny request settles what the list of models leaves open."""
    listing, fault = route.listing, route.listing.fault
    if listing.listed:
        return await _key_fault(route)
    if fault and (fault.cause in (Cause.UNREACHABLE, Cause.NETWORK) or _refuses_key(fault)):
        return fault
    if not trial or (fault and fault.cause is Cause.PASSING and fault.status):
        return None
    # Aliases, deployments and wildcard routes work without being listed.
    try:
        async with asyncio.timeout(TRIAL_SECONDS):
            await route.attempt(TRIAL, Listener())
    except TimeoutError:
        return None
    except Fault as refusal:
        if listing.names and refusal.cause in (Cause.URL, Cause.REJECTED):
            refusal.cause = Cause.MODEL
        return refusal if refusal.cause in (*SET_UP, Cause.UNREACHABLE) else None
    return None


def diagnose(route: Route, fault: Fault) -> tuple[str, str]:
    """The cause and the fix, with the names that the endpoint does have."""
    (cause, fix), names = fault.advice(route.target), route.listing.names
    if fault.cause is Cause.MODEL and names:
        nearest = get_close_matches(route.target.model, names, n=5, cutoff=0)
        fix += f" {'It has' if len(names) <= 5 else 'The nearest are'}: {', '.join(nearest)}."
    return cause, fix


async def _check(
    models: Models, roles: Iterable[str], model: str, trial: bool, patient: bool = False
) -> None:
    """A `patient` run starts though its server is down, and waits as for any outage."""
    settings = models.settings
    if settings.fallback_model:
        find_target(settings, settings.fallback_model)
    for name in dict.fromkeys(model or model_name(settings, role) for role in roles):
        route = await models.route(name)
        if not (fault := await find_fault(route, trial=trial)):
            continue
        message = ". ".join(diagnose(route, fault))
        if fault.cause is not Cause.UNREACHABLE:
            raise Misconfigured(message)
        if patient:
            continue
        standby = settings.fallback_model
        if not standby or await find_fault(await models.route(standby), trial=trial):
            # The server may be starting, so this is a failed start, which is tried again.
            raise HandrailError(message)


def _refuses_key(fault: Fault) -> bool:
    """A restricted key may be barred from the list, and still run models."""
    return fault.cause is Cause.KEY and fault.status != 403 and "scope" not in fault.body


async def _key_fault(route: Route) -> Fault | None:
    """OpenRouter and llama.cpp show their lists to anyone, so another page tests the key."""
    target = route.target
    try:
        if target.host == OPENROUTER:
            await route.transport.fetch(f"{target.url}/key")
        elif route.listing.server == LLAMA_CPP:
            await route.transport.fetch(f"{target.root}/props")
    except Fault as fault:
        return fault if _refuses_key(fault) else None
    return None
