"""handrail's tools, served to an outside agent over MCP."""

import asyncio
import base64
import mimetypes
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from handrail.core.agent.tool import Tool
from handrail.core.base.record import Json
from handrail.core.journal.events import CallEnded
from handrail.core.outside.catalog import SERVER
from handrail.core.outside.rpc import NO_SUCH_METHOD, Gone, Peer, RpcError, streams_of, table, words
from handrail.core.sandbox.link import runner_command


def server_entry(address: Path) -> Json:
    """For `mcpServers`. Every agent can start a command, and this one leads to `address`."""
    command, *args = runner_command("bridge", str(address))
    return {"name": SERVER, "command": command, "args": args, "env": []}


class ToolServer:
    def __init__(
        self, tools: Sequence[Tool], run: Callable[[str, Json], Awaitable[CallEnded]], files: Path
    ) -> None:
        self._tools = tools
        self._run = run
        self._files = files

    async def talk(self, end: socket.socket) -> None:
        """Until the agent hangs up, or until a tool raises what ends the run."""
        reader, writer = await streams_of(end)
        with suppress(Gone):
            await Peer(writer, self._answer, lambda *_: asyncio.sleep(0)).listen(reader)

    async def _answer(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {
                    "protocolVersion": params.get("protocolVersion"),
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": SERVER, "version": "1"},
                }
            case "ping":
                return {}
            case "tools/list":
                return {"tools": list(map(_listed, self._tools))}
            case "tools/call":
                ended = await self._run(words(params.get("name")), table(params.get("arguments")))
                images = [image_block(self._files / name) for name in ended.images[ended.unseen :]]
                text = {"type": "text", "text": ended.text}
                return {"content": [text, *filter(None, images)], "isError": not ended.ok}
        raise RpcError(NO_SUCH_METHOD, f"There is no method {method}.")


def image_block(path: Path) -> Json | None:
    """As both protocols write an image. None if the file is gone."""
    with suppress(OSError):
        data = base64.b64encode(path.read_bytes()).decode()
        return {"type": "image", "data": data, "mimeType": mimetypes.guess_type(path)[0]}
    return None


def _listed(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
