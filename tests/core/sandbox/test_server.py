import pytest

from handrail.core.base.errors import Refused
from handrail.core.sandbox import server
from handrail.core.sandbox.link import PYTHON
from handrail.core.sandbox.server import DevServer, is_open
from handrail.core.settings.schema import Settings
from tests.support.sandbox import free_port, with_and_without_bubblewrap


async def listening_on(box, other, wanted, then):
    program = f"""import socket, time
first = socket.create_server(("127.0.0.1", {other})); print("On localhost:{other}")
{then}
time.sleep(600)"""
    started = await DevServer.start(box.sandbox, [str(PYTHON), "-uISc", program], wanted)
    await started.listening()


@with_and_without_bubblewrap
async def test_a_server_that_rests_on_another_port_is_not_waited_for(open_box, monkeypatch, walls):
    monkeypatch.setattr(server, "SETTLED_SECONDS", 0.1)
    other, wanted = free_port(), free_port()
    async with open_box(Settings(sandbox=walls)) as box:
        with pytest.raises(Refused, match=f"listens on port {other}, and not on {wanted}. Correct"):
            await listening_on(box, other, wanted, "")
        assert not await is_open(await box.sandbox.link(), other)


async def test_one_that_is_still_building_in_silence_is(box, monkeypatch):
    monkeypatch.setattr(server, "SETTLED_SECONDS", 0.6)
    monkeypatch.setattr(server, "IDLE_CPU_SECONDS", 0)
    wanted = free_port()
    building = "end = time.monotonic() + 1\nwhile time.monotonic() < end: pass"
    then = f"{building}\nsecond = socket.create_server(('127.0.0.1', {wanted}))"
    await listening_on(box, free_port(), wanted, then)
    assert await is_open(await box.sandbox.link(), wanted)
