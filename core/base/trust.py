"""Which of a workspace's files the person has vouched for, as they were at that moment.

A cloned repository must not act by being opened, so its settings, Hands and skills are trusted by
their content. The digests are kept in the state folder, where no clone can ship them.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from handrail.core.base.errors import HandrailError, os_errors
from handrail.core.base.text import any_case, write_text
from handrail.core.base.workspace import Workspace

FILES_LIMIT = 5_000
BYTES_LIMIT = 100 * 1024 * 1024


def store(workspace: Workspace) -> Path:
    return workspace.state / "trust.json"


def settings_files(workspace: Workspace) -> list[Path]:
    return [any_case(workspace.root / name) for name in ("handrail.toml", ".env", ".mcp.json")]


def hand_folders(workspace: Workspace) -> list[Path]:
    files = (workspace.root / "hands").glob("*/*")
    return sorted({file.parent for file in files if file.name.lower() == "hand.toml"})


def subjects(workspace: Workspace) -> list[Path]:
    """Everything here that trust applies to."""
    from handrail.skills.catalog import WORKSPACE_FOLDERS, skill_files

    found = [path for path in settings_files(workspace) if path.is_file()]
    found += hand_folders(workspace)
    for folder in WORKSPACE_FOLDERS:
        found += [file.parent for file in skill_files(workspace.root / folder)]
    return found


def is_trusted(workspace: Workspace, path: Path) -> bool:
    """Whether a file, or a folder with all its files, is as it was when it was trusted."""
    recorded = _recorded(workspace).get(_name(workspace, path))
    try:
        return recorded is not None and recorded == _digest(path)
    except HandrailError:
        return False


def grant(workspace: Workspace, paths: Iterable[Path]) -> None:
    """Trust these files and folders as they are now."""
    digests = {_name(workspace, path): _digest(path) for path in paths}
    _record(workspace, _recorded(workspace) | digests)


def revoke(workspace: Workspace) -> None:
    _record(workspace, {})


@contextmanager
def keeping(workspace: Workspace, path: Path) -> Iterator[None]:
    """Around a change made through handrail: what was trusted, or is new, is trusted after."""
    vouched = not path.exists() or is_trusted(workspace, path)
    yield
    if vouched and path.exists():
        grant(workspace, [path])


def _name(workspace: Workspace, path: Path) -> str:
    return os.path.relpath(workspace.root / path, workspace.root)


def _recorded(workspace: Workspace) -> dict[str, str]:
    try:
        return dict(json.loads(store(workspace).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _record(workspace: Workspace, digests: dict[str, str]) -> None:
    path = store(workspace)
    with os_errors(f"Cannot write {path}", "Check its folder."):
        write_text(path, json.dumps(digests, indent=1), mode=0o600)


def _digest(path: Path) -> str:
    from hashlib import sha256

    digest, size = sha256(), 0
    try:
        for file in _files(path):
            size += file.stat().st_size
            if size > BYTES_LIMIT:
                raise _too_large(path)
            digest.update(os.fsencode(file.relative_to(path)) + b"\0")
            digest.update(sha256(file.read_bytes()).digest())
    except OSError as error:
        raise HandrailError(f"{error.filename}: {error.strerror}. Check its mode.") from error
    return digest.hexdigest()


def _files(path: Path) -> Iterator[Path]:
    """In a fixed order. Links are followed, as whoever reads the folder will follow them."""
    waiting, seen = [path], 0
    while waiting:
        found = waiting.pop()
        if (seen := seen + 1) > FILES_LIMIT:
            raise _too_large(path)
        if found.is_file():
            yield found
        elif found.is_dir() and found.name != ".git":
            waiting += sorted(found.iterdir())


def _too_large(path: Path) -> HandrailError:
    return HandrailError(
        f"{path} is over the limit of {FILES_LIMIT:,} files or {BYTES_LIMIT >> 20} MiB, "
        "so it cannot be trusted. Move the bulk out of it."
    )
