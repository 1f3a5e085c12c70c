import pytest

from handrail.core.sandbox.chromium import find_chromium
from handrail.core.settings.schema import Settings
from handrail.tui.demo.lines import TESTS


@pytest.mark.skipif(not find_chromium(Settings()), reason="Chromium is not installed")
def test_the_demo_catches_a_real_bug_and_a_bent_test_asks_once_and_passes(handrail, tmp_path):
    ran = handrail("demo", "--json", code=0, env={"TMPDIR": tmp_path})
    card = ran.json
    first, _, last = ({c["name"]: c["passed"] for c in each["checks"]} for each in card["rounds"])
    assert [name for name, passed in first.items() if not passed] == ["No cent is lost", TESTS]
    assert len(last) == 5
    assert all(last.values())
    assert "test_the_odd_cent_falls_on_the_first fails as the base has it" in ran.err
    assert (card["proof"], card["doubts"]) == ("proven", [])
    assert "100.00 among 3 came to 99.99" in ran.err
    assert ran.err.count("approved by the demo itself") == 1
    assert "The model is scripted" in ran.err
    assert card["workdir"] in ran.err
    assert [path.name for path in handrail.workspace.root.iterdir()] == [".handrail"]

    [folder] = tmp_path.glob("handrail-demo-*")
    page = tmp_path / "evidence.html"
    handrail("-C", folder, "report", card["id"], "-o", page, code=0)
    assert page.read_text().count('<img src="data:image/') == 4  # The latest comes twice.


def test_on_a_terminal_the_demo_is_labelled_and_approved_by_key(handrail, tmp_path):
    env = {"TMPDIR": tmp_path, "HANDRAIL_CHROMIUM": tmp_path / "no-browser"}
    terminal = handrail.terminal("demo", env=env, size=(120, 36))
    terminal.shows("Backlog", "scripted model")
    terminal.shows("1 needs you")
    terminal.press("a", "y")
    terminal.shows("✓ proven")
    terminal.press("q")
    assert terminal.wait() == 0
