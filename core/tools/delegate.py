"""`delegate_task`: another agent, with a fresh context and no more than its parent's tools."""

from dataclasses import replace

from handrail.core.agent.loop import run_agent, running_agent
from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.errors import GaveUp
from handrail.core.base.prompt import prompt
from handrail.core.base.text import count
from handrail.core.journal.events import Replied
from handrail.core.journal.records import facts
from handrail.core.sandbox.output import outputs_folder, shorten

NAME = "delegate_task"


def delegate_tool(briefing: str) -> Tool:
    async def delegate(call: Call) -> ToolResult:
        if not call.arguments["task"].strip():
            return ToolResult("The task is empty.", ok=False)
        parent = running_agent.get()
        agent = replace(
            parent,
            name=f"{parent.name}>delegate-{call.key.rpartition('/')[2]}",
            system=f"{prompt('handrail.core.agent', 'delegate')}\n\n{briefing}".strip(),
            task=call.arguments["task"],
            # The card is the parent's to complete, block or split.
            tools=[tool for tool in parent.tools if not tool.name.startswith((NAME, "kanban_"))],
            review=None,
            is_whole=None,
            follows="",
            chat=False,
        )
        try:
            final = await run_agent(call.job, agent)
        except GaveUp as error:
            return ToolResult(str(error), ok=False, summary="could not start")
        if not final.finished:
            text = f"The delegate {final.why}, so its work may be half done. {final.text}"
            return ToolResult(text.strip(), ok=False, summary=final.why)
        steps = len(facts(final.transcript, Replied))
        report = shorten(final.text, outputs_folder(call.job.workspace, call.job.id), call.room)
        return ToolResult(report, summary=count(steps, "step"))

    return Tool(
        NAME,
        "Hand a self-contained task to an agent with your tools and a fresh context. "
        "It knows only what you write. Returns its report.",
        parameters({"task": argument("string")}),
        delegate,
        repeatable=True,  # The delegate resumes from its own transcript.
        runs_agent=True,
    )
