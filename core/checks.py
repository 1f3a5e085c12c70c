"""Runs a card's checks, before its work and after it, and records how they went."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace

from handrail.core.bench import SETUP_FAILED, not_run, open_bench
from handrail.core.engine.job import Job
from handrail.core.errors import GaveUp
from handrail.core.evidence import Check, line_of_rounds, logged, register, waivers
from handrail.core.git.tree import Tree
from handrail.core.journal.events import Kind
from handrail.core.journal.records import CheckResult, Json, Question
from handrail.core.journal.transaction import Transaction
from handrail.core.text import headline

_CANNOT_RUN = re.compile(
    r"\[exit 12[67]\]$|No module named '?(?:pytest|tox|nox)\b|Missing script"
    r"|No rule to make target|no makefile found|could not find `Cargo.toml`|go\.mod file not found",
    re.I,
)
_TEST_PATH = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|[._](?:test|spec)\.\w+$|Tests?\.\w+$"
)


async def next_round(job: Job) -> int:
    return len(job.journal.rounds(job.id)) + 1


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
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], setup: str | None = None
) -> list[CheckResult]:
    """Run checks on a commit. One that fails runs again, to tell whether it is flaky.

    `setup` runs first, and is remembered for the calls that give none.
    """
    journal, waived = job.journal, waivers(job.journal, job.id)
    rounds = line_of_rounds(journal, job.id)
    held = {each.id for past in rounds for each in past.checks if each.passed}
    await job.write(_remember, job.id, checks, setup)
    results = []
    async with open_bench(job, tree, commit, journal.state(job.id, "check_setup", "")) as bench:
        for check in checks:
            result = not_run(check, waived=True) if check.id in waived else await bench.prove(check)
            before = journal.state(job.id, f"before/{check.id}")
            broke = not (result.passed or result.waived or result.skipped)
            result = replace(
                result, before=before, regression=broke and bool(before or check.id in held)
            )
            await job.emit(Kind.CHECK, **logged(result))
            results.append(result)
    return results


async def run_baseline(
    job: Job, tree: Tree, commit: str, checks: Sequence[Check], setup: str = ""
) -> list[CheckResult]:
    """Run the checks that are new on the commit that the work starts from, and remember how."""
    new = [each for each in checks if job.journal.state(job.id, f"before/{each.id}") is None]
    async with open_bench(job, tree, commit, setup) as bench:
        # Before the work a set-up often has nothing to install, which is no verdict on a check.
        results = [await bench.run(check, despite_setup=True) for check in new]

    def remember(tx: Transaction) -> None:
        _remember(tx, job.id, new, None)
        for result in results:
            tx.set_state(job.id, f"before/{result.id}", None if result.skipped else result.passed)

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
    return [
        asdict(each)
        for each in failed
        if each.skipped or SETUP_FAILED in each.output or _CANNOT_RUN.search(each.output)
    ]


def _remember(tx: Transaction, card: str, checks: Sequence[Check], setup: str | None) -> None:
    for check in checks:
        register(tx, card, check)
    if setup is not None:
        tx.set_state(card, "check_setup", setup)
