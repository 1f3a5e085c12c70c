import signal
import socket
import subprocess

import pytest

from handrail.core.journal.lock import engine_pid
from handrail.core.journal.records import Status
from handrail.tui.runtime.session import Session
from tests.support.endpoint import StrictEndpoint, call, fail, hold
from tests.support.waiting import PATIENCE, wait_for

WRITE = call("write_file", path="hello.txt", content="hello\n")
QUESTION = call("ask_human", question="Which greeting?")
QUICK = ["--no-planner", "--no-contract", "--no-browser", "--rounds", "1"]


def evaluator(request):
    return "Average: 9/10" if request.turn else call("run_bash", command="cat hello.txt")


def test_a_task_streams_and_ends_with_its_verdict_and_its_place(here, endpoint, journal):
    endpoint.script([WRITE, "I wrote \x1b[31mit."])
    ran = here("task", "Greet", "--check", "grep -q hello hello.txt", code=0)
    [card] = journal.cards()
    said = [line.strip() for line in ran.out.splitlines()]
    assert said[0] == f"{card.id}  Greet"
    assert "✓ write_file  hello.txt" in ran.out
    assert f"✓ {card.id} passed, proven" in said
    assert str(card.workdir) in ran.out
    assert "\x1b" not in ran.out


def test_a_task_with_no_checks_shows_no_failure(here, endpoint):
    endpoint.script(["Done."])
    ran = here("task", "Greet", code=0)
    assert "· round 1: no check proves it" in ran.out
    assert "round 1  no checks" in ran.out
    assert "✗" not in ran.out


@pytest.mark.parametrize(
    ("check", "outcome", "code"),
    [(["--check", "test -f hello.txt"], "passed", 0), ([], "finished", 1)],
)
def test_only_a_proven_build_exits_0(here, endpoint, check, outcome, code):
    endpoint.script({"builder": [WRITE, "Done."], "evaluator": evaluator})
    ran = here("build", "Greet", *QUICK, *check, "--json", code=code)
    assert ran.json["outcome"] == outcome
    assert "write_file" in ran.err


def test_a_question_exits_3_and_run_carries_on_after_the_answer(here, endpoint):
    endpoint.script([QUESTION, "Done."])
    asked = here("task", "Greet", code=3)
    [approval] = here("approvals", "--json").json
    assert f"handrail approve {approval['id']} -m ANSWER" in asked.out
    assert here("run", "--json", code=3).json[0]["status"] == "blocked"
    here("approve", approval["id"], "-m", "Ahoy")
    assert [card["outcome"] for card in here("run", "--json", code=0).json] == ["finished"]
    assert "Ahoy" in endpoint.requests[-1].last
    assert here("run", "--json", code=0).json == []


def test_a_card_keeps_its_policy_unless_run_is_given_one(here, endpoint):
    endpoint.script(lambda request: "Done." if request.turn else WRITE)
    for words, code in [(["--approvals", "never"], 0), ([], 3)]:
        card = here("task", "Greet", "--queue", "--approvals", "ask", "--json").json["id"]
        here("resume", card)
        here("run", *words, code=code)


def test_a_card_behind_a_parked_one_does_not_hang(here, endpoint):
    parent = here("task", "First", "--queue", "--json").json["id"]
    assert here("task", "Second", "--after", parent, "--json", code=3).json["status"] == "backlog"
    endpoint.script(["One.", "Two."])
    here("resume", parent)
    assert [card["summary"] for card in here("run", "--json", code=0).json] == ["One.", "Two."]


def test_a_request_to_the_engine_sets_no_other_card_going(here, endpoint, journal):
    card = here("task", "Greet", "--queue", "--json").json["id"]
    here("resume", card)
    here("prune", code=0)
    assert (journal.card(card).status, journal.runs(card)) == (Status.READY, [])


def test_a_request_that_fails_says_why_once(here, endpoint):
    endpoint.script(["Done."])
    ran = here("merge", here("task", "Greet", "--json").json["id"], code=1)
    assert (ran.out + ran.err).count("nothing to merge") == 1


def test_a_wrong_key_exits_2_before_there_is_a_card(here, endpoint, journal, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-the-right-one")
    ran = here("build", "Greet", code=2)
    assert "OPENAI_API_KEY" in ran.err
    assert (ran.out, journal.cards()) == ("", [])


def test_a_refusal_midway_exits_2_and_the_card_can_move_to_a_new_endpoint(
    here, endpoint, monkeypatch
):
    endpoint.script([WRITE, fail(401, "Incorrect API key provided")])
    refused = here("task", "Greet", "--json", code=2)
    log, _, account = refused.err.partition("! blocked\n")
    assert [part.count("Incorrect API key") for part in (log, account)] == [1, 1]
    card = refused.json["id"]
    with StrictEndpoint() as other:
        other.key = "sk-for-the-other-endpoint"
        other.script(["Done."])
        for name, value in other.env.items():
            monkeypatch.setenv(name, value)
        assert f"handrail retry {card} --reconnect" in here("show", card).out
        assert here("retry", card, "--reconnect", "--wait", "--json").json["outcome"] == "finished"
    assert len(endpoint.requests) == 2


def test_a_second_command_hands_its_card_to_the_live_engine(handrail, here, endpoint, workspace):
    endpoint.script([QUESTION, "The second.", "The first."])
    first = handrail.start("task", "First", "--wait", "--json")
    [approval] = wait_for(lambda: here("approvals", "--json").json)
    assert here("task", "Second", "--json", code=0).json["summary"] == "The second."
    assert engine_pid(workspace) == first.pid
    here("approve", approval["id"], "-m", "Ahoy")
    assert handrail.finish(first, code=0).json["summary"] == "The first."


def test_run_forever_stays_for_new_cards_until_a_signal(handrail, here, endpoint, workspace):
    endpoint.script(["One.", "Two."])
    staying = handrail.start("run", "--forever", "--json")
    wait_for(lambda: engine_pid(workspace))
    for _ in range(2):
        here("task", "Greet", code=0)
        assert engine_pid(workspace) == staying.pid
    assert any("Two." in line for line in staying.stderr)
    staying.terminate()
    assert {card["summary"] for card in handrail.finish(staying, code=0).json} == {"One.", "Two."}
    assert engine_pid(workspace) is None


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_the_work_and_loses_nothing(handrail, here, endpoint, sent, code):
    endpoint.script([WRITE, held := hold("Thinking"), "Done."])
    working = handrail.start("task", "Greet", "--json")
    assert held.reached.wait(PATIENCE)
    working.send_signal(sent)
    stopped = handrail.finish(working, code=code)
    assert stopped.json["status"] == "ready"
    assert "`handrail run` carries on" in stopped.err
    assert here("run", "--json", code=0).json[0]["summary"] == "Done."


def test_a_stopped_demo_does_not_offer_to_go_on_without_its_endpoint(handrail, tmp_path):
    demo = handrail.start("demo", env={"TMPDIR": tmp_path})
    assert any("planner" in line for line in demo.stdout)
    demo.send_signal(signal.SIGINT)
    stopped = handrail.finish(demo, code=130)
    assert "handrail -C" not in stopped.out + stopped.err


def test_work_goes_on_when_its_reader_and_its_terminal_go(handrail, endpoint, journal):
    endpoint.script([held := hold(WRITE), QUESTION])
    working = handrail.start("task", "Greet", "--wait", stderr=subprocess.STDOUT)
    assert held.reached.wait(PATIENCE)
    working.stdout.close()
    working.send_signal(signal.SIGHUP)
    held.release()
    assert working.wait(PATIENCE) == 3
    [card] = journal.cards(Status.BLOCKED)
    assert (card.workdir / "hello.txt").exists()


def test_work_under_an_untrusted_dotenv_says_where_it_goes(here, endpoint, workspace, monkeypatch):
    names = ("OPENAI_BASE_URL", "OPENAI_API_KEY")
    (workspace.root / ".env").write_text("".join(f"{n}={endpoint.env[n]}\n" for n in names))
    for name in names:
        monkeypatch.delenv(name)
    notice = ".env sends your prompts and code to 127.0.0.1:"
    assert notice in here("task", "Greet", "--queue", code=0).err
    assert notice in here("trust", "--show").out
    here("trust")
    assert notice not in here("run", code=0).err


def test_a_hang_up_during_the_endpoint_check_still_ends_the_waiting(here, endpoint, monkeypatch):
    create = Session.create

    def hang_up_first(*args, **options):
        signal.raise_signal(signal.SIGHUP)
        return create(*args, **options)

    monkeypatch.setattr(Session, "create", hang_up_first)
    endpoint.script([QUESTION])
    here("task", "Greet", "--wait", code=3)


def test_ctrl_c_does_not_wait_for_an_endpoint_that_never_answers(handrail, journal):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        env = {"OPENAI_BASE_URL": url, "HANDRAIL_MODEL": "m"}
        checking = handrail.start("task", "Greet", env=env)
        with silent.accept()[0]:
            checking.send_signal(signal.SIGINT)
            assert handrail.finish(checking, code=130).err == "handrail: stopped.\n"
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):  # The check did not go on to its next request.
            silent.accept()
    assert journal.cards() == []
