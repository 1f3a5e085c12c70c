"""How quickly handrail starts, and what it costs while nothing happens."""

import sys
import time
from pathlib import Path

from handrail.core.journal.records import Question, Status
from tests.benchmarks.bench import BOARD_IS_UP, add_tasks, opened
from tests.benchmarks.figure import Figure, side_by_side
from tests.support.board import add_card, ask
from tests.support.cli import PROGRAM

MINIMAL = [sys.executable, Path(__file__).with_name("minimal_app.py")]
REPEATS = 7
LAUNCHES = 101  # Its margin is less than the spread of medians of twenty runs.
SETTLING_SECONDS, RESTING_SECONDS = 4, 12


def small_board(bench):
    journal = bench.journal()
    for title in ("agent-0", "agent-1"):
        add_tasks(journal, 1, queue=True, title=title, priority=title == "agent-0")
    return journal


def until_a_key_is_answered(terminal, first_screen, key, effect):
    with terminal:
        terminal.shown_at(first_screen)
        terminal.answer(key, effect)
        return terminal.since_launch()


def launch(bench):
    journal = small_board(bench)
    ours, minimal = side_by_side(
        LAUNCHES,
        lambda: until_a_key_is_answered(bench.board(journal), BOARD_IS_UP, "j", opened("agent-1")),
        lambda: until_a_key_is_answered(bench.terminal(MINIMAL), "ready", "j", "pressed"),
    )
    yield Figure("Launch to a board that takes keys", ours, "ms", 1.5, minimal, "a minimal app")


def rest(bench):
    with bench.board(small_board(bench)) as board, bench.terminal(MINIMAL) as minimal:
        board.shown_at(BOARD_IS_UP)
        minimal.shown_at("ready")
        time.sleep(SETTLING_SECONDS)
        written, spent = board.written(), board.cpu_seconds()
        time.sleep(RESTING_SECONDS)
        share = 100 * (board.cpu_seconds() - spent) / RESTING_SECONDS
        sizes = board.megabytes(), minimal.megabytes()
        yield Figure("Memory at rest", sizes[0], "MB", 2, sizes[1], "a minimal app")
        yield Figure("At rest: output to the terminal", board.written() - written, "bytes", 0)
        yield Figure("At rest: processor", share, "% of a core", 1)


def commands(bench):
    journal = small_board(bench)

    def waiting(tx, name):
        card = add_card(tx, name, "Push it", Status.RUNNING)
        ask(tx, card, Question("network", "run_bash", "git push"))
        return tx.open_approvals(card)[0].id

    approvals = [journal.transact(waiting, f"a{number}f") for number in range(REPEATS + 1)]

    def timed(*words):
        return bench.milliseconds(PROGRAM, *words, cwd=journal.workspace.root)

    *ours, importing = side_by_side(
        REPEATS,
        lambda: timed("cards", "--json"),
        lambda: timed("approve", approvals.pop()),
        lambda: timed("--help"),
        lambda: bench.milliseconds(sys.executable, "-c", "import openai"),
    )
    for name, value in zip(("cards --json", "approve", "--help"), ours, strict=True):
        yield Figure(f"`handrail {name}`", value, "ms", 0.25, importing, "`import openai`")
