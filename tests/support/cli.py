"""The installed command."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from handrail.core.journal.lock import engine_pid
from tests.support.terminal import Terminal
from tests.support.waiting import PATIENCE

PROGRAM = str(Path(sys.executable).with_name("handrail"))


@dataclass(frozen=True)
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Handrail:
    """Runs `handrail` in the test's workspace. What is put in `env` holds for every later run."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.env = {}
        self._processes = []
        self._terminals = []

    def __call__(self, *args, code=None, stdin="", timeout=PATIENCE, **options):
        """Run it to its end. It must print no traceback, and exit with `code` if that is given."""
        process = self.start(*args, stdin=subprocess.PIPE, **options)
        return self.finish(process, code=code, stdin=stdin, timeout=timeout)

    def start(self, *args, env=None, cwd=None, **options):
        """Start it and return the process, which is killed after the test if it still runs."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [PROGRAM, *map(str, args)],
            cwd=cwd or self.workspace.root,
            env=self.environment(env),
            text=True,
            **pipes | options,
        )
        self._processes.append(process)
        return process

    def finish(self, process, *, code=None, stdin=None, timeout=PATIENCE):
        out, err = process.communicate(stdin, timeout=timeout)
        ran = Ran(process.returncode, out or "", err or "")
        assert "Traceback (most recent call last)" not in ran.err, ran.err
        assert code in (None, ran.code), f"exit {ran.code}\n{ran.out}\n{ran.err}"
        return ran

    def terminal(self, *args, env=None, cwd=None, **options):
        """Start it on a pty of its own. The options are Terminal's."""
        command = [PROGRAM, *map(str, args)]
        terminal = Terminal(command, cwd or self.workspace.root, self.environment(env), **options)
        self._terminals.append(terminal)
        return terminal

    def environment(self, changes=None):
        """A variable given as None is left out."""
        merged = os.environ | self.env | (changes or {})
        return {name: str(value) for name, value in merged.items() if value is not None}

    def close(self):
        for terminal in self._terminals:
            terminal.close()
        for process in self._processes:
            with process:
                process.kill()
        # An engine that was handed the work is no child of ours.
        if (pid := engine_pid(self.workspace)) and pid != os.getpid():
            psutil.Process(pid).kill()


@pytest.fixture
def handrail(workspace, request):
    """The command. In a test that has the `endpoint` fixture, it is set up to use that."""
    # It is ignored under `&`, and children would inherit that.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    command = Handrail(workspace)
    if "endpoint" in request.fixturenames:
        command.env |= request.getfixturevalue("endpoint").env
    yield command
    command.close()
