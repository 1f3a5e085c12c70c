import itertools
import random

import pytest

from handrail.core.base.errors import GaveUp, Parked
from handrail.core.board import commands
from handrail.core.journal.events import Kind
from handrail.core.settings.schema import Retries
from handrail.core.tools.human import ASK_HUMAN
from tests.support.agents import (
    add_card,
    asked,
    assembly,
    entries,
    run_with_kit,
    summary,
    tool,
    worker,
)
from tests.support.endpoint import call, calls, cut, fail, no_credit, rate_limit, say

READ = tool("read", lambda name: f"File {name}\n{'lorem ipsum ' * 200}", read_only=True)
WRITE = tool("write", lambda text: "Written.", repeatable=True)


@pytest.fixture(autouse=True)
def small_window(endpoint):
    endpoint.window = 8_192


def reads(steps):
    return [call("read", text=str(number)) for number in range(steps)]


def writes(steps):
    return [call("write", text=f"{number} {'dolor sit ' * 250}") for number in range(steps)]


def modes(final):
    return [each["mode"] for each in entries(final, Kind.SUMMARY)]


def of_role(endpoint, role):
    return [request for request in endpoint.requests if request.role == role]


async def test_old_output_is_trimmed_first_and_the_latest_stays(endpoint, run):
    endpoint.script([*reads(20), "Done."])
    final = await run(worker(READ))
    assert set(modes(final)) == {"trim"}
    assert all(request.last.endswith("lorem ipsum ") for request in endpoint.requests[1:])
    assert "File 0\n[The rest of this old output was removed.]" in endpoint.requests[-1].text
    assert endpoint.overflows == []


async def test_compaction_follows_and_then_a_fresh_context(endpoint, run, journal):
    notes = (f"Notes {number}" for number in itertools.count())
    endpoint.script({"worker": [*writes(40), "Done."], "summarizer": lambda _: next(notes)})
    final = await run(worker(WRITE))
    assert modes(final)[:5] == ["compact", "compact", "compact", "reset", "compact"]
    summarising = of_role(endpoint, "summarizer")
    assert "Notes 0" in summarising[1].text
    fresh = endpoint.requests[endpoint.requests.index(summarising[3]) + 1]
    assert fresh.turn == 0
    assert "hand-off" in fresh.text
    assert "Notes 3" in fresh.text
    assert "Notes 2" not in fresh.text
    spent = journal.usage_by_round(final.transcript[0].card)
    assert spent[0, "summarizer"].steps == len(summarising)


@pytest.mark.parametrize(("role", "kept"), [("builder", "recent errors"), ("evaluator", "finding")])
async def test_each_role_keeps_what_it_needs_with_the_summarizers_model(endpoint, run, role, kept):
    endpoint.script({role: [*writes(10), "Done."], "summarizer": ["Notes"]})
    await run(worker(WRITE, role=role), models={"summarizer": "other"})
    [request] = of_role(endpoint, "summarizer")
    assert (kept in request.system, request.model) == (True, "other")


def test_the_task_and_the_persons_words_survive_every_summary(endpoint, journal, start_engine):
    async def review(final):
        return None if final.sent_back else "The reset check fails."

    steps = [call("ask_human", question="Colour?"), "All done.", *writes(30), "Done."]
    endpoint.script({"worker": steps, "summarizer": lambda _: "Nothing of note."})
    card = add_card(journal)
    journal.transact(commands.comment, "ada", card, "Never use jQuery")
    agent = worker(WRITE, ASK_HUMAN, task="Meet THE CONTRACT", review=review)
    start_engine(assembly(endpoint.settings(), agent))
    journal.transact(commands.approve, "ada", asked(journal).id, "Teal")
    assert summary(journal, card) == "replied: Done."
    assert "reset" in [event.data["mode"] for event in journal.events(kinds=[Kind.SUMMARY])]
    for request in of_role(endpoint, "worker")[2:]:
        for words in ("THE CONTRACT", "Never use jQuery", "Teal", "The reset check fails."):
            assert request.text.count(words) == 1


@pytest.mark.parametrize(
    ("setting", "mode"), [("compress_threshold", "trim"), ("reset_threshold", "reset")]
)
async def test_the_thresholds_can_be_set_below_the_window(endpoint, run, setting, mode):
    endpoint.window = 128_000
    endpoint.script({"worker": [*reads(12), "Done."], "summarizer": lambda _: "Notes"})
    final = await run(worker(READ), **{setting: 4_000})
    assert set(modes(final)) == {mode}
    assert max(request.tokens for request in of_role(endpoint, "worker")) < 4_100


async def test_an_overflow_shrinks_the_context_and_tries_again(endpoint, run):
    endpoint.script({"worker": [*writes(25), "Done."], "summarizer": lambda _: "Notes"})
    final = await run(worker(WRITE), endpoint=endpoint.address(context_window=100_000))
    assert (final.text, len(endpoint.overflows)) == ("Done.", 1)


async def test_the_endpoints_own_count_corrects_the_estimate(endpoint, run):
    def dense(request):
        reply = call("read", text=str(request.turn)) if request.turn < 12 else say("Done.")
        return calls(reply, input_tokens=2 * request.tokens) if reply.calls else reply

    endpoint.script(dense)
    await run(worker(READ))
    assert max(request.tokens for request in endpoint.requests) < 8_192 / 2


@pytest.mark.parametrize("stated", [8_192, 100_000])
async def test_a_task_too_large_for_the_window_is_refused_clearly(endpoint, run, stated):
    with pytest.raises(GaveUp, match=r"8,192-token context window of scripted\. Load the model"):
        await run(worker(task="word " * 8_000), endpoint=endpoint.address(context_window=stated))
    assert endpoint.requests == []


async def test_no_single_step_can_burst_the_window(endpoint, run):
    flood = tool("flood", lambda _: f"head {'x' * 1_000_000} tail", read_only=True)
    steps = [call("flood"), call("write", text="y" * 50_000), calls(*[call("flood")] * 60), "Done."]
    endpoint.script({"worker": steps, "summarizer": lambda _: "z" * 50_000})
    assert (await run(worker(flood, WRITE))).text == "Done."
    assert endpoint.requests[1].last.endswith("x tail")
    assert endpoint.overflows == []


async def test_a_summarizer_with_nothing_to_say_leaves_a_list_of_the_calls(endpoint, run):
    endpoint.script({"worker": [*writes(10), "Done."], "summarizer": [""]})
    await run(worker(WRITE))
    assert '- write {"text": "0 dolor' in endpoint.requests[-1].text


async def test_wrapping_up_for_fear_of_the_limit_gets_a_fresh_context(endpoint, run):
    fear = "I'm running low on context, so I will stop here."
    endpoint.script({"worker": [*reads(2), fear, fear, fear], "summarizer": lambda _: "Next: all"})
    final = await run(worker(READ))
    assert (modes(final), final.text) == (["reset", "reset"], fear)
    assert "running low" not in of_role(endpoint, "worker")[3].text


async def test_after_any_summary_a_restart_sends_the_very_same_request(endpoint, run, journal):
    steps = [*reads(8), *writes(34), "Done."]
    script = [
        reply for at in range(0, len(steps), 4) for reply in (no_credit(), *steps[at : at + 4])
    ]
    endpoint.script({"worker": script, "summarizer": lambda _: "Notes"})
    card, final, refused = add_card(journal), None, []
    while final is None:
        try:
            final = await run(worker(READ, WRITE), card)
        except Parked:
            refused.append(len(endpoint.requests))
    assert set(modes(final)) == {"trim", "compact", "reset"}
    assert all(endpoint.requests[at].raw == endpoint.requests[at - 1].raw for at in refused)


@pytest.mark.parametrize("wire", ["chat", "responses", "messages"])
async def test_500_steps_in_an_8k_window_with_a_fault_in_one_request_of_five(
    endpoint, open_job, workspace, wire
):
    dice, steps = random.Random(4), itertools.count()
    faults = itertools.cycle([rate_limit(), fail(500, "Oops"), cut(), fail(503, "Overloaded")])

    def script(request):
        if len(endpoint.requests) % 5 == 0:
            return next(faults)
        if request.role == "summarizer":
            return "Many files are written. " * 40
        step = next(steps)
        if step == 500:
            return "Done."
        if step % 50 == 49:
            return call("run_bash", command=f"seq {step} 20000")
        if step % 2 == 0:
            content = f"value = {step}\n" * dice.randint(1, 150)
            return call("write_file", path=f"{step}.py", content=content)
        return calls(call("read_file", path=f"{step - 1}.py"), call("read_file", path="0.py"))

    endpoint.script(script)
    endpoint.fragments = False  # How a stream is cut is tested with the wire formats.
    (workspace.root / "AGENTS.md").write_text("Use tabs. " * 100)
    task = "THE TASK. " + "The product does this and that. " * 220
    retries, address = Retries(first_delay=0.0001), endpoint.address(wire=wire)
    settings = endpoint.settings(max_iterations=501, endpoint=address, retries=retries)
    async with open_job(settings, body=task) as job:
        final = await run_with_kit(job)

    assert (final.text, endpoint.errors, endpoint.overflows) == ("Done.", [], [])
    assert len(list(workspace.root.glob("tree/*.py"))) == 250
    assert all(result["ok"] for result in entries(final, Kind.RESULT))
    assert set(modes(final)) == {"trim", "compact", "reset"}
    working = of_role(endpoint, "worker")
    assert all(task.strip() in request.text for request in working)
    # Only a summary may break the prompt cache. A request ends with the `]}` of its history.
    extended = [b.raw.startswith(a.raw[:-2]) for a, b in itertools.pairwise(working)]
    assert extended.count(False) <= len(modes(final))
