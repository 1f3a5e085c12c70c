import pytest

from handrail.core.board import arranging, commands, line_comments
from handrail.core.board.evidence import logged_unchecked
from handrail.core.board.line_comments import LineComment
from handrail.core.journal.records import Hold, Outcome, RunEnd, Status
from handrail.core.settings.schema import ProjectSettings
from tests.support.desk import writes
from tests.support.endpoint import call, hold
from tests.support.git import commit, git, write
from tests.support.waiting import wait_for

FIXED = "grep -q fixed app.txt || { echo it is still broken; exit 1; }"


def test_a_failing_check_goes_back_to_the_worker(desk, endpoint):
    attempts = (writes({"app.txt": "no\n"}), "Done.", writes({"app.txt": "fixed\n"}), "Fixed it.")
    card = desk.ended(desk.add("Fix it", *attempts, checks=[FIXED]))
    assert (card.status, card.outcome, card.summary) == (Status.REVIEW, Outcome.PASSED, "Fixed it.")
    assert "it is still broken" in endpoint.requests[2].last
    rounds = desk.journal.rounds(card.id)
    assert [(each.passed, each.checks[0].passed) for each in rounds] == [(False,) * 2, (True,) * 2]
    assert not any(logged_unchecked(each.data) for each in desk.journal.events(kinds=["round"]))
    assert git(desk.root, "rev-parse", card.branch) == rounds[-1].commit
    assert (card.progress["added"], card.progress["removed"]) == (1, 3)


def test_a_claim_of_success_that_rests_on_an_ignored_file_fails(desk, endpoint):
    claims = [call("kanban_complete", summary=f"All tests pass, {n}.") for n in range(3)]
    card = desk.add("Fix it", writes({"ok.local": "x"}), *claims, checks=["test -f ok.local"])
    card = desk.ended(card)
    assert (card.status, card.outcome) == (Status.REVIEW, Outcome.FAILED)
    assert card.summary.startswith("Not done: 1 of 1 check did not hold: test -f ok.local")
    assert len(endpoint.requests) == 4


def test_without_checks_a_task_is_finished_and_never_passed(desk):
    changed = desk.work("Change it", {"app.txt": "new\n"})
    assert (changed.status, changed.outcome) == (Status.REVIEW, Outcome.FINISHED)
    assert [logged_unchecked(each.data) for each in desk.journal.events(kinds=["round"])] == [True]
    asked = desk.ended(desk.add("What is in app.txt?", "Three lines.", review=True))
    assert (asked.status, asked.outcome) == (Status.DONE, Outcome.FINISHED)


def test_a_review_sees_the_diff_and_its_findings_go_back(desk, endpoint):
    commit(desk.root, {"tests/test_app.py": "assert True\n"})
    desk.workers.review = "REVISE\napp.txt:1 lacks a full stop."

    def revise(request):
        desk.workers.review = "APPROVED"
        return writes({"app.txt": "fixed.\n"})

    first = writes({"app.txt": "fixed\n", "tests/test_app.py": ""})
    replies = (first, "Done.", revise, "Added it.")
    card = desk.ended(desk.add("Fix it", *replies, checks=[FIXED], review=True))
    asked, again = [request for request in endpoint.requests if request.role == "reviewer"]
    assert "+fixed" in asked.text
    assert "tests/test_app.py (changed)" in asked.text
    assert "lacks a full stop" in endpoint.requests[3].last
    assert "lacks a full stop" in again.text and "+fixed." in again.text
    assert (card.outcome, card.summary) == (Outcome.PASSED, "Added it.")


@pytest.mark.parametrize(
    ("checks", "late", "verdicts"),
    [
        ([FIXED], "test -f app.txt", [True, True]),
        ([FIXED], "test -f more.txt", [True, False, True]),
        ([], "test -f more.txt", [False, False, True]),
    ],
)
def test_a_check_added_during_the_review_must_hold_too(desk, endpoint, checks, late, verdicts):
    desk.workers.review = reviewing = hold("APPROVED")
    replies = (writes({"app.txt": "fixed\n"}), "Done.", writes({"more.txt": ""}), "Added it.")
    card = desk.add("Fix it", *replies, checks=checks, review=True)
    wait_for(reviewing.reached.is_set)
    desk.do(arranging.edit, card, checks=[*checks, late])
    reviewing.release()
    assert desk.ended(card).outcome is Outcome.PASSED
    rounds = desk.journal.rounds(card)
    assert [each.passed for each in rounds] == verdicts
    assert [each.name for each in rounds[-1].checks if each.passed] == [*checks, late]
    roles = [request.role for request in endpoint.requests]
    assert (roles.count("reviewer"), roles.count("worker")) == ((1, 2) if all(verdicts) else (2, 4))


def test_a_review_that_is_ignored_fails_the_card(desk):
    desk.workers.review = "NOT APPROVED: it deletes the data."
    replies = (writes({"app.txt": "fixed\n"}), "Done.", "It is fine as it is.")
    card = desk.ended(desk.add("Fix it", *replies, checks=[FIXED], review=True))
    assert card.outcome is Outcome.FAILED
    assert "it deletes the data" in card.summary


def test_a_worker_that_is_stopped_fails_and_keeps_its_work(desk):
    again = [call("read_file", path="app.txt")] * 6
    card = desk.ended(desk.add("Fix it", writes({"half.txt": "half\n"}), *again))
    assert card.outcome is Outcome.FAILED
    assert "kept repeating" in card.summary
    assert desk.journal.runs(card.id)[-1].outcome is RunEnd.GAVE_UP
    assert git(desk.root, "show", f"{card.branch}:half.txt") == "half"


def test_comments_on_lines_start_new_work_that_carries_them(desk, endpoint):
    card = desk.work("Fix it", {"app.txt": "fixed\n"}, checks=[FIXED])
    comment = LineComment("app.txt", 1, False, "fixed", "Say how.")
    desk.journal.transact(line_comments.draft, card.id, comment)
    desk.workers.replies["Fix it"] = [writes({"app.txt": "fixed by hand\n"}), "Said how."]
    desk.do(line_comments.send, card.id)
    assert desk.ended(card.id).summary == "Said how."
    assert "app.txt:1\n> fixed\n\nSay how." in endpoint.requests[2].text
    assert endpoint.requests[2].messages[-2].text == "Done."
    assert [each.number for each in desk.journal.rounds(card.id)] == [1, 2]
    assert line_comments.drafts(desk.journal, card.id) == []


def test_a_child_starts_from_its_parents_work_and_summary(desk, endpoint):
    parent = desk.add("Make it", writes({"made.txt": "made\n"}), "I made made.txt.")
    child = desk.add("Use it", call("read_file", path="made.txt"), "Used.", after=[parent])
    assert desk.ended(child).outcome is Outcome.FINISHED
    assert "I made made.txt." in endpoint.requests[2].text
    assert "made" in endpoint.requests[3].last


def test_set_up_and_copied_files_make_the_tree_and_the_checks_usable(desk, endpoint):
    write(desk.root, {"db.local": "mine"})
    desk.set(project=ProjectSettings(setup="cp db.local built.local", copy=("db.local",)))
    look = call("run_bash", command="cat built.local")
    replies = (look, writes({"seen.txt": ""}), "Seen.")
    card = desk.ended(desk.add("Look", *replies, checks=["grep -q mine built.local"]))
    assert "mine" in endpoint.requests[1].last
    assert card.outcome is Outcome.PASSED


def test_a_set_up_that_needs_the_network_asks_once_per_card(desk):
    desk.set(project=ProjectSettings(setup="echo install > built.local"))
    card = desk.add("Fix it", writes({"a": "a"}), "Done.", "Again.", checks=["test -f built.local"])
    [approval] = wait_for(desk.journal.open_approvals)
    assert approval.question.kind == "install"
    assert desk.journal.card(card).hold is Hold.APPROVAL
    desk.do(commands.approve, approval.id)
    assert desk.ended(card).outcome is Outcome.PASSED
    desk.do(commands.retry, card)
    assert desk.request("merge", desk.ended(card))["merged"]
    assert len(desk.journal.events(card, kinds=["asked"])) == 1


def test_in_a_plain_folder_a_task_works_on_a_copy(plain_desk):
    write(plain_desk.root, {"app.txt": "broken\n"})
    edit = call("edit_file", path="app.txt", old="broken", new="fixed")
    card = plain_desk.ended(plain_desk.add("Fix it", edit, "Done.", checks=[FIXED]))
    assert (card.status, card.outcome) == (Status.DONE, Outcome.PASSED)
    assert (card.workdir / "app.txt").read_text() == "fixed\n"
    assert (plain_desk.root / "app.txt").read_text() == "broken\n"
