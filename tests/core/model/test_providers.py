"""What today's providers do and expect."""

import json
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from itertools import pairwise

import pytest
from PIL import Image

from handrail.core.base.errors import Parked
from handrail.core.settings.load import kept, load_settings, user_config
from tests.core.model.talk import HELLO, Ears, after
from tests.core.model.test_chat import chunk
from tests.core.model.test_wires import with_screenshot
from tests.support.endpoint import call, calls, events, fail
from tests.support.git import write
from tests.support.waiting import wait_for

CLAUDE, GPT = "claude-sonnet-5-5", "gpt-6.1-sol"


@pytest.fixture
def named(endpoint, connect):
    async def connected(model, settings=None, **address):
        endpoint.models.append(model)
        given = {"model": model, "endpoint": endpoint.address(**address)} | (settings or {})
        return await connect(endpoint.settings(**given))

    return connected


def effort_in(body):
    inner = body.get("output_config") or body.get("reasoning") or {}
    return body.get("reasoning_effort") or inner.get("effort")


def message(*blocks, reason="end_turn", **more):
    return events({"type": "message", "content": list(blocks), "stop_reason": reason, **more})


def response(*items, status="completed"):
    return events({"type": "response.completed", "response": {"status": status, "output": items}})


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        (CLAUDE, "auto", "medium"),
        (GPT, "auto", "medium"),
        ("qwen", "auto", None),
        ("qwen", "high", "high"),
    ],
)
async def test_effort_means_the_same_in_every_format(endpoint, named, wire, model, asked, sent):
    endpoint.script(["Hi"])
    await (await named(model, wire=wire)).ask(replace(HELLO, effort=asked))
    body = endpoint.requests[0].body
    assert effort_in(body) == sent
    thinks = {"type": "adaptive", "display": "summarized"} if sent and wire == "messages" else None
    assert body.get("thinking") == thinks


async def test_a_refused_effort_is_left_out_and_the_persons_own_wins(endpoint, named, wire):
    refusal = fail(400, "This model does not support the effort parameter.")
    endpoint.script(lambda request: refusal if effort_in(request.body) == "medium" else "Hi")
    assert (await (await named(GPT, wire=wire)).ask(replace(HELLO, effort="auto"))).text == "Hi"
    own = {"thinking": {"type": "enabled"}} if wire == "messages" else {"reasoning_effort": "low"}
    await (await named(GPT, wire=wire, parameters=own)).ask(replace(HELLO, effort="high"))
    assert [effort_in(each.body) for each in endpoint.requests] == [
        *("medium", None, None if wire == "messages" else "low")
    ]


def test_a_role_has_its_own_effort(handrail, endpoint):
    user_config().write_text('effort = "low"\n[efforts]\nreviewer = "high"\n')
    write_one = call("write_file", path="a", content="b")
    endpoint.script({"worker": [write_one, "Done."], "reviewer": ["APPROVED"]})
    handrail("task", "Write", "--review", code=0)
    sent = {each.role: effort_in(each.body) for each in endpoint.requests}
    assert sent == {"worker": "low", "reviewer": "high"}


async def test_the_list_is_read_to_its_last_page_for_what_a_model_can_do(endpoint, named):
    can = {"thinking": {"supported": True, "types": {"adaptive": {"supported": True}}}}
    first = {"data": [{"id": f"m{n}"} for n in range(20)], "has_more": True}
    pages = iter([first, {"data": [{"id": "deep", "capabilities": can}], "has_more": False}])
    endpoint.pages["/v1/models"] = lambda: next(pages)
    endpoint.script(["Hi"])
    await (await named("deep", wire="messages")).ask(replace(HELLO, effort="auto"))
    assert effort_in(endpoint.requests[0].body) == "medium"


async def test_thinking_goes_back_between_the_blocks_that_it_came_between(endpoint, connect):
    came = [
        {"type": "thinking", "thinking": "One.", "signature": "s1"},
        {"type": "text", "text": "First."},
        {"type": "tool_use", "id": "a", "name": "write_file", "input": {"path": "a"}},
        {"type": "thinking", "thinking": "Two.", "signature": "s2"},
        {"type": "text", "text": "Second."},
        {"type": "tool_use", "id": "b", "name": "write_file", "input": {"path": "b"}},
    ]
    endpoint.script([message(*came, reason="tool_use"), "Done."])
    model = await connect(wire="messages")
    await model.ask(after(HELLO, await model.ask(HELLO)))
    assert endpoint.requests[1].body["messages"][1]["content"] == came


async def test_reasoning_items_go_back_in_their_order(endpoint, connect):
    came = [
        item
        for n in "12"
        for item in (
            {"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": n},
            {"type": "function_call", "id": f"fc_{n}", "call_id": n, "name": "write_file"}
            | {"arguments": "{}"},
        )
    ]
    endpoint.script([response(*came), "Done."])
    model = await connect(wire="responses")
    await model.ask(after(HELLO, await model.ask(HELLO)))
    first, second = (each.body for each in endpoint.requests)
    assert second["input"][1:5] == came
    assert first["prompt_cache_key"] == second["prompt_cache_key"]


def test_a_trimmed_history_carries_no_thinking_from_before(handrail, endpoint):
    user_config().write_text('compress_threshold = 9000\n[endpoint]\nwire = "messages"\n')
    steps = [calls(call("run_bash", command=f"seq {n} 2000"), reasoning="Hm.") for n in range(7)]
    endpoint.script({"worker": [*steps, "Done."], "summarizer": lambda request: "So far."})
    handrail("task", "Count", code=0)
    sent = [each.body["messages"] for each in endpoint.requests if each.role == "worker"]
    changed = [now for before, now in pairwise(sent) if now[: len(before)] != before]
    assert changed
    assert '"thinking"' in json.dumps(sent[1])
    assert '"thinking"' not in json.dumps(changed)


async def test_reasoning_goes_back_under_the_name_that_it_came_by(endpoint, connect):
    made = [{"index": 0, "id": "a", "function": {"name": "write_file", "arguments": "{}"}}]
    endpoint.script([events(chunk("tool_calls", reasoning="Hm.", tool_calls=made)), "Done."])
    model = await connect()
    await model.ask(after(HELLO, await model.ask(HELLO)))
    assert endpoint.requests[1].body["messages"][-2]["reasoning"] == "Hm."


async def test_what_the_persons_own_key_paid_is_counted(endpoint, connect):
    usage = {"cost": 0.18, "is_byok": True, "cost_details": {"upstream_inference_cost": 3.6}}
    endpoint.script([events(chunk("stop", content="Hi") | {"usage": usage})])
    assert (await (await connect()).ask(HELLO)).usage.cost == pytest.approx(3.78)


@pytest.mark.parametrize("name", ["~anthropic/claude-opus-latest", CLAUDE, "us.anthropic.claude-x"])
async def test_claude_is_cached_under_any_name(endpoint, named, name):
    endpoint.script(["Hi"])
    await (await named(name)).ask(HELLO)
    assert endpoint.requests[0].body["cache_control"] == {"type": "ephemeral"}


WHY = "It looks like malware"
REFUSALS = {
    "chat": events(chunk(None, refusal=WHY), chunk("stop")),
    "responses": response({"type": "message", "content": [{"type": "refusal", "refusal": WHY}]}),
    "messages": message(reason="refusal", stop_details={"explanation": WHY}),
}


async def test_a_refusal_gives_its_reason_and_goes_to_the_fallback_or_parks(endpoint, named, wire):
    endpoint.script(lambda request: "Hi" if request.body["model"] == "other" else REFUSALS[wire])
    with pytest.raises(Parked, match=WHY):
        await (await named("wary", wire=wire)).ask(HELLO)
    model = await named("wary", {"fallback_model": "other"}, wire=wire)
    assert (await model.ask(HELLO, ears := Ears())).model == "other"
    assert WHY in ears.notices[0]


async def test_an_unknown_or_failed_ending_is_no_finished_reply(endpoint, connect, wire):
    half = {
        "chat": events(chunk("function_call_filter: MALFORMED_FUNCTION_CALL", content="Half")),
        "responses": response(status="cancelled"),
        "messages": message({"type": "text", "text": "Half"}, reason="pause_turn"),
    }
    endpoint.script([half[wire], "Whole"])
    assert (await (await connect(wire=wire)).ask(HELLO)).text == "Whole"


@pytest.mark.parametrize("ending", ["messages", "responses?api-version=1", "chat/completions"])
async def test_a_pasted_urls_ending_chooses_the_format(endpoint, connect, ending):
    endpoint.script(["Hi"])
    await (await connect(url=f"{endpoint.url}/{ending}")).ask(HELLO)
    assert ending.startswith(endpoint.requests[0].wire)


async def test_headers_are_sent(endpoint, connect, wire):
    endpoint.script(["Hi"])
    await (await connect(wire=wire, headers={"anthropic-workspace-id": "w1"})).ask(HELLO)
    assert endpoint.requests[0].headers["anthropic-workspace-id"] == "w1"


def test_headers_stay_out_of_the_journal_and_go_to_no_other_url(workspace, monkeypatch):
    ours = "http://127.0.0.1:8/v1"
    user_config().write_text(f'[endpoint]\nurl = "{ours}"\nheaders = {{ X-Token = "t0p-s3cret" }}')
    assert load_settings(workspace).endpoint.headers == {}
    monkeypatch.delenv("OPENAI_BASE_URL")
    theirs = '[endpoint]\nurl = "http://127.0.0.1:7/v1"\nkey = "k"\nheaders = { X-More = "1" }'
    write(workspace.root, {"handrail.toml": theirs})
    settings = load_settings(workspace)
    assert (settings.endpoint.url, settings.endpoint.headers) == (ours, {"X-Token": "t0p-s3cret"})
    assert "headers" not in kept(settings)["endpoint"]


async def test_a_large_image_is_scaled_down(endpoint, connect, tmp_path):
    Image.new("RGB", (1_000, 9_000)).save(tmp_path / "page.png")
    endpoint.script([call("write_file", path="a"), "Seen."])
    model = await connect(wire="messages")
    await model.ask(with_screenshot(await model.ask(HELLO), tmp_path / "page.png"))
    sent = endpoint.requests[1].body["messages"][-1]["content"][-1]["source"]["data"]
    assert Image.open(BytesIO(b64decode(sent))).size == (222, 2_000)


def test_doctor_warns_of_a_shutdown_date(handrail, endpoint):
    endpoint.pages["/v1/models"] = {"data": [{"id": "scripted", "shutdown_date": "2027-01-14"}]}
    endpoint.script(lambda request: "OK")
    assert "2027-01-14" in handrail("doctor").out


def test_the_set_up_screen_offers_the_endpoints_models(handrail, endpoint):
    endpoint.script([])
    board = handrail.terminal(env={"HANDRAIL_MODEL": None})
    board.shows("Set up a model")
    board.press("enter", "enter", "enter")
    board.shows("Choose a model", "scripted", "other")
    board.type("oth\r")
    wait_for(lambda: user_config().exists() and 'model = "other"' in user_config().read_text())
