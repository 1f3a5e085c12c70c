"""Gives an agent the AGENTS.md of a subfolder when it first works there."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from handrail.core.agent.instructions import further_folders, read_folder_rules
from handrail.core.agent.tool import Call, Tool, ToolResult
from handrail.core.base.prompt import sections
from handrail.core.base.text import clip
from handrail.core.journal.events import Summarised

COMMAND_WORDS = 100  # that are tried as paths

_Told = set[tuple[str, int, Path]]  # an agent, its latest summary, and a folder


def with_folder_rules(tools: Sequence[Tool], cwd: Path) -> list[Tool]:
    """`cwd` is where the agent has the workspace's files."""
    told: _Told = set()
    return [
        replace(tool, run=partial(_run, tool, cwd, told))
        if {"path", "command"} & {*tool.parameters["properties"]}
        else tool
        for tool in tools
    ]


async def _run(tool: Tool, cwd: Path, told: _Told, call: Call) -> ToolResult:
    job = call.job
    # A summary may have dropped the result that held the rules, so they are given again after one.
    summaries = job.journal.events(job.id, kinds=[Summarised], agent=call.agent, last=1)
    since = summaries[0].id if summaries else 0
    folders = await asyncio.to_thread(_folders, call, cwd)
    new = [folder for folder in folders if (call.agent, since, folder) not in told]
    rules = clip(
        "\n\n".join([await _rules(call, folder) for folder in new]).strip(), call.room // 2
    )
    section = sections({"folder_instructions": rules})
    result = await tool.run(replace(call, room=call.room - len(section)))
    untold = {(call.agent, since, folder) for folder in new} - told  # A call beside it may have.
    told |= untold
    return replace(result, text=f"{result.text}\n\n{section}") if untold and section else result


def _folders(call: Call, cwd: Path) -> list[Path]:
    """Those of the person's checkout that the call names."""
    root = call.job.workspace.root
    words = dict.fromkeys(re.findall(r"[^\s;&|<>\"'=]+", call.arguments.get("command") or ""))
    names = [call.arguments.get("path") or ".", *[*words][:COMMAND_WORDS]]
    paths = (Path(os.path.normpath(root / os.path.relpath(cwd / name, cwd))) for name in names)
    return [*dict.fromkeys(folder for path in paths for folder in further_folders(root, path))]


async def _rules(call: Call, folder: Path) -> str:
    root = call.job.workspace.root
    text, problems = await asyncio.to_thread(read_folder_rules, root, folder)
    for problem in problems:
        await call.job.warn_once(problem)
    return text and f"The project's rules for {os.path.relpath(folder, root)}/:\n\n{text}"
