"""What every row needs: a home of its own, an endpoint, and workspaces to run handrail in."""

import itertools
import os
import random
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from handrail.core.base.workspace import open_workspace
from handrail.core.board import commands
from handrail.core.journal.transaction import Journal
from tests.benchmarks.endpoint import MODEL, Endpoint
from tests.benchmarks.terminal import TimedTerminal
from tests.support.cli import PROGRAM

CONFIG = "max_iterations = 10_000\n[board]\nmax_running = 8\n"
BOARD_IS_UP = "(?i)backlog"


class Bench(ExitStack):
    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="handrail-bench-")))
        self.endpoint = self.enter_context(Endpoint())
        self.callback(self.endpoint.shutdown)
        self.callback(self.endpoint.flowing.set)
        self._numbers = itertools.count()
        home = self.folder / "home"
        (home / "state").mkdir(parents=True)
        (home / "state/config.toml").write_text(CONFIG)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "HANDRAIL_HOME": str(home / "state"),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "OPENAI_BASE_URL": self.endpoint.url,
            "OPENAI_API_KEY": "none",
            "HANDRAIL_MODEL": MODEL,
        }

    def journal(self):
        """Of a new workspace."""
        root = self.folder / f"workspace-{next(self._numbers)}"
        root.mkdir()
        with patch.dict(os.environ, HANDRAIL_HOME=self.env["HANDRAIL_HOME"]):
            return self.enter_context(closing(Journal.open(open_workspace(root))))

    def terminal(self, command, cwd=None):
        return TimedTerminal([*map(str, command)], cwd or self.folder, self.env)

    def board(self, journal):
        return self.terminal([PROGRAM], journal.workspace.root)

    def milliseconds(self, *command, cwd=None):
        """Of a command, which has to succeed."""
        began = time.perf_counter()
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        ran = subprocess.run(command, cwd=cwd or self.folder, env=self.env, **quiet)
        assert ran.returncode == 0, f"{command}: {ran.stdout[-500:]}{ran.stderr[-500:]}"
        return (time.perf_counter() - began) * 1000


def add_tasks(journal, count, **options):
    """Cards whose workers the endpoint tells apart."""
    return [
        journal.transact(commands.create, "bench", "task", f"agent-{n}", {}, **options).id
        for n in range(count)
    ]


def opened(title):
    """Matches the rule above the log, once it names this card."""
    return rf"─ (?:\x1b\[[\d;]*m)*{title}"


def switch_cards(terminal, until):
    """Go to and fro between the first two cards, and return how long each key took to show."""
    pause, times = random.Random(0), []
    while not times or not until(times):
        for key, title in (("j", "agent-1"), ("k", "agent-0")):
            times.append(terminal.answer(key, opened(title)))
            time.sleep(pause.uniform(0.04, 0.12))  # so that keys fall at any phase of the polling
    return times
