"""The private folders of sandboxes on the host: their /tmp, and their home."""

import fcntl
import os
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from handrail.core.base.workspace import Workspace
from handrail.core.git.files import remove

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
        self.mailbox = self.folder("mailbox")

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


def tree_home(workspace: Workspace, tree: Path) -> Path:
    """A home that lasts as long as its tree, for what a set-up installs with `pip install`."""
    folder = workspace.state / "homes" / sha256(os.fsencode(tree)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / "tree").symlink_to(tree)
    return folder / "home"


def sweep_homes(workspace: Workspace) -> None:
    for folder in (workspace.state / "homes").glob("*"):
        if (folder / "tree").is_symlink() and not (folder / "tree").exists():
            _remove(folder / "home")
            _remove(folder)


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
    with suppress(OSError):  # Another sandbox may be sweeping too.
        remove(path)
