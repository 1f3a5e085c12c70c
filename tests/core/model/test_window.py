"""Finding a model's window, and knowing when a request has outgrown it."""

import pytest

from handrail.core.model.types import Overflow
from tests.core.model.talk import HELLO, long_request
from tests.support.endpoint import events, fail, say, whole
from tests.support.endpoint_replies import Raw

BARE = {"data": [{"id": "scripted"}]}


def listed(**facts):
    return {"/v1/models": {"data": [{"id": "first"}, {"id": "scripted", **facts}]}}


def ollama(**loaded):
    return {
        "/v1/models": {"data": [{"id": "scripted:latest", "owned_by": "library"}]},
        "/api/ps": {"models": [{"name": "scripted:latest", **loaded}]},
    }


def lm_studio(**facts):
    entry = {"id": "scripted", "state": "loaded", "max_context_length": 99_999, **facts}
    return {"/v1/models": BARE, "/api/v0/models": {"data": [entry]}}


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        (listed(meta={"n_ctx": 8192, "n_ctx_train": 99_999}), 8192),
        (listed(max_model_len=32_768), 32_768),
        (listed(context_length=200_000), 200_000),
        (listed(max_input_tokens=200_000), 200_000),
        (ollama(context_length=4096), 4096),
        (lm_studio(loaded_context_length=6000), 6000),
        (listed(max_model_len="lots", meta=3), 128_000),
        ({"/v1/models": Raw("<html>", content_type="text/html")}, 128_000),
        ({}, 128_000),
    ],
)
async def test_the_window_is_the_one_that_is_loaded(endpoint, connect, pages, window):
    endpoint.pages = pages
    assert (await connect()).window == window
    assert (await connect(context_window=4000)).window == 4000


async def test_a_known_model_has_its_published_window(endpoint, connect):
    endpoint.pages, endpoint.models = {}, ["gpt-4"]
    assert (await connect()).window == 8192


async def test_ollama_is_made_to_load_the_model_so_that_it_tells(endpoint, connect):
    def load():
        endpoint.pages |= ollama(context_length=16_384)
        return {"done": True}

    endpoint.pages = {"/v1/models": BARE, "/api/ps": {"models": []}, "/api/generate": load}
    assert (await connect()).window == 16_384


async def test_no_setting_exceeds_what_ollama_has_loaded(endpoint, connect):
    endpoint.pages = ollama(context_length=4096)
    assert (await connect(context_window=32_000)).window == 4096


@pytest.mark.parametrize("loaded", [{"context_length": 4096}, {}])
async def test_ollamas_silent_truncation_is_an_overflow(endpoint, connect, loaded):
    endpoint.pages = ollama(context_length=32_000)
    endpoint.script([say("I forget the task.", input_tokens=3900)])
    model = await connect()
    endpoint.pages = ollama(**loaded)
    with pytest.raises(Overflow, match="OLLAMA_CONTEXT_LENGTH"):
        await model.ask(long_request(9000))
    assert model.window == 4096


@pytest.mark.parametrize("pages", [ollama(context_length=32_768), {"/v1/models": BARE}])
async def test_a_low_count_alone_is_no_truncation(endpoint, connect, pages):
    endpoint.pages = pages
    endpoint.script([say("Hi", input_tokens=10)])
    assert (await (await connect()).ask(long_request(9000))).text == "Hi"


@pytest.mark.parametrize(
    "answer",
    [
        Raw(""),
        events("event: error", {"error": {"message": "n_keep is greater than the context length"}}),
        whole({"error": "Trying to keep the first 9000 tokens when context overflows."}),
    ],
)
async def test_lm_studios_overflow_inside_a_200_is_one(endpoint, connect, answer):
    endpoint.pages = lm_studio(loaded_context_length=8192)
    endpoint.script([answer])
    with pytest.raises(Overflow):
        await (await connect()).ask(long_request(9000))


@pytest.mark.parametrize(
    ("status", "wording", "window"),
    [
        (400, "prompt is too long: 213462 tokens > 20000 maximum", 20_000),
        (400, "This model's maximum context length is 8,192 tokens. Lower max_tokens.", 8192),
        (
            400,
            "input token count (9) exceeds the maximum number of tokens allowed (7000)",
            7000,
        ),
        (400, "request (9001 tokens) exceeds the available context size (2048 tokens)", 2048),
        (500, "tokens to keep is greater than the context length (n_keep: 9>= n_ctx: 4096)", 4096),
        (429, "Request too large for x on tokens per min (TPM): Limit 30000, Requested 9", 30_000),
        (400, "Your input exceeds the context window of this model.", None),
        (413, "Payload", None),
    ],
)
async def test_an_overflow_is_known_by_its_wording(endpoint, connect, status, wording, window):
    endpoint.script([fail(status, wording)])
    model = await connect()
    with pytest.raises(Overflow):
        await model.ask(long_request(40_000))
    assert model.window == window if window else 30_000 < model.window < 40_000
    assert len(endpoint.requests) == 1


async def test_a_reply_limit_that_alone_overflows_is_lowered(endpoint, connect):
    def vllm(request):
        fits = request.tokens + request.body["max_tokens"] <= 8192
        return "Fits." if fits else fail(400, "This model's maximum context length is 8192 tokens.")

    endpoint.script(vllm)
    model = await connect(max_output_tokens=16_000)
    assert (await model.ask(long_request(3000))).text == "Fits."
    with pytest.raises(Overflow):
        await model.ask(long_request(8000))


async def test_a_window_set_too_large_is_corrected_by_the_endpoint(endpoint, connect, wire):
    endpoint.window = 8192
    endpoint.script(["Fits."])
    model = await connect(wire=wire, context_window=100_000)
    with pytest.raises(Overflow):
        await model.ask(long_request(9000))
    assert model.window <= 8192
    assert (await model.ask(HELLO)).text == "Fits."


async def test_a_server_that_was_starting_is_asked_again_once_it_answers(endpoint, connect):
    endpoint.pages = {"/v1/models": fail(503, "Loading model")}
    endpoint.script(["Hi"])
    model = await connect()
    endpoint.pages = listed(max_model_len=8192)
    await model.ask(HELLO)
    assert model.window == 8192


def llama_cpp(*capabilities):
    entry = {"id": "q8.gguf", "owned_by": "llamacpp"}
    return {"/v1/models": {"data": [entry], "models": [{"capabilities": capabilities}]}}


@pytest.mark.parametrize(
    ("pages", "images"),
    [
        (llama_cpp("completion"), False),
        (llama_cpp("completion", "multimodal"), True),
        (listed(architecture={"input_modalities": ["text"]}), False),
        (listed(architecture={"input_modalities": ["text", "image"]}), True),
        (lm_studio(type="llm"), False),
        (listed(), True),
    ],
)
async def test_the_list_also_tells_whether_a_model_takes_images(endpoint, connect, pages, images):
    endpoint.pages = pages
    assert (await connect()).images == images
    assert (await connect(images=True)).images
