"""Tries a card's checks before any model is paid: a fault of the environment is no worker's."""

import re
from dataclasses import asdict

from handrail.core.base.errors import GaveUp
from handrail.core.base.record import Json
from handrail.core.base.text import count, headline
from handrail.core.board.evidence import Check, known_checks
from handrail.core.engine.job import Job
from handrail.core.git.tree import Tree
from handrail.core.journal.events import PERSON
from handrail.core.journal.records import CheckResult, Decision, Question
from handrail.core.journal.state import ENVIRONMENT_TRIES
from handrail.core.proof import unattended
from handrail.core.proof.check_runner import SETUP_FAILED
from handrail.core.proof.checks import (
    HELD_BEFORE,
    planned_checks,
    project_checks,
    run_baseline,
    sealed_checks,
)
from handrail.core.proof.ecosystems.catalog import MANIFESTS
from handrail.core.proof.environments.prepared import preparer_of
from handrail.core.proof.environments.recipe import (
    NO_TESTS,
    is_projects_tests,
    offer_install,
    project_in,
    settle_tests,
)
from handrail.core.proof.environments.repair import ask_unless_mended, take_present_settings
from handrail.core.proof.runs import NOT_STARTED, recall
from handrail.core.proof.testing.report import FAILED
from handrail.core.proof.testing.sides import is_test_path

LISTED_TESTS = 30

_IF_UNATTENDED = (
    "Fix the command, or set `project.setup`, and retry. If the work is to make it run, retry with "
    "--no-unattended and approve."
)

# What other programs print, which have no exit code of their own for it.
CANNOT_RUN = re.compile(
    r"Missing script|No rule to make target|no makefile found|could not find `Cargo.toml`"
    r"|go\.mod file not found",
    re.I,
)
_MISSING = re.compile(
    r"No module named '?([\w]+)'?$|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)[^']*'"
    r"|(?:^|: )([\w.-]+): (?:command )?not found|^make.*: ([\w.-]+): No such file",
    re.M,
)
_RUNNERS = {"pytest", "tox", "nox", "jest", "vitest", "mocha"}
_TELLING = re.compile(
    r"is full|No space left|does not allow|not found|No matching|No such file|Cannot find|No module"
    r"|\berror\b(?! code| A complete)|Error\b|ERR|Could not",
    re.I,
)


async def verify_base(job: Job, tree: Tree) -> None:
    """Ask, if a check of an existing project cannot even start. A fix is tried at once."""
    if job.generation > 1:
        await job.step("base/settings", take_present_settings)
    if job.settings.unattended:
        await unattended.begin(job, tree)
    if not tree.existing:
        if job.card.params.get("tests") is True:
            raise GaveUp(f"This folder is no git repository yet. {NO_TESTS}")
        return
    while True:
        if tries := job.state(ENVIRONMENT_TRIES):
            await job.step(f"base/settings/{tries}", take_present_settings)
        if await settle_tests(job, tree) and await _can_start(job, tree, tries):
            break
    if _checks(job):
        job.in_background((await job.shared(preparer_of)).warm_up(await tree.head()))


async def red_before(job: Job, tree: Tree) -> str:
    """For a worker: the checks, and the tests in them, that failed before it began."""
    files, lines = await tree.place.home.tree_of(job.card.base), []
    for check in project_checks(job):
        if job.state(HELD_BEFORE.of(check.id)) is False:
            run = recall(job, files, "", check)
            red = sorted(run.report.named(FAILED)) if run else []
            lines += [f"- {check.name}", *(f"  - {name}" for name in red[:LISTED_TESTS])]
            lines += [f"  - and {count(len(red) - LISTED_TESTS, 'other')}"] * (
                len(red) > LISTED_TESTS
            )
    return "\n".join(lines)


async def _can_start(job: Job, tree: Tree, tries: int) -> bool:
    step = f"base/checks/{tries}" if tries else "base/checks"
    for fault in await job.step(step, _faults, tree, tries > 0):
        what = f"The check `{fault['name']}` cannot run on the base commit"
        cause = fault.get("cause") or headline(fault["output"], 200)
        if fault.get("wants_packages") and not _was_let_through(job, fault):
            project = await project_in(job, tree.place.git, tree.workdir)
            if await offer_install(job, project, f"{what}: {cause}\n"):
                if job.state(ENVIRONMENT_TRIES) == tries:
                    await job.set_state(ENVIRONMENT_TRIES, tries + 1)
                return False
        advice = (
            "Change the check or `project.setup`, trust the workspace, or open the sandbox, and it "
            "is tried again at once. Approve if the work is to make it run."
        )
        if job.settings.unattended and not _was_let_through(job, fault):
            raise GaveUp(f"{what}: {cause}\n{_IF_UNATTENDED}")
        question = Question("stop", "go on", f"{what}: {cause}\n{advice}", preview=fault["output"])
        answer = await ask_unless_mended(job, f"base/{fault['id']}", question)
        if answer.decision is Decision.WITHDRAWN:
            return False
        if not answer.approved:
            raise GaveUp(f"{what}. Fix the command, or set `project.setup`, and retry.")
    return True


def _was_let_through(job: Job, fault: Json) -> bool:
    asked = job.journal.approval_for(job.id, job.key(f"base/{fault['id']}"))
    return asked is not None and asked.approved


def _checks(job: Job) -> list[Check]:
    found = [*planned_checks(job), *project_checks(job), *sealed_checks(job)]
    return [*{each.id: each for each in found}.values()]


async def _faults(job: Job, tree: Tree, again: bool) -> list[Json]:
    """Once there is work, a retry looks at new checks alone: the base is no longer the question."""
    commit, checks = await tree.head(), _checks(job)
    for check in checks if commit == job.card.base and (again or job.generation > 1) else ():
        await job.set_state(HELD_BEFORE.of(check.id), None)
    faults = []
    for result in await run_baseline(job, tree, job.card.base, checks):
        found = None if result.passed else await fault_of(job, tree, result)
        # A plan's check may well call what the work is to write.
        if found and (result.origin != PERSON or found.get("wants_packages")):
            faults.append(asdict(result) | found)
    return faults


async def fault_of(job: Job, tree: Tree, result: CheckResult) -> Json | None:
    """Why a check that failed could not even start, if it could not."""
    output = result.output
    if result.refused:
        hosts = result.refused.replace(" ", ", ")
        cause = f"the sandbox refused {hosts}. `handrail rules allow HOST` allows one."
        return {"cause": cause, "wants_packages": not result.setup_failed}
    if result.timed_out and is_projects_tests(
        job, known_checks(job.journal, job.id)[result.id].script
    ):
        return {"cause": f"it ran for over {result.seconds:.0f} s. Raise `project.check_timeout`."}
    if result.skipped or result.setup_failed:
        return {"cause": _line_of(_TELLING, output)}
    for missing in _MISSING.finditer(output):
        if await _is_a_package(job, tree, next(filter(None, missing.groups()))):
            return {"cause": _line_at(output, missing.end()), "wants_packages": True}
    if result.exit_code in NOT_STARTED:
        return {"cause": _line_of(_TELLING, output)}
    return {"cause": _line_of(CANNOT_RUN, output)} if CANNOT_RUN.search(output) else None


async def _is_a_package(job: Job, tree: Tree, name: str) -> bool:
    """As against a module that the work is to write, which only a test or the check asks for."""
    project = await project_in(job, tree.place.git, tree.workdir)
    if name in _RUNNERS:
        return True
    declared = "\n".join(map(project.text, project.anywhere(*MANIFESTS)[:200]))
    spelled = re.escape(name).replace("_", "[-_]")
    as_a_package = rf"""(?:^|["'\s])(?:py|python-)?{spelled}"""
    as_a_package += r"""(?:["']\s*[,\]]|["']?\s*(?:$|[<>=~^\[;]|: "[\^~\d*])|-python)"""
    if re.search(as_a_package, declared, re.I | re.M):
        return True
    if project.anywhere(f"{name}.py", f"{name}/__init__.py") or name in job.card.body:
        return False
    imports = (
        rf"""^\s*(import|from) {re.escape(name)}\b|(require\(|from )["']{re.escape(name)}["'/]"""
    )
    found = await tree.place.home.answer(
        "grep", "-lzE", imports, job.card.base, "--", "*.py", "*.*js", "*.ts"
    )
    return any(not is_test_path(each.partition(":")[2]) for each in (found or "").split("\0")[:-1])


def _line_of(telling: re.Pattern[str], output: str) -> str:
    found = telling.search(output.removeprefix(f"{SETUP_FAILED}: "))
    return _line_at(found.string, found.start()) if found else headline(output, 200)


def _line_at(text: str, position: int) -> str:
    return headline(text[text.rfind("\n", 0, position) + 1 :].removeprefix("E "), 200)
