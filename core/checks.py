"""Runs checks. The engine does it itself, on a clean checkout, each in a fresh sandbox."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace

from handrail.core.engine.job import Job
from handrail.core.errors import GaveUp, HandrailError, JournalError
from handrail.core.evidence import OUTPUT_LIMIT, Check, standing_of, waivers
from handrail.core.git.checkout import Checkout
from handrail.core.git.tree import Tree
from handrail.core.jobs.setup import set_up
from handrail.core.journal.events import Kind
from handrail.core.journal.records import CheckResult, Json, Question
from handrail.core.journal.transaction import Transaction
from handrail.core.sandbox.sandbox import Ran, open_sandbox
from handrail.core.text import clip, headline, plain
from handrail.core.tools.browser import run_browser_check
from handrail.core.tools.policy import permit

_CANNOT_RUN = re.compile(
    r"\[exit 12[67]\]$|No module named '?(?:pytest|tox|nox)\b|Missing script"
    r"|No rule to make target|no makefile found|could not find `Cargo.toml`|go\.mod file not found",
    re.I,
)
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|[._](?:test|spec)\.\w+$|Tests?\.\w+$"
)


def project_checks(job: Job) -> list[Check]:
    """The commands from `--check` and from the settings."""
    scripts = dict.fromkeys([*job.card.params.get("checks", ()), *job.settings.project.checks])
    return [Check(headline(script), script, origin="project") for script in scripts]


async def changed_tests(tree: Tree, old: str, new: str) -> list[str]:
    """Tests that existed at `old` and are changed or gone at `new`."""
    verbs = {"D": "deleted", "R": "renamed"}
    return [
        f"{change.was or change.path} ({verbs.get(change.status, 'changed')})"
        for change in await tree.changes(old, new)
        if change.status != "A" and _TEST_PATH.search(change.was or change.path)
    ]


async def run_checks(
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], *, setup: str = ""
) -> list[CheckResult]:
    """Run checks on a commit. One that fails runs again, to tell whether it is flaky.

    Without `setup`, the last one that the card used runs first.
    """
    waived = waivers(job.journal, job.id)
    held = {each.id for past in job.journal.rounds(job.id) for each in past.checks if each.passed}
    await job.write(_register, job.id, checks, setup)
    ran = await _run_all(job, tree, commit, [c for c in checks if c.id not in waived], rerun=True)
    results = []
    for check in checks:
        result = ran.get(check.id) or _result(check, waived=True)
        before = job.journal.state(job.id, f"before/{check.id}")
        broke = not (result.passed or result.waived or result.skipped)
        result = replace(
            result, before=before, regression=broke and (check.id in held or bool(before))
        )
        text, output = (
            f"{check.name}: {standing_of(result)}",
            "" if result.passed else result.output,
        )
        await job.emit(Kind.CHECK, text=text, name=check.name, passed=result.passed, output=output)
        results.append(result)
    return results


async def run_baseline(
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], *, setup: str = ""
) -> list[CheckResult]:
    """Run the checks that are new on the commit that the work starts from, and remember how."""
    new = [each for each in checks if job.journal.state(job.id, f"before/{each.id}") is None]
    await job.write(_register, job.id, new, setup)
    results = list((await _run_all(job, tree, commit, new, rerun=False)).values())

    def remember(tx: Transaction) -> None:
        for result in results:
            tx.set_state(job.id, f"before/{result.id}", result.passed)

    await job.write(remember)
    return results


async def verify_base(job: Job, tree: Tree) -> None:
    """Ask before any model is paid, if a check of an existing project cannot even start."""
    if not tree.existing:
        return
    for check in await job.step("base/checks", _unrunnable, tree):
        fault = f"The check `{check['name']}` cannot run on the base commit"
        question = Question(
            "stop",
            "go on",
            f"{fault}: {headline(check['output'], 200)}\nApprove if the work is to make it run. "
            "If not, reject it: fix the command, or install what it needs with `project.setup`.",
            preview=check["output"],
        )
        if not (await job.ask(f"base/{check['id']}", question)).approved:
            raise GaveUp(f"{fault}. Fix the command, or set `project.setup`.")


async def _unrunnable(job: Job, tree: Tree) -> list[Json]:
    results = await run_baseline(job, tree, await tree.head(), project_checks(job))
    failed = [each for each in results if not each.passed]
    return [asdict(each) for each in failed if each.skipped or _CANNOT_RUN.search(each.output)]


def _register(tx: Transaction, card: str, checks: Sequence[Check], setup: str) -> None:
    for check in checks:
        tx.set_state(card, f"check/{check.id}", asdict(check))
    if setup:
        tx.set_state(card, "check_setup", setup)


async def _run_all(
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], *, rerun: bool
) -> dict[str, CheckResult]:
    if not checks:
        return {}
    results = {}
    async with tree.checkout(commit) as copy:
        async with open_sandbox(job, copy.root, cwd=copy.workdir) as sandbox:
            setup = await set_up(job, sandbox, job.journal.state(job.id, "check_setup", ""))
        if setup and setup.code != 0:
            output = f"The set-up failed, so the check did not run.\n{_report(setup)}"
            return {check.id: _result(check, output=output, skipped=True) for check in checks}
        for check in checks:
            job.checkpoint()
            result, conclusive = await _run(job, copy, check)
            # A flaky check proves nothing, so it still does not hold.
            if rerun and not conclusive and (await _run(job, copy, check))[0].passed:
                output = f"{result.output}\n[it passed when it was run again]"
                result = replace(result, flaky=True, output=output)
            results[check.id] = result
    return results


async def _run(job: Job, copy: Checkout, check: Check) -> tuple[CheckResult, bool]:
    """The result, and whether it would be pointless to run the check again."""
    timeout = job.settings.project.check_timeout
    async with open_sandbox(job, copy.root, cwd=copy.workdir) as sandbox:
        given = await permit(job, sandbox, f"check/{check.id}", "check", check.script)
        if not given.allowed:
            return _result(check, output=given.reason, skipped=True), True
        try:
            if check.kind == "browser":
                ran = await run_browser_check(sandbox, given.command, timeout=timeout)
            else:
                ran = await sandbox.run(given.command, timeout=timeout, limit=OUTPUT_LIMIT)
        except JournalError:
            raise
        except HandrailError as error:
            return _result(check, output=str(error), skipped=True), True
    result = CheckResult(check.name, check.id, ran.ok, _report(ran), ran.seconds, check.origin)
    return result, ran.ok or ran.timed_out


def _result(
    check: Check, *, output: str = "", skipped: bool = False, waived: bool = False
) -> CheckResult:
    """Of a check that did not run."""
    return CheckResult(
        check.name, check.id, False, output, origin=check.origin, skipped=skipped, waived=waived
    )


def _report(ran: Ran) -> str:
    end = f"[timed out after {ran.seconds:.0f} s]" if ran.timed_out else f"[exit {ran.code}]"
    return f"{clip(plain(ran.output), OUTPUT_LIMIT).rstrip()}\n{end}".lstrip("\n")
