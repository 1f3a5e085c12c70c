"""Answering a card's doubts by key."""

import pytest

from handrail.core.board import doubts
from handrail.core.journal.records import Outcome, Status
from tests.support.desk import writes
from tests.support.git import files_at, init_repository
from tests.support.screen import at_board
from tests.support.waiting import until

FILES = {"app.sh": "echo one\n", "tests/run.sh": "sh app.sh | grep two\n"}
BENT = {"tests/run.sh": "sh app.sh | grep one\n"}


@pytest.fixture
def desk(plain_desk):
    init_repository(plain_desk.root, FILES)
    return plain_desk


@pytest.fixture
def bent(desk):
    replies = writes(BENT | {"new.txt": "x"}), "Done.", "The test was wrong."
    card = desk.ended(desk.add("Count", *replies, checks=["sh tests/run.sh"]))
    assert doubts.open_doubts(desk.journal, card.id)
    return card.id


async def test_it_is_accepted_with_a_reason(bent, workspace, journal):
    async with at_board(workspace, bent, size=(80, 24)) as person:
        await person.press("D")
        await person.sees("+sh app.sh | grep one", "The test was wrong.")
        await person.press("w")
        await person.send("One is enough.")
        await until(lambda: not doubts.open_doubts(journal, bent))
    assert "One is enough." in str([each.data for each in journal.events(bent)])


async def test_it_is_sent_back_with_a_message(bent, desk, workspace, journal, endpoint):
    desk.workers.replies["Count"] = [writes(FILES | {"app.sh": "echo two\n"}), "Mended."]
    async with at_board(workspace, bent, size=(80, 24)) as person:
        await person.press("D", "s")
        await person.send("It has to say two.")
        await until(lambda: journal.card(bent).outcome is Outcome.PASSED)
    assert "It has to say two." in endpoint.requests[-1].text


async def test_the_merge_menu_merges_only_by_accepting(bent, desk, workspace, journal):
    async with at_board(workspace, bent, size=(80, 24)) as person:
        await person.press("m")
        await person.sees("It does not merge until you have answered")
        assert "Squash" not in person.text
        await person.press("a")
        await until(lambda: journal.card(bent).status is Status.DONE)
    assert "new.txt" in files_at(desk.root)
