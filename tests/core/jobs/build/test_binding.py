"""The contract binds: checks stay, features are covered, and sealed checks stay unseen."""

import json

import pytest

from handrail.core.board import commands, doubts
from handrail.core.journal.records import Outcome
from tests.support.builds import (
    GREETS,
    RIGHT,
    SPEC,
    WRONG,
    Cast,
    builds,
    contract,
    judges,
    report,
)
from tests.support.endpoint import call
from tests.support.git import init_repository

FEATURES = f"{SPEC}\n\n- F1. It greets.\n- F2. It is polite."
BY_NAME = 'test "$(sh greet.sh Zebedee)" = "hello Zebedee"'
SEALED = f"{contract(greets=GREETS)}\n\n### by name\n```check sealed\n{BY_NAME}\n```"
GENERAL = {"greet.sh": "echo hello $1\n"}
SPEAKS = "sh greet.sh | grep ."
WEAK = "test -f greet.sh"


def kinds(build):
    return [str(each.kind) for each in doubts.open_doubts(build.journal, build.id)]


def everything_told(build, role):
    return json.dumps([each.body for each in build.requests(role)])


def test_a_check_that_failed_binds_though_the_next_contract_leaves_it_out(build):
    cast = Cast(proposer=[[contract(greets=GREETS)], [contract(greets=WEAK)]])
    cast.builder = [builds(WRONG)]
    assert build.run(cast).outcome is Outcome.FAILED
    assert sorted(each.passed for each in build.rounds[-1].checks) == [False, True]


@pytest.mark.parametrize("ruling", ["APPROVED", "REVISE\nThe spec says hello."])
def test_an_amendment_needs_the_reviewer_and_is_then_a_doubt(ruling, build):
    amend = call("amend_check", name="greets", reason="Any word greets.", replacement=WEAK)

    def review(request):
        return ruling if "Any word greets." in request.text else "APPROVED"

    cast = Cast(builder=[builds(WRONG)], reviewer=[[review]])
    cast.proposer = [[contract(greets=GREETS, speaks=SPEAKS)], [amend, contract(speaks=SPEAKS)]]
    card = build.run(cast)
    if ruling != "APPROVED":
        assert (card.outcome, kinds(build)) == (Outcome.FAILED, [])
        return
    assert (card.outcome, kinds(build)) == (Outcome.FINISHED, ["check_amended"])
    [doubt] = doubts.open_doubts(build.journal, build.id)
    assert doubt.reason == "Any word greets."
    assert GREETS in doubt.detail
    assert build.journal.transact(doubts.accept, "tester", build.id).outcome is Outcome.PASSED


def test_a_contract_that_was_never_agreed_is_a_doubt(build):
    card = build.run(Cast(reviewer=[["REVISE\nIt proves too little."]]), rounds=1)
    assert (card.outcome, kinds(build)) == (Outcome.FINISHED, ["contract_not_agreed"])


@pytest.mark.parametrize(
    ("about_f2", "finding", "passes"),
    [
        ("", "- F2: works", False),
        ("- F2 (judged): it is polite", "I ran it.", False),
        ("- F2 (judged): it is polite", "- F2: broken", False),
        ("- F2 (judged): it is polite", "- F2: works", True),
    ],
)
def test_each_feature_needs_a_check_or_the_evaluators_word(about_f2, finding, passes, build):
    agreed = f"{contract(**{'F1: greets': GREETS})}\n\n{about_f2}"
    cast = Cast(planner=[[FEATURES]], proposer=[[agreed]], evaluator=[judges(9, finding)])
    assert (build.run(cast, rounds=1).outcome is Outcome.PASSED) == passes
    assert passes or "F2" in build.rounds[-1].reason


def test_no_other_score_makes_up_for_functionality(build):
    scores = report(10).replace("Functionality: 10", "Functionality: 2")
    card = build.run(Cast(evaluator=[[judges(10)[0], scores]]), rounds=1)
    assert card.outcome is Outcome.FAILED
    assert "Functionality" in build.rounds[-1].reason


def test_a_build_that_holds_only_guards_does_not_pass(build, workspace):
    init_repository(workspace.root, RIGHT)
    cast = Cast(builder=[builds({"notes.txt": "Nothing new."})])
    assert build.run(cast, rounds=1).outcome is not Outcome.PASSED
    assert [each.passed for each in build.rounds[-1].checks] == [True]


def test_a_failing_line_fails_a_models_check(build):
    cast = Cast(proposer=[[contract(greets=f"{GREETS}\necho done")]], builder=[builds(WRONG)])
    assert build.run(cast, rounds=1).outcome is Outcome.FAILED


def test_the_builder_learns_only_the_name_of_a_sealed_check(build):
    search = call("run_bash", command="grep -rs Zebede . .. ../.. | head; git log -p --all")
    cast = Cast(proposer=[[SEALED], [contract(greets=GREETS)]])
    cast.builder = [builds(RIGHT), [search, *builds(GENERAL)]]
    cast.evaluator = [judges(8)]
    assert build.run(cast).outcome is Outcome.PASSED
    assert [each.passed for each in build.rounds] == [False, True]
    assert "by name" in json.dumps(build.requests("builder", 2)[0].body)
    assert "Zebedee" not in everything_told(build, "builder")


def test_a_check_that_the_evaluator_hands_in_is_confirmed_and_binds(build):
    idle = call("hand_in_check", name="exists", script=WEAK)
    telling = call("hand_in_check", name="by name", script=BY_NAME)
    cast = Cast(builder=[builds(RIGHT), builds(GENERAL)])
    cast.evaluator = [[idle, telling, *judges(9)], judges(9)]
    assert build.run(cast).outcome is Outcome.PASSED
    assert "Not handed in: it holds" in everything_told(build, "evaluator")
    assert [{c.name: c.passed for c in each.checks} for each in build.rounds] == [
        {"greets": True, "by name": False},
        {"greets": True, "by name": True},
    ]


def test_a_builder_can_dispute_a_sealed_check(build):
    dispute = call("dispute_check", name="by name", reason="The spec names no names.")
    cast = Cast(proposer=[[SEALED]], builder=[builds(RIGHT), [dispute, "It is done."]])
    assert (build.run(cast).outcome, kinds(build)) == (
        Outcome.FINISHED,
        ["check_amended"],
    )
    assert "Zebedee" not in everything_told(build, "builder")


def test_a_fence_that_does_not_run_is_pointed_out_to_the_person(build):
    build.start(Cast(), stop_after=("contract",))
    asked, path = build.asked(), build.path("contract")
    path.write_text(f"{path.read_text()}\n\n### by name\n```sh\n{BY_NAME}\n```\n")
    build.journal.transact(commands.approve, "tester", asked.id)
    build.ended()
    assert [each for each in build.notices() if "```sh block" in each]
