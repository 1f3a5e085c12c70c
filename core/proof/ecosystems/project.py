"""A project's files, as an ecosystem reads them. What cannot be read counts as empty."""

import os
import posixpath
import re
from collections.abc import Iterable
from copy import copy
from fnmatch import translate
from pathlib import Path
from typing import Any, Self

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import parse_json, parse_toml
from handrail.core.base.record import Json
from handrail.core.base.text import text_or_nothing

MANIFEST_LIMIT = 64 * 1024 * 1024

_GLANCE_DEPTH = 3
_GLANCE_FILES = 20_000
_INSTALLED = {"node_modules", "venv", "target", "build", "dist", "vendor"}


class Project:
    """`names` are paths from `root`. Every other name is from `folder`, where commands run."""

    def __init__(self, root: Path, names: Iterable[str], folder: str = "") -> None:
        self.root = root.resolve()
        self.names = frozenset(names)
        self.folder = "" if folder == "." else folder

    @classmethod
    def at_a_glance(cls, root: Path) -> Self:
        """The top few levels of a person's own folder, which is quick enough for a dialog."""
        names: list[str] = []
        for parent, folders, files in os.walk(root):
            here = Path(parent).relative_to(root)
            names += [(here / name).as_posix() for name in files]
            deeper = len(here.parts) < _GLANCE_DEPTH and len(names) < _GLANCE_FILES
            folders[:] = [f for f in folders if deeper and f[0] != "." and f not in _INSTALLED]
        return cls(root, names)

    def within(self, folder: str) -> Self:
        inner = copy(self)
        inner.folder = "" if (path := self.path(folder)) == "." else path
        return inner

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    @property
    def top(self) -> Self:
        return type(self)(self.root, self.names)

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.names for name in names)

    def find(self, *patterns: str) -> list[str]:
        """The files whose name here matches a pattern, in which `*` also matches a slash."""
        start = len(self.folder) + 1 if self.folder else 0
        within = re.escape(f"{self.folder}/") if self.folder else ""
        matches = re.compile(f"{within}(?:{'|'.join(map(translate, patterns))})").match
        return sorted(name[start:] for name in filter(matches, self.names))

    def anywhere(self, *patterns: str) -> list[str]:
        """The same, in this folder or in any below it."""
        found = self.find(*patterns, *(f"*/{pattern}" for pattern in patterns))
        return [name for name in found if "node_modules/" not in name]

    def gather(self, *patterns: str) -> dict[str, bytes]:
        """Such files of the whole repository, since a workspace may reach above `folder`."""
        top = self.top
        return {name: top.data(name) for name in top.anywhere(*patterns)}

    def data(self, name: str) -> bytes:
        file = self._file(name)
        return file.read_bytes() if file and file.stat().st_size <= MANIFEST_LIMIT else b""

    def text(self, name: str) -> str:
        return text_or_nothing(file, MANIFEST_LIMIT) if (file := self._file(name)) else ""

    def table(self, name: str) -> Json:
        """A TOML or JSON file."""
        parse = parse_json if name.endswith(".json") else parse_toml
        try:
            return table_at(parse(self.text(name), name))
        except HandrailError:
            return {}

    def _file(self, name: str) -> Path | None:
        """An agent may have committed a link to anywhere."""
        file = Path(os.path.realpath(self.root / self.path(name)))
        return file if file.is_relative_to(self.root) and os.path.isfile(file) else None  # noqa: PTH113


def value_at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def table_at(table: Any, *keys: str) -> Json:
    found = value_at(table, *keys)
    return found if isinstance(found, dict) else {}


def texts_at(table: Any, *keys: str) -> list[str]:
    found = value_at(table, *keys)
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []
