"""Where checks run: each in a fresh sandbox, on one commit's files as its set-up left them."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from handrail.core.base.errors import HandrailError, JournalError
from handrail.core.base.tasks import end_tasks
from handrail.core.base.text import clip, plain
from handrail.core.board import hosts
from handrail.core.board.evidence import OUTPUT_LIMIT, Check
from handrail.core.engine.job import Job
from handrail.core.git.tree import Tree
from handrail.core.journal.records import CheckResult
from handrail.core.proof import runs
from handrail.core.proof.ecosystems.catalog import junit_files
from handrail.core.proof.environments.prepared import Prepared, preparer_of
from handrail.core.proof.runs import Run
from handrail.core.proof.scripts import strictly
from handrail.core.proof.testing.report import FAILED, PASSED, Report, read_report
from handrail.core.sandbox.sandbox import Ran, Sandbox, open_sandbox
from handrail.core.sandbox.status import overlays_work
from handrail.core.tools.browser import run_browser_check
from handrail.core.tools.policy import Permission, permit

SETUP_FAILED = "The set-up failed"
GATHER_SECONDS = 60.0
CLOCK_TICK = 0.02  # by which a file's time may lag


class CheckRunner:
    def __init__(
        self, job: Job, tree: Tree, commit: str, setup: str, exits: AsyncExitStack
    ) -> None:
        self._job = job
        self._tree = tree
        self._commit = commit
        self._setup = setup
        self._exits = exits
        self._files = ""
        self._has_turn = False

    async def run(self, check: Check, *, despite_setup: bool = False) -> CheckResult:
        return (await self.run_all([check], despite_setup=despite_setup))[0].result

    async def prove(self, check: Check) -> CheckResult:
        return (await self.confirmed(check, (await self.run_all([check]))[0])).result

    async def confirmed(self, check: Check, first: Run) -> Run:
        """A check that failed runs again, alone. If it then passes it is flaky, and no proof."""
        result = first.result
        if result.passed or result.skipped or result.timed_out:
            return first
        [again] = await self.run_all([check])
        if not again.result.passed:
            return min(first, again, key=lambda run: -len(run.report.named(FAILED)))
        output = f"{result.output}\n[it passed when run again]"
        return Run(replace(result, flaky=True, output=output), again.report)

    async def recalled(self, check: Check) -> Run | None:
        return runs.recall(self._job, await self._files_id(), self._setup, check)

    async def recall_all(self, checks: Sequence[Check]) -> dict[str, Run]:
        """Run those whose result on these very files is not kept, even if the set-up fails."""
        known = {each.id: run for each in checks if (run := await self.recalled(each))}
        missing = [each for each in checks if each.id not in known]
        fresh = await self.run_all(missing, despite_setup=True)
        known |= {run.result.id: run for run in fresh}
        return {each.id: known[each.id] for each in checks}

    async def run_all(
        self,
        checks: Sequence[Check],
        *,
        despite_setup: bool = False,
        ended: Callable[[Run], Awaitable[None]] | None = None,
    ) -> list[Run]:
        """Side by side, where they cannot meet. `ended` is called with each, in their order."""
        if not checks:
            return []
        job, prepared = self._job, await self._prepared()
        if prepared.trouble and not despite_setup:
            return [Run(_with_trouble(not_run(each), prepared.trouble)) for each in checks]
        asker, slots = open_sandbox(job, prepared.project.root), asyncio.Semaphore(_at_once(job))
        given = [await permit(job, asker, f"check/{c.id}", "check", c.script) for c in checks]
        files, unused = await self._files_id(), [prepared]

        async def run(check: Check, permission: Permission) -> Run:
            async with slots:
                job.checkpoint()
                if not permission.allowed:
                    return Run(not_run(check, permission.reason))
                ready = unused.pop() if unused else await self._prepared()
                made = await self._run(ready, check, permission.command)
            runs.keep(job, files, self._setup, check, made)
            return made

        tasks = [asyncio.create_task(run(*each)) for each in zip(checks, given, strict=True)]
        try:
            for task in tasks:
                made = await task
                await ended(made) if ended else None
        finally:
            await end_tasks(*tasks)
        return [task.result() for task in tasks]

    async def _run(self, prepared: Prepared, check: Check, command: str) -> Run:
        job, timeout = self._job, self._job.settings.project.check_timeout
        try:
            async with prepared.for_a_check() as sandbox:
                if check.kind == "browser":
                    # No sandbox shows this folder, so a sealed check's picture is the person's.
                    kept = job.workspace.files(job.id)
                    ran = await run_browser_check(sandbox, command, timeout=timeout, pictures=kept)
                    report = Report()
                else:
                    ran, report = await self._heard(prepared, sandbox, check, command)
        except JournalError:
            raise
        except HandrailError as error:
            return Run(not_run(check, str(error)))
        if refused := () if ran.ok else ran.refused:
            await job.write(hosts.note_refused, job.id, refused)
        result = CheckResult(check.name, check.id, ran.ok, _account(ran), ran.seconds, check.origin)
        result = replace(
            result,
            timed_out=ran.timed_out,
            exit_code=None if ran.timed_out else ran.code,
            refused=" ".join(refused),
            screenshot=ran.screenshot,
            tests=len(report.named(PASSED)) if report.heard else None,
        )
        return Run(_with_trouble(result, prepared.trouble), report)

    async def _heard(
        self, prepared: Prepared, sandbox: Sandbox, check: Check, command: str
    ) -> tuple[Ran, Report]:
        settings, began = self._job.settings, time.time() - CLOCK_TICK
        results = str(sandbox.mailbox)
        ran = await sandbox.run(
            strictly(command) if check.strict else command,
            timeout=settings.project.check_timeout,
            # What is past the limit goes to a file that the card's agents can read.
            limit=sys.maxsize if check.sealed else OUTPUT_LIMIT,
            # Without CI, some runners stay to watch for changes, or write the snapshots they lack.
            env={"HANDRAIL_RESULTS": results, "CI": "true"},
        )
        report = await asyncio.to_thread(read_report, sandbox.mailbox, sandbox.root)
        if not report.heard and (named := [*settings.proof.junit, *junit_files(prepared.project)]):
            await sandbox.call(
                "junit.gather", GATHER_SECONDS, patterns=named, since=began, results=results
            )
            report = await asyncio.to_thread(read_report, sandbox.mailbox, sandbox.root)
        return ran, report

    async def _prepared(self) -> Prepared:
        preparer = await self._job.shared(preparer_of)
        if not self._has_turn:
            await self._exits.enter_async_context(preparer.turn())
            self._has_turn = True
        self._job.checkpoint()
        return await preparer.prepared(self._commit, self._setup)

    async def _files_id(self) -> str:
        self._files = self._files or await self._tree.place.home.tree_of(self._commit)
        return self._files


@asynccontextmanager
async def open_check_runner(
    job: Job, tree: Tree, commit: str, setup: str
) -> AsyncIterator[CheckRunner]:
    """Nothing is checked out until a check runs. A job can use one runner at a time."""
    async with AsyncExitStack() as exits:
        yield CheckRunner(job, tree, commit, setup, exits)


def not_run(check: Check, why: str = "", *, waived: bool = False) -> CheckResult:
    return CheckResult(
        check.name, check.id, False, why, origin=check.origin, skipped=not waived, waived=waived
    )


def _at_once(job: Job) -> int:
    """Without overlays checks share one folder, and an opened port or path is shared too."""
    if not overlays_work(job.settings, job.workspace.state):
        return 1
    return job.settings.project.parallel_checks or (
        (os.cpu_count() or 1) + 1 if runs.is_sealed_off(job) else 1
    )


def _with_trouble(result: CheckResult, trouble: Ran | None) -> CheckResult:
    if trouble is None:
        return result
    output = f"{SETUP_FAILED}: {_account(trouble)}\n{result.output}".rstrip()
    return replace(result, output=output, setup_failed=True, refused=" ".join(trouble.refused))


def _account(ran: Ran) -> str:
    end = f"[timed out after {ran.seconds:.0f} s]" if ran.timed_out else f"[exit {ran.code}]"
    refused = f"[the sandbox refused {', '.join(ran.refused)}]\n" * bool(ran.refused and not ran.ok)
    return f"{clip(plain(ran.output), OUTPUT_LIMIT).rstrip()}\n{refused}{end}".lstrip("\n")
