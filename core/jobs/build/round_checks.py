"""Which checks a round must hold, running them, and the round's verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import TypedDict

from handrail.core.base.record import Json
from handrail.core.board import amendments
from handrail.core.board.evidence import (
    RESTORED_ROUND,
    Check,
    describe_failures,
    line_of_rounds,
    waivers,
)
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree, markers_left
from handrail.core.jobs.build import round_rules
from handrail.core.jobs.build.agreement import (
    agreement_doubts,
    covers,
    outdated,
    passed_milestones,
    weigh_features,
)
from handrail.core.jobs.build.contract import (
    card_setup,
    edits_of_checks,
    interface_of,
    read_contract,
)
from handrail.core.jobs.build.goal import goal_of, round_before, settled_by
from handrail.core.jobs.build.handover import agreed_interface, with_interface
from handrail.core.jobs.build.history import bound_checks
from handrail.core.jobs.build.roles import changes_a_project
from handrail.core.jobs.build.rubric import Rubric, choose_rubric
from handrail.core.journal.records import CheckResult, Round
from handrail.core.journal.state import UNJUDGED
from handrail.core.journal.transaction import Transaction
from handrail.core.proof import documents
from handrail.core.proof.card_checks import amendment_doubts, card_checks
from handrail.core.proof.check_blocks import veiled
from handrail.core.proof.checks import HELD_BEFORE, changed_tests, run_baseline, run_checks
from handrail.core.proof.environments.recipe import is_projects_tests
from handrail.core.proof.examination import examine, starting_point
from handrail.core.proof.verdict import decide


class Proof(TypedDict):
    checks: list[Json]
    setup: str
    changed_tests: list[str]


def results_of(proof: Proof) -> list[CheckResult]:
    return [CheckResult(**each) for each in proof["checks"]]


def rubric_of(job: Job) -> Rubric:
    spec = documents.text_of(job.journal, job.id, "spec")
    return choose_rubric(job.settings.build, spec, changes_a_project(job))


def last_failures(job: Job) -> str:
    gone = {
        *waivers(job.journal, job.id),
        *amendments.in_force(job.journal, job.id),
        *edits_of_checks(job.journal.versions(job.id, "contract"))[1],
        *outdated(job),
        *goal_of(job).deferred,
    }
    return describe_failures([each for each in round_before(job).checks if each.id not in gone])


def lasting_checks(job: Job) -> list[Check]:
    """What must hold whatever the contract says: the card's own, and those of earlier contracts."""
    theirs, removed = edits_of_checks(job.journal.versions(job.id, "contract"))
    earlier = [each for each in bound_checks(job.journal, job.id) if each.id not in removed]
    checks = {each.id: each for each in [*earlier, *theirs, *card_checks(job)]}
    return _in_force(job, checks.values(), less=waivers(job.journal, job.id))


def round_setup(job: Job) -> str:
    return card_setup(job.journal, job.id)


def round_checks(job: Job) -> list[Check]:
    """The contract's checks as it is now, then the lasting ones."""
    lasting = {each.id: each for each in lasting_checks(job)}
    contract = read_contract(documents.text_of(job.journal, job.id, "contract"))
    checks = [replace(lasting.get(each.id, each), name=each.name) for each in contract.checks]
    return _in_force(job, [*checks, *lasting.values()])


def _in_force(job: Job, checks: Iterable[Check], less: Iterable[str] = ()) -> list[Check]:
    """As amended, without the outdated ones, and each under a name of its own."""
    gone = {*less, *outdated(job)}
    named: dict[str, Check] = {}
    for check in amendments.amended(job.journal, job.id, checks):
        if check.id not in gone:
            name = f"{check.name} ({check.id[:4]})" if check.name in named else check.name
            named[name] = replace(check, name=name)
    return list(named.values())


async def prove(job: Job, start: str, commit: str) -> Proof:
    await job.progress(phase="checks")
    tree = await job.shared(card_tree)
    since = dict.fromkeys([job.card.base, start])
    touched = [await changed_tests(tree, old, commit, job.card.base) for old in since]
    tests = sorted({name for each in touched for name in each})
    if tests:
        await job.notice(f"Existing tests were touched: {', '.join(tests)}", "warning")
    return await _complete(job, start, commit, Proof(checks=[], setup="", changed_tests=tests))


async def give_verdict(job: Job, result: Round, proof: Proof, report: Json, said: str = "") -> Json:
    if stored := job.journal.rounds(job.id)[result.number - 1 :]:  # just before a crash
        return asdict(stored[0])
    # While the evaluator worked, it or the person may have added a check.
    checks = results_of(await _complete(job, result.start, result.commit, proof))
    score, scores, threshold = report["score"], report["scores"], job.settings.build.threshold
    tree = await job.shared(card_tree)
    marked = await tree.unresolved(result.commit)
    faults = [markers_left(marked)] if marked else []
    faults += round_rules.shortfalls(score, scores, rubric_of(job), threshold)
    result = replace(
        result,
        score=score,
        scores=scores,
        checks=tuple(checks),
        changed_tests=tuple(proof["changed_tests"]),
        screenshots=tuple(report["screenshots"]),
    )
    doubts = [*amendment_doubts(job), *agreement_doubts(job, result)]
    result = await examine(
        job, tree, result, said=said, doubts=doubts, milestones=passed_milestones(job)
    )
    features, unmet = weigh_features(job, result, dict(report.get("findings", ())))
    result, faults = replace(result, features=features), [*faults, *unmet]
    changed = bool(await tree.changes(starting_point(job), result.commit))
    result = round_rules.worded(decide(result, faults=faults, changed=changed, must_prove=True))
    last, contract = round_before(job), documents.text_of(job.journal, job.id, "contract")
    result = replace(
        result,
        notes=result.notes or last.notes,
        settled=settled_by(result, last.settled),
        interface=with_interface(agreed_interface(job), interface_of(veiled(contract))),
    )
    await job.write(_record, job.id, result)
    return asdict(result)


def _record(tx: Transaction, card: str, result: Round) -> None:
    tx.add_round(card, result)
    tx.set_state(card, RESTORED_ROUND, None)
    tx.set_state(card, UNJUDGED, None)


async def _complete(job: Job, start: str, commit: str, proof: Proof) -> Proof:
    """Run the round's checks that `proof` lacks, until the contract asks for no more."""
    tree, setup = await job.shared(card_tree), proof["setup"]
    known = {each.id: each for each in results_of(proof)}
    while True:
        await documents.sync(job, job.card)
        checks = round_checks(job)
        wanted = round_setup(job)
        if wanted != setup:
            setup, known = wanted, {}
        missing = [each for each in checks if each.id not in known]
        if not missing:
            break
        await run_baseline(job, tree, start, missing, setup)
        known |= {each.id: each for each in await run_checks(job, tree, commit, missing, setup)}
    waived = waivers(job.journal, job.id)
    results = [replace(known[c.id], name=c.name, waived=c.id in waived) for c in checks]
    later = not_yet_due(job, checks)
    results = [replace(e, deferred=e.id in later and not (e.passed or e.waived)) for e in results]
    return Proof(checks=[*map(asdict, results)], setup=setup, changed_tests=proof["changed_tests"])


def not_yet_due(job: Job, checks: Sequence[Check]) -> set[str]:
    """The ids of those that are another milestone's to make hold, or the finished product's."""
    goal = goal_of(job)
    if not goal.aim:
        return set()
    due, proves = {*goal.aim, *round_before(job).settled}, covers(job)

    def is_for_later(check: Check) -> bool:
        if check.origin == "project":
            return not is_projects_tests(job, check.script)
        return bool(proves.get(check.id)) and due.isdisjoint(proves[check.id])

    held = {c.id for each in line_of_rounds(job.journal, job.id) for c in each.checks if c.passed}
    unmet = (e for e in checks if e.id not in held and not job.state(HELD_BEFORE.of(e.id)))
    return {*goal.deferred, *(each.id for each in unmet if is_for_later(each))}
