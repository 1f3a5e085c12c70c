"""The start of an unattended card: what it asks for when it is made, and what each run sets up."""

import re
from contextlib import suppress
from functools import partial
from types import TracebackType

from handrail.core.agent import budget
from handrail.core.base.errors import HandrailError, JournalError
from handrail.core.base.redaction import mask
from handrail.core.board import commands, needs
from handrail.core.board.commit_messages import subject_of
from handrail.core.engine.job import Job
from handrail.core.git.repository import is_repository
from handrail.core.git.tree import Tree
from handrail.core.journal.transaction import Transaction
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.access import grant, is_for_one_card
from handrail.core.proof.environments.installer import Installer
from handrail.core.proof.environments.recipe import approved_recipe, project_in
from handrail.core.sandbox.status import sandbox_status
from handrail.core.settings.schema import Settings
from handrail.core.settings.unattended import for_card, in_words
from handrail.core.tools import rules

_MAY_DOWNLOAD = re.compile(
    r"\b(npm|npx|pnpm|yarn|pip3?|uv|poetry|cargo|go|mvn|gradle) (?!(test|run|start)\b)"
)
_REGISTRIES = (
    "Its installs may reach your mirrors and the package registries: the public hosts that your "
    "project's install, or one small download with each package manager, turns out to use."
)


def ask_for_needs(tx: Transaction, card: str, settings: Settings) -> None:
    """Put the question of a card that a person has just made unattended, if it has one."""
    found, root = tx.card(card), tx.workspace.root
    settings = for_card(settings, found.kind)
    if not settings.unattended or settings.approvals == "never" or needs.allowed_by(tx, card):
        return
    confined, existing = sandbox_status(settings).works, is_repository(root)
    recipe = discover(Project.at_a_glance(root))
    install = settings.project.setup.strip() or recipe.install
    settled = mask(install) in commands.saved_patterns(tx, needs.INSTALL, card) or (
        not settings.project.setup and approved_recipe(tx, recipe)
    )
    picks_packages = confined and (found.kind == "build" or not existing)
    installs = (picks_packages or (install and not settled)) and not needs.may_install(tx, card)
    checks = [*found.params.get("checks", ()), *found.params.get("sealed", ())]
    checks += [*settings.project.checks, *recipe.tests * (found.params.get("tests") is True)]
    saved = commands.saved_patterns(tx, "check", card)
    checks = [
        each
        for each in dict.fromkeys(checks)
        if _asks_for_commands(settings) and not rules.allows(saved, mask(each), network=False)
    ]
    if not (installs or checks):
        return
    lines = [
        "This card will run unattended, so it asks now for what it will need.",
        *[f"install: {install}"] * bool(install),
        *(f"check: {each}" for each in checks),
        _REGISTRIES if confined else "There is no sandbox, so these run with your rights.",
        f"Its budget is {in_words(settings.budget)}. If you say no, it works without them.",
    ]
    needs.ask(tx, card, "\n".join(lines), checks)


async def begin(job: Job, tree: Tree) -> None:
    """For each run, before its first request."""
    job.exits.push_async_exit(partial(_keep_work, job, tree))
    await budget.open_for(job)
    if await job.first_time(f"unattended/{job.settings.budget}"):
        await job.notice(f"Unattended. Its budget is {in_words(job.settings.budget)}.")
        if _asks_for_commands(job.settings):
            why = (
                'the policy is "ask"' if job.settings.approvals == "ask" else "there is no sandbox"
            )
            text = f"As {why}, most commands are refused unless a saved rule allows them."
            await job.notice(text, "warning")
    await job.write(_allow_checks, job.id)
    if sandbox_status(job.settings).works and is_for_one_card(job):
        await grant(job, set())
        job.before_command.append(partial(_open_registries, job, tree))


def _asks_for_commands(settings: Settings) -> bool:
    policy = settings.approvals
    return policy == "ask" or (policy == "auto" and not sandbox_status(settings).works)


def _allow_checks(tx: Transaction, card: str) -> None:
    wanted = {rules.rule_for(each, network=False) for each in needs.allowed_checks(tx, card)}
    for rule in sorted(wanted - commands.saved_patterns(tx, "check", card)):
        commands.save_rule(tx, "handrail", card, "check", rule)


async def _open_registries(job: Job, tree: Tree, command: str) -> None:
    """An agent may pick a package manager that no set-up has named."""
    if _MAY_DOWNLOAD.search(command):
        project = await project_in(job, tree.place.git, tree.workdir)
        await Installer(job, project).open_registries(command)


async def _keep_work(
    job: Job, tree: Tree, kind: object, error: BaseException | None, trace: TracebackType | None
) -> None:
    """However the run fails, it may be the last, and what an agent left half done is committed."""
    if isinstance(error, Exception) and not isinstance(error, JournalError):
        with suppress(HandrailError):  # It must not hide why the run ended.
            await tree.measure(await tree.commit(f"{subject_of(job.card)}\n\n{error}"))
