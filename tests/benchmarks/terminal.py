"""A program on a real pty, with the time at which each of its writes arrived."""

import fcntl
import os
import re
import struct
import termios
import threading
import time
from contextlib import suppress

import psutil

PATIENCE = 30
QUIET = 0.05  # seconds without output that end a repaint
SIZE = (160, 45)


class TimedTerminal:
    """It emulates nothing, so that reading costs next to nothing. Times are in milliseconds."""

    def __init__(self, command, cwd, env):
        self.writes = []  # (time, bytes)
        self._arrived = threading.Condition()
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", *SIZE[::-1], 0, 0))
        ends = {"stdin": slave, "stdout": slave, "stderr": slave}
        self.launched_at = _now()
        self.process = psutil.Popen(command, cwd=cwd, env=env, start_new_session=True, **ends)
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._master)

    def shown_at(self, pattern, start=0):
        """When the first write from number `start` on completed a match of the pattern."""
        wanted, tail, index = re.compile(pattern.encode()), b"", start
        deadline = time.monotonic() + PATIENCE
        while True:
            with self._arrived:
                left = deadline - time.monotonic()
                if not self._arrived.wait_for(lambda at=index: len(self.writes) > at, left):
                    last = b"".join(data for _, data in self.writes)[-600:]
                    raise TimeoutError(f"{pattern!r} never showed. The output ends: {last!r}")
            at, data = self.writes[index]
            if wanted.search(tail + data):
                return at
            tail, index = (tail + data)[-400:], index + 1

    def answer(self, key, pattern):
        """From a key to the write that shows its effect."""
        start, pressed = len(self.writes), _now()
        os.write(self._master, key.encode())
        return self.shown_at(pattern, start) - pressed

    def repaint(self, key):
        """From a key to the end of the repaint that follows, on an otherwise still screen."""
        pressed = _now()
        self.answer(key, r"\x1b")
        self.settle()
        return self.writes[-1][0] - pressed

    def settle(self, quiet=QUIET):
        with self._arrived:
            while self._arrived.wait(quiet):
                pass

    def since_launch(self):
        return _now() - self.launched_at

    def written(self):
        return sum(len(data) for _, data in self.writes)

    def megabytes(self, *, children=True):
        """Resident memory."""
        total = 0
        for process in self._family() if children else [self.process]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / 1e6

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:4]) for process in self._family())

    def _family(self):
        try:
            return [self.process, *self.process.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._master, 1 << 16):
                with self._arrived:
                    self.writes.append((_now(), data))
                    self._arrived.notify_all()


def _now():
    return time.perf_counter() * 1000
