"""The sandbox's way out, tried on servers made here."""

import asyncio

import pytest

from handrail.core.sandbox.link import Link
from handrail.core.sandbox.mirrors import read_host
from handrail.core.sandbox.proxy import PORT
from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap


def through_the_proxy(host):
    """A command that prints the first line of the proxy's answer."""
    asking = rf"printf 'GET http://{host}/ HTTP/1.0\r\n\r\n' >&3"
    return f"exec 3<>/dev/tcp/127.0.0.1/{PORT} && {asking} && timeout 10 head -1 <&3"


async def test_a_host_that_does_not_answer_is_said_not_to(box, monkeypatch):
    monkeypatch.setattr("handrail.core.sandbox.proxy.CONNECT_SECONDS", 0)
    async with await asyncio.start_server(lambda _, w: w.close(), "127.0.0.1", 0) as server:
        host = f"localhost:{server.sockets[0].getsockname()[1]}"
        box.sandbox.provider_hosts.add(host)
        assert (await box.says(through_the_proxy(host))).endswith(f"{host}: no answer")


async def test_a_port_that_cannot_exist_is_no_host_and_stops_no_sandbox(box):
    box.sandbox.provider_hosts.add("localhost:80800")  # as a rule that is saved already
    assert await box.says("echo alive") == "alive"
    assert (read_host("localhost:80800"), read_host("localhost:65535")) == ("", "localhost:65535")


async def test_a_command_that_is_cancelled_as_the_sandbox_starts_leaves_the_proxy(box, monkeypatch):
    socket = Link.socket

    async def cancelled(link, operation, port):
        asyncio.current_task().cancel()
        return await socket(link, operation, port)

    with monkeypatch.context() as patch, pytest.raises(asyncio.CancelledError):
        patch.setattr(Link, "socket", cancelled)
        await asyncio.create_task(box.run("true"))
    assert " 403 " in await box.says(through_the_proxy("localhost"))
