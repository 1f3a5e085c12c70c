import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.tools.rules import allows, parse, plainly_read_only, rule_for


def allowed(approved, script, granted=False, wanted=False):
    return allows([rule_for(approved, network=granted)], script, network=wanted)


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ("git status --short", "git status *"),
        ("npm install left-pad 2>&1 | tail -5", "npm install *\ntail -5"),
        ("python3 -m pytest -k 'a or b'", "python3 -m pytest *"),
        ("rm -rf build", "rm -rf build"),
        ('git  push "origin" HEAD~1', "git push origin 'HEAD~1'"),
        ("rm '*'", "rm '*'"),
        ("rm *", "exactly: rm *"),
        ("CI=1 npm test", "exactly: CI=1 npm test"),
    ],
)
def test_the_rule_that_is_offered_allows_its_own_command(script, rule):
    assert rule_for(script, network=False) == rule
    assert allowed(script, script)


@pytest.mark.parametrize(
    "script", ["git status", "git  'status' -s", "git status && git status >/dev/null"]
)
def test_a_rule_allows_other_spellings_of_its_command(script):
    assert allowed("git status", script)


@pytest.mark.parametrize(
    "script",
    [
        *(f"git status{joint}rm x" for joint in ("; ", " && ", "||", " | ", " & ", "\n", "|&")),
        "git status $(rm x)",
        'git status "$(rm x)"',
        "git status `rm x`",
        "git status <(rm x)",
        "git status > x",
        "git status >/dev/null/../x",
        "git status 2>&1x",
        "git status ${x:=y}",
        "git status \\' ; rm x ; \\'",
        "git status # '\nrm x #'",
        "git status $'\\'' ; rm x #'",
        "git status *",
        "git status ~",
        "git status\rrm x",
        "git status\u00a0x",
        "git statusx",
        "git -c core.fsmonitor=x status",
        "GIT_DIR=x git status",
        "./git status",
        "'git status'",
        "(git status)",
        "git status 'unclosed",
        "",
    ],
)
def test_a_rule_allows_nothing_that_rides_along(script):
    assert not allowed("git status", script)


def test_a_quoted_star_and_the_lines_of_an_opaque_script_are_no_patterns():
    assert not allowed("rm '*'", "rm x")
    assert not allowed("rm *", "rm x")
    assert not allowed("cat > notes <<END\nrm x\nEND", "rm x")


def test_the_rules_in_the_manual_do_what_it_says():
    manual = (Path(__file__).parents[3] / "docs/sandbox.md").read_text()
    rows = re.findall(r"^\| `.*", manual.split("### Rules")[1].split("\n## ")[0], re.MULTILINE)
    assert rows
    for row in rows:
        (script,), (rule,), also, refused = (
            re.findall("`(.*?)`", cell) for cell in row.split("|")[1:-1]
        )
        assert rule_for(script, network=False) == rule
        assert [each for each in also + refused if allowed(script, each)] == also


def test_only_a_rule_for_the_network_grants_it():
    assert not allowed("npm install", "npm install", wanted=True)
    assert allowed("npm install", "npm install x", granted=True, wanted=True)
    assert allowed("npm install", "npm install x", granted=True)
    assert not allowed("'with network:' x", "x", wanted=True)


@pytest.mark.parametrize(
    ("script", "harmless"),
    [
        ("ls -la src", True),
        ("git diff --stat HEAD~2", True),
        ("grep -rn total src", True),
        ("head -n 20 a", True),
        ("cat /elsewhere", False),
        ("git diff --output=x", False),
        ("git diff --ext-diff", False),
        ("git -C x status", False),
        ("git checkout a", False),
        ("grep -R total", False),
        ("grep -f/elsewhere a", False),
        ("tail -f a", False),
        ("find . -delete", False),
        ("'git status'", False),
    ],
)
def test_plainly_read_only(script, harmless):
    (words,) = parse(script)
    assert plainly_read_only(words, lambda path: not path.startswith("/")) is harmless


PIECES = ["a", "é", "1", " ", " ", "'", '"', "'x y'", '"x;y"', "''", "-", "=", "~", ":", "\\", "$"]
PIECES += [";w ", "&&w ", "\nw ", " 2>&1", "#", "*", "{", ",", "}", "!", "\t"]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_what_is_parsed_is_what_bash_runs(text):
    if commands := parse(f"w {text}"):
        recorder = r"""w() { printf '%s\0' w "$@"; echo; }; """
        said = subprocess.check_output(["bash", "-c", f"{recorder}w {text}"], encoding="utf-8")
        assert [tuple(line.split("\0")[:-1]) for line in said.split("\n")[:-1]] == commands
