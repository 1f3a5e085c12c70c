"""The shell tool."""

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, forgiving, parameters
from handrail.core.base.errors import Refused
from handrail.core.base.text import clip, headline, visible
from handrail.core.board import hosts
from handrail.core.sandbox.mirrors import read_host
from handrail.core.sandbox.output import SHOWN_CHARACTERS
from handrail.core.sandbox.sandbox import DEFAULT_SECONDS, Ran, Sandbox
from handrail.core.settings.schema import Settings
from handrail.core.tools.policy import permit, permit_host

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
        for given in call.arguments.get("hosts") or ():
            if not (host := read_host(str(given))):
                raise Refused(f"{headline(str(given))} is no host. Name one as in example.org.")
            if not (permission := await permit_host(call.job, call.key, host)).allowed:
                return permission.refusal
        permission = await permit(call.job, sandbox, call.key, call.name, command, network=network)
        return permission.applied_to(call, "command")

    async def run(call: Call) -> ToolResult:
        command, network = call.arguments["command"], bool(call.arguments.get("network"))
        timeout = min(max(call.arguments.get("timeout") or DEFAULT_SECONDS, 1), LONGEST_SECONDS)
        limit = min(SHOWN_CHARACTERS, max(call.room - NOTES, NOTES))
        for prepare in call.job.before_command:
            await prepare(command)
        ran = await sandbox.run(
            command, timeout=timeout, network=network, agent=call.agent, limit=limit
        )
        if ran.refused:
            await call.job.write(hosts.note_refused, call.job.id, ran.refused)
        if ran.refused and not _can_have_more(call.job.settings):
            named, why = (
                ", ".join(ran.refused),
                "It is not among the hosts that the card may reach.",
            )
            await call.job.decided_alone(
                f"hosts/{named}", "refusal", f"refused download: {named}", why
            )
        could_ask = sandbox.network and sandbox.confined and not network
        lines = [
            f"[The person changed the command to: {command}]" if call.edited else "",
            ran.output.rstrip() or "(no output)",
            _ending(ran, timeout, could_ask, can_have=_can_have_more(call.job.settings)),
        ]
        summary = "timed out" if ran.timed_out else f"exit {ran.code}"
        if call.edited:
            summary = f"edited to {headline(visible(command), 60)}, {summary}"
        return ToolResult("\n".join(filter(None, lines)), ran.ok, summary)

    optional = {"timeout": argument("integer", f"seconds, default {DEFAULT_SECONDS:g}")}
    if sandbox.network:
        optional["network"] = argument("boolean", "true to download; what it starts ends with it")
    if sandbox.network and sandbox.confined:
        asks = "names of hosts that the sandbox refused, to ask the person for them"
        optional["hosts"] = {"type": "array", "items": {"type": "string"}, "description": asks}
    description = (
        "Run a bash command in the project folder, in a new shell with no stdin. Of the network it "
        "has at most the project's package registries. "
        "A server started with & stays up. Git is read-only: your work is committed for you. "
        f"Output past {SHOWN_CHARACTERS:,} characters is cut."
    )
    schema = parameters({"command": argument("string")}, optional)
    return [forgiving(Tool("run_bash", description, schema, run, authorise))]


def _can_have_more(settings: Settings) -> bool:
    """Whether asking for more of the network could get a yes."""
    return not settings.unattended or settings.approvals == "never"


def _ending(ran: Ran, timeout: float, could_ask: bool, *, can_have: bool) -> str:
    if ran.timed_out:
        return f"[Killed after {timeout:g} s. Raise `timeout`, or start a server with &.]"
    if ran.refused:
        refused = f"The sandbox refused {clip(', '.join(ran.refused), 150)}"
        advice = "To ask for one, pass `hosts`; for all, network: true."
        advice = advice if can_have else "The card is unattended, so work without it."
        return f"[exit code {ran.code}. {refused}. {advice}]"
    if ran.ok:
        return ""
    if could_ask and can_have and any(sign in ran.output for sign in _OFFLINE_SIGNS):
        return f"[exit code {ran.code}. There is no network unless you pass network: true.]"
    return f"[exit code {ran.code}]"
