"""Gives a tree that an agent works in, or that hooks run in, the project's environment."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from handrail.core.base.errors import HandrailError, JournalError
from handrail.core.base.markdown import fenced
from handrail.core.base.text import clip
from handrail.core.board import commands
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.git.worktree import worktree_at
from handrail.core.journal.state import INSTALLED
from handrail.core.journal.transaction import Transaction
from handrail.core.proof.ecosystems.catalog import LOCKS
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.access import Script
from handrail.core.proof.environments.copies import Copies, installed_programs
from handrail.core.proof.environments.installer import Installed, Installer, is_persons, scripts_of
from handrail.core.proof.environments.recipe import CARD_INSTALL, project_in
from handrail.core.proof.environments.store import KeptInstall
from handrail.core.sandbox.sandbox import Ran, Sandbox

OUTPUT_LIMIT = 2_000

_STEP = "setup"


class _IntoTheCardsTree(Copies):
    async def take(self, installs: Sequence[KeptInstall]) -> Ran:
        if made := [f"/{glob.escape(name)}" for each in installs for name in each.label.products]:
            await self._job.set_state(INSTALLED, sorted({*self._job.state(INSTALLED), *made}))
        return await super().take(installs)


async def set_up(job: Job, sandbox: Sandbox, extra: str = "") -> Ran | None:
    """Run the project's set-up, then `extra`. Returns the first that fails, or else the last."""
    if not _has_setup(job, extra):
        return None
    installer, copies = await _parts(job, sandbox)
    scripts = scripts_of(job, installer.project, extra)
    with _keeping_locks(sandbox, installer.project, scripts):
        return await installer.run(scripts, copies)


async def set_up_tree(job: Job, sandbox: Sandbox) -> str:
    """Set up a card's own tree. Returns what its agent should know, if that fails."""
    return await _trouble(job, await set_up(job, sandbox))


async def set_up_once(job: Job, sandbox: Sandbox) -> str:
    """The same, as a step. Installs that are kept are copied while the model first thinks."""
    if _has_setup(job):
        sandbox.first_on_path = installed_programs(sandbox.cwd)
    if _has_setup(job) and not job.journal.steps(job.id, job.key(_STEP)):
        installer, copies = await _parts(job, sandbox)
        for script in scripts_of(job, installer.project):
            if installed := await installer.at_hand(script):
                finishing = _finish(job, sandbox, installer, copies, installed)
                job.preparing = job.in_background(finishing)
                return ""
    return await job.step(_STEP, set_up_tree, sandbox)


async def _finish(
    job: Job, sandbox: Sandbox, installer: Installer, copies: Copies, installed: Installed
) -> None:
    try:
        with _keeping_locks(sandbox, installer.project, [installed.access.script]):
            ran = await installer.finish(installed, copies)
    except JournalError:
        raise
    except HandrailError as error:
        ran = Ran(1, str(error), 0.0)
    if trouble := await _trouble(job, ran):
        await job.write(commands.comment, "handrail", job.id, f"The set-up failed:\n{trouble}")
    await job.write(Transaction.add_step, job.id, job.key(_STEP), trouble)


def _has_setup(job: Job, extra: str = "") -> bool:
    return bool(job.settings.project.setup.strip() or extra.strip() or job.state(CARD_INSTALL))


async def _parts(job: Job, sandbox: Sandbox) -> tuple[Installer, Copies]:
    tree = await job.shared(card_tree)
    own = sandbox.root == tree.root.resolve()
    git = tree.place.git if own else worktree_at(tree.place.common, sandbox.root)
    project = await project_in(job, git, git.root / tree.place.prefix)
    untouched = own and tree.existing and job.generation == 1 and not job.journal.rounds(job.id)
    installer = Installer(job, project, trusted=untouched and is_persons(job, await tree.head()))
    sandbox.first_on_path = installed_programs(sandbox.cwd)
    return installer, (_IntoTheCardsTree if own else Copies)(job, sandbox)


async def _trouble(job: Job, ran: Ran | None) -> str:
    if ran is None or ran.ok:
        return ""
    output = clip(ran.output, OUTPUT_LIMIT)
    await job.notice(f"The set-up command failed:\n{output}", "warning")
    return fenced(output)


@contextmanager
def _keeping_locks(sandbox: Sandbox, project: Project, scripts: Sequence[Script]) -> Iterator[None]:
    """An install that handrail chose must not put a changed lock file among the card's work."""
    top, reach = project.top, sandbox.reach
    before = top.gather(*LOCKS) if any(each.approved for each in scripts) else None
    absent = [name for name in map(project.path, LOCKS) if not (top.root / name).exists()]
    yield
    with suppress(OSError, HandrailError):
        for name, data in (before or {}).items():
            if top.data(name) != data:
                reach.write(reach.target(str(top.root / name)), data)
        for name in absent if before is not None else ():
            Path(reach.target(str(top.root / name))).unlink(missing_ok=True)
