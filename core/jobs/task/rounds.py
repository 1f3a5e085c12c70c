"""What happens each time the worker says that it has finished. Each time is a round."""

from dataclasses import asdict, replace

from handrail.core.agent.agent import Final, Reason
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.board.commit_messages import BODY_LIMIT, subject_of
from handrail.core.board.evidence import describe_failures
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree, markers_left
from handrail.core.jobs import commit_message
from handrail.core.jobs.task.review import is_refused_for_good, review_once
from handrail.core.journal.reader import read_round
from handrail.core.journal.records import Round
from handrail.core.journal.transaction import Transaction
from handrail.core.proof.card_checks import amendment_doubts, card_checks
from handrail.core.proof.checks import changed_tests, next_round, run_baseline, run_checks
from handrail.core.proof.examination import examine, mendable, objection_to
from handrail.core.proof.verdict import decide
from handrail.core.tools.kanban import record_completion


async def judge_round(job: Job, first: int, final: Final) -> str | None:
    """What the worker is sent back with, if anything. `first` is the first round of this work."""
    name = f"attempt/{final.transcript[-1].id}"
    begun = read_round(await job.step(f"{name}/commit", _begin, final))
    return await _judge(job, first, final, name, begun)


async def _judge(job: Job, first: int, final: Final, name: str, begun: Round) -> str | None:
    said = commit_message.split(final.text)[0]
    result = read_round(await job.step(f"{name}/checks", _check, begun, said))
    job.round = result.number
    earlier = [r for r in job.journal.rounds(job.id) if first <= r.number < result.number]
    if is_failure(result):
        failed = 1 + sum(map(is_failure, earlier))
        objection = _complaint(result) if failed < job.settings.board.check_attempts else None
    elif mendable(result) and not any(mendable(r) for r in earlier if not is_failure(r)):
        objection = objection_to(result)
    else:
        objection = await review_once(job, result, said)
        if is_refused_for_good(job, result):
            return None
        if not objection and (again := await job.step(f"{name}/again", _begin_again, result)):
            return await _judge(job, first, final, f"{name}/again", read_round(again))
    if objection:
        job.round += 1
        await job.progress(phase="work")
    return objection


async def commit_work(job: Job, summary: str) -> str:
    tree = await job.shared(card_tree)
    said, message = await commit_message.take(job, summary)
    commit = await tree.commit(message or f"{subject_of(job.card)}\n\n{clip(said, BODY_LIMIT)}")
    await tree.measure(commit)
    return commit


async def _begin(job: Job, final: Final) -> Json:
    if final.reason is Reason.REPLIED:
        await job.write(record_completion, job.id, final.text)
    return await _begin_round(job, await commit_work(job, final.text))


async def _begin_again(job: Job, result: Round) -> Json | None:
    """Another round on the same commit, if a check was added since this one began."""
    added = {each.id for each in card_checks(job)} - {each.id for each in result.checks}
    return await _begin_round(job, result.commit) if added else None


async def _begin_round(job: Job, commit: str) -> Json:
    tree, number = await job.shared(card_tree), await next_round(job)
    await tree.set_ref(f"round/{number}", commit)
    tests = await changed_tests(tree, job.card.base, commit)
    return asdict(Round(number, commit, False, start=job.card.base, changed_tests=tuple(tests)))


async def _check(job: Job, begun: Round, said: str) -> Json:
    tree, checks = await job.shared(card_tree), card_checks(job)
    if unresolved := await tree.unresolved():
        result = replace(begun, reason=markers_left(unresolved))
    else:
        await job.progress(phase="checks" if checks else "work")
        await run_baseline(job, tree, begun.start, checks)
        results = await run_checks(job, tree, begun.commit, checks)
        result = replace(begun, checks=tuple(results))
        result = await examine(job, tree, result, said=said, doubts=amendment_doubts(job))
        result = decide(result, changed=bool(await tree.changes(begun.start, begun.commit)))
        if failed := ", ".join(each.name for each in result.checks if not each.holds):
            result = replace(result, reason=f"{result.reason}: {failed}")
    await job.write(Transaction.add_round, job.id, result)
    return asdict(result)


def is_failure(result: Round) -> bool:
    return not (result.passed or result.unchecked)


def _complaint(result: Round) -> str:
    return (
        f"Your work is not accepted yet: {result.reason}. Fix the cause, then finish again. "
        "If it cannot be done honestly, call dispute_check or kanban_block.\n\n"
        f"{describe_failures(result.checks)}"
    ).strip()
