"""Keeps how a check went on a commit's files, so that the same question is not run twice."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from handrail.core.base.redaction import mask
from handrail.core.base.text import write_text
from handrail.core.board.evidence import Check
from handrail.core.engine.job import Job
from handrail.core.journal.records import CheckResult
from handrail.core.journal.state import ENVIRONMENT_TRIES
from handrail.core.proof.environments.recipe import CARD_INSTALL
from handrail.core.proof.testing.report import FAILED, Report
from handrail.core.sandbox.status import sandbox_status

FRESH_SECONDS = 12 * 3600  # The machine changes too, in ways that no key holds.
NOT_STARTED = (126, 127)  # the shell's exit codes


@dataclass(frozen=True)
class Run:
    result: CheckResult
    report: Report = field(default_factory=Report)

    def failed_beyond(self, other: "Run") -> set[str]:
        return self.report.named(FAILED) - other.report.named(FAILED)


def is_sealed_off(job: Job) -> bool:
    """Whether a check can neither see nor change anything outside its own sandbox."""
    opened = job.settings.sandbox
    return sandbox_status(job.settings).works and not (opened.ports or opened.write)


def recall(job: Job, files: str, setup: str, check: Check) -> Run | None:
    """`files` is the id of a commit's tree."""
    path = _path(job, files, setup, check)
    with suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads(path.read_bytes())
        own = stored["run"] == [job.id, job.generation, job.state(ENVIRONMENT_TRIES)]
        result = replace(CheckResult(**stored["result"]), name=check.name, origin=check.origin)
        # A failure with no test to show for it may be the machine's, and mended by now.
        telling = result.passed or stored["report"]["outcomes"]
        if own or (telling and time.time() - path.stat().st_mtime < FRESH_SECONDS):
            return Run(result, Report(**stored["report"]))
    return None


def keep(job: Job, files: str, setup: str, check: Check, run: Run) -> None:
    if not (run.result.skipped or run.result.setup_failed):
        stored = asdict(run) | {"run": [job.id, job.generation, job.state(ENVIRONMENT_TRIES)]}
        with suppress(OSError):  # It can be run again.
            write_text(_path(job, files, setup, check), json.dumps(mask(stored)), mode=0o600)


def forget_old(folder: Path, seconds: float) -> None:
    for path in (folder / "runs").glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime >= seconds:
                path.unlink()


def _path(job: Job, files: str, setup: str, check: Check) -> Path:
    project, opened = job.settings.project, job.settings.sandbox
    shared = is_sealed_off(job) and not (opened.read or opened.variables or project.copy)
    facts = [
        *(files, setup, check.id, check.strict, job.state(CARD_INSTALL), os.environ.get("PATH")),
        *(project.setup, project.check_timeout, job.settings.proof.junit, asdict(opened)),
        None if shared else [job.id, job.generation, job.state(ENVIRONMENT_TRIES)],
    ]
    return job.workspace.state / "runs" / sha256(json.dumps(facts).encode()).hexdigest()[:24]
