"""Which of handrail's tools an outside agent is given."""

from handrail.core.agent.agent import Agent
from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.text import headline
from handrail.core.sandbox.mirrors import read_host
from handrail.core.tools.policy import permit_host

# It has its own for these, and works better with them.
_ITS_OWN = (
    *("read_file", "list_files", "search_files", "write_file", "edit_file"),
    *("run_bash", "delegate_task"),
)


def served_tools(agent: Agent) -> list[Tool]:
    """One that has no sandbox to work in gets them all, since its own would find nothing."""
    if not agent.sandbox:
        return list(agent.tools)
    downloads = agent.sandbox.confined and any(tool.name == "run_bash" for tool in agent.tools)
    return [tool for tool in agent.tools if tool.name not in _ITS_OWN] + [_ASK_FOR_HOST] * downloads


async def _ask_for_host(call: Call) -> ToolResult:
    if not (host := read_host(call.arguments["host"])):
        given = headline(call.arguments["host"])
        return ToolResult(f"{given} is no host. Name one as in example.org.", ok=False)
    permission = await permit_host(call.job, call.key, host)
    return (
        ToolResult(f"Commands can now reach {host}.") if permission.allowed else permission.refusal
    )


_ASK_FOR_HOST = Tool(
    "ask_for_host",
    "Ask the person to let your commands reach a host that the sandbox has refused.",
    parameters({"host": argument("string")}),
    run=_ask_for_host,
    authorise=_ask_for_host,
)
