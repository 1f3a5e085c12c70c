"""Independent reviews of a task's work. What one finds goes back, and the revision is reviewed."""

from dataclasses import asdict, dataclass

from handrail.core.agent.agent import Agent
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.board import amendments
from handrail.core.board.evidence import result_label
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build.verdict import is_approval
from handrail.core.jobs.hand_in import hand_in_tool
from handrail.core.journal.records import Round
from handrail.core.journal.state import PLAN
from handrail.core.model.client import window_for
from handrail.core.model.tokens import BYTES_PER_TOKEN
from handrail.core.outside.driver import drive
from handrail.core.proof.card_checks import card_checks
from handrail.core.proof.check_blocks import written_out
from handrail.core.proof.setup import set_up
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.toolset import worker_toolset

DIFF_SHARE = 0.3  # of the reviewer's window
DIFF_LIMIT = 150_000
CLAIM_LIMIT = 2_000
EARLIER_LIMIT = 6_000
LISTED_FILES = 100

_TOOLS = (
    *("read_file", "list_files", "search_files", "write_file"),
    *("run_bash", "browser_test", "stop_dev_server"),
)


@dataclass(frozen=True)
class Review:
    round: int
    commit: str
    text: str
    stopped: str  # why the reviewer gave no verdict
    amendments: int = 0  # how many were in force

    @property
    def objects(self) -> bool:
        return not (self.stopped or is_approval(self.text))

    @property
    def caveat(self) -> str:
        return f"Not reviewed: the reviewer {self.stopped}." if self.stopped else ""


def stored_reviews(job: Job) -> list[Review]:
    reviews: list[Review] = []
    while stored := job.journal.steps(job.id, job.key(_step(len(reviews) + 1))):
        reviews.append(Review(**stored[0]))
    return reviews


def stored_review(job: Job) -> Review | None:
    """The latest."""
    return next(reversed(stored_reviews(job)), None)


async def review_once(job: Job, result: Round, claim: str) -> str | None:
    """Have a round reviewed, if a review is due. Returns what the worker is sent back with."""
    tree, reviews = await job.shared(card_tree), stored_reviews(job)
    if not (job.card.params.get("review") and await tree.changes(job.card.base, result.commit)):
        return None
    if _is_due(job, result, reviews):
        stored = await job.step(_step(len(reviews) + 1), _review, result, claim, reviews)
        reviews.append(Review(**stored))
    last = reviews[-1]
    if not (last.objects and last.round == result.number) or _are_spent(job, reviews):
        return None
    ran = {each.id for each in result.checks}
    new = [each for each in card_checks(job) if each.id not in ran and not each.sealed]
    added = sections({"checks_that_must_now_hold_too": "\n\n".join(map(written_out, new))})
    said = f"A reviewer tried your work. Fix what it found, then finish again.\n\n{last.text}"
    return f"{said}\n\n{added}".strip()


def is_refused_for_good(job: Job, result: Round) -> bool:
    """Whether the last review that is allowed has objected, so that more work is of no use."""
    reviews = stored_reviews(job)
    return _are_spent(job, reviews) and reviews[-1].objects and reviews[-1].round == result.number


def review_verdict(job: Job, result: Round) -> tuple[bool, str]:
    """Whether the reviews fail the work as it ended, and what has to be said of them."""
    if not (reviews := stored_reviews(job)):
        return False, ""
    last = reviews[-1]
    if not last.objects:
        unseen = "Changed after its last review, and not reviewed again."
        return False, last.caveat if last.commit == result.commit else unseen
    if last.round < result.number and last.commit == result.commit:
        return True, f"The review asked for changes, and none were made.\n\n{last.text}"
    return True, f"Review {len(reviews)}, the last, still asks for changes.\n\n{last.text}"


def _is_due(job: Job, result: Round, reviews: list[Review]) -> bool:
    if not reviews:
        return True
    last = reviews[-1]
    if last.round == result.number or _are_spent(job, reviews):
        return False
    overruled = last.objects and last.amendments < len(amendments.in_force(job.journal, job.id))
    return last.commit != result.commit or overruled


def _are_spent(job: Job, reviews: list[Review]) -> bool:
    return len(reviews) >= job.settings.board.max_reviews


def _step(number: int) -> str:
    return "review" if number == 1 else f"review/{number}"


async def _review(job: Job, result: Round, claim: str, earlier: list[Review]) -> Json:
    await job.progress(phase="review")
    tree = await job.shared(card_tree)
    async with (
        tree.checkout(result.commit) as copy,
        open_sandbox(job, copy.root, cwd=copy.workdir) as sandbox,
    ):
        await set_up(job, sandbox)
        toolset = (await worker_toolset(job, sandbox, "reviewer")).only(_TOOLS)
        reviewer = Agent(
            f"round/{result.number}/reviewer",
            "reviewer",
            prompt(__package__, "reviewer"),
            await _briefing(job, result, claim, earlier),
            [hand_in_tool(card_checks, result.commit)],
            is_whole=is_approval,
        )
        final = await drive(job, toolset.equip(reviewer))
    stopped = "" if final.finished else final.why
    amended = len(amendments.in_force(job.journal, job.id))
    return asdict(Review(result.number, result.commit, final.text, stopped, amended))


async def _briefing(job: Job, result: Round, claim: str, earlier: list[Review]) -> str:
    tree, base = await job.shared(card_tree), job.card.base
    window = await window_for(job, "reviewer")
    room = min(DIFF_LIMIT, int(window * DIFF_SHARE * BYTES_PER_TOKEN))
    changes = (await tree.changes(base, result.commit))[:LISTED_FILES]
    parts = {
        "task": job.card.body,
        "approved_plan": plan["text"] if (plan := job.state(PLAN)) else "",
        "workers_claim": clip(claim, CLAIM_LIMIT),
        "checks": "\n".join(f"{each.name}: {result_label(each)}" for each in result.checks),
        "checks_found_wrong": "\n".join(
            f"{each.check.name}: {clip(each.reason, CLAIM_LIMIT)}"
            for each in amendments.in_force(job.journal, job.id).values()
        ),
        "earlier_review": "\n".join(
            f"{clip(each.text, EARLIER_LIMIT)}\n\nThe revision is `git diff {each.commit} HEAD`."
            for each in earlier[-1:]
        ),
        "existing_tests_that_changed": "\n".join(result.changed_tests[:LISTED_FILES]),
        "files": "\n".join(f"{c.status} {c.path} +{c.added} -{c.removed}" for c in changes),
        "diff": clip(await tree.diff(base, result.commit), room),
    }
    return sections(parts)
