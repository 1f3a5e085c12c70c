"""An outside agent under handrail's log, approvals, steering and budgets."""

from dataclasses import replace

import pytest

from handrail.core.agent.attachments import attach, attachment
from handrail.core.board import arranging, commands
from handrail.core.board.hosts import allowed_hosts
from handrail.core.journal.events import Prompted, Replied, Told
from handrail.core.journal.records import Outcome
from handrail.core.outside import catalog
from handrail.core.outside.logins import login_folder, provider_hosts
from handrail.core.settings.schema import Budget
from tests.support.agent_endpoint import TOKENS, Shell, Use, Write
from tests.support.endpoint import call, calls, rate_limit
from tests.support.git import files_at
from tests.support.outside import KEYED, misbehaves
from tests.support.sandbox import (
    UNCONFINED,
    living,
    nap,
    needs_bubblewrap,
    with_and_without_bubblewrap,
)
from tests.support.waiting import wait_for

pytestmark = needs_bubblewrap


@with_and_without_bubblewrap
def test_it_works_on_a_placeholder_and_leaves_no_process(board, walls):
    board.set(sandbox=walls, approvals="never")
    sleeper = nap()
    looks = f"env; setsid {sleeper} >/dev/null 2>&1 &"
    thinking = calls(call("bash", command=looks), text="I look.", reasoning="Hm.")
    card = board.work(thinking, Write("b.txt", "b\n"), "Done.", checks=["test -f b.txt"])

    assert (card.outcome, card.progress["proof"]) == (Outcome.PASSED, "proven")
    assert files_at(board.root, card.branch) == ["a.txt", "b.txt"]
    first = board.facts(Replied)[0]
    assert (first.text, first.reasoning, first.calls[0]["name"]) == ("I look.", "Hm.", "run_bash")
    assert board.facts()[1].summary == "+1 −0"
    assert "KEY=handrail-placeholder-" in board.seen and board.endpoint.key not in board.seen
    assert {each.model for each in board.endpoint.requests} == {"scripted"}
    usage = board.journal.usage(card.id)
    assert (usage.input_tokens, usage.steps) == (3 * TOKENS, 3)
    wait_for(lambda: not living(sleeper))


def test_the_key_is_lent_for_the_model_alone(board):
    def fetching(path, key):
        status = "curl -s -o /dev/null -w '%{http_code} ' -d '{}'"
        return f'{status} -H "x-api-key: {key}" $URL/{path}'

    board.work(Shell(f"{fetching('files', '$KEY')}; {fetching('chat/completions', 'x')}"), "Done.")
    assert board.facts()[0].text.split() == ["404", "401"]
    assert "/v1/files" not in board.endpoint.visits


def test_its_questions_follow_the_policy_and_the_saved_rules(board):
    board.set(approvals="ask")
    steps = [Shell("touch no"), Shell("touch wrong"), Shell("touch right"), misbehaves("mode")]
    board.start(*steps, Write("b.txt", "b\n"), Write("c.txt", "c\n"), "Done.")

    asked = board.asked()
    assert (asked.question.action, asked.question.description) == ("run_bash", "touch no")
    board.do(commands.reject, asked.id, "Not that one.")
    asked = board.asked()
    assert "Not that one." in board.seen
    board.do(commands.approve, asked.id, edited="touch right")
    asked = board.asked()  # The mode that it chose for itself would have asked nothing.
    assert (asked.question.action, asked.question.description) == ("write_file", "b.txt")
    assert "+b" in asked.question.preview
    board.do(commands.approve, asked.id, scope="card")

    assert files_at(board.root, board.stops().branch) == ["a.txt", "b.txt", "c.txt", "right"]
    assert [each.summary for each in board.facts()[:2]] == ["rejected", "rejected"]


def test_it_asks_for_a_host_and_ends_its_work_through_handrails_tools(board):
    asks = [Use("ask_for_host", {"host": each}) for each in ("a b", "localhost:81")]
    board.start(*asks, Use("kanban_complete", {"summary": "All done."}), Shell("touch late"))
    asked = board.asked()
    assert (asked.question.kind, asked.question.description) == ("network", "localhost:81")
    board.do(commands.approve, asked.id)
    assert board.stops().summary == "All done." and len(board.endpoint.requests) == 3
    assert [each.ok for each in board.facts()] == [False, True, True]
    assert allowed_hosts(board.journal, board.card) == {"localhost:81"}


def test_with_no_sandbox_it_asks_before_it_writes_outside_its_tree(board, tmp_path):
    board.set(sandbox=UNCONFINED)
    outside = tmp_path / "outside.txt"
    board.start(Write("b.txt", "b\n"), call("write", path=str(outside), content="x"), "Done.")
    asked = board.asked()
    assert (asked.question.description, asked.question.rule) == (str(outside), None)
    board.do(commands.reject, asked.id)
    assert files_at(board.root, board.stops().branch) == ["a.txt", "b.txt"]
    assert not outside.exists()


def test_an_answer_given_during_a_pause_is_not_asked_for_again(board):
    board.set(approvals="ask")
    board.start(Shell("touch b"), Shell("touch b"), Use("ask_human", {"question": "Red?"}), "Done.")
    for answer in ("", "Blue."):
        asked = board.asked()
        board.do(commands.pause, board.card)
        board.do(commands.approve, asked.id, answer)
        board.do(commands.resume, board.card)
    assert "b" in files_at(board.root, board.stops().branch)
    assert "The person answers: Blue." in board.seen


def test_an_interrupt_and_a_cancel_end_its_command(board):
    first, second = nap(), nap()
    board.start(Shell(f"exec {first}"), Shell(second))
    wait_for(lambda: living(first))
    assert any(first in each.text for each in wait_for(lambda: board.journal.chunks(board.card)))
    board.do(commands.comment, board.card, "Stop that.", interrupt=True)
    wait_for(lambda: living(second))
    assert not living(first) and "Stop that." in board.seen
    assert [each.text for each in board.facts(Told)] == ["Stop that."]
    assert board.facts()[0].fault == "interrupted"
    board.do(commands.cancel, board.card)
    wait_for(lambda: not living(second))


@pytest.mark.parametrize("forgets", [False, True])
def test_it_takes_its_conversation_up_again_or_gets_a_recap(board, forgets):
    board.describe(env=KEYED["env"] | ({"FORGETS": "1"} if forgets else {}))
    sleeper = nap()
    board.start(Shell("echo found-$((6*7))"), Shell(sleeper), "Done.")
    wait_for(lambda: living(sleeper))
    board.do(commands.reclaim, board.card)

    assert board.stops().summary == "Done."
    assert "found-42" in board.seen and board.seen.count("You are the worker") == 1
    assert ("with a recap" in board.notices) == forgets


def test_a_spent_budget_holds_its_next_request_until_the_person_answers(board):
    board.set(budget=Budget(tokens=TOKENS + 500))
    board.start(Shell("true"), Shell("echo"), "Done.")
    asked = board.asked()
    assert asked.question.kind == "budget" and len(board.endpoint.requests) == 2
    board.do(commands.approve, asked.id)
    assert board.stops().summary == "Done."


def test_a_rate_limit_is_waited_out_and_a_loop_is_stopped(board):
    card = board.work(rate_limit(retry_after=0.1), *[Shell("true")] * 9)
    assert "429 Rate limit reached. Trying again" in board.notices
    assert card.outcome is Outcome.FAILED and "kept repeating" in card.summary


def test_the_empty_files_that_it_leaves_stay_out_of_the_diff(board, monkeypatch):
    program = catalog.Program("unruly", "Unruly", "", litter=(".left", ".meant", "a.txt"))
    monkeypatch.setitem(catalog.KNOWN, "unruly", program)
    card = board.work(Shell("touch .left; echo x > .meant; : > a.txt"), "Done.")
    assert files_at(board.root, card.branch) == [".meant", "a.txt"]


def test_a_card_goes_from_an_outside_agent_to_the_own_loop(board):
    sleeper = nap()
    board.start(Shell("echo found-$((6*7))"), Shell(sleeper), "Done.")
    wait_for(lambda: living(sleeper))
    board.do(arranging.reassign, board.card, agent="handrail")
    assert board.stops().summary == "Done."
    request = board.endpoint.requests[-1]
    assert "run_bash" in request.tools and "found-42" in request.text


def test_with_only_a_login_it_fills_every_role_of_a_build(board):
    board.log_in()
    board.set(build=replace(board.settings.build, browser=False))
    spec = (
        "# Greeting\n\nA file that greets whoever reads it, in one word.\n\n- F1. It says hello.\n"
    )
    check = "```check\ngrep -qx hello b.txt\n```\n"
    scores = "".join(f"- {e}: 9/10\n" for e in ("Functionality", "Fit", "Test Coverage", "Craft"))
    script = {
        "planner": [Write("sneaked.txt", "x"), spec],
        "proposer": [
            f"# Contract\n\n## Interface\n\nThe file b.txt.\n\n### F1: It greets\n{check}"
        ],
        "reviewer": ["APPROVED"],
        "builder": [Shell("echo hello > b.txt; ls ~/.."), "REFINE. It greets."],
        "evaluator": [Shell("cat b.txt"), f"# Report\n\nI read it, and it greets.\n\n{scores}"],
    }
    card = board.work(script, kind="build")

    assert (card.outcome, card.progress["proof"]) == (Outcome.PASSED, "proven")
    assert files_at(board.root, card.branch) == ["a.txt", "b.txt"]
    assert {each.model for each in board.facts(Prompted)} == {"unruly, with its login"}
    assert len(board.facts()[1].text.split()) == 1  # It sees no other role's conversation.
    assert board.journal.usage(card.id).cost == 0.25 * len(board.endpoint.requests)


def test_a_renewed_login_is_kept_and_only_its_provider_is_reached(board):
    board.log_in()
    elsewhere = "curl -s http://elsewhere.invalid/"
    card = board.work(Shell(f"{elsewhere}; printf renewed > ~/token"), "Done.")
    assert "does not allow the host elsewhere.invalid" in board.facts()[0].text
    assert "handrail agents login unruly" in card.note  # The endpoint knows no such token.
    wait_for(lambda: not list(board.journal.workspace.files(card.id).rglob("token")))
    assert board.token.read_text() == "renewed"
    assert board.token.with_name("token.before").read_text() == board.endpoint.key


def test_a_login_is_masked_and_junk_does_not_replace_it(board):
    board.endpoint.key = "a1-token-that-only-the-login-holds"
    board.log_in()
    board.work(Shell("cat ~/token; : > ~/token"), "Done.")
    assert board.facts()[0].text and board.endpoint.key not in board.facts()[0].text
    wait_for(lambda: not list(board.journal.workspace.files(board.card).rglob("token")))
    assert board.token.read_text() == board.endpoint.key


def test_it_answers_plans_and_follows_up_in_one_conversation_of_its_own(board):
    board.work(Shell("cat a.txt; touch made"), "It says a.", kind="ask")
    assert "Read-only" in board.seen and not (board.root / "made").exists()
    board.endpoint.script(["Nothing more."])
    board.do(commands.say, board.card, "And then?")
    assert board.stops().summary == "Nothing more." and "It says a." in board.seen

    plan = "Add it.\n```check\ntest -f b.txt\n```"
    board.start(plan, Write("b.txt", "b\n"), "Added.", "It is there.", plan=True)
    asked = board.asked()
    board.journal.transact(attach, "ada", board.card, [attachment("how.txt", b"In lower case")])
    board.do(commands.approve, asked.id)
    assert board.stops().outcome is Outcome.PASSED
    assert "In lower case" in board.seen and "Make the smallest change" in board.seen
    board.do(commands.retry, board.card, "Is it there?")
    assert board.stops().summary == "It is there."
    assert board.seen.count("Make the smallest change") == 1 and "Added." in board.seen
    assert "recap" not in board.notices


def test_opencode_reaches_only_the_providers_that_it_is_logged_in_to():
    (login := login_folder(catalog.OPENCODE) / "opencode/auth.json").parent.mkdir(parents=True)
    login.write_text('{"openrouter": {"type": "api", "key": "x"}}')
    assert provider_hosts(catalog.OPENCODE) == {"opencode.ai", "openrouter.ai"}
