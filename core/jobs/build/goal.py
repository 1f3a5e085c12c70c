"""What a round works towards: one milestone's features, or the whole product."""

from collections.abc import Collection, Sequence
from itertools import takewhile

from handrail.core.base.record import Json, record
from handrail.core.board.evidence import last_round, line_of_rounds
from handrail.core.engine.job import Job
from handrail.core.journal.records import WHOLE_PRODUCT, Feature, Round
from handrail.core.journal.state import Key

GOAL = Key[Json]("goal", {})  # of the round that is being played


@record
class Goal:
    milestone: int = 1
    aim: Sequence[str] = ()  # as in Round
    builds: bool = True  # False for the evaluation that follows the last milestone
    # The ids of other milestones' checks, and of those among them that were left red.
    earlier: Sequence[str] = ()
    deferred: Sequence[str] = ()
    set_aside: Sequence[str] = ()  # the digests of the features that would not pass

    def was_that_of(self, result: Round) -> bool:
        """A milestone is known by its features, since an edit can give it a new place."""
        if self.aim:
            return not {*self.aim}.isdisjoint(result.aim)
        return not result.aim and result.milestone == self.milestone

    def tries(self, rounds: Sequence[Round]) -> list[Round]:
        """The last of the rounds, as far back as they worked towards it."""
        return list(takewhile(self.was_that_of, reversed(rounds)))[::-1]

    def wants(self, feature: Feature) -> bool:
        return not self.aim or feature.digest in self.aim


def goal_of(job: Job) -> Goal:
    return Goal(**job.state(GOAL))


def round_before(job: Job) -> Round:
    """The one that the work goes on from. At the start it is blank: no check, nothing settled."""
    return last_round(job.journal, job.id) or Round(0, "", False)


def tries_so_far(job: Job) -> list[Round]:
    return goal_of(job).tries(line_of_rounds(job.journal, job.id))


def is_through(result: Round) -> bool:
    """Whether its goal needs no more work: it passed, or lacks only a check to prove it."""
    return result.passed or (result.unchecked and result.score is not None)


def next_goal(
    features: Sequence[Feature],
    settled: Collection[str],
    set_aside: Collection[str],
    previous: Round | None,
) -> Goal | None:
    """The first milestone with work left in it. `previous` was played since the card last ended."""
    waiting = [each for each in features if each.digest not in settled]
    if previous and not previous.aim and is_through(previous) and not waiting:
        return None
    if len({each.milestone for each in features}) < 2:
        return Goal()
    if waiting := [each for each in waiting if each.digest not in set_aside]:
        first = min(each.milestone for each in waiting)
        aim = [each.digest for each in waiting if each.milestone == first]
        return Goal(first, aim, set_aside=sorted(set_aside))
    return Goal(WHOLE_PRODUCT, builds=previous is None or not previous.aim)


def settled_by(result: Round, before: Collection[str]) -> tuple[str, ...]:
    """The features that need no more rounds. One that has left the spec is forgotten."""
    present = [each.digest for each in result.features if each.digest]
    if is_through(result):
        return tuple(e for e in present if not result.aim or e in result.aim or e in before)
    return tuple(each for each in present if each in before and each not in result.aim)
