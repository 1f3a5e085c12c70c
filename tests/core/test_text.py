from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core import redaction
from handrail.core.text import clip, plain, slug, visible

KEY = "sk-live-0123456789"
seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "shown", "exact"),
    [
        ("\x1b[31mred\x1b[0m", "red", "␛[31mred␛[0m"),
        ("\x1b]0;title\x07x", "x", "␛]0;title␇x"),
        ("rm x\rls", "rm x␍ls", "rm x␍ls"),
        ("a\u202eb\x9b", "a\\u202eb\\u009b", "a\\u202eb\\u009b"),
    ],
)
def test_controls_never_reach_a_terminal(text, shown, exact):
    assert (plain(text), visible(text)) == (shown, exact)


def test_clip_keeps_both_ends():
    assert clip("a" * 50 + "b" * 50, 4) == "aa\n[... 96 characters left out ...]\nbb"


def test_slug():
    assert [slug(each) for each in ("Café: ../'x'", "挨拶")] == ["cafe-x", ""]


@seeded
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
