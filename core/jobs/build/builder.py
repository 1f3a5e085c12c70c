"""The builder works in the card's tree, and the engine commits what it made."""

from handrail.core.agent.agent import Agent
from handrail.core.checks import run_baseline
from handrail.core.engine.job import Job
from handrail.core.errors import Refused
from handrail.core.evidence import line_of_rounds, register, waive
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import roles, standings
from handrail.core.jobs.build.contract import with_checks
from handrail.core.jobs.build.proof import last_failures, lasting_checks, round_checks, round_setup
from handrail.core.jobs.build.verdict import read_strategy
from handrail.core.jobs.prompt import prompt, sections
from handrail.core.jobs.setup import set_up_tree
from handrail.core.journal.events import Kind
from handrail.core.journal.records import Json, Question
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.text import headline
from handrail.core.tools.kit import worker_kit
from handrail.core.tools.tool import Call, Tool, ToolResult, argument, parameters


async def build_and_commit(job: Job, start: str) -> Json:
    tree, name = await job.shared(card_tree), f"round/{job.round}"
    await run_baseline(job, tree, start, round_checks(job), round_setup(job))
    await job.progress(phase="build")
    async with open_sandbox(job, tree.root, cwd=tree.workdir) as sandbox:
        builder = await _builder(job, name, await job.step("setup", set_up_tree, sandbox))
        kit = await worker_kit(job, sandbox, "builder")
        final = await roles.run_role(job, roles.equipped(job, builder, kit))
    replies = [each.data["text"] for each in final.transcript if each.kind == Kind.REPLY]
    commit = await tree.commit(
        f"{headline(job.card.title, 60)} (round {job.round})\n\n{final.text}"
    )
    await tree.set_ref(name, commit)
    return {"commit": commit, "strategy": next(filter(None, map(read_strategy, replies)), "")}


async def _builder(job: Job, name: str, trouble: str) -> Agent:
    papers = await roles.read_papers(job)
    task = {
        "spec": papers.spec,
        "contract": with_checks(papers.contract, lasting_checks(job), "Checks that must also hold"),
        "last_feedback": papers.feedback,
        "failed_checks": last_failures(job),
        "failed_setup": trouble,
        "score_history": standings.history(line_of_rounds(job.journal, job.id)),
    }
    return Agent(
        f"{name}/builder",
        "builder",
        prompt(__package__, "builder"),
        f"{sections(task)}\n\nThis is round {job.round}.",
        tools=[DISPUTE_CHECK],
        since=papers.since,
    )


async def _dispute(call: Call) -> ToolResult:
    job, name = call.job, call.arguments["name"]
    checks = round_checks(job)
    check = next((each for each in checks if each.name.casefold() == name.casefold()), None)
    if check is None:
        raise Refused(f"No check is named that. They are: {'; '.join(c.name for c in checks)}")
    question = Question(
        "waiver",
        "waive a check",
        f"The builder thinks that “{check.name}” is wrong: {call.arguments['reason']}",
        preview=check.script,
    )
    approval = await job.ask(call.key, question)
    if not approval.approved:
        return ToolResult(f"The check stands. {approval.answer}".strip(), summary="it stands")
    await job.write(register, job.id, check)  # It may not have run yet.
    await job.write(waive, approval.actor or "", job.id, check.id)
    return ToolResult(f"The person waived it. {approval.answer}".strip(), summary="waived")


DISPUTE_CHECK = Tool(
    "dispute_check",
    "Ask the person to waive a check that a correct product would fail.",
    parameters({"name": argument("string"), "reason": argument("string")}),
    _dispute,
    repeatable=True,
)
