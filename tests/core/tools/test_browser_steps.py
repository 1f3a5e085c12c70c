import re
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from handrail.core.base.errors import Refused
from handrail.core.proof.scripts import with_shared_steps
from handrail.core.sandbox.runner.steps import contains
from handrail.core.tools.browser import BROWSER_CHECK_GUIDE
from handrail.core.tools.browser_language import FORMS, Stop, read_line, read_lines
from handrail.core.tools.browser_steps import parse_browser_check, read_actions, read_call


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
        ('open a.html\ndrop #a "a.mp3" sounding A4', "`sounding` makes one WAV file"),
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
    ids=range(16),
)
def test_a_bad_check_is_refused_with_its_fix(text, message):
    with pytest.raises(Refused, match=re.escape(message)):
        parse_browser_check(text)


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("click canvas at 10, 20 with ctrl+Shift", {"at": "10,20", "keys": ("Control", "Shift")}),
        ("shift-click #a", {"target": "#a", "keys": ("Shift",)}),
        ("click Sign in with Google", {"target": '"Sign in with Google"', "keys": ()}),
        ('click "Meet at 10,20 with Shift"', {"at": "", "keys": ()}),
        ("click li:nth-child(2n + 1) [title='a to b']", {"do": "click", "at": ""}),
        ("click text=Go to 3", {"target": "text=Go to 3"}),
        ("click at 5,50%", {"target": "", "at": "5,50%"}),
        ("right-click .a", {"do": "click", "button": "right"}),
        ('drag "Go to bed" to "By day"', {"target": '"Go to bed"', "stops": (Stop('"By day"'),)}),
        (
            "drag #a at 1,2 to 3,4 by -5,0 to #b at 50%,0 with Space and middle button",
            {
                "stops": (Stop(at="3,4"), Stop(by="-5,0"), Stop("#b", "50%,0")),
                "keys": ("Space",),
                "button": "middle",
            },
        ),
        ("wheel #a at 1,2 by 30, -4", {"target": "#a", "at": "1,2", "value": "30,-4"}),
        ("scroll down", {"target": "", "value": "down"}),
        ("scroll .top", {"target": ".top", "value": ""}),
        ("scroll #a .b to Bottom", {"target": "#a .b", "value": "bottom"}),
        ("keydown right", {"do": "hold", "value": "ArrowRight", "seconds": 0}),
        ("hold a for 250ms", {"value": "a", "seconds": 0.25}),
        ('upload button "Open" "a b.wav"', {"target": 'button "Open"', "files": ("a b.wav",)}),
        ('upload "Open" "a.wav", "b.wav"', {"target": '"Open"', "files": ("a.wav", "b.wav")}),
        ('upload #f "a" containing ""', {"files": ("a",), "content": ""}),
        ("expect pitch Bb3 then 440 Hz", {"value": "233.08 440.00"}),
        ('expect text "within 5s" within 9s', {"value": "within 5s", "within": 9}),
    ],
)
def test_positions_keys_and_files_are_told_from_the_target(line, fields):
    step = read_line(line, "")
    assert {name: getattr(step, name) for name in fields} == fields


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("click #a Shift", "cannot use `Shift`"),
        ("click #a with Banana", "cannot use `with Banana`"),
        ("click canvas at 10", "cannot use `at 10`"),
        ("check #a with Shift", "cannot use `with Shift`"),
        ('fill #a at 1,2 "x"', "cannot use `at 1,2`"),
        ("hover #a with right button", "cannot use the right button"),
        ("drag #a", "drag .clip to #track2"),
        ("drag #a by #b", "after `by` come pixels"),
        ("expect pitch H2", "a pitch is a note"),
        ("expect loudness > 20", "expect loudness > -20 dB"),
        ("hold a for 61s", "may last 60 s"),
        ("before x = 1", "no `open` or `reload` follows"),
        ("use start", "no ```steps block of that name"),
        ({"type": "click", "selector": "#a", "shift": True}, "cannot use `shift`"),
        ({"type": "click", "selector": "#a", "value": "Shift"}, "Keys go in `modifiers`"),
        ({"type": "click", "selector": "#a", "modifiers": ["Hyper"]}, "and not Hyper"),
        ({"type": "click", "selector": "#a", "x": 1}, "a position is like"),
        ({"type": "fill", "selector": "#a", "value": "x", "modifiers": ["Alt"]}, "`modifiers`"),
        ({"type": "evaluate", "selector": "#a", "value": "1"}, "Leave out the `selector`"),
        ({"type": "scroll", "selector": "#a", "value": "sideways"}, "cannot use the value"),
        ({"type": "reload", "value": "b.html"}, "write it like `reload`"),
    ],
)
def test_an_argument_that_a_step_cannot_honour_is_an_error(step, message):
    given = {"steps": step} if isinstance(step, str) else {"actions": [step]}
    with pytest.raises(Refused, match=f"^(line|action) 1: .*{re.escape(message)}"):
        read_call(given)


@pytest.mark.parametrize(
    ("action", "line"),
    [
        (
            {"type": "click", "selector": "#a", "position": {"x": 0, "y": 2}, "button": "right"},
            "rightclick #a at 0,2",
        ),
        ({"type": "click", "selector": "#a", "modifiers": ["shift"]}, "click #a with Shift"),
        ({"type": "click", "selector": "a", "text": "Add", "value": ""}, 'click a "Add"'),
        ({"type": "drag", "selector": "#a", "to": "#b at 1,2"}, "drag #a to #b at 1,2"),
        ({"type": "press", "key": "z", "modifiers": ["ctrl"]}, "press Control+z"),
        ({"type": "upload", "selector": "#f", "value": "a.wav"}, 'upload #f "a.wav"'),
        ({"type": "expect_text", "selector": "#a", "value": 'a "b"'}, """expect text #a 'a "b"'"""),
        ({"type": "wait", "selector": "#a", "state": "hidden"}, "expect hidden #a"),
        ({"type": "wait", "selector": "#a", "timeout": 9000}, "wait #a within 9s"),
        ({"type": "resize", "width": 375, "height": 667}, "resize 375x667"),
        ({"type": "screenshot", "value": "after"}, "screenshot"),
    ],
)
def test_an_action_is_the_same_step_as_its_line(action, line):
    assert replace(read_actions("a.html", [action])[1], source="") == read_line(line, "")


def test_a_url_is_opened_after_the_script_that_comes_before_it():
    steps = read_call({"url": "a.html", "steps": "before x = 1\nresize 99x99"})
    assert [step.do for step in steps] == ["before", "open", "resize"]
    steps = parse_browser_check("resize 99x99\nserve x\nopen localhost:80\nexpect sound")
    assert [step.do for step in steps[:3]] == ["serve", "resize", "open"]


def test_shared_steps_are_written_out_where_they_are_used():
    shared = {"start": "open a.html\n", "One track": "use start\nclick #add", "loop": "use loop"}
    written = with_shared_steps("  use one track\nexpect sound\njs use start", shared)
    assert written == "open a.html\nclick #add\nexpect sound\njs use start"
    assert with_shared_steps("use loop\nuse none", shared) == "use loop\nuse none"
    doubling = {f"s{n}": f"use s{n + 1}\nuse s{n + 1}" for n in range(99)} | {"s99": "reload"}
    with pytest.raises(Refused):
        parse_browser_check(with_shared_steps("use s0", doubling))


def test_the_guide_has_every_step_and_only_steps():
    example = textwrap.dedent("\n".join(re.findall(r"^    .*", BROWSER_CHECK_GUIDE, re.MULTILINE)))
    assert len(parse_browser_check(example)) == 7
    listed = re.findall(r"`([a-z][^`]*)`", "".join(re.findall(r"\n- .*", BROWSER_CHECK_GUIDE)))
    known = {do for do, _, _ in FORMS.values()} - {"serve"} | {"sleep"}
    assert {read_line(line, "").do for line in listed} == known


def test_the_manual_has_every_step_and_the_skills_steps_can_be_read():
    root = Path(__file__).parents[3]
    manual = (root / "docs/browser.md").read_text()
    assert [name for name in FORMS if f"`{name}" not in manual] == []
    skill = (root / "skills/bundled/browser-testing/SKILL.md").read_text()
    assert all(read_lines(block) for block in re.findall(r"(?s)```text\n(.*?)```", skill))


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
