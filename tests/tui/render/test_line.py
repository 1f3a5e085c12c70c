import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.tui.render.line import cells, cut, fit, line, marked, paragraphs, text_of, wrap
from handrail.tui.render.markup import diff_lines, highlight, markdown
from handrail.tui.render.theme import ADDED, CODE, MATCH, REMOVED, STRONG

TEXT = st.text(st.sampled_from("ab [/]日本🙂é\t\x1b\n*`#|-"), max_size=80)
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def texts(lines):
    return [text_of(each).rstrip() for each in lines]


@pytest.mark.parametrize(
    ("given_text", "shown"),
    [
        ("[bold]x[/] [unclosed", "[bold]x[/] [unclosed"),
        ("\x1b[31mred\x1b[0m", "red"),
        ("\x1b]0;title\x07kept", "kept"),
        ("a\x07b\rc", "a␇b␍c"),
        ("two\nlines", "two lines"),
    ],
)
def test_text_stays_text(given_text, shown):
    assert text_of(line(given_text)) == shown


def test_wide_characters_count_as_two_cells():
    assert cells(line("日本🙂a")) == 7
    assert text_of(cut(line("日本語です"), 6)) == "日本 …"
    assert texts(wrap(line("日本語です"), 4)) == ["日本", "語で", "す"]


@quick
@given(TEXT, st.integers(0, 30))
def test_a_fitted_line_has_exactly_its_width(text, width):
    assert cells(fit(line(text), width)) == width


@quick
@given(TEXT, st.integers(4, 30))
def test_wrapping_loses_nothing_and_stays_inside(text, width):
    lines = wrap(line(text), width)
    assert all(cells(each) <= width for each in lines)
    assert "".join(texts(lines)).replace(" ", "") == text_of(line(text)).replace(" ", "")


@quick
@given(TEXT)
def test_no_markdown_is_wider_than_its_room_or_carries_a_control(text):
    for each in markdown(text, 30):
        assert cells(each) <= 30
        assert text_of(each).isprintable()


def test_wrapped_lines_hang_under_the_first():
    assert texts(paragraphs("one two three", 9, None, "- ")) == ["- one two", "  three"]


def test_a_match_is_marked_across_styles_and_cases():
    found = marked(line("a Res", ("et b", STRONG)), "reset", MATCH)
    assert "".join(each.text for each in found if each.style.bgcolor) == "Reset"


def test_markdown_is_rendered():
    text = "## Plan\n\n1. **Do** `it`\n   - well\n\n| A | B |\n|-|-|\n| 1 | 22 |\n\n<b>raw</b>"
    lines = markdown(text, 40)
    assert texts(lines) == [
        "Plan",
        "1. Do it",
        "   • well",
        "",
        "A  B",
        "─  ──",
        "1  22",
        "",
        "<b>raw</b>",
    ]
    inks = {each.text: each.style for each in lines[1]}
    assert inks["Do"].bold
    assert inks["it"].color == CODE.color


def test_deeply_nested_markdown_keeps_its_text():
    for text in (">" * 3000 + " x", "- " * 3000 + "x", "*" * 3000 + "x" + "*" * 3000):
        assert "x" in "".join(texts(markdown(text, 40)))


@pytest.mark.parametrize("language", ["python", "py", "src/app.py"])
def test_code_is_highlighted_by_language_or_file_name(language):
    first, blank, last = highlight("def f():\n\n    pass", language)
    assert first[0].text == "def"
    assert first[0].style.color
    assert (blank, text_of(last)) == ([], "    pass")


def test_a_removed_line_that_looks_like_a_header_is_still_a_removal():
    lines = diff_lines("--- a/x\n+++ b/x\n@@ -1 +1 @@\n--- old\n+new", 20)
    tints = [each[0].style.bgcolor for each in lines]
    assert tints == [None, None, None, REMOVED.bgcolor, ADDED.bgcolor]
