import pytest

from handrail.core.base.text import clip, plain, slug, visible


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
