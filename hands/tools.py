"""The tools of a run: those that its Hand declares, behind its gates, and no others."""

from collections.abc import Callable
from dataclasses import replace

from handrail.core.engine.job import Job
from handrail.core.errors import GaveUp
from handrail.core.journal import hands as cards
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.text import headline
from handrail.core.tools.kanban import kanban_tools
from handrail.core.tools.kit import named_tools
from handrail.core.tools.tool import Call, Tool, ToolResult
from handrail.hands import runs
from handrail.hands.bench import Bench
from handrail.hands.gates import gated
from handrail.hands.hand import Hand
from handrail.hands.memory import memory_tools
from handrail.hands.readiness import missing_note
from handrail.hands.vocabulary import BROWSING, OTHER, WRITING

Check = Callable[[Call], Call | ToolResult]

_TAKE_A_FILE = ("read_file", "write_file", "edit_file")
# What these do ends with the run, so a dry run may do it.
_LEAVE_NO_TRACE = (*WRITING, *BROWSING, *OTHER, "kanban_complete")


async def hand_tools(job: Job, hand: Hand, bench: Bench, sandbox: Sandbox) -> list[Tool]:
    own = {tool.name: tool for tool in (*memory_tools(hand.name), *kanban_tools(job, queue=True))}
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
            tool = _first(tool, _locating(bench))
        if tool.name == "kanban_create":
            tool = _first(tool, _no_duplicate(hand))
        if runs.is_dry(job.card) and not tool.read_only:
            tool = _first(tool, _rehearse)
        tools.append(tool)
    return tools


def _first(tool: Tool, check: Check) -> Tool:
    """The tool, with a check before anybody is asked."""

    async def authorise(call: Call) -> Call | ToolResult:
        checked = check(call)
        if isinstance(checked, Call) and tool.authorise:
            return await tool.authorise(checked)
        return checked

    return replace(tool, authorise=authorise)


def _locating(bench: Bench) -> Check:
    def locate(call: Call) -> Call:
        path = bench.locate(call.name, call.arguments["path"])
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
