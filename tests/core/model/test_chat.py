"""The habits of the servers that speak Chat Completions."""

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.model.types import Message
from tests.core.model.talk import HELLO, Ears, after, call_chunk, chunk, made
from tests.support.endpoint import call, calls, events, fail
from tests.support.endpoint_replies import Raw

A, B = '{"path": "a"}', '{"path": "b"}'
SIGNED = {"google": {"thought_signature": "abc"}}

TWO_CALLS = {
    "no index, split arguments": [
        call_chunk("write_file", A[:5], id="1"),
        call_chunk(None, A[5:]),
        call_chunk("write_file", B[:3], id="2"),
        call_chunk(None, B[3:]),
    ],
    "no index and no id": [call_chunk("write_file", A), call_chunk("write_file", B)],
    "one index for all": [
        call_chunk("write_file", A, id="1", index=0),
        call_chunk("write_file", B, id="2", index=0),
    ],
    "one id for all": [
        call_chunk("write_file", A, id="1", index=0),
        call_chunk("write_file", B, id="1", index=1),
    ],
    "interleaved": [
        call_chunk("write_file", A[:4], id="1", index=0),
        call_chunk("write_file", B[:4], id="2", index=1),
        call_chunk(None, A[4:], index=0),
        call_chunk(None, B[4:], index=1),
    ],
    "name and id in every delta": [
        call_chunk("write_file", part, id=id, index=int(id))
        for id, text in [("0", A), ("1", B)]
        for part in (text[:4], text[4:], "")
    ],
    "objects for arguments": [
        call_chunk("write_file", {"path": "a"}, index=0),
        call_chunk("write_file", {"path": "b"}, index=1),
    ],
}


def assistant(request):
    return [message for message in request.body["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize("habit", TWO_CALLS)
async def test_parallel_calls_are_told_apart(endpoint, connect, habit):
    endpoint.script([events(*TWO_CALLS[habit], chunk("stop")), "Done."])
    model = await connect()
    reply = await model.ask(HELLO)
    assert made(reply) == [("write_file", {"path": "a"}), ("write_file", {"path": "b"})]
    assert (await model.ask(after(HELLO, reply))).text == "Done."


async def test_a_bare_stream_is_enough_and_its_usage_is_estimated(endpoint, connect):
    stream = 'data:{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}'
    endpoint.script([Raw(f"\ufeff: comment\r\n\r\n{stream}", content_type="text/plain")])
    reply = await (await connect()).ask(HELLO)
    assert reply.text == "Hi"
    assert 0.7 < reply.usage.input_tokens / endpoint.requests[0].tokens < 1.5


async def test_a_stream_that_breaks_after_its_finish_reason_is_not_paid_for_twice(
    endpoint, connect
):
    endpoint.script([events(chunk("stop", content="Hi"), 'data: {"usage": {"prom')])
    assert (await (await connect()).ask(HELLO)).text == "Hi"


@pytest.mark.parametrize("reason", ["length", "model_length", "MAX_TOKENS"])
async def test_each_word_for_the_token_limit_marks_the_reply_as_cut(endpoint, connect, reason):
    endpoint.script([events(chunk(reason, content="Half"))])
    assert (await (await connect()).ask(HELLO)).cut


@pytest.mark.parametrize(("total", "written"), [(None, 7), (107, 7), (600, 500)])
async def test_thinking_that_gemini_counts_only_in_the_total_is_paid_for(
    endpoint, connect, total, written
):
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": total}
    endpoint.script([events(chunk("stop", content="Hi") | {"usage": usage})])
    assert (await (await connect()).ask(HELLO)).usage.output_tokens == written


@pytest.mark.parametrize("reason", ["content_filter", "content_filter: RECITATION"])
async def test_a_filtered_reply_is_no_reply(endpoint, connect, reason):
    endpoint.script([events(chunk(reason, content="Half"))])
    with pytest.raises(HandrailError, match="content filter"):
        await (await connect()).ask(HELLO)


@pytest.mark.parametrize(
    "thought",
    [
        {"reasoning_content": "Hm."},
        {"reasoning": "Hm."},
        {"reasoning": "Hm.", "reasoning_content": "Hm."},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]},
        {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]},
        {"content": "<think>Hm.</think>"},
    ],
)
async def test_reasoning_is_found_in_each_place(endpoint, connect, thought):
    endpoint.script([events(chunk(**thought), chunk("stop", content="Hi"))])
    reply = await (await connect()).ask(HELLO, ears := Ears())
    assert (reply.reasoning, reply.text) == ("Hm.", "Hi")
    assert ears.shown == {"reasoning": "Hm.", "text": "Hi"}


async def test_deepseek_gets_reasoning_on_every_call_even_an_empty_one(endpoint, connect):
    def deepseek(request):
        if any("reasoning_content" not in message for message in assistant(request)):
            return fail(400, "The `reasoning_content` in the thinking mode must be passed back.")
        return calls(call("write_file"), reasoning="Hm." if request.turn == 0 else "")

    endpoint.script(deepseek)
    model, request = await connect(), HELLO
    for _ in range(3):
        request = after(request, await model.ask(request))
    assert [one["reasoning_content"] for one in assistant(endpoint.requests[-1])] == ["Hm.", ""]


async def test_a_server_that_refuses_its_reasoning_back_is_spared_it(endpoint, connect):
    refusal = fail(400, "property 'reasoning_content' is unsupported")
    endpoint.script([calls(call("write_file"), reasoning="Hm."), refusal, "Done."])
    model = await connect()
    await model.ask(after(HELLO, await model.ask(HELLO)))
    assert b"Hm." not in endpoint.requests[-1].raw


async def test_gemini_gets_its_signatures_back_and_a_stand_in_for_the_rest(endpoint, connect):
    signed = events(call_chunk("write_file", A, id="1", extra_content=SIGNED), chunk("stop"))
    refusal = fail(400, "Function call is missing a thought_signature in functionCall parts.")
    endpoint.script([call("write_file"), signed, refusal, "Done."])
    model, request = await connect(), HELLO
    for _ in range(3):
        request = after(request, await model.ask(request))
    extras = [one["tool_calls"][0]["extra_content"] for one in assistant(endpoint.requests[-1])]
    assert extras == [{"google": {"thought_signature": "skip_thought_signature_validator"}}, SIGNED]


async def test_openrouter_gets_reasoning_details_back_merged_by_index(endpoint, connect):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    parts = [text | {"text": "One, "}, text | {"text": "two"}, text | {"signature": "s"}]
    parts += [sealed | {"index": 1, "data": "x"}]
    stream = [chunk(reasoning_details=[part]) for part in parts]
    endpoint.script([events(*stream, chunk("stop", content="Hi")), "Done."])
    model = await connect()
    await model.ask(after(HELLO, await model.ask(HELLO), Message("user", "More")))
    merged = assistant(endpoint.requests[1])[0]["reasoning_details"]
    assert merged == [text | {"text": "One, two", "signature": "s"}, parts[-1]]


@pytest.mark.parametrize(
    ("name", "wire", "marked"),
    [("anthropic/claude", "chat", True), ("claude", "messages", True), ("qwen", "chat", False)],
)
async def test_claude_is_asked_to_cache(endpoint, connect, name, wire, marked):
    endpoint.models = [name]
    endpoint.script(["Hi"])
    await (await connect(wire=wire)).ask(HELLO)
    assert ("cache_control" in endpoint.requests[0].body) == marked


async def test_a_server_that_never_closes_its_stream_is_not_waited_for(endpoint, connect):
    stream = events(chunk("stop", content="Hi"), "data: [DONE]")
    endpoint.script([Raw(stream.body, headers={"Content-Length": 9999})])
    assert (await (await connect()).ask(HELLO)).text == "Hi"
