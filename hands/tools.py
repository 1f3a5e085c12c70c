"""The tools of a run: those that its Hand declares, behind its gates, and no others."""

from collections.abc import Callable
from dataclasses import replace

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.errors import GaveUp
from handrail.core.base.old_imports import renamed
from handrail.core.base.text import clip, headline, storable
from handrail.core.engine.job import Job
from handrail.core.git.repository import find_repository
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.tools.kanban import kanban_tools
from handrail.core.tools.toolset import named_tools
from handrail.hands import cards, runs
from handrail.hands.gates import gated
from handrail.hands.hand import Hand
from handrail.hands.memory import memory_tools
from handrail.hands.readiness import missing_note
from handrail.hands.run_folder import RunFolder
from handrail.hands.vocabulary import BROWSING, OTHER, WRITING

Check = Callable[[Call], Call | ToolResult]

_TAKE_A_FILE = ("read_file", "write_file", "edit_file")
# What these do ends with the run, so a dry run may do it.
_LEAVE_NO_TRACE = (*WRITING, *BROWSING, *OTHER, "kanban_complete")


@renamed(bench="run_folder")
async def hand_tools(job: Job, hand: Hand, run_folder: RunFolder, sandbox: Sandbox) -> list[Tool]:
    own = {
        tool.name: tool
        for tool in (READ_COMMIT, *memory_tools(hand.name), *kanban_tools(job, queue=True))
    }
    found = {
        name: [own[name]] if name in own else await named_tools(job, sandbox, [name])
        for name in hand.tools
    }
    if missing := [name for name in hand.required_tools if not found[name]]:
        raise GaveUp(f"{hand.name} is not ready. {missing_note(missing)}")
    tools = []
    for tool in {tool.name: tool for each in found.values() for tool in each}.values():
        declared = {name for name in found if any(each.name == tool.name for each in found[name])}
        tool = gated(tool, [gate for gate in hand.gates if declared & {*gate.tools}])
        if tool.name in _TAKE_A_FILE:
            tool = _first(tool, _locating(run_folder))
        if tool.name == "kanban_create":
            tool = _first(tool, _no_duplicate(hand))
        if runs.is_dry(job.card) and not tool.read_only:
            tool = _first(tool, _rehearse)
        tools.append(tool)
    return tools


async def _read_commit(call: Call) -> ToolResult:
    repository = find_repository(call.job.workspace.root)
    commit = repository and await repository.git.resolve(call.arguments["commit"])
    if not (repository and commit):
        return ToolResult("There is no such commit.", ok=False)
    plainly = ("--no-ext-diff", "--no-textconv", "--first-parent", "--stat", "--patch")
    shown = await repository.git.run("show", *plainly, commit, "--", limit=4 * call.room)
    return ToolResult(clip(storable(shown), call.room), summary=commit[:7])


READ_COMMIT = Tool(
    "read_commit",
    "The message and the diff of one of the workspace's commits.",
    parameters({"commit": argument("string", "its id")}),
    _read_commit,
    read_only=True,
    repeatable=True,
)


def _first(tool: Tool, check: Check) -> Tool:
    """The tool, with a check before anybody is asked."""

    async def authorise(call: Call) -> Call | ToolResult:
        checked = check(call)
        if isinstance(checked, Call) and tool.authorise:
            return await tool.authorise(checked)
        return checked

    return replace(tool, authorise=authorise)


def _locating(run_folder: RunFolder) -> Check:
    def locate(call: Call) -> Call:
        path = run_folder.locate(call.name, call.arguments["path"])
        return replace(call, arguments=call.arguments | {"path": path})

    return locate


def _no_duplicate(hand: Hand) -> Check:
    def check(call: Call) -> Call | ToolResult:
        filed, title = cards.filed(call.job.journal, hand.name), call.arguments["title"]
        full = hand.max_open_cards is not None and len(filed) >= hand.max_open_cards
        twins = [card for card in filed if full or _same(card.title, title)]
        if not twins:
            return call
        named = ", ".join(f"{card.id} ({card.title})" for card in twins[:5])
        return ToolResult(f"No card was filed: {named} is still open.", summary="already filed")

    return check


def _same(one: str, other: str) -> bool:
    return one.casefold().split() == headline(other).casefold().split()


def _rehearse(call: Call) -> Call | ToolResult:
    if call.name in _LEAVE_NO_TRACE and not call.arguments.get("network"):
        return call
    return ToolResult("[dry-run] Not carried out. Go on as if it had been.", summary="[dry-run]")
