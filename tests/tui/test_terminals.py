"""Keyboards and terminals as people have them."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from handrail.tui.base import BURST_SECONDS
from tests.support.endpoint import call, hold
from tests.support.waiting import wait_for


def test_lines_that_are_pasted_without_brackets_are_one_prompt(handrail, endpoint, journal):
    endpoint.script(lambda request: "Done.")
    board = handrail.terminal()
    board.shows("n new")
    board.type("т")  # The key that has n.
    board.shows("New card")
    time.sleep(2 * BURST_SECONDS)  # A pause is what parts a paste from the key before it.
    board.type("Один\rtwo\rthree\r")
    board.shows("Один", "three")
    assert not journal.cards()
    board.press("enter")
    assert wait_for(journal.cards)[0].body == "Один\ntwo\nthree"


def test_all_of_a_long_question_can_be_read_while_answering(handrail, endpoint):
    lines = [f"Option {n:02}: one more way in which it could be done" for n in range(15)]
    endpoint.script([call("ask_human", question="\n".join(lines))])
    handrail("task", "Choose", code=3)
    board = handrail.terminal(size=(80, 24))
    board.shows("1 needs you")
    board.press("a", "y")
    board.shows("Answer", "read on", *lines[:12])
    board.type("\x1b[6~")
    board.shows(*lines[12:])


def test_after_the_last_approval_the_keys_are_back_in_the_log(handrail, endpoint):
    working = hold("Done.")
    endpoint.script([call("ask_human", question="Which tone?", choices=["Warm"]), working])
    handrail("task", "Greet", code=3)
    board = handrail.terminal(size=(80, 24))
    board.shows("Which tone?", "enter open")
    board.press("enter")
    board.shows("f role")
    board.press("a")
    wait_for(lambda: "f role" not in board.text)
    board.press("1")
    wait_for(working.reached.is_set)
    board.shows("f role")


@pytest.mark.parametrize("held_open", [False, True], ids=["closed", "only hung up"])
def test_an_idle_board_ends_when_its_terminal_stalls_and_then_closes(held_open, handrail, endpoint):
    board = handrail.terminal()
    board.shows("n new")
    board.stall()
    pty = os.open(f"/proc/{board.process.pid}/fd/0", os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
    with suppress(BlockingIOError):
        while True:
            os.write(pty, b" " * 256)
    os.close(pty)
    tasks = Path(f"/proc/{board.process.pid}/task")

    def is_stuck_in_a_write():
        board.type("?")
        return any(each.read_text().split()[1:2] == ["0x2"] for each in tasks.glob("*/syscall"))

    wait_for(is_stuck_in_a_write)
    board.process.send_signal(signal.SIGHUP) if held_open else board.hang_up()
    assert board.wait() == 0
