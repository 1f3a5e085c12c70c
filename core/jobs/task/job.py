"""A task: one worker, then the checks, whose failures go back to it, then perhaps one review."""

from functools import partial

from handrail.core.agent.agent import Agent
from handrail.core.agent.loop import run_agent
from handrail.core.checks import next_round, project_checks, verify_base
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.errors import GaveUp
from handrail.core.git.tree import card_tree
from handrail.core.jobs.cast import cast_of
from handrail.core.jobs.prompt import prompt, sections
from handrail.core.jobs.setup import set_up_tree
from handrail.core.jobs.task.attempt import commit_work, is_failure, judge_attempt
from handrail.core.jobs.task.review import stored_review
from handrail.core.journal.events import Kind
from handrail.core.journal.records import Outcome
from handrail.core.markdown import fenced
from handrail.core.model.probe import check_job
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.text import clip
from handrail.core.tools.kanban import kanban_tools
from handrail.core.tools.kit import worker_kit

SUMMARY_LIMIT = 2_000


async def task(job: Job) -> Conclusion:
    tree = await job.shared(card_tree)
    await verify_base(job, tree)
    first = await job.step("first_round", next_round)
    job.round = await next_round(job)
    async with open_sandbox(job, tree.root, cwd=tree.workdir) as sandbox:
        trouble = await job.step("setup", set_up_tree, sandbox)
        await job.progress(phase="work")
        kit = await worker_kit(job, sandbox, "worker")
        worker = Agent(
            "worker",
            "worker",
            f"{prompt(__package__, 'worker', card=job.id)}\n\n{kit.briefing}".strip(),
            _assignment(job, trouble),
            tools=[*kit.tools, *kanban_tools(job)],
            review=partial(judge_attempt, job, first),
        )
        final = await run_agent(job, worker)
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
    await check_job(job, *cast_of("task", job.settings, job.card.params))
    await job.shared(card_tree)
    phases = ["work", *["checks"] * bool(project_checks(job)), *["review"] * reviewed]
    await job.progress(phases=phases)


def _assignment(job: Job, trouble: str) -> str:
    journal, card = job.journal, job.card
    parents = [
        f"{parent.id}, {parent.title}:\n{clip(parent.summary, SUMMARY_LIMIT)}"
        for parent in journal.parents(card.id)
    ]
    discarded = max((each.id for each in journal.events(card.id, kinds=["discard"])), default=0)
    ended = journal.events(card.id, kinds=[Kind.FINAL], after=discarded)
    earlier = [each.data["text"] for each in ended if str(each.agent).endswith("worker")]
    rounds = journal.rounds(card.id)
    so_far = [
        "The card was worked before, and that work is in your files. Go on from it.",
        *(f"Its worker said: {clip(text, SUMMARY_LIMIT)}" for text in earlier[-1:]),
        *(f"Its last result: {result.reason}." for result in rounds[-1:]),
    ]
    parts = {
        "task": card.body
        if card.body.startswith(card.title[:-1])
        else f"{card.title}\n\n{card.body}",
        "checks_that_must_hold": "\n".join(fenced(check.script) for check in project_checks(job)),
        "work_of_the_cards_before_this_one": "\n\n".join(parents),
        "earlier_work": "\n\n".join(so_far) if earlier else "",
        "failed_setup": trouble,
    }
    return sections(parts)


def _verdict(job: Job) -> tuple[Outcome, str]:
    """The outcome, and whatever has to be said before the worker's own summary."""
    result, review = job.journal.rounds(job.id)[-1], stored_review(job)
    if is_failure(result):
        return Outcome.FAILED, f"Not done: {result.reason}. The worker said:"
    if review and review.objects and review.commit == result.commit:
        asked = clip(review.text, SUMMARY_LIMIT)
        return Outcome.FAILED, f"The review asked for changes, and none were made.\n\n{asked}"
    return Outcome.PASSED if result.passed else Outcome.FINISHED, review.caveat if review else ""


KIND = JobKind(task, prepare)
