"""Starts a new Hand in the workspace: a small one that works, or a copy of a bundled one."""

from pathlib import Path

from handrail.core.base import trust
from handrail.core.base.errors import Refused, os_errors
from handrail.core.base.prompt import prompt
from handrail.core.base.text import read_text, write_text
from handrail.core.base.workspace import Workspace
from handrail.hands.catalog import BUNDLED
from handrail.hands.manifest import NAME
from handrail.hands.source import MANIFEST, entries


def scaffold(workspace: Workspace, name: str) -> Path:
    """Returns its folder, which is trusted. Like any bundled Hand, it is off to begin with."""
    if not NAME.fullmatch(name):
        raise Refused(f'"{name[:70]}" cannot name a Hand. Use up to 64 letters, digits, - and _.')
    folder = workspace.root / "hands" / name
    if taken := entries(folder.parent).get(name.lower()):
        raise Refused(f"{taken} exists already. Edit that, or choose another name.")
    if original := entries(BUNDLED).get(name.lower()):
        files = {file.name: read_text(file) for file in entries(original).values()}
    else:
        files = {
            MANIFEST: prompt(__package__, "scaffold_manifest", name=name) + "\n",
            "SYSTEM.md": prompt(__package__, "scaffold_system") + "\n",
        }
    with os_errors(f"Cannot write {folder}", "Check its mode."), trust.keeping(workspace, folder):
        for file, text in files.items():
            write_text(folder / file, text)
    return folder
