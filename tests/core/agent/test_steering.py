import asyncio

import psutil
import pytest

from handrail.core.agent.agent import Reason
from handrail.core.agent.loop import run_agent
from handrail.core.board import commands
from handrail.core.journal.events import PERSON, Kind
from handrail.core.journal.transaction import Journal, Transaction
from tests.support.agents import add_card, asked, assembly, entries, summary, tool, worker
from tests.support.endpoint import call, calls, hold
from tests.support.waiting import wait_for

SPEC = "# Spec\n" + "A red timer. " * 100
NEW_SPEC = SPEC.replace("red", "blue").strip()


@pytest.fixture
def card(journal):
    return add_card(journal)


@pytest.fixture
def meanwhile(workspace, card):
    """A reply, during which the person comments from another process."""

    def replying(text, reply):
        def script(request):
            other = Journal.open(workspace)
            other.transact(commands.comment, "ada", card, text)
            other.close()
            return reply

        return script

    return replying


async def test_a_comment_is_delivered_once_in_the_very_next_request(endpoint, run, card, meanwhile):
    endpoint.script([meanwhile("Use blue", call("echo")), call("echo", text="2"), "Done."])
    final = await run(worker(tool("echo")), card)
    assert "<from_the_person>\nUse blue\n" in endpoint.requests[1].last
    assert endpoint.requests[2].text.count("Use blue") == 1
    assert [message["text"] for message in entries(final, Kind.MESSAGE)] == ["Use blue"]


async def test_an_agent_gets_all_comments_and_only_the_persons_new_edits(
    endpoint, run, journal, card
):
    journal.transact(commands.comment, "ada", card, "an old comment")
    journal.transact(Transaction.add_document, card, "spec", PERSON, "", diff="+known edit")
    since = journal.position()
    journal.transact(Transaction.add_document, card, "contract", "proposer", "", diff="+its own")
    journal.transact(Transaction.emit, card, Kind.COMMENT, "worker", text="a worker's note")
    journal.transact(Transaction.add_document, card, "spec", PERSON, "", diff="+new edit")
    endpoint.script(["Done."] * 2)
    final = await run(worker(since=since), card)
    assert [each["text"] for each in entries(final, Kind.MESSAGE)] == [
        "an old comment",
        "+new edit",
    ]
    assert "The person edited spec.md" in endpoint.requests[0].text
    deaf = await run(worker(role="hand", steerable=False), card)
    assert entries(deaf, Kind.MESSAGE) == []


async def test_a_message_during_the_final_reply_is_not_lost(endpoint, run, card, meanwhile):
    endpoint.script([meanwhile("Use blue", SPEC), NEW_SPEC])
    assert (await run(worker(), card)).text == NEW_SPEC
    assert "whole final reply again" in endpoint.requests[1].last


async def test_an_edit_saved_during_the_review_is_not_lost(endpoint, open_job):
    saved = []

    async def review(final):
        saved.append(final.text)

    async def look_at_documents():
        if saved == [SPEC.strip()] and not job.journal.document(job.id, "spec"):
            await job.write(Transaction.add_document, job.id, "spec", PERSON, "", diff="+blue")

    endpoint.script([SPEC, NEW_SPEC])
    async with open_job(endpoint.settings()) as job:
        job.before_request.append(look_at_documents)
        assert (await run_agent(job, worker(review=review))).text == NEW_SPEC


@pytest.mark.parametrize(
    "answers",
    [
        ["Understood."],
        ["Compris, je vais utiliser le bleu."],
        ["The colour is now blue. " * 20],
        ["Got it!", "Sure, I'll use blue."],
        ["", "Understood."],
        ["Compris.", "Compris."],
        [call("echo"), "The spec now says blue."],
    ],
)
async def test_an_acknowledgement_is_never_the_document(endpoint, run, card, meanwhile, answers):
    endpoint.script([meanwhile("Use blue", SPEC), *answers, NEW_SPEC])
    assert (await run(worker(tool("echo")), card)).text == NEW_SPEC


async def test_an_agent_that_only_acknowledges_has_not_finished(endpoint, run, card, meanwhile):
    endpoint.script([meanwhile("Use blue", SPEC), *["Understood."] * 3])
    final = await run(worker(), card)
    assert (final.reason, final.text) == (Reason.EMPTY, SPEC.strip())


async def test_a_short_report_stands_once_it_is_confirmed(endpoint, run, card, meanwhile):
    endpoint.script([meanwhile("Stop there", call("echo")), "Stopped.", "Stopped."])
    final = await run(worker(tool("echo")), card)
    assert (final.reason, final.text, len(endpoint.requests)) == (Reason.REPLIED, "Stopped.", 3)


async def test_a_bare_verdict_may_replace_a_long_reply(endpoint, run, card, meanwhile):
    endpoint.script([meanwhile("That is intended", f"REVISE {SPEC}"), "Understood.", "APPROVED"])
    final = await run(worker(is_whole="APPROVED".__eq__), card)
    assert (final.reason, final.text) == (Reason.REPLIED, "APPROVED")


async def test_a_message_too_long_for_the_window_is_clipped_aloud(endpoint, run, journal, card):
    endpoint.window = 8_192
    journal.transact(commands.comment, "ada", card, f"Begin {'log ' * 40_000} end")
    endpoint.script(["Done."])
    await run(worker(), card)
    assert "Begin log" in endpoint.requests[0].last
    assert "the beginning and the end" in journal.events(kinds=[Kind.NOTICE])[0].data["text"]


async def test_a_late_signal_for_a_delivered_message_cuts_nothing(endpoint, open_job, journal):
    async def work(text):
        job.interrupted.set()
        await asyncio.sleep(0)
        while job.interrupted.is_set():
            await asyncio.sleep(0)
        return "whole"

    endpoint.script([call("work"), "Done."])
    async with open_job(endpoint.settings()) as job:
        journal.transact(commands.comment, "ada", job.id, "Now", interrupt=True)
        await run_agent(job, worker(tool("work", work)))
    assert endpoint.requests[1].last == "whole"


def test_an_interrupt_cuts_a_stream(endpoint, journal, start_engine, card):
    endpoint.script([held := hold("Going the wrong way"), NEW_SPEC])
    start_engine(assembly(endpoint.settings(), worker()))
    wait_for(lambda: journal.chunks(card))
    journal.transact(commands.comment, "ada", card, "Use blue", interrupt=True)
    assert summary(journal, card) == f"replied: {NEW_SPEC}"
    wait_for(held.abandoned.is_set)
    assert "wrong way" not in endpoint.requests[1].text


@pytest.mark.parametrize("delegated", [False, True])
def test_an_interrupt_kills_a_command_and_skips_the_calls_after_it(
    endpoint, journal, start_engine, card, workspace, delegated
):
    def sleepers():
        return [p for p in psutil.Process().children(recursive=True) if p.name() == "sleep"]

    batch = calls(call("run_bash", command="sleep 600"), call("write_file", path="a", content=""))
    steps = [batch, call("list_files", path="."), "Stopped."]
    parent = [call("delegate_task", task="Wait"), NEW_SPEC] if delegated else steps
    endpoint.script({"worker": parent, "delegate": steps})
    start_engine(assembly(endpoint.settings()))
    [sleeper] = wait_for(sleepers)
    journal.transact(commands.comment, "ada", card, "Not that", interrupt=True)
    assert summary(journal, card).startswith("replied")
    cut, skipped, message = [turn.text for turn in endpoint.requests[1 + delegated].messages[-3:]]
    assert (cut[:11], skipped[:7]) == ("Interrupted", "Not run")
    assert "Not that" in message
    assert "Not that" in endpoint.requests[-1].text
    assert not sleeper.is_running()
    assert not (workspace.root / "tree/a").exists()


def test_an_interrupt_leaves_an_open_question_to_be_answered(endpoint, journal, start_engine, card):
    endpoint.script([call("ask_human", question="Which colour?"), NEW_SPEC])
    start_engine(assembly(endpoint.settings()))
    approval = asked(journal)
    journal.transact(commands.comment, "ada", card, "And be quick", interrupt=True)
    journal.transact(commands.approve, "ada", approval.id, "Blue")
    summary(journal, card)
    assert "The person answers: Blue" in endpoint.requests[1].text
    assert "And be quick" in endpoint.requests[1].last
