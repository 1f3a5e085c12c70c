"""The checks that a card must hold whatever its kind, and the doubts that amending them raises."""

from handrail.core.board import amendments
from handrail.core.board.evidence import Check, waivers
from handrail.core.engine.job import Job
from handrail.core.journal.records import Doubt, DoubtKind
from handrail.core.proof import edits
from handrail.core.proof.checks import planned_checks, project_checks, sealed_checks


def card_checks(job: Job) -> list[Check]:
    """The person's, open, sealed and planned, and those that a review handed in, as amended."""
    found = [*project_checks(job), *sealed_checks(job), *planned_checks(job)]
    found += amendments.handed_in(job.journal, job.id)
    return amendments.amended(job.journal, job.id, found)


def amendment_doubts(job: Job) -> list[Doubt]:
    waived = waivers(job.journal, job.id)
    return [
        Doubt(
            DoubtKind.CHECK_AMENDED,
            amendments.summary(each),
            f"{_change(each)}\n\nThe reviewer: {each.ruling}",
            subjects=(each.check.id,),
            reason=each.reason,
            evidence=f"{each.check.id} {each.replacement.id if each.replacement else ''}",
        )
        for each in amendments.in_force(job.journal, job.id).values()
        if each.check.id not in waived
    ]


def _change(amendment: amendments.Amendment) -> str:
    new = amendment.replacement.script if amendment.replacement else ""
    return edits.diff(amendment.check.name, amendment.check.script, new)
