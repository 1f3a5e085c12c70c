"""The folders that one sandbox works with, and the file tools' way into them."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from handrail.core.base.errors import Refused
from handrail.core.sandbox.mounts import within
from handrail.core.sandbox.runner.secrets import is_secret

# Of a file that is written. One past either could be made, and then not committed or removed.
PATH_DEPTH = 200
_PATH_MAX = 4_096

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True)
class Reach:
    """Every path here is absolute, with no link in it."""

    root: Path
    cwd: Path
    writable: bool
    read: tuple[Path, ...]
    outputs: Path  # where long output is kept
    private: tuple[Path, ...]  # never shown as part of a folder around them

    @property
    def views(self) -> tuple[Path, ...]:
        """The folders that are shown read-only, with their secrets hidden."""
        return self.read if self.writable else (self.root, *self.read)

    def owns(self, path: Path) -> bool:
        return self.writable and path.is_relative_to(self.root)

    def hidden_in(self, view: Path) -> list[Path]:
        """The private folders in a view, and the dot files of a home folder that is in it."""
        home = Path.home().resolve()
        dotted = home.glob(".*") if home.is_relative_to(view) else ()
        return [path for path in (*self.private, *dotted) if view in path.parents]

    def readable(self, name: str) -> Path:
        """Where a path from an agent leads, if it may be read."""
        path = self._resolved(name)
        views = [view for view in self.views if path.is_relative_to(view)]
        if path.is_relative_to(self.outputs):
            return path
        if self.owns(path):
            return _outside_git(path, self.root, name)
        if not views:
            raise Refused(f"{name} is outside the project. Use a path under {self.root}.")
        view = max(views)
        names = (*path.relative_to(view).parts, Path(name).name)
        if any(map(is_secret, names)) or within(path, self.hidden_in(view)):
            raise Refused(f"{name} may hold secrets, so it is hidden. Work without it.")
        return _outside_git(path, view, name)

    def target(self, name: str) -> Path:
        """Where a path from an agent leads, if it may be written."""
        path = self._resolved(name)
        if not self.writable:
            raise Refused("The files here are read-only. Put what you made in your reply.")
        if self.root not in path.parents:
            raise Refused(f"{name} is outside the project. Name a file under {self.root}.")
        if len(path.parts) > PATH_DEPTH or len(os.fsencode(path)) >= _PATH_MAX:
            raise Refused(
                f"A whole path may be {PATH_DEPTH} folders deep, in under {_PATH_MAX:,} bytes. "
                "Use a shorter one."
            )
        return _outside_git(path, self.root, name)

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.cwd) if path.is_relative_to(self.cwd) else path)

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        """Open a regular file that `readable` or `target` gave. Raises OSError."""
        with self._folder(path) as folder:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptor = os.open(path.name or ".", flags, dir_fd=folder)
        if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "Is a folder" if stat.S_ISDIR(mode) else "Is not a file")
        with os.fdopen(descriptor, "rb") as file:
            yield file

    def write(self, path: Path, data: bytes) -> None:
        """Replace a file that `target` gave, in one move and keeping its mode. Raises OSError."""
        draft = ".handrail-draft"
        with self._folder(path, make=True) as folder:
            with suppress(FileNotFoundError):  # A killed engine's, which would be committed.
                os.unlink(draft, dir_fd=folder)
            made = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
            try:
                with os.fdopen(made, "wb") as file:
                    file.write(data)
                    with suppress(FileNotFoundError):
                        os.fchmod(made, os.lstat(path.name, dir_fd=folder).st_mode & 0o777)
                os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
            except OSError:
                os.unlink(draft, dir_fd=folder)
                raise

    def _resolved(self, name: str) -> Path:
        try:
            return Path(os.path.realpath(self.cwd / name))
        except (OSError, ValueError) as error:
            raise Refused(f"{name!r} is not a usable path. Name a file.") from error

    @contextmanager
    def _folder(self, path: Path, *, make: bool = False) -> Iterator[int]:
        """The folder of `path`, reached without following a link.

        A command in the background could put one on the way after the path was checked.
        """
        top = next((each for each in (self.root, *self.read) if each in path.parents), path.parent)
        folder = os.open(top, _FOLDER)
        try:
            for part in path.parent.parts[len(top.parts) :]:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                outer, folder = folder, os.open(part, _FOLDER, dir_fd=folder)
                os.close(outer)
            yield folder
        finally:
            os.close(folder)


def _outside_git(path: Path, top: Path, name: str) -> Path:
    if any(part.lower() == ".git" for part in path.parts[len(top.parts) :]):
        raise Refused(
            f"{name} is git's own. Read history with git commands; handrail makes the commits."
        )
    return path
