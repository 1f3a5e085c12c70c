"""What a task's worker is asked for, whether it is to plan or to work."""

from handrail.core.base.markdown import fenced
from handrail.core.base.text import clip
from handrail.core.engine.job import Job
from handrail.core.journal.state import PLAN
from handrail.core.proof.card_checks import card_checks
from handrail.core.proof.check_blocks import written_out

SUMMARY_LIMIT = 2_000


def request(job: Job) -> dict[str, str]:
    """As named parts."""
    card, checks, plan = job.card, card_checks(job), job.state(PLAN)
    parents = [
        f"{parent.id}, {parent.title}:\n{clip(parent.summary, SUMMARY_LIMIT)}"
        for parent in job.journal.parents(card.id)
    ]
    # The title of an issue is a stranger's, and is marked as that in the prompt.
    says_it_all = card.body.startswith(card.title[:-1]) or "issue" in card.params
    return {
        "task": card.body if says_it_all else f"{card.title}\n\n{card.body}",
        "approved_plan": plan["text"] if plan else "",
        "checks_that_must_hold": "\n".join(
            fenced(each.script) if each.origin == "project" else written_out(each)
            for each in checks
            if not each.sealed
        ),
        "sealed_checks": "\n".join(f"- {each.name}" for each in checks if each.sealed),
        "work_of_the_cards_before_this_one": "\n\n".join(parents),
    }
