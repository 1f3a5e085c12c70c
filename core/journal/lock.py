"""The file lock that makes one process the engine of a workspace."""

import fcntl
import os
from contextlib import suppress

from handrail.core.base.workspace import Workspace


class EngineLock:
    """The system frees it when its holder dies, however it dies."""

    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.state / "engine.lock"
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """Take the lock if it is free. Never waits."""
        if self._descriptor is None:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                return False
            self._descriptor = descriptor
            with suppress(OSError):  # The process id is only for messages.
                os.pwrite(descriptor, f"{os.getpid():<10}".encode(), 0)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            # Closing alone would not free it while a child that is starting shares the file.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None


def engine_pid(workspace: Workspace) -> int | None:
    """The process id of the workspace's live engine, if there is one."""
    try:
        with (workspace.state / "engine.lock").open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read().strip() or 0)
            fcntl.flock(file, fcntl.LOCK_UN)
    except FileNotFoundError:
        pass
    return None
