import pytest

from handrail.core.base.notation import parse_json, parse_toml

SLIPS = "x, “y” ‘z’ // w, ] # /* v */"


def test_a_valid_text_keeps_its_non_breaking_spaces():
    assert parse_toml('a = "1\u00a0000"', "") == parse_json('{"a": "1\u00a0000"}', "")
    assert parse_json('"1\u00a0000"', "") == "1\u00a0000"


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_mending_toml_leaves_strings_and_comments_alone(quote):
    text = f"# it's \"so\na = {quote}{SLIPS}{quote}\nb = [“it's”, ‘C:\\d’, „e“]"
    assert parse_toml(text, "") == {"a": SLIPS, "b": ["it's", "C:\\d", "e"]}


def test_mending_json_leaves_strings_alone():
    text = f'// a "comment\n{{"a": "\\" {SLIPS}", “b”: [1, /* last */ ],}}'
    assert parse_json(text, "") == {"a": f'" {SLIPS}', "b": [1]}
