import pytest

from handrail.core.jobs.build.round_rules import best, judge, plateau, trend
from handrail.core.journal.records import CheckResult, Round
from handrail.core.settings.schema import Criterion

HOLDS, FAILS = CheckResult("a", "a", True), CheckResult("b", "b", False)
WAIVED = CheckResult("c", "c", False, waived=True)


def rounds(*scores, held=(), last="REFINE"):
    counts = held or [0] * len(scores)
    return [
        Round(number, "", False, score, (HOLDS,) * count, strategy=last)
        for number, (score, count) in enumerate(zip(scores, counts, strict=True), 1)
    ]


@pytest.mark.parametrize(
    ("checks", "score", "passed", "reason"),
    [
        ([HOLDS], 7, True, "1 check held"),
        ([HOLDS, WAIVED], 7, True, "1 check held"),
        ([HOLDS], 6.99, False, "6.99 is under 7"),
        ([HOLDS], 6.999, False, "6.99 is under 7"),
        ([HOLDS, FAILS], 10, False, "1 of 2 checks did not hold"),
        ([], 10, False, "no check proves it"),
        ([WAIVED], 10, False, "no check proves it"),
        ([HOLDS], None, False, "no score"),
    ],
)
def test_a_round_passes_with_checks_that_all_hold_and_the_score(checks, score, passed, reason):
    verdict, why = judge(checks, score, {}, {}, 7)
    assert verdict is passed
    assert reason in why


@pytest.mark.parametrize(
    ("criteria", "passed"), [({"Safety": 6}, True), ({"Safety": 5}, False), ({}, False)]
)
def test_a_floor_must_be_seen_to_be_reached(criteria, passed):
    assert judge([HOLDS], 9, criteria, {"Safety": Criterion(floor=6)}, 7)[0] is passed


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ((5,), None),
        ((5, 5.3), "improving"),
        ((2, 5, 5.2), "stagnant"),
        ((6, None, 4), "declining"),
    ],
)
def test_trend(scores, expected):
    assert trend(rounds(*scores)) == expected


def test_the_best_round_has_most_checks_then_the_highest_score():
    assert best(rounds(9, 5, 6, None, held=[1, 2, 2, 2])).number == 3


@pytest.mark.parametrize(
    ("played", "expected"),
    [
        (rounds(5, 5, 5.1, last="PIVOT"), True),
        (rounds(5, 5, 5), False),
        (rounds(5, 5, last="PIVOT"), False),
        (rounds(5, 5, 6, last="PIVOT"), False),
        (rounds(4, 5, 5, last="PIVOT"), False),
        (rounds(5, 5, 5, held=[1, 1, 2], last="PIVOT"), False),
        (rounds(5, None, None, last="PIVOT"), False),
    ],
)
def test_a_plateau_is_one_that_a_pivot_did_not_break(played, expected):
    assert plateau(played) is expected
