"""Finds a wrong URL, key or model name before work starts."""

import asyncio
from collections.abc import Iterable
from difflib import get_close_matches

from handrail.core.engine.job import Job
from handrail.core.errors import HandrailError
from handrail.core.model.client import Models, models_of
from handrail.core.model.faults import SET_UP, Cause, Fault
from handrail.core.model.listener import Listener
from handrail.core.model.listing import LLAMA_CPP
from handrail.core.model.route import Route
from handrail.core.model.target import OPENROUTER, model_name
from handrail.core.model.types import Message, Misconfigured, Request
from handrail.core.settings.schema import Settings

TRIAL = Request("", [Message("user", "Reply with OK.")], parameters={"max_tokens": 16})
TRIAL_SECONDS = 20.0


async def check_endpoints(settings: Settings, roles: Iterable[str]) -> None:
    """Raises HandrailError. A busy endpoint passes: waiting for it is the card's business."""
    async with Models(settings) as models:
        await _check(models, roles, "", trial=True)


async def check_job(job: Job, *roles: str, model: str = "") -> None:
    """For `JobKind.prepare`. It spends no model request, and the run reuses what it finds."""
    await _check(await job.shared(models_of), roles, model, trial=False)


async def find_fault(route: Route, *, trial: bool) -> Fault | None:
    """With `trial`, a tiny request settles what the list of models leaves open."""
    listing, fault = route.listing, route.listing.fault
    if listing.listed:
        return await _key_fault(route)
    if fault and (fault.cause is Cause.UNREACHABLE or _refuses_key(fault)):
        return fault
    if not trial or (fault and fault.cause is Cause.PASSING and fault.status not in (0, 501)):
        return None
    # Aliases, deployments and wildcard routes work without being listed.
    try:
        async with asyncio.timeout(TRIAL_SECONDS):
            await route.attempt(TRIAL, Listener())
    except TimeoutError:
        return None
    except Fault as refusal:
        if refusal.status == 501:
            refusal.cause = Cause.URL
        elif listing.names and refusal.cause in (Cause.URL, Cause.REJECTED):
            refusal.cause = Cause.MODEL
        return refusal if refusal.cause in (*SET_UP, Cause.UNREACHABLE) else None
    return None


def describe(route: Route, fault: Fault) -> str:
    names, text = route.listing.names, fault.explain(route.target)
    if fault.cause is not Cause.MODEL or not names:
        return text
    nearest = get_close_matches(route.target.model, names, n=5, cutoff=0)
    return f"{text} {'It has' if len(names) <= 5 else 'The nearest are'}: {', '.join(nearest)}."


async def _check(models: Models, roles: Iterable[str], model: str, trial: bool) -> None:
    settings = models.settings
    try:
        for name in dict.fromkeys(model or model_name(settings, role) for role in roles):
            route = await models.route(name)
            fault = await find_fault(route, trial=trial)
            if fault and fault.cause is Cause.UNREACHABLE and settings.fallback_model:
                standby = await models.route(settings.fallback_model)
                fault = fault if await find_fault(standby, trial=trial) else None
            if fault:
                raise HandrailError(describe(route, fault))
    except Misconfigured as error:  # Before work has begun there is nothing to park.
        raise HandrailError(str(error)) from None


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
            await route.transport.fetch(f"{target.url.removesuffix('/v1')}/props")
    except Fault as fault:
        return fault if _refuses_key(fault) else None
    return None
