"""A program on a real pty, read through a terminal emulator."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import threading

import pyte

from tests.support.waiting import PATIENCE, wait_for

KEYS = {
    "enter": "\r",
    "escape": "\x1b[27u",  # A bare ESC would join the next key.
    "tab": "\t",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "space": " ",
}

# pyte would print the tail of the keyboard protocol's sequences.
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=]\d*u|\x1b\[\?\d+\$p")
_TAKE_TERMINAL = (
    "import fcntl, os, sys, termios;"
    "fcntl.ioctl(0, termios.TIOCSCTTY, 0);"
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    """With `controlling` off, the program gets no SIGHUP when the terminal closes."""

    def __init__(self, command, cwd, env, *, size=(120, 36), controlling=True):
        self.raw = b""  # all that the program has written
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self._guard = threading.Lock()
        self._master, slave = os.openpty()
        self.resize(*size)
        inherited = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-ISc", _TAKE_TERMINAL, *command] if controlling else command,
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "LANG": "C.UTF-8"},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
        )
        os.close(slave)
        self.read_on()

    @property
    def text(self):
        with self._guard:
            return "\n".join(line.rstrip() for line in self._screen.display)

    def shows(self, *texts, timeout=PATIENCE):
        """Wait until the screen has all of these, in any letter case."""
        try:
            wait_for(lambda: all(text.lower() in self.text.lower() for text in texts), timeout)
        except AssertionError:
            raise AssertionError(f"{texts} never showed on:\n{self.text}") from None

    def type(self, text):
        os.write(self._master, text.encode())

    def press(self, *keys):
        """Keys by name, such as `enter`, `ctrl+s` or `q`."""
        for key in keys:
            control = key.startswith("ctrl+")
            self.type(chr(ord(key[-1]) & 0x1F) if control else KEYS.get(key, key))

    def resize(self, columns, rows):
        with self._guard:
            self._screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def stall(self):
        """Stop reading, as a dead connection does. The program's writes soon block."""
        self._reading.clear()
        self._reader.join()

    def read_on(self):
        self._reading = threading.Event()
        self._reading.set()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def hang_up(self):
        if self._master is not None:
            self.stall()
            os.close(self._master)
            self._master = None

    def wait(self):
        """Wait for the program to end, and return its exit code."""
        code = self.process.wait(PATIENCE)
        self._reader.join(1)
        return code

    def close(self):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def _read(self):
        while self._reading.is_set():
            if select.select([self._master], [], [], 0.05)[0]:
                try:
                    data = os.read(self._master, 65536)
                except OSError:
                    return
                with self._guard:
                    self.raw += data
                    self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", data))
