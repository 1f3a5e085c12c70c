"""Decides what one sandbox sees. It starts from nothing, and each step here adds to that."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.workspace import Workspace
from handrail.core.sandbox import history
from handrail.core.sandbox.chromium import browser_packages, find_chromium
from handrail.core.sandbox.gitview import GitView
from handrail.core.sandbox.link import PYTHON, RUNNER, search_imports
from handrail.core.sandbox.mounts import SYSTEM, Mount, enclosing, exists, shown, within
from handrail.core.sandbox.reach import Reach
from handrail.core.sandbox.runner.secrets import is_secret
from handrail.core.sandbox.scratch import Scratch, tree_home
from handrail.core.sandbox.toolchains import (
    CACHES,
    credential_masks,
    furnish,
    toolchain_mounts,
)
from handrail.core.sandbox.view import PROJECT, Stack, View
from handrail.core.settings.schema import Settings

TEMP = Path("/tmp")
VIEWED_FOLDERS = 100_000

_SPARE_HOME = Path("/handrail-home")
# Other people's code: large, and its .pem files are certificates that it needs.
_INSTALLED = {"node_modules", "site-packages", "__pycache__", "target"}


class Walls:
    """A `sealed` sandbox shares no cache, and gets none of the paths that settings open."""

    def __init__(
        self,
        reach: Reach,
        workspace: Workspace,
        settings: Settings,
        scratch: Scratch,
        sealed: bool,
        view: View | None = None,
    ) -> None:
        view = view or View()
        self._reach = reach
        self._scratch = scratch
        self._git = GitView(scratch)
        self._covered: dict[Path, int | None] = {}
        self._opened: list[Mount] = []
        # Checks, installs and whoever may read the person's checkout see the whole repository.
        alone = view == View() and not within(workspace.root, reach.read)
        for folder in (reach.root, *reach.read):
            if TEMP.is_relative_to(folder):
                raise HandrailError(
                    f"{folder} is too much to show an agent. Work in a folder of it."
                )
            histories = workspace.state / history.FOLDER if alone and folder == reach.root else None
            self._git.add(folder, writable=reach.owns(folder), histories=histories)

        home = Path.home()
        taken = within(home, (reach.root, *reach.read)) or TEMP.is_relative_to(home)
        self.home = _SPARE_HOME if taken else home
        lasting = reach.writable and not sealed
        own_home = view.home or Stack(
            (), furnished(tree_home(workspace, reach.root) if lasting else scratch.path / "home")
        )
        caches = {} if sealed else shared_caches(workspace) if view.caches is None else view.caches
        needed = [RUNNER, PYTHON, Path(sys.base_prefix), *search_imports()]
        if not sealed:
            chromium = find_chromium(settings)
            needed += filter(None, [browser_packages(), chromium and chromium.parent])
            self._opened += _opened(settings.sandbox.read, workspace, writable=False)
            self._opened += _opened(settings.sandbox.write, workspace, writable=True)

        private = [home.resolve(), workspace.root, *reach.private]
        tools = shown(SYSTEM) + toolchain_mounts(home, needed, [*private, TEMP])
        for each in list(self._opened):
            if each.path.is_symlink() and enclosing(each.path, tools):  # It stays a link there.
                self._opened += shown([each.path.resolve()], writable=each.writable)
        tools += _hiding(private, tools)
        self._fixed = [
            *tools,
            *credential_masks(tools, scratch),
            Mount(TEMP, scratch.temp, writable=True),
            Mount(Path("/var/tmp"), scratch.temp, writable=True),
            *shown([scratch.mailbox], writable=True),
            own_home.at(self.home),
            *(cache.at(self.home / name) for name, cache in caches.items()),
            *shown(reach.read),
            *view.opened,
            view.files.at(reach.root)
            if view.files
            else Mount(reach.root, reach.root, reach.writable),
            Mount(PROJECT, reach.root, reach.writable, link=not view.installing),
        ]

    def mounts(self, *, network: bool) -> list[Mount]:
        self._reach.outputs.mkdir(parents=True, exist_ok=True)
        self._git.refresh()
        mounts = [*self._fixed, *shown([self._reach.outputs]), *self._git.mounts]
        mounts += self._git.history.mounts if self._git.history else []
        empty = self._scratch.file("")
        taken = {mount.path for mount in mounts}
        secrets = {path for view in self._reach.views for path in self._secrets(view)} - taken
        secrets = {path for path in secrets if secrets.isdisjoint(path.parents)}
        mounts += [Mount(path, None if path.is_dir() else empty) for path in sorted(secrets)]
        if network:
            resolver = Path("/etc/resolv.conf").resolve()
            mounts += [] if within(resolver, SYSTEM) else shown([resolver])
        else:
            self._covered = {path: _inode(path) for path in secrets}
        return mounts + self._opened

    async def pack_history(self) -> None:
        if self._git.history:
            await self._git.history.refresh()

    def refresh(self) -> bool:
        """Prepare for a command. False if a secret was saved by rename, which uncovers it."""
        self._git.refresh()
        return all(_inode(path) == inode for path, inode in self._covered.items())

    def _secrets(self, view: Path) -> Iterator[Path]:
        hidden = self._reach.hidden_in(view)
        for number, (parent, folders, files) in enumerate(os.walk(view)):
            if number > VIEWED_FOLDERS:
                raise HandrailError(
                    f"{view} has over {VIEWED_FOLDERS:,} folders, too many to check for secrets. "
                    "Run handrail in a smaller folder."
                )
            here = Path(parent)
            suspects = {name for name in (*folders, *files) if is_secret(name)}
            suspects |= {".git"} & {*folders} | {
                path.name for path in hidden if path.parent == here
            }
            for name in suspects:
                path = Path(os.path.realpath(here / name))  # A link is covered where it leads.
                is_environment = exists(path / "pyvenv.cfg")  # Some call theirs .env.
                if view in path.parents and exists(path) and not is_environment:
                    yield path
            closed = suspects | _INSTALLED
            folders[:] = [
                name for name in folders if name not in closed and not self._reach.owns(here / name)
            ]


def furnished(home: Path) -> Path:
    if not home.exists():  # Later, a command could have left a link where a copy goes.
        home.mkdir(parents=True)
        furnish(Path.home(), home)
    return home


def shared_caches(workspace: Workspace) -> dict[str, Stack]:
    """Those of a workspace's agents, by their places in a home folder."""
    caches = {
        name: workspace.state / "cache" / name.strip(".").replace("/", "-") for name in CACHES
    }
    for folder in caches.values():
        folder.mkdir(parents=True, exist_ok=True)
    return {name: Stack((), folder) for name, folder in caches.items()}


def _hiding(private: Sequence[Path], mounts: Sequence[Mount]) -> list[Mount]:
    """For private folders that lie in a shown one, as a workspace in /opt or /usr/src does."""
    return [
        Mount(path, None)
        for path in private
        if exists(path) and (around := enclosing(path, mounts)) and around.path != path
    ]


def _opened(names: Sequence[str], workspace: Workspace, *, writable: bool) -> list[Mount]:
    paths = [workspace.root / Path(name).expanduser() for name in names]
    return shown((Path(os.path.normpath(path)) for path in paths), writable=writable)


def _inode(path: Path) -> int | None:
    try:
        return path.lstat().st_ino
    except OSError:
        return None
