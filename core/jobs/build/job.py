"""The build loop: plan, then rounds of contract, build, checks and evaluation."""

from functools import partial

from handrail.core import documents
from handrail.core.checks import next_round, verify_base
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.errors import GaveUp
from handrail.core.evidence import line_of_rounds, score_text
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import standings
from handrail.core.jobs.build.builder import build_and_commit
from handrail.core.jobs.build.evaluator import evaluate
from handrail.core.jobs.build.history import check_out_round
from handrail.core.jobs.build.negotiation import agree_contract
from handrail.core.jobs.build.planner import write_spec
from handrail.core.jobs.build.proof import give_verdict, prove, rubric_of
from handrail.core.jobs.build.roles import has_browser, note_starting_point
from handrail.core.jobs.cast import cast_of
from handrail.core.journal.reader import read_round
from handrail.core.journal.records import Outcome, Round
from handrail.core.model.probe import check_job
from handrail.core.sandbox.chromium import NoBrowser
from handrail.core.text import count

PHASES = ("plan", "contract", "build", "checks", "evaluate")


async def build(job: Job) -> Conclusion:
    await verify_base(job, await job.shared(card_tree))
    await write_spec(job)
    first = await job.step("first_round", next_round)
    last = first + job.settings.build.rounds - 1
    played: list[Round] = []
    for number in range(first, last + 1):
        job.round = number
        try:
            result = await play_round(job, f"round/{number}", last)
        except GaveUp as error:
            raise type(error)(await _keep_best(job, str(error))) from error
        played.append(result)
        if result.passed:
            return await _conclude(job, Outcome.PASSED, f"Round {number} {result.reason}.")
        if result.score is not None and _is_unverified(job, result):
            scored = score_text(result.score)
            summary = f"Unverified: round {number} scored {scored}, but has no checks."
            return await _conclude(job, Outcome.FINISHED, summary)
        if number < last and standings.plateau(played):
            why = "Stopped early: the scores stalled, and a PIVOT did not move them."
            break
    else:
        why = f"No pass in {count(len(played), 'round')}."
    return await _conclude(job, Outcome.FAILED, await job.step("best", _keep_best, why))


async def play_round(job: Job, name: str, last: int) -> Round:
    start = await job.step(f"{name}/start", _begin_round, last)
    agreed = await agree_contract(job, name, start)
    built = await job.step(f"{name}/build", build_and_commit, start)
    proof = await job.step(f"{name}/checks", prove, start, built["commit"])
    report = await job.step(f"{name}/evaluate", evaluate, built["commit"], proof)
    result = Round(
        job.round,
        built["commit"],
        False,
        start=start,
        base=job.card.base,
        strategy=built["strategy"],
        agreed=agreed,
    )
    return read_round(await job.step(f"{name}/verdict", give_verdict, result, proof, report))


async def prepare(job: Job) -> None:
    await check_job(job, *cast_of("build", job.settings, job.card.params))
    await note_starting_point(job)
    job.before_request.append(partial(documents.sync, job, job.card))
    await job.progress(phases=PHASES)
    if job.settings.build.browser and not has_browser(job) and await job.first_time("no browser"):
        await job.notice(
            f"Browser checks and tests are skipped. {NoBrowser(job.settings)}", "warning"
        )


async def _begin_round(job: Job, last: int) -> str:
    await job.progress(round=job.round, rounds=last, phase="contract")
    return await (await job.shared(card_tree)).keep_edits()


def _is_unverified(job: Job, result: Round) -> bool:
    threshold = job.settings.build.threshold
    faults = standings.shortfalls(result.score, result.scores, rubric_of(job), threshold)
    return not faults and all(check.waived for check in result.checks)


async def _keep_best(job: Job, why: str) -> str:
    """Check out the best round since the last pass or merge, and say so."""
    await (await job.shared(card_tree)).keep_edits()  # The base may have moved.
    rounds = [each for each in line_of_rounds(job.journal, job.id) if each.base == job.card.base]
    passes = [each.number for each in rounds if each.passed]
    rounds = [each for each in rounds if each.number > max(passes, default=0)]
    if not rounds:
        return why
    best = standings.best(rounds)
    await check_out_round(job, best)
    return f"{why} The best is checked out: round {best.number}, {best.reason}."


async def _conclude(job: Job, outcome: Outcome, summary: str) -> Conclusion:
    tree = await job.shared(card_tree)
    changes = await tree.measure(await tree.head())
    await job.progress(phase=None)
    return Conclusion(outcome, summary, tree.existing and bool(changes))


KIND = JobKind(build, prepare)
