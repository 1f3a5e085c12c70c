"""Who is told what happens during a request."""

import asyncio
import math
import time

from handrail.core.engine.job import Job
from handrail.core.journal.events import Notice

LONG_WAIT = 120.0  # seconds, beyond which a wait is told by its end
LOOK_SECONDS = 0.5


def clock(at: float) -> str:
    """`03:00`, or on another day `03:00 on 2 Jan`."""
    then = time.localtime(at)
    day = "" if then[:3] == time.localtime()[:3] else f" on {then.tm_mday} %b"
    return time.strftime(f"%H:%M{day}", then)


class Listener:
    """Hears nothing. For requests outside a card."""

    def show(self, kind: str, fragment: str) -> None:
        """Part of the reply: text, reasoning or a call."""

    async def notice(self, text: str, until: float | None = None) -> None:
        """The request will be made again, so what was shown is void. `until` ends a countdown."""

    async def wait(self, until: float) -> None:
        await asyncio.sleep(until - time.time())

    async def count_down(self, plan: str, seconds: float) -> None:
        """Give notice of what comes next and of when, and wait until then."""
        until = time.time() + seconds
        when = f"at {clock(until)}" if seconds > LONG_WAIT else f"in {math.ceil(seconds)} s"
        await self.notice(f"{plan} {when}.", until)
        await self.wait(until)

    async def misconfigured(self, text: str) -> None:
        """The URL, key or model name is wrong, and Misconfigured is about to be raised."""


class JobListener(Listener):
    def __init__(self, job: Job, agent: str = "") -> None:
        self._job = job
        self._agent = agent

    def show(self, kind: str, fragment: str) -> None:
        self._job.stream(self._agent, kind, fragment)

    async def notice(self, text: str, until: float | None = None) -> None:
        job, notice = self._job, Notice(text=text, level="warning", until=until)
        await job.settle(self._agent, lambda tx: tx.emit(job.id, notice))
        job.checkpoint()

    async def wait(self, until: float) -> None:
        """By the wall clock, which goes on while the machine sleeps. The engine can hand over."""
        job, long = self._job, until - time.time() > LONG_WAIT
        if long:
            await job.progress(doing=f"waits until {clock(until)}", doing_since=time.time())
        try:
            while (left := until - time.time()) > 0:
                job.checkpoint()
                await asyncio.sleep(min(left, LOOK_SECONDS))
        finally:
            if long:
                await job.progress(doing=None, doing_since=None)

    async def misconfigured(self, text: str) -> None:
        # The cause tells a headless command that this is bad set-up, not a wait for a person.
        await self._job.notice(text, "error", cause="endpoint")
