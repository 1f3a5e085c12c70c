import io
import os
import subprocess
import sys

import pytest

from handrail.core.board import commands
from handrail.core.engine import dispatch
from handrail.core.journal.events import Kind
from handrail.core.journal.records import CheckResult, Question, Round, Usage


@pytest.fixture
def add(journal):
    def added(body="Do it", kind="task", **options):
        return journal.transact(commands.create, "ada", kind, body, {}, **options).id

    return added


def ask(journal, card, **fields):
    def asking(tx):
        question = Question(**{"kind": "tool", "action": "run_bash", "description": "ls"} | fields)
        approval = tx.ask(card, question.description, question)
        commands.release(tx, card)
        return approval.id

    return journal.transact(asking)


def test_a_card_has_the_promised_shape(here, journal, workspace, add):
    card = add("A timer", "build")

    def worked(tx):
        tx.update(card, folder=workspace.root / "timer", workdir=workspace.root / "timer/project")
        tx.add_usage(card, "builder", 1, "m", Usage(30, 4, cost=None, steps=1))
        tx.add_round(card, Round(1, "abc", False, 6.5, (CheckResult("Ticks", "c1", False),)))

    journal.transact(worked)
    shown = here("show", card[2:6], "--json").json
    assert here("cards", "--json").json == [shown]
    promised = {
        "id": card,
        "kind": "build",
        "title": "A timer",
        "status": "ready",
        "outcome": None,
        "summary": "",
        "workdir": f"{workspace.root}/timer/project",
        "needs_human": False,
        "diagnostics": [],
        "documents": {
            name: f"{workspace.root}/timer/{name}.md" for name in ("spec", "contract", "feedback")
        },
    }
    assert promised.items() <= shown.items()
    assert {"input_tokens": 30, "output_tokens": 4, "cost": None}.items() <= shown["usage"].items()
    [first] = shown["rounds"]
    assert {"number": 1, "score": 6.5, "passed": False, "commit": "abc"}.items() <= first.items()
    assert {"name": "Ticks", "passed": False}.items() <= first["checks"][0].items()
    assert "round 1  score 6.5  checks 0/1" in here("show", card).out


def test_a_report_goes_into_a_folder_and_replaces_nothing_but_a_file(here, add, tmp_path):
    card = add()
    assert here("report", card, "-o", tmp_path, code=0).out == f"{tmp_path}/report.md\n"
    assert card in (tmp_path / "report.md").read_text()
    os.mkfifo(tmp_path / "pipe")
    assert "use `-o -`" in here("report", card, "-o", tmp_path / "pipe", code=2).err
    assert (tmp_path / "pipe").is_fifo()
    error = here("report", card, "-o", tmp_path / "report.md/x", code=2).err
    assert error.startswith(f"handrail: {tmp_path}/report.md: File exists.")


def test_cards_can_be_filtered(here, journal, add):
    login, parked, build = add("Fix Login"), add("Later", queue=True), add("Shop", "build")
    ask(journal, build)

    def found(*words):
        return [card["id"] for card in here("cards", "--json", *words).json]

    assert found() == [login, parked, build]
    assert found("login") == [login]
    assert found("--status", "backlog", "--status", "ready") == [login, parked]
    assert found("--kind", "build") == found("--needs-you") == [build]
    assert here("cards", "nothing").out == "No card matches.\n"


def test_an_approval_is_shown_exactly_and_answered_once(here, journal, add):
    card = add()
    approval = ask(journal, card, description="echo \x1b[8mhidden", auto_approve_after=300)
    [listed] = here("approvals", "--json").json
    assert (listed["id"], listed["card"], listed["action"]) == (approval, card, "run_bash")
    assert listed["description"] == "echo \x1b[8mhidden"
    assert listed["deadline"] > listed["asked_at"]
    assert "echo ␛[8mhidden" in here("approvals").out

    assert here("reject", approval, "-m", "not that", "--json", code=0).json == []
    assert "was already rejected" in here("approve", approval, code=2).err
    assert journal.approval(approval).answer == "not that"


def test_a_saved_rule_is_listed_and_revoked(here, journal, add):
    approval = ask(journal, add(), rule="ls *")
    assert "from now on: ls *" in here("approve", approval, "--always").out
    [rule] = here("rules", "--json").json
    assert (rule["pattern"], rule["card"]) == ("ls *", None)
    assert (
        here("rules", "revoke", rule["id"], "--json").json == here("rules", "list", "--json").json
    )
    assert journal.rules() == []


def test_a_card_is_steered_with_no_engine_and_with_broken_settings(here, journal, workspace, add):
    card = add()
    (workspace.root / "handrail.toml").write_text("oops")
    for command, status in [("pause", "blocked"), ("resume", "ready"), ("cancel", "review")]:
        assert here(command, card, "--json", code=0).json["status"] == status
    ran = here("retry", card, "-m", "once more")
    assert "handrail run" in ran.out
    assert "not valid TOML" in ran.err
    here("comment", card, "use", "tabs", "--interrupt")
    said = [event.data for event in journal.events(card, kinds=[Kind.COMMENT])]
    assert [(each["text"], each["interrupt"]) for each in said] == [
        ("once more", False),
        ("use tabs", True),
    ]


def test_a_key_pasted_into_a_comment_is_not_stored(here, journal, add, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-pasted-by-mistake")
    card = add()
    here("comment", card, "try sk-pasted-by-mistake")
    assert here("log", card, "--json").json[-1]["data"]["text"] == "try [redacted]"


def test_a_prompt_is_read_from_standard_input(here, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("计时器\nwith laps".encode())))
    card = here("task", "-", "--queue", "--json", code=0).json
    assert (card["title"], card["prompt"]) == ("计时器", "计时器\nwith laps")


def test_a_followed_log_ends_with_its_card(handrail, journal, add):
    card = add()
    following = handrail.start("log", card, "--follow")
    assert "created by ada" in following.stdout.readline()
    journal.transact(dispatch.grant_slots, 1, ())
    journal.transact(commands.cancel, "grace", card)
    assert "cancelled by grace" in handrail.finish(following, code=0).out


def test_a_closed_pipe_and_a_plain_locale_end_quietly(handrail, journal, add):
    card = add()
    journal.transact(commands.comment, "ada", card, "计时器\n" * 40_000)
    reading = handrail.start("log", card, "-f", env={"PYTHONIOENCODING": "ascii"})
    head = subprocess.run(["head", "-2"], stdin=reading.stdout, capture_output=True, text=True)
    reading.stdout.close()
    assert head.stdout == ". created by ada\n> ada: ???\n"
    assert (reading.wait(60), reading.stderr.read()) == (0, "")


def test_trust_is_given_shown_and_revoked(here, workspace):
    (workspace.root / "handrail.toml").write_text("sandbox.ports = [5432]")
    assert "held back until you run `handrail trust`: handrail.toml: sandbox.p" in here("run").err
    assert "not trusted  handrail.toml" in here("trust", "--show").out
    assert "now in use from handrail.toml: sandbox.ports" in here("trust", code=0).out
    assert here("run", code=0).err == ""
    assert here("trust", "--revoke", "--json").json == [{"path": "handrail.toml", "trusted": False}]
