import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.jobs.build.rubric import choose_rubric, overall
from handrail.core.jobs.build.scores import read_scores
from handrail.core.jobs.build.verdict import is_approval, is_document, read_strategy
from handrail.core.settings.schema import BuildSettings, Criterion

WEB = choose_rubric(BuildSettings(), "", existing=False)


def score(report, rubric=WEB):
    return overall(read_scores(report, rubric), rubric)


@pytest.mark.parametrize(
    "reply",
    [
        "APPROVED",
        "approved.",
        "**APPROVED** The checks are sound.",
        "\n# APPROVED\n\nNothing to revise.",
        "Verdict: APPROVED",
        "APPROVED - only minor nits",
        "# Contract Review\n\nAPPROVED",
        "## Verdict\n\nAPPROVED",
        "✅ Approved - no changes needed",
        "APPROVED. If the builder is careful, this will do.",
    ],
)
def test_an_approval_is_read_however_it_is_dressed(reply):
    assert is_approval(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "NOT APPROVED",
        "**Not approved**: no checks",
        "This cannot be approved.",
        "REVISE\nOnce fixed it will be APPROVED",
        "Unapproved",
        "APPROVED, but the checks must be rewritten first",
        "APPROVED with the following required changes:",
        "# Not approved\nAPPROVED is what I would say later",
        "APPROVED if you add a check",
        "Approved, provided the tests run",
        "APPROVED? No.",
        "Approved: no",
        "APPROVED or REVISE",
        "APPROVED / REVISE",
        "Verdict: NOT APPROVED",
        "I looked at it.\nAPPROVED",
    ],
)
def test_anything_less_is_no_approval(reply):
    assert not is_approval(reply)


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("Average: 7.5/10", 7.5),
        ("**Average:** 7/10", 7),
        ("**Average**: **7** / 10", 7),
        ("average: 7,5 / 10", 7.5),
        ("### Overall score: 6 out of 10", 6),
        ("Average: 0/10", 0),
        ("- Functionality: 8/10\r\n- Craft: 6/10\r\nAverage: 10/10", 7),
        ("1. **Design quality** — 9/10, calm and clear\n2. __Craft__ (5/10)", 7),
        ("- Functionality (weight 2): 8/10 solid work", 8),
        ("| Criterion | Score |\n|---|---|\n| Functionality | 8/10 |\n| Craft | 5 |", 6.5),
        ("| # | Area | Weight | Score |\n|-|-|-|-|\n| 1 | Speed | 2 | **9** |", 9),
        ("Criterion | Score\n--- | ---\nCraft | 4/10", 4),
        ("| Craft | 6/10 | tidy |\n| **Average** | 9/10 | |", 6),
        ("### Functionality\nIt works.\nScore: 8/10\n### Craft\nScore: 4/10", 6),
        ("- Correctness: 9/10\n- Speed: 5/10\nAverage: 2/10", 7),
        ("- Functionality: 9/10\n- Speed: 5/10", 7),
        ("- Craft: 2/10\nOn a second look:\n- Craft: 6/10", 6),
        ("**Functionality: 2/10** Fails to start\n- Craft: 8/10", 5),
        ("Functionality: 2/10 runs but crashes\n- Craft: 8/10", 5),
        ("**Functionality** 2/10\n- Craft: 8/10", 5),
        ("Functionality: 2 (broken)\n- Craft: 8/10", 5),
        ("### Functionality\n**2/10**\n### Craft\n8/10", 5),
        ("Functionality: 8/10, Design Quality: 3/10; Craft: 1/10", 4),
        ("Functionality: 8/10 | Craft: 2/10", 5),
        ("Functionality: 4/10\nFunctionality: 9/10 once the timer is fixed", 4),
        ("Functionality is two (2) at best\n- Craft: 8/10\nAverage: 5/10", 5),
        ("```\n- Craft: 8/10\nAverage: 8/10\n```", 8),
        ("The quiz printed:\n```\nScore: 9/10\n```", None),
        ("The quiz showed 9/10", None),
        ("3/10 tests fail", None),
        ("Functionality: 3/10 tests fail", None),
        ("- Tests passed: 9/10\n- Checks: 10/10", None),
        ("Problem: 3/10 buttons do nothing", None),
        ("Previous round: 9/10", None),
        ("> Average: 9/10", None),
        ("Average: 75/100", None),
        ("Average: 11/10", None),
        ("Average: N/10", None),
        ("Average: -3/10", None),
        ("Released: 3/10/2026", None),
        ("Exit code: 0", None),
        ("| Check | Result |\n|---|---|\n| Tests passed | 9/10 |", None),
        ("3/10 tests fail.\nAverage: 4/10", 4),
    ],
)
def test_scores_are_read_strictly_and_spellings_tolerantly(report, expected):
    assert score(report) == expected


def test_a_stray_line_does_not_move_a_complete_rubric():
    report = "- Contrast: 1/10\n" + "\n".join(f"- {name}: 8/10" for name in WEB)
    assert score(report) == 8


def test_weights_count():
    rubric = {"Speed": Criterion(weight=3), "Looks": Criterion()}
    assert score("- speed: 8/10\n- LOOKS: 4/10", rubric) == 7


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("Averag:|*/ 0159.,-\n#(Craft", max_size=60))
def test_any_text_gives_a_score_in_range_or_none(report):
    assert 0 <= (score(report) or 0) <= 10


@pytest.mark.parametrize(
    ("reply", "strategy"),
    [
        ("REFINE: fix the button", "REFINE"),
        ("**PIVOT** to a canvas", "PIVOT"),
        ("Looking first.\nStrategy: pivot.", "PIVOT"),
        ("I will not PIVOT.", ""),
        ("Pivot tables are supported now.", ""),
    ],
)
def test_a_strategy_is_declared_not_mentioned(reply, strategy):
    assert read_strategy(reply) == strategy


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Understood.", False),
        ("**OK**, I will add that to the spec.", False),
        ("  \n", False),
        ("Understood. I will:\n- add Welsh\n- add Breton", False),
        ("Good point, I'll add Welsh greetings.", False),
        ("The spec has been updated to cover that.", False),
        ("I have run it.\n- Craft: 8/10", True),
        ("Sure, here it is:\n\n# Timer\n- counts down", True),
        ("A timer that counts down.", True),
    ],
)
def test_talk_is_not_a_document(reply, expected):
    assert is_document(reply) is expected


@pytest.mark.parametrize(
    ("spec", "existing", "criterion"),
    [
        ("Something nice", False, "Originality"),
        ("Parses an HTML page.\n**Product:** command line", False, "Usability"),
        ("A small library for dates", False, "API Design"),
        ("Product: web page", True, "Fit"),
    ],
)
def test_the_rubric_fits_the_product(spec, existing, criterion):
    assert criterion in choose_rubric(BuildSettings(), spec, existing)
