"""One independent review of a task's diff. What it finds goes back to the worker once."""

from dataclasses import asdict, dataclass

from handrail.core.agent.agent import Agent
from handrail.core.agent.loop import run_agent
from handrail.core.engine.job import Job
from handrail.core.evidence import standing_of
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build.verdict import is_approval
from handrail.core.jobs.prompt import prompt, sections
from handrail.core.journal.records import Json, Round
from handrail.core.model.client import model_for
from handrail.core.model.tokens import BYTES_PER_TOKEN
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.text import clip
from handrail.core.tools.kit import reader_kit

DIFF_SHARE = 0.3  # of the reviewer's window
DIFF_LIMIT = 150_000
CLAIM_LIMIT = 2_000
LISTED_FILES = 100


@dataclass(frozen=True)
class Review:
    round: int
    commit: str
    text: str
    stopped: str  # why the reviewer gave no verdict

    @property
    def objects(self) -> bool:
        return not (self.stopped or is_approval(self.text))

    @property
    def caveat(self) -> str:
        if self.stopped:
            return f"Not reviewed: the reviewer {self.stopped}."
        return "Revised after its review, and not reviewed again." if self.objects else ""


def stored_review(job: Job) -> Review | None:
    return next((Review(**each) for each in job.journal.steps(job.id, job.key("review"))), None)


async def review_once(job: Job, result: Round, claim: str) -> str | None:
    """The reviewer's objections, if this is the round that it reviewed."""
    tree = await job.shared(card_tree)
    if not (job.card.params.get("review") and await tree.changes(job.card.base, result.commit)):
        return None
    review = Review(**await job.step("review", _review, result, claim))
    if not (review.objects and review.round == result.number):
        return None
    return f"A reviewer read your diff. Fix what it found, then finish again.\n\n{review.text}"


async def _review(job: Job, result: Round, claim: str) -> Json:
    await job.progress(phase="review")
    tree = await job.shared(card_tree)
    async with (
        tree.checkout(result.commit) as copy,
        open_sandbox(job, copy.root, cwd=copy.workdir, writable=False) as sandbox,
    ):
        kit = await reader_kit(job, sandbox, "reviewer")
        system = f"{prompt(__package__, 'reviewer')}\n\n{kit.briefing}".strip()
        papers = await _papers(job, result, claim)
        name = f"round/{result.number}/reviewer"
        reviewer = Agent(name, "reviewer", system, papers, kit.tools, is_whole=is_approval)
        final = await run_agent(job, reviewer)
    stopped = "" if final.finished else final.why
    return asdict(Review(result.number, result.commit, final.text, stopped))


async def _papers(job: Job, result: Round, claim: str) -> str:
    tree, base = await job.shared(card_tree), job.card.base
    window = (await model_for(job, "reviewer")).window
    room = min(DIFF_LIMIT, int(window * DIFF_SHARE * BYTES_PER_TOKEN))
    changes = (await tree.changes(base, result.commit))[:LISTED_FILES]
    parts = {
        "task": job.card.body,
        "workers_claim": clip(claim, CLAIM_LIMIT),
        "checks": "\n".join(f"{each.name}: {standing_of(each)}" for each in result.checks),
        "existing_tests_that_changed": "\n".join(result.changed_tests[:LISTED_FILES]),
        "files": "\n".join(f"{c.status} {c.path} +{c.added} -{c.removed}" for c in changes),
        "diff": clip(await tree.diff(base, result.commit), room),
    }
    return sections(parts)
