"""Runs a package's tests, on a copy of its files, in a sealed sandbox of their own."""

import re
from dataclasses import asdict, replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail.core.base.record import Json
from handrail.core.engine.job import Job
from handrail.core.jobs.package import languages
from handrail.core.jobs.package.languages.language import Language, Runner
from handrail.core.jobs.package.source import PackageFiles, combined
from handrail.core.journal.records import CheckResult
from handrail.core.sandbox.sandbox import Sandbox, open_sandbox
from handrail.core.tools.policy import permit

NO_TESTS = "No test ran: the package has none."
PROBE_SECONDS = 60
OUTPUT_CHARACTERS = 8_000


async def run_tests(job: Job, language: Language, source: PackageFiles) -> CheckResult:
    """The same files are tested once. The result is `skipped` where no test could run."""
    key = f"tests/{combined(source.hashes())}"
    return CheckResult(**await job.step(key, _run, key, language, source))


def not_run(why: str) -> CheckResult:
    return CheckResult("tests", "tests", passed=False, output=why, skipped=True)


async def _run(job: Job, key: str, language: Language, source: PackageFiles) -> Json:
    await job.progress(phase="test")
    with TemporaryDirectory(prefix="handrail-package-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch, source.identifier)
        copy.mkdir()
        async with open_sandbox(job, copy, network=False) as sandbox:
            # Probes ask nobody, so they run before any of the agent's files are there.
            runner = await _find_runner(sandbox, language)
            if runner is None:
                why = f"The tests were not run: this machine has no {language.toolchain}."
                return asdict(not_run(why))
            source.copy_to(copy)
            if runner.helper:
                helper = files(languages) / runner.helper
                (copy / f".{runner.helper}").write_bytes(helper.read_bytes())
            return asdict(await _test(job, key, sandbox, runner))


async def _find_runner(sandbox: Sandbox, language: Language) -> Runner | None:
    for runner in language.runners:
        if (await sandbox.run(runner.probe, timeout=PROBE_SECONDS)).ok:
            return runner
    return None


async def _test(job: Job, key: str, sandbox: Sandbox, runner: Runner) -> CheckResult:
    permission = await permit(job, sandbox, key, "check", runner.command)
    if not permission.allowed:
        return not_run("The tests were not run: you rejected their command.")
    limit = job.settings.project.check_timeout
    ran = await sandbox.run(permission.command, timeout=limit, limit=OUTPUT_CHARACTERS)
    if ran.ok and not re.search(runner.proof, ran.output):
        return replace(not_run(NO_TESTS), exit_code=0)
    late = f"\nThe tests were stopped after {limit:g} s." * ran.timed_out
    return CheckResult("tests", "tests", ran.ok, ran.output + late, round(ran.seconds, 3))
