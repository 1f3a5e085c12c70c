import asyncio
import signal
import socket
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

import pytest

from handrail.core.base.errors import Refused
from handrail.core.board import commands
from handrail.core.journal.transaction import Transaction
from handrail.core.sandbox.preview import LAST_SERVER, guess_command, preview, ssh_line
from handrail.core.settings.schema import Settings
from tests.support.git import write
from tests.support.sandbox import (
    UNCONFINED,
    file_server,
    free_port,
    needs_bubblewrap,
    with_and_without_bubblewrap,
)


@pytest.fixture
def card(journal, tree):
    write(tree, {"index.html": "<h1>Shop</h1>", ".env": "KEY=1", "big": "x" * 3_000_000})
    made = journal.transact(commands.create, "tester", "task", "Shop", {}, queue=True)
    journal.transact(Transaction.update, made.id, workdir=tree)
    return journal.card(made.id)


def get(url):
    with build_opener(ProxyHandler({})).open(url) as reply:
        return reply.read().decode()


@with_and_without_bubblewrap
async def test_files_are_served_on_the_host_until_the_preview_ends(workspace, card, walls):
    async with preview(workspace, Settings(sandbox=walls), card) as served:
        urls = [served.url, *[f"{served.url}big"] * 4]
        pages = await asyncio.gather(*(asyncio.to_thread(get, url) for url in urls))
        assert pages == ["<h1>Shop</h1>", *["x" * 3_000_000] * 4]
        with pytest.raises(HTTPError, match="404"):
            await asyncio.to_thread(get, f"{served.url}.env")
    with pytest.raises(URLError, match="refused"):
        get(served.url)


@needs_bubblewrap
@pytest.mark.parametrize(
    "command", [f"{file_server(4321)} >/dev/null", file_server("$PORT") + " &"]
)
async def test_the_port_of_a_server_is_found(workspace, card, command):
    async with preview(workspace, Settings(), card, command) as served:
        assert await asyncio.to_thread(get, served.url) == "<h1>Shop</h1>"


async def test_a_server_that_fails_is_reported_with_its_output(workspace, card):
    with pytest.raises(Refused, match=r"exited with code 4. Its output:\nno such module"):
        async with preview(workspace, Settings(), card, "echo no such module; exit 4"):
            pass


@needs_bubblewrap
def test_the_command_is_guessed_only_where_a_sandbox_holds_it(journal, card, tree):
    assert guess_command(journal, card, Settings()) == ""
    write(tree, {"package.json": '{"scripts": {"start": "node ."}}'})
    assert guess_command(journal, card, Settings()) == "npm run start"
    journal.transact(Transaction.set_state, card.id, LAST_SERVER, "node app.js")
    assert guess_command(journal, card, Settings()) == "node app.js"
    assert guess_command(journal, card, Settings(sandbox=UNCONFINED)) == ""


def test_the_ssh_line_leads_back_the_way_the_session_came(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    monkeypatch.setenv("SSH_CONNECTION", "127.0.0.2 50000 127.0.0.3 2222")
    assert ssh_line(8123) == "ssh -N -L 8123:127.0.0.1:8123 -p 2222 ada@127.0.0.3"


def test_the_command_serves_until_it_is_interrupted(handrail, card):
    port = free_port()
    process = handrail.start("preview", card.id, "--port", port)
    lines = [process.stdout.readline() for _ in range(3)]
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in lines[2]
    assert get(lines[1].strip()) == "<h1>Shop</h1>"
    process.send_signal(signal.SIGINT)
    handrail.finish(process, code=130)


def test_the_command_names_a_taken_port_and_a_card_with_no_files(handrail, journal, card):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "is taken" in handrail("preview", card.id, "--port", taken.getsockname()[1], code=2).err
        )
    journal.transact(Transaction.update, card.id, workdir=None)
    assert "has no files now" in handrail("preview", card.id, code=2).err
