"""Runs a card's checks, before its work and after it, and records how they went."""

from collections.abc import Sequence
from dataclasses import replace

from handrail.core.base.text import headline
from handrail.core.board.evidence import Check, checked, line_of_rounds, register, waivers
from handrail.core.engine.job import Job
from handrail.core.git.tree import Tree
from handrail.core.journal.records import CheckResult
from handrail.core.journal.state import CHECK_SETUP, PLAN, Key
from handrail.core.journal.transaction import Transaction
from handrail.core.proof.check_runner import not_run, open_check_runner
from handrail.core.proof.environments.recipe import is_projects_tests
from handrail.core.proof.flakiness import in_view_of_earlier_runs
from handrail.core.proof.runs import Run, recall
from handrail.core.proof.testing.report import FAILED
from handrail.core.proof.testing.sides import is_test_path

HELD_BEFORE = Key[bool | None]("before/", None)  # by a check's id


async def next_round(job: Job) -> int:
    return len(job.journal.rounds(job.id)) + 1


def project_checks(job: Job) -> list[Check]:
    """The commands from `--check` and from the settings."""
    scripts = dict.fromkeys([*job.card.params.get("checks", ()), *job.settings.project.checks])
    return [Check(headline(script), script, origin="project") for script in scripts]


def planned_checks(job: Job) -> list[Check]:
    """Those of the plan that the person approved."""
    return [Check(**each) for each in plan["checks"]] if (plan := job.state(PLAN)) else []


def sealed_checks(job: Job) -> list[Check]:
    """The commands from `--sealed`. They go by number, since any of their words is a hint."""
    scripts = enumerate(dict.fromkeys(job.card.params.get("sealed", ())), 1)
    return [Check(f"sealed check {n}", text, origin="project", sealed=True) for n, text in scripts]


async def changed_tests(tree: Tree, old: str, new: str, base: str = "") -> list[str]:
    """Tests that existed at `old` and are changed or gone at `new`, but for those put back."""
    differing = {each.path for each in await tree.changes(base, new)} if base else None
    verbs = {"D": "deleted", "R": "renamed"}
    return [
        f"{change.was or change.path} ({verbs.get(change.status, 'changed')})"
        for change in await tree.changes(old, new)
        if change.status != "A" and is_test_path(change.was or change.path)
        if differing is None or change.status != "M" or change.path in differing
    ]


async def run_checks(
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], setup: str | None = None
) -> list[CheckResult]:
    """Run checks on a commit. One that fails runs again, to tell whether it is flaky.

    `setup` runs first, and is remembered for the calls that give none.
    """
    journal, waived = job.journal, waivers(job.journal, job.id)
    rounds = line_of_rounds(journal, job.id)
    held = {each.id for past in rounds for each in past.checks if each.passed}
    await job.write(_remember, job.id, checks, setup)
    setup, results = job.state(CHECK_SETUP), dict[str, CheckResult]()
    by_id = {each.id: each for each in checks}

    async def record(result: CheckResult) -> None:
        result = replace(result, sealed=by_id[result.id].sealed)
        result = await in_view_of_earlier_runs(job, commit, setup, result)
        before = job.state(HELD_BEFORE.of(result.id))
        broke = not (result.passed or result.waived or result.skipped)
        result = replace(
            result, before=before, regression=broke and bool(before or result.id in held)
        )
        results[result.id] = result
        await job.emit(checked(result))

    async def record_a_pass(run: Run) -> None:
        await record(run.result) if run.result.passed else None

    counted = [each for each in by_id.values() if each.id not in waived]
    async with open_check_runner(job, tree, commit, setup) as runner:
        for run in await runner.run_all(counted, ended=record_a_pass):
            check = by_id[run.result.id]
            if not run.result.passed:
                as_before = await _fails_as_before(job, tree, check, run)
                await record((run if as_before else await runner.confirmed(check, run)).result)
    for check in by_id.values():
        await record(not_run(check, waived=True)) if check.id in waived else None
    return [results[each.id] for each in checks]


async def _fails_as_before(job: Job, tree: Tree, check: Check, run: Run) -> bool:
    """Tests that were red on the base too need no second run to show that they are not flaky."""
    red = run.report.named(FAILED)
    if not (red and is_projects_tests(job, check.script)):
        return False
    files = await tree.place.home.tree_of(job.card.base)
    before = recall(job, files, job.state(CHECK_SETUP), check)
    return before is not None and red <= before.report.named(FAILED)


async def run_baseline(
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], setup: str = ""
) -> list[CheckResult]:
    """Run the checks that are new on the commit that the work starts from, and remember how."""
    new = [each for each in checks if job.state(HELD_BEFORE.of(each.id)) is None]
    async with open_check_runner(job, tree, commit, setup) as runner:
        # Before the work a set-up often has nothing to install, which is no verdict on a check.
        runs = await runner.recall_all(new)
    results = [runs[each.id].result for each in new]

    def remember(tx: Transaction) -> None:
        _remember(tx, job.id, new, None)
        for result in results:
            tx.set_state(
                job.id, HELD_BEFORE.of(result.id), None if result.skipped else result.passed
            )

    await job.write(remember)
    return results


def _remember(tx: Transaction, card: str, checks: Sequence[Check], setup: str | None) -> None:
    for check in checks:
        register(tx, card, check)
    if setup is not None:
        tx.set_state(card, CHECK_SETUP, setup)
