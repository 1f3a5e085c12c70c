"""A new set-up that makes a failed check hold, with no work, is an amendment of that check."""

from handrail.core.base.text import clip
from handrail.core.board import amendments
from handrail.core.board.amendments import Amendment
from handrail.core.board.evidence import Check, forked_round, line_of_rounds
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs.build.contract import read_contract
from handrail.core.jobs.build.round_checks import lasting_checks, round_setup
from handrail.core.jobs.disputes import REASON_LIMIT
from handrail.core.proof.check_runner import open_check_runner
from handrail.core.proof.checks import HELD_BEFORE


def proposed_setup(job: Job, proposal: str) -> str:
    """The set-up that would run under a proposal."""
    given = read_contract(proposal).setup
    refused = amendments.refused_setups(job.journal, job.id)
    return given if given and given not in refused else round_setup(job)


async def eased_by_setup(job: Job, proposal: str) -> list[str]:
    """The checks that failed on a commit, and that the proposed set-up makes hold on that one."""
    if (setup := proposed_setup(job, proposal)) == round_setup(job):
        return []
    # It may keep the trick of an earlier one, which has hidden the failure since.
    changes = {job.round, *(each.round for each in amendments.of_setups(job.journal, job.id))}
    lasting = lasting_checks(job)
    ids = {each.id for each in lasting}
    failures = {each for number in changes for each in _last_failures(job, ids, number)}
    tree, eased = await job.shared(card_tree), list[str]()
    for commit in sorted({commit for commit, _ in failures}):
        failed = [each for each in lasting if (commit, each.id) in failures]
        async with open_check_runner(job, tree, commit, setup) as runner:
            eased += [each.name for each in failed if (await runner.run(each)).passed]
    return list(dict.fromkeys(eased))


def _last_failures(job: Job, lasting: set[str], before: int) -> list[tuple[str, str]]:
    """The commit and the id of each `lasting` check that failed, in the last round that failed any.

    Before the first round, those are the base and the checks that were not seen to hold on it.
    """
    line = [each for each in line_of_rounds(job.journal, job.id) if each.number < before]
    rounds = [*filter(None, [*reversed(line), forked_round(job.journal, job.id)])]
    if not rounds:
        return [(job.card.base, key) for key in lasting if not job.state(HELD_BEFORE.of(key))]
    for past in rounds:
        ran = [c for c in past.checks if not (c.skipped or c.setup_failed)]
        if failed := [(past.commit, c.id) for c in ran if not c.passed and c.id in lasting]:
            return failed
    return []


async def amend_setup(job: Job, proposal: str, eased: list[str], ruling: str) -> None:
    old, new = (
        Check(", ".join(eased), script, amendments.SETUP)
        for script in (round_setup(job), proposed_setup(job, proposal))
    )
    made = Amendment(old, new, "proposer", "", clip(ruling, REASON_LIMIT), job.round)
    await job.write(amendments.amend, job.id, made)
