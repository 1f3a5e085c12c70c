"""One MCP server, started when it is first needed and again after it has died or hung."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from handrail.core.base.errors import HandrailError
from handrail.core.base.network import MESSAGE_BYTES, Obstacle, obstacle, open_client
from handrail.core.base.text import headline, slug
from handrail.core.base.workspace import Workspace
from handrail.core.sandbox.environment import download_variables
from handrail.core.settings.schema import McpServer
from handrail.core.tools import mcp_launcher

if TYPE_CHECKING:
    from httpx2 import Response
    from mcp import Client

T = TypeVar("T")

# `npx` and `uvx` download a server when it first starts, however quick its calls are to be.
LEAST_START_SECONDS = 30.0


class Connection:
    def __init__(self, name: str, server: McpServer, workspace: Workspace) -> None:
        self.name = name
        self.server = server
        self._workspace = workspace
        self._log = workspace.state / "mcp" / f"{slug(name) or 'server'}.log"
        self._holders: list[asyncio.Task[None]] = []
        self._client: asyncio.Future[Client] | None = None
        self._released = asyncio.Event()
        self._trouble = ""  # why the connection was closed from this side

    async def use(self, request: Callable[["Client"], Awaitable[T]]) -> T:
        """Raises HandrailError when the server cannot start, refuses, dies or hangs."""
        # Importing takes over a second, for which every other agent would stand still.
        await asyncio.to_thread(import_module, "mcp")
        seconds, doing = max(self.server.timeout, LEAST_START_SECONDS), "start"
        try:
            client = await asyncio.wait_for(asyncio.shield(self._connected()), seconds)
            seconds, doing = self.server.timeout, "answer"
            return await asyncio.wait_for(request(client), seconds)
        except TimeoutError as error:
            self._release()
            raise HandrailError(
                f"The MCP server {self.name} did not {doing} within {seconds:g} s, and was "
                f"stopped. If it needs longer, raise mcp.{self.name}.timeout."
            ) from error
        except Exception as error:
            if doing == "answer" and _is_refusal(error) and not self._trouble:
                raise HandrailError(f"The MCP server {self.name} says: {error}") from error
            self._release()
            raise HandrailError(
                f"The MCP server {self.name} failed to {doing}: {self._explained(error)}"
            ) from error

    async def close(self) -> None:
        self._release()
        await asyncio.gather(*self._holders, return_exceptions=True)

    def _connected(self) -> "asyncio.Future[Client]":
        if self._client is None or self._holders[-1].done():
            self._client, self._released = asyncio.Future(), asyncio.Event()
            self._holders = [holder for holder in self._holders if not holder.done()]
            self._holders.append(asyncio.create_task(self._hold(self._client, self._released)))
        return self._client

    def _release(self) -> None:
        if self._client is not None and not self._client.done():
            self._holders[-1].cancel()
        self._client = None
        self._released.set()

    async def _hold(self, ready: "asyncio.Future[Client]", released: asyncio.Event) -> None:
        """The SDK's client must be closed by the task that opened it, so it has one of its own."""
        try:
            async with AsyncExitStack() as stack:
                ready.set_result(await self._open(stack))
                await released.wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)
        finally:
            if not ready.done():
                ready.set_exception(ConnectionError("it was stopped while it started"))
            ready.exception()  # Seen, in case nobody waits for it any more.

    async def _open(self, stack: AsyncExitStack) -> "Client":
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        server, self._trouble = self.server, ""
        if server.url:
            http = open_client(server.url, headers=server.headers, timeout=None)
            http.event_hooks["response"].append(self._note_status)
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                server.url, http_client=http, max_sse_event_size=MESSAGE_BYTES
            )
        else:
            self._log.parent.mkdir(exist_ok=True)
            program = StdioServerParameters(
                command=sys.executable,
                args=[
                    "-IS",
                    mcp_launcher.__file__,
                    str(MESSAGE_BYTES),
                    server.command,
                    *server.args,
                ],
                env=download_variables() | server.env,
                cwd=self._workspace.root / server.cwd,
            )
            transport = stdio_client(program, stack.enter_context(self._log.open("w")))
        client = Client(transport, validate_tool_results=False, message_handler=self._overhear)
        return await stack.enter_async_context(client)

    async def _note_status(self, response: "Response") -> None:
        """The SDK says only that there was an error."""
        status, name = response.status_code, self.name
        if response.request.method != "POST":
            return
        if status in (401, 403):
            fix = f"Give it a token in mcp.{name}.headers; handrail cannot sign in with a browser"
            self._trouble = f"it refuses access ({status}). {fix}."
        elif status == 405 or (status == 404 and response.url.path.rstrip("/").endswith("/sse")):
            fix = f"Set mcp.{name}.url to its Streamable HTTP address, which often ends in /mcp"
            self._trouble = f"it takes no POST ({status}), as if it spoke only the old SSE. {fix}."
        elif response.is_success:
            self._trouble = ""

    async def _overhear(self, message: object) -> None:
        """The SDK skips a message that is too deep for it, and its call would wait in vain."""
        if isinstance(message, ValueError) and "recursion limit exceeded" in str(message):
            self._trouble = "its answer is nested over 200 levels deep."
            self._release()

    def _explained(self, error: BaseException) -> str:
        if self._trouble:
            return self._trouble
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        found = obstacle(error, self.server.url) or error
        if isinstance(found, Obstacle) and found.fix:
            return str(found)
        return f"{headline(str(found), 300).rstrip('.') or type(found).__name__}. {self._advice()}"

    def _advice(self) -> str:
        if self.server.url:
            return f"Check that it is running, and the url and headers of mcp.{self.name}."
        try:
            with self._log.open("rb") as log:
                log.seek(max(self._log.stat().st_size - 2_000, 0))
                lines = log.read().decode(errors="replace").strip().splitlines()
        except OSError:
            lines = []
        check = f"Check the command of mcp.{self.name}"
        if not lines:
            return f"{check}."
        said = headline(lines[-1], 300).rstrip(".")
        return f"It last wrote: {said}. {check}, and what it wrote in {self._log}."


def _is_refusal(error: Exception) -> bool:
    """Whether the server answered with an error, and the connection is as good as before."""
    from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

    lost = ConnectionClosedError | SessionNotFoundError
    return isinstance(error, MCPError) and not isinstance(error, lost)
