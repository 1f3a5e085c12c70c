import time

import pytest

from handrail.core.board import arranging, commands
from handrail.core.journal.records import Outcome, Status
from handrail.hands import marks
from handrail.hands.overview import State, overview
from tests.support.endpoint import call
from tests.support.git import write
from tests.support.waiting import wait_for

HOURLY = "schedule = { interval = 3600 }\n"


@pytest.fixture(autouse=True)
def answering(endpoint):
    endpoint.script(lambda request: "Fine.")


def after_downtime(hands, *names, hours=5):
    """Work as an engine would that comes back after that long."""
    if not all(marks.read(hands.journal, name) for name in names):
        hands.work()
    for name in names:
        earlier = {"at": time.time() - hours * 3600, "wall": ""}
        hands.journal.transact(marks.advance, name, earlier)
    hands.work()


def state(hands, endpoint, name):
    return overview(hands.journal, hands.entry(name), endpoint.settings(), None, time.time()).state


def park(journal, title):
    return journal.transact(commands.create, "ada", "task", title, {}, queue=True).id


@pytest.mark.parametrize("schedule", [HOURLY, "schedule = '0 9 * * *'"])
def test_many_missed_occurrences_run_once_and_a_restart_repeats_none(hands, schedule):
    hands.add("tick", schedule)
    after_downtime(hands, "tick", hours=100)
    hands.work()
    [card] = hands.history("tick")
    assert card.outcome is Outcome.FINISHED
    assert "stands for all that were missed" in card.body


def test_a_live_engine_follows_the_schedule_and_the_edits(hands):
    hands.engine()
    hands.add("tick", HOURLY)
    wait_for(lambda: marks.read(hands.journal, "tick"))
    assert hands.history("tick") == []
    hands.add("tick", "schedule = { interval = 1 }")
    first, second, *_ = wait_for(lambda: len(seen := hands.history("tick")) > 1 and seen)
    assert second.created_at - first.created_at > 0.9


def test_bundled_and_disabled_hands_wait_to_be_switched_on(hands, journal):
    hands.add("tick", f"{HOURLY}enabled = false")
    after_downtime(hands, "tick", "digest", "custodian", hours=200)
    assert journal.cards() == []
    for name in ("tick", "digest"):
        hands.switch(name)
    hands.work()
    assert journal.cards() == []
    after_downtime(hands, "tick", "digest", hours=200)
    assert {card.title for card in journal.cards()} == {"tick", "digest"}
    hands.switch("tick", on=False)
    after_downtime(hands, "tick")
    assert len(hands.history("tick")) == 1


def test_untrusted_unready_and_broken_hands_are_named_once_and_the_rest_go_on(hands, journal):
    hands.add("cloned", HOURLY, trusted=False)
    hands.add("edited", HOURLY)
    write(hands.workspace.root, {"hands/edited/SYSTEM.md": "Changed outside."})
    hands.add("needy", f"{HOURLY}[tools]\nrequired = ['rss_fetch']")
    hands.add("broken", "schedule = '0 25 * * *'")
    hands.add("blind", f"[triggers]\nfiles = '{'x' * 300}'")
    hands.add("good", HOURLY)
    for _ in range(2):
        after_downtime(hands, "cloned", "edited", "needy", "good")
    assert {card.title for card in journal.cards()} == {"good"}
    said = hands.said()
    causes = ("not trusted", "rss_fetch", "hour 25", "name too long")
    assert [said.count(part) for part in causes] == [2, 1, 1, 1]


def test_an_occurrence_during_a_run_is_skipped(hands, endpoint):
    hands.add("tick", f"{HOURLY}[approval_gates]\npublish = {{}}")
    for _ in range(2):
        after_downtime(hands, "tick")
    [card] = hands.history("tick")
    assert state(hands, endpoint, "tick") is State.WAITING
    hands.answer(card)
    assert len(hands.history("tick")) == 1


def test_repeated_failures_pause_a_hand_until_it_is_switched_on(hands, endpoint):
    endpoint.script(lambda request: "FAILED: no feed")
    hands.add("tick", HOURLY)
    for _ in range(5):
        after_downtime(hands, "tick")
    assert len(hands.history("tick")) == 3
    assert state(hands, endpoint, "tick") is State.ERROR
    assert hands.said().count("It is paused") == 1
    hands.switch("tick")
    after_downtime(hands, "tick")
    assert len(hands.history("tick")) == 4


@pytest.mark.parametrize(("dashboard", "last"), [("true", Status.DONE), ("false", Status.ARCHIVED)])
def test_routine_successes_do_not_flood_the_board(hands, dashboard, last):
    hands.add("tick", f"{HOURLY}[output]\ndashboard = {dashboard}")
    hands.run("tick")
    for _ in range(2):
        after_downtime(hands, "tick")
    statuses = [card.status for card in hands.history("tick")]
    assert statuses == [Status.DONE, Status.ARCHIVED, last]


def test_each_card_that_reaches_the_status_starts_one_run(hands, endpoint, journal):
    before, *later = (park(journal, title) for title in ("Before", "One", "Two"))
    journal.transact(arranging.move, "ada", before, Status.DONE)
    hands.add("cheer", "[triggers]\nstatus = 'done'")
    hands.work()
    for card in later:
        journal.transact(arranging.move, "ada", card, Status.DONE)
    hands.work()
    hands.work()
    # Its own runs reach Done as well.
    assert [card.title for card in hands.history("cheer")] == ["cheer: One", "cheer: Two"]
    assert later[0] in endpoint.requests[0].last
    assert "Fine." in hands.said(later[0])


def test_a_card_that_is_created_to_wait_has_reached_the_backlog(hands, journal):
    hands.add("triage", "[triggers]\nstatus = 'backlog'")
    hands.switch("triage")
    parked = park(journal, "Parked")
    journal.transact(commands.create, "ada", "task", "Child", {}, after=[parked])
    ready = journal.transact(commands.create, "ada", "task", "Ready", {})
    journal.transact(commands.pause, "ada", ready.id)
    hands.work()
    assert [card.title for card in hands.history("triage")] == ["triage: Parked", "triage: Child"]


def test_a_dry_run_starts_no_hand_and_reaches_no_channel(hands, webhook):
    hands.settings |= {"channels": {"phone": webhook.url}, "notify": ("phone",)}
    hands.add("cheer", "[triggers]\nstatus = 'done'")
    hands.work()
    assert hands.run("digest", dry_run=True).status is Status.DONE
    assert (hands.history("cheer"), webhook.paths) == ([], [])


def test_hands_do_not_trigger_themselves_through_each_other_or_their_cards(hands, endpoint):
    endpoint.script(
        lambda request: (
            call("kanban_create", title=f"Card {len(endpoint.requests)}")
            if request.tools and not request.turn
            else "Fine."
        )
    )
    hands.add("ping", "[triggers]\nstatus = 'done'\n[tools]\nrequired = ['kanban_create']")
    hands.add("pong", "[triggers]\nstatus = 'done'")
    hands.work()
    hands.run("ping")
    [filed] = hands.journal.cards(Status.BACKLOG)
    hands.journal.transact(arranging.move, "ada", filed.id, Status.DONE)
    hands.work()
    assert (len(hands.history("ping")), len(hands.history("pong"))) == (1, 2)


def test_a_file_change_starts_a_run_and_its_own_drop_does_not(hands, workspace):
    root = workspace.root
    write(root, {"docs/a.md": "a"})
    hands.add("docs", "[triggers]\nfiles = ['docs/**/*.md']\n[output]\nfile_drop = 'docs'")
    engine = hands.engine()
    wait_for(lambda: marks.read(hands.journal, "docs").get("files"))
    write(root, {"docs/a.txt": "no match", "docs/new/b.md": "b"})
    wait_for(lambda: [card for card in hands.history("docs") if card.outcome])
    engine.stop()
    engine.join()
    hands.work()
    assert [card.body for card in hands.history("docs")] == [
        "These files changed:\n- docs/new/b.md"
    ]
    (root / "docs/a.md").unlink()
    hands.work()
    assert [card.body for card in hands.history("docs")[1:]] == ["A watched file was removed."]
