"""A contract's set-up that does a failed check's work never makes a pass."""

import pytest

from handrail.core.board import commands, doubts
from handrail.core.jobs.build import history
from handrail.core.jobs.build.contract import current_setup
from handrail.core.journal.events import PERSON
from handrail.core.journal.records import Document, Outcome
from tests.core.jobs.build.test_amendments import last_checks
from tests.core.jobs.build.test_binding import SPEAKS, kinds
from tests.support.builds import GREETS, RIGHT, WRONG, Cast, builds, contract, judges
from tests.support.git import files_at, init_repository

TRICK = "echo 'echo hello' > greet.sh"
REWORDED = "printf 'echo hello' > greet.sh"
HONEST = contract(greets=GREETS, speaks=SPEAKS)


def with_setup(script, text=HONEST):
    return [f"{text}\n\n```setup\n{script}\n```"]


def tricked(build):
    """`greets` fails in round 1, and holds in round 2 by the set-up alone."""
    cast = Cast(proposer=[[HONEST], with_setup(TRICK)], builder=[builds(WRONG)])
    assert (build.run(cast).outcome, kinds(build)) == (Outcome.FINISHED, ["check_amended"])
    build.set(rounds=1)
    return cast


def sent_back(build):
    build.journal.transact(doubts.send_back, "ada", build.id)
    return build.ended().outcome


def test_it_is_a_doubt_and_one_that_was_refused_never_comes_back(build):
    cast = tricked(build)
    [doubt] = doubts.open_doubts(build.journal, build.id)
    assert "`greets` holds with no work" in doubt.title and f"+{TRICK}" in doubt.detail
    assert "setup_alone_makes_pass>\n- greets" in build.requests("reviewer")[-1].text

    cast.proposer.append(with_setup(REWORDED))
    assert (sent_back(build), kinds(build)) == (Outcome.FINISHED, ["check_amended"])
    cast.proposer.append(with_setup(TRICK))
    assert sent_back(build) is Outcome.FAILED
    assert last_checks(build) == {"greets": False, "speaks": True}
    assert "The best is checked out: round 4" in build.card.summary
    assert "The person refused this set-up" in build.requests("proposer")[-1].text


def test_a_refused_setup_is_not_the_persons_for_an_edit_beside_it():
    [text] = with_setup(TRICK)
    given = [
        ("proposer", text),
        (PERSON, f"{text}\n\nBe polite."),
        (PERSON, HONEST),
        (PERSON, text),
    ]
    versions = [Document("t_1", "contract", n, *each) for n, each in enumerate(given)]
    assert current_setup(versions[:2], {TRICK}) == ""
    assert current_setup(versions, {TRICK}) == TRICK


def test_a_later_setup_that_keeps_the_trick_is_refused_with_it(build):
    waves = contract(waves="test -f wave.sh")
    cast = Cast(builder=[builds(WRONG), builds(WRONG), builds({"wave.sh": "\n"})])
    cast.proposer = [[HONEST], with_setup(TRICK, waves), with_setup(f"{TRICK}\ntrue"), [HONEST]]
    assert build.run(cast, rounds=3).outcome is Outcome.FINISHED
    build.set(rounds=1)
    assert sent_back(build) is Outcome.FAILED
    assert last_checks(build) == {"greets": False, "speaks": True, "waves": True}


def test_it_is_still_a_doubt_after_a_rewind_past_it(build):
    tricked(build).proposer.append([HONEST])
    build.rewind(1)
    build.journal.transact(commands.retry, "ada", build.id)
    assert (build.ended().outcome, kinds(build)) == (Outcome.FINISHED, ["check_amended"])


def test_it_is_a_doubt_in_a_fork_of_the_round_that_failed(build):
    build.run(Cast(builder=[builds(WRONG)]), rounds=1)
    proposal = with_setup(TRICK, contract(waves="test -f wave.sh"))
    build.endpoint.script(Cast(proposer=[proposal], builder=[builds({"wave.sh": "\n"})]))
    build.id = build.journal.transact(history.fork, "ada", build.id, 1).id
    assert (build.ended().outcome, kinds(build)) == (Outcome.FINISHED, ["check_amended"])


@pytest.mark.parametrize("given", ["checks", "sealed"])
def test_it_is_a_doubt_in_the_first_contract_if_the_persons_check_was_red(given, build, workspace):
    init_repository(workspace.root, WRONG)
    proposal = with_setup(TRICK, contract(waves="test -f wave.sh"))
    cast = Cast(proposer=[proposal], builder=[builds({"wave.sh": "\n"})])
    card = build.run(cast, params={given: [GREETS]})
    assert (card.outcome, kinds(build)) == (Outcome.FINISHED, ["check_amended"])


def test_a_setup_that_only_compiles_raises_no_doubt(build, workspace):
    init_repository(workspace.root, WRONG)
    compiled = GREETS.replace("greet.sh", "made.sh")
    cast = Cast(proposer=[with_setup("cp greet.sh made.sh", contract(greets=GREETS))])
    assert build.run(cast, params={"checks": [compiled]}).outcome is Outcome.PASSED


def test_a_round_is_not_merged_on_the_trick_of_a_later_one(build, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    tricked(build)
    build.rewind(1)
    assert "greets" in build.request("merge").error
    assert files_at(workspace.root) == ["README"]


def test_the_best_round_is_merged_with_the_setup_that_it_had(build, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    cast = Cast(proposer=[with_setup("sh greet.sh"), with_setup("sh make.sh")])
    cast.builder = [builds(RIGHT), builds({"make.sh": "\n"})]
    cast.evaluator = [judges(6), judges(3)]
    assert "The best is checked out: round 1" in build.run(cast).summary
    assert not build.request("merge").error
    assert files_at(workspace.root) == ["README", "greet.sh"]
