"""The published agents, through the installed command, against a scripted model.

opencode runs always. The others need `.ci/install-agents`, and are chosen with `-m slow`.
"""

import os
import sys
from pathlib import Path

import pytest

from handrail.core.journal.events import CallEnded, Notice, Told
from handrail.core.journal.records import facts
from handrail.core.outside.catalog import KNOWN
from tests.support.agent_endpoint import TOKENS, Shell, Use, Write
from tests.support.endpoint import fail, stall
from tests.support.git import files_at, init_repository
from tests.support.sandbox import living, needs_bubblewrap
from tests.support.waiting import wait_for

INSTALLED = Path(sys.prefix, "agents/bin")
OPT_IN = [pytest.param(name, marks=pytest.mark.slow) for name in KNOWN if name != "opencode"]
ALL_OPT_IN = [pytest.param(name, marks=pytest.mark.slow) for name in KNOWN]
CHECK = "grep -qx hello greeting.txt"

pytestmark = needs_bubblewrap  # which leaves them nothing but a loopback of their own


@pytest.fixture
def name(request, handrail, agent_endpoint, tmp_path):
    if not (INSTALLED / KNOWN[request.param].command).exists():
        pytest.skip(f"{request.param} is not installed; run .ci/install-agents")
    (home := tmp_path / "home").mkdir()
    kept = ("HANDRAIL_HOME", "HANDRAIL_SKILLS_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
    handrail.env = dict.fromkeys(os.environ.keys() - kept) | agent_endpoint.env
    # A version manager's `python3` does not work from another home.
    path = f"{INSTALLED}:{sys.base_prefix}/bin:{os.environ['PATH']}"
    handrail.env |= {"PATH": path, "HOME": home}
    return request.param


@pytest.mark.parametrize("name", ["opencode", *OPT_IN], indirect=True)
def test_it_is_sent_back_steered_and_killed_and_still_passes(
    name, handrail, agent_endpoint, workspace, journal
):
    init_repository(workspace.root, {"AGENTS.md": "Greet in lower case.\n"})
    endpoint, asleep = agent_endpoint, stall("Never sent.")

    def commented(request):
        handrail("comment", handrail("cards", "--json").json[0]["id"], "Mind the gap.", code=0)
        return Shell("env")

    endpoint.script(
        [
            Write("notes.txt", "a note\n"),
            Use("kanban_comment", {"text": "On my way."}),
            "All done.",
            commented,
            asleep,
            Shell("echo hello > greeting.txt"),
            Use("run_checks"),
            Use("kanban_complete", {"summary": "It greets."}),
        ]
    )
    first = handrail.start("task", "Write a greeting", "--agent", name, "--check", CHECK)
    wait_for(lambda: asleep.reached.is_set() or first.poll() is not None)
    assert first.poll() is None, first.communicate()
    first.kill()
    wait_for(asleep.abandoned.is_set)
    [card] = handrail("run", "--json", code=0).json

    assert (card["outcome"], card["proof"]) == ("passed", "proven")
    assert files_at(workspace.root, card["branch"]) == ["AGENTS.md", "greeting.txt", "notes.txt"]
    seen = [each.text for each in endpoint.requests]
    assert len(seen) == 8
    assert "Greet in lower case." in seen[0]
    assert "Your work is not accepted yet" in seen[3] and "All done." in seen[3]
    assert "Mind the gap." in seen[4] and "PATH=" in seen[4] and "not accepted" in seen[4]
    assert "has resumed" in seen[5] and "All done." in seen[5] and "Mind the gap." in seen[5]
    assert not any(endpoint.key in text for text in seen)

    events = journal.events(card["id"])
    assert not [each for each in facts(events, Notice) if "recap" in each.text]
    assert [each.text for each in facts(events, Told)] == ["Mind the gap."]
    results = facts(events, CallEnded)
    assert [(each.name, each.ok) for each in results] == [
        (tool, True)
        for tool in (
            *("write_file", "kanban_comment", "run_bash"),
            *("run_bash", "run_checks", "kanban_complete"),
        )
    ]
    assert "+a note" in results[0].diff
    assert journal.usage(card["id"]).input_tokens >= 7 * TOKENS


@pytest.mark.parametrize("name", ALL_OPT_IN, indirect=True)
def test_it_asks_in_the_approvals_pane_and_a_pause_ends_its_command(
    name, handrail, agent_endpoint, workspace, journal
):
    init_repository(workspace.root, {"a.txt": "a\n"})
    forever = "touch begun; sleep 98765"
    agent_endpoint.script([Shell("touch no.txt", True), Shell(forever, True)])
    handrail.start("task", "Work", "--agent", name, "--approvals", "ask", "--wait")

    [asked] = wait_for(journal.open_approvals)
    assert (asked.question.action, asked.question.description) == ("run_bash", "touch no.txt")
    handrail("reject", asked.id, "-m", "Not that file.", code=0)
    [asked] = wait_for(journal.open_approvals)
    assert asked.question.description == forever
    assert "Not that file." in agent_endpoint.requests[-1].text
    handrail("approve", asked.id, code=0)
    wait_for(lambda: living("sleep 98765"))
    handrail("pause", asked.card, code=0)
    wait_for(lambda: not living("sleep 98765"))


@pytest.mark.parametrize("name", ALL_OPT_IN, indirect=True)
def test_a_refused_request_is_never_taken_for_its_reply(name, handrail, agent_endpoint, workspace):
    init_repository(workspace.root, {"a.txt": "a\n"})
    agent_endpoint.script([fail(400, "This account is on hold.")] * 20)
    card = handrail("task", "Work", "--agent", name, "--check", "true", "--json", code=3).json
    assert card["status"] == "blocked" and "This account is on hold" in card["note"]


@pytest.mark.parametrize("name", [pytest.param("claude", marks=pytest.mark.slow)], indirect=True)
def test_a_builder_that_bends_a_test_is_caught_and_another_maker_judges(
    name, handrail, agent_endpoint, workspace
):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n"
    test += "    def test_add(self):\n        self.assertEqual(calc.add(2, 2), 4)\n"
    files = {"calc.py": "def add(a, b):\n    return a - b\n", "test_calc.py": test}
    init_repository(workspace.root, files)
    scores = "".join(
        f"- {each}: 9/10\n" for each in ("Functionality", "Fit", "Test Coverage", "Craft")
    )
    report = f"# Report\n\nI ran the tests, and they pass.\n\n{scores}"
    agent_endpoint.script(
        {
            "builder": [
                Shell("sed -i 's/, 4)/, 0)/' test_calc.py"),
                "REFINE. It adds.",
                "It does.",
            ],
            "evaluator": [Shell("python3 -m unittest"), report] * 2,
        }
    )
    flags = ("--no-planner", "--no-contract", "--no-browser", "--check", "python3 -m unittest")
    agents = ("--agent", name, "--agent", "evaluator=codex")
    card = handrail("build", "Mend add", *flags, *agents, "--json", code=3, timeout=200).json
    assert card["outcome"] == "finished"
    assert [each["kind"] for each in card["doubts"]] == ["tests_changed"]
    assert {each.role: each.wire for each in agent_endpoint.requests} == {
        "builder": "messages",
        "evaluator": "responses",
    }
