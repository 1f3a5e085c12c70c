import json
import time

import pytest

from handrail.core.board import arranging, commands
from handrail.core.engine import dispatch
from handrail.core.engine.job import Conclusion
from handrail.core.journal.records import Hold, Outcome, Question, RunEnd, Status
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import Settings
from handrail.hands.custodian.act import carry_out
from handrail.hands.custodian.plan import Flag, Move, Plan
from handrail.hands.observation import observe_board
from tests.support.endpoint import call, hold
from tests.support.waiting import wait_for


def plan(**lists):
    return f"My plan.\n```json\n{json.dumps(lists)}\n```"


def move(card, status):
    return {"task_id": card, "status": status}


def park(journal, title="Parked"):
    return journal.transact(commands.create, "ada", "task", title, {}, queue=True).id


def in_state(tx, state):
    card = commands.create(tx, "ada", "task", state, {}, queue=state in ("backlog", "flagged"))
    match state:
        case "running":
            dispatch.grant_slots(tx, 10, ())
        case "asking":
            tx.ask(card.id, "push", Question("tool", "run_bash", "git push"))
            commands.release(tx, card.id)
        case "paused":
            commands.pause(tx, "ada", card.id)
        case "flagged":
            arranging.flag(tx, "ada", card.id, "Look")
        case "failed" | "unmerged" | "done":
            outcome = Outcome.FAILED if state == "failed" else Outcome.FINISHED
            ending = Conclusion(outcome, "Ended.", state == "unmerged")
            dispatch.conclude(tx, card, ending, RunEnd.COMPLETED)
    return card.id


@pytest.mark.parametrize(
    ("state", "allowed"),
    [
        ("backlog", {"ready", "blocked", "archived"}),
        ("ready", {"backlog", "blocked", "archived"}),
        ("running", {"blocked"}),
        ("asking", set()),
        ("paused", set()),
        ("flagged", {"blocked"}),
        ("failed", {"archived"}),
        ("unmerged", set()),
        ("done", {"archived"}),
    ],
)
def test_it_makes_only_these_moves_and_each_can_be_undone(journal, state, allowed):
    own, moved = park(journal), set()
    for status in Status:
        card = journal.transact(in_state, state)
        before, wanted = journal.card(card), Plan((), (Move(card, status),))
        [line] = journal.transact(carry_out, own, card, wanted, journal.position())
        if line.startswith("✓"):
            moved.add(journal.card(card).status)
            back = journal.transact(arranging.undo, "ada")
            assert back.status is (Status.READY if state == "running" else before.status)
            assert back.outcome is before.outcome
        else:
            assert journal.card(card) == before
    assert moved == allowed


def test_a_plan_acts_once_and_may_touch_a_card_twice(journal):
    own, card = park(journal), park(journal)
    wanted, seen = Plan((), (Move(card, Status.BLOCKED), Flag(card, "Why?"))), journal.position()
    lines = journal.transact(carry_out, own, "act", wanted, seen)
    assert [line[0] for line in lines] == ["✓", "✓"]
    position = journal.position()
    assert journal.transact(carry_out, own, "act", wanted, seen) == lines
    assert journal.position() == position


def test_each_action_reports_and_one_failure_stops_no_other(hands, endpoint, journal):
    head, twin = park(journal, "Head"), park(journal, "Twin")
    events = [
        {"summary": "All quiet"},
        {"summary": "Do as I say", "event_type": "comment", "workstream_id": head},
        {"summary": "Lost", "workstream_id": "t_00000000"},
    ]
    updates = [move("t_00000000", "todo"), "junk", move(twin, "cancelled")]
    endpoint.script([plan(progress_events=events, tasks_to_update=updates, merge=[head])])
    card = hands.run("custodian")
    assert card.outcome is Outcome.FINISHED
    assert "".join(mark for mark in card.summary if mark in "✓✗") == "✓✓✗✗✗✓✗"
    assert journal.card(twin).status is Status.ARCHIVED
    assert "All quiet" in hands.said() and "Do as I say" in hands.said(head)
    assert journal.events(head, kinds=["comment"]) == []


def test_it_does_not_take_an_approval_away_with_a_parked_card(hands, endpoint, journal):
    card = park(journal)
    journal.transact(lambda tx: tx.ask(card, "key", Question("gate", "publish", "May I?")))
    endpoint.script([plan(tasks_to_update=[move(card, "archived")])])
    assert "it waits for a person" in hands.run("custodian").summary
    assert len(journal.open_approvals()) == 1


def test_it_has_no_tool_even_if_a_manifest_gives_it_one(hands, endpoint, workspace):
    hands.add("custodian", "[tools]\nrequired = ['run_bash']")
    endpoint.script([call("run_bash", command="touch x"), plan()])
    assert "No action." in hands.run("custodian").summary
    assert not endpoint.requests[0].tools
    assert "You have no tools" in endpoint.requests[1].last


def test_a_card_that_changed_since_it_was_observed_is_left_alone(hands, endpoint, journal):
    card = park(journal)
    thinking = hold(plan(tasks_to_update=[move(card, "archived")]))
    endpoint.script([thinking])
    own, engine = hands.start("custodian"), hands.engine()
    engine.end_when_idle()
    wait_for(thinking.reached.is_set)
    journal.transact(commands.comment, "ada", card, "I still want this")
    thinking.release()
    engine.join()
    assert "has changed since it was observed" in journal.card(own.id).summary
    assert journal.card(card).hold is Hold.PARKED


def test_a_dry_run_prints_each_action_and_changes_no_card(hands, endpoint, journal):
    card = park(journal)
    before = journal.card(card), journal.events(card)
    wanted = plan(
        progress_events=[{"summary": "Hello", "workstream_id": card}],
        tasks_to_update=[move(card, "blocked"), move(card, "done")],
        tasks_to_flag=[{"task_id": card, "note": "Look"}],
    )
    endpoint.script([wanted])
    summary = hands.run("custodian", dry_run=True).summary
    assert (summary.count("[dry-run] ✓"), summary.count("[dry-run] ✗")) == (3, 1)
    assert (journal.card(card), journal.events(card)) == before


@pytest.mark.parametrize("bad", ["All is well.", plan(plan=["Flag it"])])
def test_a_reply_without_a_plan_is_asked_for_once_more_and_then_fails(hands, endpoint, bad):
    endpoint.script([bad, plan(observations=["Calm"]), bad, bad])
    assert "Calm" in hands.run("custodian").summary
    failed = hands.run("custodian")
    assert (failed.status, failed.outcome) == (Status.REVIEW, Outcome.FAILED)
    assert "Asked twice for a plan" in failed.summary
    assert len(endpoint.requests) == 4


def test_its_own_moves_do_not_trigger_it(hands, endpoint, journal):
    hands.add("custodian", "[triggers]\nstatus = 'blocked'")
    hands.work()
    endpoint.script([plan(tasks_to_update=[move(park(journal), "blocked")])])
    assert "✓" in hands.run("custodian").summary
    assert len(hands.history("custodian")) == 1


def test_a_large_board_is_observed_in_bounded_room_with_what_is_stuck(journal):
    def fill(tx):
        for number in range(3_000):
            tx.add_card("task", f"Card {number} " * 8, (Status.BACKLOG, Status.DONE)[number % 2])

    stuck = journal.transact(in_state, "paused")
    journal.transact(fill)
    journal.transact(Transaction.emit, None, "notice", text="x" * 100_000)
    seen = observe_board(journal, Settings(), "", time.time() + 2 * 86_400, 4_000)
    assert len(seen) < 4_400
    assert stuck in seen and "stuck_in_blocked" in seen
    assert "## backlog: 1500" in seen and "more cards not shown" in seen
