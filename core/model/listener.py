"""Who is told what happens during a request."""

from handrail.core.engine.job import Job
from handrail.core.journal.events import Kind


class Listener:
    """Hears nothing. For requests outside a card."""

    def show(self, kind: str, fragment: str) -> None:
        """Part of the reply: text, reasoning or a call."""

    async def notice(self, text: str, until: float | None = None) -> None:
        """The request will be made again, so what was shown is void. `until` ends a countdown."""

    async def misconfigured(self, text: str) -> None:
        """The URL, key or model name is wrong, and Misconfigured is about to be raised."""


class JobListener(Listener):
    def __init__(self, job: Job, agent: str = "") -> None:
        self._job = job
        self._agent = agent

    def show(self, kind: str, fragment: str) -> None:
        self._job.stream(self._agent, kind, fragment)

    async def notice(self, text: str, until: float | None = None) -> None:
        job = self._job
        data = {"text": text, "level": "warning"} | ({"until": until} if until else {})
        await job.settle(self._agent, lambda tx: tx.emit(job.id, Kind.NOTICE, None, **data))
        job.checkpoint()

    async def misconfigured(self, text: str) -> None:
        # The cause tells a headless command that this is bad set-up, not a wait for a person.
        await self._job.notice(text, "error", cause="endpoint")
