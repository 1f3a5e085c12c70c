"""Becomes the command in its arguments, and leaves a watcher that ends its process group.

A server that hangs does not see its input close, and an engine that was killed cannot signal it.
This is run as a script, by the leader of a new group, so it imports nothing of handrail's.
"""

import os
import select
import signal
import sys
import time

GRACE_SECONDS = 2.0


def main(command: list[str]) -> None:
    server = os.getpid()
    if not os.fork():
        watch(server)
    # Python ignores these, and a command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")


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
    main(sys.argv[1:])
