import pytest

from handrail.core.board.evidence import logged
from handrail.core.journal.events import DecidedAlone, Kind
from handrail.core.journal.records import CheckResult, Event, Round
from handrail.tui.render import words

HOLDS, FAILS = CheckResult("a", "a", True), CheckResult("b", "b", False)
WAIVED = CheckResult("c", "c", False, waived=True)


@pytest.mark.parametrize(("result", "mark"), [(HOLDS, "✓"), (FAILS, "✗"), (WAIVED, "-")])
def test_a_check_has_one_mark_in_the_log_and_on_the_card(result, mark):
    event = Event(1, "t_1", 1, None, Kind.CHECK, 0.0, logged(result))
    assert words.event(event).mark == words.check(result).mark == mark


@pytest.mark.parametrize(("checks", "said"), [((HOLDS, FAILS, WAIVED), "1/2"), ((WAIVED,), "")])
def test_a_waived_check_is_not_counted(checks, said):
    assert words.held_of(Round(1, "", False, checks=checks)) == said


@pytest.mark.parametrize(
    ("text", "passed", "mark"),
    [
        ("round 1: no check proves it", False, "·"),
        ("round 2: 1 check held", True, "✓"),
        ("round 2: 1 of 1 check failed (make test)", False, "✗"),
        ("round 3: no check proves it", False, "✗"),
    ],
)
def test_a_round_in_the_log_is_marked_by_its_fields_and_not_its_words(text, passed, mark):
    data = {"text": text, "number": 1, "score": None, "passed": passed}
    data |= {"unchecked": True} if mark == "·" else {}
    assert words.event(Event(1, "t_1", 1, None, Kind.ROUND, 0.0, data)).mark == mark


@pytest.mark.parametrize(
    ("what", "said"),
    [("question", "It · Because"), ("refusal", "It · Because"), ("handoff", "It")],
)
def test_the_log_gives_the_answer_to_what_was_decided_alone_but_no_hand_off_notes(what, said):
    data = {"text": "It", "what": what, "detail": "Because\nof more"}
    assert words.event(Event(1, "t_1", 1, None, DecidedAlone.kind, 0.0, data)).text == said
