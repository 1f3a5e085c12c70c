from dataclasses import replace

import pytest

from handrail.core.board.evidence import grounds, score_text, tally
from handrail.core.journal.records import CheckResult, Round

HOLDS, FAILS = CheckResult("a", "a", True), CheckResult("b", "b", False)


@pytest.mark.parametrize(
    ("score", "text"),
    [(0, "0.0"), (10, "10.0"), (7.5, "7.5"), (6.96, "6.96"), (6.999, "6.99"), (8.2, "8.2")],
)
def test_a_score_is_never_rounded_up(score, text):
    assert score_text(score) == text


@pytest.mark.parametrize(
    ("results", "text"),
    [
        ([replace(FAILS, waived=True)], "no check proves it"),
        ([HOLDS], "1 check held"),
        ([HOLDS, replace(HOLDS, before=False)], "2 checks held, 1 from red to green"),
        ([HOLDS, FAILS], "1 of 2 checks did not hold"),
        ([FAILS, replace(FAILS, regression=True)], "2 of 2 checks did not hold (1 regression)"),
    ],
)
def test_a_rounds_checks_are_counted_without_the_waived(results, text):
    assert tally(results) == text


def test_only_a_suite_is_said_to_be_known_by_its_exit_code_alone():
    suite = CheckResult("make test", "m", True, origin="project")
    own = (HOLDS, replace(HOLDS, origin="earlier"))
    assert "exit code" not in grounds(Round(1, "", True, checks=own))
    said = grounds(Round(1, "", True, checks=(*own, suite)))
    assert said.endswith("Only the exit code of make test is known.")
