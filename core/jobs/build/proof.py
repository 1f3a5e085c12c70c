"""Which checks a round must hold, running them, and the round's verdict."""

from dataclasses import asdict, replace
from typing import TypedDict

from handrail.core import documents
from handrail.core.checks import changed_tests, project_checks, run_baseline, run_checks
from handrail.core.engine.job import Job
from handrail.core.evidence import Check, current_round, describe_failures, waivers
from handrail.core.git.tree import card_tree, markers_left
from handrail.core.jobs.build import standings
from handrail.core.jobs.build.contract import edits_of_checks, read_contract, standing_setup
from handrail.core.jobs.build.history import held_checks
from handrail.core.jobs.build.roles import changes_a_project
from handrail.core.jobs.build.rubric import Rubric, choose_rubric
from handrail.core.journal.records import CheckResult, Json, Round
from handrail.core.journal.transaction import Transaction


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
    last = current_round(job.journal, job.id)
    gone = {
        *waivers(job.journal, job.id),
        *edits_of_checks(job.journal.versions(job.id, "contract"))[1],
    }
    return describe_failures([each for each in last.checks if each.id not in gone]) if last else ""


def lasting_checks(job: Job) -> list[Check]:
    """What must hold whatever the contract says: the project's, the person's and what has held."""
    theirs, removed = edits_of_checks(job.journal.versions(job.id, "contract"))
    earlier = [each for each in held_checks(job.journal, job.id) if each.id not in removed]
    waived = waivers(job.journal, job.id)
    checks = {each.id: each for each in [*earlier, *theirs, *project_checks(job)]}
    return [each for each in checks.values() if each.id not in waived]


def round_setup(job: Job) -> str:
    return standing_setup(job.journal.versions(job.id, "contract"))


def round_checks(job: Job) -> list[Check]:
    """The contract's checks as it is now, then the lasting ones."""
    lasting = {each.id: each for each in lasting_checks(job)}
    contract = read_contract(documents.text_of(job.journal, job.id, "contract"))
    checks = [
        replace(each, origin=lasting.pop(each.id).origin) if each.id in lasting else each
        for each in contract.checks
    ]
    for check in lasting.values():
        clash = any(each.name == check.name for each in checks)
        checks.append(replace(check, name=f"{check.name} ({check.id[:4]})") if clash else check)
    return checks


async def prove(job: Job, start: str, commit: str) -> Proof:
    await job.progress(phase="checks")
    tree = await job.shared(card_tree)
    since = dict.fromkeys([job.card.base, start])
    tests = sorted({name for old in since for name in await changed_tests(tree, old, commit)})
    if tests:
        await job.notice(f"Existing tests were touched: {', '.join(tests)}", "warning")
    return await _complete(job, start, commit, Proof(checks=[], setup="", changed_tests=tests))


async def give_verdict(job: Job, result: Round, proof: Proof, report: Json) -> Json:
    # The person may have edited the contract while the evaluator worked.
    checks = results_of(await _complete(job, result.start, result.commit, proof))
    score, scores, threshold = report["score"], report["scores"], job.settings.build.threshold
    marked = await (await job.shared(card_tree)).unresolved(result.commit)
    obstacle = markers_left(marked) if marked else ""
    passed, reason = standings.judge(checks, score, scores, rubric_of(job), threshold, obstacle)
    result = replace(
        result,
        passed=passed,
        reason=reason,
        score=score,
        scores=scores,
        checks=tuple(checks),
        changed_tests=tuple(proof["changed_tests"]),
        screenshots=tuple(report["screenshots"]),
    )
    await job.write(_record, job.id, result)
    return asdict(result)


def _record(tx: Transaction, card: str, result: Round) -> None:
    tx.add_round(card, result)
    tx.set_state(card, "restored_round", None)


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
    return Proof(checks=[*map(asdict, results)], setup=setup, changed_tests=proof["changed_tests"])
