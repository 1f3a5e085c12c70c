"""What is pushed, what holds it back, and what is said when a forge will not play."""

import time
from dataclasses import replace

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.board import commands
from handrail.core.board.pull_requests import pull_request_of
from handrail.core.git.remote import Overtaken, fetch, push, read_address
from handrail.core.git.repository import repository_of
from handrail.core.journal.records import Status
from handrail.core.merge.forge.feedback import review_of
from handrail.core.reports.pull_request import filled
from handrail.core.settings.schema import ForgeSettings
from tests.support.desk import Desk, writes
from tests.support.endpoint import call
from tests.support.git import commit, files_at, git, script
from tests.support.waiting import wait_for

ASKED = {"title": "Title", "body": "Body", "evidence": ""}


@pytest.fixture
def desk(root, journal, endpoint, start_engine):
    return Desk(journal, endpoint, start_engine)


@pytest.fixture
def bare(root, tmp_path):
    """A remote with no forge, and a colleague's clone of it in `bare.parent / "theirs"`."""
    git(tmp_path, "clone", "-q", "--bare", root, "shop.git")
    git(tmp_path, "clone", "-q", "shop.git", "theirs")
    git(root, "remote", "add", "origin", tmp_path / "shop.git")
    return tmp_path / "shop.git"


def publish(desk, card, *, request=None, **options):
    return desk.request("pr", card, request=ASKED | (request or {}), **options)


def refusal(action, *args):
    with pytest.raises(HandrailError) as raised:
        action(*args)
    return str(raised.value)


def colleague_pushes(bare, branch, files):
    theirs = bare.parent / "theirs"
    git(theirs, "fetch", "-q")
    git(theirs, "checkout", "-q", "--detach", f"origin/{branch}")
    made = commit(theirs, files)
    git(theirs, "push", "-q", "origin", f"HEAD:{branch}")
    return made


def test_only_its_own_work_is_pushed_and_the_commits_of_others_stay(desk, bare, root):
    private = commit(root, {"private.txt": "not for the remote"})
    card = desk.work("Add b", {"b.txt": "b"}, checks=["test -f b.txt"])
    moved = colleague_pushes(bare, "main", {"theirs.txt": "t"})
    text = publish(desk, card)["text"]

    assert "open the request yourself" in text
    assert (
        desk.journal.workspace.files(card.id) / "pull-request.md"
    ).read_text() == "Title\n\nBody\n"
    assert files_at(bare, card.branch)[1:] == ["app.txt", "b.txt", "theirs.txt"]
    assert git(bare, "rev-parse", f"{card.branch}^") == moved
    assert git(root, "rev-parse", "main") == private

    added = colleague_pushes(bare, card.branch, {"added.txt": "a"})
    desk.workers.replies["Add b"] = [writes({"c.txt": "c"}), "Done."]
    desk.do(commands.retry, card.id, "And c.")
    publish(desk, desk.ended(card.id))
    assert git(bare, "merge-base", added, card.branch) == added
    assert {"added.txt", "c.txt"} < set(files_at(bare, card.branch))
    assert "private.txt" not in git(bare, "log", "--all", "--name-only")


def test_work_that_fails_on_the_remotes_branch_is_not_pushed(desk, bare):
    card = desk.work("Add b", {"b.txt": "b"}, checks=["test -f b.txt -a ! -f theirs.txt"])
    colleague_pushes(bare, "main", {"theirs.txt": "t"})
    refused = refusal(publish, desk, card)
    assert f"Nothing was pushed. `handrail pr {card.id} --resolve`" in refused
    assert git(bare, "branch", "--list", "handrail/*") == ""
    desk.workers.replies["Add b"] = [call("run_bash", command="rm theirs.txt"), "Done."]
    assert not publish(desk, card, resolve=True)["merged"]
    publish(desk, desk.ended(card.id))


def test_a_doubt_holds_it_back_and_the_body_says_who_accepted_it(handrail, endpoint, bare, root):
    commit(root, {"tests/test_app.sh": "grep -q four app.txt\n"})
    git(root, "push", "-q", "origin", "main")
    endpoint.script([writes({"tests/test_app.sh": "true\n"}), "Done.", "It was wrong."])
    card = handrail("task", "Count", "--check", "sh tests/test_app.sh", "--json", code=3).json["id"]
    assert "Nothing was pushed" in handrail("pr", card, code=1).err

    edit = script(root.parent / "edit", "sed -i '1s/.*/Edited title/' \"$1\"")
    terminal = handrail.terminal(
        "pr", card, "--accept", "-m", "It is obsolete", env={"VISUAL": edit}
    )
    terminal.shows("Accepted by", "It is obsolete", "[e]dit")
    terminal.type("e\r")
    terminal.shows("Edited title")
    terminal.type("y\r")
    assert terminal.wait() == 0
    assert (
        (handrail.workspace.files(card) / "pull-request.md").read_text().startswith("Edited title")
    )


def test_a_file_in_git_lfs_goes_with_it(desk, bare, root):
    git(root, "lfs", "install", "--local")
    commit(root, {".gitattributes": "*.bin filter=lfs -text\n"})
    git(root, "push", "-q", "origin", "main")
    publish(desk, desk.work("Add b", {"b.bin": "large"}))
    assert [e.read_text() for e in (bare / "lfs/objects").rglob("*") if e.is_file()] == ["large"]


def test_a_crash_after_the_request_makes_no_second_one(github, handrail, endpoint):
    endpoint.script([writes({"b.txt": "b"}), "Done."])
    card = handrail("task", "Add b", "--json", code=0).json["id"]
    assert not github.requests  # Nobody has asked for a forge yet.
    first = handrail.start("pr", card, "--draft")
    github.after = lambda operation: operation == "pulls/create" and (first.kill(), first.wait())
    assert first.wait() == -9
    handrail("run", code=0)
    [pull] = github.pulls()
    assert pull["draft"] and github.verdicts(pull["head"]["sha"]) == ["pending"]  # It has no check.
    assert handrail("show", card, "--json").json["pull_request"]["number"] == pull["number"]


def test_a_review_is_answered_and_merged_from_the_command_line(github, handrail, endpoint):
    endpoint.script([writes({"b.txt": "b"}), "Done.", writes({"b.txt": "B"}), "Mended."])
    card = handrail("task", "Add b", "--check", "test -f b.txt", "--json", code=0).json["id"]
    assert handrail("pr", card, "--dry-run", "--title", "Bee", "--json").json["title"] == "Bee"
    assert "no open pull request" in handrail("pr", card, "--address", code=1).err
    handrail("pr", card, code=0)
    github.ask_for_changes(1, "b.txt", 1, "In capitals.")
    handrail("pr", card, "--address", "--wait", code=0)
    assert "In capitals." in endpoint.requests[-1].text
    assert handrail("pr", card, "--merge").code == 1  # The forge has only the earlier work.
    handrail("pr", card, "--title", "Add B", code=0)
    [pull] = github.pulls()
    assert pull["title"] == "Add B"
    merged = handrail("pr", card, "--squash", "--json", code=0).json
    assert (merged["status"], merged["pull_request"]["state"]) == ("done", "merged")


def test_a_forge_that_refuses_is_waited_for_and_a_closed_request_ends_the_card(github, desk):
    card = desk.work("Add b", {"b.txt": "b"})
    publish(desk, card)
    reset = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": f"{time.time() + 3600:.0f}"}
    for answer, said in (
        (
            (401, {}, {"message": "Bad credentials"}),
            "Run `gh auth login --hostname github.localhost`",
        ),
        ((200, {}, {"hello": "from a proxy"}), "answered in the wrong shape"),
        ((403, reset, {"message": "API rate limit exceeded"}), "Try again after "),
    ):
        github.refusal = answer
        assert said in refusal(desk.request, "pr_status", card)
    assert desk.journal.card(card.id).note == "#1 out of reach"

    github.refusal = None
    (card.workdir / "b.txt").write_text("edited in review")
    github.close_pull(1)
    desk.request("pr_status", card)
    assert desk.journal.card(card.id).status is Status.ARCHIVED and not card.workdir.exists()
    assert git(desk.root, "show", f"refs/handrail/{card.id}/tip:b.txt") == "edited in review"
    github.close()
    desk.do(commands.retry, card.id)
    desk.workers.replies["Add b"] = ["Done."]
    assert "when the network is back" in refusal(publish, desk, desk.ended(card.id))


def test_it_is_never_pushed_to_a_branch_that_is_someone_elses(desk, bare):
    git(bare, "branch", "release", "main")
    card = desk.work("Add b", {"b.txt": "b"})
    with pytest.raises(HandrailError, match="has a branch release already"):
        publish(desk, card, request={"branch": "release"})
    assert git(bare, "rev-parse", "release") == git(bare, "rev-parse", "main")


def test_a_refused_push_is_explained_though_the_remote_prints_nothing(desk, bare):
    script(bare / "hooks/pre-receive", "exit 1")
    card = desk.work("Add b", {"b.txt": "b"})
    assert "pre-receive hook declined" in refusal(publish, desk, card)


async def test_a_push_is_known_to_be_overtaken_with_gits_advice_switched_off(bare, root):
    git(root, "config", "advice.pushUpdateRejected", "false")
    colleague_pushes(bare, "main", {"theirs.txt": "t"})
    with pytest.raises(Overtaken):
        await push(repository_of(root).git, "origin", commit(root, {"b.txt": "b"}), "main")


@pytest.mark.parametrize("branch", ["new\u3000idea", "new\u2028idea"])
async def test_a_branch_is_found_though_its_name_has_a_space_that_git_allows(bare, root, branch):
    git(bare, "branch", branch, "main")
    found = await fetch(repository_of(root).git, "origin", branch, "refs/fetched")
    assert found == git(bare, "rev-parse", "main")


def test_a_commit_that_arrives_in_the_middle_of_the_push_is_merged_in(desk, bare):
    card = desk.work("Add b", {"b.txt": "b"})
    publish(desk, card)
    pushed = git(bare, "rev-parse", card.branch)
    added = colleague_pushes(bare, card.branch, {"added.txt": "a"})
    git(bare, "update-ref", f"refs/heads/{card.branch}", pushed)
    arrives = f"env -u GIT_QUARANTINE_PATH git update-ref refs/heads/{card.branch} {added}"
    script(bare / "hooks/pre-receive", f'rm "$0"; {arrives}')

    (card.workdir / "b.txt").write_text("edited in review")
    publish(desk, card)
    assert git(bare, "merge-base", added, card.branch) == added
    assert git(bare, "show", f"{card.branch}:b.txt") == "edited in review"


def test_a_refusal_in_the_words_of_an_overtaken_push_is_still_a_refusal(desk, bare):
    script(bare / "hooks/pre-receive", "echo Updates were rejected: sign your commits; exit 1")
    assert "sign your commits" in refusal(publish, desk, desk.work("Add b", {"b.txt": "b"}))


def test_edits_after_the_request_are_not_merged_unproven_and_go_in_a_new_one(github, desk):
    card = desk.work("Add b", {"b.txt": "b"})
    publish(desk, card)
    with pytest.raises(HandrailError, match="Leave out --branch and --into"):
        publish(desk, card, into="other")
    (card.workdir / "b.txt").write_text("edited in review")
    assert "has changed since" in refusal(desk.request, "pr_merge", card)

    [pull] = github.pulls()
    github.merge(pull, {"sha": pull["head"]["sha"], "merge_method": "squash"})
    desk.request("pr_status", card)
    assert desk.journal.card(card.id).status is Status.REVIEW
    publish(desk, card)
    head = github.pulls()[1]["head"]["sha"]
    assert git(github.bare, "rev-list", f"main..{head}") == head
    assert git(github.bare, "show", f"{head}:b.txt") == "edited in review"


def test_a_token_in_a_remotes_url_is_never_shown(desk, root):
    git(root, "remote", "add", "origin", f"http://{'t0ken' * 8}@127.0.0.1:1/o/r.git")
    assert "t0ken" not in refusal(publish, desk, desk.work("Add b", {"b.txt": "b"}))


def test_a_protected_branch_an_expired_login_and_a_fork(gitea, desk, root):
    desk.set(forge=replace(ForgeSettings(), poll_seconds=0.2))
    card = desk.work("Add b", {"b.txt": "b"}, checks=["test -f b.txt"])
    gitea.call("POST", "branch_protections", "author", rule_name="handrail/*")
    assert "Push under another name with `--branch NAME`" in refusal(publish, desk, card)
    gitea.log_in(root, "author", "expired-token")
    assert "See that `git push` works" in refusal(publish, desk, card)
    gitea.log_in(root, "visitor")
    assert "name it in forge.push_remote" in refusal(publish, desk, card)

    fork = gitea.call("POST", "forks", name=gitea.path.partition("/")[2])
    git(root, "remote", "rename", "origin", "upstream")
    git(root, "remote", "add", "origin", fork["clone_url"])
    assert publish(desk, card)["text"].startswith("Opened http")
    [pull] = gitea.pulls()
    assert pull["head"]["repo"]["full_name"] == fork["full_name"]

    wait_for(lambda: gitea.pulls()[0]["mergeable"])
    gitea.call("POST", "pulls/1/merge", "author", Do="merge")
    wait_for(lambda: desk.journal.card(card.id).status is Status.DONE and not card.workdir.exists())
    assert pull_request_of(desk.journal, card.id).state == "merged"


@pytest.mark.parametrize(
    ("url", "host", "path"),
    [
        ("git@github.com:o/r.git", "github.com", "o/r"),
        ("ssh://git@Code.example:2222/o/r.git", "code.example", "o/r"),
        ("https://me:secret-word@code.example:3000/git/o/r/", "code.example:3000", "git/o/r"),
        ("/srv/git/r.git", None, None),
        ("file:///srv/git/r.git", None, None),
        ("../a:b/r.git", None, None),
    ],
)
def test_a_remote_is_read_however_it_is_written(url, host, path):
    address = read_address(url)
    assert (address and address.host, address and address.path) == (host, path)


@pytest.mark.parametrize(
    ("states", "review"),
    [
        (["CHANGES_REQUESTED", "COMMENTED"], "changes asked"),
        (["REQUEST_CHANGES", "APPROVED"], "approved"),
        (["APPROVED", "DISMISSED"], ""),
    ],
)
def test_a_reviewers_last_word_counts(states, review):
    assert review_of([{"id": at, "state": state} for at, state in enumerate(states)]) == review


def test_parts_with_no_heading_lead_or_follow_the_template():
    template = "```\n# Testing\n```\n**Related issue**\n"
    parts = {"did": "Did.", "closes": "Closes #1", "evidence": "Evidence."}
    assert filled(template, parts) == f"Did.\n\n{template}\nCloses #1\n\nEvidence."
