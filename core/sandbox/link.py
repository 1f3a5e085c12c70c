"""The engine's end of a runner."""

import asyncio
import itertools
import json
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from handrail.core.base import decoding
from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.redaction import unmask
from handrail.core.base.text import headline
from handrail.core.sandbox.runner import processes

RUNNER = Path(__file__).resolve().with_name("runner")
PYTHON = Path(sys.executable).resolve()

LONGEST_REPLY = 1 << 27
CLOSING_SECONDS = 5.0


class RunnerGone(HandrailError):
    """The runner has ended, and everything under it."""


@dataclass(frozen=True)
class Started:
    number: int
    ended: asyncio.Future[Json]  # code and output; or `gone`, with the reason


def runner_command(module: str, *arguments: str) -> list[str]:
    """Runs a module of the runner, with none of the site packages or variables of this Python."""
    start = f"import sys; sys.path.append({str(RUNNER.parent)!a}); import runner.{module} as m"
    return [str(PYTHON), "-ISB", "-Xutf8", "-c", f"{start}; m.main()", *arguments]


def search_imports() -> list[Path]:
    """What the search needs to read files as the engine does, each in a folder to import from."""
    import charset_normalizer

    library = Path(charset_normalizer.__file__).resolve().parent
    return [Path(decoding.__file__).resolve(), library, *library.parent.glob("*__mypyc.*")]


class Link:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        replies: asyncio.StreamReader,
        requests: asyncio.StreamWriter,
        handover: socket.socket,
    ) -> None:
        self._process = process
        self._requests = requests
        self._handover = handover
        self._handing_over = asyncio.Lock()
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._watchers: dict[int, Callable[[str], None]] = {}
        self._reading = asyncio.create_task(self._read(replies))

    @classmethod
    async def launch(cls, wrapper: Sequence[str], env: Mapping[str, str]) -> Self:
        """Start a runner under `wrapper`, which is bubblewrap with its arguments or nothing."""
        # Sockets, because a command could open the runner's pipes through /proc and forge replies.
        control, their_control = socket.socketpair()
        handover, their_handover = socket.socketpair()
        try:
            with their_control, their_handover:
                passed = (their_control.fileno(), their_handover.fileno())
                process = await asyncio.create_subprocess_exec(
                    *wrapper,
                    *runner_command("main", *map(str, passed)),
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=asyncio.subprocess.DEVNULL,
                    stderr=asyncio.subprocess.PIPE,
                    pass_fds=passed,
                    env=env,
                    cwd="/",
                    start_new_session=True,
                )
            streams = await asyncio.open_unix_connection(sock=control, limit=LONGEST_REPLY)
        except BaseException:
            control.close()
            handover.close()
            raise
        handover.setblocking(False)
        return cls(process, *streams, handover)

    @property
    def alive(self) -> bool:
        return not self._reading.done()

    def start(
        self,
        argv: Sequence[str],
        cwd: Path,
        keep: int,
        *,
        watch: Callable[[str], None] | None = None,
        env: Mapping[str, str] | None = None,
        talks: bool = False,
        converses: bool = False,
    ) -> Started:
        """Start a command. `watch` gets its latest output, a few times a second, until `forget`."""
        how = {"env": env or {}, "talks": talks, "converses": converses}
        started = self._send("run", argv=unmask(argv), cwd=str(cwd), keep=keep, **how)
        if watch:
            self._watchers[started.number] = watch
        return started

    def forget(self, command: Started) -> None:
        self._watchers.pop(command.number, None)

    def kill(self, command: Started) -> asyncio.Future[Json]:
        """The request is on its way whether or not the result is awaited."""
        self.forget(command)
        return self._send("kill", command=command.number).ended

    async def ports(self) -> list[int]:
        return list((await self._send("ports").ended).get("ports", ()))

    async def cpu_seconds(self) -> float:
        return float((await self._send("cpu").ended).get("seconds", 0))

    async def talk(self, command: Started) -> socket.socket:
        """The other end of the input of a command that was started with `talks`."""
        return await self._handed_over("talk", command=command.number)

    async def hear(self, command: Started) -> socket.socket:
        """The same, of the standard output of one that was started with `converses`."""
        return await self._handed_over("hear", command=command.number)

    async def _handed_over(self, operation: str, **arguments: int) -> socket.socket:
        async with self._handing_over:
            reply = await self._send(operation, **arguments).ended
            if "gone" in reply:
                raise RunnerGone(reply["gone"])
            if "error" in reply:
                raise OSError(reply["error"])
            # Any before the last were meant for requests that were cancelled.
            made = []
            with suppress(BlockingIOError):
                while passed := socket.recv_fds(self._handover, 1, 1)[1]:
                    made.append(socket.socket(fileno=passed[0]))
            for stale in made[:-1]:
                stale.close()
            made[-1].set_inheritable(False)
            return made[-1]

    async def socket(self, operation: str, port: int) -> socket.socket:
        """A socket on the runner's loopback, made by `listen` or `connect`. May raise OSError."""
        return await self._handed_over(operation, port=port)

    async def close(self) -> None:
        """Return once the runner and everything under it has ended."""
        self._requests.transport.abort()
        await asyncio.shield(self._reading)

    def _send(self, operation: str, **arguments: Any) -> Started:
        started = Started(next(self._numbers), asyncio.get_running_loop().create_future())
        if not self.alive:
            started.ended.set_result({"gone": "The sandbox has stopped."})
            return started
        self._waiting[started.number] = started.ended
        if not self._requests.is_closing():
            request = {"id": started.number, "op": operation} | arguments
            self._requests.write(json.dumps(request).encode() + b"\n")
        return started

    async def _read(self, replies: asyncio.StreamReader) -> None:
        try:
            with suppress(ConnectionError, ValueError):
                while line := await replies.readline():
                    self._deliver(json.loads(line))
        finally:
            self._requests.transport.abort()
            self._handover.close()
            reason = await self._bury()
            for waiting in self._waiting.values():
                if not waiting.done():
                    waiting.set_result({"gone": reason})

    def _deliver(self, reply: Json) -> None:
        if "live" in reply:
            if watch := self._watchers.get(reply["id"]):
                watch(reply["live"])
        elif not (waiting := self._waiting.pop(reply["id"])).done():
            waiting.set_result(reply)

    async def _bury(self) -> str:
        """Wait for the runner's end, and say why it came."""
        complaint = b""
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                complaint = (await self._process.communicate())[1]
        if self._process.returncode != 0:
            # It did not get to clean up, and without bubblewrap nothing else will.
            await asyncio.to_thread(processes.end, self._process.pid)
            await self._process.wait()
        if lines := complaint.decode(errors="replace").strip().splitlines():
            return f"The sandbox stopped: {headline(lines[-1], 300)}. `handrail doctor` checks it."
        return "The sandbox was killed, and its servers with it. The next command starts a new one."
