"""The folder handrail runs in, and where its state lives outside that folder."""

import os
import re
from contextlib import suppress
from pathlib import Path

from handrail.core.base.errors import HandrailError, os_errors
from handrail.core.base.record import record
from handrail.core.base.text import slug, write_text


def state_home() -> Path:
    """The user's state folder: boards, worktrees, caches and trust."""
    if home := os.environ.get("HANDRAIL_HOME"):
        return Path(home).expanduser().resolve()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "handrail"


def config_home() -> Path:
    """The folder of the user's own config.toml, Hands and skills."""
    if os.environ.get("HANDRAIL_HOME"):
        return state_home()
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "handrail"


def from_home(path: Path) -> str:
    """`~/code/shop` for a path in the user's home, and any other as it is."""
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


@record
class Workspace:
    root: Path
    state: Path

    @property
    def journal(self) -> Path:
        return self.state / "journal.db"

    def files(self, card: str) -> Path:
        """Where a card's long output and screenshots are kept."""
        return self.state / "files" / card

    def made(self, card: str) -> Path:
        """Where the agent of a card that has no tree writes its files."""
        return self.files(card) / "made"

    def own_folder(self) -> Path:
        """`.handrail/` in the workspace, which ignores itself in git. Made if it is missing."""
        folder = self.root / ".handrail"
        if folder.is_symlink():
            raise HandrailError(f"{folder} is a link. handrail writes there, so remove the link.")
        if not (folder / ".gitignore").exists():
            write_text(folder / ".gitignore", "*\n")
        return folder


def open_workspace(folder: Path) -> Workspace:
    """Find the board of a folder, also after the folder has moved, or start one."""
    root = folder.expanduser().resolve()
    if not root.is_dir():
        raise HandrailError(f"{root} is not a folder. Create it, or name another with -C.")
    boards = state_home() / "boards"
    fix = "Free some space there, or set HANDRAIL_HOME to a folder you can write."
    with os_errors(f"Cannot keep state in {boards}", fix):
        boards.mkdir(mode=0o700, parents=True, exist_ok=True)
        state = _marked_board(root, boards) or _board_at(root, boards) or _new_board(root, boards)
        if _recorded_root(state) != root:
            write_text(state / "workspace", root.as_uri())
    workspace = Workspace(root, state)
    if _mark(root) != state.name:
        with suppress(OSError):  # A read-only workspace has a board too; it just cannot move.
            write_text(workspace.own_folder() / "board", state.name)
    return workspace


def known_workspaces() -> list[Workspace]:
    """Every one that has a board, where it was last seen."""
    states = sorted((state_home() / "boards").glob("*"))
    return [Workspace(root, state) for state in states if (root := _recorded_root(state))]


def has_moved(workspace: Workspace) -> bool:
    is_there = os.access(workspace.root, os.F_OK)
    return not is_there or _mark(workspace.root) not in (None, workspace.state.name)


def _mark(root: Path) -> str | None:
    try:
        with (root / ".handrail/board").open(errors="replace") as file:
            name = file.read(100).strip()
    except OSError:
        return None
    return name if re.fullmatch(r"[a-z0-9-]+", name) else None


def _recorded_root(state: Path) -> Path | None:
    from urllib.parse import unquote_to_bytes

    try:
        path = unquote_to_bytes((state / "workspace").read_bytes().removeprefix(b"file://"))
    except OSError:
        return None
    return None if b"\0" in path else Path(os.fsdecode(path))


def _marked_board(root: Path, boards: Path) -> Path | None:
    name = _mark(root)
    recorded = _recorded_root(boards / name) if name else None
    if name is None or recorded is None:
        return None
    copied = recorded != root and _mark(recorded) == name
    return None if copied else boards / name


def _board_at(root: Path, boards: Path) -> Path | None:
    return next((state for state in boards.iterdir() if _recorded_root(state) == root), None)


def _new_board(root: Path, boards: Path) -> Path:
    from hashlib import sha256

    # The name follows from the path, so that two first commands at once agree on it.
    name = os.fsencode(root)
    while True:
        name = sha256(name).digest()
        state = boards / f"{slug(root.name) or 'board'}-{name.hex()[:8]}"
        if _recorded_root(state) in (None, root):
            return state
