from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core import redaction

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
