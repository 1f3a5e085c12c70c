import asyncio
from dataclasses import replace

import pytest
from PIL import Image

from handrail.core.agent.agent import Reason
from handrail.core.agent.conversation import Conversation
from handrail.core.agent.loop import run_agent
from handrail.core.agent.tool import ToolResult
from handrail.core.base.errors import Parked
from handrail.core.board import commands
from handrail.core.engine.job import Stopping
from handrail.core.journal.events import Kind
from handrail.core.journal.records import Question, Usage
from tests.support.agents import add_card, asked, assembly, entries, summary, tool, worker
from tests.support.endpoint import call, calls, hold, no_credit, say
from tests.support.waiting import until, wait_for


@pytest.mark.parametrize("wire", ["chat", "responses", "messages"])
async def test_an_agent_calls_tools_until_it_replies(endpoint, run, wire):
    endpoint.script([call("shout", text="hi"), lambda request: f"It said {request.last}."])
    final = await run(worker(tool("shout", str.upper)), endpoint=endpoint.address(wire=wire))
    assert (final.text, final.reason) == ("It said HI.", Reason.REPLIED)
    kinds = [entry.kind for entry in final.transcript]
    assert kinds == ["prompt", "reply", "started", "result", "reply", "final"]


async def test_an_ended_agent_answers_from_the_journal(endpoint, run, journal):
    card = add_card(journal)
    endpoint.script(["The answer."])
    first = await run(worker(), card)
    assert await run(worker(task="Another task"), card, model="gone") == first
    assert len(endpoint.requests) == 1


async def test_usage_is_counted_by_role_and_round(endpoint, open_job, journal):
    endpoint.script([say("Done.", input_tokens=100, output_tokens=7, cached_tokens=60)])
    async with open_job(endpoint.settings()) as job:
        job.round = 2
        await run_agent(job, worker(role="builder"))
    usage = journal.usage_by_round(job.id)[2, "builder"]
    assert (usage.input_tokens, usage.output_tokens, usage.cached_tokens) == (100, 7, 60)
    assert (usage.steps, usage.cost) == (1, None)


async def test_a_conversation_takes_a_kind_and_its_data(open_job, journal):
    async with open_job() as job:
        talk = Conversation(job, worker())
        await talk.add(Kind.PROMPT, role="worker", model="small", text="Do it.")
        await talk.add_paid(Kind.REPLY, {"text": "Done."}, Usage(30, 4), "summarizer", "small")
    assert [(each.kind, each.data) for each in journal.events(job.id, agent=talk.name)] == [
        ("prompt", {"role": "worker", "model": "small", "text": "Do it."}),
        ("reply", {"text": "Done."}),
    ]
    assert journal.usage_by_round(job.id)[job.round, "summarizer"].input_tokens == 30


def test_a_reply_streams_and_then_gives_way_to_the_stored_one(endpoint, journal, start_engine):
    endpoint.script([held := hold("Thinking aloud")])
    card = add_card(journal)
    start_engine(assembly(endpoint.settings(), worker()))
    wait_for(lambda: "".join(chunk.text for chunk in journal.chunks(card)) == "Thinking aloud")
    held.release()
    assert summary(journal, card) == "replied: Thinking aloud"
    assert journal.chunks(card) == []


async def test_stopping_at_every_boundary_repeats_no_request_and_no_call(
    endpoint, open_job, journal
):
    done = []
    agent = worker(tool("act", done.append))
    endpoint.script([calls(call("act", text="a"), call("act", text="b")), call("act"), "Done."])
    card, final, restarts = add_card(journal), None, 0
    while final is None:
        async with open_job(endpoint.settings(), card=card) as job:
            position = journal.position()

            def checkpoint(position=position):
                if journal.position() > position:
                    raise Stopping

            job.checkpoint = checkpoint
            try:
                final = await run_agent(job, agent)
            except Stopping:
                restarts += 1
    assert (final.text, done, len(endpoint.requests)) == ("Done.", ["a", "b", ""], 3)
    assert restarts >= 7


async def cut_while_running(run, journal, **fields):
    begun = []

    async def slow(text):
        begun.append(text)
        if len(begun) == 1:
            await asyncio.Event().wait()
        return "whole"

    agent, card = worker(tool("slow", slow, **fields)), add_card(journal)
    running = asyncio.create_task(run(agent, card))
    await until(lambda: begun)
    running.cancel()
    await asyncio.wait([running])
    return await run(agent, card), len(begun)


async def test_a_command_cut_midway_is_reported_and_not_run_again(endpoint, run, journal):
    endpoint.script([call("slow"), "Done."])
    final, runs = await cut_while_running(run, journal)
    assert (runs, entries(final, Kind.RESULT)[0]["fault"]) == (1, "interrupted")
    assert "Interrupted" in endpoint.requests[1].text
    assert "any server" in endpoint.requests[1].last


@pytest.mark.parametrize("safe", ["repeatable", "read_only"])
async def test_a_call_that_is_safe_to_repeat_runs_again(endpoint, run, journal, safe):
    endpoint.script([call("slow"), "Done."])
    _, runs = await cut_while_running(run, journal, **{safe: True})
    assert (runs, endpoint.requests[1].last) == (2, "whole")


def test_an_open_approval_is_no_interruption_and_its_note_is_read(endpoint, journal, start_engine):
    async def authorise(call):
        await call.job.ask(call.key, Question("tool", call.name, "push it"))
        return call

    parts = assembly(
        endpoint.settings(), worker(tool("push", lambda _: "pushed", authorise=authorise))
    )
    endpoint.script([call("push"), "Done."])
    card, first = add_card(journal), start_engine(parts)
    approval = asked(journal)
    first.stop()
    first.join()
    journal.transact(commands.approve, "ada", approval.id, "just this once")
    start_engine(parts)
    assert summary(journal, card) == "replied: Done."
    assert endpoint.requests[1].last.startswith("pushed")
    assert "just this once" in endpoint.requests[1].last


async def test_a_parked_agent_goes_on_with_its_first_prompt(endpoint, run, journal):
    card, agent = add_card(journal), worker(tool("look", read_only=True))
    endpoint.script([call("look", text="x"), no_credit(), "Done."])
    with pytest.raises(Parked):
        await run(agent, card)
    await run(replace(agent, system="You are the other.", task="Changed"), card)
    assert endpoint.requests[2].raw == endpoint.requests[1].raw


async def test_a_review_sends_the_agent_back_until_it_is_content(endpoint, run):
    async def review(final):
        return f"Not yet ({final.sent_back})." if final.text != "good" else None

    endpoint.script(["bad", call("done", text="poor"), call("done", text="good")])
    done = tool("done", lambda text: ToolResult(text, ends=True))
    final = await run(worker(done, review=review))
    assert (final.text, final.reason, final.sent_back) == ("good", Reason.COMPLETED, 2)
    assert [request.last for request in endpoint.requests[1:]] == ["Not yet (0).", "Not yet (1)."]


@pytest.mark.parametrize(
    ("parallel", "order"), [(True, "+a +b -b -a w +c -c"), (False, "+a -a +b -b w +c -c")]
)
async def test_neighbouring_reads_run_together_and_answer_in_order(endpoint, run, parallel, order):
    seen = []

    async def read(text):
        seen.append(f"+{text}")
        if parallel and text == "a":
            await until(lambda: "-b" in seen)
        seen.append(f"-{text}")
        return text

    def write(text):
        seen.append(text)
        return text

    batch = [call("write" if text == "w" else "read", text=text) for text in "abwc"]
    endpoint.script([calls(*batch), "Done."])
    await run(worker(tool("read", read, read_only=True), tool("write", write), parallel=parallel))
    assert " ".join(seen) == order
    assert [turn.text for turn in endpoint.requests[1].messages[-4:]] == list("abwc")


@pytest.mark.parametrize(
    ("images", "window", "shown"), [(True, 128_000, 3), (True, 8_192, 1), (False, 128_000, 0)]
)
async def test_screenshots_go_to_a_model_that_takes_them_and_has_room(
    endpoint, run, journal, workspace, images, window, shown
):
    card, endpoint.window = add_card(journal), window
    workspace.files(card).mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(workspace.files(card) / "shot.png")
    endpoint.script([call("look"), "Done."])
    look = tool("look", lambda _: ToolResult("A page", images=("shot.png",) * 3))
    final = await run(worker(look), card, endpoint=endpoint.address(images=images))
    assert endpoint.requests[1].images == shown
    assert len(entries(final, Kind.RESULT)[0]["images"]) == 3


async def test_the_journal_grows_with_what_was_said(endpoint, run, journal):
    sizes = []
    for steps in (10, 40):
        endpoint.script([*(call("echo", text=f"{n:0200}") for n in range(steps)), "Done."])
        card = add_card(journal)
        await run(worker(tool("echo")), card)
        sizes += journal.rows("SELECT total(length(data)) FROM events WHERE card = ?", card)[0]
    assert sizes[1] < 4.1 * sizes[0]
