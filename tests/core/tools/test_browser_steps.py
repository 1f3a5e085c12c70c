import re
import textwrap
from pathlib import Path

import pytest

from handrail.core.errors import Refused
from handrail.core.sandbox.runner.steps import contains
from handrail.core.tools.browser import BROWSER_CHECK_GUIDE
from handrail.core.tools.browser_steps import parse_browser_check, read_actions


def read(line):
    step = parse_browser_check(f"\ufeff# A comment\r\nopen a.html\r\n  {line}\r\nexpect no errors")[
        1
    ]
    return step.do, step.target, step.value


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("Click #list li:first-child", ("click", "#list li:first-child", "")),
        ('click "Add item"', ("click", '"Add item"', "")),
        ("click 'Select'", ("click", '"Select"', "")),
        ('click "#add"', ("click", "#add", "")),
        ('click "button.add"', ("click", "button.add", "")),
        ('click "."', ("click", '"."', "")),
        ('click button:has-text("Add")', ("click", 'button:has-text("Add")', "")),
        (r'fill input[name="a b"] "say \"hi\"\n"', ("fill", 'input[name="a b"]', 'say "hi"\n')),
        ('fill "Your name" with "Ada"', ("fill", '"Your name"', "Ada")),
        ("select #size 'L'", ("fill", "#size", "L")),
        ("press ctrl+enter", ("press", "", "Control+Enter")),
        ("press #title a", ("press", "#title", "a")),
        ("press SHIFT+arrowup", ("press", "", "Shift+ArrowUp")),
        ("click li:contains('Tea')", ("click", "li:has-text('Tea')", "")),
        ("expect hidden No items", ("expect hidden", '"No items"', "")),
        ("press +", ("press", "", "+")),
        ("wait 500", ("sleep", "", "0.5")),
        ("wait 2", ("sleep", "", "2.0")),
        ("wait 20ms", ("sleep", "", "0.02")),
        ("wait for .item", ("wait", ".item", "")),
        ("resize 375 667", ("resize", "", "375x667")),
        ('expect text "a" ', ("expect text", "", "a")),
        ("expect text \"say 'a' or 'b'\"", ("expect text", "", "say 'a' or 'b'")),
        ('expect text contains "a"', ("expect text", "", "a")),
        ('expect text #a .b contains "c"', ("expect text", "#a .b", "c")),
        ('expect text #a is "c"', ("expect text", "#a", "c")),
        ('expect value #a ""', ("expect value", "#a", "")),
        ("expect count ul > li >= 2", ("expect count", "ul > li", ">=2")),
        ("expect count li == 2", ("expect count", "li", "2")),
        ('expect js "a" === "b"', ("expect js", "", '"a" === "b"')),
    ],
)
def test_a_line_is_read_as_a_model_would_write_it(line, step):
    assert read(line) == step


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "begins with `open FILE`"),
        ("click a\nexpect no errors", "begins with `open FILE`"),
        ("open a.html\nclick a", "asserts nothing"),
        ("open a.html\n\ntap a", "line 3: tap a: that is no step. The steps are serve, open"),
        ("open a.html\nfill #a hello", 'line 2: fill #a hello: write it like `fill #title "Buy'),
        ('open a.html\nexpect text ""', "every text contains"),
        ('open a.html\nexpect js "1 === 2"', "a string is always true"),
        ("open a.html\nwait 61s", "may last 60 s"),
        ("open localhost:3000\nexpect no errors", "Begin with `serve COMMAND`"),
        ("serve x\nopen a.html\nexpect no errors", "after `serve`, open a URL"),
        ("open a.html\nserve x\nexpect no errors", "on its first line"),
        ("open https://shop.invalid/", "a URL on http://localhost"),
        ("open //shop.invalid/", "a URL on http://localhost"),
        ("open http://localhost:99999/", "a URL on http://localhost"),
        ("open a.html\n" + "reload\n" * 200, "limit of 200"),
    ],
    ids=range(15),
)
def test_a_bad_check_is_refused_with_its_fix(text, message):
    with pytest.raises(Refused, match=re.escape(message)):
        parse_browser_check(text)


def test_every_step_in_the_guide_is_one():
    example = textwrap.dedent("\n".join(re.findall(r"^    .*", BROWSER_CHECK_GUIDE, re.MULTILINE)))
    assert len(parse_browser_check(example)) == 7
    listed = re.findall(r"`([a-z][^`]*)`", "".join(re.findall(r"\n- .*", BROWSER_CHECK_GUIDE)))
    assert len({read(line)[0] for line in listed}) == 23


def test_the_check_in_the_manual_is_one():
    manual = (Path(__file__).parents[3] / "docs/sandbox.md").read_text()
    assert len(parse_browser_check(manual.split("```browser")[1].split("```")[0])) == 8


def test_actions_are_read_tolerantly_and_bad_ones_named():
    actions = [{"type": "wait", "value": 250}, {"type": "Type", "selector": "#a", "value": 0}]
    steps = read_actions("0.0.0.0.html", actions)
    assert [(step.do, step.value) for step in steps[1:]] == [("sleep", "0.25"), ("fill", "0")]
    for bad, message in (
        ({"type": "click"}, "needs a `selector`"),
        ({"type": "press"}, "needs a `value`"),
        ({"type": "fill", "selector": "#a", "with": "x"}, "needs a `value`"),
        ("click", "`type` is one of"),
    ):
        with pytest.raises(Refused, match=f"action 1: .*{message}"):
            read_actions("a.html", [bad])


@pytest.mark.parametrize(
    ("action", "step"),
    [
        ({"type": "press", "key": "Enter"}, ("press", "", "Enter")),
        ({"type": "press", "selector": "#a", "key": "ENTER"}, ("press", "#a", "Enter")),
        ({"type": "fill", "selector": "#a", "text": "Tea"}, ("fill", "#a", "Tea")),
        ({"type": "fill", "selector": "#a", "value": ""}, ("fill", "#a", "")),
        ({"type": "select_option", "selector": "#a", "value": "l"}, ("fill", "#a", "l")),
        ({"type": "evaluate", "value": "", "script": "1"}, ("evaluate", "", "1")),
        ({"type": "click", "value": "#a"}, ("click", "#a", "")),
        ({"type": "click", "text": "Add"}, ("click", '"Add"', "")),
        ({"type": "wait", "timeout": 500}, ("sleep", "", "0.5")),
        ({"type": "waitForSelector", "selector": "li", "timeout": 500}, ("wait", "li", "")),
        ({"type": "wait", "value": "networkidle"}, ("settle", "", "")),
    ],
)
def test_an_action_is_read_as_a_model_would_write_it(action, step):
    found = read_actions("a.html", [action])[1]
    assert (found.do, found.target, found.value) == step


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("", "/"),
        ("file:a.html", "a.html"),
        ("FILE://localhost/a.html", "/a.html"),
        ("0.0.0.0:3000", "http://localhost:3000"),
        ("[::1]:3000/a", "http://[::1]:3000/a"),
    ],
)
def test_an_address_is_read_as_a_model_would_write_it(url, address):
    assert read_actions(url, [])[0].value == address


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("Count: 1.", True),
        ("0-1", True),
        *((text, False) for text in ("10", "0.1", "1.5", "-1", "is -1")),
    ],
)
def test_a_number_is_not_found_inside_another(text, holds):
    assert contains(text, "1") is holds
