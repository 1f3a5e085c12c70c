from itertools import pairwise
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.base import redaction

KEY = "sk-live-0123456789"


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 40), max_size=8))
def test_a_key_is_redacted_wherever_a_stream_is_cut(cuts):
    redaction.keep_secret([KEY, "none"])
    text = f"none sk- {KEY} and sk-li."
    edges = sorted({0, *cuts, len(text)})
    shown = held = ""
    for start, end in pairwise(edges):
        safe, held = redaction.split_streamed(held + text[start:end])
        shown += safe
    assert shown + held == "none sk- [redacted] and sk-li."


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([KEY, f"{KEY}-2", "redacted", "[", "]", ":", "sk-", " "])))
def test_masking_hides_every_key_and_can_be_undone(parts):
    with patch.object(redaction, "_secrets", ()):
        redaction.keep_secret([KEY, f"{KEY}-2", "redacted"])
        masked = redaction.mask(text := "".join(parts))
        assert KEY not in masked
        assert redaction.mask(masked) == masked
        assert redaction.unmask(masked) == text
        assert redaction.redact(masked) == redaction.redact(text)
