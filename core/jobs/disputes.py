"""How an agent gets out from under a wrong check: by the person, or by an approved amendment."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

from handrail.core.agent.agent import Agent, Final
from handrail.core.agent.loop import running_agent
from handrail.core.agent.tool import Call, Tool, ToolResult, argument, forgiving, parameters
from handrail.core.base.errors import Refused
from handrail.core.base.markdown import blocks
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.board import amendments
from handrail.core.board.amendments import Amendment, is_amendable
from handrail.core.board.evidence import OUTPUT_LIMIT, Check, line_of_rounds, register, waive
from handrail.core.engine.job import Job
from handrail.core.jobs.build.verdict import is_approval
from handrail.core.journal.records import CheckResult, Question
from handrail.core.outside.driver import drive
from handrail.core.proof import documents
from handrail.core.proof.check_blocks import marks, written_out
from handrail.core.proof.scripts import unrunnable
from handrail.core.tools.browser import BROWSER_CHECK_GUIDE

REASON_LIMIT = 2_000

Binding = Callable[[Job], Sequence[Check]]

_TEXT = argument("string")


def ways_out() -> str:
    """For the prompt of an agent that has `dispute_check` and `kanban_block`."""
    return prompt(__package__, "honesty")


def dispute_tool(binding: Binding) -> Tool:
    """For a builder or a worker, who never writes the check that it is held to."""
    return forgiving(
        Tool(
            "dispute_check",
            "Say that a correct product would fail a check. A reviewer rules on one that is sealed "
            "or was handed in, and the person on any other.",
            parameters({"name": _TEXT, "reason": _TEXT}),
            partial(_dispute, binding),
            repeatable=True,
            runs_agent=True,
        )
    )


def amend_tool(binding: Binding) -> Tool:
    """For a proposer."""
    return forgiving(
        Tool(
            "amend_check",
            "Ask the reviewer to drop an earlier check that a correct product would fail, or to "
            "put the script `replacement` in its place.",
            parameters({"name": _TEXT, "reason": _TEXT}, {"replacement": _TEXT}),
            partial(_amend, binding),
            repeatable=True,
            runs_agent=True,
        )
    )


async def _dispute(binding: Binding, call: Call) -> ToolResult:
    check = await _named(binding, call)
    unagreed = check.sealed or check.origin == amendments.REVIEW
    if unagreed and not _was_put_back(call.job, check):
        return await _put_to_reviewer(call, check)
    return await _put_to_person(call, check)


async def _amend(binding: Binding, call: Call) -> ToolResult:
    check = await _named(binding, call)
    if not is_amendable(check) or _was_put_back(call.job, check):
        raise Refused("The person wants this check, so only they can take it out.")
    return await _put_to_reviewer(call, check)


async def _named(binding: Binding, call: Call) -> Check:
    """Stored, because after a restart the check may be gone by this very call."""

    async def find(job: Job) -> Json:
        checks, name = binding(job), call.arguments["name"].strip().casefold()
        check = next((each for each in checks if each.name.casefold() == name), None)
        if check is None:
            listed = "; ".join(each.name for each in checks) or "none"
            raise Refused(f"No check is named that. They are: {listed}")
        if not call.arguments["reason"].strip():
            raise Refused("Give your reason: why would a correct product fail it?")
        return asdict(check)

    return Check(**await call.job.step(f"{call.key}/check", find))


def _was_put_back(job: Job, check: Check) -> bool:
    made = amendments.amendments(job.journal, job.id)
    return any(each.refused and each.check.id == check.id for each in made)


async def _put_to_person(call: Call, check: Check) -> ToolResult:
    job, role = call.job, running_agent.get().role
    question = Question(
        "waiver",
        "waive a check",
        f"The {role} thinks that “{check.name}” is wrong: {call.arguments['reason']}",
        preview=check.script,
    )
    approval = await job.ask(call.key, question)
    if not approval.approved:
        return ToolResult(f"The check stands. {approval.answer}".strip(), summary="it stands")
    await job.write(register, job.id, check)  # It may not have run yet.
    await job.write(waive, approval.actor or "", job.id, check.id)
    return ToolResult(f"The person waived it. {approval.answer}".strip(), summary="waived")


async def _put_to_reviewer(call: Call, check: Check) -> ToolResult:
    job, reason = call.job, clip(call.arguments["reason"], REASON_LIMIT)
    last = _last_result(job, check)
    if check.sealed and (last is None or last.passed):
        raise Refused("It is sealed and has not failed, so nothing shows that it is wrong.")
    proposed = _in_place_of(check, call.arguments.get("replacement", ""), check.kind)
    if fault := _fault(job, check, proposed):
        raise Refused(fault)
    name = f"round/{job.round}/amendment/{check.id}"
    if await job.step(f"{name}/call", _given, call.key) != call.key:
        raise Refused("The reviewer has ruled on this check in this round. Make it hold.")
    task = {
        "request": documents.text_of(job.journal, job.id, "spec") or job.card.body,
        "check": written_out(check),
        "its_last_output": clip(last.output, OUTPUT_LIMIT) if last else "",
        "reason_given": reason,
        "proposed_replacement": written_out(proposed) if proposed else "",
    }
    reviewer = Agent(
        f"{name}/reviewer",
        "reviewer",
        prompt(__package__, "amendment", browser=BROWSER_CHECK_GUIDE * (check.kind == "browser")),
        sections(task),
        review=partial(_send_back_once, job, check),
        is_whole=is_approval,
        since=job.journal.position(),
    )
    final = await drive(job, reviewer)
    replacement = _replacement_in(final.text, check) or proposed
    # Its words on a sealed check could quote it.
    told = "" if check.sealed else clip(final.text, REASON_LIMIT)
    if not (final.finished and is_approval(final.text)) or _fault(job, check, replacement):
        return ToolResult(f"The check stands.\n\n{told}".strip(), summary="it stands")
    ruling = "\n".join(each.source for each in blocks(final.text) if each.language is None).strip()
    role = running_agent.get().role
    made = Amendment(check, replacement, role, reason, clip(ruling, REASON_LIMIT), job.round)
    await job.write(amendments.amend, job.id, made)
    verb = "replaced" if replacement else "dropped"
    said = f"The check is {verb}. The person will be shown that, with your reason."
    return ToolResult(f"{said}\n\n{told}".strip(), summary=verb)


async def _given(job: Job, key: str) -> str:
    return key


def _last_result(job: Job, check: Check) -> CheckResult | None:
    rounds = reversed(line_of_rounds(job.journal, job.id))
    return next((each for past in rounds for each in past.checks if each.id == check.id), None)


def _in_place_of(check: Check, script: str, kind: str) -> Check | None:
    new = replace(check, script=script.strip(), kind=kind, origin=amendments.REVIEW, strict=True)
    return new if new.script else None


def _replacement_in(ruling: str, check: Check) -> Check | None:
    for block in reversed(blocks(ruling)):
        if marks(block) & {"check", "browser"}:
            return _in_place_of(
                check, block.code, "browser" if "browser" in marks(block) else "shell"
            )
    return None


def _fault(job: Job, check: Check, replacement: Check | None) -> str:
    if replacement is None:
        return ""
    if replacement.id == check.id or replacement.id in amendments.in_force(job.journal, job.id):
        return "The replacement is a check that was itself found wrong. Write another."
    fault = unrunnable(replacement)
    return fault and f"The replacement could never run: {fault}"


async def _send_back_once(job: Job, check: Check, final: Final) -> str | None:
    if final.sent_back or not is_approval(final.text):
        return None
    return _fault(job, check, _replacement_in(final.text, check)) or None
