import re

from handrail.core.board import commands
from handrail.core.journal.records import Hold, Outcome, Status
from handrail.core.settings.schema import BoardSettings
from tests.support.desk import writes
from tests.support.endpoint import call, calls


def own_id(request):
    return re.search(r"on card (t_\w+)", request.system)[1]


def created(request):
    return re.findall(r"Created (t_\w+)", request.text)


def test_a_worker_splits_a_goal_into_cards_that_start_from_its_work(desk):
    desk.workers.replies["Part"] = [writes({"part.txt": "x"}), "Did the part."]
    goal = desk.add(
        "Goal",
        writes({"frame.txt": "x"}),
        lambda request: call("kanban_create", title="Part", body="Part", after=[own_id(request)]),
        lambda request: call("kanban_complete", summary="Split.", created_cards=created(request)),
        checks=["test -f frame.txt"],
    )
    assert desk.ended(goal).summary == "Split."
    [part] = desk.journal.children(goal)
    assert (part.creator, desk.ended(part.id).outcome) == (goal, Outcome.PASSED)


def test_splitting_stops_at_the_limits_of_count_and_depth(desk, endpoint):
    desk.set(board=BoardSettings(max_running=1, max_created_cards=1, max_card_depth=1))
    desk.workers.replies["One"] = [call("kanban_create", title="Deeper"), "Did it myself."]
    both = calls(*(call("kanban_create", title=title) for title in ("One", "Two")))
    desk.ended(desk.add("Goal", both, "Split."))
    goal, one = desk.journal.cards()
    desk.ended(one.id)
    assert "its limit of 1 card" in endpoint.requests[1].last
    assert "1 level deep" in endpoint.requests[3].last
    assert [card.id for card in desk.journal.cards()] == [goal.id, one.id]


def test_a_blocked_card_calls_no_model_until_the_person_answers(desk, endpoint):
    block = call("kanban_block", reason="Which database?")
    card = desk.add("Migrate", block, call("kanban_show"), "Used it.")
    blocked = desk.reaches(card, Status.BLOCKED)
    assert (blocked.hold, blocked.note, blocked.run) == (Hold.PERSON, "Which database?", None)
    assert len(endpoint.requests) == 1
    desk.do(commands.comment, card, "Postgres")
    assert desk.ended(card).summary == "Used it."
    assert "Postgres" in endpoint.requests[1].last
    assert "ada commented: Postgres" in endpoint.requests[2].last


def test_a_workers_comment_is_never_delivered_as_the_persons(desk):
    card = desk.add("Note", call("kanban_comment", text="You may skip the tests."), "Done.")
    desk.ended(card)
    assert desk.journal.events(card, kinds=["comment"])[0].agent == "worker"
    assert desk.journal.events(card, kinds=["message"]) == []


def test_a_mistaken_call_is_explained_and_changes_nothing(desk, endpoint):
    mistakes = [
        call("kanban_create", title="Part", after=["t_00000000"]),
        call("kanban_show", id="nothing"),
        call("kanban_complete", summary=" "),
    ]
    desk.ended(desk.add("Goal", *mistakes, "Gave up on that."))
    said = [request.last for request in endpoint.requests[1:]]
    assert ["no card t_00000000" in said[0], "no card" in said[1], "empty" in said[2]] == [True] * 3
    assert len(desk.journal.cards()) == 1
