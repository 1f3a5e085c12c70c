"""Looks behind the exit codes of a round's checks: what they prove, and what is in doubt."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from handrail.core.base.errors import HandrailError
from handrail.core.base.prompt import prompt
from handrail.core.base.text import clip
from handrail.core.board.doubts import MENDABLE, answered, describe
from handrail.core.board.evidence import all_hold
from handrail.core.engine.job import Job
from handrail.core.git.tree import Tree
from handrail.core.journal.records import CheckResult, Doubt, DoubtKind, Round
from handrail.core.proof.checks import project_checks
from handrail.core.proof.testing.cross_check import Findings, cross_check
from handrail.core.settings.load import read_settings

REASON_LIMIT = 2_000
MOST_NAMED = 500


async def examine(
    job: Job,
    tree: Tree,
    result: Round,
    *,
    said: str = "",
    doubts: Sequence[Doubt] = (),
    merged_into: str = "",
    milestones: Sequence[Round] = (),
) -> Round:
    """Fill in the doubts of a round that has its checks, and what it is proved by.

    `said` is the agent's account of the work, and `doubts` are those that the job itself raises.
    The tests of `milestones`, the rounds that passed earlier ones, count as the base's do.
    """
    warns = job.settings.proof.doubts == "warn"
    # Where no doubt holds anything back, a flaky check has to fail.
    checks = [replace(c, excused=True) if c.flaky and not warns else c for c in result.checks]
    base = merged_into or starting_point(job)
    found = await cross_check(job, tree, base, result.commit, checks, prove=not merged_into)
    for commit in _commits_to_compare(milestones) if all_hold(found.results) else ():
        found = await _also_against(job, tree, commit, result.commit, found, milestones)
    own = [*found.doubts, *_flaky(checks), *_untrusted(job)]
    own = [replace(each, reason=clip(said, REASON_LIMIT)) for each in own]
    raised = [replace(each, warning=warns) for each in (*own, *doubts)]
    return replace(
        result,
        checks=tuple(found.results),
        doubts=tuple(answered(job.journal, job.id, raised)),
        proved_by=tuple(found.proved_by[:MOST_NAMED]),
    )


def _commits_to_compare(milestones: Sequence[Round]) -> list[str]:
    """The last one's, and those that it is in doubt against, so that no doubt is outgrown."""
    if not milestones:
        return []
    doubted = [each.since for each in milestones[-1].doubts if each.since]
    return [*dict.fromkeys([*doubted, milestones[-1].commit])]


async def _also_against(
    job: Job, tree: Tree, old: str, commit: str, found: Findings, milestones: Sequence[Round]
) -> Findings:
    held = {c.id for each in milestones if each.commit == old for c in each.checks if c.passed}
    checks = [each for each in found.results if each.passed and each.id in held]
    more = await cross_check(job, tree, old, commit, checks, prove=False)
    told = {name for each in found.doubts for name in each.subjects}
    new = [replace(each, since=old) for each in more.doubts if not told.issuperset(each.subjects)]
    doubted = {each.id: each for each in more.results if each.doubted}
    results = [doubted.get(each.id, each) for each in found.results]
    return Findings(results, [*found.doubts, *new], found.proved_by)


def starting_point(job: Job) -> str:
    """The commit that a card's work is compared with. A fork answers for its source's work too."""
    card = job.card
    base = card.base
    while source := job.journal.find_card(card.params.get("source", "")):
        forked = [each.base for each in job.journal.rounds(source.id) if each.commit == base]
        card, base = source, next(filter(None, forked), base)
    return base


def mendable(result: Round) -> list[Doubt]:
    return [each for each in result.doubts if each.is_open and each.kind in MENDABLE]


def objection_to(result: Round) -> str:
    """What an agent is sent back with, once, for its doubts."""
    return f"{prompt(__package__, 'doubted')}\n\n{describe(mendable(result))}"


def _flaky(checks: Sequence[CheckResult]) -> list[Doubt]:
    return [
        Doubt(
            DoubtKind.FLAKY,
            f"`{each.name}` both failed and passed on the same files",
            "" if each.sealed else each.output,
            subjects=(each.name,),
            evidence=each.id,
        )
        for each in checks
        if each.flaky and not each.waived
    ]


def _untrusted(job: Job) -> list[Doubt]:
    ran = {each.script for each in project_checks(job)}
    held = []
    with suppress(HandrailError):  # A file that is being edited stops no card.
        held = [each for each in read_settings(job.workspace).untrusted_checks if each not in ran]
    title = "the checks in handrail.toml did not run, because the file is not trusted"
    detail = "\n".join([*held, "", "If they are yours, run `handrail trust`."])
    return [Doubt(DoubtKind.CHECKS_NOT_TRUSTED, title, detail, tuple(held))] if held else []
