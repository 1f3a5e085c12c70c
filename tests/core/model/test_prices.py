import pytest

from tests.core.model.talk import HELLO, chunk
from tests.support.endpoint import events, say


async def cost(endpoint, connect, reply):
    endpoint.script([reply])
    return (await (await connect()).ask(HELLO)).usage.cost


async def test_a_known_model_is_priced_and_cached_tokens_cost_less(endpoint, connect):
    endpoint.models = ["gpt-4o"]
    reply = say("Hi", input_tokens=100_000, cached_tokens=40_000, output_tokens=1000)
    expected = (60_000 * 2.5 + 40_000 * 1.25 + 1000 * 10) / 1e6
    assert await cost(endpoint, connect, reply) == pytest.approx(expected)


async def test_a_model_that_one_serves_oneself_has_no_price(endpoint, connect):
    endpoint.models = ["gpt-4o"]
    endpoint.pages["/v1/models"] = {"data": [{"id": "gpt-4o", "owned_by": "vllm"}]}
    assert await cost(endpoint, connect, "Hi") is None


async def test_counts_that_contradict_each_other_have_no_price(endpoint, connect):
    endpoint.models = ["gpt-4o"]
    assert await cost(endpoint, connect, say("Hi", input_tokens=5, cached_tokens=50)) is None


async def test_the_endpoints_own_figure_wins(endpoint, connect):
    endpoint.models = ["gpt-4o"]
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.125}}
    assert await cost(endpoint, connect, events(chunk("stop", content="Hi"), usage)) == 0.125
