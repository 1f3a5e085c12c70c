import shutil

from handrail.core.agent.attachments import attach, attachment
from handrail.core.board import commands
from handrail.core.board.evidence import line_of_rounds
from handrail.core.jobs.build import history
from handrail.core.journal.records import Outcome
from handrail.core.settings.schema import ProjectSettings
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
    two_rounds,
)
from tests.support.endpoint import call, hold
from tests.support.git import commit, git, init_repository
from tests.support.waiting import wait_for


def held_once(reply):
    """A reply that streams until released, and after that is given at once."""
    held = hold(reply)
    return held, lambda request: reply if held.reached.is_set() else held


def save_by_rename(path, text):
    draft = path.with_suffix(".swp")
    draft.write_text(text)
    draft.replace(path)


def test_an_edit_mid_build_is_in_the_very_next_request_and_survives_a_restart(build):
    write, done = builds(RIGHT)
    (first, writing), (second, ending) = held_once(write), held_once(done)
    build.start(Cast(builder=[[writing, ending]]))
    wait_for(first.reached.is_set)
    save_by_rename(build.path("spec"), f"{SPEC}\n- Greet in Welsh too.\n")
    first.release()
    wait_for(second.reached.is_set)
    assert "+- Greet in Welsh too." in build.requests("builder")[1].last

    build.stop_engine()
    save_by_rename(build.path("spec"), f"{SPEC}\n- Greet in Welsh too.\n- And in Breton.\n")
    build.start_engine()
    assert build.ended().outcome is Outcome.PASSED
    resumed = build.requests("builder")[2].text
    assert resumed.count("+- Greet in Welsh too.") == 1
    assert "+- And in Breton." in resumed
    assert "And in Breton." in build.requests("evaluator")[0].text
    assert len(build.journal.events(build.id, kinds=["message"])) == 2


def test_an_edit_shows_at_once_while_no_request_is_made(build):
    build.start(Cast(), stop_after=("spec",))
    build.asked()
    for text in ("# One\n", "# Two\n"):
        save_by_rename(build.path("spec"), text)
        wait_for(lambda text=text: build.journal.document(build.id, "spec").text == text)
    assert build.journal.document(build.id, "spec").author == "person"


def test_the_persons_check_runs_in_this_round_and_outlasts_the_next_negotiation(build):
    held, judging = held_once(judges(9)[0])
    cast = Cast(
        builder=[builds(RIGHT), builds({"LICENSE": "MIT\n"})], evaluator=[[judging, report(9)]]
    )
    build.start(cast)
    wait_for(held.reached.is_set)
    build.path("contract").write_text(contract(greets=GREETS, licensed="test -f LICENSE"))
    held.release()
    assert build.ended().outcome is Outcome.PASSED
    assert [[(c.name, c.origin, c.passed) for c in r.checks][1] for r in build.rounds] == [
        ("licensed", "person", False),
        ("licensed", "person", True),
    ]
    assert build.path("contract").read_text().count("test -f LICENSE") == 1


def test_taking_a_check_out_of_the_contract_stops_it_running(build):
    write, done = builds(RIGHT)
    held, writing = held_once(write)
    build.start(Cast(proposer=[[contract(greets=GREETS, no="false")]], builder=[[writing, done]]))
    wait_for(held.reached.is_set)
    build.path("contract").write_text(contract(greets=GREETS) + "\n")
    held.release()
    assert build.ended().outcome is Outcome.PASSED
    assert [check.name for check in build.rounds[0].checks] == ["greets"]


def test_editing_a_score_changes_no_verdict_and_a_note_is_kept(build):
    write, done = builds(WRONG)
    held, writing = held_once(write)
    build.start(two_rounds(builder=[builds(WRONG), [writing, done]], evaluator=[judges(4)]))
    wait_for(held.reached.is_set)
    build.path("feedback").write_text(report(10) + "\n\nMind the accents.\n")
    held.release()
    assert build.ended().outcome is Outcome.FAILED
    assert [each.score for each in build.rounds] == [4, 4]
    assert "Mind the accents." in build.path("feedback").read_text()


def test_documents_come_back_after_git_clean(build, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    build.start(Cast(), stop_after=("contract",))
    build.asked()
    git(workspace.root, "clean", "-xdff")
    wait_for(lambda: build.path("spec").exists() and build.path("contract").exists())
    build.stop_engine()
    shutil.rmtree(workspace.root / ".handrail")
    build.start_engine()
    wait_for(lambda: build.path("spec").exists() and build.path("contract").exists())
    assert build.path("spec").read_text() == f"{SPEC}\n"
    assert git(workspace.root, "status", "--porcelain") == ""


def test_a_finished_card_can_be_asked_for_more(build):
    cast = Cast(
        proposer=[[contract(greets=GREETS)], [contract(waves="test -f wave.sh")]],
        builder=[builds(RIGHT), builds({"wave.sh": "true\n"})],
    )
    build.run(cast)
    build.journal.transact(commands.retry, "ada", build.id, "Also wave")
    assert build.ended().outcome is Outcome.PASSED
    assert [check.name for check in build.rounds[1].checks] == ["waves", "greets"]
    assert "Also wave" in build.requests("proposer", 2)[0].text
    assert len(build.requests("planner")) == 1


def test_going_back_discards_nothing(build, handrail):
    card = build.run(two_rounds())
    build.stop_engine()
    (card.workdir / "notes.txt").write_text("uncommitted\n")
    assert "has no round 7" in handrail("rewind", card.id, 7, code=2).err
    assert handrail("rewind", card.id, 1, "--json", code=0).json["outcome"] == "failed"
    assert (card.workdir / "greet.sh").read_text() == WRONG["greet.sh"]
    assert "It says goodbye." in build.path("feedback").read_text()
    assert git(card.workdir, "show", "HEAD~1:notes.txt") == "uncommitted"
    assert handrail("rewind", card.id, 2, "--json", code=0).json["outcome"] == "passed"


def test_a_running_card_goes_on_from_the_round_it_is_taken_back_to(build):
    held, stuck = held_once("Never mind.")
    cast = Cast(
        builder=[builds(WRONG), builds({"detour": "x"}), [stuck]],
        evaluator=[judges(5, "The first."), judges(3, "The second."), judges(8)],
    )
    build.start(cast, rounds=4)
    wait_for(held.reached.is_set)
    cast.builder[2] = builds(RIGHT)
    build.journal.transact(history.request_rewind, "ada", build.id, 1)
    card = build.ended()
    assert card.outcome is Outcome.PASSED
    assert not (card.workdir / "detour").exists()
    told = build.requests("builder")[-1].text
    assert "The first." in told
    assert "Round 2" not in told
    assert [each.number for each in line_of_rounds(build.journal, card.id, 3)] == [1, 3]


def test_a_fork_starts_from_a_round_with_the_checks_that_held(build):
    source = build.run(Cast(evaluator=[judges(5)]), rounds=1)
    build.endpoint.script(
        Cast(proposer=[[contract(waves="test -f wave.sh")]], builder=[builds({"wave.sh": "\n"})])
    )
    build.journal.transact(attach, "ada", source.id, [attachment("how.txt", b"With one hand")])
    fork = build.ended(build.journal.transact(history.fork, "ada", source.id, 1, "Wave").id)
    assert fork.outcome is Outcome.PASSED and "With one hand" in build.endpoint.requests[-1].text
    assert [c.name for c in build.journal.rounds(fork.id)[0].checks] == ["waves", "greets"]
    assert (fork.folder / "spec.md").read_text() == f"{SPEC}\n"
    assert (fork.workdir / "greet.sh").exists()
    assert not (source.workdir / "wave.sh").exists()


def test_the_person_can_take_out_a_setup_and_waive_a_check_that_has_not_run(build):
    write, done = builds(RIGHT)
    held, writing = held_once(write)
    dispute = call("dispute_check", name="mine", reason="It cannot hold")
    broken = contract(greets=GREETS) + "\n```setup\nfalse\n```"
    build.start(Cast(proposer=[[broken]], builder=[[writing, dispute, done]]), rounds=1)
    wait_for(held.reached.is_set)
    build.path("contract").write_text(contract(greets=GREETS, mine="false"))
    held.release()
    build.journal.transact(commands.approve, "ada", build.asked().id)
    assert build.ended().outcome is Outcome.PASSED


def test_a_fork_keeps_the_persons_checks(build):
    build.start(Cast(), rounds=1, stop_after=("contract",))
    asked = build.asked()
    build.path("contract").write_text(contract(greets=GREETS, licensed="test -f LICENSE"))
    build.journal.transact(commands.approve, "ada", asked.id)
    build.ended()
    fork = build.journal.transact(history.fork, "ada", build.id, 1).id
    build.journal.transact(commands.approve, "ada", build.asked().id)
    assert build.ended(fork).outcome is Outcome.FAILED
    assert [c.name for c in build.journal.rounds(fork)[0].checks if not c.passed] == ["licensed"]


def test_no_round_from_before_a_merge_is_laid_over_later_commits(build, handrail, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    cast = Cast(builder=[builds(RIGHT), builds({"more": "x"})], evaluator=[judges(6), judges(3)])
    card = build.run(cast, rounds=1)
    handrail("merge", card.id, code=0)
    commit(workspace.root, {"mine.txt": "Mine\n"})
    assert "handrail fork" in handrail("rewind", card.id, 1, code=2).err
    build.journal.transact(commands.retry, "ada", card.id)
    assert "The best is checked out: round 2" in build.ended().summary
    assert (build.card.workdir / "mine.txt").exists()
    assert "handrail fork" in handrail("rewind", card.id, 1, code=2).err


def test_no_round_from_before_a_rebase_is_laid_over_what_it_brought(build, handrail, workspace):
    init_repository(workspace.root, {"README": "A shop\n"})
    card = build.run(Cast(evaluator=[judges(6)]), rounds=1)
    commit(workspace.root, {"mine.txt": "Mine\n"})
    git(card.workdir, "rebase", "main")
    assert "handrail fork" in handrail("rewind", card.id, 1, code=1).err
    assert (card.workdir / "mine.txt").exists()


def test_a_setup_that_was_cut_runs_again_and_the_builder_hears_of_its_failure(build):
    setup = "test -f begun || { touch begun; sleep 600; }; echo no compiler; false"
    project = {"project": ProjectSettings(setup=setup)}
    build.start(Cast(), rounds=1, contract=False, planner=False, settings=project)
    wait_for(lambda: build.card.workdir and (build.card.workdir / "begun").exists())
    build.stop_engine()
    build.start_engine()
    assert "no compiler" in wait_for(lambda: build.requests("builder"))[0].text


def test_a_reviewer_that_is_told_to_approve_may_do_so_in_one_word(build):
    held, objecting = held_once("REVISE\n" + "- It should also greet in Welsh.\n" * 9)
    build.start(Cast(reviewer=[[objecting, "APPROVED"]]), planner=False, stop_after=("contract",))
    wait_for(held.reached.is_set)
    build.journal.transact(commands.comment, "ada", build.id, "English is enough")
    held.release()
    assert not build.asked().question.preview.startswith("> Not agreed")
    assert len(build.requests("reviewer")) == 2
