from handrail.core.journal.records import Outcome
from tests.support.builds import GREETS, RIGHT, WRONG, Cast, builds, contract, two_rounds
from tests.support.endpoint import call
from tests.support.git import git, init_repository

SEALED = "\n\n### Hidden\n```check sealed\nsh greet.sh | grep -q ell # canary\n```"


def test_a_builder_runs_the_open_checks_on_what_would_be_committed(build):
    ignored = builds({".gitignore": "word\n", "word": "hello", "greet.sh": "cat word"})[0]
    steps = [ignored, call("run_checks"), call("run_checks", name="hidden"), builds(RIGHT)[0]]
    cast = Cast(
        proposer=[[contract(greets=GREETS) + SEALED]],
        builder=[[*steps, call("run_checks", name="GREET"), "Done."]],
    )
    card = build.run(cast)
    results = [each.last for each in build.requests("builder")]
    assert results[2].startswith("0 of 1 check held. Not run, because sealed: 1.")
    assert "word: No such file" in results[2] and GREETS in results[2]
    assert "No check that you can run matches. They are: greets." in results[3]
    assert results[5] == "1 of 1 check held."
    assert not any("canary" in each.text for each in build.requests("builder"))
    assert card.outcome is Outcome.PASSED and not build.rounds[0].checks[0].flaky
    assert "Draft" not in git(card.workdir, "log", "--format=%s")


def test_a_proposer_tries_a_draft_on_the_code_so_far(build):
    sealed = "\n### hidden\n```check sealed\nfalse\n```\n"
    tries = [
        call("run_checks", draft=contract(parts="sh greet.sh | grep goodbye") + sealed),
        call("run_checks", draft="It greets."),
        call("run_checks"),
    ]
    final = contract(greets=GREETS)
    build.run(
        two_rounds(proposer=[[final], [*tries, final]], builder=[builds(WRONG), builds(RIGHT)])
    )
    assert "run_checks" not in build.requests("proposer", 1)[0].tools
    _, drafted, empty, kept = (each.last for each in build.requests("proposer", 2))
    assert drafted == "1 of 1 check held. Not run, because sealed: 1."
    assert "The draft has no check" in empty
    first, second = (build.requests("proposer", number)[0].system for number in (1, 2))
    assert "_check" not in first and "run_checks" in second  # It hears only of tools that it has.
    assert kept.startswith("0 of 1 check held.")
    assert [each.name for each in build.rounds[1].checks] == ["greets"]


def test_a_worker_runs_the_cards_checks(handrail, endpoint, workspace):
    init_repository(workspace.root, WRONG)
    endpoint.script([call("run_checks"), builds(RIGHT)[0], call("run_checks"), "Done."])
    handrail("task", "Greet", "--check", GREETS, "--headless", code=0)
    results = [each.last[:18] for each in endpoint.requests]
    assert (results[1], results[3]) == ("0 of 1 check held.", "1 of 1 check held.")
