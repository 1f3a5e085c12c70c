import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handrail.core.base.errors import JournalError
from handrail.core.board import commands
from handrail.core.journal import connection, migrations
from handrail.core.journal.lock import EngineLock
from handrail.core.journal.transaction import Journal, Transaction
from tests.support.builds import SPEC, Cast

MOUNTS = """\
/dev/sda1 / ext4 rw 0 0
server:/home /home nfs4 rw 0 0
/dev/sdb1 /home/fast\\040disk ext4 rw 0 0
"""


def add(journal, body="Keep me"):
    return journal.transact(commands.create, "tester", "task", body, {}, queue=True)


@pytest.fixture
def stored(workspace):
    """A journal with one card, and no connection open."""
    with closing(Journal.open(workspace)) as journal:
        add(journal)
    return workspace.journal


def titles(workspace):
    with closing(Journal.open(workspace)) as journal:
        return [card.title for card in journal.cards()]


def test_a_newer_journal_is_refused_and_untouched(handrail, stored):
    with closing(sqlite3.connect(stored)) as db:
        db.execute("PRAGMA user_version = 999")
    before = stored.read_bytes()
    for command in ("cards", "run"):
        assert "newer handrail" in handrail(command, code=2).err
    assert stored.read_bytes() == before


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_journal_is_reported_and_untouched(handrail, stored, start):
    damaged = stored.read_bytes()[:start].ljust(stored.stat().st_size, b"\xa5")
    stored.write_bytes(damaged)
    assert "is damaged" in handrail("cards", code=2).err
    assert stored.read_bytes() == damaged


def test_a_locked_journal_is_reported(workspace, stored, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(stored)) as other, closing(Journal.open(workspace)) as journal:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(JournalError, match="locked by another program"):
            add(journal, "Too late")
    assert titles(workspace) == ["Keep me"]


def test_a_full_disk_stores_nothing_by_halves(workspace, stored):
    with closing(Journal.open(workspace)) as journal:
        journal.rows("PRAGMA max_page_count = 1")
        with pytest.raises(JournalError, match="disk is probably full"):
            add(journal, "x" * 100_000)
    assert titles(workspace) == ["Keep me"]


def test_a_build_that_runs_out_of_room_says_so_and_carries_on_later(handrail, endpoint, journal):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    endpoint.script(Cast(planner=[[SPEC + "\n- more" * 3_000]]))
    ran = handrail("build", "Greet", code=2, preexec_fn=little_room)
    assert "Free some space" in ran.err
    assert [card["outcome"] for card in handrail("run", "--json", code=0).json] == ["passed"]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("/home/ada", True), ("/home/fast disk/ada", False), ("/homestead", False), ("/", False)],
)
def test_network_filesystems_are_recognised(folder, expected):
    assert connection.on_network(Path(folder), MOUNTS) is expected


def test_on_nfs_a_build_works_without_a_write_ahead_log(workspace, monkeypatch, request):
    monkeypatch.setattr(connection, "_mounts", lambda: "server:/ / nfs rw 0 0")
    build = request.getfixturevalue("build")
    assert build.run(Cast()).outcome == "passed"
    assert build.journal.rows("PRAGMA journal_mode")[0][0] == "delete"
    assert not list(workspace.state.glob("journal.db-[ws]*"))


def later_format(monkeypatch, step):
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, step))


def test_a_migration_makes_a_backup_first(workspace, stored, monkeypatch):
    later_format(monkeypatch, "UPDATE cards SET title = upper(title)")
    assert titles(workspace) == ["KEEP ME"]
    [backup] = workspace.state.glob("*.backup")
    with closing(sqlite3.connect(backup)) as db:
        assert db.execute("SELECT title FROM cards").fetchall() == [("Keep me",)]


def test_a_migration_that_fails_changes_nothing(workspace, stored, monkeypatch):
    with monkeypatch.context() as patch:
        later_format(patch, "DELETE FROM cards; SELECT no_such_column")
        with pytest.raises(sqlite3.OperationalError):
            titles(workspace)
    assert titles(workspace) == ["Keep me"]


def test_no_migration_under_an_older_engine(workspace, stored, monkeypatch):
    later_format(monkeypatch, "DELETE FROM cards")
    lock = EngineLock(workspace)
    assert lock.acquire()
    with pytest.raises(JournalError, match="older handrail is working"):
        titles(workspace)
    lock.release()


def test_a_lone_surrogate_is_stored(journal):
    card = add(journal, "broken \ud83d text")
    event = journal.transact(Transaction.emit, card.id, "notice", text="\udc80")
    assert (card.body, event.data["text"]) == ("broken \ufffd text", "\ufffd")
