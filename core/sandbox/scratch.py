"""A sandbox's private folder on the host, which holds its /tmp and its home."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

# Short, because the path of a Unix socket made in it may have only about 100 characters.
PREFIX = "handrail-box-"


class Scratch:
    """Locked while in use, so that what a killed engine left behind can be told and removed."""

    def __init__(self) -> None:
        _sweep()
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        self._lock = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.temp = self.folder("tmp")

    def folder(self, name: str) -> Path:
        (self.path / name).mkdir(parents=True, exist_ok=True)
        return self.path / name

    def file(self, text: str) -> Path:
        """A new file that no command can write."""
        descriptor, name = tempfile.mkstemp(dir=self.path)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        return Path(name)

    def remove(self) -> None:
        _remove(self.path)
        os.close(self._lock)


def _sweep() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                # One without `tmp` is being made, and not locked yet.
                if os.fstat(lock).st_uid == os.getuid() and (path / "tmp").exists():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(path)
            finally:
                os.close(lock)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    # Go leaves its modules in folders that may not be written.
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)
