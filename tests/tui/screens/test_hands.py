import pytest

from handrail.core.journal.records import Status
from handrail.hands import choices
from handrail.tui.screens import hands as screen
from handrail.tui.screens.hands_panes import run_lines
from tests.support.endpoint import call
from tests.support.git import write
from tests.support.screen import at_board
from tests.support.waiting import until

NEWS = """\
description = "Reads [bold]the news"
schedule = "0 9 * * *"
[tools]
required = ["memory_store"]
[approval_gates]
publish = {}
[output]
file_drop = "out"
[parameters]
limit = 3
[[dashboard.metrics]]
label = "Stories"
memory_key = "stories"
"""


@pytest.fixture(autouse=True)
def news(hands, endpoint, monkeypatch):
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(screen, "REFRESH_SECONDS", 0.1)
    hands.add("news", NEWS)


async def test_a_hand_is_run_approved_and_read_by_keys(workspace, endpoint, journal):
    endpoint.script([call("memory_store", key="stories", value="12"), "# Big \x1b[31m[/]story"])
    async with at_board(workspace, size=(80, 24), engine=True) as person:
        await person.press("H")
        await person.sees("○ idle", "Reads [bold]the news", "It has not run yet.")
        await person.press("r")
        await person.sees("! waiting", "1 waiting")
        await person.press("b")
        await person.sees("Backlog")
        [card] = journal.cards()
        assert person.app.board.card.id == card.id
        await person.press("a", "y")
        await until(lambda: journal.card(card.id).status is Status.DONE)
        await person.press("H")
        await person.sees("1/1 ok", "Stories 12", "1 file")
        await person.press("enter")
        await person.sees("[/]story", "out/news_")


def test_an_output_too_long_for_a_summary_is_shown_once(hands, endpoint, journal):
    endpoint.script(["Opening\n\n" + "word " * 9_000])
    assert str(run_lines(journal, hands.run("digest"), 80)).count("Opening") == 1


async def test_the_switch_and_the_form(workspace, hands, journal):
    async with at_board(workspace) as person:
        await person.press("H")
        await person.sees("1 of 6 on", "space off")
        await person.press("space")
        await person.sees("0 of 6 on", "space on")
        await person.press("space", "s", "x", "enter", "enter", "enter", "enter")
        await person.sees('limit cannot be "3x"')
        await person.press("up", "up", "up", "backspace", "0", "enter", "enter", "enter", "enter")
        await person.sees("limit = 30", "1 of 6 on")
    assert choices.chosen(journal, "news") == {"settings": {"limit": 30}}


async def test_outside_edits_show_live_and_wait_for_trust(workspace, journal):
    async with at_board(workspace) as person:
        await person.press("H")
        await person.sees("○ idle")
        write(workspace.root, {"hands/news/SYSTEM.md": "Changed."})
        await person.sees("▲ not ready", "not trusted")
        await person.press("r")
        await person.sees("news is not ready")
        await person.press("T", "y")
        await person.sees("○ idle")
        write(workspace.root, {"hands/news/HAND.toml": "[hand]\nschedule = '61 * * * *'"})
        await person.sees("✗ error", "hands/news/HAND.toml: hand.schedule")
    assert journal.cards() == []


def test_a_hand_edited_through_the_screen_stays_trusted(handrail, hands, workspace):
    terminal = handrail.terminal(env={"VISUAL": "echo Be brief. >>"})
    terminal.shows("Backlog")
    terminal.press("H")
    terminal.shows("custodian")
    terminal.press("j", "e")
    terminal.shows("Edit custodian")
    terminal.press("s")
    terminal.shows("custodian  workspace")
    entry = hands.entry("custodian")
    assert entry.hand.system.endswith("Be brief.") and entry.trusted(workspace)


async def test_a_new_hand_is_written_and_rehearsed_by_keys(workspace, endpoint, journal):
    endpoint.script(["All quiet."])
    async with at_board(workspace, size=(80, 24), engine=True) as person:
        await person.press("H")
        await person.sees("1 of 6 on")
        await person.press("n")
        await person.send("news")
        await person.sees("already")
        await person.press(*["backspace"] * 4)
        await person.send("weather")
        await person.sees("1 of 7 on")
        await person.press("d")
        await until(lambda: journal.cards(Status.DONE))
        await person.press("escape")
        await person.sees("Backlog")
    [card] = journal.cards()
    assert (card.params["hand"], card.params["dry_run"]) == ("weather", True)
