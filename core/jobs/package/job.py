"""A package card: a specification pack in, a checked and licensed package out.

Its params are `spec` (a path), `language`, `license`, `holder` and `output` (a path, or "").
"""

import asyncio
import json
import time
from dataclasses import asdict
from pathlib import Path

from handrail.core.agent.agent import Final
from handrail.core.base.errors import GaveUp, Refused
from handrail.core.base.record import Json
from handrail.core.base.text import clip, count, write_text
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.git.tree import card_folder
from handrail.core.jobs.package.audit import AUDIT_FILE, audit
from handrail.core.jobs.package.clean_room import CleanRoom, require_vacant
from handrail.core.jobs.package.languages.catalog import choose_language
from handrail.core.jobs.package.license import LICENSE_FILE, license_text
from handrail.core.jobs.package.pack import Pack, read_pack
from handrail.core.jobs.package.packager import ROLE, go_on_writing, packager
from handrail.core.jobs.package.source import read_source
from handrail.core.jobs.package.verdict import Verdict, judge
from handrail.core.journal.records import Outcome
from handrail.core.journal.state import RESULT, Result
from handrail.core.journal.transaction import Transaction
from handrail.core.outside.access import check_job_roles
from handrail.core.outside.driver import drive
from handrail.core.sandbox.sandbox import open_sandbox

SUMMARY_CHARACTERS = 6_000


async def package(job: Job) -> Conclusion:
    room = await job.shared(_open_room)
    await go_on_writing(job)
    async with open_sandbox(job, room.folder, network=False) as sandbox:
        final = await drive(job, await packager(room, sandbox))
    verdict = await judge(room)
    files = await _hand_over(room, verdict, final)
    outcome = Outcome.PASSED if verdict.passed else Outcome.FAILED
    return Conclusion(outcome, _summary(verdict, final, files))


async def _prepare(job: Job) -> None:
    await check_job_roles(job, ROLE)
    await job.shared(_open_room)


async def _open_room(job: Job) -> CleanRoom:
    params = job.card.params
    pack = Pack(**await job.step("pack", _read_pack))
    language = choose_language(params["language"])
    own = await card_folder(job)
    folder = job.card.workdir
    if folder is None:
        output = job.workspace.root / params["output"] if params["output"] else own
        folder = (output / pack.name).resolve()
        try:
            await job.write(_claim, job.id, folder)
        except Refused as error:
            raise GaveUp(str(error)) from error
    folder.mkdir(parents=True, exist_ok=True)
    return CleanRoom(job, pack, language, folder)


async def _read_pack(job: Job) -> Json:
    pack = await asyncio.to_thread(read_pack, job.workspace.root / job.card.params["spec"])
    for warning in pack.warnings:
        await job.notice(warning, "warning")
    return asdict(pack)


def _claim(tx: Transaction, card: str, folder: Path) -> None:
    require_vacant(tx, folder)
    tx.update(card, workdir=folder)


async def _hand_over(room: CleanRoom, verdict: Verdict, final: Final) -> list[str]:
    """Add the licence, record the audit, and return the files that the package has."""
    job, params = room.job, room.job.card.params
    if verdict.source.files:
        holder = params["holder"] or f"The {room.pack.name} authors"
        text = license_text(params["license"], time.localtime().tm_year, holder)
        path = room.folder / LICENSE_FILE
        # Where letter case does not count, a module named `license` takes the name too.
        write_text(path.with_suffix(".txt") if path.is_dir() else path, text)
    output = await asyncio.to_thread(read_source, room.pack.name, room.folder)
    record = audit(room, output, verdict, final)
    write_text(await card_folder(job) / AUDIT_FILE, json.dumps(record, indent=2) + "\n")
    await job.set_state(RESULT, Result(files=list(output.files), audit=record))
    return list(output.files)


def _summary(verdict: Verdict, final: Final, files: list[str]) -> str:
    size = f"{verdict.inspection.coverage} in {count(len(files), 'file')}"
    ended = f"The packager {final.why}."
    if not verdict.passed:
        return clip(f"{size}. {ended}\n\n{verdict.objection}", SUMMARY_CHARACTERS)
    tests = verdict.tests.output if verdict.tests.skipped else "The tests pass."
    return f"{size}. {tests} {ended}"


KIND = JobKind(package, _prepare)
