"""A check that has both failed and passed on a commit stays flaky there, however often it runs."""

from dataclasses import replace
from hashlib import sha256

from handrail.core.engine.job import Job
from handrail.core.journal.records import CheckResult
from handrail.core.journal.state import Key

_FLIPPED = Key[bool]("flipped/", False)  # by check and commit
_PASSED = Key[bool | None]("passed/", None)  # by those, and by what else a result depends on

_NOTE = "[it has both failed and passed on this commit]"


async def in_view_of_earlier_runs(
    job: Job, commit: str, setup: str, result: CheckResult
) -> CheckResult:
    """Remember a result, and mark it as flaky if it is not the only one on this commit."""
    if result.waived or result.skipped or result.setup_failed or result.timed_out:
        return result
    where = f"{result.id}/{commit}"
    # A retry may follow a repair of the machine or the settings, after which a pass is no flip.
    conditions = sha256(f"{job.card.generation}\0{setup}".encode(errors="replace")).hexdigest()[:8]
    last, flipped = _PASSED.of(f"{where}/{conditions}"), _FLIPPED.of(where)
    if not (result.flaky or job.state(flipped) or job.state(last) not in (None, result.passed)):
        await job.set_state(last, result.passed)
        return result
    await job.set_state(flipped, True)
    output = result.output if result.flaky else f"{result.output}\n{_NOTE}"
    return replace(result, passed=False, flaky=True, output=output)
