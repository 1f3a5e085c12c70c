"""A board and a log that are very large, beside small ones."""

import json
import statistics
import time

from handrail.core.journal.records import Outcome, Status
from tests.benchmarks.bench import BOARD_IS_UP, opened
from tests.benchmarks.figure import Figure, side_by_side
from tests.benchmarks.starting import until_a_key_is_answered
from tests.support.board import add_card, busy_day
from tests.support.cli import PROGRAM

CARDS, EVENTS_PER_CARD = 10_000, 100
SHORT_LOG, LONG_LOG = 1_000, 100_000
BOARDS = 50
PAGES = 20
LINES_PER_STEP = 5
PAGE_UP = "\x1b[5~"

# Of a hundred cards on a board that has been in use for years.
_STATUSES = [Status.DONE] * 80 + [Status.BACKLOG] * 10 + [Status.REVIEW] * 10


def board(bench):
    full, empty = bench.journal(), bench.journal()
    full.transact(_fill)
    assert full.position() >= CARDS * EVENTS_PER_CARD

    def opening(journal):
        return until_a_key_is_answered(
            bench.board(journal), BOARD_IS_UP, "?", "(?i)make a new card|move down"
        )

    ours, baseline = side_by_side(5, lambda: opening(full), lambda: opening(empty))
    what = f"Opening a board of {CARDS:,} cards and {CARDS * EVENTS_PER_CARD:,} events"
    yield Figure(what, ours, "ms", 1.5, baseline, "an empty board")


def inbox(bench):
    first = bench.journal()
    first.transact(busy_day)

    def listing():
        return bench.milliseconds(PROGRAM, "inbox", "--json", cwd=first.workspace.root)

    [one] = side_by_side(7, listing)
    for _ in range(BOARDS - 1):
        bench.journal().transact(busy_day)
    [all_of_them] = side_by_side(7, listing)
    yield Figure(f"`handrail inbox` with {BOARDS} boards", all_of_them, "ms", 2, one, "one board")


def log(bench):
    long, short = (_read_log(bench, lines) for lines in (LONG_LOG, SHORT_LOG))
    for what, ours, baseline in zip(("Opening", "Scrolling"), long, short, strict=True):
        against = f"{SHORT_LOG:,} lines"
        yield Figure(f"{what} a log of {LONG_LOG:,} lines", ours, "ms", 1.5, baseline, against)


def _read_log(bench, lines):
    """The median times to open the log from the card above it, and to go up one page."""
    journal = bench.journal()
    journal.transact(add_card, "a", "agent-0", priority=1)
    card = journal.transact(add_card, "b", "agent-1")
    journal.transact(_add_steps, card, lines // LINES_PER_STEP)
    with bench.board(journal) as terminal:
        terminal.shown_at(opened("agent-0"))
        time.sleep(2)  # The engine starts behind the first screen.
        openings = []
        for _ in range(9):
            openings.append(terminal.answer("j", f"step{lines // LINES_PER_STEP}x"))
            terminal.settle()
            terminal.repaint("k")
        terminal.repaint("j")
        terminal.repaint("\r")
        pages = [terminal.repaint(PAGE_UP) for _ in range(PAGES)]
    return statistics.median(openings), statistics.median(pages)


def _fill(tx):
    for number in range(CARDS):
        status = _STATUSES[number % len(_STATUSES)]
        outcome = None if status is Status.BACKLOG else Outcome.PASSED
        card = add_card(tx, f"{number:08x}", f"Card number {number}", status, outcome=outcome)
        _add_steps(tx, card, EVENTS_PER_CARD // 2)


def _add_steps(tx, card, steps):
    """Each is a reply of four lines and a call, which takes one."""
    call = {"id": "c", "name": "read_file", "arguments": '{"path": "step%dx.py"}'}
    reply = {"text": "- one\n- two\n- three\n- and now step %d", "calls": [call]}
    result = {"index": 0, "name": "read_file", "ok": True, "text": "pass", "summary": "1 line"}
    tx.rows(
        "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i <= 2 * ?1) "
        "INSERT INTO events (card, agent, kind, at, data) SELECT ?2, 'worker', "
        "iif(i % 2, 'result', 'reply'), ?3, iif(i % 2, ?5, printf(?4, i / 2, i / 2)) FROM n",
        *(steps, card, tx.now, json.dumps(reply), json.dumps(result)),
    )
