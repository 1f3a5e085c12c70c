"""Runs the base's tests on a card's code, and the card's on the base's, where that can tell."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from handrail.core.board.doubts import known_red
from handrail.core.board.evidence import Check, known_checks
from handrail.core.engine.job import Job
from handrail.core.git.tree import Tree
from handrail.core.journal.records import CheckResult, Doubt
from handrail.core.journal.state import CHECK_SETUP
from handrail.core.proof.check_runner import open_check_runner
from handrail.core.proof.environments.recipe import is_projects_tests
from handrail.core.proof.runs import Run
from handrail.core.proof.testing import comparison
from handrail.core.proof.testing.comparison import Cells
from handrail.core.proof.testing.report import FAILED
from handrail.core.proof.testing.sides import Sides, sides_of

_NO_MODULE = re.compile("No module named|Cannot find (?:module|package)")


@dataclass(frozen=True)
class Findings:
    results: list[CheckResult]
    doubts: list[Doubt]
    proved_by: list[str]


async def cross_check(
    job: Job, tree: Tree, base: str, commit: str, results: Sequence[CheckResult], *, prove: bool
) -> Findings:
    """Without `prove`, it does not find out which new tests fail without the change."""
    known = known_checks(job.journal, job.id)
    by_id = {each.id: each for each in results}
    ran = [known[e.id] for e in results if e.exit_code is not None and known[e.id].kind == "shell"]
    lenient = [each for each in ran if is_projects_tests(job, each.script)]
    card = await _runs(job, tree, commit, [c for c in ran if by_id[c.id].passed or c in lenient])
    failing = [each for each in lenient if not by_id[each.id].holds]
    before = await _runs(job, tree, base, failing)
    excused = {c.id for c in failing if comparison.is_red_as_before(before[c.id], card[c.id])}
    by_id |= {key: replace(by_id[key], excused=True) for key in excused}
    # Work that fails is not worth more runs.
    held = all(each.holds for each in by_id.values())
    checks = [each for each in ran if each.id in card and held]
    doubts: dict[str, Doubt] = {}
    proved = {e.id: [e.name] for e in results if e.passed and e.before is False}
    for cells, sides in await _cells(job, tree, base, commit, checks, card, prove=prove):
        key, found = cells.check.id, comparison.doubts_about(cells, sides.tests, sides.changed)
        by_id[key] = replace(by_id[key], doubted=bool(found) and by_id[key].passed)
        if key in excused:
            found += filter(None, [comparison.still_failing(cells, known_red(job.journal))])
        doubts |= {each.id: each for each in found}
        if cells.card.report.heard or cells.base_tests is not cells.card:
            proved[key] = comparison.proved_by(cells)
    names = dict.fromkeys(name for each in proved.values() for name in each)
    return Findings([by_id[each.id] for each in results], [*doubts.values()], [*names])


async def _cells(
    job: Job,
    tree: Tree,
    base: str,
    commit: str,
    checks: Sequence[Check],
    card: dict[str, Run],
    *,
    prove: bool,
) -> list[tuple[Cells, Sides]]:
    if not checks:
        return []
    files = {name.partition("::")[0] for run in card.values() for name in run.report.outcomes}
    documented = {name for name in files if _may_hold_doctests(card, name)}
    sides = await sides_of(
        tree.place.git, base, commit, [c.script for c in checks], files - documented
    )
    kept = await _runs(job, tree, base, checks, only_kept=True)
    reworked = any(each.steers or not each.added for each in sides.tests)

    def can_differ(check: Check) -> bool:
        runs = (card[check.id], kept.get(check.id))
        return reworked or any(run and (run.report.heard or run.report.meddling) for run in runs)

    checks = [*filter(can_differ, checks)]
    before = await _runs(job, tree, base, checks)
    old, new = card, before
    if sides.tests and checks:
        had_files = await tree.place.home.line("ls-tree", base)
        crossed = await sides.base_tests_on_card_code()
        # A new project has no earlier tests to hold the work to.
        old = await _runs(job, tree, crossed, checks, beside=card) if had_files else card
        if lacking := [c for c in checks if _lacks_a_package(old[c.id], card[c.id])]:
            old = old | await _runs(job, tree, await sides.with_base_packages(crossed), lacking)
        unsure = [c for c in checks if prove and _may_prove_more(card[c.id], old[c.id])]
        if unsure:
            new = before | await _runs(job, tree, await sides.card_tests_on_base_code(), unsure)
    return [(Cells(c, before[c.id], card[c.id], old[c.id], new[c.id]), sides) for c in checks]


def _lacks_a_package(base_tests: Run, card: Run) -> bool:
    """The card may have dropped one that only the old tests use."""
    broken, causes = base_tests.failed_beyond(card), base_tests.report.causes
    return bool(broken) and all(_NO_MODULE.search(causes.get(name, "")) for name in broken)


def _may_prove_more(card: Run, base_tests: Run) -> bool:
    """New or changed tests may fail without the change, and a red check may pass without it."""
    return bool(card.report.outcomes) or not base_tests.result.passed


def _may_hold_doctests(runs: dict[str, Run], file: str) -> bool:
    """pytest names one by the module that it is in, and that file is code."""
    module = file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    names = (
        n.partition("::")[2]
        for run in runs.values()
        for n in run.report.outcomes
        if n.startswith(f"{file}::")
    )
    return not file.endswith((".py", "js", ".ts", "sx")) or module in next(names, module).split(".")


async def _runs(
    job: Job,
    tree: Tree,
    commit: str,
    checks: Sequence[Check],
    *,
    only_kept: bool = False,
    beside: dict[str, Run] | None = None,
) -> dict[str, Run]:
    async with open_check_runner(job, tree, commit, job.state(CHECK_SETUP)) as runner:
        if only_kept:
            return {each.id: run for each in checks if (run := await runner.recalled(each))}
        found = await runner.recall_all(checks)
        for check in checks:
            run = found[check.id]
            if beside and run.failed_beyond(beside[check.id]):  # It may have been bad luck.
                [again] = await runner.run_all([check], despite_setup=True)
                found[check.id] = min(run, again, key=lambda each: len(each.report.named(FAILED)))
    return found
