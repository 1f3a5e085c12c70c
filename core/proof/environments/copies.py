"""Joins installs to a tree by copying them: for an agent, and wherever there are no overlays."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from handrail.core.engine.job import Job
from handrail.core.proof.environments.installer import DONE, SETUP_SECONDS
from handrail.core.proof.environments.store import KeptInstall, Store
from handrail.core.sandbox.mounts import shown
from handrail.core.sandbox.sandbox import Ran, Sandbox, open_sandbox


def installed_programs(workdir: Path) -> tuple[Path, ...]:
    return workdir / ".venv/bin", workdir / "node_modules/.bin"


class Copies:
    def __init__(self, job: Job, sandbox: Sandbox) -> None:
        self._job = job
        self._sandbox = sandbox

    async def take(self, installs: Sequence[KeptInstall]) -> Ran:
        job, own, store = self._job, self._sandbox, Store(self._job.workspace)
        if not installs:
            return DONE
        made = {str(own.root / name): (e, name) for e in installs for name in e.label.products}
        home = {str(each.home): "." for each in installs} | store.used_in_place()
        view = replace(own.view, opened=tuple(shown([store.folder])))
        async with open_sandbox(job, own.root, view=view) as sandbox:
            result = await sandbox.call(
                "copying.copy_install",
                SETUP_SECONDS,
                products={path: str(each.files / name) for path, (each, name) in made.items()},
                built_at={path: each.label.built_at for path, (each, _) in made.items()},
                root=str(own.root),
                home=home if sandbox.confined else {},
            )
        return (
            Ran(1, f"The install could not be copied: {result['error']}", 0.0) if result else DONE
        )

    async def sandbox(self) -> Sandbox:
        return self._sandbox
