"""The runner: starts commands for the engine, and ends all of them when its socket closes.

It runs inside the sandbox, where the rest of handrail is not visible, so this package imports only
itself, the standard library and what a caller names. Requests and replies are JSON lines that
share an `id`:

    run      argv, cwd, env, keep    any number of {live}, then {code, output}
             and perhaps talks       its input is then a socket
             or converses            and its standard output too
    kill     command                 {}, once that command and its children are gone
    listen   port                    {}, after passing a socket on the second channel
    connect  port                    the same
    talk     command                 the same: the other end of that command's input
    hear     command                 the same, of its output
    ports                            {ports} that something listens on
    cpu                              {seconds} of processor time that the commands have used

A request that fails is answered with {error}.
"""

import json
import os
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from . import loopback, processes
from .capture import Capture

LIVE_SECONDS = 0.1
CHUNK = 1 << 16

Message = dict[str, Any]


class Command:
    def __init__(self, number: int, pid: int, pipe: int, keep: int) -> None:
        self.number = number
        self.pid = pid
        self.pipe: int | None = pipe
        self.capture = Capture(keep)


class Runner:
    def __init__(self, control: socket.socket, handover: socket.socket) -> None:
        self._control = control
        self._handover = handover
        self._received = b""
        self._groups: dict[int, int] = {}  # by request; a group can outlast its shell
        self._running: dict[int, Command] = {}  # by pid
        self._ends: dict[tuple[int, int], socket.socket] = {}  # by request and stream, until taken
        self._unshown: set[Command] = set()
        self._shown_at = 0.0
        self._selector = selectors.DefaultSelector()

    def serve(self) -> None:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._selector.register(signals, selectors.EVENT_READ, partial(self._reap, signals))
        self._selector.register(self._control, selectors.EVENT_READ, self._receive)
        while True:
            for key, _ in self._selector.select(LIVE_SECONDS if self._unshown else None):
                key.data()
            if time.monotonic() - self._shown_at >= LIVE_SECONDS:
                self._show_live()

    def _receive(self) -> None:
        data = self._control.recv(CHUNK)
        if not data:
            raise ConnectionError
        *lines, self._received = (self._received + data).split(b"\n")
        operations: dict[str, Callable[..., Message | None]] = {
            "run": self._run,
            "kill": self._kill,
            "listen": lambda id, port: self._hand_over(loopback.listen(port)),
            "connect": lambda id, port: self._hand_over(loopback.connect(port)),
            "talk": lambda id, command: self._hand_over(self._ends.pop((command, 0))),
            "hear": lambda id, command: self._hand_over(self._ends.pop((command, 1))),
            "ports": lambda id: {"ports": loopback.listening()},
            "cpu": lambda id: {"seconds": processes.cpu_seconds(os.getsid(0))},
        }
        for request in map(json.loads, lines):
            try:
                reply = operations[request.pop("op")](**request)
            except (OSError, ValueError, OverflowError) as error:
                missing = error.filename if isinstance(error, FileNotFoundError) else None
                reply = {"error": str(error), "missing": missing}
            if reply is not None:
                self._send(request["id"], reply)

    def _run(
        self,
        id: int,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        keep: int,
        talks: bool = False,
        converses: bool = False,
    ) -> None:
        with ExitStack() as closing:
            streams = []
            for stream in range(2 if converses else talks):
                self._ends[id, stream], theirs = socket.socketpair()
                streams.append(closing.enter_context(theirs).fileno())
            pid, pipe = processes.spawn(argv, cwd, env, *streams)
        command = self._running[pid] = Command(id, pid, pipe, keep)
        self._groups[id] = pid
        self._selector.register(pipe, selectors.EVENT_READ, partial(self._read, command))

    def _kill(self, id: int, command: int) -> Message:
        if command in self._groups:
            processes.end(session=os.getsid(0), group=self._groups.pop(command))
        return {}

    def _hand_over(self, made: socket.socket) -> Message:
        with made:
            socket.send_fds(self._handover, [b"s"], [made.fileno()])
        return {}

    def _read(self, command: Command) -> bool:
        """Take one chunk of output, and say whether there may be more."""
        if command.pipe is None:
            return False
        try:
            data = os.read(command.pipe, CHUNK)
        except BlockingIOError:
            return False
        if data:
            command.capture.add(data)
            self._unshown.add(command)
        else:
            self._selector.unregister(command.pipe)
            os.close(command.pipe)
            command.pipe = None
        return bool(data)

    def _reap(self, signals: int) -> None:
        os.read(signals, CHUNK)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if command := self._running.pop(ended[0], None):
                    self._finish(command, os.waitstatus_to_exitcode(ended[1]))

    def _finish(self, command: Command, code: int) -> None:
        # A background child may hold the pipe and write for ever, so take only what a pipe can
        # hold. The pipe stays open after that, or the child's next write would kill it.
        for _ in range(16):
            if not self._read(command):
                break
        self._show_live()
        code = code if code >= 0 else 128 - code
        self._send(command.number, {"code": code, "output": command.capture.finish()})

    def _show_live(self) -> None:
        while self._unshown:
            command = self._unshown.pop()
            self._send(command.number, {"live": command.capture.fresh()})
            self._shown_at = time.monotonic()

    def _send(self, number: int, reply: Message) -> None:
        self._control.sendall(json.dumps({"id": number} | reply).encode() + b"\n")


def main() -> None:
    control, handover = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    control.set_inheritable(False)
    handover.set_inheritable(False)
    processes.take_charge()
    # It ends with its socket, and not with an agent's `pkill -f python`.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        with suppress(ConnectionError):
            Runner(control, handover).serve()
    finally:
        processes.end(session=os.getsid(0))
