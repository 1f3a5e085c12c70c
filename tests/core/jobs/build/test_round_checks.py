import pytest

from handrail.core.board import commands
from handrail.core.journal.records import Outcome
from handrail.core.sandbox.chromium import find_chromium
from handrail.core.settings.schema import ProjectSettings, SandboxSettings, Settings
from tests.support.builds import GREETS, RIGHT, WRONG, Cast, builds, contract, judges, report
from tests.support.endpoint import call
from tests.support.git import commit, git, init_repository


def results(result):
    return {check.name: check for check in result.checks}


def test_a_perfect_score_does_not_pass_a_failing_check(handrail, endpoint):
    endpoint.script(Cast(builder=[builds(WRONG)], evaluator=[judges(10)]))
    card = handrail("build", "Greet", "--rounds", "1", "--json", code=1).json
    assert (card["outcome"], card["status"]) == ("failed", "review")
    assert (card["rounds"][0]["score"], card["rounds"][0]["passed"]) == (10, False)


def test_success_that_rests_on_an_ignored_file_does_not_pass(build):
    files = {"greet.sh": "cat word\n", "word": "hello\n", ".gitignore": "word\n"}
    write, done = builds(files)
    cast = Cast(
        builder=[[write, call("run_bash", command="sh greet.sh"), done]], evaluator=[judges(10)]
    )
    assert build.run(cast, rounds=1).outcome is Outcome.FAILED
    assert "hello" in build.requests("builder")[-1].last
    assert "No such file" in build.rounds[0].checks[0].output


def test_what_the_evaluator_changes_is_no_part_of_the_verdict(build):
    mends = [call("run_bash", command="echo 'echo hello' > greet.sh; sh greet.sh"), report(10)]
    card = build.run(Cast(builder=[builds(WRONG)], evaluator=[mends]), rounds=1)
    assert "hello" in build.requests("evaluator")[-1].last
    assert card.outcome is Outcome.FAILED
    assert (card.workdir / "greet.sh").read_text() == WRONG["greet.sh"]


def test_a_regression_is_caught_through_a_pivot_and_a_weaker_script(build):
    cast = Cast(
        proposer=[[contract(greets=GREETS)], [contract(greets="test -f greet.sh")]],
        builder=[builds(RIGHT), builds(WRONG, "PIVOT")],
        evaluator=[judges(5), judges(10)],
    )
    assert build.run(cast).outcome is Outcome.FAILED
    weaker, original = build.rounds[1].checks
    assert (weaker.passed, original.passed, original.regression) == (True, False, True)
    assert "1 regression" in build.rounds[1].reason
    assert GREETS in build.requests("builder", 2)[0].text


def test_a_check_that_already_holds_is_a_guard_and_the_reviewer_is_told(build):
    build.run(Cast(proposer=[[contract(greets=GREETS, idle="true")]]))
    told = build.requests("reviewer")[0].text.partition("<checks_that_already_pass")[2]
    assert "- idle" in told
    assert "greets" not in told
    assert {name: c.before for name, c in results(build.rounds[0]).items()} == {
        "greets": False,
        "idle": True,
    }


def test_a_check_that_hangs_or_flips_does_not_hold(build, tmp_path):
    (opened := tmp_path / "opened").mkdir()
    flips = f"test -f greet.sh && {{ test -f {opened}/seen || ! touch {opened}/seen; }}"
    checks = contract(hangs="test -f greet.sh && sleep 600", flips=flips)
    project, sandbox = ProjectSettings(check_timeout=2), SandboxSettings(write=(str(opened),))
    settings = {"project": project, "sandbox": sandbox}
    card = build.run(Cast(proposer=[[checks]]), rounds=1, settings=settings)
    found = results(build.rounds[0])
    assert "timed out" in found["hangs"].output
    assert (found["flips"].flaky, found["flips"].passed, found["hangs"].flaky) == (
        True,
        False,
        False,
    )
    assert card.outcome is Outcome.FAILED


def test_setup_runs_before_the_checks(build):
    text = contract(greets=f"test -f made && {GREETS}") + "\n```setup\ntouch made\n```"
    card = build.run(Cast(proposer=[[text]]))
    assert card.outcome is Outcome.PASSED
    assert not (card.workdir / "made").exists()


@pytest.mark.parametrize(("answer", "outcome"), [("approve", "passed"), ("reject", "failed")])
def test_only_the_person_waives_a_check(build, answer, outcome):
    dispute = call("dispute_check", name="Impossible", reason="false is never true")
    checks = contract(greets=GREETS, impossible="false")
    build.start(Cast(proposer=[[checks]], builder=[[dispute, *builds(RIGHT)]]), rounds=1)
    assert "false is never true" in build.asked().question.description
    build.journal.transact(getattr(commands, answer), "ada", build.id)
    assert build.ended().outcome == outcome
    assert results(build.rounds[0])["impossible"].waived is (answer == "approve")


def test_the_projects_tests_stand_and_touching_them_is_pointed_out(build, workspace):
    init_repository(workspace.root, {"tests/a.sh": "true\n", "tests/b.sh": "true\n"})
    write, done = builds(RIGHT | {"tests/a.sh": "false\n"})
    cast = Cast(builder=[[write, call("run_bash", command="rm tests/b.sh"), done]])
    card = build.run(cast, rounds=1, params={"checks": ["sh tests/a.sh"]})
    assert card.outcome is Outcome.FAILED
    assert results(build.rounds[0])["sh tests/a.sh"].regression
    assert build.rounds[0].changed_tests == ("tests/a.sh (changed)", "tests/b.sh (deleted)")
    assert "tests/b.sh (deleted)" in build.requests("evaluator")[0].text
    assert any("tests/b.sh (deleted)" in each for each in build.notices())


def test_a_test_command_that_cannot_run_is_reported_before_any_model_is_paid(build, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    build.start(Cast(), params={"checks": ["no-such-runner --all"]})
    assert "no-such-runner: command not found" in build.asked().question.description
    build.journal.transact(commands.reject, "ada", build.id)
    assert "cannot run on the base commit" in build.ended().summary
    assert build.endpoint.requests == []


def test_the_best_round_is_kept_and_a_plateau_stops_early(build):
    cast = Cast(
        builder=[builds(RIGHT), builds(WRONG), builds({"other.sh": "true\n"}, "PIVOT")],
        evaluator=[judges(5, "The first."), judges(5), judges(4)],
    )
    card = build.run(cast, rounds=5)
    assert len(build.rounds) == 3
    assert "a PIVOT did not move them" in card.summary
    assert "The best is checked out: round 1" in card.summary
    assert git(card.workdir, "diff", build.rounds[0].commit) == ""
    assert git(card.workdir, "show", f"refs/handrail/{card.id}/round/3:other.sh") == "true"


@pytest.mark.skipif(not find_chromium(Settings()), reason="Chromium is not installed")
def test_a_browser_check_is_run_by_the_engine_and_a_malformed_one_goes_back(build):
    def page(step):
        return f"### Greets\n```browser\nopen index.html\nclick button\n{step}\n```"

    html = "<button onclick=\"this.textContent='hello'\">Greet</button>"
    cast = Cast(
        proposer=[[page("verify hello"), page('expect exact button "hello"')]],
        builder=[builds({"index.html": html})],
    )
    assert build.run(cast).outcome is Outcome.PASSED
    assert "verify" in build.requests("proposer")[1].last
    assert build.rounds[0].checks[0].before is False


@pytest.mark.parametrize("setup", ["", "```setup\ntouch ~/installed\n```"])
def test_no_check_sees_what_another_left_behind(build, setup):
    untouched = f"{GREETS} && test ! -e list && test ! -e ~/.list"
    checks = contract(
        adds="mkdir list; touch list/a ~/.list",
        after_adding=untouched,
        changes="echo 'echo bye' > greet.sh; touch ~/.list",
        after_changing=f"{untouched} && true",
    )
    assert build.run(Cast(proposer=[[f"{checks}\n{setup}"]]), rounds=1).outcome is Outcome.PASSED


def test_a_setup_that_fails_before_the_work_makes_no_check_red(build):
    build.run(Cast(proposer=[[contract(idle="true") + "\n```setup\ntest -f greet.sh\n```"]]))
    assert "0 from red to green" in build.rounds[0].reason


@pytest.mark.parametrize(
    ("broken", "told"),
    [
        (contract(cut="cat > in.md <<'E'\n```\nE\nfalse"), "here-document"),
        (f"```text\n{contract(hidden='false')}\n{contract(seen='true')}", "inside another block"),
    ],
)
def test_a_check_that_a_fence_cuts_or_hides_goes_back(build, broken, told):
    wrapped = f"Here is the contract:\n\n```markdown\n{contract(greets=GREETS)}\n```\nEnjoy."
    build.run(Cast(proposer=[[broken, wrapped]]))
    assert told in build.requests("proposer")[1].last
    assert [check.name for check in build.rounds[0].checks] == ["greets"]


def test_a_round_that_leaves_conflict_markers_does_not_pass(build, handrail, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    card = build.run(Cast(builder=[builds(RIGHT | {"README": "Ours\n"}), ["Done."]]), rounds=1)
    commit(workspace.root, {"README": "Theirs\n"})
    handrail("merge", card.id, "--resolve", code=1)
    assert build.ended().outcome is Outcome.FAILED
    assert "conflict markers remain in README" in build.rounds[1].reason
