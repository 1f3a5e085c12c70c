"""A dev server in a sandbox: started, waited for, and stopped with all that it started."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Sequence
from typing import Self

from handrail.core.base.errors import Refused
from handrail.core.base.text import plain
from handrail.core.sandbox.link import Link
from handrail.core.sandbox.runner import loopback
from handrail.core.sandbox.sandbox import Sandbox

STARTING_SECONDS = 60.0
# A server that has a port and then does nothing for this long is not about to open another.
SETTLED_SECONDS = 10.0
IDLE_CPU_SECONDS = 0.1
POLL_SECONDS = 0.05
TAIL_CHARACTERS = 2_000

_PRINTED_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{2,5})\b")


class DevServer:
    def __init__(
        self, link: Link, sandbox: Sandbox, argv: Sequence[str], port: int, older: list[int]
    ) -> None:
        self.link = link
        self.port = port
        self._sandbox = sandbox
        self._older = older  # ports that were open before it
        self._tail = ""
        env = sandbox.variables | {"PORT": str(port), "BROWSER": "none"}
        self._command = link.start(argv, sandbox.cwd, TAIL_CHARACTERS, watch=self._add, env=env)

    @classmethod
    async def start(cls, sandbox: Sandbox, argv: Sequence[str], port: int = 0) -> Self:
        """`port`, or else a free one, is offered to the server in $PORT."""
        if not port:
            with loopback.listen(0) as spare:
                port = spare.getsockname()[1]
        link = await sandbox.link()
        return cls(link, sandbox, argv, port, await link.ports())

    @property
    def output(self) -> str:
        return plain(self._tail).strip()

    async def listening(self) -> None:
        """Return once its port takes connections, or raise Refused with its output."""
        seen, cpu, since = (list[int](), ""), 0.0, time.monotonic()
        async for _ in self._starting(f"listen on port {self.port}"):
            if await self._answers(self.port):
                return
            if not (others := await self._opened()):
                continue
            used = await self.link.cpu_seconds()
            if (others, self._tail) != seen or abs(used - cpu) > IDLE_CPU_SECONDS:
                seen, cpu, since = (others, self._tail), used, time.monotonic()
            elif time.monotonic() - since > SETTLED_SECONDS:
                raise await self._given_up(
                    f"listens on port {', '.join(map(str, others))}, and not on {self.port}. "
                    "Correct the URL, or have it use $PORT"
                )

    async def find_port(self, *, optional: bool = False) -> int:
        """The port that it printed, was offered, or is seen to listen on.

        With `optional` the command may be no server but a build, and 0 says that it ended well.
        """
        async for _ in self._starting("listen on any port"):
            for port in (*self._printed, self.port, *await self._opened()):
                if port < 65536 and port not in self._older and await self._answers(port):
                    self.port = port
                    return port
            if optional and self._command.ended.done() and not self._failure:
                break
        return 0

    async def ended(self) -> None:
        """Return once its command has ended and nothing listens in its place."""
        await asyncio.wait([self._command.ended])
        while self.link.alive and await is_open(self.link, self.port):
            await asyncio.sleep(1)

    async def stop(self) -> None:
        await self.link.kill(self._command)

    @property
    def _failure(self) -> str:
        ended = self._command.ended.result() if self._command.ended.done() else {"code": 0}
        if ended.get("code") == 0:  # It may have gone into the background.
            return ""
        return f"exited with code {ended['code']}" if "code" in ended else "could not start"

    @property
    def _printed(self) -> list[int]:
        return [int(port) for port in _PRINTED_PORT.findall(self.output)]

    async def _answers(self, port: int) -> bool:
        return port not in self._sandbox.host_ports and await is_open(self.link, port)

    async def _starting(self, wanted: str) -> AsyncIterator[None]:
        """Yields each time that it is worth a look, and raises Refused when it no longer is."""
        deadline = time.monotonic() + STARTING_SECONDS
        while True:
            yield
            if why := self._failure:
                break
            if time.monotonic() > deadline:
                others = ", ".join(map(str, await self._opened()))
                why = f"did not {wanted} within {STARTING_SECONDS:g} s"
                why += others and f"; open are {others}"
                break
            await asyncio.sleep(POLL_SECONDS)
        raise await self._given_up(why)

    async def _given_up(self, why: str) -> Refused:
        await self.stop()
        return Refused(f"The server {why}. Its output:\n{self.output or '(none)'}")

    async def _opened(self) -> list[int]:
        """The ports that it listens on. Without a sandbox, one that it never named is another's."""
        new = [port for port in await self.link.ports() if port not in self._older]
        return new if self._sandbox.confined else [port for port in new if port in self._printed]

    def _add(self, text: str) -> None:
        self._tail = (self._tail + text)[-TAIL_CHARACTERS:]


async def opens(link: Link, port: int, timeout: float) -> bool:
    """Waits for a server that something else has just started."""
    deadline = time.monotonic() + timeout
    while not (found := await is_open(link, port)) and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
    return found


async def is_open(link: Link, port: int) -> bool:
    try:
        (await link.socket("connect", port)).close()
    except OSError:
        return False
    return True
