"""Whether a package passes, and what is missing if it does not."""

from dataclasses import dataclass, replace

from handrail.core.board.evidence import checked
from handrail.core.jobs.package.clean_room import CleanRoom
from handrail.core.jobs.package.inspection import Inspection
from handrail.core.jobs.package.source import PackageFiles, combined
from handrail.core.jobs.package.testing import not_run, run_tests
from handrail.core.journal.events import Notice
from handrail.core.journal.records import CheckResult, ProofLevel, Round
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction

_JUDGED = Key[str]("judged", "")  # the files that the last round was about
_TESTS_WITHDRAWN = "Tests failed earlier, and now none runs. They have to run and pass."


@dataclass(frozen=True)
class Verdict:
    source: PackageFiles
    inspection: Inspection
    checks: tuple[CheckResult, ...]  # files, completeness, imports, tests

    @property
    def tests(self) -> CheckResult:
        return self.checks[-1]

    @property
    def failures(self) -> list[CheckResult]:
        return [check for check in self.checks if not check.passed and not check.skipped]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def objection(self) -> str:
        return "\n\n".join(
            f"The tests fail:\n{check.output}" if check is self.tests else check.output
            for check in self.failures
        )


async def judge(room: CleanRoom) -> Verdict:
    """Judge the files as they are now. Each state of them is recorded once, as a round."""
    job, language = room.job, room.language
    source, found = await room.inspect()
    written = bool(source.ending(*language.suffixes))
    nothing = f"No {language.name} file was written." if source.files else "No file was written."
    checks = [
        CheckResult("files", "files", written, "" if written else nothing),
        CheckResult("completeness", "completeness", not found.missing, found.completeness()),
        CheckResult("imports", "imports", not found.problems, found.imports()),
    ]
    tests = not_run("The tests were not run: the other checks come first.")
    if all(check.passed for check in checks):
        tests = await run_tests(job, language, source)
        earlier = [each.checks[-1] for each in job.journal.rounds(job.id)]
        if tests.skipped and any(not (each.passed or each.skipped) for each in earlier):
            tests = replace(tests, output=f"{_TESTS_WITHDRAWN} {tests.output}", skipped=False)
    verdict = Verdict(source, found, (*checks, tests))
    await job.write(_record, job.id, job.key(combined(source.hashes())), verdict)
    return verdict


def _record(tx: Transaction, card: str, state: str, verdict: Verdict) -> None:
    if tx.state(card, _JUDGED) == state:
        return
    tx.set_state(card, _JUDGED, state)
    for check in verdict.checks:
        if not check.skipped:
            tx.emit(card, checked(check))
        elif verdict.passed:
            tx.emit(card, Notice(text=check.output, level="warning"))
    failing = ", ".join(check.name for check in verdict.failures)
    reason = f"{verdict.inspection.coverage}, {f'failing: {failing}' if failing else 'passed'}"
    number = len(tx.rounds(card)) + 1
    result = Round(number, "", verdict.passed, checks=verdict.checks, reason=reason)
    if verdict.passed and verdict.tests.passed:
        result = replace(result, proof=ProofLevel.PROVEN, proved_by=(verdict.tests.name,))
    tx.add_round(card, result)
