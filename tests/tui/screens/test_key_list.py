import re
from pathlib import Path

import pytest

from handrail.tui.screens.key_list import every_binding, key_problem
from handrail.tui.terminal.keys import key_name

# tmux's prefix, screen's, flow control, and what a plain terminal cannot tell from another key.
SWALLOWED = {
    "ctrl+b",
    "ctrl+a",
    "ctrl+s",
    "ctrl+q",
    "ctrl+z",
    "ctrl+h",
    "ctrl+i",
    "ctrl+m",
    "shift+enter",
    "ctrl+enter",
}


def test_the_manual_lists_every_key_and_no_other():
    page = (Path(__file__).parents[3] / "docs/keys.md").read_text()
    rows = re.findall(r"^\| (`.*`) \| (.*) \| `(\w+)` \|$", page, re.MULTILINE)
    listed = {(name, does): keys for keys, does, name in rows}
    bound = {}
    for binding in every_binding():
        keys = " ".join(f"`{key_name(each)}`" for each in binding.key.split(","))
        bound.setdefault((binding.id, binding.tooltip), set()).add(keys)
    assert listed.keys() == bound.keys()
    assert [action for action, keys in listed.items() if keys not in bound[action]] == []


def test_every_action_has_a_first_key_that_reaches_us_through_tmux_and_a_plain_terminal():
    assert [each.id for each in every_binding() if each.key.split(",")[0] in SWALLOWED] == []


@pytest.mark.parametrize(
    ("action", "keys", "problem"),
    [
        ("zoom", "f5,Z", ""),
        ("Steer", "Ctrl+S", ""),
        ("back", "esc", ""),
        ("zom", "x", "Did you mean zoom?"),
        ("zoom", "", "names no key"),
        ("zoom", "control-x", "names no key"),
    ],
)
def test_a_rebinding_is_checked(action, keys, problem):
    found = key_problem(((action, keys),))
    assert problem in found
    assert bool(found) == bool(problem)
