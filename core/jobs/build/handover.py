"""What the roles of a round are told of the work before it. None of it grows with the build."""

from collections.abc import Sequence

from handrail.core.base.prompt import prompt
from handrail.core.base.text import clip, count
from handrail.core.board.evidence import Check, line_of_rounds
from handrail.core.engine.job import Job
from handrail.core.jobs.build.agreement import spec_features
from handrail.core.jobs.build.features import listed, named
from handrail.core.jobs.build.goal import goal_of, round_before
from handrail.core.journal.records import WHOLE_PRODUCT

INTERFACE_LIMIT = 9_000
NOTES_LIMIT = 5_000
FINDINGS_LIMIT = 6_000


def scope(job: Job) -> str:
    """What this round is for, where the spec has several milestones."""
    goal, features = goal_of(job), spec_features(job)
    if not goal.aim:
        return prompt(__package__, "whole_product") * (goal.milestone == WHOLE_PRODUCT)
    settled = round_before(job).settled
    done = [each for each in features if each.digest in settled and not goal.wants(each)]
    left = [each for each in features if each.digest in goal.set_aside]
    wanted = listed([*filter(goal.wants, features)])
    parts = [
        prompt(__package__, "milestone", number=goal.milestone, features=wanted),
        f"Done already, and to be kept working: {named(done)}." * bool(done),
        f"Set aside until the end, so pass over their faults: {named(left)}." * bool(left),
    ]
    return "\n\n".join(filter(None, parts))


def own_checks(job: Job, checks: Sequence[Check]) -> tuple[list[Check], str]:
    """The checks that this round's roles should read, and a line in place of the others."""
    earlier = {*goal_of(job).earlier}
    own = [each for each in checks if each.id not in earlier or each.origin == "project"]
    others = len(checks) - len(own)
    return own, f"Other milestones have {count(others, 'check')}, which keep running." * bool(
        others
    )


def agreed_interface(job: Job) -> tuple[str, ...]:
    """Also that of rounds after the one that is checked out, since their checks still bind."""
    rounds = line_of_rounds(job.journal, job.id) or [round_before(job)]
    return rounds[-1].interface


def with_interface(agreed: Sequence[str], new: str) -> tuple[str, ...]:
    """The first part, on which all rests, and the latest that fit. The code shows the others."""
    new = clip(new, INTERFACE_LIMIT // 2)
    if not new or any(new in each for each in agreed):
        return tuple(agreed)
    parts = [*(each for each in agreed if each not in new), new]
    while len(parts) > 2 and sum(map(len, parts)) > INTERFACE_LIMIT:
        del parts[1]
    return tuple(parts)


def knowledge(job: Job, *, notes: bool = False) -> dict[str, str]:
    """Sections for a role's task. Those who judge do not get the builder's own account."""
    return {
        "this_round": scope(job),
        "interface_agreed_earlier": "\n\n".join(agreed_interface(job)),
        "notes_of_the_last_builder": round_before(job).notes if notes else "",
    }
