"""Becomes the command in its arguments, and leaves two helpers that end its process group.

A server that hangs does not see its input close, and an engine that was killed cannot signal it.
One that never ends a line would fill the engine's memory, as the SDK reads lines of any length.
This is run as a script, by the leader of a new group, so it imports nothing of handrail's.
"""

import os
import select
import signal
import sys
import time

GRACE_SECONDS = 2.0


def main(longest_line: int, command: list[str]) -> None:
    server = os.getpid()
    if not os.fork():
        watch(server)
    reading, writing = os.pipe()
    if not os.fork():
        os.close(writing)
        relay(reading, server, longest_line)
        return
    os.dup2(writing, 1)
    # Python ignores these, and a command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")


def relay(output: int, server: int, longest_line: int) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.close(0)
    length = 0
    while data := os.read(output, 1 << 16):
        lines = data.split(b"\n")
        if length + len(lines[0]) > longest_line:
            os.write(2, b"\nA message is over the limit of %d MiB\n" % (longest_line >> 20))
            os.killpg(server, signal.SIGKILL)
        length = len(lines[-1]) + (length if len(lines) == 1 else 0)
        while data:
            data = data[os.write(1, data) :]


def watch(server: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.close(1)  # Or the client would not see the server die.
    closing = select.poll()
    closing.register(0, select.POLLHUP)
    closing.poll()
    for ending in (signal.SIGTERM, signal.SIGKILL):
        deadline = time.monotonic() + GRACE_SECONDS
        while os.getppid() == server and time.monotonic() < deadline:
            time.sleep(0.02)
        os.killpg(server, ending)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
