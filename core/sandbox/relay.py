"""Carries connections across the sandbox's wall: to a host port that is opened, or to a preview."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress

from handrail.core.base.errors import HandrailError

CHUNK = 1 << 16

Connect = Callable[[], Awaitable[socket.socket]]
Answer = Callable[[socket.socket], Coroutine[None, None, None]]


async def relay(listener: socket.socket, connect: Connect) -> None:
    """Until cancelled, join each connection that `listener` accepts to one that `connect` makes."""
    await answer_each(listener, lambda near: _join(near, connect))


async def answer_each(listener: socket.socket, answer: Answer) -> None:
    listener.setblocking(False)
    with listener:
        async with asyncio.TaskGroup() as connections:
            while True:
                with suppress(ConnectionError):
                    near, _ = await asyncio.get_running_loop().sock_accept(listener)
                    connections.create_task(answer(near))


async def _join(near: socket.socket, connect: Connect) -> None:
    with near, suppress(OSError, HandrailError), await connect() as far:
        far.setblocking(False)
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.gather(_pump(near, far), _pump(far, near))


async def _pump(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await loop.sock_recv(source, CHUNK):
            await loop.sock_sendall(sink, data)
            await asyncio.sleep(0)  # Neither call yields while its socket is ready.
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
