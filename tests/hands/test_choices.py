import pytest

from handrail.core.base.errors import Refused
from handrail.core.base.workspace import config_home
from handrail.hands import choices
from handrail.hands.catalog import Catalog
from handrail.hands.hand import Setting
from tests.support.git import write

DAILY = "schedule = '9:00'\n"


@pytest.mark.parametrize("value", ["a, b", True, 3, 0.5, ["a", "b"], ["a,b"], [1], [], {"a": 1}])
def test_a_value_reads_back_from_its_text(value):
    assert choices.typed(Setting("key", "Key", value), choices.as_text(value)) == value


@pytest.mark.parametrize(
    ("setting", "text", "message"),
    [
        (Setting("n", "", 3), "many", "a number"),
        (Setting("n", "", 3), "NaN", "a number"),
        (Setting("on", "", True), "maybe", "true or false"),
        (Setting("size", "", "s", options={"s": "Small"}), "xl", "one of s"),
        (Setting("map", "", {}), "[1]", "JSON of the same shape"),
        (Setting("token", "", "", variable="TOKEN"), "x", "Set TOKEN in the environment"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(setting, text, message):
    with pytest.raises(Refused, match=message):
        choices.typed(setting, text)


def test_a_time_zone_with_no_schedule_is_refused(hands, journal):
    hands.add("tick")
    with pytest.raises(Refused, match="no schedule"):
        journal.transact(choices.choose, "ada", hands.entry("tick"), {}, timezone="Asia/Tokyo")


@pytest.mark.parametrize(
    ("own", "steps"),
    [
        (True, {"false": False, "on": True, "true": True, "false again": False}),
        (True, {"true": True, "off": False, "false": False, "true again": True}),
        (False, {"true": False, "on": True, "false": False, "true again": False}),
    ],
)
def test_the_switch_or_the_manifest_decides_whichever_changed_last(hands, journal, own, steps):
    folder = hands.workspace.root if own else config_home()
    for step, on in steps.items():
        if step in ("on", "off"):
            hands.switch("tick", on=step == "on")
        else:
            write(folder, {"hands/tick/HAND.toml": f"[hand]\n{DAILY}enabled = {step.split()[0]}"})
            hands.work()
        assert choices.is_on(journal, hands.entry("tick")) is on, step


def test_the_workspace_hides_the_users_hand_which_is_off_in_each_workspace(hands, journal):
    manifest = f"[hand]\n{DAILY}enabled = true"
    write(config_home(), {f"hands/{name}/HAND.toml": manifest for name in ("digest", "mine")})
    hands.add("Digest")
    write(hands.workspace.root, {"hands/twin/HAND.toml": "id = 'digest'"})
    found = {entry.name: entry for entry in Catalog(hands.workspace).entries()}
    assert (found["Digest"].origin, "digest" in found) == ("workspace", False)
    assert 'the name "digest" is taken' in found["twin"].error
    assert not choices.is_on(journal, found["mine"])
