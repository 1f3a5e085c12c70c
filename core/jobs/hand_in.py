"""`hand_in_check`: a fault that a reviewer or an evaluator has found becomes a check that binds."""

from functools import partial

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, forgiving, parameters
from handrail.core.base.errors import Refused
from handrail.core.base.markdown import fenced
from handrail.core.base.text import headline
from handrail.core.board import amendments
from handrail.core.board.evidence import Check, waivers
from handrail.core.git.tree import card_tree
from handrail.core.jobs.disputes import Binding
from handrail.core.journal.records import CheckResult
from handrail.core.proof.checks import run_checks
from handrail.core.proof.runs import NOT_STARTED
from handrail.core.proof.scripts import unrunnable

MOST_IN_A_ROUND = 8


def hand_in_tool(binding: Binding, commit: str) -> Tool:
    given = {
        "name": argument("string", "the behaviour that must hold"),
        "script": argument("string", "shell; any line that fails fails it"),
    }
    steps = argument("boolean", "`script` is a browser check: steps, one to a line")
    return forgiving(
        Tool(
            "hand_in_check",
            "Hand in a check that fails on a fault you found, and would hold on a correct product. "
            "The engine runs it on a clean checkout, without your files. If it fails there, it "
            "binds the work. Giving a name again takes back your earlier check of that name.",
            parameters(given, {"browser": steps}),
            partial(_hand_in, binding, commit),
            repeatable=True,
        )
    )


async def _hand_in(binding: Binding, commit: str, call: Call) -> ToolResult:
    job, name = call.job, headline(call.arguments["name"], 120)
    kind = "browser" if call.arguments.get("browser") else "shell"
    check = Check(name, call.arguments["script"].strip(), kind, amendments.REVIEW, strict=True)
    await job.write(amendments.take_back, job.id, name, job.round)
    if not (name and check.script):
        raise Refused("Not handed in: give it a name and a script.")
    if fault := unrunnable(check):
        raise Refused(f"Not handed in, for it could never run: {fault}")
    if check.id in {*amendments.in_force(job.journal, job.id), *waivers(job.journal, job.id)}:
        raise Refused("Not handed in: this very check was found wrong, and taken out.")
    if any(each.id == check.id or each.name.casefold() == name.casefold() for each in binding(job)):
        raise Refused("Not handed in: a check with this name or script binds already.")
    if amendments.handed_in_during(job.journal, job.id, job.round) >= MOST_IN_A_ROUND:
        raise Refused(f"Not handed in: {MOST_IN_A_ROUND} is the limit. Put the rest in your reply.")
    [result] = await run_checks(job, await job.shared(card_tree), commit, [check])
    if why := _shows_no_fault(result):
        return ToolResult(f"Not handed in: {why}.\n{fenced(result.output)}", False, "not confirmed")
    await job.write(amendments.hand_in, job.id, check, job.round)
    said = "It fails, and now binds. Make sure that it fails for the reason you meant:"
    return ToolResult(f"{said}\n{fenced(result.output)}", summary="confirmed")


def _shows_no_fault(result: CheckResult) -> str:
    if result.passed:
        return "it holds"
    if result.flaky:
        return "it both failed and passed"
    unstarted = result.skipped or result.setup_failed or result.exit_code in NOT_STARTED
    return "it could not start" if unstarted else ""
