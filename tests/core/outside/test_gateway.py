"""A request through the gateway is counted as the same one of handrail's own would be."""

import pytest

from tests.core.model.talk import chunk
from tests.support.endpoint import events
from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap

OWN_KEY = {"is_byok": True, "cost_details": {"upstream_inference_cost": 3.5}}


def counted(board, **usage):
    card = board.work(events(chunk("stop", content="Done.") | {"usage": usage}), kind="ask")
    assert card.summary == "Done."
    return board.journal.usage(card.id)


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        (OWN_KEY | {"cost": 0.25}, 3.75),
        (OWN_KEY | {"cost": 0}, 3.5),
        (OWN_KEY | {"cost": 0.25, "cost_details": "none"}, None),
        ({"cost": -1}, None),
        ({"cost": float("inf")}, None),
    ],
)
def test_a_cost_is_the_whole_of_what_was_paid_or_else_unknown(board, usage, cost):
    assert counted(board, **usage).cost == cost


def test_thinking_that_shows_only_in_the_total_is_counted(board):
    usage = counted(board, prompt_tokens=100, completion_tokens=10, total_tokens=900)
    assert (usage.input_tokens, usage.output_tokens) == (100, 800)
