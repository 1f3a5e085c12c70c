"""A commit's files with its environment, as checks see them. No check sees what another left."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.engine.job import Job
from handrail.core.git.checkout import Checkout, MovingCheckout, furnish
from handrail.core.git.tree import card_tree
from handrail.core.proof import leftovers
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.copies import Copies, installed_programs
from handrail.core.proof.environments.installer import DONE, Installer, is_persons, scripts_of
from handrail.core.proof.environments.own_code import instrumented
from handrail.core.proof.environments.recipe import CARD_INSTALL, project_in
from handrail.core.proof.environments.store import KeptInstall, Store
from handrail.core.sandbox.sandbox import Ran, Sandbox, open_sandbox
from handrail.core.sandbox.scratch import sweep_homes, tree_home
from handrail.core.sandbox.status import overlays_work
from handrail.core.sandbox.view import Stack, View
from handrail.core.sandbox.walls import furnished, shared_caches


class Prepared:
    """With overlays the checkout is never written to, and any number of checks can share it."""

    def __init__(self, job: Job, checkout: Checkout, project: Project, *, trusted: bool) -> None:
        self.project = project
        self.trouble: Ran | None = None  # the set-up's failure
        self.layered = overlays_work(job.settings, job.workspace.state)
        self._job = job
        self._root, self._workdir = checkout.root.resolve(), checkout.workdir.resolve()
        self._trusted = trusted
        self._home = furnished(tree_home(job.workspace, self._root)).resolve()
        self._installs: Sequence[KeptInstall] = ()
        self._own_part = AsyncExitStack()
        self._written: Sandbox | None = None
        self._view = View()
        self._as_set_up: leftovers.Survey = {}

    async def set_up(self, extra: str) -> None:
        job, scripts = self._job, scripts_of(self._job, self.project, extra)
        if scripts:
            self._view = View(caches={}, first_on_path=installed_programs(self._workdir))
        elif self.layered:  # What its agents have downloaded may be all that a check needs.
            caches = shared_caches(job.workspace).items()
            filled = {name: Stack((e.top,)) for name, e in caches if e.top and any(e.top.iterdir())}
            self._view = View(caches=filled)
        installer = Installer(job, self.project, trusted=self._trusted)
        async with self._own_part:
            ran = await installer.run(scripts, self if self.layered else await self._copies())
        self.trouble = ran if ran and not ran.ok else None
        if self.layered:
            files, home = self._layers(downloads=bool(scripts))
            if self._written:
                files, home = (*files, self._folder("files")), (*home, self._folder("home-top"))
            self._view = replace(self._view, files=Stack(files), home=Stack(home))
        self._view = instrumented(job, self.project, self._view, self._folder("shims"))
        if not self.layered:
            self._as_set_up = await asyncio.to_thread(leftovers.survey, self._surveyed)

    def for_a_check(self) -> Sandbox:
        return open_sandbox(self._job, self._root, cwd=self._workdir, view=self._view)

    async def tidy(self) -> bool:
        """Undo what a check did. False if that takes a new checkout."""
        if self.layered:
            return True
        return await asyncio.to_thread(leftovers.tidy, self._surveyed, self._as_set_up)

    async def take(self, installs: Sequence[KeptInstall]) -> Ran:
        if installs:
            await self._own_part.aclose()
            self._installs, self._written = installs, None
        return DONE

    async def sandbox(self) -> Sandbox:
        """On the person's own commit, what it downloads is kept for all."""
        if not self._written:
            files, home = self._layers(downloads=not self._trusted)
            view = replace(
                self._view,
                files=Stack(files, self._folder("files")),
                home=Stack(home, self._folder("home-top")),
                caches=Store(self._job.workspace).download_caches() if self._trusted else {},
            )
            opened = open_sandbox(self._job, self._root, cwd=self._workdir, view=view)
            self._written = await self._own_part.enter_async_context(opened)
        return self._written

    async def _copies(self) -> Copies:
        return Copies(self._job, await self._own_part.enter_async_context(self.for_a_check()))

    def _layers(self, *, downloads: bool) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
        store = Store(self._job.workspace)
        below = [store.downloads] if downloads and store.downloads.exists() else []
        files = (self._root, *(each.files for each in self._installs))
        return files, (*below, *(each.home for each in self._installs), self._home)

    def _folder(self, name: str) -> Path:
        """It goes when the checkout does."""
        (folder := self._home.with_name(name)).mkdir(exist_ok=True)
        return folder

    @property
    def _surveyed(self) -> list[Path]:
        return [self._root, self._home.parent]


class Preparer:
    """Keeps a run's last prepared commit, and moves that checkout on to the next."""

    def __init__(self, job: Job, checkout: MovingCheckout) -> None:
        self._job = job
        self._checkout = checkout
        self._turn = asyncio.Lock()
        self._ready: tuple[object, Prepared] | None = None
        self._used = False

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Whoever calls `prepared` holds this for as long as they use the result."""
        async with self._turn:
            try:
                yield
            finally:
                if self._ready and self._ready[1].trouble:
                    self._ready = None  # The next try may go better.

    async def prepared(self, commit: str, extra: str) -> Prepared:
        job, tree = self._job, await self._job.shared(card_tree)
        wanted = (commit, extra, job.settings, job.state(CARD_INSTALL))
        if self._ready and self._ready[0] == wanted and await self._ready[1].tidy():
            return self._ready[1]
        self._ready, self._used = None, True
        copy = await self._checkout.move_to(commit)
        await furnish(job.workspace, tree.place, copy.git, commit, job.settings.project.copy)
        project = await project_in(job, copy.git, copy.workdir)
        made = Prepared(job, copy, project, trusted=tree.existing and is_persons(job, commit))
        await made.set_up(extra)
        self._ready = (wanted, made)
        return made

    async def warm_up(self, commit: str) -> None:
        """Write a large tree's files while the agent works, and not when it has finished."""
        async with self._turn:
            if not self._used:
                self._used = True
                with suppress(HandrailError, OSError):
                    await self._checkout.move_to(commit)


async def preparer_of(job: Job) -> Preparer:
    """Ask for it as `await job.shared(preparer_of)`."""
    checkout = MovingCheckout(job.workspace, (await job.shared(card_tree)).place)
    job.exits.push_async_callback(asyncio.to_thread, sweep_homes, job.workspace)
    job.exits.push_async_callback(checkout.remove)
    return Preparer(job, checkout)
