"""What only the Responses format has."""

from typing import Required, get_origin, get_type_hints

import pytest
from openai.types import responses as published

from handrail.core.model.types import Message
from handrail.core.model.wire.draft import Draft, Tokens
from handrail.core.model.wire.responses import Responses
from tests.core.model.talk import HELLO, Ears, after
from tests.support.endpoint import call, calls, fail, say


def read(*messages, **response):
    """The draft of a stream of messages, each a (phase, text)."""
    wire, output = Responses(draft := Draft(lambda kind, fragment: None)), []
    for phase, text in messages:
        item = {"type": "message", "phase": phase}
        wire.read({"type": "response.output_item.added", "item": item})
        wire.read({"type": "response.output_text.delta", "delta": text})
        output.append(item | {"content": [{"type": "output_text", "text": text}]})
    wire.read({"type": "response.completed", "response": {"output": output, **response}})
    return draft


@pytest.mark.parametrize(
    ("phases", "text"),
    [
        (("commentary", "final_answer"), "APPROVED"),
        (("commentary", "commentary"), "Reading it.\n\nAPPROVED"),
        ((None, None), "Reading it.\n\nAPPROVED"),
    ],
)
def test_commentary_is_no_part_of_a_final_answer(phases, text):
    assert "".join(read(*zip(phases, ["Reading it.", "APPROVED"], strict=True)).text) == text


def test_tokens_written_to_the_cache_are_counted_for_their_price():
    details = {"cached_tokens": 10, "cache_write_tokens": 80}
    usage = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details}
    assert read(usage=usage).tokens == Tokens(100, 7, 10, 80)


def shape_of(item):
    if item["type"] == "message":
        has_parts = item["role"] == "assistant" and not isinstance(item["content"], str)
        return "ResponseOutputMessageParam" if has_parts else "EasyInputMessageParam"
    return {
        "reasoning": "ResponseReasoningItemParam",
        "function_call": "ResponseFunctionToolCallParam",
    }[item["type"]]


async def test_what_goes_back_has_the_fields_that_openai_publishes(endpoint, connect):
    write = call("write_file", path="a")
    replies = [
        calls(write, write, text="Both.", reasoning="Hm."),
        calls(write, text="One more."),
        say("", reasoning="And then nothing."),
        "Done.",
    ]
    endpoint.script(replies)
    model, request = await connect(wire="responses"), HELLO
    for _ in replies:
        request = after(request, await model.ask(request), Message("user", "Go on"))
    items = [item for item in endpoint.requests[-1].body["input"] if "output" not in item]
    for item in items:
        fields = get_type_hints(getattr(published, shape_of(item)), include_extras=True)
        required = {name for name, hint in fields.items() if get_origin(hint) is Required}
        assert {"type"} < required | {"type"} <= set(item) <= set(fields)
    assert [item["id"] for item in items if "id" in item] == [f"item_0_{n}" for n in range(4)]


@pytest.mark.parametrize(
    "refusal",
    [
        fail(404, "Item with id 'rs_1' not found. Items are not persisted when `store` is false."),
        fail(400, "Item 'rs_1' of type 'reasoning' was provided without its required following"),
    ],
)
async def test_an_endpoint_that_refuses_the_ids_still_gets_the_reasoning(
    endpoint, connect, refusal
):
    endpoint.script([calls(call("write_file"), text="So.", reasoning="Hm."), refusal, "Done."])
    model = await connect(wire="responses")
    await model.ask(after(HELLO, await model.ask(HELLO)), ears := Ears())
    sent = endpoint.requests[-1].raw
    assert (b'"id"' in sent, b"signed:3" in sent, len(ears.notices)) == (False, True, 1)
