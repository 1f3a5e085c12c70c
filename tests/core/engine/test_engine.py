import asyncio
import threading
from contextlib import suppress

import pytest

from handrail.core.base.errors import GaveUp, HandrailError, Parked, Refused, TimedOut
from handrail.core.board import commands
from handrail.core.engine.engine import Assembly
from handrail.core.engine.job import Conclusion, JobKind
from handrail.core.journal.records import Hold, Outcome, Question, RunEnd, Status
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import BoardSettings, Settings
from tests.support.waiting import until, wait_for

DONE = Conclusion(Outcome.FINISHED, "done")


def assembly(work, *, slots=3, handlers=None, **kind):
    settings = Settings(board=BoardSettings(max_running=slots, retry_delay=0.01))
    return Assembly(lambda kept: settings, {"task": lambda: JobKind(work, **kind)}, handlers or {})


def add(journal, body="Do it", **options):
    return journal.transact(commands.create, "tester", "task", body, {}, **options).id


def reaches(journal, card, status):
    wait_for(lambda: journal.card(card).status is status)
    return journal.card(card)


def run_until_idle(start_engine, parts):
    thread = start_engine(parts)
    thread.end_when_idle()
    thread.join()


def ends(journal, card):
    return [run.outcome for run in journal.runs(card)]


async def asking(job):
    approval = await job.ask("push", Question("tool", "run_bash", "git push"))
    return Conclusion(Outcome.FINISHED, f"{approval.decision} {approval.answer}".strip())


def test_cards_run_by_priority_and_after_their_parents(journal, start_engine):
    order = []

    async def work(job):
        order.append(job.card.body)
        return DONE

    parent = add(journal, "parent")
    add(journal, "child", after=[parent], priority=9)
    add(journal, "urgent", priority=5)
    add(journal, "parked", queue=True)
    run_until_idle(start_engine, assembly(work, slots=1))
    assert order == ["urgent", "parent", "child"]


def test_a_waiting_card_gives_up_its_slot_and_goes_on_in_the_same_run(journal, start_engine):
    async def work(job):
        return await asking(job) if job.card.body == "asks" else DONE

    first, second = add(journal, "asks"), add(journal)
    start_engine(assembly(work, slots=1))
    reaches(journal, second, Status.DONE)
    assert journal.card(first).hold is Hold.APPROVAL
    journal.transact(commands.reject, "ada", first, "not yet")
    assert reaches(journal, first, Status.DONE).summary == "rejected not yet"
    assert ends(journal, first) == [RunEnd.COMPLETED]


def test_an_approval_outlives_its_engine_and_the_first_answer_wins(journal, start_engine):
    card = add(journal)
    run_until_idle(start_engine, assembly(asking))
    [approval] = journal.open_approvals()
    journal.transact(commands.approve, "first", approval.id)
    with pytest.raises(Refused, match="already approved by first"):
        journal.transact(commands.reject, "second", approval.id)
    run_until_idle(start_engine, assembly(asking))
    assert journal.card(card).summary == "approved"
    assert ends(journal, card) == [RunEnd.COMPLETED]


def test_a_countdown_keeps_the_engine_alive_and_is_waited_out(journal, start_engine):
    async def work(job):
        approval = await job.ask("g", Question("gate", "publish", "post", auto_approve_after=0.3))
        assert approval.decided_at >= approval.asked_at + 0.3
        return Conclusion(Outcome.FINISHED, approval.actor)

    card = add(journal)
    run_until_idle(start_engine, assembly(work))
    assert journal.card(card).summary == "countdown"


def test_pause_cuts_a_step_and_resume_repeats_only_that_one(journal, start_engine):
    done = []

    async def note(job, name):
        done.append(name)
        if done == ["one", "two"]:
            await asyncio.Event().wait()

    async def work(job):
        await job.step("one", note, "one")
        await job.step("two", note, "two")
        return DONE

    card = add(journal)
    start_engine(assembly(work))
    wait_for(lambda: len(done) == 2)
    journal.transact(commands.pause, "ada", card)
    journal.transact(commands.resume, "ada", card)
    reaches(journal, card, Status.DONE)
    assert done == ["one", "two", "two"]
    assert ends(journal, card) == [RunEnd.BLOCKED, RunEnd.COMPLETED]


def test_cancel_withdraws_the_open_approval_and_retry_asks_afresh(journal, start_engine):
    card = add(journal)
    start_engine(assembly(asking))
    [first] = wait_for(journal.open_approvals)
    assert journal.transact(commands.cancel, "ada", card).outcome is Outcome.CANCELLED
    assert journal.open_approvals() == []
    journal.transact(commands.retry, "ada", card)
    [second] = wait_for(journal.open_approvals)
    assert second.id != first.id


@pytest.mark.parametrize(
    ("error", "status", "runs"),
    [
        (Parked("no credit"), Status.BLOCKED, [RunEnd.BLOCKED]),
        (GaveUp("no spec"), Status.REVIEW, [RunEnd.GAVE_UP]),
        (TimedOut("too slow"), Status.REVIEW, [RunEnd.TIMED_OUT]),
        (ZeroDivisionError("oops"), Status.BLOCKED, [RunEnd.CRASHED] * 3),
    ],
)
def test_every_run_ends_with_a_named_reason(journal, start_engine, error, status, runs):
    async def work(job):
        raise error

    card = add(journal)
    run_until_idle(start_engine, assembly(work))
    assert (journal.card(card).status, ends(journal, card)) == (status, runs)
    assert str(error) in journal.runs(card)[-1].error


def test_a_run_that_cannot_prepare_did_not_start(journal, start_engine):
    async def prepare(job):
        raise HandrailError("no such model")

    card = add(journal)
    run_until_idle(start_engine, assembly(asking, prepare=prepare))
    assert ends(journal, card) == [RunEnd.SPAWN_FAILED] * 3
    assert journal.card(card).note == "no such model"


def test_draining_lets_the_step_finish_and_the_next_engine_takes_over(journal, start_engine):
    begun, release, done = threading.Event(), threading.Event(), []

    async def note(job, name):
        begun.set()
        await until(lambda: job.stopping or release.is_set())
        done.append(name)

    async def work(job):
        await job.step("one", note, "one")
        await job.step("two", note, "two")
        return DONE

    card = add(journal)
    first = start_engine(assembly(work))
    begun.wait()
    second = start_engine(assembly(work))
    first.stop(drain=True)
    first.join()
    assert done == ["one"]
    second.leading.wait()
    release.set()
    reaches(journal, card, Status.DONE)
    assert done == ["one", "two"]


def test_a_new_version_of_a_job_does_not_read_the_old_steps(journal, start_engine):
    def versioned(number):
        async def say(job):
            return number

        async def work(job):
            said = await job.step("say", say)
            if number == 1:
                raise Parked("wait")
            return Conclusion(Outcome.FINISHED, str(said))

        return assembly(work, version=number)

    card = add(journal)
    run_until_idle(start_engine, versioned(1))
    journal.transact(commands.resume, "ada", card)
    run_until_idle(start_engine, versioned(2))
    assert journal.card(card).summary == "2"


def test_a_stored_command_is_carried_out_by_the_next_engine(journal, start_engine):
    async def double(engine, command):
        return {"twice": command.args["number"] * 2}

    known = journal.transact(Transaction.request, "double", None, "ada", number=21)
    unknown = journal.transact(Transaction.request, "triple", None, "ada")
    run_until_idle(start_engine, assembly(asking, handlers={"double": lambda: double}))
    assert journal.command(known).result == {"twice": 42}
    assert "cannot triple" in journal.command(unknown).error


def test_a_pause_is_not_lost_in_a_timeout_of_the_jobs_own(journal, start_engine):
    begun, ended = threading.Event(), threading.Event()

    async def work(job):
        job.exits.callback(ended.set)
        async with asyncio.timeout(0):
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            begun.set()  # The timeout has fired, and has not yet been dealt with.
            await asyncio.Event().wait()

    card = add(journal)
    start_engine(assembly(work))
    wait_for(begun.is_set)
    journal.transact(commands.pause, "ada", card)
    wait_for(ended.is_set)
