"""The tools and the briefing that agents work with, sized to their model's window."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from handrail.core.agent.agent import Agent
from handrail.core.agent.instructions import read_instructions
from handrail.core.agent.tool import Tool
from handrail.core.base.prompt import sections
from handrail.core.base.text import clip, count
from handrail.core.engine.job import Job
from handrail.core.model.client import window_for
from handrail.core.model.tokens import BYTES_PER_TOKEN, request_tokens
from handrail.core.model.types import Request
from handrail.core.sandbox.sandbox import Sandbox, open_sandbox
from handrail.core.settings.agents import outside_agent
from handrail.core.tools.browser import browser_tools
from handrail.core.tools.delegate import delegate_tool
from handrail.core.tools.files import file_tools
from handrail.core.tools.folder_rules import with_folder_rules
from handrail.core.tools.human import question_tool
from handrail.core.tools.mcp import mcp_tool, offered_mcp_tools
from handrail.core.tools.shell import shell_tools
from handrail.core.tools.skills import find_skills, skill_tool, skills_briefing
from handrail.core.tools.web import web_tool

# Shares of the window.
INSTRUCTIONS = 0.12
SKILLS = 0.03
MCP_TOOLS = 0.15

_READING = ("read_file", "list_files", "search_files")


@dataclass(frozen=True)
class Toolset:
    tools: Sequence[Tool]
    instructions: str = ""  # the project's AGENTS.md
    skills: str = ""
    sandbox: Sandbox | None = None

    @property
    def briefing(self) -> str:
        """For the end of the system prompt. Skills are listed only while they can be read."""
        readable = any(tool.name == "read_skill_file" for tool in self.tools)
        skills = self.skills if readable else ""
        return sections({"project_instructions": self.instructions, "skills": skills})

    def equip(self, agent: Agent) -> Agent:
        """With this briefing and sandbox, and these tools ahead of its own."""
        system, tools = f"{agent.system}\n\n{self.briefing}".strip(), [*self.tools, *agent.tools]
        return replace(agent, system=system, tools=tools, sandbox=self.sandbox)

    def only(self, names: Collection[str]) -> "Toolset":
        return replace(self, tools=[tool for tool in self.tools if tool.name in names])

    def without(self, names: Collection[str]) -> "Toolset":
        return replace(self, tools=[tool for tool in self.tools if tool.name not in names])


async def reader_toolset(
    job: Job, sandbox: Sandbox, role: str = "worker", model: str = ""
) -> Toolset:
    """For an agent that looks and changes nothing. `role` and `model` are as in its Agent."""
    window = await window_for(job, role, model)
    tools = with_folder_rules(file_tools(sandbox), sandbox.reach.cwd)
    return Toolset(tools, await _instructions(job, window), sandbox=sandbox).only(_READING)


def open_to_explore(job: Job, root: Path, cwd: Path) -> Sandbox:
    """Read-only, and sealed unless the worker is an outside agent, which needs its provider."""
    outside = bool(outside_agent(job.settings, "worker"))
    return open_sandbox(job, root, cwd=cwd, writable=False, network=outside)


async def explorer_toolset(job: Job, sandbox: Sandbox) -> Toolset:
    """The reader's, with a shell for git's history where the sandbox keeps it from writing."""
    toolset = await reader_toolset(job, sandbox)
    does = "Run a bash command that only reads, such as git log, git diff or git blame."
    sealed = sandbox.confined and not sandbox.network
    shell = [replace(tool, description=does) for tool in shell_tools(sandbox) if sealed]
    return replace(toolset, tools=[*toolset.tools, *shell])


async def worker_toolset(
    job: Job, sandbox: Sandbox, role: str = "worker", model: str = ""
) -> Toolset:
    """Every tool, for an agent that does the work. `role` and `model` are as in its Agent."""
    window = await window_for(job, role, model)
    catalog = await asyncio.to_thread(find_skills, job.workspace)
    for problem in catalog.problems:
        await job.warn_once(f"Skipped a skill. {problem}")
    toolset = Toolset(
        [*with_folder_rules(_own_tools(job, sandbox), sandbox.reach.cwd), skill_tool(catalog)],
        await _instructions(job, window),
        skills_briefing(catalog, int(window * SKILLS * BYTES_PER_TOKEN)),
        sandbox,
    )
    served = [mcp_tool(tool) for tool in await job.shared(offered_mcp_tools)]
    fitting = await _that_fit(job, served, window)
    return replace(toolset, tools=[*toolset.tools, delegate_tool(toolset.briefing), *fitting])


async def named_tools(job: Job, sandbox: Sandbox, names: Collection[str]) -> list[Tool]:
    """Those of the named tools that exist. No MCP server starts if all of them are built in."""
    own = [*_own_tools(job, sandbox), delegate_tool("")]
    if "read_skill_file" in names:
        own.append(skill_tool(await asyncio.to_thread(find_skills, job.workspace)))
    tools = [tool for tool in own if tool.name in names]
    if others := {*names} - {tool.name for tool in tools}:
        offered = await job.shared(offered_mcp_tools)
        tools += [mcp_tool(tool) for tool in offered if any(map(tool.answers_to, others))]
    return tools


def _own_tools(job: Job, sandbox: Sandbox) -> list[Tool]:
    working = [*file_tools(sandbox), *shell_tools(sandbox), *browser_tools(sandbox)]
    return [*working, web_tool(sandbox), question_tool(job)]


async def _instructions(job: Job, window: int) -> str:
    text, problems = read_instructions(job.workspace.root)
    limit = int(window * INSTRUCTIONS * BYTES_PER_TOKEN)
    if len(text) > limit:
        problems.append(
            f"The project's AGENTS.md has {len(text):,} characters, and a {window:,}-token window "
            f"has room for {limit:,}. Agents get its beginning and its end."
        )
    for problem in problems:
        await job.warn_once(problem)
    return clip(text, limit)


async def _that_fit(job: Job, tools: Sequence[Tool], window: int) -> list[Tool]:
    fitting, room = [], window * MCP_TOOLS
    for tool in tools:
        if (tokens := request_tokens(Request("", (), [tool]))) <= room:
            fitting.append(tool)
            room -= tokens
    if left_out := [tool.name for tool in tools if tool not in fitting]:
        await job.warn_once(
            f"A {window:,}-token window has no room for {count(len(left_out), 'MCP tool')}: "
            f"{', '.join(left_out)}. Use a larger window or fewer servers."
        )
    return fitting
