import time

import pytest

from handrail.core.journal.transaction import Transaction
from handrail.tui.screens.away import SEEN
from tests.support.board import add_card
from tests.support.long_build import long_build
from tests.support.screen import at_board


async def test_coming_back_opens_on_the_summary_of_what_ended(workspace, journal, monkeypatch):
    monkeypatch.setenv("HANDRAIL_MODEL", "scripted")
    journal.transact(Transaction.set_state, *SEEN, time.time() - 60)
    card = journal.transact(long_build)
    journal.transact(add_card, "b1", "Something else", "running")
    async with at_board(workspace, size=(100, 110)) as person:
        await person.sees(
            "While you were away: 1 failed",
            "A fully featured DAW in the browser.",
            "28 of 30 features proven, 1 judged, 1 failed",
            "Taken by the evaluator in round 30.",
            "npm ci && npm start",
            "Milestone 6: Effects · failed",
        )
        await person.press("w")
        await person.sees("failed, 29/30 features: Milestone 6 did not pass.")
        await person.press("enter", "end")
        await person.sees("reverb clicks", "48 kHz", "with no check: F12", "all builder")
        await person.press("r")
        await person.sees("The report is in")
        assert "48 kHz" in (workspace.files(card) / "report.html").read_text()
        await person.press("1")
        await person.sees("feedback.md written by the evaluator")


@pytest.mark.parametrize(
    ("size", "face"), [((80, 24), "M7/10 19/30"), ((160, 45), "M7/10 19/30 features")]
)
async def test_a_card_shows_its_milestone_and_features(workspace, journal, timer, size, face):
    async with at_board(workspace, journal.transact(long_build, 20), size=size) as person:
        await person.sees(face, "round 21/24 · milestone 7/10 · 19/30 features")
