from dataclasses import replace
from pathlib import Path

import pytest

from handrail.core.base.errors import HandrailError
from handrail.hands.hand import Gate, HandFiles, Output, Requirement, Setting
from handrail.hands.manifest import parse_hand, read_hand
from handrail.hands.schedule import Schedule
from tests.support.git import write

CORPUS = Path(__file__).parents[3] / "shared/corpus/hands"

SECTIONED = """\
[hand]
name = "watch"
description = "Watches the café"
schedule = { at = "07:30", timezone = "Asia/Tokyo" }

[tools]
required = ["file_read", "get_current_time"]
optional = ["Shell_Exec", "read_file"]

[approval_gates]
clock = { action = "time__get_current_time", description = "Look at the clock" }
shell = { action = "shell_exec" }
post = { action = "send_alert", auto_approve_after = 30 }
restart_service = { action = "restart" }

[output]
format = "json"
channel = "team"
file_drop = "data/reports/"

[parameters]
words = ["a", "b"]
since = 2026-01-02
"""

FLAT = """\
id = "clipper"
name = "The Clipper"
tools = ["shell_exec", "web_search"]

[[requires]]
requirement_type = "binary"
check_value = "ffmpeg"
install = { linux_apt = "apt install ffmpeg" }

[[settings]]
key = "loud"
setting_type = "toggle"
default = "true"

[[settings]]
key = "size"
setting_type = "select"
default = "s"
options = [{ value = "s", label = "Small" }]

[[settings]]
key = "bot_token"

[agent]
system_prompt = "Clip things."
model = "default"
temperature = 0.4
max_iterations = 7
"""


def parse(text):
    return parse_hand(HandFiles("hands/x/HAND.toml", text))


def test_the_sectioned_dialect():
    hand = parse(SECTIONED)
    assert (hand.name, hand.warnings) == ("watch", ())
    assert hand.schedule == Schedule("30 7 * * *", timezone="Asia/Tokyo")
    assert hand.required_tools == ("read_file", "get_current_time")
    assert hand.optional_tools == ("run_bash",)
    assert hand.output == Output("json", True, "data/reports", ("team",))
    assert [each.value for each in hand.settings] == [["a", "b"], "2026-01-02"]


def test_a_gate_holds_its_tool_or_the_delivery_or_else_the_start():
    assert parse(SECTIONED).gates == (
        Gate("clock", "time__get_current_time", "Look at the clock", "tool", ("get_current_time",)),
        Gate("shell", "shell_exec", "shell", "tool", ("run_bash",)),
        Gate("post", "send_alert", "post", "delivery", auto_approve_after=30),
        Gate("restart_service", "restart", "restart service", "start"),
    )


@pytest.mark.parametrize(
    ("holds", "actions"),
    [
        (
            "delivery",
            ["BROADCAST", "auto-publish", "sendAlert", "alerts", "post_update", "file_drop"],
        ),
        ("start", ["drop_table", "delete_post", "read_email", "close_channel", "postpone", "7"]),
    ],
)
def test_a_gate_that_only_mentions_a_message_does_not_let_the_run_start(holds, actions):
    gates = "".join(f"{action} = {{}}\n" for action in actions)
    hand = parse(f"[hand]\nname = 'a'\n[approval_gates]\n{gates}")
    assert [gate.action for gate in hand.gates_on(holds)] == actions


def test_parameters_hold_only_what_json_can():
    hand = parse("[hand]\nname = 'a'\n[parameters]\nlimits = [1.5, inf, nan]")
    assert hand.settings[0].value == [1.5, "Infinity", "NaN"]


def test_the_flat_dialect_requires_no_tool_and_has_no_schedule():
    hand = parse(FLAT)
    assert (hand.name, hand.system, hand.model, hand.warnings) == (
        "clipper",
        "Clip things.",
        "",
        (),
    )
    assert (hand.required_tools, hand.optional_tools) == ((), ("run_bash", "web_search"))
    assert not hand.automatic
    assert (hand.parameters, hand.max_iterations) == ({"temperature": 0.4}, 7)
    assert hand.requirements == (Requirement("binary", "ffmpeg", False, "apt install ffmpeg"),)
    assert hand.settings == (
        Setting("loud", "loud", True),
        Setting("size", "size", "s", options={"s": "Small"}),
        Setting("bot_token", "bot_token", "", variable="BOT_TOKEN"),
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('schedule = "0 25 * * *"', 'hand.schedule "0 25 * * *" has hour 25; hours run from 0'),
        ("schedule = {cron = '* * * * *', interval = 5}", "exactly one of cron, interval and at"),
        ("schedule = {interval = -5}", 'hand.schedule.interval "-5" is no schedule'),
        ("schedule = {at = '9:00', timezone = 'Mars'}", 'hand.schedule.timezone "Mars" is no'),
        ("enabled = 'maybe'", 'hand.enabled cannot be "maybe". Use true or false'),
        ("[tools]\nrequired = [1]", "tools.required cannot be 1. Use text, or a list"),
        ("[output]\nformat = 'pdf'", 'output.format cannot be "pdf". Use one of: markdown, json'),
        ("[output]\nfile_drop = '../out'", "output.file_drop is"),
        ("[output]\nfile_drop = '/tmp'", "Give a path in the workspace"),
        ("[output]\nfile_drop = '.git/hooks'", "Give a path in the workspace"),
        ("[output]\nchannel = 'json://127.0.0.1/x'", "Put it under [channels]"),
        (
            "[triggers]\nstatus = 'merged'",
            'triggers.status cannot be "merged". Use one of: backlog',
        ),
        ("[approval_gates]\nx = 3", "approval_gates.x must be a table"),
        (
            "[approval_gates]\nx = {auto_approve_after = nan}",
            'x.auto_approve_after cannot be "nan"',
        ),
        ("[aproval_gates]\nx = {}", "Put gates under [approval_gates]"),
        ("[[settings]]\nlabel = 'x'", "settings[1].key is missing"),
        ("[[settings]]\nkey = 'x'\noptions = 3", "settings[1].options must be a table"),
        ("Name = 'b'", "hand.Name is also given as name"),
        ("x = ", "not valid TOML: Invalid value (at line 3"),
    ],
)
def test_a_bad_manifest_names_file_key_and_fix(lines, message):
    with pytest.raises(HandrailError) as raised:
        parse(f'[hand]\nname = "a"\n{lines}\n')
    assert str(raised.value).startswith("hands/x/HAND.toml")
    assert message in str(raised.value)


@pytest.mark.parametrize("text", ["", '[hand]\nname = "../up"', 'id = ".hidden"'])
def test_a_hand_needs_a_name_that_is_safe_in_a_file_name(text):
    with pytest.raises(HandrailError, match=r"name|letters"):
        parse(text)


def test_an_unknown_key_is_a_warning_with_a_guess():
    [warning] = parse('[hand]\nname = "a"\nschedul = "9:00"').warnings
    assert warning == "hand.schedul is not known and is ignored; did you mean schedule?"


def test_the_custodian_cannot_be_given_tools():
    hand = parse('[hand]\nname = "Custodian"\n[tools]\nrequired = ["run_bash"]')
    assert hand.tools == ()
    assert "plan alone" in hand.warnings[0]


def test_a_value_reads_the_same_however_it_was_typed():
    typed = SECTIONED.replace('"json"', '" JSON "').replace("= 30", '= "30"')
    clean = parse(SECTIONED)
    assert replace(parse(typed.replace("file_drop", "File-Drop")), source=clean.source) == clean


def test_prompt_and_skills_are_found_beside_the_manifest(tmp_path):
    files = {"system.md": "Own.", "SKILL.md": "a", "skills/b.md": "b", "skills/c/SKILL.md": "c"}
    write(tmp_path, files | {"HAND.toml": FLAT, "skills/.b.md": "swap", "skills/d.py": "code"})
    hand = read_hand(tmp_path)
    assert hand.system == "Own."
    assert hand.source.skills == {"SKILL.md": "a", "skills/b.md": "b", "skills/c/SKILL.md": "c"}


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the other projects' Hands are not beside this one")
def test_other_projects_hands_load_unchanged():
    hands = {folder.name: read_hand(folder) for folder in CORPUS.iterdir()}
    assert len(hands) >= 6
    for name, hand in hands.items():
        assert (hand.name, hand.warnings) == (name, ())
        assert hand.system and hand.source.skills and hand.tools
    assert [gate.holds for gate in hands["sentinel"].gates] == ["start", "delivery"]
