"""The engine's service for Hands. Where none can start by itself, it loads nothing more."""

import math

from handrail.core.base import trust
from handrail.core.engine.engine import Engine
from handrail.hands.cards import any_switched_on

# How often the Hands' files and the clock are looked at. A laptop's sleep stops a longer timer.
POLL_SECONDS = 2.0


async def schedule_hands(engine: Engine) -> None:
    while not (trust.hand_folders(engine.workspace) or any_switched_on(engine.journal)):
        await engine.rest(math.inf, POLL_SECONDS)
    from handrail.hands.scheduler import Scheduler

    await Scheduler(engine).run(POLL_SECONDS)
