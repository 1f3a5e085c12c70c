"""Real sandboxes, and tools called as the agent loop calls them."""

import os
import socket
from contextlib import asynccontextmanager, suppress

import psutil
import pytest

from handrail.core.agent.tool import Call, ToolResult
from handrail.core.sandbox.link import PYTHON
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.sandbox.status import sandbox_status
from handrail.core.settings.schema import SandboxSettings, Settings
from handrail.core.tools.browser import browser_tools
from handrail.core.tools.files import file_tools
from handrail.core.tools.shell import shell_tools

STATUS = sandbox_status(Settings())
UNCONFINED = SandboxSettings(enabled=False)

needs_bubblewrap = pytest.mark.skipif(not STATUS.works, reason=f"no sandbox: {STATUS.cause}")
with_and_without_bubblewrap = pytest.mark.parametrize(
    "walls",
    [
        pytest.param(SandboxSettings(), id="bubblewrap", marks=needs_bubblewrap),
        pytest.param(UNCONFINED, id="bare"),
    ],
)


class Box:
    def __init__(self, job, sandbox):
        self.job, self.sandbox, self.root, self.run = job, sandbox, sandbox.root, sandbox.run
        tools = [*file_tools(sandbox), *shell_tools(sandbox), *browser_tools(sandbox)]
        self.tools = {tool.name: tool for tool in tools}
        self._calls = 0

    async def use(self, name, room=30_000, **arguments):
        self._calls += 1
        tool = self.tools[name]
        call = Call(self.job, "worker", f"call/{self._calls}", name, arguments, room)
        call = await tool.authorise(call) if tool.authorise else call
        return call if isinstance(call, ToolResult) else await tool.run(call)

    async def says(self, script, **options):
        return (await self.run(script, **options)).output.strip()


@pytest.fixture
def tree(workspace):
    """An empty folder where worktrees are: in the state folder, which a sandbox hides."""
    folder = workspace.state / "trees" / "it's a tree"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def open_box(open_job, tree):
    """`async with open_box(settings, root, **options of open_sandbox) as box`."""

    @asynccontextmanager
    async def opened(settings=None, root=tree, **options):
        settings = settings or Settings(approvals="never")
        async with open_job(settings) as job, open_sandbox(job, root, **options) as sandbox:
            yield Box(job, sandbox)

    return opened


@pytest.fixture
async def box(open_box):
    async with open_box() as opened:
        yield opened


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def file_server(port):
    return f"{PYTHON} -S -m http.server --bind 127.0.0.1 {port}"


def fetching(port, path=""):
    """A command that prints what a loopback server answers."""
    asking = rf"printf 'GET /{path} HTTP/1.0\r\n\r\n' >&3"
    return rf"(exec 3<>/dev/tcp/127.0.0.1/{port} && {asking} && sed '1,/^.$/d' <&3)"


def nap():
    """A `sleep` command whose length tells it from every other on the machine."""
    return f"sleep 600.{int.from_bytes(os.urandom(4))}"


def living(command):
    """The processes that run exactly this command."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (process.cmdline() == command.split())
    return found
