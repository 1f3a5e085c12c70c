"""The rules, on facts that the real engine stored."""

import time

from handrail.core.board import arranging, commands
from handrail.core.diagnostics.actions import act
from handrail.core.diagnostics.diagnose import diagnose, diagnose_board
from handrail.core.journal.records import Outcome, Status
from handrail.core.settings.schema import Budget
from tests.support.endpoint import call, hold
from tests.support.waiting import wait_for


def found(desk, card, later=0):
    journal, now = desk.journal, time.time() + later
    diagnostics = diagnose(journal, journal.card(card), desk.settings, now)
    on_board = diagnose_board(journal, desk.settings, now).get(card, [])
    assert [each.kind for each in on_board] == [each.kind for each in diagnostics]
    return {each.kind: each for each in diagnostics}


def test_a_child_can_start_without_a_parent_that_went_in_circles(desk):
    parent = desk.add("Circle", *[call("list_files", path=".")] * 5)
    child = desk.add("Follow", "Done.", after=[parent])
    desk.ended(parent)
    circles = found(desk, parent)["going_in_circles"]
    stranded = found(desk, child)["parent_failed"]
    assert circles.data["tools"] == ["list_files"]
    assert stranded.title.startswith("The worker kept repeating")
    desk.do(act, child, stranded.actions[1])
    desk.workers.replies["Circle"] = [lambda request: f"Done by {request.model}."]
    desk.do(act, parent, circles.actions[1], "other")
    assert desk.ended(child).outcome is Outcome.FINISHED
    assert desk.ended(parent).summary == "Done by other."
    assert found(desk, parent) == found(desk, child) == {}


def test_time_alone_raises_silence_and_a_waiting_approval(desk):
    desk.set(budget=Budget(steps=1))
    thinking = hold("Hm")
    silent = desk.add("Think", thinking)
    asking = desk.add("Look", call("list_files", path="."), "Seen.")
    wait_for(lambda: thinking.reached.is_set() and desk.journal.chunks(silent))
    desk.reaches(asking, Status.BLOCKED)
    assert list(found(desk, asking)) == ["budget_nearly_spent"]
    assert "approval_waiting" in found(desk, asking, later=3600)
    assert found(desk, silent) == {}
    assert list(found(desk, silent, later=1000)) == ["silent_run"]
    desk.do(commands.approve, asking)
    desk.ended(asking)
    assert found(desk, asking, later=3600) == {}


def test_an_edit_clears_what_a_completion_raised(desk):
    card = desk.ended(desk.add("Name", "See t_0badf00d.")).id
    assert list(found(desk, card)) == ["prose_phantom_refs"]
    desk.do(arranging.edit, card, title="Checked")
    assert found(desk, card) == {}
