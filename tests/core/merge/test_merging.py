import asyncio
import subprocess

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.board import arranging, commands
from handrail.core.git.card_diff import card_diff
from handrail.core.journal.records import Outcome, Status
from handrail.core.journal.transaction import Transaction
from tests.support.desk import writes
from tests.support.endpoint import hold
from tests.support.git import commit, files_at, git, init_repository, script, write
from tests.support.waiting import wait_for


def state_of(root):
    status = git(root, "status", "--porcelain", "--ignored=no")
    return git(root, "rev-parse", "HEAD"), status, git(root, "diff"), git(root, "diff", "--cached")


def parents(root):
    return git(root, "show", "-s", "--format=%P").split()


def test_a_merge_keeps_uncommitted_changes_and_frees_the_tree(desk):
    card = desk.work("Add a page", {"page.txt": "page\n"}, checks=["grep -qx page page.txt"])
    desk.do(arranging.edit, card.id, checks=["test -f page.txt"])
    before = commit(desk.root, {"later.txt": "later\n"})
    write(desk.root, {"notes.txt": "staged\n"})
    git(desk.root, "add", "notes.txt")
    write(desk.root, {"app.txt": "unstaged\n", "new.txt": "untracked\n"})
    write(card.workdir, {"page.txt": "page, edited in review\n"})
    uncommitted = state_of(desk.root)[1:]
    result = desk.request("merge", card)
    assert state_of(desk.root) == (result["commit"], *uncommitted)
    assert (desk.root / "page.txt").read_text() == "page, edited in review\n"
    assert parents(desk.root)[0] == before
    merged = desk.journal.card(card.id)
    assert (merged.status, merged.note) == (Status.DONE, "merged into main")
    assert not card.workdir.exists()
    assert git(desk.root, "branch", "--format=%(refname:short)") == "main"
    assert len(git(desk.root, "worktree", "list").splitlines()) == 1
    assert desk.request("merge", card) == result


@pytest.mark.parametrize("path", ["app.txt", "db.local", "page.txt", "pages"])
def test_a_merge_that_would_touch_uncommitted_files_is_refused_naming_them(desk, path):
    files = {"app.txt": "new\n", "page.txt": "x", "pages/a": "x", ".gitignore": "", "db.local": "x"}
    card = desk.work("Change", files)
    write(desk.root, {path: "mine\n"})
    before = state_of(desk.root)
    with pytest.raises(HandrailError, match=f"uncommitted changes in {path}\\. "):
        desk.request("merge", card)
    assert state_of(desk.root) == before
    assert (desk.root / path).read_text() == "mine\n"
    assert desk.journal.card(card.id).note == ""


def test_a_conflict_changes_nothing_until_the_agent_has_resolved_it(desk, endpoint):
    card = desk.work("Shout", {"app.txt": "ONE\ntwo\nthree\n"})
    commit(desk.root, {"app.txt": "uno\ntwo\nthree\n", "other.txt": "x"})
    before = state_of(desk.root)
    with pytest.raises(HandrailError, match=r"conflicts with main in app\.txt"):
        desk.request("merge", card)
    assert desk.journal.card(card.id).note == "conflicts in app.txt"
    look = writes({"unrelated.txt": "x"})
    resolved = writes({"app.txt": "UNO\ntwo\nthree\n"})
    desk.workers.replies["Shout"] = [look, "Resolved.", resolved, "Now it is."]
    assert not desk.request("merge", card, resolve=True)["merged"]
    assert desk.ended(card.id).outcome is Outcome.FINISHED
    assert "these conflict:\n- app.txt" in endpoint.requests[2].text
    assert "conflict markers remain in app.txt" in endpoint.requests[4].last
    assert state_of(desk.root) == before
    desk.request("merge", card)
    assert (desk.root / "app.txt").read_text() == "UNO\ntwo\nthree\n"
    assert "<<<<<<<" not in git(desk.root, "log", "--patch", "-m")


def test_conflict_markers_are_never_merged(desk):
    card = desk.work("Shout", {"app.txt": "ONE\n"})
    commit(desk.root, {"app.txt": "uno\n"})
    desk.workers.replies["Shout"] = [writes({"a": "x"}), "Done.", "Really.", "Truly."]
    desk.request("merge", card, resolve=True)
    assert desk.ended(card.id).outcome is Outcome.FAILED
    with pytest.raises(HandrailError, match=r"conflict markers in app\.txt"):
        desk.request("merge", card)


def test_checks_run_on_the_merged_result_and_a_failure_can_go_to_the_agent(desk, endpoint):
    card = desk.work("Link", {"link.txt": "notes.txt"}, checks=['test -f "$(cat link.txt)"'])
    git(desk.root, "mv", "notes.txt", "renamed.txt")
    git(desk.root, "commit", "-m", "Rename")
    before = state_of(desk.root)
    with pytest.raises(HandrailError, match="fails its checks"):
        desk.request("merge", card)
    assert state_of(desk.root) == before
    desk.workers.replies["Link"] = [writes({"link.txt": "renamed.txt"}), "Followed it."]
    desk.request("merge", card, resolve=True)
    assert desk.ended(card.id).outcome is Outcome.PASSED
    assert "The merge into main was refused" in endpoint.requests[2].text
    assert desk.request("merge", card)["merged"]


def test_a_child_merges_cleanly_after_its_parent_was_squashed(desk):
    parent = desk.work("First", {"app.txt": "first\n"})
    child = desk.work("Second", {"app.txt": "second\n"}, after=[parent.id])
    for card in (parent, child):
        desk.request("merge", card, squash=True)
    assert git(desk.root, "log", "--format=%s").splitlines() == ["Second", "First", "Begin"]
    assert (desk.root / "app.txt").read_text() == "second\n"


def test_merging_a_child_brings_its_parent_and_says_so(desk):
    parent = desk.work("First", {"first": "x"})
    child = desk.work("Second", {"second": "x"}, after=[parent.id])
    assert parent.id in desk.request("merge", child, squash=True)["text"]
    assert desk.journal.card(parent.id).status is Status.DONE
    assert not parent.workdir.exists()


def test_merges_asked_for_at_once_both_land(desk):
    cards = [desk.work(name, {name: "x"}) for name in ("left", "right")]
    for card in cards:
        desk.journal.transact(Transaction.request, "merge", card.id, "ada")
    wait_for(lambda: not desk.journal.pending_commands())
    assert {"left", "right"} <= set(files_at(desk.root))


def test_a_merged_card_that_is_asked_for_more_starts_from_the_target(desk):
    card = desk.work("Page", {"page.txt": "one\n"})
    desk.request("merge", card, squash=True)
    latest = commit(desk.root, {"later.txt": "x"})
    desk.workers.replies["Page"] = [writes({"page.txt": "two\n"}), "More."]
    desk.do(commands.retry, card.id, "More, please")
    assert desk.ended(card.id).base == latest
    desk.request("merge", card)
    assert (desk.root / "page.txt").read_text() == "two\n"


def test_commit_hooks_run_in_the_sandbox_on_the_staged_merge(desk, tmp_path):
    git(desk.root, "config", "core.hooksPath", ".husky/_")
    script(desk.root / ".husky/_/pre-commit", 'sh -e "$(dirname "$0")/../pre-commit"')
    lint = f"""touch {tmp_path}/escaped 2>/dev/null || true
        for name in $(git diff --cached --name-only); do
            if grep TODO $name; then exit 1; fi
            tr a-z A-Z < $name > formatted; mv formatted $name; git add $name
        done"""
    write(desk.root, {".husky/pre-commit": lint})
    script(desk.root / ".husky/_/commit-msg", 'printf "\\nChange-Id: 42\\n" >> "$1"')
    lazy = desk.work("Lazy", {"lazy.txt": "TODO: finish\n"})
    with pytest.raises(HandrailError, match="pre-commit hook refused the merge:\nTODO: finish"):
        desk.request("merge", lazy)
    assert desk.request("merge", lazy, hooks=False)["merged"]
    desk.request("merge", desk.work("Page", {"page.txt": "page\n"}), squash=True)
    assert (desk.root / "page.txt").read_text() == "PAGE\n"
    assert git(desk.root, "log", "-1", "--format=%B").endswith("Change-Id: 42")
    assert not (tmp_path / "escaped").exists()


def test_hooks_in_gits_own_folder_run_too_also_through_a_link(desk):
    script(desk.root / "tools/check", 'exec "$(git rev-parse --git-dir)/hooks/helper"')
    script(desk.root / ".git/hooks/helper", "git status --short; git diff --cached --check")
    (desk.root / ".git/hooks/pre-commit").symlink_to("../../tools/check")
    (desk.root / ".git/hooks/commit-msg").symlink_to("gone")
    with pytest.raises(HandrailError, match=r"merge:\nA  page\npage:1: trailing whitespace"):
        desk.request("merge", desk.work("Sloppy", {"page": "page \n"}))
    assert desk.request("merge", desk.work("Neat", {"page": "page\n"}))["merged"]


def test_only_the_merge_is_signed_and_a_locked_key_merges_nothing(desk, tmp_path):
    signing = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": tmp_path / "key"}
    for name, value in signing.items():
        git(desk.root, "config", name, value)
    card = desk.work("Page", {"page.txt": "x"})
    with pytest.raises(HandrailError, match="Unlock your signing key"):
        desk.request("merge", card)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    desk.request("merge", card)
    assert "BEGIN SSH SIGNATURE" in git(desk.root, "cat-file", "commit", "HEAD")


def test_a_card_merges_into_the_branch_it_started_from(desk):
    card = desk.work("Page", {"page.txt": "x"})
    git(desk.root, "switch", "--quiet", "--create", "elsewhere")
    before = state_of(desk.root)
    with pytest.raises(HandrailError, match="no branch mian"):
        desk.request("merge", card, into="mian")
    assert desk.request("merge", card)["into"] == "main"
    assert "page.txt" in files_at(desk.root, "main")
    assert state_of(desk.root) == before


def test_a_detached_head_is_fast_forwarded(desk):
    git(desk.root, "switch", "--quiet", "--detach")
    desk.request("merge", desk.work("Page", {"page.txt": "x"}))
    assert (desk.root / "page.txt").exists()
    assert "page.txt" not in files_at(desk.root, "main")


def test_the_first_merge_gives_an_empty_repository_its_first_commit(plain_desk):
    init_repository(plain_desk.root)
    cards = [plain_desk.work(name, {name: "x"}) for name in ("left", "right")]
    for card in cards:
        plain_desk.request("merge", card)
    assert files_at(plain_desk.root, "main") == ["left", "right"]
    assert git(plain_desk.root, "status", "--porcelain") == ""


def test_a_merge_waits_for_the_persons_own_rebase(desk):
    card = desk.work("Page", {"page.txt": "x"})
    commit(desk.root, {"later.txt": "x"})
    git(desk.root, "rebase", "--exec", "false", "HEAD^", check=False)
    with pytest.raises(HandrailError, match="A rebase is under way"):
        desk.request("merge", card)


def test_only_ended_work_in_a_repository_is_merged(desk):
    working = hold("Thinking")
    running = desk.reaches(desk.add("Slow", working), Status.RUNNING)
    with pytest.raises(HandrailError, match="has not ended"):
        desk.request("merge", running)
    working.release()
    with pytest.raises(HandrailError, match="nothing to merge"):
        desk.request("merge", desk.ended(running.id))


def test_a_sparse_checkout_stays_sparse_and_its_cards_can_write_beyond_it(desk):
    commit(desk.root, {"seen/a": "a\n", "unseen/b": "b\n"})
    git(desk.root, "sparse-checkout", "set", "seen")
    card = desk.work("Both", {"seen/a": "A\n", "unseen/c": "C\n"}, checks=["test ! -e unseen/b"])
    assert card.outcome is Outcome.PASSED
    desk.request("merge", card)
    assert files_at(desk.root)[-2:] == ["unseen/b", "unseen/c"]
    assert ((desk.root / "seen/a").read_text(), (desk.root / "unseen").exists()) == ("A\n", False)


def test_a_merge_does_not_bring_back_what_was_amended_away(desk):
    dropped = commit(desk.root, {"secret": "x", "kept": "x"})
    card = desk.work("Page", {"page.txt": "x"})
    git(desk.root, "rm", "--quiet", "secret")
    git(desk.root, "commit", "--amend", "--no-edit")
    desk.request("merge", card)
    assert files_at(desk.root) == [".gitignore", "app.txt", "kept", "notes.txt", "page.txt"]
    assert dropped not in git(desk.root, "rev-list", "HEAD")


@pytest.mark.parametrize("how", ["squashed", "amend", "reset"])
def test_a_conflict_stays_resolved_where_the_target_lacks_the_cards_history(desk, how):
    parent = desk.work("First", {"app.txt": "first\n"}) if how == "squashed" else None
    dropped = None if parent else commit(desk.root, {"app.txt": "first\n", "secret": "x"})
    card = desk.work("Second", {"app.txt": "second\n"}, after=[parent.id] if parent else [])
    if parent:
        desk.request("merge", parent, squash=True)
    else:
        git(desk.root, "reset", "--hard", "HEAD^")
    if how != "reset":
        commit(desk.root, {"app.txt": "mine\n"})
    desk.workers.replies["Second"] = [writes({"app.txt": "both\n"}), "Resolved."]
    assert not desk.request("merge", card, resolve=True)["merged"]
    desk.request("merge", desk.ended(card.id))
    assert (desk.root / "app.txt").read_text() == "both\n"
    assert "secret" not in files_at(desk.root)
    assert dropped not in git(desk.root, "rev-list", "HEAD").split()


def test_a_merge_that_was_undone_with_git_can_be_made_again(desk):
    card = desk.work("Page", {"page.txt": "x"})
    desk.request("merge", card, squash=True)
    git(desk.root, "reset", "--hard", "HEAD^")
    desk.request("merge", card)
    assert "page.txt" in files_at(desk.root)
    assert desk.journal.card(card.id).status is Status.DONE


def test_a_parent_whose_work_was_left_out_is_not_taken_for_merged(desk):
    parent = desk.work("First", {"first": "x"})
    child = desk.work("Second", {"second": "x"}, after=[parent.id], base=parent.branch)
    desk.request("merge", child, into="main")
    assert {"first", "second"} & set(files_at(desk.root)) == {"second"}
    assert desk.journal.card(parent.id).status is Status.REVIEW


@pytest.mark.parametrize("squash", [True, False])
def test_work_whose_merge_was_undone_is_there_for_a_child_and_a_retry(desk, squash):
    card = desk.work("Page", {"page.txt": "x"})
    desk.request("merge", card, squash=squash)
    git(desk.root, "reset", "--hard", "HEAD^")
    child = desk.ended(desk.add("Look", "Seen.", after=[card.id]))
    assert (child.workdir / "page.txt").exists()
    desk.workers.replies["Page"] = [writes({"more.txt": "x"}), "More."]
    desk.do(commands.retry, card.id)
    assert {"page.txt", "more.txt"} <= set(files_at(desk.root, desk.ended(card.id).branch))


@pytest.mark.parametrize("squash", [True, False])
def test_a_merge_that_was_rebased_still_counts(desk, squash):
    begin, cards = git(desk.root, "rev-parse", "HEAD"), []
    for name in ("left", "right"):
        cards.append(desk.work(name, {name: "x"}))
        desk.request("merge", cards[-1], squash=squash)
    git(desk.root, "switch", "--quiet", "--create", "upstream", begin)
    commit(desk.root, {"theirs": "x"})
    git(desk.root, "rebase", "upstream", "main")
    latest = commit(desk.root, {"left": "changed since"})
    desk.workers.replies["left"] = [writes({"more": "x"}), "More."]
    desk.do(commands.retry, cards[0].id)
    assert desk.ended(cards[0].id).base == latest
    assert desk.request("prune", days=0)["pruned"] == [cards[1].id]


def test_a_card_that_was_rebased_in_its_tree_merges_only_its_own_work(desk):
    card = desk.work("Page", {"page.txt": "x"})
    commit(desk.root, {"secret": "x"})
    git(card.workdir, "rebase", "main")
    assert [c.path for c in asyncio.run(card_diff(desk.journal, card)).changes] == ["page.txt"]
    desk.workers.replies["Page"] = ["It is as it should be."]
    desk.do(commands.retry, card.id)
    assert desk.ended(card.id).progress["added"] == 1
    git(desk.root, "reset", "--hard", "HEAD^")
    desk.request("merge", card)
    assert {"page.txt", "secret"} & set(files_at(desk.root)) == {"page.txt"}
