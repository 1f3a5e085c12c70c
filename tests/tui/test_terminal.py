"""The screen's conveniences, through the installed command and the bytes that a terminal sends."""

import base64
import re

import pytest

from handrail.core.base.text import write_text
from handrail.core.base.workspace import config_home
from tests.support.desk import FILES, Workers, writes
from tests.support.git import init_repository
from tests.support.waiting import wait_for

LONG = "Translate the checkout to 日本語"
REPORT = "**Spelled** out:\n\n" + "\n".join(f"- finding {number}" for number in range(40))


@pytest.fixture
def workers(endpoint, workspace):
    init_repository(workspace.root, FILES)
    return Workers(endpoint)


def misses(terminal, text):
    wait_for(lambda: text not in terminal.text)


def click(terminal, text):
    y, row = next((y, row) for y, row in enumerate(terminal.text.split("\n"), 1) if text in row)
    place = f"{row.index(text) + 2};{y}"
    terminal.type(f"\x1b[<0;{place}M\x1b[<0;{place}m")


def test_the_board_is_zoomed_resized_clicked_and_rebound(handrail, workers):
    write_text(config_home() / "config.toml", '[screen.keys]\nzoom = "Z"\n')
    for title in (LONG, "Dark mode"):
        handrail("task", title, "--queue", code=0)
    terminal = handrail.terminal(size=(80, 24))
    terminal.shows("Backlog 2", f": {LONG}")
    click(terminal, "Dark mode")
    terminal.shows(": Dark mode")
    terminal.press("Z")
    misses(terminal, ": Dark mode")
    terminal.press("Z")
    terminal.resize(200, 50)
    terminal.shows(": Dark mode", "What was asked", "Z zoom")
    terminal.press("?")
    terminal.shows("The selected card")
    terminal.press("escape", ":")
    terminal.type("show the hands\r")
    terminal.shows("custodian")


def test_a_log_is_scrolled_searched_filtered_unfolded_and_copied(handrail, workers):
    workers.replies["Fix it"] = [writes({"app.txt": "zebra\n"}), REPORT]
    handrail("task", "Fix it", "--review", "--headless", code=0)
    terminal = handrail.terminal()
    terminal.shows("APPROVED")
    terminal.press("enter", "g")
    terminal.shows("Spelled out:", "G follows the end")
    assert "zebra" not in terminal.text
    terminal.press("i")
    terminal.shows("+zebra")
    terminal.type("/finding 33\r")
    terminal.shows("/finding 33", "finding 32")
    terminal.press("c")
    copied = wait_for(lambda: re.search(rb"\x1b\]52;c;([\w+/=]+)\a", terminal.raw))
    assert base64.b64decode(copied[1]).decode() == REPORT
    terminal.press("escape", "f")
    terminal.shows("every role")
    terminal.press("down", "down", "enter", "G")
    terminal.shows("• finding 25", "• finding 39")
    misses(terminal, "reviewer")
    terminal.press("0")
    terminal.shows("Every agent")


def test_a_prompt_takes_lines_a_paste_and_a_file_and_is_remembered(handrail, workers, journal):
    terminal = handrail.terminal()
    terminal.shows("Nothing is on the board yet")
    terminal.press("n")
    terminal.shows("What should be done?")
    terminal.type("Read @not")
    terminal.shows("tab notes.txt")
    terminal.press("tab", "ctrl+j")
    terminal.shows("@notes.txt")
    terminal.type("\x1b[200~one\rtwo\x1b[201~")
    terminal.shows("two")
    terminal.press("escape")
    misses(terminal, "New card")
    terminal.press("n")
    terminal.shows("What should be done?")
    terminal.press("up", "enter")
    [card] = wait_for(journal.cards)
    assert [line.strip() for line in card.body.split("\n")] == ["Read @notes.txt", "one", "two"]


def test_coming_back_shows_what_ended_meanwhile(handrail, workers):
    terminal = handrail.terminal()
    terminal.shows("Nothing is on the board yet")
    terminal.press("q")
    assert terminal.wait() == 0
    workers.replies["Fix it"] = [writes({"app.txt": "fixed\n"}), "It is mended."]
    handrail("task", "Fix it", "--check", "grep -q fixed app.txt", "--headless", code=0)
    terminal = handrail.terminal()
    terminal.shows("While you were away: 1 passed")
    terminal.press("w")
    terminal.shows("passed, proven: It is mended.")
