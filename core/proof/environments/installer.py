"""Runs a project's set-up: each shared install that is not kept, then the commit's own part."""

import asyncio
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from handrail.core.base.text import clip, headline
from handrail.core.board import hosts
from handrail.core.engine.job import Job
from handrail.core.journal.events import SetUpRan
from handrail.core.journal.state import BOARD, Key
from handrail.core.journal.transaction import Transaction
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.environments.access import (
    Access,
    Script,
    first_access,
    grant,
    is_for_one_card,
    more_access,
)
from handrail.core.proof.environments.plan import Plan, SharedInstall, ecosystems_in, plan_of
from handrail.core.proof.environments.recipe import CARD_INSTALL
from handrail.core.proof.environments.store import KeptInstall, Store
from handrail.core.sandbox.environment import environment
from handrail.core.sandbox.sandbox import Ran, Sandbox, open_sandbox
from handrail.core.sandbox.view import PROJECT, Stack, View
from handrail.core.sandbox.walls import furnished

SETUP_SECONDS = 1800.0
PROBE_SECONDS = 120.0
LOGGED_OUTPUT = 4_000
SPEAKER = "set-up"
DONE = Ran(0, "", 0.0)

_PROBED = Key[bool]("registries_known/", False)  # by ecosystem
_WHILE_INSTALLING = {
    "HUSKY": "0",  # It would write to git's settings.
    "npm_config_prefer_offline": "false",
    **dict.fromkeys(("npm_config_fetch_retries", "UV_HTTP_RETRIES", "CARGO_NET_RETRY"), "2"),
    "npm_config_fetch_retry_mintimeout": "500",
}


class Destination(Protocol):
    """A commit's files, and the way in which installs are joined to them."""

    async def take(self, installs: Sequence[KeptInstall]) -> Ran: ...

    async def sandbox(self) -> Sandbox:
        """Where the commit's own part runs."""


@dataclass(frozen=True)
class Installed:
    """What is left to do once the shared installs are there."""

    access: Access
    plan: Plan
    kept: tuple[KeptInstall, ...] = ()
    fault: Ran | None = None


def scripts_of(job: Job, project: Project, extra: str = "") -> list[Script]:
    """The settings' set-up, or else the install that the card was given; then a contract's."""
    first, taken = Script(job.settings.project.setup.strip()), job.state(CARD_INSTALL)
    if taken and not first.text:
        command = discover(project).install if taken["follows"] else ""
        first = Script(command or taken["command"], approved=bool(taken["command"]))
    return [each for each in (first, Script(extra.strip(), own=False)) if each.text]


def is_persons(job: Job, commit: str) -> bool:
    """Whether a commit is the one that the person started the card from, and no agent's work."""
    card = job.card
    derived = card.params.get("source") or job.journal.parents(card.id)
    return commit == card.base and not derived


class Installer:
    """For one commit. On a `trusted` one, an approved install teaches the proxy its hosts."""

    def __init__(self, job: Job, project: Project, *, trusted: bool = False) -> None:
        self._job = job
        self.project = project
        self._trusted = trusted
        self._store = Store(job.workspace)
        self._asker = open_sandbox(job, project.root)  # It is never started.

    async def run(self, scripts: Sequence[Script], destination: Destination) -> Ran | None:
        """Returns the first that fails, or else the last."""
        ran = None
        for number, script in enumerate(scripts):
            # What follows another script may need its work, so none of it is shared.
            ran = await self._run(script, destination, share=not number)
            if not ran.ok:
                break
        return ran

    async def at_hand(self, script: Script) -> Installed | None:
        """If the script is all installs, and they are all kept."""
        access = await first_access(self._job, self._asker, script)
        plan = plan_of(access.command, self.project, confined=self._asker.confined)
        kept = (self._store.find(self._key(each)) for each in plan.shared)
        if access.refusal or not (plan.known and all(kept)):
            return None
        return await self._install(access, plan)

    async def finish(self, installed: Installed, destination: Destination) -> Ran:
        """Join the installs to the commit, and run its own part."""
        ran = installed.fault or await destination.take(installed.kept)
        if ran.ok and (own := installed.plan.own):
            ran = await self._command(await destination.sandbox(), own, installed.access)
        return ran

    async def _run(self, script: Script, destination: Destination, *, share: bool) -> Ran:
        job = self._job
        access: Access | None = await first_access(job, self._asker, script)
        tried: list[tuple[Access, set[str]]] = []
        while access and (state := (access, hosts.allowed_hosts(job.journal, job.id))) not in tried:
            tried.append(state)
            if access.refusal:
                return Ran(1, access.refusal, 0.0)
            plan = plan_of(access.command, self.project, confined=self._asker.confined)
            plan = plan if share else Plan((), access.command)
            installed = await self._install(access, plan)
            if (ran := await self.finish(installed, destination)).ok:
                if self._trusted and plan.warm:
                    await self._command(await destination.sandbox(), plan.warm, access)
                break
            access = await more_access(job, self._asker, access, ran, known=plan.known)
        if ran.refused and not ran.ok:
            await job.write(hosts.note_refused, job.id, ran.refused)
        return ran

    async def _install(self, access: Access, plan: Plan) -> Installed:
        job, store, kept = self._job, self._store, []
        if access.registries and self._asker.confined:
            await self.open_registries(access.command, learns=self._learns(access))
        for shared in plan.shared:
            key = self._key(shared)
            store.hold(key)
            job.exits.callback(store.release, key)
            async with store.turn(key):
                made = store.find(key) or await self._make(shared, key, access)
            if isinstance(made, Ran) and (made.refused or made.timed_out or store.is_full(made)):
                return Installed(access, plan, fault=made)
            if isinstance(made, Ran) or self.project.find(*_under(made, self.project)):
                # It needs more than the manifests, or the commit has files where it installs.
                return Installed(access, replace(plan, shared=(), own=access.command))
            kept.append(made)
        if access.registries and self._asker.confined and self._trusted:
            await grant(job, {host for each in kept for host in each.label.hosts})
        return Installed(access, plan, tuple(kept))

    async def _make(self, shared: SharedInstall, key: str, access: Access) -> KeptInstall | Ran:
        job, store, script = self._job, self._store, access.script
        as_found = script.approved or script.text == discover(self.project).install
        for command in filter(None, (shared.script, shared.relock * as_found)):
            async with store.draft(key, shared.files) as draft:
                (workdir := draft / "project" / shared.folder).mkdir(parents=True, exist_ok=True)
                async with self._installing(draft, workdir) as sandbox:
                    ran = await self._command(sandbox, command, access, "installing")
                if store.is_full(ran):
                    full = f"{ran.output}\nThe disk of {store.folder} is full. Free some space."
                    return replace(ran, code=ran.code or 1, output=full.lstrip())
                if ran.ok:
                    built_at = PROJECT if sandbox.confined else sandbox.root
                    learned = sandbox.proxy.reached
                    kept = await asyncio.to_thread(store.keep, key, shared.files, built_at, learned)
                    job.in_background(self._shrink())
                    return kept
            if ran.refused or ran.timed_out:
                break
        return ran

    async def _shrink(self) -> None:
        await self._store.shrink(self._job.settings.project.keep_gigabytes * 1e9)

    async def open_registries(self, command: str, *, learns: bool = False) -> None:
        """Where no install of the person's shows the hosts, a small download of our own does."""
        job = self._job
        scope = job.id if is_for_one_card(job) else BOARD
        await grant(job, set())
        for ecosystem in ecosystems_in(command):
            known = _PROBED.of(ecosystem.name)
            if job.journal.state(BOARD, known) or job.state(known) or job.run is None:
                continue
            if ecosystem.probe and not learns:
                with tempfile.TemporaryDirectory(dir=job.workspace.state) as folder:
                    (workdir := Path(folder, "project")).mkdir()
                    async with self._installing(Path(folder), workdir, caches=False) as sandbox:
                        sandbox.proxy.learning = True
                        await sandbox.run(ecosystem.probe, timeout=PROBE_SECONDS)
                await grant(job, sandbox.proxy.reached)
            await job.write(Transaction.set_state, scope, known, True)

    def _installing(self, draft: Path, workdir: Path, *, caches: bool = True) -> Sandbox:
        home, downloads = Stack((), furnished(draft / "home")), self._store.download_caches()
        view = View(home=home, caches=downloads if caches else {}, installing=True)
        return open_sandbox(self._job, draft / "project", cwd=workdir, view=view)

    async def _command(
        self, sandbox: Sandbox, command: str, access: Access, doing: str = "setting up"
    ) -> Ran:
        job, shown = self._job, headline(access.command, 200)
        await job.progress(doing=doing, doing_since=time.time())
        await job.notice(f"{doing}: {shown}")
        sandbox.proxy.learning = self._learns(access)
        try:
            ran = await sandbox.run(
                command,
                timeout=SETUP_SECONDS,
                network=access.network,
                agent=SPEAKER,
                env=_WHILE_INSTALLING if access.registries or access.network else {},
            )
        finally:
            learned, sandbox.proxy.learning = sandbox.proxy.learning, False
            await job.progress(doing=None, doing_since=None)
        if learned and sandbox.confined:
            await grant(job, sandbox.proxy.reached)
        ending = "done" if ran.ok else "timed out" if ran.timed_out else f"exit {ran.code}"
        told = SetUpRan(
            text=f"{doing}: {ending} after {ran.seconds:.0f} s",
            command=command,
            passed=ran.ok,
            output=clip(ran.output, LOGGED_OUTPUT),
        )
        await job.settle(SPEAKER, lambda tx: tx.emit(job.id, told))
        return ran

    def _learns(self, access: Access) -> bool:
        return self._trusted and access.script.own and access.registries

    def _key(self, shared: SharedInstall) -> str:
        opened = self._job.settings.sandbox.variables
        plain = environment((), network=False).items()
        given = dict(environment(opened, network=False).items() - plain)
        return shared.key([self._asker.confined, given])


def _under(kept: KeptInstall, project: Project) -> list[str]:
    here = f"{project.folder}/" if project.folder else ""
    return [f"{each.removeprefix(here)}/*" for each in kept.label.products] or [""]
