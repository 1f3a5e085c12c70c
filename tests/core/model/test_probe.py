"""Which model the settings mean, and the check before work starts."""

import subprocess
import sys

import pytest

from handrail.core.base.errors import HandrailError, Parked
from handrail.core.model.client import JobListener, Models, model_for
from handrail.core.model.dialect import Dialect
from handrail.core.model.probe import check_endpoints, check_job
from handrail.core.model.target import find_target
from handrail.core.model.types import Misconfigured
from handrail.core.settings.schema import ROLES, Endpoint, Settings
from tests.core.model.talk import HELLO
from tests.support.endpoint import StrictEndpoint, fail
from tests.support.endpoint_replies import Raw

NOWHERE = "http://127.0.0.1:9/v1"


async def complaint(endpoint, model="scripted", **address):
    with pytest.raises(HandrailError) as caught:
        settings = endpoint.settings(model=model, endpoint=endpoint.address(**address))
        await check_endpoints(settings, ["worker"])
    assert "\n" not in str(caught.value)
    return str(caught.value)


async def test_a_listed_model_costs_one_look_and_no_request(endpoint):
    await check_endpoints(endpoint.settings(), ROLES)
    assert (endpoint.visits, endpoint.requests) == (["/v1/models"], [])


@pytest.mark.parametrize("has_list", [True, False])
async def test_a_wrong_url_key_or_model_is_named_with_its_setting(endpoint, has_list):
    if not has_list:
        endpoint.pages.clear()
    assert "Start the server, or correct OPENAI_BASE_URL" in await complaint(endpoint, url=NOWHERE)
    assert "most end in /v1" in await complaint(endpoint, url=endpoint.url.removesuffix("/v1"))
    assert "refused the API key" in await complaint(endpoint, key="wrong")
    assert "needs an API key" in await complaint(endpoint, key="")
    assert "characters that no key has" in await complaint(endpoint, key="sk-…abc")
    said = await complaint(endpoint, "scriptd")
    assert 'has no model "scriptd"' in said
    assert said.endswith("It has: scripted, other.") == has_list
    assert "HANDRAIL_MODEL" in await complaint(endpoint, "")


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://x", "http://", "http://[", "http://a:b"])
async def test_what_is_no_url_is_refused(endpoint, url):
    assert "is not a URL" in await complaint(endpoint, url=url)


@pytest.mark.parametrize(
    "answer",
    [Raw("<html>Hi</html>", content_type="text/html"), Raw("", 307, headers={"Location": NOWHERE})],
)
async def test_a_web_site_is_no_endpoint(endpoint, answer):
    endpoint.pages["/v1/models"] = answer
    endpoint.script([answer])
    assert "does not answer as a model endpoint" in await complaint(endpoint)


@pytest.mark.parametrize(
    "page",
    [None, {"data": [{"id": "another"}]}, fail(403, "Missing scopes: api.model.read"), fail(501)],
)
async def test_an_unlisted_model_that_answers_passes(endpoint, page):
    endpoint.pages = {"/v1/models": page} if page else {}
    endpoint.script(["OK"])
    await check_endpoints(endpoint.settings(), ROLES)
    assert [request.body["max_tokens"] for request in endpoint.requests] == [16]


async def test_a_busy_endpoint_passes(endpoint):
    endpoint.pages["/v1/models"] = fail(503, "Loading model")
    await check_endpoints(endpoint.settings(), ROLES)
    assert endpoint.requests == []


async def test_llama_cpp_takes_any_name_and_keeps_its_key_check_elsewhere(endpoint):
    endpoint.pages["/v1/models"] = {"data": [{"id": "q8.gguf", "owned_by": "llamacpp"}]}
    await check_endpoints(endpoint.settings(), ROLES)
    assert endpoint.requests == []
    endpoint.pages["/props"] = fail(401, "Invalid API Key")
    assert "refused the API key" in await complaint(endpoint)


async def test_an_endpoint_that_is_down_passes_if_the_fallback_is_up(endpoint):
    named = {"down": Endpoint(url=NOWHERE)}
    await check_endpoints(
        endpoint.settings(model="down:x", fallback_model="other", endpoints=named), ROLES
    )
    with pytest.raises(HandrailError, match=r"endpoints\.down\.url"):
        await check_endpoints(endpoint.settings(model="down:x", endpoints=named), ROLES)


@pytest.mark.parametrize(("model", "key"), [("scriptd", None), ("scripted", "wrong")])
async def test_a_mistake_found_by_the_first_request_stops_at_once(
    endpoint, journal, open_job, model, key
):
    endpoint.pages.clear()
    address = endpoint.address(key=key or endpoint.key)
    async with open_job(endpoint.settings(model=model, endpoint=address)) as job:
        await check_job(job, "worker")
        with pytest.raises(Misconfigured) as caught:
            await (await model_for(job, "worker")).ask(HELLO, JobListener(job, "worker"))
    assert str(caught.value) == await complaint(endpoint, model, key=address.key)
    notices = [event.data for event in journal.events(card=job.id) if event.kind == "notice"]
    assert notices == [{"text": str(caught.value), "level": "error", "cause": "endpoint"}]


async def test_a_run_looks_once_and_cannot_start_without_its_server(endpoint, open_job):
    async with open_job(endpoint.settings()) as job:
        await check_job(job, *ROLES)
        await check_job(job, "worker")
        await model_for(job, "builder")
    assert endpoint.visits == ["/v1/models"]
    async with open_job(endpoint.settings(endpoint=Endpoint(url=NOWHERE))) as job:
        with pytest.raises(HandrailError, match="Cannot reach") as caught:
            await check_job(job, "worker")
    assert not isinstance(caught.value, Parked)


async def test_each_role_reaches_its_endpoint_with_that_endpoints_key(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-from-the-environment")
    with StrictEndpoint() as local:
        local.key, local.models = "local-key", ["qwen3:8b"]
        local.script(["Built."])
        endpoint.script(["Judged."])
        named = {"local": local.address(url=f"{local.url}/chat/completions/")}
        settings = endpoint.settings(models={"builder": "local:qwen3:8b"}, endpoints=named)
        async with Models(settings) as models:
            assert (await (await models.get("builder")).ask(HELLO)).text == "Built."
            assert (await (await models.get("evaluator")).ask(HELLO)).text == "Judged."
    sent = str(local.requests[0].headers)
    assert "environment" not in sent
    assert endpoint.key not in sent


@pytest.mark.parametrize(
    ("url", "base", "wire"),
    [
        ("", "https://api.openai.com/v1", "responses"),
        ("https://api.anthropic.com", "https://api.anthropic.com/v1", "messages"),
        ("https://openrouter.ai/api/v1/", "https://openrouter.ai/api/v1", "chat"),
        ("http://me:secret@box:8000/v1?version=2", "http://box:8000/v1", "chat"),
    ],
)
def test_the_address_chooses_the_format(url, base, wire):
    target = find_target(Settings(endpoint=Endpoint(url=url, key="k")), "qwen3:8b")
    assert (target.url, target.model, Dialect.guess(target).wire) == (base, "qwen3:8b", wire)


def test_the_sdk_and_the_prices_load_on_first_use_and_off_the_loop(endpoint):
    program = """
import asyncio, sys, threading
from handrail.core.model.probe import Models, Settings
from handrail.core.settings.schema import Endpoint

class Spy:
    def find_spec(self, name, *_):
        if name in ("openai", "httpx2", "genai_prices"):
            print(name, threading.current_thread() is threading.main_thread())

async def main():
    async with Models(Settings(model="x", endpoint=Endpoint(url=sys.argv[1]))) as models:
        await models.get("worker")

sys.meta_path.insert(0, Spy())
asyncio.run(main())
"""
    said = subprocess.check_output([sys.executable, "-c", program, endpoint.url], text=True)
    assert set(said.splitlines()) == {"openai False", "httpx2 False", "genai_prices False"}
