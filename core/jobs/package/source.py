"""The files of a package, read once, so that checks, tests and hashes are about the same bytes."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from handrail.core.base.decoding import decode
from handrail.core.base.errors import HandrailError
from handrail.core.base.text import storable

FILE_COUNT_LIMIT = 5_000
SIZE_LIMIT = 64 * 1024 * 1024

_INSTALLED = {"node_modules", "__pycache__"}


@dataclass(frozen=True)
class PackageFiles:
    name: str  # of the package
    files: dict[str, bytes]  # by relative path

    @property
    def identifier(self) -> str:
        """The name as code can spell it: `@scope/left-pad` is `left_pad`."""
        return re.sub(r"\W", "_", self.name.rpartition("/")[2])

    def text(self, path: str) -> str:
        return decode(self.files.get(path, b""))[0]

    def ending(self, *suffixes: str) -> list[str]:
        return [path for path in self.files if path.endswith(suffixes)]

    def hashes(self) -> dict[str, str]:
        return {path: digest(content) for path, content in self.files.items()}

    def copy_to(self, folder: Path) -> None:
        for path, content in self.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def digest(content: str | bytes) -> str:
    return sha256(storable(content).encode() if isinstance(content, str) else content).hexdigest()


def combined(hashes: dict[str, str]) -> str:
    """One hash for many files: that of the lines that `sha256sum` prints for them, in order."""
    return digest("".join(f"{hashes[path]}  {path}\n" for path in sorted(hashes)))


def read_source(name: str, folder: Path) -> PackageFiles:
    """Leaves out links, hidden folders, and what installing or building puts there."""
    files: dict[str, bytes] = {}
    size = 0
    for path in _walk(folder):
        size += path.stat().st_size
        if len(files) == FILE_COUNT_LIMIT or size > SIZE_LIMIT:
            raise HandrailError(
                f"{folder} is over the limit of {FILE_COUNT_LIMIT:,} files or "
                f"{SIZE_LIMIT >> 20} MiB. Remove what is no part of the package."
            )
        files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return PackageFiles(name, dict(sorted(files.items())))


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        built = {"target"} if "Cargo.toml" in names else set()
        folders[:] = [f for f in folders if not f.startswith(".") and f not in _INSTALLED | built]
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
