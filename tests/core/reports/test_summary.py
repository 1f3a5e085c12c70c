from dataclasses import replace

import pytest

from handrail.core.board import commands, evidence
from handrail.core.journal.records import WHOLE_PRODUCT, CheckResult, Feature, Round
from handrail.core.journal.transaction import Transaction
from handrail.core.reports import notes
from handrail.core.reports.summary import summarise
from handrail.core.reports.untested import Trial, gaps
from tests.support.builds import Cast, builds, report
from tests.support.long_build import RED, long_build

HOLDS = CheckResult("plays", "a", True)
PASSED = Round(4, "", True, checks=(HOLDS,), proof="proven", milestone=WHOLE_PRODUCT)
PROVEN = Feature(1, "Play", state="proven", checks=("a",), works=True)
THOROUGH = Trial("build", PASSED, [PROVEN], 3, {"browser_test"}, has_pages=True)


@pytest.mark.parametrize(
    ("changes", "gap"),
    [
        ({}, None),
        ({"kind": "hand", "result": None}, None),
        ({"kind": "task", "features": [], "tools": ()}, None),
        ({"tools": {"run_bash"}, "has_pages": False}, None),
        ({"result": None}, "nothing has been checked"),
        ({"unjudged": True}, "since round 4"),
        ({"result": replace(PASSED, checks=())}, "no checks"),
        ({"result": replace(PASSED, checks=(replace(HOLDS, skipped=True),))}, "run here: plays"),
        ({"result": replace(PASSED, checks=(replace(HOLDS, waived=True),))}, "Waived: plays"),
        ({"result": replace(PASSED, proof="unbroken")}, "red to green"),
        ({"result": replace(PASSED, milestone=3)}, "whole product"),
        ({"features": [replace(PROVEN, state="open")]}, "nor judged: F1"),
        ({"features": [replace(PROVEN, state="judged")]}, "with no check: F1"),
        ({"features": [replace(PROVEN, works=None)]}, "never said whether they work: F1"),
        ({"features": []}, "numbers no features"),
        ({"tools": {"read_file"}}, "never ran the product"),
        ({"tools": {"run_bash"}}, "in a browser"),
    ],
)
def test_each_gap_in_the_evidence_is_named(changes, gap):
    assert [gap in each for each in gaps(replace(THOROUGH, **changes))] == [True] * bool(gap)


@pytest.mark.parametrize(
    ("said", "run"),
    [
        ("Done.\n## How to run\nmake\n## Design\nflat", "make"),
        ("# 1. How to run it\nmake\n### Ports\n80\n# Other\nno", "make\n### Ports\n80"),
        ("**How to run:** `make`\n\n**Design**\nflat", "`make`"),
        (
            "## How to run\n```sh\n# Design\nmake\n```\n### Still wrong\nx",
            "```sh\n# Design\nmake\n```",
        ),
        ("Running the tests took a while.", ""),
    ],
)
def test_how_to_run_is_found_under_the_headings_that_models_write(said, run):
    assert notes.section(said, notes.HOW_TO_RUN) == run


def test_the_summary_is_of_the_round_that_is_checked_out(journal):
    card = journal.transact(long_build)
    journal.transact(Transaction.set_state, card, evidence.RESTORED_ROUND, 18)
    journal.transact(evidence.waive, "sam", card, RED.id)
    journal.transact(commands.comment, "sam", card, "Make it dark.")
    (journal.workspace.files(card) / "18.png").unlink()
    summary = summarise(journal, journal.card(card))
    assert summary.screenshot.path.name == "17.png"
    assert "89 of 89 checks held" in summary.tally
    assert summary.asked_later == ["Make it dark."]
    assert f"Waived: {RED.name}." in summary.untested
    assert [each.text for each in summary.decided] == [
        "Which sample rate?",
        "refused: curl https://example.com/kit.zip",
        "An agent handed its work to a fresh one (30 times)",
    ]


@pytest.mark.parametrize("ran", [True, False])
def test_an_evaluator_that_never_ran_the_product_is_told_on(build, journal, ran):
    card = build.run(Cast() if ran else Cast(evaluator=[[report(8)]]))
    summary = summarise(journal, card)
    assert ("The evaluator of round 1 never ran the product." in summary.untested) != ran
    assert summary.how_to_run == builds({})[-1]
