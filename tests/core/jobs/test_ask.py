from handrail.core.board import commands
from handrail.core.engine import dispatch
from handrail.core.engine.job import Conclusion
from handrail.core.journal.records import Outcome, RunEnd, Status
from handrail.core.settings.schema import BoardSettings, ProjectSettings
from tests.support.desk import writes
from tests.support.endpoint import call, calls, hold
from tests.support.git import git, write
from tests.support.waiting import wait_for


def ask(desk, question, **params):
    return desk.do(commands.create, "ask", question, {}, params=params).id


def test_a_question_reads_the_checkout_as_it_is_and_leaves_no_trace(desk, endpoint):
    project = ProjectSettings(setup="touch installed", checks=("false",))
    desk.set(board=BoardSettings(max_running=1), project=project)
    write(desk.root, {"app.txt": "edited\n", ".env": "TOKEN=hunter2\n"})
    status, refs = git(desk.root, "status", "-s"), git(desk.root, "for-each-ref")
    looks = calls(
        call("read_file", path="app.txt"),
        call("read_file", path=".env"),
        call("run_bash", command="git log --format=%s; cat .env; touch made"),
        call("write_file", path="made", content=""),
    )
    endpoint.script([looks, "OK, I'll say: edited.", "No."])
    card = desk.ended(ask(desk, "What is in app.txt?"))
    assert (card.status, card.outcome) == (Status.DONE, Outcome.FINISHED)
    assert card.summary == "OK, I'll say: edited."
    read, secret, ran, wrote = (each.text for each in endpoint.requests[1].messages[2:])
    assert "edited" in read and "hidden" in secret and "no tool" in wrote
    assert "Begin" in ran and "Read-only file system" in ran and "hunter2" not in ran

    desk.do(commands.say, card.id, "Is it committed?")
    assert desk.ended(card.id).summary == "No."
    assert endpoint.requests[2].messages[:6] == endpoint.requests[1].messages
    assert endpoint.requests[2].last.endswith("\n\nIs it committed?")
    assert (git(desk.root, "status", "-s"), git(desk.root, "for-each-ref")) == (status, refs)
    assert not desk.journal.events(kinds=["setup", "check", "round", "asked"])


def test_a_question_about_a_card_waits_for_no_slot_and_leaves_the_card_alone(desk, endpoint):
    desk.set(board=BoardSettings(max_running=1))
    card = desk.ended(desk.add("Shout", writes({"app.txt": "ONE\n"}), "Capitals carry further."))
    busy = hold()
    endpoint.script([busy, call("read_file", path="app.txt"), "Because they carry."])
    desk.add("Take the one slot")
    wait_for(busy.reached.is_set)
    assert desk.ended(ask(desk, "Why this way?", about=card.id)).summary == "Because they carry."
    told = endpoint.requests[-1]
    assert "Called write_file" in told.text and "+ONE" in told.text and "carry further" in told.text
    assert told.last == "1\tONE"
    assert desk.journal.card(card.id) == card


def test_a_question_that_comes_as_the_answer_ends_is_answered_too(journal):
    card = journal.transact(commands.create, "ada", "ask", "Why?", {}).id
    journal.transact(dispatch.grant_slots, 1, ())
    answered = Conclusion(Outcome.FINISHED, "Because.", heard=journal.position())
    running = journal.transact(commands.say, "ada", card, "And how?")
    journal.transact(dispatch.conclude, running, answered, RunEnd.COMPLETED)
    assert (journal.card(card).status, journal.card(card).generation) == (Status.READY, 2)
