"""When a limit ends, and who waits for that."""

import json

import pytest

from handrail.core.base.errors import Parked
from handrail.core.model.faults import http_fault
from handrail.core.model.resets import limit_reset
from handrail.core.settings.schema import Retries
from tests.core.model.talk import HELLO
from tests.support.endpoint import fail, rate_limit

NOW = 1_893_456_000  # 2030-01-01T00:00:00Z


def limit(name, remaining, reset):
    return {name.format("remaining"): remaining, name.format("reset"): reset}


@pytest.mark.parametrize(
    ("headers", "error", "seconds"),
    [
        (
            limit("x-ratelimit-{}-tokens", "0", "6m0.5s")
            | limit("x-ratelimit-{}-requests", "9", "23h"),
            "",
            360.5,
        ),
        (limit("anthropic-ratelimit-tokens-{}", "0", "2030-01-01T01:00:00Z"), "", 3_600),
        ({"x-ratelimit-reset": str(NOW + 90)}, "", 90),
        ({}, {"metadata": {"headers": {"X-RateLimit-Reset": f"{NOW + 7_200}000"}}}, 7_200),
        ({}, {"details": [{"retryDelay": "37s"}]}, 37),
        ({}, {"type": "usage_limit_reached", "resets_at": NOW + 500}, 500),
        ({}, "Please try again in 1h2m3s. Visit the site.", 3_723),
        ({}, "Please try again in 250ms.", 0.25),
        ({}, "Please retry after 86400 seconds.", 86_400),
        ({}, "It resets in 2 hours and 5 minutes.", 7_500),
        ({}, "You will regain access on 2030-01-02 at 00:00 UTC.", 86_400),
        ({}, "You will regain access on 2030-13-45 at 00:00 UTC.", None),
        ({}, "Retry 3 steps later.", None),
        ({"x-ratelimit-reset": str(NOW - 1)}, "", None),
        ({"x-ratelimit-reset": "1s" * 500 + "!"}, "", None),
    ],
)
def test_a_reset_time_is_read_in_each_spelling(headers, error, seconds):
    assert limit_reset(headers, json.dumps({"error": error}).lower(), NOW) == seconds


def test_an_empty_account_is_not_renewed_by_the_reset_of_a_rate():
    headers = limit("x-ratelimit-{}-tokens", "0", "1s")
    assert not http_fault(429, '{"error": {"code": "insufficient_quota"}}', headers).may_pass


async def test_unattended_any_limit_is_waited_out_and_a_broken_server_is_not(endpoint, connect):
    retries = Retries(first_delay=0.001, longest_delay=0.001, park_after=0.01)
    model = await connect(endpoint.settings(retries=retries, unattended=True))
    quota = fail(400, "You have reached your specified API usage limits. Try again in 50ms.")
    endpoint.script([rate_limit(retry_after=0.05), quota, rate_limit(retry_after=0.05), "Back."])
    assert (await model.ask(HELLO)).text == "Back."
    endpoint.script(lambda request: fail(503, retry_after=0.05))
    with pytest.raises(Parked, match="Then retry the card"):
        await model.ask(HELLO)
