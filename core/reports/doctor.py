"""Checks the set-up by using it, and says how to mend what does not work."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from handrail.core.agent.tool import argument, parameters
from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.text import count, headline
from handrail.core.base.workspace import Workspace
from handrail.core.git.command import check_version
from handrail.core.git.command import program as git_program
from handrail.core.model.client import Models
from handrail.core.model.faults import Cause, Fault
from handrail.core.model.listener import Listener
from handrail.core.model.listing import LLAMA_CPP, LM_STUDIO, OLLAMA, VLLM
from handrail.core.model.probe import diagnose, find_fault
from handrail.core.model.route import Route
from handrail.core.model.target import model_name
from handrail.core.model.types import Message, Request
from handrail.core.outside.access import FORMATS, check_roles, find_access, readiness
from handrail.core.sandbox.chromium import NoBrowser, find_chromium
from handrail.core.sandbox.status import sandbox_status
from handrail.core.settings.agents import outside_agent
from handrail.core.settings.schema import ROLES, Settings
from handrail.core.tools.mcp import list_mcp_tools

SMALLEST_WINDOW = 8_000
CALL_SECONDS = 180.0
PROGRAM_SECONDS = 30.0

_WIDEN = {
    OLLAMA: "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768.",
    LLAMA_CPP: "Start llama-server with -c 32768.",
    VLLM: "Start vLLM with --max-model-len 32768.",
    LM_STUDIO: "Load the model in LM Studio with a context length of 32768.",
}


@dataclass(frozen=True)
class Finding:
    name: str  # settings, endpoint, tool calling, window, agent, git, sandbox, browser or mcp
    status: Literal["ok", "warning", "error"]
    detail: str
    fix: str = ""
    subject: str = ""  # which model or server


@dataclass(frozen=True)
class _Ping:
    name: str = "ping"
    description: str = "Sends a word."
    parameters: Json = field(default_factory=lambda: parameters({"word": argument("string")}))


_TRY_A_CALL = Request(
    "You are the doctor of a set-up. Answer with a tool call.",
    [Message("user", 'Call the ping tool with the word "hello".')],
    [_Ping()],
    {"max_tokens": 2_000},
)


async def examine_models(settings: Settings) -> AsyncIterator[Finding]:
    """Each model that a role uses, and the fallback. Each is sent one small request."""
    names = []
    try:
        for role in ROLES:
            names += [] if outside_agent(settings, role) else [model_name(settings, role)]
    except HandrailError as error:
        yield from_error("endpoint", error)
    names += [*settings.models.values(), settings.fallback_model]
    async with Models(settings) as models:
        for name in dict.fromkeys(filter(None, names)):
            try:
                route = await models.route(name)
            except HandrailError as error:
                yield from_error("endpoint", error, subject=name)
                continue
            for finding in await _examine_model(route):
                yield finding


async def examine_machine(settings: Settings, workspace: Workspace) -> AsyncIterator[Finding]:
    for check in (_git, _sandbox, _browser):
        yield await asyncio.to_thread(check, settings)
    if not settings.mcp:
        yield Finding("mcp", "ok", "no servers are configured")
    listing = await list_mcp_tools(settings, workspace)
    for server in settings.mcp:
        if problem := listing.problems.get(server):
            yield from_error("mcp", problem, subject=server)
        else:
            tools = count(sum(tool.server == server for tool in listing.tools), "tool")
            yield Finding("mcp", "ok", f"{server} offers {tools}", subject=server)


async def examine_agents(settings: Settings) -> AsyncIterator[Finding]:
    """Those that are chosen or installed. One that no role has fails nothing."""
    chosen = dict.fromkeys(filter(None, (outside_agent(settings, role) for role in ROLES)))
    for name in chosen:
        roles = [role for role in ROLES if outside_agent(settings, role) == name]
        try:
            await check_roles(settings, roles)
            ways = (find_access(settings, name, role).through for role in roles)
            through = " and ".join(dict.fromkeys(ways))
            yield Finding("agent", "ok", f"{name} is ready, with {through}", subject=name)
        except HandrailError as error:
            yield from_error("agent", error, subject=name)
    others = [each for each in readiness(settings) if each.name not in chosen]
    for each in (each for each in others if each.path):
        status: Literal["ok", "warning"] = "ok" if each.ready else "warning"
        yield Finding("agent", status, f"{each.name} is {each.detail}", each.fix, each.name)
    if missing := ", ".join(each.name for each in others if not each.path):
        yield Finding("agent", "ok", f"not installed: {missing}; `handrail agents` says how")


def from_error(
    name: str,
    error: HandrailError | str,
    status: Literal["warning", "error"] = "error",
    subject: str = "",
) -> Finding:
    """An error's last sentence is its fix."""
    cause, stop, fix = str(error).rpartition(". ")
    if not stop:
        cause, fix = fix.rstrip("."), "Put that right, and run `handrail doctor` again."
    return Finding(name, status, cause, fix, subject)


async def _examine_model(route: Route) -> list[Finding]:
    name = route.target.name
    fault = await find_fault(route, trial=False)
    if not fault:
        await route.get_ready()
        try:
            calling = await _tool_calling(route)
        except Fault as refusal:
            fault = refusal
    if fault:
        cause, fix = diagnose(route, fault)
        return [Finding("endpoint", "error", cause, fix, name)]
    server = ", ".join(filter(None, (route.listing.server, FORMATS[route.dialect.wire])))
    reached = Finding("endpoint", "ok", f"{name} at {route.target.url} ({server})", subject=name)
    ending = f"{name} is shut down on {route.listing.shutdown}"
    warning = Finding("endpoint", "warning", ending, "Choose a newer model.", name)
    return [reached, *[warning] * bool(route.listing.shutdown), calling, _window(route)]


async def _tool_calling(route: Route) -> Finding:
    name = route.target.name
    try:
        async with asyncio.timeout(CALL_SECONDS):
            reply = await route.attempt(_TRY_A_CALL, Listener())
    except TimeoutError:
        said = f"{name} did not answer in {CALL_SECONDS:.0f} s"
        return Finding("tool calling", "warning", said, "Try again, or use a faster model.", name)
    except Fault as fault:
        if fault.cause is not Cause.TOOLS:
            raise
        return Finding("tool calling", "error", *fault.advice(route.target), name)
    if any(call.name == "ping" and not call.error for call in reply.calls):
        said = f"{name} called a tool in {reply.usage.seconds:.1f} s"
        return Finding("tool calling", "ok", said, subject=name)
    said = f'{name} made no usable call, and said "{headline(reply.text, 60)}"'
    fix = "Choose a model trained for tools, and turn tool calling on in its server."
    return Finding("tool calling", "warning", said, fix, name)


def _window(route: Route) -> Finding:
    name, setting = route.target.name, route.target.setting("context_window")
    said = f"{name} has {route.window:,} tokens"
    if not route.window_known:
        said = f"the endpoint does not tell, so {route.window:,} tokens are assumed for {name}"
        return Finding("window", "warning", said, f"Set {setting}.", name)
    if route.window > (real := route.listing.window or route.window):
        said = f"{setting} is {route.window:,}, but {name} has {real:,} tokens"
        return Finding("window", "warning", said, "Lower the setting, or remove it.", name)
    if route.window < SMALLEST_WINDOW:
        fix = _WIDEN.get(route.listing.server, "Choose a model with a larger window.")
        if route.target.endpoint.context_window:
            fix = f"Raise {setting}, or remove it."
        return Finding("window", "warning", f"{said}; most work needs 8k or more", fix, name)
    return Finding("window", "ok", said, subject=name)


def _git(settings: Settings) -> Finding:
    try:
        check_version(git_program())
        return Finding("git", "ok", _version(git_program()))
    except HandrailError as error:
        return from_error("git", error)


def _sandbox(settings: Settings) -> Finding:
    status = sandbox_status(settings)
    if status.works:
        return Finding("sandbox", "ok", f"bubblewrap starts ({status.program})")
    return Finding("sandbox", "warning", f"commands run unconfined: {status.cause}", status.fix)


def _browser(settings: Settings) -> Finding:
    try:
        if not (program := find_chromium(settings)):
            raise NoBrowser(settings)
        return Finding("browser", "ok", f"{_version(program)} ({program})")
    except HandrailError as error:
        return from_error("browser", error, "warning")


def _version(program: str | Path) -> str:
    try:
        said = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PROGRAM_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        raise HandrailError(f"`{program} --version` fails. Install it again.") from error
    return headline(said.decode(errors="replace").partition(" built on")[0])
