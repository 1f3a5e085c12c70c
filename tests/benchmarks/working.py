"""What agents at work cost: in time for each step, in response, in memory and on the wire."""

import sys
import threading
import time
from pathlib import Path

from tests.benchmarks.bench import BOARD_IS_UP, add_tasks, opened, switch_cards
from tests.benchmarks.endpoint import Reply, writing
from tests.benchmarks.figure import Figure, p95, side_by_side
from tests.support.cli import PROGRAM
from tests.support.waiting import wait_for

STEPS = 300
AGENTS, PACE, REPLY_TOKENS = 8, 200, 400
KEYS = 160
WATCHED_SECONDS = 12
FIRST_REPLIES = 40


def step(bench):
    endpoint = bench.endpoint

    def per_step(*command):
        root = bench.journal().workspace.root
        endpoint.start(lambda number: writing(number) if number < STEPS else Reply())
        bench.milliseconds(*command, cwd=root)
        assert len(list(root.rglob("m*.py"))) == STEPS == len(endpoint.asked_at) - 1
        return (endpoint.asked_at[-1] - endpoint.asked_at[0]) * 1000 / STEPS

    ours, bare = side_by_side(
        3,
        lambda: per_step(PROGRAM, "task", "agent-0", "--headless"),
        lambda: per_step(sys.executable, Path(__file__).with_name("bare_loop.py")),
    )
    yield Figure(
        f"One agent step, of {STEPS} that write a file", ours, "ms", 1, bare, "a bare loop"
    )


def keys(bench):
    journal, endpoint = bench.journal(), bench.endpoint
    add_tasks(journal, AGENTS)
    endpoint.start(lambda number: writing(number, REPLY_TOKENS, PACE))
    paces = []

    def streaming():
        endpoint.flowing.set()
        began, before = time.perf_counter(), endpoint.tokens
        times = switch_cards(board, lambda times: len(times) >= KEYS)
        paces.append((endpoint.tokens - before) / (time.perf_counter() - began) / AGENTS)
        return p95(times)

    def held():
        endpoint.flowing.clear()
        time.sleep(2)
        return p95(switch_cards(board, lambda times: len(times) >= KEYS))

    with bench.board(journal) as board:
        wait_for(lambda: len(endpoint.steps) == AGENTS and min(endpoint.steps.values()) > 1)
        busy, still = side_by_side(3, streaming, held)
    endpoint.flowing.set()
    what = f"Key to paint, p95, while {AGENTS} agents stream"
    yield Figure(what, busy, "ms", 2, still, f"streams held (they ran at {min(paces):.0f}/s)")


def watch(bench):
    journal, endpoint = bench.journal(), bench.endpoint
    add_tasks(journal, 1)
    endpoint.start(lambda number: writing(number, REPLY_TOKENS, PACE))
    with bench.board(journal) as board:
        board.shown_at(opened("agent-0"))
        board.shown_at("brackets")
        written = board.written()
        time.sleep(WATCHED_SECONDS)
        rate = (board.written() - written) / WATCHED_SECONDS / 1000
    yield Figure("Watching one agent stream: output to the terminal", rate, "kB/s", 20)


def growth(bench):
    journal, endpoint = bench.journal(), bench.endpoint
    add_tasks(journal, 1)
    stops = {FIRST_REPLIES: threading.Event(), 10 * FIRST_REPLIES: threading.Event()}
    empty = _journal_bytes(journal)

    def script(number):
        if number in stops:
            stops[number].wait()
        return writing(number, REPLY_TOKENS)

    endpoint.start(script)
    sizes, stored = [], []
    with bench.board(journal) as board:
        board.shown_at(BOARD_IS_UP)
        for number, going_on in stops.items():
            wait_for(lambda number=number: len(endpoint.asked_at) > number, timeout=600)
            time.sleep(1)
            sizes.append(board.megabytes())
            stored.append((_journal_bytes(journal) - empty) / endpoint.said)
            going_on.set()
    yield Figure("Memory after 10× the streamed output", sizes[1], "MB", 1.2, sizes[0], "after 1×")
    what = "Journal for each byte said, after 10× the output"
    yield Figure(what, stored[1], "bytes", 1.2, stored[0], "after 1×")


def _journal_bytes(journal):
    pages, size = (journal.rows(f"PRAGMA {name}")[0][0] for name in ("page_count", "page_size"))
    return pages * size
