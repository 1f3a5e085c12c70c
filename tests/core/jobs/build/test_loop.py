import json

import pytest

from handrail.core.board import commands
from handrail.core.jobs.build.job import play_round
from handrail.core.jobs.build.planner import write_spec
from handrail.core.journal.records import Outcome, RunEnd, Status
from tests.support.builds import GREETS, RIGHT, SPEC, Cast, contract, judges, report, two_rounds
from tests.support.endpoint import call
from tests.support.git import files_at, git, init_repository


def test_a_build_runs_from_one_sentence_to_a_proven_pass(handrail, endpoint, tmp_path):
    folder = tmp_path / 'it\'s a "folder" $HOME'
    folder.mkdir()
    endpoint.script(two_rounds())
    card = handrail("-C", folder, "build", "挨拶するツール", "--json", code=0).json
    assert (card["status"], card["outcome"], card["title"]) == ("done", "passed", "挨拶するツール")
    assert [
        (r["number"], r["score"], r["passed"], r["checks"][0]["passed"]) for r in card["rounds"]
    ] == [
        (1, 4, False, False),
        (2, 8, True, True),
    ]
    [made] = [path for path in folder.iterdir() if path.name != ".handrail"]
    assert card["workdir"] == str(made / "project")
    assert (made / "spec.md").read_text() == f"{SPEC}\n"
    assert "Average: 8/10" in (made / "feedback.md").read_text()
    for result in card["rounds"]:
        ref = f"refs/handrail/{card['id']}/round/{result['number']}"
        assert git(made / "project", "rev-parse", ref) == result["commit"]
    assert "挨拶するツール" in json.dumps(endpoint.requests[0].body, ensure_ascii=False)


async def test_a_program_plays_a_round_without_naming_a_goal(endpoint, open_job):
    endpoint.script(Cast())
    async with open_job(endpoint.settings(), kind="build", body="A tool that greets") as job:
        await write_spec(job)
        job.round = 1
        result = await play_round(job, "round/1", 3)
        assert (result.number, result.passed, job.card.progress["rounds"]) == (1, True, 3)


def test_each_role_is_told_what_it_needs(build):
    failing = contract(greets=f"{GREETS} || {{ echo it said $(sh greet.sh); exit 1; }}")
    cast = two_rounds(proposer=[[failing]])
    cast.builder.insert(0, cast.builder[0])
    cast.evaluator.insert(0, judges(6))
    build.run(cast, rounds=3)
    for role in ("proposer", "reviewer", "builder"):
        told = build.requests(role)[-1].text
        assert "A command line tool that greets." in told
        assert "It says goodbye." in told
    told = build.requests("builder", 3)[0].text
    assert "it said goodbye" in told
    assert "Round 1 (REFINE): 6.0/10" in told
    assert "Trend: declining" in told
    assert "- greets: fails" in build.requests("evaluator", 1)[0].text


def test_in_a_repository_it_works_on_a_branch_and_plans_no_more_than_asked(build, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    card = build.run(Cast())
    assert (card.outcome, card.status) == (Outcome.PASSED, Status.REVIEW)
    assert card.folder.parent == workspace.root / ".handrail"
    assert files_at(workspace.root, card.branch) == ["README", "greet.sh"]
    assert git(workspace.root, "status", "--porcelain") == ""
    assert "nothing larger" in build.requests("planner")[0].system
    assert "Test Coverage" in build.requests("evaluator")[0].system


@pytest.mark.parametrize("browser", [True, False])
def test_the_planner_is_told_what_can_be_tested(build, browser):
    build.run(Cast(), browser=browser)
    assert ("pitch of sound" in build.requests("planner")[0].system) is browser


def test_without_agreement_the_third_proposal_goes_on_marked(build):
    def propose(request):
        return contract(**{f"try{len(build.requests('proposer'))}": GREETS})

    card = build.run(Cast(proposer=[[propose]], reviewer=[["NOT APPROVED: cover errors"]]))
    assert len(build.requests("reviewer")) == 3
    assert "cover errors" in build.requests("proposer")[1].text
    written = build.path("contract").read_text()
    assert written.startswith("> Not agreed")
    assert "try3" in written
    assert (card.outcome, build.rounds[0].agreed) == (Outcome.FINISHED, False)
    assert [each.kind for each in build.rounds[0].doubts] == ["contract_not_agreed"]


def test_a_good_score_with_no_checks_is_unverified(build):
    card = build.run(Cast(proposer=[["# Contract\n- It greets."]]))
    assert [each.turn for each in build.requests("proposer")] == [0, 1]
    assert (card.outcome, build.rounds[0].passed) == (Outcome.FINISHED, False)
    assert card.summary.startswith("Unverified")


def test_a_missing_score_is_asked_for_once_and_is_never_zero_or_the_last_rounds(build):
    silent = [call("run_bash", command="sh greet.sh"), "# Report\n3/10 tests fail."]
    card = build.run(Cast(evaluator=[judges(6), silent]))
    assert [each.score for each in build.rounds] == [6, None]
    assert len(build.requests("evaluator", 2)) == 3
    assert "gave no score" in build.rounds[1].reason
    assert card.outcome is Outcome.FAILED


def test_scores_given_when_asked_again_join_the_findings(build):
    findings = "# Report\nThe greeting is right, though it could be warmer."
    build.run(Cast(evaluator=[[call("run_bash", command="true"), findings, "Average: 8/10"]]))
    assert build.path("feedback").read_text() == f"{findings}\n\nAverage: 8/10\n"
    assert build.rounds[0].score == 8


def test_an_evaluator_that_never_ran_the_product_is_sent_back_once(build):
    build.run(Cast(evaluator=[[report(10), *judges(7)]]))
    assert "You have not run the product" in build.requests("evaluator")[1].last
    assert build.rounds[0].score == 7


def test_understood_never_becomes_a_document(build):
    card = build.run(Cast(planner=[["Understood."]]))
    assert card.summary.startswith("The planner replied, but wrote no document.")
    assert build.journal.runs(card.id)[-1].outcome is RunEnd.GAVE_UP
    assert not build.path("spec").exists()


@pytest.mark.parametrize(
    ("options", "spec"),
    [({"params": {"spec": "# Mine"}}, "# Mine\n"), ({"planner": False}, "Greet\n")],
)
def test_the_planner_can_be_skipped(build, options, spec):
    assert build.run(Cast(), **options).outcome is Outcome.PASSED
    assert build.path("spec").read_text() == spec
    assert build.requests("planner") == []


def test_contract_and_browser_can_be_switched_off(build):
    card = build.run(Cast(), contract=False, browser=False, params={"checks": [GREETS]})
    assert card.outcome is Outcome.PASSED
    assert {each.role for each in build.endpoint.requests} == {"planner", "builder", "evaluator"}
    assert not any("browser_test" in each.tools for each in build.endpoint.requests)


def test_stops_wait_for_the_person_who_can_have_a_document_rewritten(build):
    def plan(request):
        return f"{SPEC}\n- in French" if "make it French" in request.text else SPEC

    build.start(Cast(planner=[[plan]]), stop_after=("spec", "contract"))
    assert build.asked().question.preview == f"{SPEC}\n"
    assert build.requests("proposer") == []
    build.journal.transact(commands.reject, "ada", build.id, "make it French")
    assert "in French" in build.asked().question.preview
    build.journal.transact(commands.approve, "ada", build.id)
    assert build.asked().question.action == "go on with contract.md"
    assert build.requests("builder") == []
    build.journal.transact(commands.approve, "ada", build.id)
    assert build.ended().outcome is Outcome.PASSED
    assert (build.card.workdir / "greet.sh").read_text() == RIGHT["greet.sh"]
