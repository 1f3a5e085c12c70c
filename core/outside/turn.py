"""One prompt to an outside agent, until it ends its turn or handrail has to get a word in."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from handrail.core.base.record import Json
from handrail.core.model.faults import Fault
from handrail.core.outside.connection import Connection
from handrail.core.outside.recorder import Recorder
from handrail.core.outside.rpc import Gone

CANCEL_SECONDS = 10.0
LOOK_SECONDS = 1.0


@dataclass
class Turn:
    connection: Connection
    fault: Fault | None = None  # of its latest request to the endpoint
    failed: bool = False  # by its own word, however it then ends the turn
    mode_changed: bool = False
    halted: asyncio.Event = field(default_factory=asyncio.Event)
    over: asyncio.Event = field(default_factory=asyncio.Event)

    def halt(self) -> None:
        """Cancelling and prompting again is the one way to speak that every agent understands."""
        self.halted.set()

    async def run(
        self, prompt: list[Json], recorder: Recorder, is_held: Callable[[], bool], minutes: float
    ) -> Json | None:
        """The agent's answer, or None if it was halted and does not stop. Raises Gone or RpcError.

        While `is_held`, it waits for handrail, and so cannot be stalling.
        """
        connection = self.connection
        answer = connection.peer.request(
            "session/prompt", sessionId=connection.session, prompt=prompt
        )
        halted = asyncio.create_task(self.halted.wait())
        quiet_from = recorder.stepped_at = time.monotonic()
        try:
            while not (answer.done() or halted.done()):
                await connection.first_of(answer, halted, seconds=LOOK_SECONDS)
                now = time.monotonic()
                quiet_from = now if is_held() else max(quiet_from, recorder.stepped_at)
                if now - quiet_from > minutes * 60 and not answer.done():
                    raise Gone(f"it finished no step in {minutes:g} minutes")
            if not answer.done():
                connection.peer.notify("session/cancel", sessionId=connection.session)
                await connection.first_of(answer, seconds=min(CANCEL_SECONDS, minutes * 60))
            return answer.result() if answer.done() else None
        finally:
            self.over.set()
            halted.cancel()
            answer.cancel()
