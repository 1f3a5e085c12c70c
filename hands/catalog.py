"""Finds the Hands of a workspace: its own, then the user's, then the bundled ones."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.workspace import Workspace, config_home
from handrail.hands.hand import Hand
from handrail.hands.source import MANIFEST, entries, find_manifest, stamp

BUNDLED = Path(__file__).with_name("bundled")

Origin = Literal["workspace", "user", "bundled"]


@dataclass(frozen=True)
class Entry:
    """A Hand's folder, with the Hand, or else with what is wrong in it."""

    manifest: Path
    origin: Origin
    hand: Hand | None
    error: str = ""

    @property
    def name(self) -> str:
        return self.hand.name if self.hand else self.manifest.parent.name

    def loaded(self) -> Hand:
        if self.hand is None:
            raise HandrailError(self.error)
        return self.hand

    def trusted(self, workspace: Workspace) -> bool:
        return self.origin != "workspace" or trust.is_trusted(workspace, self.manifest.parent)


class Catalog:
    """Always as the files are now. A Hand is read again only when one of them has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._root = workspace.root
        self._folders: dict[Origin, Path] = {
            "workspace": workspace.root / "hands",
            "user": config_home() / "hands",
            "bundled": BUNDLED,
        }
        self._read: dict[Path, tuple[object, Entry]] = {}

    def entries(self, origins: Collection[Origin] = ()) -> list[Entry]:
        """Of the given origins, or of all. A Hand hides those of its name in later origins."""
        found: dict[object, Entry] = {}
        for entry in self._all(origins or self._folders):
            first = found.setdefault(entry.name.lower(), entry)
            if first is not entry and first.origin == entry.origin:
                error = f'{entry.manifest}: the name "{entry.name}" is taken by {first.manifest}.'
                found[entry.manifest] = Entry(
                    entry.manifest, entry.origin, None, f"{error} Choose another."
                )
        return list(found.values())

    def find(self, name: str) -> Entry:
        """By the Hand's name or by its folder's."""
        found, wanted = self.entries(), name.lower()
        named = [entry for entry in found if entry.name.lower() == wanted]
        named += [entry for entry in found if entry.manifest.parent.name.lower() == wanted]
        if not named:
            names = ", ".join(entry.name for entry in found)
            raise Refused(f'There is no Hand "{name[:70]}" here. Choose from {names}.')
        return named[0]

    def _all(self, origins: Collection[Origin]) -> Iterator[Entry]:
        for origin in origins:
            if origin == "bundled":
                yield from _bundled()
                continue
            for folder in entries(self._folders[origin]).values():
                if manifest := find_manifest(folder):
                    version = stamp(manifest)
                    if manifest not in self._read or self._read[manifest][0] != version:
                        self._read[manifest] = version, _entry(manifest, origin, self._root)
                    yield self._read[manifest][1]


@cache
def _bundled() -> list[Entry]:
    return [_entry(folder / MANIFEST, "bundled", BUNDLED) for folder in entries(BUNDLED).values()]


def _entry(manifest: Path, origin: Origin, root: Path) -> Entry:
    from handrail.hands.manifest import read_hand  # Most launches have no Hand to read.

    try:
        return Entry(manifest, origin, read_hand(manifest))
    except HandrailError as error:
        return Entry(manifest, origin, None, str(error).removeprefix(f"{root}/"))
