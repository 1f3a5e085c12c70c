"""Hands the engine its jobs, handlers and services, so that `core` knows nothing of `hands`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

from handrail.core.base.record import Json
from handrail.core.engine.engine import Assembly, Engine
from handrail.core.settings.load import card_settings, overridden
from handrail.core.settings.schema import Settings

JOBS = {
    "build": "handrail.core.jobs.build.job:KIND",
    "task": "handrail.core.jobs.task.job:KIND",
    "ask": "handrail.core.jobs.ask:KIND",
    "package": "handrail.core.jobs.package.job:KIND",
    "init": "handrail.core.jobs.init:KIND",
    "hand": "handrail.hands.job:KIND",
}
HANDLERS = {
    "merge": "handrail.core.merge.merging:merge",
    "pr": "handrail.core.merge.forge.publishing:publish",
    "pr_status": "handrail.core.merge.forge.following:look",
    "pr_address": "handrail.core.merge.forge.following:address",
    "pr_merge": "handrail.core.merge.forge.following:merge_there",
    "attach": "handrail.core.merge.trees:attach",
    "discard": "handrail.core.merge.trees:discard",
    "prune": "handrail.core.merge.prune:prune",
    "rewind": "handrail.core.jobs.build.history:rewind",
}
SERVICES = [
    "handrail.core.proof.documents:watch_documents",
    "handrail.core.proof.environments.repair:watch_for_fixes",
    "handrail.hands.service:schedule_hands",
    "handrail.hands.notify:notify_channels",
    "handrail.core.merge.trees:free_merged",
    "handrail.core.merge.forge.service:follow_pull_requests",
]


def assemble(
    present: Callable[[], Settings], overrides: Json | None = None, slots: int | None = None
) -> Assembly:
    """`overrides` are flags that beat what each card kept. With 0 `slots`, no card is worked."""

    def settings(kept: Json | None) -> Settings:
        now = present()
        if kept is not None:
            return card_settings(overridden(kept, overrides) if kept and overrides else kept, now)
        return now if slots is None else replace(now, board=replace(now.board, max_running=slots))

    return Assembly(
        settings,
        {kind: partial(resolve_name, name) for kind, name in JOBS.items()},
        {kind: partial(resolve_name, name) for kind, name in HANDLERS.items()},
        [partial(_load_and_serve, name) for name in SERVICES],
    )


async def _load_and_serve(name: str, engine: Engine) -> None:
    await resolve_name(name)(engine)
