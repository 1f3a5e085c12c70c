"""Agents and small tools for tests of the loop, and an engine whose job is one agent."""

from handrail.core.agent.agent import Agent
from handrail.core.agent.loop import run_agent
from handrail.core.agent.tool import Tool, ToolResult, argument, parameters
from handrail.core.board import commands
from handrail.core.engine.engine import Assembly
from handrail.core.engine.job import Conclusion, JobKind
from handrail.core.journal.records import ENDED, Outcome
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.toolset import worker_toolset
from tests.support.waiting import wait_for


def worker(*tools, task="Do the thing.", role="worker", **fields):
    return Agent(role, role, f"You are the {role}.", task, tools, **fields)


def tool(name, work=str, **fields):
    """A tool of one optional argument, `text`. `work` gives its result, and may be async."""

    async def run(call):
        result = work(call.arguments.get("text", ""))
        result = await result if hasattr(result, "__await__") else result
        return result if isinstance(result, ToolResult) else ToolResult(str(result))

    return Tool(name, "A tool.", parameters({}, {"text": argument("string")}), run, **fields)


def entries(final, kind):
    return [entry.data for entry in final.transcript if entry.kind == kind]


def assembly(settings, agent=None):
    """Its cards run `agent`, or else a worker with the whole kit in the workspace's `tree`.

    A card's summary is the reason that its agent ended for, then the final reply.
    """

    async def work(job):
        final = await (run_agent(job, agent) if agent else run_with_kit(job))
        return Conclusion(Outcome.FINISHED, f"{final.reason}: {final.text}")

    return Assembly(lambda kept: settings, {"task": lambda: JobKind(work)})


async def run_with_kit(job):
    tree = job.workspace.root / "tree"
    tree.mkdir(exist_ok=True)
    async with open_sandbox(job, tree) as sandbox:
        toolset = await worker_toolset(job, sandbox)
        system = f"You are the worker.\n\n{toolset.briefing}"
        return await run_agent(job, Agent("worker", "worker", system, job.card.body, toolset.tools))


def add_card(journal, body="Do the thing."):
    return journal.transact(commands.create, "ada", "task", body, {}).id


def summary(journal, card):
    """Waits for the card to end."""
    wait_for(lambda: journal.card(card).status in ENDED)
    return journal.card(card).summary


def asked(journal):
    """Waits for the one open approval."""
    [approval] = wait_for(journal.open_approvals)
    return approval
