"""The job of a `hand` card: one run of a Hand."""

from dataclasses import asdict

from handrail.core.base.errors import GaveUp, HandrailError, JournalError, Parked
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.journal.events import Progressed
from handrail.core.journal.records import Outcome
from handrail.core.journal.state import RESULT, Result
from handrail.core.journal.transaction import Transaction
from handrail.core.outside.access import check_job_roles
from handrail.hands import briefing, cards, choices, runs
from handrail.hands.catalog import Catalog
from handrail.hands.custodian.work import keep_order
from handrail.hands.delivery import deliver, rehearse
from handrail.hands.gates import Rejected, hold_delivery, hold_start
from handrail.hands.hand import Hand, HandFiles
from handrail.hands.manifest import parse_hand
from handrail.hands.readiness import assess
from handrail.hands.run_folder import open_run_folder
from handrail.hands.work import work


async def run_hand(job: Job) -> Conclusion:
    hand = await job.shared(_hand)
    try:
        await hold_start(job, hand)
        reply = await job.step("work", keep_order if hand.is_custodian else work, hand)
        made = await job.step("clear", _clear, hand)
        if "failure" in reply:
            return Conclusion(Outcome.FAILED, reply["failure"])
        summary = await _hand_over(job, hand, reply["output"], made["files"])
    except Rejected as refusal:
        return Conclusion(Outcome.CANCELLED, str(refusal))
    return Conclusion(Outcome.FINISHED, clip(summary, runs.SUMMARY_LIMIT), made["to_merge"])


async def prepare(job: Job) -> None:
    hand = await job.shared(_hand)
    # Only a retry or a reassignment can bring a second run this far.
    for other in cards.unfinished(job.journal, hand.name):
        if other.run and job.run and other.run < job.run:
            raise Parked(
                f"{hand.name} is at work on {other.id}, and a Hand never overlaps itself. "
                "Resume this card when that one has ended."
            )
    if not job.journal.steps(job.id, job.key("work")):
        await check_job_roles(job, briefing.ROLE, model=hand.model)


async def _hand(job: Job) -> Hand:
    loaded = await job.step("load", _load)
    return choices.with_choices(parse_hand(HandFiles(**loaded["source"])), loaded["choices"])


async def _load(job: Job) -> Json:
    workspace = job.workspace
    try:
        entry = Catalog(workspace).find(job.card.params.get("hand", ""))
        hand = choices.configured(job.journal, entry)
        ready = assess(hand, workspace, job.settings, None, trusted=entry.trusted(workspace))
    except JournalError:
        raise
    except HandrailError as error:
        raise GaveUp(str(error)) from error
    if ready.problems:
        raise GaveUp(ready.refusal(hand.name))
    await job.write(Transaction.update, job.id, params=job.card.params | {"hand": hand.name})
    return {
        "source": asdict(hand.source),
        "choices": choices.chosen(job.journal, hand.name),
        "brought_work": bool(job.card.branch),
    }


async def _clear(job: Job, hand: Hand) -> Json:
    wanted = hand.output.branch and not runs.is_dry(job.card)
    keep = wanted or (await job.step("load", _load))["brought_work"]
    run_folder = await open_run_folder(job, hand)
    files = await run_folder.clear(job.card.title, keep=keep)
    return {"files": files, "to_merge": bool(run_folder.tree and files)}


async def _hand_over(job: Job, hand: Hand, output: str, files: list[str]) -> str:
    """Get the output past its gates and to where it goes. Returns the card's summary."""
    await job.write(_record, job.id, hand, output, files)
    if not output:
        return "Nothing to report."
    if runs.is_dry(job.card):
        return "\n\n".join([output, *rehearse(job, hand)])
    if hand.output.targets or hand.gates_on("delivery"):
        await job.progress(phase="deliver")
    output = await hold_delivery(job, hand, output)
    await job.write(_record, job.id, hand, output, files)
    await job.step("tell", _tell_subject, hand, output)
    await job.write(_record, job.id, hand, output, files + await deliver(job, hand, output))
    return output


def _record(tx: Transaction, card: str, hand: Hand, output: str, files: list[str]) -> None:
    result = Result(hand=hand.name, output=output, format=hand.output.format, files=files)
    tx.set_state(card, RESULT, result)


async def _tell_subject(job: Job, hand: Hand, output: str) -> None:
    """What a Hand says about a card belongs in that card's log."""
    if subject := briefing.subject_of(job):
        text = f"{hand.name} ({job.id}): {clip(output, runs.SUMMARY_LIMIT)}"
        await job.write(Transaction.emit, subject.id, Progressed(text=text, hand=hand.name))


KIND = JobKind(run_hand, prepare)
