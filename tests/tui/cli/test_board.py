import pytest

from handrail.core.board import commands
from handrail.core.engine import dispatch
from handrail.core.journal.records import RunEnd
from handrail.core.settings.schema import BoardSettings
from tests.support.desk import FILES, writes
from tests.support.git import commit, git, init_repository, script, write


@pytest.fixture
def parked(journal):
    return [
        journal.transact(commands.create, "ada", "task", name, {}, queue=True).id
        for name in ("First", "Second")
    ]


def test_a_card_is_arranged_from_the_command_line(here, journal, parked):
    first, second = parked

    def card(*words):
        return here(*words, "--json", code=0).json

    assert card("edit", first, "--prompt", "New", "--check", "true", "--review")["title"] == "New"
    assert journal.card(first).params == {"checks": ["true"], "review": True}
    assert card("prioritise", first, "-2")["priority"] == -2
    assert card("link", second, "--after", first)["after"] == [first]
    assert "cycle" in here("link", first, "--after", second, code=2).err
    assert card("unlink", second, "--after", first)["after"] == []
    assert card("move", first, "Blocked", "-m", "Ask Sam")["note"] == "Ask Sam"
    assert card("archive", first)["status"] == "archived"
    assert card("undo")["status"] == "blocked"
    assert card("reassign", first, "--model", "other")["status"] == "ready"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["edit", "ID"], "say what to change"),
        (["move", "ID", "running"], "invalid choice"),
        (["move", "ID", "review"], "cannot go from backlog to review"),
        (["prioritise", "ID", "9" * 30], "Give a priority from"),
        (["reassign", "ID", "--hand", "scuot"], "no Hand"),
        (["reclaim", "ID"], "is not running"),
        (["prune", "--days", "nan"], "number of days"),
        (["diff", "t_none"], "no card"),
    ],
)
def test_a_command_that_does_not_apply_says_why(here, parked, words, said):
    assert said in here(*(parked[0] if word == "ID" else word for word in words), code=2).err


def test_diagnostics_are_listed_with_the_commands_that_act_on_them(here, journal, parked):
    assert here("diagnostics", code=0).out == "Nothing is wrong.\n"

    def crash(tx):
        tx.start_run(parked[0])
        limits = BoardSettings(max_failures=2)
        dispatch.fail(tx, tx.card(parked[0]), RunEnd.CRASHED, "No space left", limits)

    for _ in range(2):
        journal.transact(crash)
    [found] = here("diagnostics", "--json", code=0).json
    assert (found["card"], found["kind"], found["count"]) == (parked[0], "repeated_crashes", 2)
    assert set(found["actions"][0]) == {"kind", "label", "payload", "suggested", "shows"}
    said = here("diagnostics", parked[0], code=0).out
    assert all(text in said for text in ("No space left", "handrail log", "handrail resume"))


def test_work_is_read_merged_and_pruned(here, endpoint, workspace):
    root = init_repository(workspace.root, FILES)
    endpoint.script([writes({"app.txt": "one\n\x1b[8mhidden\n"}), "Done."])
    card = here("task", "Hide it", "--check", "grep -q one app.txt", "--json", code=0).json
    assert [check["passed"] for check in card["rounds"][0]["checks"]] == [True]
    assert "+␛[8mhidden\n" in here("diff", card["id"], code=0).out
    assert "unmerged work" in here("discard", card["id"], code=2).err
    write(root, {"app.txt": "mine\n"})
    assert "uncommitted changes in app.txt" in here("merge", card["id"], code=1).err
    git(root, "restore", "app.txt")
    commit(root, {"notes.txt": "later\n"})
    merged = here("merge", card["id"], "--squash", "-m", "Hide", "--json", code=0).json
    assert (merged["status"], git(root, "log", "-1", "--format=%s")) == ("done", "Hide")
    assert here("prune", "--days", "0", "--json", code=0).json["pruned"] == [card["id"]]


def test_a_card_is_worked_again_and_merged_after_its_workspace_moved(handrail, endpoint, tmp_path):
    top = init_repository(tmp_path / 'it\'s "mine"', {"web app/app.txt": "one\n"})
    script(top / ".git/hooks/pre-commit", "git diff --cached --check")
    endpoint.script([writes({"app.txt": "два\n"}), "Done.", writes({"more": "x\n"}), "More."])
    card = handrail("task", "Переведи", "--json", cwd=top / "web app", code=0).json["id"]
    moved = top.rename(tmp_path / "moved $here") / "web app"
    handrail("retry", card, "--wait", cwd=moved, code=0)
    handrail("merge", card, cwd=moved, code=0)
    assert ((moved / "app.txt").read_text(), (moved / "more").exists()) == ("два\n", True)
    assert git(moved, "status", "--porcelain") == ""


def test_a_conflict_is_handed_to_the_agent_from_the_command_line(handrail, endpoint, workspace):
    root = init_repository(workspace.root, FILES)
    endpoint.script([writes({"app.txt": "ONE\n"}), "Done.", writes({"app.txt": "UNO\n"}), "Both."])
    card = handrail("task", "Shout", "--json", code=0).json["id"]
    commit(root, {"app.txt": "uno\n"})
    said = handrail("merge", card, "--resolve", code=1).out
    assert "To carry on: handrail run" in said
    assert f"read its diff and run handrail merge {card}" in said
    handrail("run", code=0)
    handrail("merge", card, code=0)
    assert (root / "app.txt").read_text() == "UNO\n"


def test_a_base_that_does_not_exist_yet_is_pointed_out(here, workspace, parked):
    init_repository(workspace.root, FILES)
    assert '"mian" is no branch' in here("task", "Do it", "--queue", "--base", "mian", code=0).err
    assert '"mian" is no branch' in here("edit", parked[0], "--base", "mian", code=0).err
    assert "no branch" not in here("edit", parked[0], "--base", "HEAD", code=0).err


def test_unmerged_work_is_discarded_only_by_force(here, endpoint, workspace):
    root = init_repository(workspace.root, FILES)
    endpoint.script([writes({"app.txt": "mine\n"}), "Done."])
    card = here("task", "Change it", "--json").json
    tip = git(root, "rev-parse", card["branch"])
    assert "--force" in here("discard", card["id"], code=2).err
    assert git(root, "rev-parse", card["branch"]) == tip
    assert tip[:10] in here("discard", card["id"], "--force", code=0).out
    assert git(root, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
