"""Takes a build from one milestone to the next."""

from collections.abc import Collection
from dataclasses import asdict, replace

from handrail.core.base.record import Json
from handrail.core.board.evidence import line_of_rounds
from handrail.core.engine.job import Job
from handrail.core.jobs.build.agreement import covers, outdated, spec_features
from handrail.core.jobs.build.features import card_features, named
from handrail.core.jobs.build.goal import GOAL, Goal, next_goal, round_before
from handrail.core.jobs.build.milestones import card_milestones
from handrail.core.journal.events import Fact
from handrail.core.journal.records import WHOLE_PRODUCT, Round
from handrail.core.proof import documents


class MilestoneBegan(Fact, kind="milestone"):
    number: int


async def choose_goal(
    job: Job, previous: Round | None, set_aside: Collection[str], *, again: bool
) -> Json | None:
    """With `again`, the previous round passed, and its builder has doubts to answer."""
    await documents.sync(job, job.card)
    settled = {*round_before(job).settled}
    if again and previous:
        settled, previous = settled - {*previous.aim}, None
    goal = next_goal(spec_features(job), settled, set_aside, previous)
    if goal is None:
        return None
    stored = asdict(_with_other_checks(job, goal))
    await job.set_state(GOAL, stored)
    return stored


def _with_other_checks(job: Job, goal: Goal) -> Goal:
    if not (goal.aim or goal.milestone == WHOLE_PRODUCT):
        return goal
    last = round_before(job)
    rounds = line_of_rounds(job.journal, job.id) or [last]
    own = {key for key, features in covers(job).items() if not features.isdisjoint(goal.aim)}
    before = rounds[: len(rounds) - len(goal.tries(rounds))]
    earlier = {check.id for each in before for check in each.checks} - own
    if goal.was_that_of(last):
        red = {each.id for each in last.checks if each.deferred}
    else:
        red = earlier - {each.id for each in last.checks if each.holds and not each.deferred}
    return replace(goal, earlier=sorted(earlier), deferred=sorted(red - own) if goal.aim else [])


async def announce(job: Job, goal: Goal, *, is_new: bool) -> None:
    """Say what a round begins with, on the card's face and in its log."""
    milestones = card_milestones(job.journal, job.id)
    several = len(milestones) > 1
    if several or job.card.progress.get("milestones"):
        place = {"milestone": goal.milestone, "milestones": len(milestones)}
        await job.progress(**place if several else dict.fromkeys(place))
    await show_features(job)
    if several and is_new:
        await job.emit(MilestoneBegan(text=goal_in_words(job, goal), number=goal.milestone))
    gone = outdated(job)
    if names := [each.name for each in round_before(job).checks if each.id in gone]:
        await job.notice(f"You changed their features, so these no longer run: {'; '.join(names)}")


async def show_features(job: Job) -> None:
    if spec_features(job):
        features = card_features(job.journal, job.id)
        await job.progress(proven=sum(each.is_met for each in features), features=len(features))


def goal_in_words(job: Job, goal: Goal) -> str:
    milestones = card_milestones(job.journal, job.id)
    if not goal.aim:
        return "The whole product"
    title = "".join(f": {m.title}" for m in milestones if m.number == goal.milestone and m.title)
    wanted = named([*filter(goal.wants, spec_features(job))])
    return f"Milestone {goal.milestone} of {len(milestones)}{title}{wanted and f' ({wanted})'}"
