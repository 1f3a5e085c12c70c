"""What holds in all three wire formats."""

import asyncio
import json
import random
from dataclasses import replace

import pytest
from PIL import Image

from handrail.core.model.route import Route
from handrail.core.model.types import Message, ToolCall
from handrail.core.model.wire.history import IMAGE_BYTES
from tests.core.model.talk import HELLO, Ears, Spec, after, made
from tests.support.endpoint import at_limit, call, calls, fail, hold, raw_call, say, whole
from tests.support.waiting import until

AWKWARD = 'naïve 日本語 🙂 "quoted" \\ \u2028 \r\n\ndata: [DONE]\n'


@pytest.fixture
def screenshot(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "shot.png")
    return tmp_path / "shot.png"


def with_screenshot(reply, path):
    request = after(HELLO, reply)
    return replace(request, messages=[*request.messages[:-1], Message("tool", "ok", (path,))])


async def test_a_reply_is_the_same_however_its_stream_is_cut(endpoint, connect, wire):
    both = call("write_file", path="a", content=AWKWARD), call("write_file", path="b")
    endpoint.script(lambda request: calls(*both, text=AWKWARD, reasoning="Hm. " + AWKWARD))
    model = await connect(wire=wire)
    for _ in range(15):
        reply = await model.ask(HELLO, ears := Ears())
        assert (reply.text, reply.reasoning) == (AWKWARD, "Hm. " + AWKWARD)
        assert (ears.shown["text"], ears.shown["reasoning"]) == (reply.text, reply.reasoning)
        assert [one.arguments for one in reply.calls] == [
            {"path": "a", "content": AWKWARD},
            {"path": "b"},
        ]
    assert {request.wire for request in endpoint.requests} == {wire}


async def test_text_is_shown_before_the_reply_ends_and_cancelling_hangs_up(endpoint, connect, wire):
    endpoint.script([held := hold("So far")])
    asking = asyncio.create_task((await connect(wire=wire)).ask(HELLO, ears := Ears()))
    await until(lambda: ears.shown["text"] == "So far")
    asking.cancel()
    await until(held.abandoned.is_set)


async def test_each_request_extends_the_last_byte_for_byte(endpoint, connect, wire):
    endpoint.script(lambda request: calls(call("write_file", path="a"), reasoning="Because."))
    model, request = await connect(wire=wire), HELLO
    for _ in range(3):
        request = after(request, await model.ask(request))
    first, second, third = (request.raw for request in endpoint.requests)
    assert second.startswith(first[:-2])
    assert third.startswith(second[:-2])


async def test_a_request_is_the_same_whatever_was_sent_before_it(endpoint, connect, wire):
    endpoint.script(lambda request: "Hi")
    used, chance, messages = (
        (await connect(wire=wire)).route,
        random.Random(1),
        list(HELLO.messages),
    )
    for step in range(25):
        if chance.random() < 0.3:
            del messages[chance.randrange(1, len(messages) + 1, 2) :]
        if chance.random() < 0.2:
            messages[-1] = replace(messages[-1], text="Trimmed.")
        turn = Message("assistant", calls=(ToolCall("same", "write_file", {"path": step}),))
        messages += [turn, Message("tool", f"Result {step}")]
        for route in used, Route(used.target, used.transport, used.listing):
            await route.attempt(replace(HELLO, messages=messages), Ears())
        assert endpoint.requests[-1].raw == endpoint.requests[-2].raw


async def test_usage_counts_cached_tokens_within_the_input(endpoint, connect, wire):
    endpoint.script([say("Hi", input_tokens=100, cached_tokens=60, output_tokens=7)])
    usage = (await (await connect(wire=wire)).ask(HELLO)).usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (100, 60, 7)
    assert (usage.steps, usage.cost) == (1, None)


@pytest.mark.parametrize("arguments", ['{"path": "a", "content": "hal', '{"content": "hal"}', ""])
async def test_a_call_cut_at_the_token_limit_never_runs(endpoint, connect, wire, arguments):
    both = calls(call("write_file", path="whole"), raw_call("write_file", arguments))
    endpoint.script([at_limit(both), "Sorry."])
    model = await connect(wire=wire)
    reply = await model.ask(HELLO)
    assert reply.cut
    assert made(reply) == [("write_file", {"path": "whole"}), ("write_file", {})]
    assert ["token limit" in one.error for one in reply.calls] == [False, True]
    assert (await model.ask(after(HELLO, reply))).text == "Sorry."


@pytest.mark.parametrize(
    ("sent", "written", "cut"), [(100, 47, False), (100, 48, True), (2040, 8, True)]
)
async def test_a_cut_that_responses_does_not_admit_is_seen(endpoint, connect, sent, written, cut):
    endpoint.window = 2048
    half = call("write_file", path="a", content="hal")
    endpoint.script([calls(half, input_tokens=sent, output_tokens=written)])
    reply = await (await connect(wire="responses", max_output_tokens=48)).ask(HELLO)
    assert (reply.cut, bool(reply.calls[0].error)) == (cut, cut)


async def test_invalid_arguments_do_not_poison_the_history(endpoint, connect, wire):
    endpoint.script([raw_call("no such tool!", '{"path": "a" "b'), "Sorry."])
    model = await connect(wire=wire)
    reply = await model.ask(HELLO)
    assert "not valid JSON" in reply.calls[0].error
    assert (await model.ask(after(HELLO, reply))).text == "Sorry."


async def test_users_in_a_row_and_empty_turns_are_made_acceptable(endpoint, connect, wire):
    endpoint.script(["Fine."])
    turns = [("user", "One"), ("user", "Two"), ("assistant", " "), ("assistant", "x"), ("user", "")]
    await (await connect(wire=wire)).ask(replace(HELLO, messages=[Message(*t) for t in turns]))
    assert endpoint.requests[0].messages[0].text == "One\n\nTwo"


async def test_a_tool_name_that_endpoints_refuse_travels_under_another(endpoint, connect, wire):
    tools = [Spec("docs.search " + "x" * 70), Spec("docs/search " + "x" * 70)]
    endpoint.script([lambda request: call(request.tools[1]), "Done."])
    model, request = await connect(wire=wire), replace(HELLO, tools=tools)
    reply = await model.ask(request)
    assert made(reply) == [(tools[1].name, {})]
    await model.ask(after(request, reply))


async def test_repeated_ids_are_kept_in_chat_and_told_apart_elsewhere(endpoint, connect, wire):
    endpoint.script(lambda request: raw_call("write_file", "{}", id="functions.write_file:0"))
    model, request = await connect(wire=wire), HELLO
    for _ in range(3):
        request = after(request, await model.ask(request))
    ids = {id for turn in endpoint.requests[-1].messages for id, _, _ in turn.calls}
    assert ids == {"functions.write_file:0"} if wire == "chat" else len(ids) == 2


async def test_a_screenshot_follows_the_tool_result(endpoint, connect, wire, screenshot):
    endpoint.script([call("write_file", path="a"), "I see."])
    model = await connect(wire=wire)
    await model.ask(with_screenshot(await model.ask(HELLO), screenshot))
    sent = [(turn.role, turn.images) for turn in endpoint.requests[1].messages[-2:]]
    assert sent == [("tool", 0), ("user", 1)]


@pytest.mark.parametrize(
    "refusal",
    [
        fail(500, "image input is not supported - hint: you may need to provide the mmproj"),
        fail(404, "No endpoints found that support image input"),
        fail(400, "messages[3].content must be a string"),
    ],
)
async def test_a_model_that_refuses_images_gets_words(endpoint, connect, screenshot, refusal):
    endpoint.script(lambda request: refusal if request.images else call("write_file", path="a"))
    model = await connect()
    request = with_screenshot(await model.ask(HELLO), screenshot)
    await model.ask(request, ears := Ears())
    await model.ask(request, ears)
    assert ears.notices == ["scripted refuses images, so they are left out."]
    assert "An image is left out" in endpoint.requests[-1].last


async def test_an_outage_of_a_vision_model_does_not_cost_its_images(endpoint, connect, screenshot):
    endpoint.models = ["llama-vision"]
    faults = [fail(429, "Too many images per minute."), fail(500, "llama-vision crashed.")]
    endpoint.script([call("write_file"), *faults, "I see."])
    model = await connect()
    await model.ask(with_screenshot(await model.ask(HELLO), screenshot))
    assert endpoint.requests[-1].images == 1


async def test_images_can_be_turned_off_and_may_be_missing_or_too_large(
    endpoint, connect, screenshot
):
    (huge := screenshot.with_name("huge.png")).write_bytes(b"\x89PNG" + bytes(IMAGE_BYTES))
    endpoint.script(lambda request: call("write_file", path="a"))
    for model, path in [
        (await connect(images=False), screenshot),
        (await connect(), screenshot.with_name("gone.png")),
        (await connect(), huge),
    ]:
        await model.ask(with_screenshot(await model.ask(HELLO), path))
        assert "An image is left out" in endpoint.requests[-1].last


async def test_reasoning_goes_back_to_the_model_that_signed_it_only(endpoint, connect, wire):
    endpoint.script(lambda request: calls(call("write_file", path="a"), reasoning="Because."))
    model = await connect(wire=wire)
    other = await connect(endpoint.settings(model="other", endpoint=endpoint.address(wire=wire)))
    request = after(HELLO, await model.ask(HELLO))
    await model.ask(request)
    await other.ask(request)
    assert [b"Because." in request.raw for request in endpoint.requests] == [False, True, False]
    assert (b"signed:8" in endpoint.requests[1].raw) == (wire != "chat")


@pytest.mark.parametrize(
    ("wire", "complaint"),
    [
        ("messages", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        ("messages", "`thinking` blocks in the latest assistant message cannot be modified."),
        ("responses", "The encrypted content for item rs_1 could not be verified."),
    ],
)
async def test_stale_signatures_are_dropped_and_new_ones_kept(endpoint, connect, wire, complaint):
    def reply(request):
        thought = "x" * (request.turn + 1)
        stale = b"signed:1" in request.raw
        return fail(400, complaint) if stale else calls(call("write_file"), reasoning=thought)

    endpoint.script(reply)
    model, request, ears = await connect(wire=wire), HELLO, Ears()
    for _ in range(3):
        request = after(request, await model.ask(request, ears))
    assert len(ears.notices) == 1
    assert b"signed:2" in endpoint.requests[-1].raw


async def test_the_output_limit_has_each_formats_name(endpoint, connect, wire):
    endpoint.script(["Hi"])
    model = await connect(wire=wire, max_output_tokens=500, parameters={"temperature": 0.5})
    await model.ask(replace(HELLO, parameters={"max_tokens": 900}))
    body = endpoint.requests[0].body
    assert body["max_output_tokens" if wire == "responses" else "max_tokens"] == 500
    assert body["temperature"] == 0.5


async def test_an_answer_that_is_not_streamed_is_read(endpoint, connect, wire):
    named, text = {"name": "write_file"}, json.dumps({"path": "a"})
    message = {"content": "Hi", "tool_calls": [{"function": named | {"arguments": text}}] * 2}
    words = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}
    use = {"type": "tool_use", "id": "1", "input": {"path": "a"}, **named}
    item = {"type": "function_call", "call_id": "1", "arguments": text, **named}
    bodies = {
        "chat": {"choices": [{"message": message}]},
        "responses": {"status": "completed", "output": [words, item, item]},
        "messages": {"type": "message", "content": [{"type": "text", "text": "Hi"}, use, use]},
    }
    endpoint.script([whole(bodies[wire]), "Done."])
    model = await connect(wire=wire)
    reply = await model.ask(HELLO)
    assert (reply.text, made(reply)) == ("Hi", [("write_file", {"path": "a"})] * 2)
    assert reply.usage.input_tokens > 0 < reply.usage.output_tokens
    await model.ask(after(HELLO, reply))
