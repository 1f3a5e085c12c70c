"""JSON-RPC in lines, with a program that may get any of it wrong."""

import asyncio
import itertools
import json
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from handrail.core.base.nesting import too_deep
from handrail.core.base.record import Json

LINE_BYTES = 32 * 1024 * 1024
NO_SUCH_METHOD, LOG_IN = -32601, -32000

Handler = Callable[[str, Json], Awaitable[Any]]


class RpcError(Exception):
    def __init__(self, code: object, message: object, data: object = None) -> None:
        super().__init__(f"{message} {json.dumps(data)}" if data else str(message))
        self.code = code
        self.message = str(message)


class Gone(Exception):
    """The other side has closed its end, or can no longer be understood."""


def table(value: object) -> Json:
    """What should be an object. Anything else reads as an empty one."""
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def words(value: object) -> str:
    return value if isinstance(value, str) else ""


class Peer:
    """Notifications are handled in order, and requests side by side."""

    def __init__(self, writer: asyncio.StreamWriter, asked: Handler, told: Handler) -> None:
        self.noise = ""  # the last line that was no message
        self._writer = writer
        self._asked = asked
        self._told = told
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}

    def request(self, method: str, **params: object) -> asyncio.Future[Json]:
        """Its result. It never comes if `listen` ends first."""
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        return self._waiting[number]

    def notify(self, method: str, **params: object) -> None:
        self._send(method=method, params=params)

    async def listen(self, reader: asyncio.StreamReader) -> None:
        """Raises Gone in the end, or whatever a handler raised."""
        try:
            async with asyncio.TaskGroup() as answers:
                while True:
                    message = await self._next(reader)
                    method, params = words(message.get("method")), table(message.get("params"))
                    if method and "id" in message:
                        answers.create_task(self._answer(message["id"], method, params))
                    elif method:
                        await self._told(method, params)
                    else:
                        self._settle(message)
        except BaseExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._writer.close()

    async def _next(self, reader: asyncio.StreamReader) -> Json:
        while True:
            try:
                line = await reader.readline()
            except ValueError:
                raise Gone(f"it wrote a line of over {LINE_BYTES >> 20} MiB") from None
            except OSError:
                line = b""
            if not line:
                raise Gone
            await asyncio.sleep(0)  # Reading does not yield while lines are waiting.
            # Noise with no line end of its own runs into the next message.
            for start in dict.fromkeys((0, max(line.find(b'{"jsonrpc"'), 0))):
                with suppress(ValueError, RecursionError):
                    message = table(json.loads(line[start:].decode(errors="replace")))
                    if "jsonrpc" in message and not too_deep(message):
                        return message
            self.noise = line[:500].decode(errors="replace").strip() or self.noise

    def _settle(self, message: Json) -> None:
        number = message.get("id")
        waiting = self._waiting.pop(number, None) if isinstance(number, int) else None
        if waiting is None or waiting.done():
            return
        if (error := message.get("error")) is None:
            waiting.set_result(table(message.get("result")))
        else:
            said = table(error)
            waiting.set_exception(
                RpcError(said.get("code"), said.get("message", error), said.get("data"))
            )

    async def _answer(self, number: object, method: str, params: Json) -> None:
        try:
            self._send(id=number, result=await self._asked(method, params))
        except RpcError as error:
            self._send(id=number, error={"code": error.code, "message": error.message})

    def _send(self, **message: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


async def streams_of(end: socket.socket) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    return await asyncio.open_connection(sock=end, limit=LINE_BYTES)
