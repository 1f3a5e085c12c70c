"""What handrail has to know of one way to install and test a project."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from handrail.core.proof.ecosystems.project import Project

Words = tuple[str, ...]


@dataclass(frozen=True)
class Recipe:
    install: str = ""
    test: str = ""  # a line for each part of the project, and each becomes a check

    @property
    def tests(self) -> list[str]:
        return [line.strip() for line in self.test.split("\n") if line.strip()]


@dataclass(frozen=True)
class Install:
    """One install command, parted into what all commits share and what each must do itself.

    `shared` runs in a folder that holds `files` and nothing else, so it cannot keep a copy of the
    project's own code. The two commands together do what the whole one does.
    """

    shared: str
    files: Mapping[str, bytes] = field(default_factory=dict)  # by path from the repository's top
    own: str = ""
    relock: str = ""  # in place of `shared`, where a manifest is ahead of its lock file
    warm: str = ""  # fills a cache on the base commit, and may fail
    in_home: bool = False  # it installs outside the project


@dataclass(frozen=True)
class Ecosystem:
    name: str
    manifests: tuple[str, ...]  # the names of the files that declare a project or its packages
    # None if the folder is no such project, or nothing here could run it.
    recipe: Callable[[Project], Recipe | None]
    # None if the command is not one of its installs, or cannot be parted for this project.
    install: Callable[[Words, Project], Install | None] = lambda words, project: None
    locks: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()  # an install is made again when one of these programs changes
    junit: tuple[str, ...] = ()  # where its tests leave their results
    probe: str = ""  # a small download, which shows where its packages come from
    # The commands that the project installs, each with a script that runs it from the files.
    programs: Callable[[Project], Mapping[str, str]] = lambda project: {}


def can_run(program: str) -> bool:
    return shutil.which(program) is not None


def run_in(folder: str, command: str) -> str:
    """`folder` is already quoted for the shell."""
    return f"(cd {folder} && {command})" if folder and command else command


def chained(*commands: str) -> str:
    return " && ".join(filter(None, commands))
