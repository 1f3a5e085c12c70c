"""A task: one worker, then the checks, whose failures go back to it, then perhaps reviews."""

from functools import partial

from handrail.core.agent.agent import Agent
from handrail.core.agent.follow_up import last_agent, untold
from handrail.core.base.errors import GaveUp
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import clip
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.git.tree import Tree, card_tree
from handrail.core.jobs import commit_message
from handrail.core.jobs.card_roles import roles_of
from handrail.core.jobs.disputes import dispute_tool, ways_out
from handrail.core.jobs.run_checks import run_checks_tool
from handrail.core.jobs.task.plan import agree_plan
from handrail.core.jobs.task.request import SUMMARY_LIMIT, request
from handrail.core.jobs.task.review import review_verdict
from handrail.core.jobs.task.rounds import commit_work, is_failure, judge_round
from handrail.core.journal.events import AgentEnded, Discarded, Prompted
from handrail.core.journal.records import Outcome, facts
from handrail.core.outside.access import check_job_roles
from handrail.core.outside.driver import drive
from handrail.core.proof.base_commit import red_before, verify_base
from handrail.core.proof.card_checks import card_checks
from handrail.core.proof.checks import next_round
from handrail.core.proof.setup import set_up_once
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.kanban import kanban_tools
from handrail.core.tools.toolset import worker_toolset

RUN_CHECKS = run_checks_tool(card_checks)

_BEGIN = "The person has approved the plan, as it stands below. You can write now, so carry it out."
_WORKED_BEFORE = "The card was worked before, and that work is in your files. Go on from it."
_GO_ON = (
    "The card was worked before, by you. That work is in your files, but others may have changed "
    "them since, and what you had running is gone. Do what the person says next, or else finish "
    "the task."
)


async def task(job: Job) -> Conclusion:
    tree = await job.shared(card_tree)
    await agree_plan(job)
    await verify_base(job, tree)
    first = await job.step("first_round", next_round)
    job.round = await next_round(job)
    async with open_sandbox(job, tree.root, cwd=tree.workdir) as sandbox:
        trouble = await set_up_once(job, sandbox)
        await job.progress(phase="work")
        toolset = await worker_toolset(job, sandbox, "worker")
        follows = last_agent(job.journal, job.id, "worker")
        worker = Agent(
            "worker",
            "worker",
            prompt(__package__, "worker", card=job.id, honesty=ways_out()),
            await _assignment(job, tree, trouble, follows),
            tools=[
                *kanban_tools(job),
                dispute_tool(card_checks),
                *[RUN_CHECKS] * any(not each.sealed for each in card_checks(job)),
            ],
            review=partial(judge_round, job, first),
            follows=follows,
        )
        final = await drive(job, toolset.equip(worker))
    await job.progress(phase=None)
    if not final.finished:
        await commit_work(job, "The worker was stopped before it had finished.")
        raise GaveUp(
            f"The worker {final.why}. Its work so far is kept, and a retry goes on from it."
        )
    outcome, verdict = _verdict(job)
    summary = "\n\n".join(filter(None, (verdict, commit_message.split(final.text)[0])))
    return Conclusion(outcome, summary, await tree.to_merge())


async def prepare(job: Job) -> None:
    reviewed = bool(job.card.params.get("review"))
    await check_job_roles(job, *roles_of("task", job.settings, job.card.params))
    await job.shared(card_tree)
    planned = bool(job.card.params.get("plan"))
    checked = bool(card_checks(job) or job.card.params.get("tests") or planned)
    phases = [*["plan"] * planned, "work", *["checks"] * checked, *["review"] * reviewed]
    await job.progress(phases=phases)


async def _assignment(job: Job, tree: Tree, trouble: str, follows: str) -> str:
    """All of it, or for a worker that goes on with a conversation, what is new."""
    parts = request(job) | {
        "red_before_you_began": await red_before(job, tree),
        **await commit_message.briefing(job, tree),
    }
    news = {"earlier_work": _earlier_work(job, bool(follows)), "failed_setup": trouble}
    told = sections(untold(job.journal, job.id, "worker", parts) | news)
    begins = follows and not news["earlier_work"]
    return f"{_BEGIN if begins else ''}\n\n{told}".strip()


def _earlier_work(job: Job, remembered: bool) -> str:
    journal = job.journal
    discarded = max((each.id for each in journal.events(job.id, kinds=[Discarded])), default=0)
    events = journal.events(job.id, kinds=(Prompted, AgentEnded), after=discarded)
    own = [each for each in events if str(each.agent).rpartition(":")[2] == "worker"]
    said = [] if remembered else facts(own, AgentEnded)[-1:]
    so_far = [
        _GO_ON if remembered else _WORKED_BEFORE,
        *(f"Its worker said: {clip(each.text, SUMMARY_LIMIT)}" for each in said),
        *(f"Its last result: {result.reason}." for result in journal.rounds(job.id)[-1:]),
    ]
    return "\n\n".join(so_far) if own else ""


def _verdict(job: Job) -> tuple[Outcome, str]:
    """The outcome, and whatever has to be said before the worker's own summary."""
    result = job.journal.rounds(job.id)[-1]
    if is_failure(result):
        return Outcome.FAILED, f"Not done: {result.reason}. The worker said:"
    refused, said = review_verdict(job, result)
    outcome = Outcome.FAILED if refused else Outcome.PASSED if result.passed else Outcome.FINISHED
    return outcome, clip(said, SUMMARY_LIMIT)


KIND = JobKind(task, prepare)
