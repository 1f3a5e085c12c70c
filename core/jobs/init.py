"""Tries an install and a test command on the project as it is, and saves them if they can run."""

from dataclasses import replace

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.workspace import Workspace
from handrail.core.board import commands
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.git.tree import card_tree
from handrail.core.journal.records import Outcome
from handrail.core.proof.base_commit import fault_of, red_before
from handrail.core.proof.checks import HELD_BEFORE, project_checks, run_baseline
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.ecosystem import Recipe
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.recipe import allow_commands
from handrail.core.settings.load import save_settings
from handrail.core.settings.schema import Settings

TITLE = "Find how to install and test"


def proposal(workspace: Workspace, settings: Settings) -> Recipe:
    """What the settings say, and for the rest what the project's files do."""
    file = trust.settings_files(workspace)[0]
    if file.is_file() and not trust.is_trusted(workspace, file):
        raise HandrailError(f"{file.name} is not trusted. Read it, then run `handrail trust`.")
    found, own = discover(Project.at_a_glance(workspace.root)), settings.project
    return Recipe(own.setup or found.install, "\n".join(own.checks) or found.test)


def params_of(recipe: Recipe) -> Json:
    if not recipe.tests:
        raise HandrailError("No tests were found that can run here. Give their command.")
    setup = recipe.install.strip() and commands.checked_text(recipe.install, "install command")
    return {"setup": setup, "checks": [commands.checked_text(t, "test") for t in recipe.tests]}


async def init(job: Job) -> Conclusion:
    tree, params = await job.shared(card_tree), job.card.params
    if not tree.existing:
        raise HandrailError("This folder has no commit to try them on. Commit the project first.")
    recipe = Recipe(params["setup"], "\n".join(params["checks"]))
    project = replace(job.settings.project, setup=recipe.install, checks=())
    job.settings = replace(job.settings, project=project)
    await allow_commands(job, commands.person(), recipe)
    checks = project_checks(job)
    for check in checks:  # A run that was cut off has told nobody how they went.
        await job.set_state(HELD_BEFORE.of(check.id), None)
    results = await run_baseline(job, tree, job.card.base, checks)
    for result in results:
        if not result.passed and (fault := await fault_of(job, tree, result)):
            why = f"`{result.name}` cannot run: {fault['cause']}\nNothing was saved."
            return Conclusion(Outcome.FAILED, why, False)
    file = trust.settings_files(job.workspace)[0]
    with trust.keeping(job.workspace, file):
        save_settings(file, {"project": {"setup": recipe.install, "checks": recipe.tests}})
    said = f"Saved in {file.name}. Every card now has these checks."
    if red := await red_before(job, tree):
        said += f" They fail today, so no card passes until that is mended:\n{red}"
    return Conclusion(Outcome.FINISHED, said, False)


KIND = JobKind(init)
