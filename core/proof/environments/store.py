"""The installs that a workspace keeps. Each is made in a draft folder, and named once whole."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from weakref import WeakValueDictionary

from handrail.core.base.workspace import Workspace
from handrail.core.git.files import remove
from handrail.core.proof.ecosystems.catalog import LOCKS
from handrail.core.sandbox.sandbox import Ran
from handrail.core.sandbox.toolchains import CACHES
from handrail.core.sandbox.view import Stack

NEARLY_FULL = 8 * 1024 * 1024  # bytes free

# Some installers only warn of it, and exit with 0.
_DISK_FULL = re.compile(r"No space left on device|ENOSPC|Disk quota exceeded|EDQUOT")
# What a project runs from, where the rest of the downloads only saves fetching again.
_USED_IN_PLACE = (
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".gradle/caches"),
    *(".gradle/wrapper", ".yarn/berry/cache", ".cache/node", ".cache/Cypress", ".cache/puppeteer"),
)

_in_use: Counter[Path] = Counter()
_locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class Label:
    products: list[str]  # what it made in the project, by path from the repository's top
    built_at: str  # where the project seemed to be
    hosts: list[str]  # that it was seen to need
    size: int


@dataclass(frozen=True)
class KeptInstall:
    folder: Path
    label: Label

    @property
    def files(self) -> Path:
        return self.folder / "project"

    @property
    def home(self) -> Path:
        return self.folder / "home"


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.state.resolve() / "environments"
        # Shaped like a home folder. Only installs and the person's own commits write here.
        self.downloads = self.folder / "downloads"

    def download_caches(self) -> dict[str, Stack]:
        for name in CACHES:
            (self.downloads / name).mkdir(parents=True, exist_ok=True)
        return {name: Stack((), self.downloads / name) for name in CACHES}

    def used_in_place(self) -> dict[str, str]:
        found = (name for name in _USED_IN_PLACE if any((self.downloads / name).glob("*")))
        return {str(self.downloads / name): name for name in found}

    def find(self, key: str) -> KeptInstall | None:
        folder = self.folder / key
        try:
            kept = KeptInstall(folder, Label(**json.loads((folder / "label.json").read_bytes())))
        except (OSError, ValueError, TypeError):
            return None
        pythons = (kept.files / product / "bin/python" for product in kept.label.products)
        if any(each.is_symlink() and not each.exists() for each in pythons):
            return None  # Its interpreter was uninstalled.
        return kept

    def hold(self, key: str) -> None:
        """Until `release`, it is not removed."""
        _in_use[self.folder / key] += 1
        with suppress(OSError):
            os.utime(self.folder / key)

    def release(self, key: str) -> None:
        _in_use.subtract([self.folder / key])

    def turn(self, key: str) -> asyncio.Lock:
        """Cards that want the same install wait for the first."""
        return _locks.setdefault(self.folder / key, asyncio.Lock())

    @asynccontextmanager
    async def draft(self, key: str, files: Mapping[str, bytes]) -> AsyncIterator[Path]:
        """A folder whose `project` holds these files. It goes unless `keep` is called."""
        draft = self.folder / f"{key}.draft"
        await asyncio.to_thread(_lay_out, draft, files)
        try:
            yield draft
        finally:
            await asyncio.to_thread(remove, draft)

    def keep(
        self, key: str, given: Collection[str], built_at: Path, hosts: Collection[str]
    ) -> KeptInstall:
        """Name a draft, less the files that it was given."""
        draft, folder = self.folder / f"{key}.draft", self.folder / key
        products = sorted(_products(draft / "project", given))
        label = Label(products, str(built_at), sorted(hosts), _size(draft))
        (draft / "label.json").write_text(json.dumps(asdict(label)))
        remove(folder)
        draft.rename(folder)
        return KeptInstall(folder, label)

    def is_full(self, ran: Ran) -> bool:
        said = _DISK_FULL.search(ran.output)
        return bool(said) or shutil.disk_usage(self.folder).free < NEARLY_FULL

    async def shrink(self, limit: float, *, dry_run: bool = False) -> int:
        """Remove what was used longest ago, down to `limit` bytes. Returns how many that freed."""
        sizes = await asyncio.to_thread(self._sizes)
        freed = 0
        for folder, size in sizes.items():
            users = [each for each in +_in_use if each.parent == self.folder]
            busy = users if folder == self.downloads else self.folder / folder.stem in users
            if not busy and (folder.suffix or sum(sizes.values()) - freed > limit):
                freed += size
                if not dry_run:
                    with suppress(FileNotFoundError):
                        doomed = folder.rename(self.folder / f"{os.urandom(4).hex()}.removed")
                        await asyncio.to_thread(remove, doomed)
        return freed

    def _sizes(self) -> dict[Path, int]:
        """In the order in which they should go."""
        found = {}
        for folder in self.folder.glob("*"):
            with suppress(OSError):
                kept = self.find(folder.name)
                place = (folder == self.downloads, folder.stat().st_mtime)
                found[folder] = (place, kept.label.size if kept else _size(folder))
        return {folder: found[folder][1] for folder in sorted(found, key=found.__getitem__)}


def _lay_out(draft: Path, files: Mapping[str, bytes]) -> None:
    remove(draft)
    (draft / "project").mkdir(parents=True)
    for name, data in files.items():
        (file := draft / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        file.chmod(0o755)  # It may be a wrapper, such as gradlew.


def _products(root: Path, given: Collection[str]) -> Iterator[str]:
    """Takes out all else. A new lock file is no product: it would pass for the commit's."""
    ways = {str(parent) for name in given for parent in PurePosixPath(name).parents} | {"."}
    for way in sorted(ways, key=len, reverse=True):
        folder = root / way
        if folder.resolve() != folder or not folder.is_dir():
            continue
        for entry in list(folder.iterdir()):
            name = entry.relative_to(root).as_posix()
            if name in given or entry.name in LOCKS:
                remove(entry)
            elif name not in ways:
                yield name
        if way != "." and not any(folder.iterdir()):
            folder.rmdir()


def _size(folder: Path) -> int:
    measured = subprocess.run(["du", "-sk", folder], capture_output=True).stdout.split()
    return int(measured[0]) * 1024 if measured else 0
