import asyncio
import os

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.git.card_diff import card_diff
from handrail.core.git.dirty import take_uncommitted
from handrail.core.git.repository import repository_of
from handrail.core.sandbox.runner.secrets import is_secret
from tests.support.desk import writes
from tests.support.git import commit, files_at, git, write

MINE = {"app.txt": "one\nmine\nthree\n\n\n\nend\n", "new/idea.txt": "idea\n"}
BOTH = "one\nmine\nagent\n\n\n\nend\n"


@pytest.fixture
def card(desk):
    """It starts from a staged edit, a deletion and new files, and changes the line after mine."""
    root = desk.root
    write(root, MINE | {".env": "A=1\n"})
    git(root, "add", "app.txt")
    (root / "notes.txt").unlink()
    before = git(root, "status", "-s"), (root / ".git/index").read_bytes()
    start = asyncio.run(take_uncommitted(repository_of(root).git, is_secret))
    made = desk.work("Finish", {"app.txt": BOTH}, dirty=start, checks=["test -f new/idea.txt"])
    assert (root / ".git/index").read_bytes() == before[1]
    assert git(root, "status", "-s") == before[0]
    assert files_at(root, made.branch) == [".gitignore", "app.txt", "new/idea.txt"]
    [change] = asyncio.run(card_diff(desk.journal, made)).changes
    assert (change.path, change.added, change.removed) == ("app.txt", 1, 1)
    return made


def test_changes_that_are_still_uncommitted_go_in_once_with_later_edits(desk, card):
    root = desk.root
    write(root, {"app.txt": MINE["app.txt"] + "later\n", "unrelated.txt": "stays\n"})
    git(root, "add", "unrelated.txt")
    (lock := root / ".git/refs/heads/main.lock").touch()  # The files move, and the branch cannot.
    os.utime(lock, (0, 0))
    with pytest.raises(HandrailError, match="Nothing was merged"):
        desk.request("merge", card)
    assert (root / "app.txt").read_text() == MINE["app.txt"] + "later\n"
    lock.unlink()
    desk.request("merge", card)
    assert (root / "app.txt").read_text() == BOTH + "later\n"
    assert files_at(root) == [".gitignore", "app.txt", "new/idea.txt"]
    assert git(root, "status", "-s") == "A  unrelated.txt\n?? .env"
    assert git(root, "log", "--format=%s") == "Finish\nBegin"


def test_changes_that_were_committed_meanwhile_are_not_doubled(desk, card):
    commit(desk.root, MINE, "Mine")
    write(desk.root, {"new/idea.txt": "a second idea\n"})
    desk.request("merge", card)
    assert git(desk.root, "show", "HEAD:app.txt") + "\n" == BOTH
    assert git(desk.root, "log", "--format=%s") == "Finish\nMine\nBegin"
    assert git(desk.root, "status", "-s") == " M new/idea.txt\n?? .env"


def test_a_later_edit_that_conflicts_changes_nothing_and_can_go_to_the_agent(desk, card):
    root, mine = desk.root, MINE["app.txt"].replace("three", "later")
    write(root, {"app.txt": mine})
    status = git(root, "status", "-s")
    with pytest.raises(HandrailError, match=r"conflicts with main in app\.txt"):
        desk.request("merge", card)
    resolved = BOTH.replace("agent", "agent, later")
    desk.workers.replies["Finish"] = [writes({"app.txt": resolved}), "Kept both."]
    desk.request("merge", card, resolve=True)
    desk.ended(card.id)
    assert (git(root, "status", "-s"), (root / "app.txt").read_text()) == (status, mine)
    desk.request("merge", card)
    assert ((root / "app.txt").read_text(), git(root, "status", "-s")) == (resolved, "?? .env")
