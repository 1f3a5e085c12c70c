from dataclasses import replace

import pytest
from PIL import Image
from rich.color import Color

from handrail.core.board import commands, evidence
from handrail.core.journal.records import Round
from handrail.core.journal.transaction import Transaction
from handrail.tui.widgets.picture import picture
from handrail.tui.widgets.rounds import RoundsPane
from tests.support.builds import GREETS, contract, two_rounds
from tests.support.long_build import CHECKS, RED, long_build
from tests.support.screen import Host, sees, shown
from tests.support.waiting import until


async def test_the_evidence_of_each_round_is_read_and_acted_on_by_key(build, journal):
    card = build.run(two_rounds(proposer=[[contract(greets=f"sh greet.sh; {GREETS}")]]))
    build.stop_engine()
    pane = RoundsPane(journal)
    async with Host(pane).run_test(size=(80, 24)) as pilot:
        pane.show(card)
        await sees(pilot.app, "Round 2 · REFINE")
        rows = [" ".join(row.strip("▌").split()) for row in shown(pilot.app).splitlines()]
        assert {"Score 4.0 8.0", "Usability 4.0 8.0", "Checks 0/1 1/1", "greets ✗ ✗→✓"} <= {*rows}

        await pilot.press("enter")
        await sees(pilot.app, "What round 2 changed", "echo hello")
        await pilot.press("escape", "left", *["down"] * 6, "enter")
        await sees(pilot.app, "greets: fails", "goodbye", "[exit 1]")
        await pilot.press("escape", "w", "y")
        await until(lambda: evidence.waivers(journal, card.id))
        await pilot.press("f", *"again", "enter")
        await until(lambda: len(journal.cards()) == 2)
        assert journal.cards()[1].params["base"] == build.rounds[0].commit
        await pilot.press("b", "y")
        [asked] = await until(journal.pending_commands)
        assert (asked.kind, asked.args) == ("rewind", {"round": 1})


@pytest.mark.parametrize("size", [(80, 24), (40, 12)])
async def test_many_rounds_scroll_to_the_chosen_one(journal, size):
    card = journal.transact(commands.create, "tester", "build", "Greet", {})
    for number in range(1, 21):
        journal.transact(Transaction.add_round, card.id, Round(number, "", False, number / 2))
    pane = RoundsPane(journal)
    async with Host(pane).run_test(size=size) as pilot:
        pane.show(card)
        await sees(pilot.app, "▸ 20", "10.0")
        await pilot.press(*["left"] * 19)
        await sees(pilot.app, "▸ 1 ", "0.5")


async def test_a_long_build_is_read_one_milestone_at_a_time(journal):
    card, pane = journal.card(journal.transact(long_build)), RoundsPane(journal)
    async with Host(pane).run_test(size=(80, 20)) as pilot:
        pane.show(card)
        await sees(pilot.app, "5✓  6✗  7✓", "Milestone 10: Projects", "149/150", "later ✗")
        await pilot.press(*"KKKK")
        await sees(pilot.app, "▸6✗", "Milestone 6: Effects · ✗", "▸ 18", "17/30", RED.name)
        await pilot.press(*"j" * 7, "enter")
        await sees(pilot.app, f"{RED.name}: fails", "expected 0.5, got 0")

        await pilot.press("escape", *"j" * 15)
        await sees(pilot.app, "▸ 75 earlier checks", "enter fold")
        await pilot.press("enter", "j", "w", "y")
        await until(lambda: evidence.waivers(journal, card.id).keys() == {CHECKS[0].id})
        await pilot.press("pagedown", "pagedown")
        await sees(pilot.app, "case 40 ", "Milestone 6: Effects", "▸ 18")

        await pilot.press("h", "h", "h")
        await sees(pilot.app, "Milestone 5: Sampler", "▸ 15")
        await pilot.press("b", "y")
        [asked] = await until(journal.pending_commands)
        assert (asked.kind, asked.args) == ("rewind", {"round": 15})


async def test_the_cursor_stays_on_its_check_when_a_round_reorders_them(journal):
    card, pane = journal.transact(long_build, 1), RoundsPane(journal)
    async with Host(pane).run_test(size=(80, 20)) as pilot:
        pane.show(journal.card(card))
        await pilot.click(offset=(10, 10))
        [first] = journal.rounds(card)
        mended = tuple(replace(each, passed=True) for each in first.checks)
        journal.transact(Transaction.add_round, card, replace(first, number=2, checks=mended))
        pane.show(journal.card(card))
        await pilot.press("w")
        await sees(pilot.app, f"“{CHECKS[11].name}” will no longer run")


def test_a_screenshot_is_drawn_in_half_blocks(tmp_path):
    image = Image.new("RGB", (2, 2), "red")
    image.paste("blue", (0, 1, 2, 2))
    image.save(tmp_path / "shot.png")
    [[cells]] = picture(tmp_path / "shot.png", 10, 10)
    assert (cells.text, cells.style.color.triplet, cells.style.bgcolor.triplet) == (
        "▀▀",
        Color.parse("#ff0000").triplet,
        Color.parse("#0000ff").triplet,
    )
    assert "cannot be shown" in picture(tmp_path / "gone.png", 10, 10)[0][0].text
