"""The commands that were found for a project: offered once, and then used by its cards."""

import glob
import re
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from handrail.core.base.errors import GaveUp
from handrail.core.base.redaction import mask
from handrail.core.board import commands, needs
from handrail.core.engine.job import Job
from handrail.core.git.command import Git
from handrail.core.git.tree import Tree
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Decision, Question
from handrail.core.journal.state import BOARD, Key
from handrail.core.journal.transaction import Transaction
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.ecosystem import Recipe
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.repair import ask_unless_mended
from handrail.core.sandbox.status import sandbox_status
from handrail.core.tools.rules import rule_for

INSTALL = needs.INSTALL
NO_TESTS = "No tests were found that can run here. Name their command with --check."

_LINE = re.compile(r"^\s*(install|test)\s*:[ \t]*", re.M | re.I)


class CardInstall(TypedDict):
    command: str
    follows: bool  # it is found anew in each commit, so that it keeps up with the manifests


CARD_INSTALL = Key[CardInstall | None]("install", None)
_CHOSEN = Key[tuple[str, str] | None]("recipe/", None)  # the text offered, and the one approved


async def project_in(job: Job, git: Git, workdir: Path) -> Project:
    """The files that git tracks there, and those that `project.copy` brought."""
    names = await git.fields("ls-files", "-z")
    for pattern in job.settings.project.copy:
        copied = (workdir / name for name in glob.glob(pattern, root_dir=workdir))  # noqa: PTH207
        names += [str(each.relative_to(git.root)) for each in copied if each.is_file()]
    return Project(git.root, names, workdir.relative_to(git.root).as_posix())


def may_install(job: Job) -> bool:
    """Whether the card is unattended, and the person has said yes to its installs."""
    return job.settings.unattended and needs.may_install(job.journal, job.id)


def is_projects_tests(job: Job, script: str) -> bool:
    """Whether a check is one that `--tests` added."""
    added = job.card.params.get("tests")
    return isinstance(added, list) and script in added


def written_out(recipe: Recipe) -> str:
    lines = (("install", recipe.install), *(("test", each) for each in recipe.tests))
    return "\n".join(f"{name}: {command}" for name, command in lines if command)


def read_recipe(text: str) -> Recipe:
    """What the person left of it. Text before any label is taken for the install."""
    first, *parts = _LINE.split(text)
    given = [("install", first), *zip(map(str.lower, parts[::2]), parts[1::2], strict=True)]
    install, test = (
        "\n".join(command.strip() for name, command in given if name == wanted).strip()
        for wanted in ("install", "test")
    )
    return Recipe(install, test)


def approved_recipe(journal: Reader, found: Recipe) -> Recipe | None:
    """What the person has said yes to for this project, unless they have revoked that."""
    offered, chosen = journal.state(BOARD, _CHOSEN.of(_kind(found))) or ("", "")
    if not chosen or mask(chosen) not in commands.saved_patterns(journal, INSTALL, None):
        return None
    was, now = read_recipe(offered), read_recipe(chosen)
    return Recipe(
        found.install if now.install == was.install else now.install, now.test or found.test
    )


def remember(tx: Transaction, actor: str, found: Recipe, offered: str, chosen: str) -> None:
    tx.set_state(BOARD, _CHOSEN.of(_kind(found)), (offered, chosen))
    if mask(chosen) not in commands.saved_patterns(tx, INSTALL, None):
        commands.save_rule(tx, actor, None, INSTALL, chosen)


async def settle_tests(job: Job, tree: Tree) -> bool:
    """Turn `--tests` into a check and an install. False if that has to be tried again."""
    wanted = job.card.params.get("tests")
    if not wanted or (wanted is not True and job.state(CARD_INSTALL) is not None):
        return True
    found = discover(await project_in(job, tree.place.git, tree.workdir))
    known = approved_recipe(job.journal, found)
    if not (known or found).test and wanted is True:
        if job.settings.project.checks:
            return True
        raise GaveUp(NO_TESTS)
    if job.settings.project.setup or not found.install:
        await job.write(_adopt, job.id, found, known or found)
        return True
    answered, chosen = await _offer(job, found, found)
    if answered and chosen is None:
        how = "Retry with --unattended" if job.settings.unattended else "Retry"
        raise GaveUp(f"You refused the install, so the tests cannot run. {how} to be asked again.")
    if chosen:
        await job.write(_adopt, job.id, found, chosen)
    return answered


async def take_approved_install(job: Job, tree: Tree) -> None:
    """For a card that has nobody to ask."""
    found = discover(await project_in(job, tree.place.git, tree.workdir))
    if not job.settings.project.setup and (known := approved_recipe(job.journal, found)):
        await job.write(_adopt, job.id, found, replace(known, test=""))


async def offer_install(job: Job, project: Project, why: str) -> bool:
    """For a check that lacks the project's packages. True if it is worth trying again."""
    found, taken = discover(project), job.state(CARD_INSTALL)
    if not found.install or job.settings.project.setup or (taken and taken["command"]):
        return False
    answered, chosen = await _offer(job, found, replace(found, test=""), why)
    if chosen:
        await job.write(_adopt, job.id, found, replace(chosen, test=""))
    return not answered or bool(chosen and chosen.install)


async def _offer(
    job: Job, found: Recipe, shown: Recipe, why: str = ""
) -> tuple[bool, Recipe | None]:
    """Whether there is an answer, and for a yes the commands."""
    if known := approved_recipe(job.journal, found):
        return True, known
    if job.settings.approvals == "never" or may_install(job):
        return True, found
    offered = written_out(shown)
    reach = (
        "Later installs may reach only the hosts that this one uses."
        if sandbox_status(job.settings).works
        else "There is no sandbox, so they run with your rights and your network."
    )
    text = f"{why}{offered}\nOne yes holds for this workspace. {reach}"
    question = Question(INSTALL, INSTALL, text, editable=offered)
    answer = await ask_unless_mended(job, "recipe", question)
    if not answer.approved:
        return answer.decision is not Decision.WITHDRAWN, None
    chosen, actor = answer.edited or offered, answer.actor or ""
    await job.write(remember, actor, found, offered, chosen)
    recipe = read_recipe(chosen)
    await allow_commands(job, actor, replace(recipe, install=""))
    return True, replace(recipe, test=recipe.test or found.test)


async def allow_commands(job: Job, actor: str, recipe: Recipe) -> None:
    """Save a person's yes to them, so that no card of the workspace asks again."""
    unasked = sandbox_status(job.settings).works and job.settings.approvals == "auto"
    rules = [(INSTALL, recipe.install)] * bool(recipe.install)
    rules += [("check", rule_for(test, network=False)) for test in recipe.tests if not unasked]
    for action, pattern in rules:
        if mask(pattern) not in commands.saved_patterns(job.journal, action, None):
            await job.write(commands.save_rule, actor, None, action, pattern)


def _kind(found: Recipe) -> str:
    """A yes outlasts a change in the list of packages, and not one in how the project is run."""
    return found.test or found.install.partition(" ")[0]


def _adopt(tx: Transaction, card: str, found: Recipe, chosen: Recipe) -> None:
    """The test command becomes one of the card's own checks, which a person can edit."""
    install = CardInstall(command=chosen.install, follows=chosen.install == found.install)
    tx.set_state(card, CARD_INSTALL, install)
    params = tx.card(card).params
    if chosen.test and params.get("tests") is True:
        checks = list(dict.fromkeys([*params.get("checks", ()), *chosen.tests]))
        tx.update(card, params=params | {"tests": chosen.tests, "checks": checks})
