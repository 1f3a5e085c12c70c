"""A dev server in a sandbox: started, waited for, and stopped with all that it started."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Self

from handrail.core.errors import Refused
from handrail.core.sandbox.link import Link
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.text import plain

STARTING_SECONDS = 60.0
POLL_SECONDS = 0.05
TAIL_CHARACTERS = 2_000

_PRINTED_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{2,5})\b")


class DevServer:
    def __init__(self, link: Link, sandbox: Sandbox, argv: Sequence[str], port: int) -> None:
        self.link = link
        self.port = port
        self._sandbox = sandbox
        self._tail = ""
        env = {"PORT": str(port), "BROWSER": "none"}
        self._command = link.start(argv, sandbox.cwd, TAIL_CHARACTERS, watch=self._add, env=env)

    @classmethod
    async def start(cls, sandbox: Sandbox, argv: Sequence[str], port: int) -> Self:
        """`port` is offered to the server in $PORT."""
        return cls(await sandbox.link(), sandbox, argv, port)

    @property
    def output(self) -> str:
        return plain(self._tail).strip()

    async def listening(self, timeout: float = STARTING_SECONDS) -> None:
        """Return once its port takes connections, or raise Refused with its output."""

        async def own() -> list[int]:
            return [self.port]

        await self._first_open(own, timeout, f"listen on port {self.port}")

    async def find_port(self, timeout: float = STARTING_SECONDS) -> int:
        """The port that it printed, was offered, or is seen to listen on."""

        async def likely() -> list[int]:
            printed = [
                int(port) for port in _PRINTED_PORT.findall(self.output) if int(port) < 65536
            ]
            return [*printed, self.port, *await self._opened()]

        self.port = await self._first_open(likely, timeout, "listen on any port")
        return self.port

    async def ended(self) -> None:
        """Return once its command has ended and nothing listens in its place."""
        await asyncio.wait([self._command.ended])
        while self.link.alive and await is_open(self.link, self.port):
            await asyncio.sleep(1)

    async def stop(self) -> None:
        await self.link.kill(self._command)

    async def _first_open(
        self, candidates: Callable[[], Awaitable[list[int]]], timeout: float, wanted: str
    ) -> int:
        deadline = asyncio.get_running_loop().time() + timeout
        while True:
            for port in await candidates():
                if port not in self._sandbox.host_ports and await is_open(self.link, port):
                    return port
            ended = self._command.ended.result() if self._command.ended.done() else {"code": 0}
            if ended.get("code") != 0:  # One that exits with 0 may have gone into the background.
                why = f"exited with code {ended['code']}" if "code" in ended else "could not start"
                break
            if asyncio.get_running_loop().time() > deadline:
                others = ", ".join(map(str, await self._opened()))
                why = f"did not {wanted} within {timeout:g} s" + (others and f"; open are {others}")
                break
            await asyncio.sleep(POLL_SECONDS)
        await self.stop()
        raise Refused(f"The server {why}. Its output:\n{self.output or '(none)'}")

    async def _opened(self) -> list[int]:
        # Without a sandbox, the ports that are open are everyone's.
        return await self.link.ports() if self._sandbox.confined else []

    def _add(self, text: str) -> None:
        self._tail = (self._tail + text)[-TAIL_CHARACTERS:]


async def is_open(link: Link, port: int) -> bool:
    try:
        (await link.socket("connect", port)).close()
    except OSError:
        return False
    return True
