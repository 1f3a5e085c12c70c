import pytest

from handrail.core.agent import guards
from handrail.core.agent.agent import Reason
from handrail.core.agent.tool import ToolResult
from handrail.core.base.errors import HandrailError
from handrail.core.journal.events import Kind
from tests.support.agents import entries, run_with_kit, tool, worker
from tests.support.endpoint import at_limit, call, calls, raw_call


def nudges(final):
    return [nudge["reason"] for nudge in entries(final, Kind.NUDGE)]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (call("fly"), "There is no tool `fly`. The tools are: act, look."),
        (call("act", text={"a": 1}), "`text` must be of type string"),
        (raw_call("act", '{"text": "never clo'), "JSON"),
        (at_limit(raw_call("act", '{"text": "half a fi')), "limit"),
    ],
)
async def test_a_call_that_cannot_run_is_explained_and_does_nothing(endpoint, run, reply, told):
    done = []
    endpoint.script([reply, "Done."])
    final = await run(worker(tool("act", done.append), tool("look")))
    assert told in endpoint.requests[1].last
    assert (done, final.text) == ([], "Done.")


async def test_a_reply_cut_at_the_limit_never_writes_half_a_file(endpoint, open_job, workspace):
    whole = call("write_file", path="whole.py", content="x = 1\n")
    half = raw_call("write_file", '{"path": "whole.py", "content": "x = 2\\ndef ha')
    endpoint.script([at_limit(calls(whole, half)), "Done."])
    async with open_job(endpoint.settings()) as job:
        await run_with_kit(job)
    assert (workspace.root / "tree/whole.py").read_text() == "x = 1\n"
    assert "limit" in endpoint.requests[1].last


async def test_an_argument_that_does_not_exist_is_ignored_aloud(endpoint, run):
    endpoint.script([call("echo", text=5, append=True), "Done."])
    await run(worker(tool("echo")))
    assert endpoint.requests[1].last == "5\n[Ignored, because echo has no such argument: append]"


async def test_an_agent_that_only_makes_invalid_calls_is_stopped(endpoint, run):
    endpoint.script(lambda request: call(f"tool_{request.turn}"))
    final = await run(worker(tool("echo")))
    assert (final.reason, len(endpoint.requests)) == (Reason.INVALID, guards.INVALID_STEPS_TO_STOP)


@pytest.mark.parametrize("cycle", [1, 2, 3])
async def test_going_in_circles_gets_a_nudge_and_then_a_stop(endpoint, run, journal, cycle):
    endpoint.script(lambda request: call("test", text=str(request.turn % cycle)))
    final = await run(worker(tool("test", lambda _: f"1 failed in 0.{len(endpoint.requests)}s")))
    assert (final.reason, len(endpoint.requests)) == (Reason.REPEATING, 5 * cycle)
    first = next(n for n, request in enumerate(endpoint.requests) if "same calls" in request.last)
    assert first == 3 * cycle
    assert "kept repeating" in journal.events(kinds=[Kind.NOTICE])[-1].data["text"]


async def test_polling_something_that_changes_is_not_repetition(endpoint, run):
    endpoint.script([call("poll")] * 8 + ["Done."])
    final = await run(worker(tool("poll", lambda _: f"{len(endpoint.requests)} of 8")))
    assert (final.reason, nudges(final)) == (Reason.REPLIED, [])


@pytest.mark.parametrize(("reply", "why"), [(" \n", "empty"), (at_limit("# Half a spe"), "cut")])
async def test_an_empty_or_cut_reply_is_never_final(endpoint, run, reply, why):
    endpoint.script([reply, reply, call("echo"), reply, "Whole."])
    final = await run(worker(tool("echo")))
    assert (final.text, nudges(final)) == ("Whole.", [why] * 3)
    endpoint.script([reply] * 3)
    final = await run(worker())
    assert (final.text, final.reason, final.finished) == ("", why, False)


@pytest.mark.parametrize("error", [HandrailError("It is down."), KeyError("bug")])
async def test_a_tool_that_keeps_breaking_is_rested_and_then_tried_again(endpoint, run, error):
    def broken(text):
        raise error

    endpoint.script([*(call("flaky", text=str(n)) for n in range(11)), "Done."])
    final = await run(worker(tool("flaky", broken)))
    faults = [result["fault"] for result in entries(final, Kind.RESULT)]
    assert faults == ["error"] * 4 + ["tripped"] * 5 + ["error", "tripped"]
    assert str(error) in endpoint.requests[1].last


async def test_failing_commands_and_scattered_errors_trip_nothing(endpoint, run):
    def sometimes(text):
        if int(text) % 4:
            raise HandrailError("No.")
        return "fine"

    tools = tool("test", lambda text: ToolResult(text, ok=False)), tool("flaky", sometimes)
    steps = [calls(call("test", text=str(n)), call("flaky", text=str(n))) for n in range(9)]
    endpoint.script([*steps, "Done."])
    final = await run(worker(*tools))
    assert {result.get("fault") for result in entries(final, Kind.RESULT)} == {None, "error"}


@pytest.mark.parametrize(
    ("text", "afraid"),
    [
        ("I'm running low on context, so I'll wrap up here.", True),
        ("I am running out of tokens. The rest is left as an exercise.", True),
        ("Since we're approaching the context limit, here is a summary.", True),
        ("Due to context limitations, I skipped the tests.", True),
        ("My context window is nearly full.", True),
        ("The app warns when the user is approaching the context limit.", False),
        ("Let me wrap up by running the tests.", False),
        ("I added a token limit to the parser.", False),
    ],
)
def test_fear_of_the_limit_is_told_from_talk_about_limits(text, afraid):
    assert guards.fears_its_limit(text) is afraid
