"""The sandbox's way out, tried on servers made here."""

import asyncio
from base64 import b64encode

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


@pytest.fixture
async def server():
    """Answers any request with the head that it was sent."""

    async def echo(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + await reader.readuntil(b"\r\n\r\n"))
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1", 0) as serving:
        yield f"localhost:{serving.sockets[0].getsockname()[1]}"


async def test_a_tunnel_goes_only_to_a_named_host_also_while_hosts_are_learned(box, server):
    tunnel = f"curl -sSp --noproxy '' http://{server}/through"
    box.sandbox.proxy.learning = True
    assert "403" in await box.says(tunnel)
    assert not box.sandbox.proxy.reached
    box.sandbox.provider_hosts.add(server)
    assert "GET /through" in await box.says(tunnel)


async def test_the_persons_proxy_gets_its_login_and_the_command_does_not(box, server, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://ada:p%40ss@{server}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    box.sandbox.provider_hosts.add("registry.invalid")
    head = await box.says("curl -sS http://registry.invalid/left-pad")
    assert head.startswith("GET http://registry.invalid/left-pad ")
    assert f"Proxy-Authorization: Basic {b64encode(b'ada:p@ss').decode()}" in head
    assert "p%40ss" not in await box.says("env")
