"""What a build has agreed to: which checks prove which features, and what nobody agreed."""

from collections.abc import Iterable, Mapping, Sequence

from handrail.core.board import amendments
from handrail.core.board.doubts import was_sent_back
from handrail.core.board.evidence import Check, line_of_rounds, waivers
from handrail.core.engine.job import Job
from handrail.core.jobs.build.contract import (
    coverage,
    edits_of_checks,
    judged_features,
    read_contract,
)
from handrail.core.jobs.build.features import (
    marked_judged,
    numbered_features,
    read_features,
    unmet,
    weighed,
)
from handrail.core.jobs.build.goal import goal_of, round_before
from handrail.core.journal.records import Doubt, DoubtKind, Feature, Round
from handrail.core.journal.state import Key
from handrail.core.proof import documents

OBJECTION = Key[str]("contract_objection", "")  # the reviewer's last, where it never agreed


def spec_features(job: Job) -> list[Feature]:
    return numbered_features(documents.text_of(job.journal, job.id, "spec"))


def covers(job: Job) -> dict[str, set[str]]:
    """The digests of the features that each check proves, by its id."""
    found = coverage(*(job.journal.versions(job.id, name) for name in ("contract", "spec")))
    for key, amendment in amendments.in_force(job.journal, job.id).items():
        if amendment.replacement:
            found.setdefault(amendment.replacement.id, set()).update(found.get(key, ()))
    return found


def outdated(job: Job) -> set[str]:
    """The ids of the models' checks whose features the person has all dropped or reworded."""
    if len(job.journal.versions(job.id, "spec")) < 2:
        return set()
    present = {each.digest for each in spec_features(job)}
    theirs, _ = edits_of_checks(job.journal.versions(job.id, "contract"))
    stale = {key for key, digests in covers(job).items() if digests and not digests & present}
    return stale - {each.id for each in theirs}


def left_to_the_evaluator(job: Job) -> set[int]:
    """Those marked as judged, those whose check was waived, and with no contract all of them."""
    if not job.settings.build.contract:
        return {each.number for each in spec_features(job)}
    marked = judged_features(*(job.journal.versions(job.id, n) for n in ("contract", "spec")))
    return _numbers(job, marked | _covered(covers(job), waivers(job.journal, job.id)))


def uncovered(job: Job, lasting: Sequence[Check], proposal: str) -> list[Feature]:
    """The features of this round that nothing could prove, if this were the contract."""
    covered = left_to_the_evaluator(job) | marked_judged(proposal)
    covered = covered.union(*read_contract(proposal).covers.values())
    covered |= _numbers(job, _covered(covers(job), (each.id for each in lasting)))
    return [e for e in filter(goal_of(job).wants, spec_features(job)) if e.number not in covered]


def to_judge(job: Job) -> list[Feature]:
    """Those of this round, and the finished ones that an evaluator has since found broken."""
    last, goal = round_before(job), goal_of(job)
    broken = {e.digest for e in last.features if e.works is False} & {*last.settled}
    return [each for each in spec_features(job) if goal.wants(each) or each.digest in broken]


def weigh_features(
    job: Job, result: Round, findings: Mapping[int, bool]
) -> tuple[tuple[Feature, ...], list[str]]:
    """Where each feature stands after a round, and the faults that this makes."""
    counted = {e.id: e.holds and not e.deferred for e in result.checks if not e.waived}
    if not (features := spec_features(job)):
        whole = read_features(documents.text_of(job.journal, job.id, "spec"))
        return tuple(weighed(each, counted, None, judged=False) for each in whole), []
    goal, last, proves = goal_of(job), round_before(job), covers(job)
    said = {each.digest: each.works for each in last.features}
    judged, states = left_to_the_evaluator(job), []
    for feature in features:
        # Of a feature that is not this round's, the evaluator's last word stands.
        heard = findings if goal.wants(feature) or feature.digest in last.settled else {}
        works = heard.get(feature.number, None if goal.wants(feature) else said.get(feature.digest))
        own = {key: counted[key] for key in counted if feature.digest in proves.get(key, ())}
        states.append(weighed(feature, own, works, judged=feature.number in judged))
    newly_broken = {
        each.number
        for each in states
        if each.digest in last.settled and findings.get(each.number) is False
        if said.get(each.digest) is not False or goal.was_that_of(last)
    }
    return tuple(states), unmet([e for e in states if goal.wants(e) or e.number in newly_broken])


def passed_milestones(job: Job) -> list[Round]:
    """The rounds that passed other milestones than this round's, oldest first."""
    goal, rounds = goal_of(job), line_of_rounds(job.journal, job.id)
    passed = [each for each in rounds if each.passed and each.base == job.card.base]
    return [each for each in passed if each.aim and not goal.was_that_of(each)]


def agreement_doubts(job: Job, result: Round) -> list[Doubt]:
    """A contract that the person stopped to read, and let through, has their agreement."""
    earlier = [
        doubt
        for each in passed_milestones(job)[-1:]
        for doubt in each.doubts
        if doubt.kind is DoubtKind.CONTRACT_NOT_AGREED
        if not was_sent_back(job.journal, job.id, doubt)
    ]
    if result.agreed or "contract" in job.settings.build.stop_after:
        return earlier
    whose = f" of milestone {result.milestone}" * bool(result.aim)
    own = Doubt(
        DoubtKind.CONTRACT_NOT_AGREED,
        f"the reviewer did not approve the contract{whose}",
        job.state(OBJECTION),
        evidence=" ".join(sorted(each.id for each in result.checks)),
    )
    return [*earlier, own]


def _numbers(job: Job, digests: set[str]) -> set[int]:
    return {each.number for each in spec_features(job) if each.digest in digests}


def _covered(proves: Mapping[str, set[str]], checks: Iterable[str]) -> set[str]:
    return {digest for key in checks for digest in proves.get(key, ())}
