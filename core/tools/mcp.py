"""The tools of the MCP servers in the settings."""

import asyncio
import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

from handrail.core.agent.tool import Call, Tool, ToolResult, unmasking
from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.redaction import withhold
from handrail.core.base.text import headline
from handrail.core.base.workspace import Workspace
from handrail.core.engine.job import Job
from handrail.core.journal.records import Question
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction
from handrail.core.sandbox.output import keep_image, outputs_folder, shorten
from handrail.core.settings.schema import McpServer, Settings
from handrail.core.tools.mcp_schema import acceptable
from handrail.core.tools.mcp_server import Connection
from handrail.core.tools.policy import permit_action

if TYPE_CHECKING:
    from mcp import Client
    from mcp_types import CallToolResult

TOOLS_LIMIT = 500
DESCRIPTION_LIMIT = 2_000
IMAGES_LIMIT = 4
# A server's tools are remembered, so that it need not start for an agent that never calls it.
REMEMBER_SECONDS = 24 * 3600

_BUILT_IN = re.compile(
    r"(read|write|edit)_file|(list|search|write)_files|run_bash|browser_test|stop_dev_server"
    r"|read_skill_file|delegate_task|ask_human|web_fetch|memory_(store|recall)|kanban_\w+"
)
_IMAGES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}


@dataclass(frozen=True)
class McpTool:
    name: str  # as models see it
    server: str
    own_name: str  # on its server
    description: str
    schema: Json
    read_only: bool

    def answers_to(self, declared: str) -> bool:
        """Whether a name in a HAND.toml means this tool."""
        full = [f"{self.server}{joint}{self.own_name}" for joint in ("__", ".", "/", ":")]
        return declared in (self.name, *full, f"mcp__{full[0]}")


@dataclass(frozen=True)
class Listing:
    tools: list[McpTool]
    problems: dict[str, str]  # by the name of the server that could not be listed


async def list_mcp_tools(settings: Settings, workspace: Workspace) -> Listing:
    """Start every server, ask for its tools, and stop it."""
    servers = [Connection(name, server, workspace) for name, server in settings.mcp.items()]
    try:
        answers = await asyncio.gather(*map(_listed, servers))
    finally:
        await asyncio.gather(*(server.close() for server in servers))
    return _listing(dict(zip(settings.mcp, answers, strict=True)))


async def offered_mcp_tools(job: Job) -> list[McpTool]:
    """The tools that a job can offer. A server that cannot be listed is named and left out."""
    servers = await job.shared(_connections)
    answers = await asyncio.gather(*(_remembered(job, server) for server in servers.values()))
    listing = _listing(dict(zip(servers, answers, strict=True)))
    for problem in listing.problems.values():
        await job.notice(f"{problem} The work goes on without its tools.", "warning")
    return listing.tools


def mcp_tool(tool: McpTool) -> Tool:
    async def authorise(call: Call) -> Call | ToolResult:
        shown = json.dumps(call.arguments, ensure_ascii=False, indent=2)
        what = f"Call {tool.own_name} on the MCP server {tool.server}"
        rule = f"{tool.server}/{tool.own_name}"
        question = Question("tool", call.name, what, shown, "json", rule=rule)
        permission = await permit_action(call.job, call.key, question, outside=True)
        return call if permission.allowed else permission.refusal

    async def run(call: Call) -> ToolResult:
        server = (await call.job.shared(_connections))[tool.server]
        # No sandbox has the server's own secrets, so an agent must get no mask that gives them.
        given = server.server
        own = " ".join([given.url, *given.env.values(), *given.headers.values()])
        try:
            result = await server.use(lambda each: each.call_tool(tool.own_name, call.arguments))
        except HandrailError as error:
            raise HandrailError(withhold(str(error), own)) from error
        return _result(call, result, own)

    return unmasking(Tool(tool.name, tool.description, tool.schema, run, authorise, tool.read_only))


def names_for(listed: Iterable[tuple[str, str]]) -> list[str]:
    """What models call each (server, tool): its own name, or SERVER__TOOL if that is taken."""
    names: dict[str, None] = {}
    for server, own in listed:
        name = _wire_name(own)
        if name in names or _BUILT_IN.fullmatch(name):
            name = _wire_name(f"{server}__{own}")
        while name in names:
            name = f"{name[:55]}_{sha256(name.encode()).hexdigest()[:8]}"
        names[name] = None
    return list(names)


def _wire_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "tool"


async def _connections(job: Job) -> dict[str, Connection]:
    servers = {
        name: Connection(name, each, job.workspace) for name, each in job.settings.mcp.items()
    }
    for server in servers.values():
        job.exits.push_async_callback(server.close)
    return servers


async def _remembered(job: Job, server: Connection) -> list[Json] | str:
    key = Key[Json](server.name, {})
    known, fingerprint = job.journal.state("mcp", key), _fingerprint(server.server)
    if known.get("server") == fingerprint and time.time() - known["at"] < REMEMBER_SECONDS:
        return list(known["tools"])
    tools = await _listed(server)
    if not isinstance(tools, str):
        known = {"server": fingerprint, "at": time.time(), "tools": tools}
        await job.write(Transaction.set_state, "mcp", key, known)
    return tools


def _fingerprint(server: McpServer) -> str:
    identity = json.dumps(vars(server) | {"timeout": None}, sort_keys=True)
    return sha256(identity.encode()).hexdigest()[:16]


async def _listed(server: Connection) -> list[Json] | str:
    """The server's tools, or why there are none."""
    try:
        return await server.use(_list_tools)
    except HandrailError as error:
        return str(error)


async def _list_tools(client: "Client") -> list[Json]:
    tools: list[Json] = []
    cursor = None
    for _ in range(TOOLS_LIMIT):  # Pages can be empty, and have no end.
        found = await client.list_tools(cursor=cursor)
        tools += [
            {
                "own_name": tool.name,
                "description": (tool.description or "")[:DESCRIPTION_LIMIT],
                "schema": acceptable(tool.input_schema),
                "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
            }
            for tool in found.tools
        ]
        if not (cursor := found.next_cursor) or len(tools) >= TOOLS_LIMIT:
            break
    return tools[:TOOLS_LIMIT]


def _listing(answers: Mapping[str, list[Json] | str]) -> Listing:
    problems = {server: answer for server, answer in answers.items() if isinstance(answer, str)}
    found = [
        (server, tool)
        for server, tools in answers.items()
        if not isinstance(tools, str)
        for tool in tools
    ]
    names = names_for((server, tool["own_name"]) for server, tool in found)
    tools = [
        McpTool(name, server, **tool) for name, (server, tool) in zip(names, found, strict=True)
    ]
    return Listing(tools, problems)


def _result(call: Call, result: "CallToolResult", own_secrets: str) -> ToolResult:
    texts: list[str] = []
    images: list[str] = []
    folder = call.job.workspace.files(call.job.id)
    for part in result.content:
        if part.type == "text":
            texts.append(part.text)
        elif part.type == "image" and part.mime_type in _IMAGES and len(images) < IMAGES_LIMIT:
            try:
                images.append(keep_image(part.data, folder, "mcp", _IMAGES[part.mime_type]))
            except ValueError:
                texts.append("[an image that is not valid base64]")
        elif part.type == "resource":
            texts.append(getattr(part.resource, "text", f"[binary resource {part.resource.uri}]"))
        elif part.type == "resource_link":
            texts.append(f"[{part.name}]({part.uri})")
        else:
            texts.append(f"[{part.type} content, which cannot be shown]")
    structure = result.structured_content
    if structure is not None and not any(_repeats(each, structure) for each in texts):
        texts.append(json.dumps(structure, ensure_ascii=False))
    text = withhold("\n".join(texts), own_secrets) or "Done, with no text."
    summary = headline(" ".join(text[:200].split()), 60)
    text = shorten(text, outputs_folder(call.job.workspace, call.job.id), call.room)
    return ToolResult(text, not result.is_error, summary, images=tuple(images))


def _repeats(text: str, structure: object) -> bool:
    """Many servers send their structure as text too, or their text as a structure."""
    with suppress(ValueError, RecursionError):
        if structure in (read := json.loads(text), {"result": read}):
            return True
    return structure == {"result": text}
