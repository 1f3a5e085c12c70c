"""Serves a card's app from a sandbox on a loopback port of the host."""

import asyncio
import getpass
import json
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.tasks import end_tasks
from handrail.core.base.text import read_text
from handrail.core.base.workspace import Workspace
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import Key
from handrail.core.sandbox.link import runner_command
from handrail.core.sandbox.relay import relay
from handrail.core.sandbox.runner import loopback
from handrail.core.sandbox.sandbox import Sandbox, make_reach, shell_command
from handrail.core.sandbox.server import DevServer
from handrail.core.sandbox.status import sandbox_status
from handrail.core.settings.schema import Settings

# In a card's state: the command that its agents last started a dev server with.
LAST_SERVER = Key[str]("dev_server", "")


@dataclass(frozen=True)
class Preview:
    port: int
    url: str
    ssh: str  # the line that brings the port to the person's own machine
    server: DevServer


def guess_command(journal: Reader, card: Card, settings: Settings) -> str:
    """How the card's app starts; empty for plain files. Unsandboxed, no agent's word is taken."""
    if card.workdir is None or not sandbox_status(settings).works:
        return ""
    if last := journal.state(card.id, LAST_SERVER):
        return last
    with suppress(HandrailError, ValueError, KeyError, TypeError):
        scripts = json.loads(read_text(card.workdir / "package.json"))["scripts"]
        return next((f"npm run {name}" for name in ("dev", "start") if name in scripts), "")
    return ""


@asynccontextmanager
async def preview(
    workspace: Workspace, settings: Settings, card: Card, command: str = "", port: int = 0
) -> AsyncIterator[Preview]:
    """Run `command`, or serve the card's files, for as long as the block lasts. Needs no engine."""
    if card.workdir is None or not card.workdir.is_dir():
        raise Refused(f"{card.id} has no files now. Preview a card that is running or in review.")
    argv = shell_command(command) if command.strip() else runner_command("static")
    reach = make_reach(workspace, card.id, _tree(workspace, card.workdir), card.workdir)
    with _listen(port) as listener:
        async with Sandbox(reach, workspace, settings) as sandbox:
            server = await DevServer.start(sandbox, argv)
            inside = partial(server.link.socket, "connect", await server.find_port())
            port = listener.getsockname()[1]
            relaying = asyncio.create_task(relay(listener, inside))
            try:
                yield Preview(port, f"http://localhost:{port}/", ssh_line(port), server)
            finally:
                await end_tasks(relaying)


def ssh_line(port: int) -> str:
    """Over SSH, it names the address and port that this session came in by."""
    host, option = socket.gethostname(), ""
    if len(connection := os.environ.get("SSH_CONNECTION", "").split()) == 4:
        host, option = connection[2], "" if connection[3] == "22" else f"-p {connection[3]} "
    with suppress(KeyError, OSError):
        host = f"{getpass.getuser()}@{host}"
    return f"ssh -N -L {port}:127.0.0.1:{port} {option}{host}"


def _listen(port: int) -> socket.socket:
    try:
        return loopback.listen(port)
    except (OSError, OverflowError) as error:
        raise Refused(f"Port {port} is taken or not allowed. Name another, or none.") from error


def _tree(workspace: Workspace, workdir: Path) -> Path:
    """The worktree around a workspace that is a subfolder of its repository."""
    ours = [folder for folder in workdir.parents if workspace.state in folder.parents]
    return next((folder for folder in ours if (folder / ".git").exists()), workdir)
