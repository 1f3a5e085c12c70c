"""The engine's service for pull requests. Where none is open, it loads and contacts nothing."""

import math

from handrail.core.board.pull_requests import followed
from handrail.core.engine.engine import Engine

REST_SECONDS = 2.0


async def follow_pull_requests(engine: Engine) -> None:
    while True:
        for card in followed(engine.journal):
            from handrail.core.merge.forge.following import keep_up

            await keep_up(engine, card)
        await engine.rest(math.inf, min(REST_SECONDS, engine.settings.forge.poll_seconds))
