"""An agent gets rid of a check only in the open, and the person can put it back."""

import json

from handrail.core.board import commands, doubts
from handrail.core.jobs import hand_in
from handrail.core.jobs.build import history
from handrail.core.journal.events import CallEnded
from handrail.core.journal.records import Outcome, facts
from tests.core.jobs.build.test_binding import BY_NAME, GENERAL, SEALED, SPEAKS, WEAK, kinds
from tests.support.builds import GREETS, RIGHT, WRONG, Cast, builds, contract, judges
from tests.support.endpoint import call


def amends(name, replacement="", reason="Any word greets."):
    return call("amend_check", name=name, reason=reason, replacement=replacement)


def disputes(name):
    return call("dispute_check", name=name, reason="The spec does not ask for it.")


def hands_in(name, script):
    return call("hand_in_check", name=name, script=script)


def rules(*replies):
    """A reviewer that approves each contract, and says this of an amendment."""

    def review(request):
        return replies[request.turn] if "<reason_given>" in request.text else "APPROVED"

    return [[review]]


def answers(build, tool):
    ended = facts(build.journal.events(build.id), CallEnded)
    return [each.text for each in ended if each.name == tool]


def assert_begin(texts, beginnings):
    assert [t[: len(b)] for t, b in zip(texts, beginnings, strict=True)] == beginnings


def last_checks(build, card=None):
    return {each.name: each.passed for each in build.journal.rounds(card or build.id)[-1].checks}


def test_a_check_that_the_person_puts_back_is_theirs_alone_to_take_out(build):
    speaks = contract(speaks=SPEAKS)
    cast = Cast(builder=[builds(WRONG), ["Done."], [disputes("greets"), "Done."]])
    cast.proposer = [[contract(greets=GREETS, speaks=SPEAKS)], [amends("greets"), speaks]]
    assert (build.run(cast).outcome, kinds(build)) == (Outcome.FINISHED, ["check_amended"])
    assert last_checks(build) == {"speaks": True}

    build.journal.transact(doubts.send_back, "ada", build.id)
    for _ in range(build.settings.build.rounds):
        asked = build.asked()
        assert (asked.question.kind, asked.question.preview) == ("waiver", GREETS)
        build.journal.transact(commands.reject, "ada", asked.id)
    assert (build.ended().outcome, kinds(build)) == (Outcome.FAILED, [])
    assert last_checks(build) == {"speaks": True, "greets": False}
    assert_begin(answers(build, "amend_check"), ["The check is dropped", *["The person wants"] * 2])


def test_a_bad_request_reaches_no_reviewer_and_a_ruling_holds_for_the_round(build):
    tries = [
        (amends("nonesuch"), "No check is named that"),
        (amends("greets", reason=" "), "Give your reason"),
        (amends(SPEAKS), "The person wants this check"),
        (amends("greets", GREETS), "The replacement is a check that was itself found wrong"),
        (amends("greets", "if then"), "The replacement could never run"),
        (amends("greets", WEAK), "The check stands"),
        (amends("greets"), "The reviewer has ruled on this check"),
    ]
    cast = Cast(builder=[builds(WRONG)], reviewer=rules("REVISE\nThe spec says hello."))
    cast.proposer = [[contract(greets=GREETS)], [*(e for e, _ in tries), contract(greets=GREETS)]]
    assert build.run(cast, params={"checks": [SPEAKS]}).outcome is Outcome.FAILED
    assert_begin(answers(build, "amend_check"), [answer for _, answer in tries])
    assert sum("<reason_given>" in each.text for each in build.requests("reviewer")) == 1


def test_a_sealed_check_is_disputed_once_it_has_failed_and_its_replacement_stays_sealed(build):
    other = BY_NAME.replace("Zebedee", "Ermintrude")
    cast = Cast(proposer=[[SEALED], [contract(greets=GREETS)]])
    cast.builder = [[disputes("by name"), *builds(RIGHT)], [disputes("by name"), "Done."]]
    cast.reviewer = rules(*(f"APPROVED\n```check\n{each}\n```" for each in ("if then", other)))
    assert build.run(cast).outcome is Outcome.FAILED
    assert_begin(answers(build, "dispute_check"), ["It is sealed and has", "The check is replaced"])
    assert last_checks(build) == {"greets": True, "by name": False}
    told = json.dumps([each.body for each in build.requests("builder")])
    assert "Zebedee" not in told and "Ermintrude" not in told


def test_only_a_check_that_shows_a_new_fault_is_handed_in(build, monkeypatch):
    monkeypatch.setattr(hand_in, "MOST_IN_A_ROUND", 1)
    tries = [
        (hands_in("empty", " "), "Not handed in: give it a name and a script"),
        (hands_in("broken", "if then"), "Not handed in, for it could never run"),
        (hands_in("Greets", "false"), "Not handed in: a check with this name or script binds"),
        (hands_in("absent", "nonesuch"), "Not handed in: it could not start"),
        (hands_in("by name", "false"), "It fails, and now binds"),
        (hands_in("by name", BY_NAME), "It fails, and now binds"),
        (hands_in("one more", "test -f LICENSE"), "Not handed in: 1 is the limit"),
    ]
    cast = Cast(builder=[builds(RIGHT), builds(GENERAL)])
    cast.evaluator = [[*(each for each, _ in tries), *judges(9)], judges(9)]
    assert build.run(cast).outcome is Outcome.PASSED
    assert_begin(answers(build, "hand_in_check"), [answer for _, answer in tries])
    assert last_checks(build) == {"greets": True, "by name": True}


def test_a_fork_keeps_what_was_handed_in_and_the_doubt_about_what_was_dropped(build):
    checks = [hands_in("by name", BY_NAME), hands_in("licensed", "test -f LICENSE")]
    cast = Cast(builder=[builds(RIGHT), [disputes("licensed"), "Done."]])
    cast.evaluator = [[*checks, *judges(9)], [checks[1], *judges(9)]]
    assert build.run(cast).outcome is Outcome.FAILED
    assert "found wrong, and taken out" in answers(build, "hand_in_check")[-1]

    build.endpoint.script(Cast(builder=[builds(GENERAL)]))
    fork = build.ended(build.journal.transact(history.fork, "ada", build.id, 2).id)
    assert last_checks(build, fork.id) == {"greets": True, "by name": True}
    assert fork.outcome is Outcome.FINISHED
    [doubt] = doubts.open_doubts(build.journal, fork.id)
    assert doubt.title == "the builder had the check `licensed` dropped"
