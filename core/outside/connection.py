"""One running outside agent, spoken to in version 1 of the Agent Client Protocol."""

import asyncio
import re
import secrets
import socket
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from importlib.metadata import version
from typing import Any

from handrail.core.base.errors import os_errors
from handrail.core.base.record import Json
from handrail.core.base.tasks import end_tasks
from handrail.core.base.text import headline, plain
from handrail.core.model.types import Misconfigured
from handrail.core.outside import home as homes
from handrail.core.outside.access import Access
from handrail.core.outside.gateway import Gateway
from handrail.core.outside.logins import LoginCopy, provider_hosts
from handrail.core.outside.rpc import Gone, Handler, Peer, RpcError, streams_of, table, tables
from handrail.core.outside.tool_server import ToolServer, server_entry
from handrail.core.sandbox.link import RunnerGone
from handrail.core.sandbox.reach import Reach
from handrail.core.sandbox.relay import Answer, answer_each
from handrail.core.sandbox.sandbox import Sandbox

START_SECONDS = 180.0
LOGIN_SECONDS = 1.0  # between looks at whether a login was renewed
KEPT_ERRORS = 8_000  # bytes


class Connection(AsyncExitStack):
    """Closing it ends the agent with all that it started."""

    def __init__(self, access: Access, sandbox: Sandbox, home: Reach) -> None:
        super().__init__()
        self.session = ""
        self.abilities: Json = {}
        self._access = access
        self._sandbox = sandbox
        self._home = home
        self._tasks: list[asyncio.Task[None]] = []
        self._place: Json = {"cwd": str(sandbox.cwd), "_meta": access.program.session}
        self._offered: Json = {}  # the modes and options of the session
        self._seconds = min(START_SECONDS, 60 * access.program.stall_minutes)

    async def start(
        self, gateway: Gateway | None, tools: ToolServer, asked: Handler, told: Handler
    ) -> None:
        access, sandbox = self._access, self._sandbox
        await sandbox.show(homes.mounts_for(self._home, access))
        values = await self._open_gateway(gateway) if gateway else self._open_provider()
        self._serve_tools(tools)
        launch = homes.launch_in(self._home, access, values)
        link = await sandbox.link()
        argv = [str(access.path.resolve() if sandbox.confined else access.path), *launch.args]
        variables = {**sandbox.variables, **launch.variables}
        self._process = link.start(argv, sandbox.cwd, KEPT_ERRORS, env=variables, converses=True)
        self.push_async_callback(lambda: link.kill(self._process))
        try:
            ends = await link.talk(self._process), await link.hear(self._process)
        except (OSError, RunnerGone):
            raise Gone(await self._last_words()) from None
        if self._process.ended.done() and self._process.ended.result().get("missing") == argv[0]:
            raise Misconfigured(
                f"{access.program.name} cannot start: the interpreter of {argv[0]} is gone, or out "
                "of the sandbox's sight. Install it again, or add the folders of the interpreter "
                "and of each link to it to sandbox.read."
            )
        reader, unused = await streams_of(ends[1])
        self.callback(unused.close)
        self.peer = Peer((await streams_of(ends[0]))[1], asked, told)
        self._keep(self.peer.listen(reader))
        about = {"name": "handrail", "version": version("handrail")}
        hello = await self._ask(
            "initialize", protocolVersion=1, clientInfo=about, clientCapabilities={}
        )
        if hello.get("protocolVersion") != 1:
            raise Misconfigured(
                f"{access.program.name} does not speak version 1 of the Agent Client Protocol. "
                "`handrail agents` names a release that does."
            )
        self.abilities = table(hello.get("agentCapabilities"))

    async def new_session(self) -> None:
        self._offered = await self._ask("session/new", **self._place)
        self.session = str(self._offered.get("sessionId", ""))

    async def take_up(self, session: str) -> bool:
        """Whether it can go on with a conversation from before. Raises Gone."""
        resumes = "resume" in table(self.abilities.get("sessionCapabilities"))
        if not (resumes or self.abilities.get("loadSession")):
            return False
        method = "session/resume" if resumes else "session/load"
        with suppress(RpcError):
            self._offered = await self._ask(method, sessionId=session, **self._place)
            self.session = session
        return bool(self.session)

    async def set_mode(self, mode: str) -> None:
        """Every time, since an agent may start, or come back, in one where a model approves."""
        name, options = self._access.program.name, tables(self._offered.get("configOptions"))
        option = next((each for each in options if each.get("category") == "mode"), None)
        try:
            if option and not self._offered.get("modes"):
                chosen = {"configId": option.get("id"), "value": mode}
                await self._ask("session/set_config_option", sessionId=self.session, **chosen)
            else:
                await self._ask("session/set_mode", sessionId=self.session, modeId=mode)
        except RpcError as error:
            raise Misconfigured(
                f'{name} refuses the mode "{mode}" ({headline(error.message)}), so it could '
                f"approve its own calls. Set acp.{name}.mode to the one in which it asks."
            ) from None

    async def first_of(self, *awaited: asyncio.Future[Any], seconds: float | None) -> None:
        """Wait for one of them, or for the time to pass. Raises Gone, or what a tool raised."""
        watched = [*awaited, *self._tasks, self._process.ended]
        await asyncio.wait(watched, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._process.ended.done():  # Its last lines may still be on their way.
            await asyncio.wait(self._tasks, timeout=1, return_when=asyncio.FIRST_COMPLETED)
        errors = [error for task in self._tasks if task.done() and (error := task.exception())]
        if ours := [error for error in errors if not isinstance(error, Gone)]:
            raise ours[0]
        if (errors or self._process.ended.done()) and not any(each.done() for each in awaited):
            raise Gone("".join(map(str, errors)) or await self._last_words())

    async def _ask(self, method: str, **params: object) -> Json:
        answer = self.peer.request(method, **params)
        await self.first_of(answer, seconds=self._seconds)
        if not answer.done():
            noise = f"; it wrote: {headline(plain(self.peer.noise), 200)}" * bool(self.peer.noise)
            raise Gone(f"it did not answer `{method}` in {self._seconds:g} s{noise}")
        return answer.result()

    async def _last_words(self) -> str:
        await asyncio.wait([self._process.ended], timeout=2)
        ended = self._process.ended.result() if self._process.ended.done() else {}
        if "code" not in ended:
            return str(ended.get("error") or ended.get("gone") or "it closed its output")
        lines = plain(ended["output"]).strip().splitlines()
        telling = [each for each in lines if re.search("error", each, re.I)] or lines
        return f"it exited with {ended['code']}" + "".join(
            f": {headline(each.strip(), 300)}" for each in telling[-1:]
        )

    async def _open_gateway(self, gateway: Gateway) -> dict[str, str]:
        listener = await (await self._sandbox.link()).socket("listen", 0)
        root = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._keep(_serve(self.enter_context(listener), gateway.answer))
        # It goes into JSON and TOML. The gateway puts the real name back.
        model = re.sub(r"[^\w.:/@+-]", "-", gateway.route.target.model)
        given = {"root": root, "url": f"{root}/v1", "key": gateway.placeholder, "model": model}
        return given | {"window": str(gateway.route.window)}

    def _open_provider(self) -> dict[str, str]:
        login, hosts = LoginCopy(self._access.program, self._home), self._sandbox.provider_hosts

        async def keep_level() -> None:
            while True:
                await asyncio.sleep(LOGIN_SECONDS)
                login.level()

        login.level()
        self.callback(login.take_back)
        self._keep(keep_level())
        hosts.update(provider_hosts(self._access.program))
        self.callback(hosts.clear)
        return {}

    def _serve_tools(self, tools: ToolServer) -> None:
        address = self._sandbox.mailbox / secrets.token_hex(4)
        listener = self.enter_context(socket.socket(socket.AF_UNIX))
        with os_errors(address, "Set TMPDIR to a folder with a short path."):
            listener.bind(str(address))
        listener.listen()
        self._keep(_serve(listener, tools.talk))
        self._place["mcpServers"] = [server_entry(address)]

    def _keep(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(task := asyncio.create_task(work))
        self.push_async_callback(end_tasks, task)


async def _serve(listener: socket.socket, answer: Answer) -> None:
    """Until cancelled. Raises what an answer raised."""
    try:
        await answer_each(listener, answer)
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from None
