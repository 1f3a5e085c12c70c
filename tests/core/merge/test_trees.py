import shutil

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.board import arranging, commands
from handrail.core.journal.records import Status
from handrail.core.merge import trees
from tests.support.git import commit, files_at, git, write
from tests.support.waiting import wait_for


@pytest.fixture(autouse=True)
def watchful(monkeypatch):
    monkeypatch.setattr(trees, "LOOK_SECONDS", 0.05)


def test_a_tree_is_freed_once_the_person_has_merged_it_with_git(desk):
    edited, merged, unmerged = (desk.work(name, {name: "x"}) for name in ("a", "b", "c"))
    desk.do(arranging.archive, unmerged.id)
    write(edited.workdir, {"uncommitted": "x"})
    git(desk.root, "merge", "--quiet", "--no-edit", edited.branch, merged.branch)
    wait_for(lambda: not merged.workdir.exists() and not desk.journal.pending_commands())
    assert desk.journal.card(merged.id).note == "merged into main"
    assert [edited.workdir.exists(), unmerged.workdir.exists()] == [True, True]


def test_a_tree_that_changed_nothing_is_freed_after_a_while(desk, monkeypatch):
    card = desk.ended(desk.add("Look", "Seen.", "Seen again."))
    assert card.workdir.exists()
    monkeypatch.setattr(trees, "UNCHANGED_SECONDS", 0)
    wait_for(lambda: not card.workdir.exists())
    desk.do(commands.retry, card.id)
    assert desk.ended(card.id).summary == "Seen again."


def test_a_folder_deleted_by_hand_comes_back_for_a_shell(desk):
    card = desk.work("Page", {"page.txt": "x"})
    shutil.rmtree(card.workdir)
    desk.request("attach", card)
    assert (card.workdir / "page.txt").exists()
    desk.request("merge", card)
    with pytest.raises(HandrailError, match="was freed"):
        desk.request("attach", card)


def test_discarding_removes_the_worktree_and_every_ref(desk, endpoint):
    card = desk.work("Page", {"page.txt": "x"})
    tip = git(desk.root, "rev-parse", card.branch)
    assert tip[:10] in desk.request("discard", card)["text"]
    assert not card.workdir.exists()
    assert git(desk.root, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert desk.journal.card(card.id).status is Status.ARCHIVED
    desk.workers.replies["Page"] = ["There is no need."]
    desk.do(commands.retry, card.id)
    assert desk.ended(card.id).summary == "There is no need."
    assert "that work is in your files" not in endpoint.requests[-1].text


def test_a_new_project_is_never_deleted(plain_desk):
    card = plain_desk.work("Page", {"page.txt": "x"})
    with pytest.raises(HandrailError, match="deletes no other folder"):
        plain_desk.request("discard", card)
    assert plain_desk.request("prune", days=0, force=True)["pruned"] == [card.id]
    assert (card.workdir / "page.txt").exists()


def test_work_outlives_a_repository_that_was_cloned_afresh(desk, tmp_path):
    card = desk.work("Page", {"page.txt": "x"})
    commit(desk.root, {"later.txt": "x"})
    git(tmp_path, "clone", "--quiet", "--single-branch", "--no-local", desk.root, "fresh")
    shutil.rmtree(desk.root / ".git")
    (tmp_path / "fresh/.git").rename(desk.root / ".git")
    desk.do(arranging.archive, card.id)
    assert desk.request("prune", days=0)["kept"] == [card.id]
    desk.request("merge", card)
    assert {"page.txt", "later.txt"} <= set(files_at(desk.root))
