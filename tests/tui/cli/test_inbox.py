"""What waits in every workspace, by command and by key."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from handrail.core.base.workspace import open_workspace
from handrail.core.journal.records import Decision, Doubt, DoubtKind, Outcome, Round, Status
from handrail.core.journal.transaction import Journal
from tests.support.board import add_card, busy_day
from tests.support.waiting import wait_for


def in_doubt(tx):
    card = add_card(tx, "dd", "Mend the sums", Status.REVIEW, outcome=Outcome.FINISHED)
    doubt = Doubt(DoubtKind.TESTS_CHANGED, "test_sum was changed", "-4\n+5")
    tx.add_round(card, Round(1, "c0ffee", True, doubts=(doubt,)))
    tx.update(card, needs_human=True, progress={"doubts": 1})


def board_at(folder, *fillings):
    folder.mkdir()
    journal = Journal.open(open_workspace(folder))
    for fill in fillings:
        journal.transact(fill)
    return journal


@pytest.fixture
def other(tmp_path):
    with closing(board_at(tmp_path / "blog", busy_day, in_doubt)) as journal:
        yield journal


def test_it_lists_and_answers_and_names_the_boards_that_it_skips(handrail, other, tmp_path):
    for name in ("moved", "damaged", "newer", "odd", "unnamed"):
        board_at(tmp_path / name, in_doubt).close()
    shutil.move(tmp_path / "moved", tmp_path / "elsewhere")
    open_workspace(tmp_path / "damaged").journal.write_bytes(b"not a database" * 100)
    with closing(sqlite3.connect(open_workspace(tmp_path / "newer").journal)) as db:
        db.execute("PRAGMA user_version = 99")
    with closing(sqlite3.connect(open_workspace(tmp_path / "odd").journal)) as db, db:
        db.execute("UPDATE cards SET progress = '7'")
    (open_workspace(tmp_path / "unnamed").state / "workspace").write_bytes(b"\xff\0")

    blog, *skipped = handrail("inbox", "--json", code=0).json
    assert [(each["kind"], each["title"]) for each in blog["items"]] == [
        ("approval", "Upgrade to Vite 7"),
        ("doubts", "Mend the sums"),
        ("review", "Dark mode"),
    ]
    assert blog["today"]["cost"] == pytest.approx(0.38)
    problems = [each["problem"] for each in skipped]
    expected = ("damaged", "moved", "newer handrail", "damaged")
    assert all(a in b for a, b in zip(expected, problems, strict=True))
    assert not (tmp_path / "moved").exists()

    asked, doubted, _ = blog["items"]
    assert "skipped. It has been moved" in handrail("inbox", code=0).out
    handrail("inbox", "reject", asked["approval"]["id"], "-m", "Not now", code=0)
    handrail("inbox", "accept", doubted["card"], code=0)
    assert other.approval(asked["approval"]["id"]).answer == "Not now"
    assert other.card(doubted["card"]).outcome is Outcome.PASSED
    assert "Nothing waits as" in handrail("inbox", "approve", "a_0", code=2).err


def test_the_header_tells_of_another_workspace_and_keys_answer_it(handrail, endpoint, other):
    [asked] = other.open_approvals()
    other.transact(lambda tx: tx.rows("UPDATE cards SET kind = 'none'"))  # So that none is worked.
    board = handrail.terminal(size=(80, 24))
    board.shows("2 elsewhere: B")
    board.press("B")
    board.shows("Upgrade to Vite 7", "1 doubt", "$0.38", "a answer")
    board.press("a")
    board.shows("npm install vite@7 --save-dev", "y approve")
    board.press("y")
    wait_for(lambda: other.approval(asked.id).decision is Decision.APPROVED)
    wait_for(lambda: "Upgrade to Vite" not in board.text and "a answer" in board.text)
    board.press("a")
    board.shows("test_sum was changed")
    board.press("a")
    board.shows("passed on")
    board.press("enter")
    board.shows("handrail  blog", "Backlog", "Mend the sums ─")
