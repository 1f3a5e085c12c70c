from handrail.core.board import commands
from handrail.core.journal.records import Outcome
from tests.support.agents import asked
from tests.support.desk import writes
from tests.support.endpoint import call
from tests.support.git import git


def plan(name, script):
    return f"Plan {name}.\n\n### It is fixed\n```check\n{script}\n```"


def test_nothing_is_written_until_a_plan_is_approved_and_then_its_checks_bind(desk, endpoint):
    which = call("ask_human", question="Which word?", choices=["mended", "fixed"])
    plans = [plan(name, "true") for name in "ABC"]
    work = (writes({"app.txt": "no\n"}), "Done.", writes({"ok.sh": "true\n"}), "Now done.")
    card = desk.add("Fix it", writes({"a": ""}), which, "No check.", *plans, *work, plan=True)
    assert asked(desk.journal).question.choices == ["mended", "fixed"]
    desk.do(commands.approve, card, "2")
    assert asked(desk.journal).question.preview == plans[0]
    assert [each.last for each in endpoint.requests[2:3]] == ["The person answers: fixed"]
    assert "no tool `write_file`" in endpoint.requests[1].last
    assert "no `check` block" in endpoint.requests[3].last

    desk.do(commands.reject, card, "Smaller, please")
    assert asked(desk.journal).question.preview == plans[1]
    desk.do(commands.say, card, "And quieter")
    assert asked(desk.journal).question.preview == plans[2]
    assert "Smaller, please" in endpoint.requests[-1].text
    assert "And quieter" in endpoint.requests[-1].last
    desk.do(commands.approve, card, edited=plan("D", "if then"))
    assert "could never run" in asked(desk.journal).question.description
    assert git(desk.journal.card(card).workdir, "status", "-s") == ""

    desk.do(commands.approve, card, "Go", edited=plan("E", "sh ./ok.sh"))
    assert desk.ended(card).outcome is Outcome.PASSED
    begun = endpoint.requests[6]
    assert "Plan E." in begun.last and "\n\nGo\n" in begun.last and "answers: fixed" in begun.text
    rounds = desk.journal.rounds(card)
    assert [[(c.name, c.passed) for c in each.checks] for each in rounds] == [
        [("It is fixed", False)],
        [("It is fixed", True)],
    ]
    assert rounds[-1].proof == "proven"


def test_a_plan_that_is_turned_down_ends_the_card_and_a_retry_plans_again(desk):
    card = desk.add("Fix it", plan("A", "true"), plan("B", "true"), plan=True)
    desk.do(commands.reject, asked(desk.journal).id)
    assert "nothing was written" in desk.ended(card).summary
    desk.do(commands.retry, card, "Another way")
    assert "Plan B." in asked(desk.journal).question.preview
