"""The agent that writes a package."""

import json
from functools import partial

from handrail.core.agent.agent import Agent, Final
from handrail.core.base.prompt import prompt, sections
from handrail.core.engine.job import Job
from handrail.core.jobs.package.clean_room import CleanRoom
from handrail.core.jobs.package.pack import OVERVIEW, SCENARIOS, SURFACE
from handrail.core.jobs.package.testing import NO_TESTS
from handrail.core.jobs.package.tools import package_tools, spec_tool
from handrail.core.jobs.package.verdict import judge
from handrail.core.journal.events import Nudged
from handrail.core.journal.records import facts
from handrail.core.model.client import window_for
from handrail.core.model.tokens import BYTES_PER_TOKEN
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.settings.schema import Budget

ROLE = "packager"
SPECIFICATION_SHARE = 0.4  # of the window; the rest is for the code

_FIRST = (SURFACE, OVERVIEW, "03-behavior-spec", SCENARIOS)
_WRITE_TESTS = f"{NO_TESTS} Write one for each scenario in {SCENARIOS}."


async def packager(room: CleanRoom, sandbox: Sandbox) -> Agent:
    job, pack, settings = room.job, room.pack, room.job.settings.package
    window = min(await window_for(job, ROLE), settings.context_window)
    documents = {name: _compact(text) for name, text in pack.documents.items()}
    shown = _fitting(documents, int(window * SPECIFICATION_SHARE * BYTES_PER_TOKEN))
    unshown = ", ".join(name for name in documents if name not in shown)
    source, found = await room.inspect()
    order = (
        f"Write the package {pack.name} {pack.version}".rstrip()
        + f" in {room.language.name}, under the licence {job.card.params['license']}."
    )
    earlier = [", ".join(source.files), found.completeness(), found.imports()]
    notes = {
        "more-of-the-specification": unshown and f"Read these with read_spec: {unshown}",
        "files-that-you-wrote-earlier": "\n".join(earlier) if source.files else "",
    }
    return Agent(
        ROLE,
        ROLE,
        prompt(__package__, ROLE, layout=room.language.layout, iterations=settings.iterations),
        f"{order}\n\n{sections(shown | notes)}",
        package_tools(room, sandbox) + [spec_tool(documents)] * bool(unshown),
        review=partial(_review, room),
        limits=Budget(settings.iterations, settings.tokens, minutes=settings.minutes),
        context_window=settings.context_window,
        parallel=False,
    )


async def go_on_writing(job: Job) -> None:
    job.round = len(job.journal.rounds(job.id)) + 1
    await job.progress(phase="write", phases=["write", "test"])


async def _review(room: CleanRoom, final: Final) -> str | None:
    verdict = await judge(room)
    objection = verdict.objection and f"The package is not finished.\n\n{verdict.objection}"
    nudges = [each.text for each in facts(final.transcript, Nudged)]
    has_none = verdict.tests.skipped and verdict.tests.exit_code == 0
    if has_none and room.pack.has_scenarios and _WRITE_TESTS not in nudges:
        objection = _WRITE_TESTS
    if objection:
        await go_on_writing(room.job)
    return objection or None


def _compact(text: str) -> str:
    """Indentation is a third of the tokens of a JSON document."""
    try:
        return json.dumps(json.loads(text), ensure_ascii=False, separators=(",", ":"))
    except (ValueError, RecursionError):  # Prose, and comments in JSON, are for the agent too.
        return text


def _fitting(documents: dict[str, str], room: int) -> dict[str, str]:
    chosen = set()
    for name in dict.fromkeys([*_FIRST, *documents]):
        if name in documents and (size := len(documents[name].encode())) <= room:
            chosen.add(name)
            room -= size
    return {name: text for name, text in documents.items() if name in chosen}
