"""A task: one worker, then the checks, whose failures go back to it, then perhaps reviews."""

from functools import partial

from handrail.core.agent.agent import Agent
from handrail.core.base.errors import GaveUp
from handrail.core.base.markdown import fenced
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import clip
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.git.tree import card_tree
from handrail.core.jobs.card_roles import roles_of
from handrail.core.jobs.disputes import dispute_tool, ways_out
from handrail.core.jobs.run_checks import run_checks_tool
from handrail.core.jobs.task.review import review_verdict
from handrail.core.jobs.task.rounds import commit_work, is_failure, judge_round
from handrail.core.journal.events import AgentEnded, Discarded
from handrail.core.journal.records import Outcome
from handrail.core.outside.access import check_job_roles
from handrail.core.outside.driver import drive
from handrail.core.proof.base_commit import red_before, verify_base
from handrail.core.proof.card_checks import card_checks
from handrail.core.proof.check_blocks import written_out
from handrail.core.proof.checks import next_round
from handrail.core.proof.setup import set_up_once
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.kanban import kanban_tools
from handrail.core.tools.toolset import worker_toolset

SUMMARY_LIMIT = 2_000
RUN_CHECKS = run_checks_tool(card_checks)


async def task(job: Job) -> Conclusion:
    tree = await job.shared(card_tree)
    await verify_base(job, tree)
    first = await job.step("first_round", next_round)
    job.round = await next_round(job)
    async with open_sandbox(job, tree.root, cwd=tree.workdir) as sandbox:
        trouble = await set_up_once(job, sandbox)
        await job.progress(phase="work")
        toolset = await worker_toolset(job, sandbox, "worker")
        system = prompt(__package__, "worker", card=job.id, honesty=ways_out())
        worker = Agent(
            "worker",
            "worker",
            f"{system}\n\n{toolset.briefing}".strip(),
            _assignment(job, trouble, await red_before(job, tree)),
            tools=[
                *toolset.tools,
                *kanban_tools(job),
                dispute_tool(card_checks),
                *[RUN_CHECKS] * any(not each.sealed for each in card_checks(job)),
            ],
            review=partial(judge_round, job, first),
            sandbox=sandbox,
        )
        final = await drive(job, worker)
    await job.progress(phase=None)
    if not final.finished:
        await commit_work(job, "The worker was stopped before it had finished.")
        raise GaveUp(
            f"The worker {final.why}. Its work so far is kept, and a retry goes on from it."
        )
    outcome, verdict = _verdict(job)
    summary = "\n\n".join(filter(None, (verdict, final.text)))
    return Conclusion(outcome, summary, await tree.to_merge())


async def prepare(job: Job) -> None:
    reviewed = bool(job.card.params.get("review"))
    await check_job_roles(job, *roles_of("task", job.settings, job.card.params))
    await job.shared(card_tree)
    checked = bool(card_checks(job) or job.card.params.get("tests"))
    phases = ["work", *["checks"] * checked, *["review"] * reviewed]
    await job.progress(phases=phases)


def _assignment(job: Job, trouble: str, red: str) -> str:
    journal, card = job.journal, job.card
    parents = [
        f"{parent.id}, {parent.title}:\n{clip(parent.summary, SUMMARY_LIMIT)}"
        for parent in journal.parents(card.id)
    ]
    discarded = max((each.id for each in journal.events(card.id, kinds=[Discarded])), default=0)
    ended = journal.events(card.id, kinds=[AgentEnded], after=discarded)
    earlier = [each.fact.text for each in ended if str(each.agent).endswith("worker")]
    rounds, checks = journal.rounds(card.id), card_checks(job)
    so_far = [
        "The card was worked before, and that work is in your files. Go on from it.",
        *(f"Its worker said: {clip(text, SUMMARY_LIMIT)}" for text in earlier[-1:]),
        *(f"Its last result: {result.reason}." for result in rounds[-1:]),
    ]
    parts = {
        "task": card.body
        if card.body.startswith(card.title[:-1])
        else f"{card.title}\n\n{card.body}",
        "checks_that_must_hold": "\n".join(
            fenced(each.script) if each.origin == "project" else written_out(each)
            for each in checks
            if not each.sealed
        ),
        "red_before_you_began": red,
        "sealed_checks": "\n".join(f"- {each.name}" for each in checks if each.sealed),
        "work_of_the_cards_before_this_one": "\n\n".join(parents),
        "earlier_work": "\n\n".join(so_far) if earlier else "",
        "failed_setup": trouble,
    }
    return sections(parts)


def _verdict(job: Job) -> tuple[Outcome, str]:
    """The outcome, and whatever has to be said before the worker's own summary."""
    result = job.journal.rounds(job.id)[-1]
    if is_failure(result):
        return Outcome.FAILED, f"Not done: {result.reason}. The worker said:"
    refused, said = review_verdict(job, result)
    outcome = Outcome.FAILED if refused else Outcome.PASSED if result.passed else Outcome.FINISHED
    return outcome, clip(said, SUMMARY_LIMIT)


KIND = JobKind(task, prepare)
