"""The shell tool."""

from handrail.core.errors import Refused
from handrail.core.sandbox.output import SHOWN_CHARACTERS
from handrail.core.sandbox.sandbox import DEFAULT_SECONDS, Ran, Sandbox
from handrail.core.text import headline, visible
from handrail.core.tools.policy import permit
from handrail.core.tools.tool import Call, Tool, ToolResult, argument, forgiving, parameters

LONGEST_SECONDS = 3600
NOTES = 400  # characters, for what is said around the output

_OFFLINE_SIGNS = (
    *("Temporary failure in name resolution", "Could not resolve host", "EAI_AGAIN"),
    *("Network is unreachable", "network is unreachable", "ENETUNREACH", "dial tcp: lookup"),
    *("Name or service not known", "ENOTFOUND", "dns error"),
)


def shell_tools(sandbox: Sandbox) -> list[Tool]:
    async def authorise(call: Call) -> Call | ToolResult:
        command, network = call.arguments["command"], bool(call.arguments.get("network"))
        if not command.strip():
            raise Refused("The command is empty. Say what to run.")
        permission = await permit(call.job, sandbox, call.key, call.name, command, network=network)
        return permission.applied_to(call, "command")

    async def run(call: Call) -> ToolResult:
        command, network = call.arguments["command"], bool(call.arguments.get("network"))
        timeout = min(max(call.arguments.get("timeout") or DEFAULT_SECONDS, 1), LONGEST_SECONDS)
        limit = min(SHOWN_CHARACTERS, max(call.room - NOTES, NOTES))
        ran = await sandbox.run(
            command, timeout=timeout, network=network, agent=call.agent, limit=limit
        )
        could_ask = sandbox.network and sandbox.confined and not network
        lines = [
            f"[The person changed the command to: {command}]" if call.edited else "",
            ran.output.rstrip() or "(no output)",
            _ending(ran, timeout, could_ask),
        ]
        summary = "timed out" if ran.timed_out else f"exit {ran.code}"
        if call.edited:
            summary = f"edited to {headline(visible(command), 60)}, {summary}"
        return ToolResult("\n".join(filter(None, lines)), ran.ok, summary)

    optional = {"timeout": argument("integer", f"seconds, default {DEFAULT_SECONDS:g}")}
    if sandbox.network:
        optional["network"] = argument("boolean", "true to download; what it starts ends with it")
    description = (
        "Run a bash command in the project folder, in a new shell with no stdin or network. "
        "A server started with & stays up. Git is read-only: your work is committed for you."
    )
    schema = parameters({"command": argument("string")}, optional)
    return [forgiving(Tool("run_bash", description, schema, run, authorise))]


def _ending(ran: Ran, timeout: float, could_ask: bool) -> str:
    if ran.timed_out:
        return f"[Killed after {timeout:g} s. Raise `timeout`, or start a server with &.]"
    if ran.ok:
        return ""
    if could_ask and any(sign in ran.output for sign in _OFFLINE_SIGNS):
        return f"[exit code {ran.code}. There is no network unless you pass network: true.]"
    return f"[exit code {ran.code}]"
