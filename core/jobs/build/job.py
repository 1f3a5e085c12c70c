"""The build loop: a plan, then each milestone's rounds of contract, build, checks, evaluation."""

from functools import partial

from handrail.core.base.errors import GaveUp
from handrail.core.board.doubts import has_passed, was_sent_back
from handrail.core.board.evidence import current_round, line_of_rounds, proves, score_text
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build import course, round_rules
from handrail.core.jobs.build.builder import build_and_commit
from handrail.core.jobs.build.evaluator import evaluate
from handrail.core.jobs.build.goal import Goal, goal_of
from handrail.core.jobs.build.history import check_out_round
from handrail.core.jobs.build.milestones import card_milestones
from handrail.core.jobs.build.negotiation import agree_contract
from handrail.core.jobs.build.planner import write_spec
from handrail.core.jobs.build.roles import has_browser, note_starting_point
from handrail.core.jobs.build.round_checks import give_verdict, prove
from handrail.core.jobs.card_roles import roles_of
from handrail.core.journal.events import DecidedAlone
from handrail.core.journal.reader import read_round
from handrail.core.journal.records import Outcome, Round
from handrail.core.outside.access import check_job_roles
from handrail.core.proof import documents
from handrail.core.proof.base_commit import verify_base
from handrail.core.proof.checks import next_round
from handrail.core.sandbox.chromium import NoBrowser

PHASES = ("plan", "contract", "build", "checks", "evaluate")
_WHOLE_SPEC = Goal()


async def build(job: Job) -> Conclusion:
    await verify_base(job, await job.shared(card_tree))
    await write_spec(job)
    job.round = await job.step("first_round", next_round)
    played: list[Round] = []
    set_aside: set[str] = set()
    while goal := await _next_goal(job, played, set_aside):
        tries = goal.tries(played)
        last = job.round + job.settings.build.rounds - round_rules.counted(tries) - goal.builds
        try:
            played.append(await play_round(job, f"round/{job.round}", last, goal, not tries))
        except GaveUp as error:
            raise type(error)(await _keep_best(job, str(error))) from error
        if why := round_rules.why_to_stop(goal.tries(played), job.settings.build.rounds):
            if goal.aim or goal.milestone != 1:
                why = f"{course.goal_in_words(job, goal)}. {why}"
            if not (job.settings.unattended and goal.aim):
                return await _conclude(job, Outcome.FAILED, await job.step("best", _keep_best, why))
            await job.step(f"round/{job.round}/set_aside", _set_aside, why)
            set_aside.update(goal.aim)
        job.round += 1
    return await _conclude(job, *_ending(job, played[-1]))


async def _next_goal(job: Job, played: list[Round], set_aside: set[str]) -> Goal | None:
    again = round_rules.owes_an_answer(played, job.settings.build.rounds)
    previous, name = played[-1] if played else None, f"round/{job.round}/goal"
    chosen = await job.step(name, course.choose_goal, previous, set_aside, again=again)
    return Goal(**chosen) if chosen else None


async def play_round(
    job: Job, name: str, last: int, goal: Goal = _WHOLE_SPEC, is_new: bool = False
) -> Round:
    start = await job.step(f"{name}/start", _begin_round, goal, last, is_new)
    agreed, built = True, {"commit": start, "strategy": ""}
    if goal.builds:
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
        milestone=goal.milestone,
        aim=tuple(goal.aim),
        notes=built.get("notes", ""),
        built=goal.builds,
    )
    said = built.get("said", "")
    return read_round(await job.step(f"{name}/verdict", give_verdict, result, proof, report, said))


async def prepare(job: Job) -> None:
    await check_job_roles(job, *roles_of("build", job.settings, job.card.params))
    await note_starting_point(job)
    job.before_request.append(partial(documents.sync, job, job.card))
    await job.progress(phases=PHASES)
    if job.settings.build.browser and not has_browser(job) and await job.first_time("no browser"):
        await job.notice(
            f"Browser checks and tests are skipped. {NoBrowser(job.settings)}", "warning"
        )


async def _begin_round(job: Job, goal: Goal, last: int, is_new: bool) -> str:
    await course.announce(job, goal, is_new=is_new)
    phase = "contract" if goal.builds else "checks"
    await job.progress(round=job.round, rounds=max(last, job.round), phase=phase)
    tree = await job.shared(card_tree)
    start = await tree.keep_edits()
    if not goal.builds:
        await tree.set_ref(f"round/{job.round}", start)
    return start


async def _keep_best(job: Job, why: str) -> str:
    """Check out the best round since the last pass or merge, or else the last milestone."""
    await (await job.shared(card_tree)).keep_edits()  # The base may have moved.
    rounds = [each for each in line_of_rounds(job.journal, job.id) if each.base == job.card.base]
    passes = [each.number for each in rounds if has_passed(job.journal, job.id, each)]
    tries = [each for each in goal_of(job).tries(rounds) if each.number > max(passes, default=0)]
    if tries:
        wanted = [
            e for e in tries if not any(was_sent_back(job.journal, job.id, d) for d in e.doubts)
        ]
        best, said = round_rules.best(wanted or tries), "The best is checked out"
    elif (kept := current_round(job.journal, job.id)) and kept.aim and kept in rounds:
        best, said = kept, f"Milestone {kept.milestone} is checked out"
    else:
        return why
    await check_out_round(job, best)
    await course.show_features(job)
    return f"{why} {said}: round {best.number}, {best.reason}."


async def _set_aside(job: Job, why: str) -> None:
    text = f"went on without milestone {goal_of(job).milestone}"
    await job.emit(DecidedAlone(text=text, what="milestone", detail=await _keep_best(job, why)))


def _ending(job: Job, result: Round) -> tuple[Outcome, str]:
    if result.passed:
        several = len(card_milestones(job.journal, job.id))
        whole = f"All {several} milestones are built. " * (several > 1)
        return Outcome.PASSED, f"{whole}Round {result.number} {result.reason}."
    lack = "proves nothing" if proves(result.checks) else "has no checks"
    scored = f"round {result.number} scored {score_text(result.score or 0)}"
    return Outcome.FINISHED, f"Unverified: {scored}, but {lack}."


async def _conclude(job: Job, outcome: Outcome, summary: str) -> Conclusion:
    tree = await job.shared(card_tree)
    changes = await tree.measure(await tree.head())
    await course.show_features(job)
    await job.progress(phase=None)
    return Conclusion(outcome, summary, tree.existing and bool(changes))


KIND = JobKind(build, prepare)
