"""The installed command on a terminal: a pty of its own, or one at the far end of real SSH."""

import os
import signal
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from handrail.core.journal.lock import engine_pid
from handrail.core.journal.records import Hold, Outcome, Status
from tests.support.cli import PROGRAM
from tests.support.endpoint import call, hold
from tests.support.ssh import Sshd
from tests.support.waiting import PATIENCE, wait_for

WRITE = call("write_file", path="hello.txt", content="hello\n")
TASK = f"{PROGRAM} task Greet"


@pytest.fixture
def sshd(tmp_path_factory):
    with closing(Sshd(tmp_path_factory.mktemp("ssh"))) as server:
        yield server


@pytest.fixture
def log_in(sshd, handrail):
    def logged_in(command):
        names = ("PATH", "HOME", "HANDRAIL_", "OPENAI_", "GIT_")
        env = {name: it for name, it in handrail.environment().items() if name.startswith(names)}
        terminal = sshd.log_in(handrail.workspace.root, env | {"LANG": "C.UTF-8"})
        terminal.type(f"{command}\r")
        terminal.shows("Backlog")
        return terminal

    return logged_in


def engine(workspace):
    return psutil.Process(wait_for(lambda: engine_pid(workspace)))


def ends(process):
    def gone():
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(gone)


def comes_to_rest(process):
    def rests():
        before = sum(process.cpu_times()[:2])
        time.sleep(0.5)  # The span that is measured.
        return sum(process.cpu_times()[:2]) - before < 0.03

    wait_for(rests)


def finishes(journal):
    wait_for(lambda: journal.cards()[0].outcome is Outcome.FINISHED)


def test_a_sentence_typed_on_the_board_is_built_and_approved_by_key(handrail, endpoint, journal):
    check = "### Greets\n```check\ngrep -qx hello hello.txt\n```"
    fetch = call("run_bash", command="echo hello > hello.txt", network=True)
    endpoint.script(
        {
            "planner": ["# Greeter\n\nA file that says [bold]hello."],
            "proposer": [check],
            "reviewer": ["APPROVED"],
            "builder": [fetch, "REFINE: done."],
            "evaluator": [call("run_bash", command="cat hello.txt"), "Average: 9/10"],
        }
    )
    terminal = handrail.terminal(size=(80, 24))
    terminal.shows("Backlog")
    terminal.press("n")
    terminal.shows("New card")
    terminal.type("Greet me\r")
    wait_for(journal.open_approvals)
    terminal.shows("echo hello > hello.txt")
    terminal.press("a")
    terminal.shows("y approve")
    terminal.press("y")
    wait_for(lambda: journal.cards()[0].outcome is Outcome.PASSED)
    terminal.shows("passed")
    terminal.press("q")
    assert terminal.wait() == 0
    assert b"\x1b[?1049l" in terminal.raw  # The terminal is given back.


def test_work_outlives_a_dropped_connection_and_ends_when_idle(
    log_in, endpoint, journal, workspace
):
    endpoint.script([held := hold(WRITE), "Done."])
    terminal = log_in(TASK)
    assert held.reached.wait(PATIENCE)
    process = engine(workspace)
    terminal.close()
    wait_for(lambda: Path(f"/proc/{process.pid}/fd/1").readlink() == Path(os.devnull))
    comes_to_rest(process)
    held.release()
    finishes(journal)
    ends(process)
    assert len(endpoint.requests) == 2
    assert len(journal.runs(journal.cards()[0].id)) == 1


def test_a_second_terminal_takes_over_from_one_that_has_stalled(
    sshd, log_in, endpoint, journal, workspace
):
    story = hold(call("ask_human", question="May I go on?"))
    endpoint.script([held := hold(WRITE), story, "Done."])
    log_in(TASK)
    assert held.reached.wait(PATIENCE)
    first, stalled = engine(workspace), sshd.connections()
    for connection in stalled:
        connection.suspend()
    # What a dead link comes to in the end: the pty takes no more.
    pty = os.open(first.terminal(), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    with suppress(BlockingIOError):
        while True:
            os.write(pty, b" " * 256)
    os.close(pty)
    held.release()
    story.release()
    wait_for(journal.open_approvals)
    comes_to_rest(first)

    second = log_in(PROGRAM)
    second.shows("May I go on?")
    second.press("a")
    second.shows("y answer")
    second.press("y")
    second.type("Yes\r")
    finishes(journal)
    assert engine_pid(workspace) == first.pid

    for connection in stalled:
        connection.kill()
    ends(first)
    wait_for(lambda: engine_pid(workspace) not in (None, first.pid))


def test_quitting_can_keep_the_work_running_and_give_the_prompt_back(
    log_in, endpoint, journal, workspace
):
    endpoint.script([in_flight := hold(WRITE), later := hold("Done.")])
    terminal = log_in(TASK)
    assert in_flight.reached.wait(PATIENCE)
    terminal.press("q")
    terminal.shows("Keep running", "Pause", "Cancel")
    terminal.press("k")
    terminal.shows("Handing over")
    in_flight.release()
    terminal.shows("goes on in the background", "remote$")
    terminal.type("exit\r")
    assert terminal.wait() == 0  # Nothing that was left running holds the connection open.

    assert later.reached.wait(PATIENCE)
    detached = engine(workspace)
    later.release()
    finishes(journal)
    ends(detached)
    assert len(endpoint.requests) == 2


def test_a_second_key_hands_over_without_waiting(handrail, endpoint, journal):
    endpoint.script([held := hold("Never ends"), "Done."])
    terminal = handrail.terminal("task", "Greet")
    assert held.reached.wait(PATIENCE)
    terminal.press("q")
    terminal.shows("Keep running")
    terminal.press("k")
    terminal.shows("Handing over")
    terminal.press("q")
    assert terminal.wait() == 0
    finishes(journal)


@pytest.mark.parametrize(
    ("key", "status", "held_by", "code"),
    [("p", Status.BLOCKED, Hold.PAUSED, 3), ("c", Status.REVIEW, Hold.NONE, 1)],
)
def test_quitting_can_pause_or_cancel(handrail, endpoint, journal, key, status, held_by, code):
    endpoint.script([held := hold("Never ends")])
    terminal = handrail.terminal("task", "Greet")
    assert held.reached.wait(PATIENCE)
    terminal.press("q")
    terminal.shows("Keep running")
    terminal.press(key)
    assert terminal.wait() == code
    assert [(card.status, card.hold) for card in journal.cards()] == [(status, held_by)]
    assert engine_pid(journal.workspace) is None


# Letting go of the terminal races with Textual's input thread, which one try may not show.
@pytest.mark.parametrize("tries", [1, pytest.param(15, marks=pytest.mark.slow)])
def test_a_pty_that_closes_with_no_signal_is_noticed(handrail, tries):
    for _ in range(tries):
        terminal = handrail.terminal(controlling=False)
        terminal.shows("Backlog")
        terminal.hang_up()
        assert terminal.wait() == 0


def test_sigterm_gives_the_terminal_back_and_leaves_the_card_to_be_resumed(
    handrail, endpoint, journal
):
    endpoint.script([held := hold("Never ends")])
    terminal = handrail.terminal("task", "Greet")
    assert held.reached.wait(PATIENCE)
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.wait() == 143
    assert b"\x1b[?1049l" in terminal.raw
    assert journal.cards()[0].status is Status.READY


def test_work_outlives_a_hang_up_inside_the_editor(handrail, endpoint, journal):
    endpoint.script({"planner": ["# Greeter\n\nIt greets."], "builder": [held := hold("Done.")]})
    editor = {"VISUAL": "echo editing; read line; :"}
    terminal = handrail.terminal("build", "Greet", "--no-contract", env=editor)
    assert held.reached.wait(PATIENCE)
    terminal.press("2")
    terminal.shows("It greets.")
    terminal.press("e")
    terminal.shows("editing")
    terminal.hang_up()
    comes_to_rest(psutil.Process(terminal.process.pid))
    assert journal.cards()[0].status is Status.RUNNING
    handrail("cancel", journal.cards()[0].id, code=0)
    assert terminal.wait() == 1


def test_sigterm_after_a_hang_up_stops_the_work_for_good(handrail, endpoint, journal, workspace):
    endpoint.script([held := hold("Never ends"), "Done."])
    terminal = handrail.terminal("task", "Greet")
    assert held.reached.wait(PATIENCE)
    terminal.shows("Backlog")
    terminal.hang_up()
    comes_to_rest(psutil.Process(terminal.process.pid))
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.wait() == 143
    assert (journal.cards()[0].status, engine_pid(workspace)) == (Status.READY, None)
