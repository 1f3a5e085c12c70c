import time

import pytest

from handrail.core.board import commands
from handrail.core.journal.records import Hold, Outcome, Status
from handrail.hands.memory import remembered
from tests.support.endpoint import call
from tests.support.waiting import wait_for

PUBLISH = """\
[output]
format = "json"
file_drop = "out"
[approval_gates]
post = { action = "publish", description = "Post it" %s }
"""
STORE = """\
[tools]
required = ["memory_store", "delegate_task"]
[approval_gates]
keep = { action = "memory_write" }
"""


def dropped(workspace):
    return [file.read_text() for file in workspace.root.glob("out/*")]


def test_a_gate_on_a_tool_holds_each_call_under_any_policy(hands, endpoint, journal):
    hands.settings["approvals"] = "never"
    hands.add("keep", STORE)
    endpoint.script([call("memory_store", key=key, value="1") for key in "ab"] + ["Done."])
    card = hands.run("keep")
    [asked] = journal.open_approvals()
    assert '"key": "a"' in asked.question.preview
    assert remembered(journal, "keep") == {}
    assert hands.answer(card).hold is Hold.APPROVAL
    assert hands.answer(card, commands.reject, "not that one").outcome is Outcome.FINISHED
    assert remembered(journal, "keep") == {"a": "1"}
    assert "not that one" in endpoint.requests[-1].last
    assert len(endpoint.requests) == 3


def test_the_policy_does_not_ask_again_about_a_call_that_its_gate_let_through(
    hands, endpoint, webhook, journal
):
    hands.add("peek", "[tools]\nrequired = ['web_fetch']\n[approval_gates]\nweb_fetch = {}")
    endpoint.script([call("web_fetch", url=webhook.url), lambda request: request.last])
    assert "Version 2 is out" in hands.answer(hands.run("peek")).summary
    assert len(journal.events(kinds=["asked"])) == 1


def test_a_delegate_meets_the_same_gate(hands, endpoint, journal):
    hands.add("keep", STORE)
    endpoint.script([call("delegate_task", task="Store"), call("memory_store", key="a", value="1")])
    assert hands.run("keep").hold is Hold.APPROVAL
    assert remembered(journal, "keep") == {}


def test_any_other_gate_holds_the_run_before_it_starts(hands, endpoint):
    hands.add("fix", "[approval_gates]\nrestart_service = { action = 'restart' }")
    card = hands.run("fix")
    assert card.hold is Hold.APPROVAL
    card = hands.answer(card, commands.reject, "not today")
    assert (card.outcome, card.summary) == (Outcome.CANCELLED, "ada rejected restart: not today.")
    assert endpoint.requests == []


def test_a_delivery_gate_shows_the_output_and_outlasts_an_edit(hands, endpoint, journal, workspace):
    hands.add("news", PUBLISH % "")
    endpoint.script(['{"n": 1}'])
    card = hands.run("news")
    [asked] = journal.open_approvals()
    assert (asked.question.action, asked.question.preview) == ("publish", '{"n": 1}')
    hands.add("news", "[output]\nfile_drop = 'elsewhere'", trusted=False)
    hands.work()
    assert dropped(workspace) == []
    assert hands.answer(card).status is Status.DONE
    assert dropped(workspace) == ['{"n": 1}\n']
    assert len(endpoint.requests) == len(journal.runs(card.id)) == 1
    assert len(journal.events(card.id, kinds=["asked"])) == 1


@pytest.mark.parametrize(
    ("answer", "held"), [(None, True), (commands.reject, True), (commands.approve, False)]
)
def test_a_gate_on_publishing_that_names_a_tool_lets_nothing_out_unapproved(
    hands, endpoint, workspace, answer, held
):
    manifest = (PUBLISH % "").replace("post =", "memory_store =")
    hands.add("news", f"{manifest}[tools]\noptional = ['memory_store', 'publish']")
    endpoint.script([call("memory_store", key="a", value="1")] * bool(answer) + ["{}"])
    card = hands.run("news")
    card = hands.answer(card, answer) if answer else card
    assert (card.hold is Hold.APPROVAL, dropped(workspace)) == (held, [] if held else ["{}\n"])


def test_rejection_stops_the_delivery(hands, endpoint, workspace):
    hands.add("news", PUBLISH % "")
    endpoint.script(["{}"])
    assert hands.answer(hands.run("news"), commands.reject).outcome is Outcome.CANCELLED
    assert dropped(workspace) == []


def test_the_persons_edit_is_what_is_sent_once_it_is_valid(hands, endpoint, journal, workspace):
    hands.add("news", PUBLISH % "")
    endpoint.script(["{}"])
    card = hands.answer(hands.run("news"), edited="[1,")
    assert "not valid JSON" in journal.open_approvals()[0].question.description
    card = hands.answer(card)
    assert (card.hold, dropped(workspace)) == (Hold.APPROVAL, [])
    assert hands.answer(card, edited="[1]").summary == "[1]"
    assert dropped(workspace) == ["[1]\n"]


def test_a_countdown_is_really_waited_out(hands, endpoint, journal, workspace):
    hands.add("news", PUBLISH % ", auto_approve_after = 0.5")
    endpoint.script(["{}"])
    card = hands.run("news")
    asked, decided, delivered = journal.events(card.id, kinds=["asked", "decided", "delivered"])
    assert decided.data["actor"] == "countdown"
    assert delivered.at >= decided.at >= asked.at + 0.5
    assert dropped(workspace) == ["{}\n"]


def test_a_stopped_countdown_waits_for_the_person(hands, endpoint, journal, workspace):
    hands.add("news", PUBLISH % ", auto_approve_after = 600")
    endpoint.script(["{}"])
    card, engine = hands.start("news"), hands.engine()
    engine.end_when_idle()
    [asked] = wait_for(journal.open_approvals)
    assert asked.deadline > time.time() + 500
    journal.transact(commands.stop_countdown, "ada", asked.id)
    engine.join()
    assert (journal.card(card.id).hold, dropped(workspace)) == (Hold.APPROVAL, [])
