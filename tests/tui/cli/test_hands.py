from datetime import datetime
from zoneinfo import ZoneInfo

from tests.support.git import write

ORACLE = """\
[hand]
name = "oracle"
schedule = { at = "07:30", timezone = "Asia/Tokyo" }
[tools]
required = ["file_read", "price_fetch"]
[approval_gates]
post = { action = "broadcast", auto_approve_after = 300 }
"""


def test_list_gives_every_hand_and_a_bad_one_stops_no_other(here, workspace):
    write(workspace.root, {"hands/oracle/HAND.toml": ORACLE, "hands/bad/HAND.toml": "[hand"})
    listed = {hand["name"]: hand for hand in here("hands", "list", "--json", code=0).json}
    shape = {"description", "schedule", "next_run", "tools", "missing_tools", "gates", "warnings"}
    assert all(shape <= hand.keys() for hand in listed.values())
    assert (listed["oracle"]["state"], listed["oracle"]["next_run"]) == ("not ready", None)
    assert (listed["digest"]["state"], listed["digest"]["next_run"]) == ("off", None)
    assert "hands/bad/HAND.toml is not valid TOML" in listed["bad"]["warnings"][0]


def test_check_reads_any_path_and_names_what_is_missing_or_wrong(here, tmp_path):
    write(tmp_path, {"a/HAND.toml": ORACLE, "b/HAND.toml": ORACLE.replace("07:30", "25:00")})
    hand = here("hands", "check", tmp_path / "a", "--json", code=0).json
    assert (hand["tools"], hand["missing_tools"]) == (["read_file", "price_fetch"], ["price_fetch"])
    due = datetime.fromisoformat(hand["next_run"]).astimezone(ZoneInfo("Asia/Tokyo"))
    assert (hand["schedule"], f"{due:%H:%M}") == ("30 7 * * *", "07:30")
    assert hand["gates"][0]["holds"] == "delivery"
    error = here("hands", "check", tmp_path / "b/HAND.toml", code=2).err
    assert 'b/HAND.toml: hand.schedule.at "25:00" has hour 25' in error


def test_a_new_hand_runs_at_once_and_after_an_outside_edit_needs_trust(
    here, endpoint, workspace, journal
):
    endpoint.script(["No TODOs."])
    assert here("hands", "new", "todos", "--json", code=0).json["warnings"] == []
    card = here("hands", "run", "todos", "--json", code=0).json
    assert (card["kind"], card["outcome"], card["output"]) == ("hand", "finished", "No TODOs.")
    write(workspace.root, {"hands/todos/SYSTEM.md": "Something else."})
    assert "handrail trust" in here("hands", "run", "todos", code=2).err
    assert "exists already" in here("hands", "new", "TODOS", code=2).err
    assert len(journal.cards()) == 1


def test_a_hand_is_given_a_schedule_and_switched_on(here):
    assert "It has pages, interests" in here("hands", "set", "scout", "page=x", code=2).err
    options = ("--schedule", "every 2h", "--channel", "team")
    here("hands", "set", "scout", "pages=http://127.0.0.1:9/?a=b", *options, code=0)
    hand = here("hands", "on", "scout", "--json", code=0).json
    assert (hand["state"], hand["schedule"]) == ("idle", "every 2h")
    assert hand["settings"]["pages"] == "http://127.0.0.1:9/?a=b"
    assert hand["next_run"] and "nothing is sent to team" in hand["warnings"][0]
    assert here("hands", "check", "scout", code=0).out.startswith("scout is valid.")
