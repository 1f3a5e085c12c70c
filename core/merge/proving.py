"""Holds a merge to the rule that the card's own rounds were held to."""

from collections.abc import Sequence
from dataclasses import replace

from handrail.core.base.errors import Refused
from handrail.core.board import doubts
from handrail.core.engine.job import Job
from handrail.core.git.lineage import forebears
from handrail.core.git.target import Target
from handrail.core.journal.records import Doubt


async def inherited_doubts(job: Job, tip: str, target: Target) -> list[Doubt]:
    """Those of the earlier cards whose work the merge would bring along."""
    found: list[Doubt] = []
    for card in forebears(job.journal, job.card)[1:]:
        for result in reversed(job.journal.rounds(card.id)):
            if result.commit and await target.home.holds(tip, result.commit):
                theirs = () if await target.holds(result.commit) else result.doubts
                found += [replace(d, card=card.id, title=f"{card.id}: {d.title}") for d in theirs]
                break
    return doubts.answered(job.journal, job.id, found)


def unsettled(job: Job, found: Sequence[Doubt]) -> list[Doubt]:
    """Less those about tests whose change the person accepted on a card that this one follows."""
    earlier = forebears(job.journal, job.card)[1:]
    accepted = {name for card in earlier for name in doubts.accepted_subjects(job.journal, card.id)}
    return [each for each in found if not (each.subjects and accepted.issuperset(each.subjects))]


async def refuse_in_doubt(
    job: Job, found: Sequence[Doubt], not_done: str = "Nothing was merged."
) -> None:
    """Put what the merge has found on the card, and stop if any of the card's doubts is open."""
    await job.write(doubts.note_at_merge, job.id, found)
    if waiting := doubts.open_doubts(job.journal, job.id):
        raise Refused(
            f"{job.id} has {doubts.listed(waiting)}.\n{not_done} "
            f"`handrail show {job.id}` has the evidence; `handrail accept {job.id}` accepts it."
        )
