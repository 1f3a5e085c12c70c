"""Where checks run: each in a fresh sandbox, on one commit's files as its set-up left them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from handrail.core import pristine
from handrail.core.engine.job import Job
from handrail.core.errors import HandrailError, JournalError
from handrail.core.evidence import OUTPUT_LIMIT, Check
from handrail.core.git.checkout import Checkout
from handrail.core.git.tree import Tree
from handrail.core.jobs.setup import set_up
from handrail.core.journal.records import CheckResult
from handrail.core.sandbox.sandbox import Ran, open_sandbox
from handrail.core.sandbox.scratch import tree_home
from handrail.core.text import clip, plain
from handrail.core.tools.browser import run_browser_check
from handrail.core.tools.policy import permit

SETUP_FAILED = "The set-up failed"

_TIMED_OUT = "[timed out after"


class Bench:
    def __init__(
        self, job: Job, tree: Tree, commit: str, setup: str, exits: AsyncExitStack
    ) -> None:
        self._job = job
        self._tree = tree
        self._commit = commit
        self._setup = setup
        self._exits = exits
        self._copy: Checkout | None = None
        self._as_set_up: pristine.Survey = {}
        self._trouble = ""

    async def prove(self, check: Check) -> CheckResult:
        result = await self.run(check)
        settled = result.passed or result.skipped or _TIMED_OUT in result.output
        if settled or not (await self.run(check)).passed:
            return result
        # A flaky check proves nothing, so it still does not hold.
        return replace(result, flaky=True, output=f"{result.output}\n[it passed when run again]")

    async def run(self, check: Check, *, despite_setup: bool = False) -> CheckResult:
        job, timeout = self._job, self._job.settings.project.check_timeout
        job.checkpoint()
        copy = await self._clean_copy()
        if self._trouble and not despite_setup:
            return not_run(check, self._trouble)
        async with open_sandbox(job, copy.root, cwd=copy.workdir) as sandbox:
            given = await permit(job, sandbox, f"check/{check.id}", "check", check.script)
            if not given.allowed:
                return not_run(check, given.reason)
            try:
                if check.kind == "browser":
                    ran = await run_browser_check(sandbox, given.command, timeout=timeout)
                else:
                    ran = await sandbox.run(given.command, timeout=timeout, limit=OUTPUT_LIMIT)
            except JournalError:
                raise
            except HandrailError as error:
                return not_run(check, str(error))
        output = f"{self._trouble}\n{_report(ran)}".lstrip("\n")
        return CheckResult(check.name, check.id, ran.ok, output, ran.seconds, check.origin)

    async def _clean_copy(self) -> Checkout:
        """What one check leaves behind must neither break the next nor make it hold."""
        job = self._job
        if (used := self._copy) is not None:
            tidied = await asyncio.to_thread(pristine.tidy, self._folders(used), self._as_set_up)
            if tidied:
                return used
        await self._exits.aclose()
        checkout = self._tree.checkout(self._commit)
        copy = self._copy = await self._exits.enter_async_context(checkout)
        async with open_sandbox(job, copy.root, cwd=copy.workdir) as sandbox:
            ran = await set_up(job, sandbox, self._setup)
        self._trouble = f"{SETUP_FAILED}: {_report(ran)}" if ran and not ran.ok else ""
        self._as_set_up = await asyncio.to_thread(pristine.survey, self._folders(copy))
        return copy

    def _folders(self, copy: Checkout) -> list[Path]:
        return [copy.root, tree_home(self._job.workspace, copy.root.resolve()).parent]


@asynccontextmanager
async def open_bench(job: Job, tree: Tree, commit: str, setup: str) -> AsyncIterator[Bench]:
    """Nothing is checked out until a check runs."""
    async with AsyncExitStack() as exits:
        yield Bench(job, tree, commit, setup, exits)


def not_run(check: Check, why: str = "", *, waived: bool = False) -> CheckResult:
    return CheckResult(
        check.name, check.id, False, why, origin=check.origin, skipped=not waived, waived=waived
    )


def _report(ran: Ran) -> str:
    end = f"{_TIMED_OUT} {ran.seconds:.0f} s]" if ran.timed_out else f"[exit {ran.code}]"
    return f"{clip(plain(ran.output), OUTPUT_LIMIT).rstrip()}\n{end}".lstrip("\n")
