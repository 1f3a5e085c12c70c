"""Retries, parking, the fallback, and parameters that an endpoint refuses."""

import asyncio
import threading
import time
from dataclasses import replace
from email.utils import formatdate
from typing import get_args

import pytest
from openai.types.responses import ResponseError

from handrail.core.base.errors import HandrailError, Parked
from handrail.core.journal.events import Kind
from handrail.core.model.client import JobListener, model_for
from handrail.core.model.faults import Cause, http_fault, stream_fault
from handrail.core.model.outage import backoff
from handrail.core.model.types import Misconfigured
from handrail.core.settings.schema import Retries
from tests.core.model.talk import HELLO, Ears, chunk, made
from tests.support.endpoint import (
    StrictEndpoint,
    call,
    cut,
    events,
    fail,
    hold,
    no_credit,
    rate_limit,
    stall,
    whole,
)
from tests.support.endpoint_replies import HangUp, Raw
from tests.support.waiting import PATIENCE, until

NOWHERE = "http://127.0.0.1:9/v1"
IMPATIENT = Retries(first_delay=0.005, longest_delay=0.02, park_after=0.1)

PASSING = {
    "rate limit": rate_limit(),
    "server error": fail(500),
    "overloaded": fail(529, "Overloaded"),
    "proxy page": Raw("<html>Bad gateway</html>", 502, "text/html"),
    "dropped connection": cut(call("write_file", path="a", content="half")),
    "closed early": cut(call("write_file", path="a", content="half"), cleanly=True),
    "no finish reason": events(chunk(content="Half"), "data: [DONE]"),
    "error in a 200": events(": OPENROUTER PROCESSING", {"error": {"code": 502, "message": "x"}}),
    "error event": events({"type": "error", "error": {"type": "overloaded_error"}}),
    "error document": whole({"error": "Model unloaded."}),
    "aborted": events(chunk("abort", content="Half")),
    "garbled": events('data: {"choices": [{'),
    "wrong shape": events({"type": "message_start", "choices": [3]}),
    "nothing": Raw(""),
    "temporary 402": fail(402, "Too much in flight.", retry_after=0),
}


async def test_a_passing_fault_is_retried_and_leaves_no_trace(endpoint, connect, wire):
    model = await connect(wire=wire)
    for name, fault in PASSING.items():
        endpoint.script([fault, call("write_file", path="b")])
        reply = await model.ask(HELLO, ears := Ears())
        assert (reply.text, made(reply)) == ("", [("write_file", {"path": "b"})]), name
        assert len(ears.countdowns) == 1, name
    # Two requests for each: the SDK made none of its own.
    assert len(endpoint.requests) == 2 * len(PASSING)


@pytest.mark.parametrize(("hang_ups", "notices"), [(1, 0), (2, 1)])
async def test_a_connection_gone_stale_is_replaced_quietly(endpoint, connect, hang_ups, notices):
    endpoint.script([HangUp()] * hang_ups + ["Hi"])
    assert (await (await connect()).ask(HELLO, ears := Ears())).text == "Hi"
    assert len(ears.notices) == notices


@pytest.mark.parametrize("silence", [stall, hold])
async def test_a_stall_is_retried(endpoint, connect, silence):
    silent = silence()
    endpoint.script(lambda request: silent if len(endpoint.requests) == 1 else "Here.")
    reply = await (await connect(stall_seconds=0.3)).ask(HELLO, ears := Ears())
    assert reply.text == "Here."
    assert "silent for 0.3 s" in ears.notices[0]
    await until(silent.abandoned.is_set)


async def test_comment_lines_are_a_sign_of_life(endpoint, connect):
    endpoint.script([busy := hold("At last.", comments=0.02)])
    asking = asyncio.create_task((await connect(stall_seconds=1.5)).ask(HELLO))
    await until(busy.reached.is_set)
    asyncio.get_running_loop().call_later(1.8, busy.release)
    assert (await asking).text == "At last."


async def test_a_local_model_may_be_silent_for_as_long_as_it_needs_to_read(connect):
    route = (await connect()).route
    assert route.silence(100) >= 900
    assert route.silence(4 * 30_000) > 30_000 / 10
    route.target = replace(route.target, url="https://models.example/v1")
    assert route.silence(4 * 30_000) == 300


async def test_the_countdown_honours_retry_after_and_can_be_cancelled(endpoint, connect):
    endpoint.script([rate_limit(retry_after=24.5)])
    model, began = await connect(), time.time()
    asking = asyncio.create_task(model.ask(HELLO, ears := Ears()))
    await until(lambda: ears.countdowns)
    assert began + 24 <= ears.countdowns[0] <= time.time() + 25
    assert ears.notices == ["scripted: 429 Rate limit reached. Trying again in 25 s."]
    assert asking.cancel()
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": formatdate(0, usegmt=True)}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "-4"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_in_each_spelling(headers, seconds):
    assert http_fault(429, "", headers).retry_after == seconds


def test_delays_double_up_to_the_longest():
    for failures, full in [(1, 1), (2, 2), (3, 4), (7, 60), (5000, 60)]:
        assert 0.8 * full <= backoff(Retries(), failures) <= full


async def test_a_long_outage_parks_with_its_cause(endpoint, connect):
    endpoint.script(lambda request: fail(503, "Down for repairs."))
    with pytest.raises(Parked, match="503 Down for repairs") as caught:
        await (await connect(endpoint.settings(retries=IMPATIENT))).ask(HELLO)
    assert not isinstance(caught.value, Misconfigured)
    assert len(endpoint.requests) > 1
    gone = endpoint.settings(retries=IMPATIENT, endpoint=endpoint.address(url=NOWHERE))
    with pytest.raises(Parked, match="connection refused"):
        await (await connect(gone)).ask(HELLO)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (no_credit(), "out of credit"),
        (fail(402, "Payment required"), "out of credit"),
        (fail(400, "Your credit balance is too low to access the API."), "out of credit"),
        (fail(400, "You have reached your specified API usage limits."), "out of credit"),
        (fail(403, "Key limit exceeded (total limit)."), "out of credit"),
        (fail(429, "Your account is not active.", code="billing_not_active"), "out of credit"),
        (events({"error": {"code": 402, "message": "Add credits."}}), "out of credit"),
        (rate_limit(retry_after=86_400), "Rate limit"),
    ],
)
async def test_what_no_wait_will_mend_parks_at_once(endpoint, connect, fault, cause):
    endpoint.script([fault])
    with pytest.raises(Parked, match=cause):
        await (await connect()).ask(HELLO)
    assert len(endpoint.requests) == 1


async def test_a_refusal_is_not_retried_and_its_text_is_made_safe(endpoint, connect):
    endpoint.script([fail(400, f"No \x1b[31mway\x07,\n{endpoint.key}" + " x" * 5000)])
    with pytest.raises(HandrailError, match=r"No way␇, \[redacted\]") as caught:
        await (await connect()).ask(HELLO)
    assert not isinstance(caught.value, Parked)
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, '[{"error": {"message": "API key not valid."}}]', Cause.KEY),
        (404, '{"error": {"type": "not_found_error", "message": "model: x"}}', Cause.MODEL),
        (404, '{"error": "model \'x\' not found, try pulling it first"}', Cause.MODEL),
        (400, '{"error": {"message": "x is not a valid model ID"}}', Cause.MODEL),
        (400, '{"error": {"message": "Model Not Exist"}}', Cause.MODEL),
        (400, '{"error": "gemma does not support tools"}', Cause.TOOLS),
        (404, "404 page not found", Cause.URL),
        (301, "", Cause.URL),
        (503, '{"error": {"message": "The model is not available now."}}', Cause.PASSING),
        (403, '{"error": {"message": "Flagged by moderation"}}', Cause.REJECTED),
    ],
)
def test_each_providers_wording_is_understood(status, body, cause):
    assert http_fault(status, body, {}).cause is cause


@pytest.mark.parametrize(
    ("fault", "tries"), [(fail(503), 3), (no_credit(), 1), (rate_limit(retry_after=20), 1)]
)
async def test_the_fallback_takes_over_with_its_own_window(endpoint, connect, fault, tries):
    endpoint.script(lambda request: fault)
    with StrictEndpoint(window=8192) as spare:
        spare.script(["One", "Two"])
        named = {"spare": spare.address(wire="messages")}
        model = await connect(endpoint.settings(fallback_model="spare:other", endpoints=named))
        reply = await model.ask(HELLO, ears := Ears())
        assert (reply.text, reply.model, model.window) == ("One", "spare:other", 8192)
        assert ears.notices[-1].endswith("spare:other takes over.")
        assert (await model.ask(HELLO)).text == "Two"
    assert len(endpoint.requests) == tries


@pytest.mark.parametrize("trouble", [fail(503), no_credit(), fail(401, "Wrong key.")])
async def test_the_first_model_comes_back_when_the_fallback_fails_too(endpoint, connect, trouble):
    first = iter([fail(503)] * 3 + ["Back."])
    endpoint.script(lambda request: next(first) if request.model == "scripted" else trouble)
    reply = await (await connect(endpoint.settings(fallback_model="other"))).ask(HELLO)
    assert (reply.text, reply.model) == ("Back.", "scripted")


async def test_the_first_model_gets_another_try_after_a_while(endpoint, connect, monkeypatch):
    endpoint.script([no_credit(), "One", "Two", "Three"])
    model = await connect(endpoint.settings(fallback_model="other"))
    assert (await model.ask(HELLO)).model == "other"
    monkeypatch.setattr("handrail.core.model.client.FALLBACK_SECONDS", 0)
    assert [(await model.ask(HELLO)).model for _ in range(2)] == ["other", "scripted"]


async def test_two_models_that_are_down_park(endpoint, connect):
    endpoint.script(lambda request: fail(503))
    model = await connect(endpoint.settings(fallback_model="other", retries=IMPATIENT))
    with pytest.raises(Parked):
        await model.ask(HELLO)
    assert {request.model for request in endpoint.requests} == {"scripted", "other"}


@pytest.mark.parametrize(
    ("wire", "name"),
    [
        ("chat", "temperature"),
        ("chat", "stream_options"),
        ("responses", "include"),
        ("responses", "reasoning"),
        ("messages", "cache_control"),
    ],
)
async def test_a_refused_parameter_is_dropped_with_one_notice(endpoint, connect, wire, name):
    refusal = fail(400, f"Unsupported parameter: '{name}' is not supported in a stream.")
    endpoint.script(lambda request: refusal if name in request.body else "Hi")
    model, ears = await connect(wire=wire, parameters={"temperature": 0.2, "top_p": 0.9}), Ears()
    assert [(await model.ask(HELLO, ears)).text for _ in range(2)] == ["Hi", "Hi"]
    assert ears.notices == [f"scripted refuses the parameter {name}, so it is left out."]
    assert set(endpoint.requests[0].body) - set(endpoint.requests[-1].body) == {name}


async def test_of_two_parameters_that_clash_the_one_complained_of_goes(endpoint, connect):
    endpoint.script([fail(400, "`temperature` may only be 1 when thinking is enabled."), "Hi"])
    model = await connect(wire="messages", parameters={"thinking": {}, "temperature": 0.2})
    await model.ask(HELLO)
    assert set(endpoint.requests[0].body) - set(endpoint.requests[1].body) == {"temperature"}


async def test_the_reasoning_effort_reaches_responses_and_outlasts_its_summary(endpoint, connect):
    unverified = "Your organization must be verified to generate reasoning summaries."
    endpoint.script([fail(400, unverified, param="reasoning.summary"), "Hi"])
    await (await connect(wire="responses", parameters={"reasoning_effort": "high"})).ask(HELLO)
    sent = [request.body["reasoning"] for request in endpoint.requests]
    assert sent == [{"summary": "auto", "effort": "high"}, {"effort": "high"}]


@pytest.mark.parametrize("code", get_args(ResponseError.model_fields["code"].annotation))
def test_a_failed_response_is_retried_only_if_that_can_help(code):
    passing = code in ("server_error", "rate_limit_exceeded", "vector_store_timeout")
    assert stream_fault({"code": code, "message": "It failed."}).may_pass == passing


async def test_max_tokens_is_sent_until_the_newer_name_is_asked_for(endpoint, connect):
    refusal = fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    endpoint.script([refusal, "Hi"])
    await (await connect(max_output_tokens=99)).ask(HELLO)
    first, second = (request.body for request in endpoint.requests)
    assert first["max_tokens"] == second["max_completion_tokens"] == 99
    assert "max_tokens" not in second


async def test_messages_learns_the_longest_reply_allowed(endpoint, connect):
    endpoint.script([fail(400, "max_tokens: 32000 > 8192, which is the maximum allowed"), "Hi"])
    await (await connect(wire="messages")).ask(HELLO)
    assert [request.body["max_tokens"] for request in endpoint.requests] == [32_000, 8192]


async def test_a_model_that_needs_responses_gets_it_unless_a_setting_says_chat(endpoint, connect):
    refusal = fail(400, "Function tools with reasoning are not supported. Use /v1/responses.")
    endpoint.script(lambda request: refusal if request.wire == "chat" else "Hi")
    assert (await (await connect()).ask(HELLO)).text == "Hi"
    with pytest.raises(HandrailError, match="Use /v1/responses"):
        await (await connect(wire="chat")).ask(HELLO)


async def test_agents_that_are_refused_together_both_go_on(endpoint, connect):
    both = threading.Barrier(2)

    def reply(request):
        if request.wire != "chat":
            return "Hi"
        both.wait(PATIENCE)
        return fail(404, "This model is only supported in v1/responses.")

    endpoint.script(reply)
    model = await connect()
    replies = await asyncio.gather(model.ask(HELLO), model.ask(HELLO))
    assert [reply.text for reply in replies] == ["Hi", "Hi"]


async def test_a_card_shows_the_countdown_and_forgets_the_cut_text(endpoint, journal, open_job):
    endpoint.script([cut("Doomed"), second := hold("Kept")])

    def live():
        return "".join(row[0] for row in journal.rows("SELECT text FROM chunks ORDER BY id"))

    async with open_job(endpoint.settings()) as job:
        flushing = asyncio.create_task(job._streams.run())
        job.stream("worker", "text", "Already stored. ")
        await until(live)
        model = await model_for(job, "worker")
        asking = asyncio.create_task(model.ask(HELLO, JobListener(job, "worker")))
        await until(lambda: live().endswith("Kept"))
        assert live() == "Kept"
        second.release()
        await asking
        flushing.cancel()
    (notice,) = journal.events(job.id, kinds=[Kind.NOTICE])
    assert notice.data["level"] == "warning"
    assert notice.data["until"] > 0
