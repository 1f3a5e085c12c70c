"""Clears away the empty files and folders that an agent's own sandbox leaves in a tree."""

import os
from contextlib import suppress
from pathlib import Path

from handrail.core.agent.conversation import Conversation
from handrail.core.engine.job import Job
from handrail.core.outside.catalog import Program
from handrail.core.sandbox.sandbox import Sandbox


class Litter:
    def __init__(self, talk: Conversation, program: Program, sandbox: Sandbox) -> None:
        self._job = talk.job
        self._step = f"{talk.agent.name}/litter/{program.name}"
        folders = {sandbox.root, sandbox.cwd} if sandbox.reach.writable else ()
        self._paths = [folder / name for folder in folders for name in program.litter]

    async def sweep(self) -> None:
        """What was there before the agent first started stays."""
        before = await self._job.step(self._step, self._present)
        for path in self._paths:
            if path.name not in before:
                _remove_if_empty(path)

    async def _present(self, job: Job) -> list[str]:
        return [path.name for path in self._paths if os.path.lexists(path)]


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            path.rmdir()
        elif not path.lstat().st_size:
            path.unlink()
