"""Commands that print or write far too much, while a person goes on pressing keys."""

import threading

from handrail.core.journal.events import Kind
from tests.benchmarks.bench import add_tasks, switch_cards
from tests.benchmarks.endpoint import Reply
from tests.benchmarks.figure import Figure, p95
from tests.support.waiting import wait_for

RESPONSIVE_MS = 100
LEAST_KEYS = 20

FLOODS = {
    "A command prints 1 GB": "yes 'a line of some build log or other' | head -c 1000000000",
    "A command prints a 10 MB line": "head -c 10000000 /dev/zero | tr '\\0' x",
    "A command writes 50,000 files": "mkdir -p node_modules/p{1..5000}; for n in {1..50000}; "
    "do echo 'module.exports = 1' > node_modules/p$((n % 5000 + 1))/$n.js; done",
}


def floods(bench):
    for what, command in FLOODS.items():
        times, before, peak = _flood(bench, command)
        yield Figure(f"{what}: key to paint, p95", p95(times), "ms", RESPONSIVE_MS)
        yield Figure(f"{what}: peak memory", peak, "MB", 1.2, before, "before it")


def _flood(bench, command):
    """Two cards run a small command, and then one of them the flood. Both stay running."""
    journal, endpoint = bench.journal(), bench.endpoint
    add_tasks(journal, 2)
    begin, end, only_one = threading.Event(), threading.Event(), threading.Lock()

    def script(number):
        if number == 0:
            return Reply(call=("run_bash", {"command": "echo ready"}))
        begin.wait()
        if only_one.acquire(blocking=False):
            return Reply(call=("run_bash", {"command": command}))
        end.wait()
        return Reply()

    endpoint.start(script)
    with bench.board(journal) as board:
        wait_for(lambda: len(endpoint.asked_at) == 4)
        switch_cards(board, lambda times: len(times) >= 4)
        sizes = [board.megabytes()]

        def over(times):
            sizes.append(board.megabytes())
            return len(endpoint.asked_at) == 5 and len(times) >= LEAST_KEYS

        begin.set()
        times = switch_cards(board, over)
    end.set()
    [result] = journal.events(kinds=[Kind.RESULT], last=1)
    assert result.data["ok"], result.data["text"]
    return times, sizes[0], max(sizes)
