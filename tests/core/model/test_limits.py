"""A reply past a limit, or of the wrong shape, is refused by name and never stored."""

import json

import pytest

from handrail.core.base import network
from handrail.core.base.nesting import NESTING_LIMIT
from handrail.core.base.redaction import redact
from handrail.core.model import route, transport
from handrail.core.model.wire import draft
from handrail.core.model.wire.draft import MOST_CALLS
from tests.core.model.talk import HELLO, Ears, after, call_chunk, chunk
from tests.support.endpoint import call, calls, events, hold, raw_call, whole
from tests.support.endpoint_replies import Raw
from tests.support.waiting import until


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


@pytest.mark.parametrize("levels", [NESTING_LIMIT, NESTING_LIMIT + 1, 800, 20_000])
async def test_arguments_may_be_nested_to_a_limit(endpoint, connect, wire, levels):
    endpoint.script([raw_call("write_file", nested(levels))])
    stored = redact((await (await connect(wire=wire)).ask(HELLO)).stored())
    refusal = stored["calls"][0].get("error", "")
    assert ("nested over 64 levels" in refusal) == (levels > NESTING_LIMIT)


async def test_a_reply_that_never_stops_calling_is_left_and_runs_nothing(endpoint, connect, wire):
    most = [call("write_file", path="a")] * MOST_CALLS
    endpoint.script([calls(*most), endless := hold(calls(*most, most[0])), "Sorry."])
    model = await connect(wire=wire)
    assert [one.error for one in (await model.ask(HELLO)).calls] == [""] * MOST_CALLS
    reply = await model.ask(HELLO)
    assert ["over 256 calls" in one.error for one in reply.calls] == [True]
    await until(endless.abandoned.is_set)
    assert (await model.ask(after(HELLO, reply))).text == "Sorry."


@pytest.mark.parametrize("answer", ["word " * 999, call("write_file", content="word " * 999)])
async def test_a_reply_that_never_ends_is_cut_and_paid_for(endpoint, connect, monkeypatch, answer):
    for module in (draft, route):
        monkeypatch.setattr(module, "REPLY_CHARACTERS", 4_000)
    endpoint.script([hold(answer)])
    reply = await (await connect()).ask(HELLO, ears := Ears())
    assert (reply.cut, reply.text, reply.calls) == (True, "", ())
    assert reply.usage.output_tokens > 1_000
    assert "past the limit of 4,000 characters" in ears.notices[0]


@pytest.mark.parametrize(
    "answer",
    [
        Raw("data: " + "x" * 20_000),
        whole({"padding": "x" * 20_000}),
        Raw("x" * 20_000, status=500),
    ],
    ids=["line", "document", "error"],
)
async def test_one_message_has_a_limit_of_size(endpoint, connect, monkeypatch, answer):
    for module in (network, transport):
        monkeypatch.setattr(module, "MESSAGE_BYTES", 10_000)
    endpoint.script([answer, "Hi"])
    assert (await (await connect()).ask(HELLO, ears := Ears())).text == "Hi"
    assert "over the limit of" in ears.notices[0]


DEEP = json.loads(nested(600))
CALLED = {"type": "function_call", "name": "write_file"}


@pytest.mark.parametrize(
    ("wire", "answer"),
    [
        ("chat", events(chunk("stop", reasoning={"text": "Hm."}))),
        ("chat", events(chunk("stop", reasoning_details=[DEEP]))),
        ("chat", events(call_chunk("write_file", extra_content=DEEP), chunk("stop"))),
        ("responses", whole({"output": [CALLED | {"arguments": {"path": "a"}}]})),
        ("responses", whole({"output": [CALLED | {"name": ["write_file"]}]})),
    ],
)
async def test_a_misshapen_reply_is_asked_for_again(endpoint, connect, wire, answer):
    endpoint.script([answer, "Hi"])
    assert (await (await connect(wire=wire)).ask(HELLO, ears := Ears())).text == "Hi"
    assert "its reply" in ears.notices[0]


@pytest.mark.parametrize("cost", [-1, float("nan"), float("inf")])
async def test_a_cost_that_would_switch_a_budget_off_is_unknown(endpoint, connect, cost):
    endpoint.script([events(chunk("stop", content="Hi") | {"usage": {"cost": cost}})])
    assert (await (await connect()).ask(HELLO)).usage.cost is None
