from pathlib import Path

import pytest

from handrail.core.agent.loop import run_agent
from handrail.core.board import commands
from handrail.core.journal.events import PERSON, Kind
from handrail.core.journal.transaction import Journal, Transaction
from handrail.core.tools.delegate import delegate_tool
from tests.support.agents import add_card, asked, assembly, summary, tool, worker
from tests.support.endpoint import call


def test_a_delegate_has_a_fresh_context_and_only_its_parents_tools(endpoint, journal, start_engine):
    steps = [call("delegate_task", task="Count the files"), "Done."]
    endpoint.script({"worker": steps, "delegate": [call("look"), "There are 3."]})
    tools = tool("look"), tool("kanban_complete"), delegate_tool("Use tabs.")
    card = add_card(journal)
    start_engine(assembly(endpoint.settings(), worker(*tools, task="Big plan", model="other")))
    assert summary(journal, card) == "replied: Done."
    _, child, _, parent = endpoint.requests
    assert (child.last, list(child.tools), child.model) == ("Count the files", ["look"], "other")
    assert "Big plan" not in child.text
    assert "Use tabs." in child.system
    assert parent.last == "There are 3."
    assert journal.events(card, kinds=[Kind.PROMPT])[1].agent.startswith("worker>")


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_delegates_question_waits_in_the_one_queue_across_a_restart(
    endpoint, journal, start_engine, interrupted
):
    question = call("ask_human", question="Which port?")
    steps = [call("delegate_task", task="Serve it"), done := "Done. " * 100 + "All of it."]
    endpoint.script({"worker": steps, "delegate": [question, "Serving. " * 100]})
    card, first = add_card(journal), start_engine(assembly(endpoint.settings()))
    approval = asked(journal)
    first.stop()
    first.join()
    journal.transact(commands.approve, "ada", approval.id, "8080")
    if interrupted:
        journal.transact(commands.comment, "ada", card, "Use TLS", interrupt=True)
    start_engine(assembly(endpoint.settings()))
    assert summary(journal, card) == f"replied: {done}"
    assert (approval.question.description, len(endpoint.requests)) == ("Which port?", 4)
    delegate, parent = (request.text for request in endpoint.requests[2:])
    assert "The person answers: 8080" in delegate
    assert "Serving." in parent
    assert ("Use TLS" in delegate, "Use TLS" in parent) == (interrupted, interrupted)


def test_a_delegate_that_is_stopped_is_a_failed_call(endpoint, journal, start_engine):
    endpoint.script({"worker": [call("delegate_task", task="Try"), "Done."], "delegate": [""] * 3})
    card = add_card(journal)
    start_engine(assembly(endpoint.settings()))
    assert summary(journal, card) == "replied: Done."
    assert "may be half done" in endpoint.requests[-1].last


def test_a_long_report_is_kept_and_a_task_too_long_fails_only_its_call(
    endpoint, journal, start_engine
):
    endpoint.window = 8_192
    steps = [call("delegate_task", task=task) for task in ("Report", "word " * 6_000)]
    report = "finding\n" * 2_000 + "last"
    endpoint.script({"worker": [*steps, "Done."], "delegate": [report], "summarizer": ["Notes"]})
    card = add_card(journal)
    start_engine(assembly(endpoint.settings()))
    assert summary(journal, card) == "replied: Done."
    long, refused = [e.data["text"] for e in journal.events(card, kinds=[Kind.RESULT])]
    assert Path(long.rpartition("The rest is in ")[2].partition(";")[0]).read_text() == report
    assert "no room to work" in refused


async def test_an_edit_saved_while_the_parent_delegates_reaches_the_delegate(
    endpoint, open_job, workspace
):
    def edit_meanwhile(request):
        other = Journal.open(workspace)
        other.transact(Transaction.add_document, job.id, "spec", PERSON, "", diff="+blue")
        other.close()
        return call("delegate_task", task="Paint it red")

    report = "It is blue. " * 50
    endpoint.script({"worker": [edit_meanwhile, report], "delegate": [report, report]})
    async with open_job(endpoint.settings()) as job:
        await run_agent(job, worker(delegate_tool("")))
    assert endpoint.requests[1].role == "delegate"
    assert "+blue" in endpoint.requests[1].last
