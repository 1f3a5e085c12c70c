"""How a sandbox departs from the usual: its folder as it is, a lasting home, the shared caches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from handrail.core.sandbox.mounts import Mount

# An install holds absolute paths. It is made here, and in other sandboxes this leads to the tree.
PROJECT = Path("/handrail/project")


@dataclass(frozen=True)
class Stack:
    """Folders seen as one, the lowest first. Writes go to `top`, or without one are thrown away."""

    layers: tuple[Path, ...]
    top: Path | None = None

    def at(self, path: Path) -> Mount:
        return Mount(path, self.top or self.layers[-1], True, self.layers, self.top is None)


@dataclass(frozen=True)
class View:
    files: Stack | None = None  # in place of the sandbox's folder
    home: Stack | None = None
    caches: Mapping[str, Stack] | None = None  # by their places in the home folder
    installing: bool = False  # commands run at PROJECT
    opened: tuple[Mount, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    first_on_path: tuple[Path, ...] = ()
