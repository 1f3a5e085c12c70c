"""Choosing an outside agent and logging it in, by command and by key."""

import os

import pytest
import tomlkit

from handrail.core.base.workspace import config_home
from handrail.core.journal.events import Prompted
from handrail.core.journal.records import facts
from handrail.core.settings.agents import outside_agent
from handrail.core.settings.load import card_settings
from handrail.core.settings.schema import Settings
from tests.support.agent_endpoint import Shell, Write
from tests.support.git import init_repository
from tests.support.outside import KEYED, by_login
from tests.support.sandbox import nap, needs_bubblewrap


@pytest.fixture
def unruly(handrail, agent_endpoint, workspace):
    """It is installed, with no login, and there is no model."""
    init_repository(workspace.root, {"a.txt": "a\n"})
    config_home().mkdir(parents=True, exist_ok=True)
    described = {"acp": {"unruly": by_login(agent_endpoint)}}
    (config_home() / "config.toml").write_text(tomlkit.dumps(described))
    handrail.env["PATH"] = os.defpath
    return agent_endpoint


@needs_bubblewrap
def test_a_person_with_only_a_subscription_logs_in_and_works(handrail, unruly, journal):
    listed = {each["name"]: each for each in handrail("agents", "--json", code=0).json}
    assert list(listed) == ["claude", "codex", "gemini", "opencode", "qwen", "vibe", "unruly"]
    assert listed["codex"]["fix"].startswith("Run: npm install -g")
    assert listed["unruly"]["fix"] == "Run `handrail agents login unruly`."
    assert "agents login unruly" in handrail("task", "Go", "--agent", "unruly", code=2).err
    assert "Did you mean claude?" in handrail("task", "Go", "--agent", "clade", code=2).err

    handrail("agents", "login", "unruly", stdin=f"{unruly.key}\n", code=0)
    assert "unruly: ready, with its login" in handrail("agents", code=0).out
    unruly.script({"worker": [Write("b", "b"), "Done."], "reviewer": ["APPROVED"]})
    flags = ("--agent", "unruly", "--review", "--check", "test -f b", "--json")
    card = handrail("task", "Go", *flags, code=0).json
    assert card["proof"] == "proven"
    roles = [each.role for each in facts(journal.events(card["id"]), Prompted)]
    assert roles == ["worker", "reviewer"]
    findings = handrail("doctor", "--json", env={"HANDRAIL_AGENT": "unruly"}, code=0).json
    assert "unruly is ready, with its login" in [each["detail"] for each in findings]

    handrail("agents", "logout", "unruly", code=0)
    assert "no login" in handrail("reassign", card["id"], "--agent", "unruly", code=2).err


@needs_bubblewrap
def test_the_first_start_offers_an_installed_agent(handrail, unruly):
    sleeper = nap()
    unruly.script([Shell(sleeper)])
    terminal = handrail.terminal()
    terminal.shows("log in with your subscription", "An endpoint")
    terminal.type("\r")
    terminal.shows("Paste the code:")
    terminal.type(f"{unruly.key}\r")
    terminal.shows("New cards get unruly")
    terminal.type("n")
    terminal.shows("What should be done?")
    terminal.type("Wait a while\r")
    terminal.shows(f"run_bash {sleeper}")


def test_a_workspace_cannot_choose_what_runs_until_it_is_trusted(handrail, workspace):
    text = 'agent = "own"\n[acp.own]\ncommand = "sh"\n'
    (workspace.root / "handrail.toml").write_text(text)
    assert "held back from handrail.toml: agent, acp.own" in handrail("trust", "--show").out


@pytest.mark.parametrize(
    ("settings", "worker", "reviewer"),
    [
        (Settings(model="m"), "", ""),
        (Settings(model="m", agent="codex"), "codex", ""),
        (Settings(agent="codex"), "codex", "codex"),
        (Settings(agent="codex", agents={"reviewer": "claude"}), "codex", "claude"),
        (Settings(model="m", agent="codex", agents={"worker": "handrail"}), "", ""),
        (card_settings({"model": "m"}, Settings(agent="codex")), "", ""),
    ],
)
def test_who_fills_a_role(settings, worker, reviewer):
    assert [outside_agent(settings, role) for role in ("worker", "reviewer")] == [worker, reviewer]


@needs_bubblewrap
def test_a_card_is_given_to_an_agent_by_key(handrail, unruly, journal):
    handrail.env |= unruly.env
    handrail("agents", "login", "unruly", stdin=f"{unruly.key}\n", code=0)
    sleeper = nap()
    unruly.script([Write("b.txt", "b\n"), Shell(sleeper), "Done.", "APPROVED"])
    board = handrail.terminal()
    board.shows("Nothing is on the board")
    board.press("M")
    board.shows("New cards get handrail", "not installed", "ready, with its login")
    board.press("escape", "n")
    board.shows("○ unruly")
    board.type("Add b\t")
    board.press("down", "space")
    board.shows("● unruly")
    board.press("enter")
    board.shows("starts on unruly, with its login", "write_file b.txt", f"run_bash {sleeper}")
    board.press("A")
    board.shows("ROLE=NAME")
    board.type("\rhandrail\r\r")
    board.shows("reassigned to handrail", "APPROVED")
    assert "run_bash" in unruly.requests[2].tools


@needs_bubblewrap
def test_the_chosen_agent_stays_in_view_among_many(handrail, unruly):
    handrail.env |= unruly.env
    described = {"acp": {f"unruly-{each}": KEYED for each in "abcdef"}}
    (config_home() / "config.toml").write_text(tomlkit.dumps(described))
    board = handrail.terminal(size=(80, 24))
    board.shows("Nothing is on the board")
    board.press("n")
    board.shows("● handrail  1 of 7")
    board.press("tab", "down", "left")
    board.shows("● unruly-f  7 of 7")
