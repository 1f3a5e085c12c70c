import pytest

from handrail.core.base.errors import Refused
from handrail.core.board import arranging, commands
from handrail.core.engine import dispatch
from handrail.core.engine.job import Conclusion
from handrail.core.journal.records import ENDED, Hold, Outcome, Question, RunEnd, Status


class Board:
    def __init__(self, journal):
        self.journal = journal

    def do(self, command, *args, **options):
        return self.journal.transact(command, "ada", *args, **options)

    def add(self, state="ready", body="Do it", **options):
        card = self.do(commands.create, "task", body, {}, queue=state == "parked", **options).id
        if state not in ("ready", "parked"):
            self.journal.transact(dispatch.grant_slots, 100, ())
        self.journal.transact(_put, card, state)
        return self.journal.card(card)


def _put(tx, card, state):
    if state == "paused":
        commands.pause(tx, "ada", card)
    elif state == "asking":
        tx.ask(card, "key", Question("tool", "run_bash", "ls"))
        commands.release(tx, card)
    elif state in ("passed", "failed", "done"):
        outcome = Outcome.FAILED if state == "failed" else Outcome.PASSED
        ending = Conclusion(outcome, "Its summary", state == "passed")
        dispatch.conclude(tx, tx.card(card), ending, RunEnd.COMPLETED)


@pytest.fixture
def cards(journal):
    return Board(journal)


@pytest.mark.parametrize(
    "state", ["parked", "ready", "running", "paused", "asking", "passed", "failed", "done"]
)
def test_every_move_is_either_refused_or_can_be_undone(cards, state):
    for status in Status:
        was = cards.add(state)
        if status not in arranging.moves(was):
            with pytest.raises(Refused, match="cannot go from"):
                cards.do(arranging.move, was.id, status)
            continue
        moved = cards.do(arranging.move, was.id, status)
        assert (moved.status, moved.run) == (status, None)
        assert (moved.outcome is not None) == (status in ENDED)
        assert moved.outcome is not Outcome.PASSED or was.outcome is Outcome.PASSED
        assert arranging.moves(moved)
        back = cards.do(arranging.undo)
        kept = ("id", "outcome", "summary", "generation")
        assert [getattr(back, name) for name in kept] == [getattr(was, name) for name in kept]
        # A stopped run starts again, and asks again what was withdrawn.
        restarts = state == "running" or (state == "asking" and status in ENDED)
        assert (back.status, back.hold) == (
            (Status.READY, "") if restarts else (was.status, was.hold)
        )


def test_moves_are_undone_latest_first_and_by_card(cards):
    first, second = cards.add("parked").id, cards.add("parked").id
    cards.do(arranging.move, first, Status.BLOCKED)
    cards.do(arranging.archive, first)
    cards.do(arranging.archive, second)
    assert cards.do(arranging.undo, first).status is Status.BLOCKED
    assert [cards.do(arranging.undo).id, cards.do(arranging.undo).id] == [second, first]
    with pytest.raises(Refused, match="no move to undo"):
        cards.do(arranging.undo)


def test_a_move_is_not_undone_over_new_work(cards, journal):
    card = cards.add("failed").id
    cards.do(arranging.move, card, Status.READY)
    journal.transact(dispatch.grant_slots, 1, ())
    with pytest.raises(Refused, match="has moved on"):
        cards.do(arranging.undo)


def test_a_child_follows_its_parents_move_and_its_undoing(cards, journal):
    parent = cards.add("parked").id
    child = cards.add(after=[parent]).id
    cards.do(arranging.move, parent, Status.DONE)
    assert journal.card(child).status is Status.READY
    cards.do(arranging.undo)
    assert journal.card(child).hold is Hold.PARENTS


def test_a_cycle_is_refused_and_named(cards):
    a, b, c = (cards.add().id for _ in range(3))
    assert cards.do(arranging.link, b, a).hold is Hold.PARENTS
    cards.do(arranging.link, c, b)
    with pytest.raises(Refused, match=f"{a} waits for {c} waits for {b} waits for {a}"):
        cards.do(arranging.link, a, c)
    with pytest.raises(Refused, match="cycle"):
        cards.do(arranging.link, a, a)
    assert cards.do(arranging.unlink, b, a).status is Status.READY


def test_an_edit_reaches_an_agent_that_has_begun(cards, journal):
    waiting, running = cards.add("parked", title="Named"), cards.add("running")
    assert cards.do(arranging.edit, waiting.id, body="Do that", checks=["true"]).title == "Named"
    assert cards.do(arranging.edit, running.id, body="Do that").title == "Do that"
    [told] = journal.events(kinds=["comment"])
    assert (told.card, told.data["text"].endswith("Do that")) == (running.id, True)
    assert cards.do(arranging.edit, waiting.id, checks=[], review=True).params == {
        "checks": [],
        "review": True,
    }
    with pytest.raises(Refused, match="title is empty"):
        cards.do(arranging.edit, waiting.id, title=" ")


def test_reassigning_reclaims_a_running_card_first(cards, journal):
    card = cards.add("running")
    assert cards.do(arranging.reassign, card.id, model="other").status is Status.READY
    assert journal.runs(card.id)[-1].outcome is RunEnd.RECLAIMED
    assert journal.card_settings(card.id)["model"] == "other"
    handed = cards.do(arranging.reassign, card.id, hand="scout")
    assert (handed.kind, handed.params, handed.generation) == ("hand", {"hand": "scout"}, 2)


def test_a_flag_stops_nothing(cards):
    card = cards.add("running")
    flagged = cards.do(arranging.flag, card.id, "Look at this")
    assert (flagged.needs_human, flagged.status, flagged.run) == (True, card.status, card.run)
    assert not cards.do(arranging.unflag, card.id).needs_human
