"""What only the Responses format has."""

import pytest

from handrail.core.model.wire.draft import Draft, Tokens
from handrail.core.model.wire.responses import Responses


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
