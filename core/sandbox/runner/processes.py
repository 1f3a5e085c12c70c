"""Starts commands, and ends them together with everything that they started."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

PATIENCE = 2.0


_PR_SET_DUMPABLE, _PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 4, 15, 36


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    session: int


def take_charge() -> None:
    """On Linux: inherit orphans, refuse debuggers, and stay clear of an agent's `pkill python`."""
    if sys.platform == "linux":
        with suppress(ImportError):
            import ctypes

            prctl = ctypes.CDLL(None).prctl
            prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
            prctl(_PR_SET_NAME, b"handrail-runner", 0, 0, 0)


def spawn(
    argv: list[str],
    cwd: str,
    env: dict[str, str],
    stdin: int | None = None,
    stdout: int | None = None,
) -> tuple[int, int]:
    """Start a process group. Returns its id and the pipe that has all its other output."""
    os.chdir(cwd)
    reading, writing = os.pipe()
    try:
        pid = os.posix_spawnp(
            argv[0],
            argv,
            {**os.environ, "PWD": cwd, **env},
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
                if stdin is None
                else (os.POSIX_SPAWN_DUP2, stdin, 0),
                (os.POSIX_SPAWN_DUP2, writing if stdout is None else stdout, 1),
                (os.POSIX_SPAWN_DUP2, writing, 2),
            ],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGINT),
        )
    except BaseException:
        os.close(reading)
        raise
    finally:
        os.close(writing)
    os.set_blocking(reading, False)
    return pid, reading


def end(session: int, group: int | None = None) -> None:
    """Kill a session, or one group of it, with all their descendants, and see them gone."""
    deadline = time.monotonic() + PATIENCE
    doomed: set[int] = set()
    while time.monotonic() < deadline:
        table = list(_living())
        doomed &= {each.pid for each in table}
        doomed |= {
            each.pid for each in table if each.session == session and group in (None, each.group)
        }
        while children := {each.pid for each in table if each.parent in doomed} - doomed:
            doomed |= children
        doomed -= {os.getpid(), 1}  # In a sandbox, bubblewrap is process 1.
        if not doomed:
            return
        for pid in doomed:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)


def cpu_seconds(session: int) -> float:
    """What the other processes of a session have used, with their ended children. Linux only."""
    ticks = sum(
        sum(map(int, fields[11:15]))
        for pid, fields in _stats()
        if int(fields[3]) == session and pid != os.getpid()
    )
    return ticks / os.sysconf("SC_CLK_TCK")


def _living() -> Iterator[Process]:
    return _from_proc() if sys.platform == "linux" else _from_ps()


def _from_proc() -> Iterator[Process]:
    for pid, (state, parent, group, session, *rest) in _stats():
        # A zombie's other threads may still be closing its sockets.
        if state != b"Z" or int(rest[13]) > 1:
            yield Process(pid, int(parent), int(group), int(session))


def _stats() -> Iterator[tuple[int, list[bytes]]]:
    """Each process's fields in /proc, from its state on."""
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            if fields := file.read().rpartition(b")")[2].split():
                yield int(pid), fields


def _from_ps() -> Iterator[Process]:
    import subprocess

    listing = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=,ppid=,pgid=,stat="], text=True)
    for pid, parent, group, state in map(str.split, listing.splitlines()):
        with suppress(OSError):
            if not state.startswith("Z"):
                yield Process(int(pid), int(parent), int(group), os.getsid(int(pid)))
