"""The installed command on a real pty, with the real engine behind it."""

import re
import urllib.request

import pytest

from handrail.core.journal.records import Hold, Outcome, Question, Status
from tests.support.board import add_card, ask
from tests.support.endpoint import call, hold, say
from tests.support.git import git, init_repository, script
from tests.support.waiting import wait_for


def test_a_task_is_made_approved_tried_and_merged_by_keys(
    handrail, endpoint, workspace, journal, tmp_path
):
    init_repository(workspace.root)
    write = call("write_file", path="index.html", content="Hello [there]\n")
    endpoint.script({"worker": [write, "Done."], "reviewer": ["APPROVED"]})
    shell = tmp_path / "shell"
    script(shell, f"cat index.html > {tmp_path}/seen")
    terminal = handrail.terminal(
        "--approvals", "ask", size=(100, 30), env={"SHELL": shell, "TMUX": None}
    )
    terminal.shows("Nothing is on the board yet")
    terminal.type("nAdd a page\r")
    terminal.shows("1 needs you", "+Hello [there]")
    wait_for(lambda: b"\x1b]9;handrail: Add a page asks" in terminal.raw)
    assert "\x1b]2;(1) needs you · handrail · shop\x07".encode() in terminal.raw
    terminal.press("a", "y")
    terminal.shows("Review 1", "m merge")

    terminal.press("o")
    wait_for(lambda: (tmp_path / "seen").exists() and terminal.raw.count(b"\x1b[?1049h") == 2)
    assert (tmp_path / "seen").read_text() == "Hello [there]\n"
    terminal.press("v", "enter")
    terminal.shows("Preview at", "ssh -N -L")
    port = re.search(r"localhost:(\d+)", terminal.text)[1]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/"
    ) as page:
        assert page.read() == b"Hello [there]\n"

    terminal.press("v", "m", "s")
    terminal.shows("Done 1")
    assert git(workspace.root, "show", "HEAD:index.html") == "Hello [there]"
    terminal.press("q")
    assert terminal.wait() == 0
    assert b"\x1b[23;0t" in terminal.raw


def test_the_engine_goes_on_while_a_document_is_in_the_editor(
    handrail, endpoint, journal, tmp_path
):
    proposing = hold("# Contract\n\n### It runs\n```check\ntest -f a\n```")
    endpoint.script(
        {
            "planner": ["# Spec\n\nA small thing."],
            "proposer": [proposing, hold("…")],
            "reviewer": [hold("APPROVED")],
        }
    )
    editor = tmp_path / "my editor"
    waits = f"touch {tmp_path}/open; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    script(editor, f'{waits}; echo "Make it blue." >> "$1"')
    terminal = handrail.terminal("build", "A thing", env={"EDITOR": f"'{editor}'", "VISUAL": None})
    terminal.shows("spec.md written")
    terminal.press("2", "e")
    wait_for((tmp_path / "open").exists)
    proposing.release()
    wait_for(lambda: any(request.role == "reviewer" for request in endpoint.requests))
    (tmp_path / "go").touch()
    terminal.shows("Make it blue.", "edited by you")


@pytest.mark.parametrize(
    ("key", "field", "value"), [("p", "hold", Hold.PAUSED), ("c", "outcome", Outcome.CANCELLED)]
)
def test_quitting_with_work_running_asks_what_to_do(handrail, endpoint, journal, key, field, value):
    endpoint.script([hold(say("Thinking it over, at length"))])
    terminal = handrail.terminal("task", "Ponder")
    terminal.shows("Thinking it")
    terminal.press("q")
    terminal.shows("Keep running", "Pause", "Cancel")
    terminal.press(key)
    terminal.wait()
    assert getattr(journal.cards()[0], field) is value


def test_a_change_sends_only_its_own_lines(handrail, endpoint, journal):
    card = journal.transact(add_card, "1", "Waiting", Status.BLOCKED)
    journal.transact(ask, card, Question("gate", "publish", "Send it", auto_approve_after=3000))
    terminal = handrail.terminal(size=(160, 45))
    terminal.shows("Approves itself in", "asks for publish", "What was asked")

    def clock():
        return re.findall(r"Approves itself in (\S+)", terminal.text)

    sent = []
    for _ in range(2):
        start, was = len(terminal.raw), clock()
        wait_for(lambda was=was: clock() != was)
        sent.append(terminal.raw[start:])
    assert b"Backlog" not in sent[-1]
    assert 0 < len(sent[-1]) < 1_000
