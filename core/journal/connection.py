"""Opens the journal's file, and turns what SQLite says into what a person can act on."""

import re
import sqlite3
from pathlib import Path

from handrail.core.base.errors import JournalError
from handrail.core.base.workspace import Workspace
from handrail.core.journal import migrations
from handrail.core.journal.lock import EngineLock

BUSY_SECONDS = 10.0
PEEK_SECONDS = 0.2

_NETWORK_FILESYSTEMS = ("nfs", "cifs", "smb", "9p", "afs", "ceph", "lustre", "gpfs", "fuse")


def connect(workspace: Workspace, *, read_only: bool = False) -> sqlite3.Connection:
    """Open the journal, creating or migrating it as needed. If `read_only`, take it as it is."""
    name = f"{workspace.journal.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}"
    try:
        patience = PEEK_SECONDS if read_only else BUSY_SECONDS
        db = sqlite3.connect(name, timeout=patience, isolation_level=None, uri=True)
        try:
            if not read_only:
                _prepare(db, workspace)
            elif not _versions(db, workspace)[0]:
                raise JournalError(f"{workspace.journal} is empty. Run handrail there.")
        except BaseException:
            db.close()
            raise
    except sqlite3.Error as error:
        raise explained(error, workspace) from error
    db.row_factory = sqlite3.Row
    return db


def _versions(db: sqlite3.Connection, workspace: Workspace) -> tuple[int, int]:
    """The journal's format, and the newest that this handrail knows."""
    found, known = migrations.version(db), len(migrations.MIGRATIONS)
    if found > known:
        raise JournalError(
            f"{workspace.journal} was written by a newer handrail (format {found}; this one reads "
            f"up to {known}). Upgrade handrail. The journal was not changed."
        )
    return found, known


def _prepare(db: sqlite3.Connection, workspace: Workspace) -> None:
    found, known = _versions(db, workspace)
    if _choose_mode(db, workspace.journal) == "wal":
        # With a write-ahead log this survives a killed process, and a power cut cannot corrupt it.
        db.execute("PRAGMA synchronous = NORMAL")
    if found == known:
        return
    lock = EngineLock(workspace)
    if found and not lock.acquire():
        raise JournalError(
            f"An older handrail is working in {workspace.root}, and its journal needs an upgrade. "
            "Quit that one first."
        )
    try:
        migrations.migrate(db, workspace.journal)
    finally:
        lock.release()


def _choose_mode(db: sqlite3.Connection, path: Path) -> str:
    wanted = "delete" if on_network(path.parent, _mounts()) else "wal"
    mode: str = db.execute("PRAGMA journal_mode").fetchone()[0]
    if mode != wanted:
        try:
            mode = db.execute(f"PRAGMA journal_mode = {wanted}").fetchone()[0]
        except sqlite3.OperationalError as error:
            # Changing the mode never waits for a lock. The next to open the journal will do it.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
    return mode


def _mounts() -> str:
    try:
        return Path("/proc/self/mounts").read_text(errors="replace")
    except OSError:
        return ""


def on_network(folder: Path, mounts: str) -> bool:
    """Whether a folder is on a filesystem where a write-ahead log's shared memory is unsafe."""
    inside, longest, kind = f"{folder.resolve()}/", -1, ""
    for line in mounts.splitlines():
        _, escaped, filesystem, *_ = line.split(" ")
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), escaped).rstrip("/")
        if inside.startswith(f"{point}/") and len(point) >= longest:
            longest, kind = len(point), filesystem
    return kind.startswith(_NETWORK_FILESYSTEMS)


def explained(error: sqlite3.Error, workspace: Workspace) -> Exception:
    """The error to raise: one for the person, or the same one where the fault is in our code."""
    path = workspace.journal
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return JournalError(
                f"Cannot write {path}: {error}. The disk is probably full. "
                "Free some space, then `handrail run` carries on from the last stored step."
            )
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return JournalError(
                f"{path} is locked by another program. Close that program and try again."
            )
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return JournalError(
                f"{path} is damaged ({error}), and was left as it is. Restore a backup or rescue "
                "it with sqlite3's .recover; or move it away to start an empty board. "
                "Branches and documents do not depend on it."
            )
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return JournalError(
                f"Cannot open {path} for writing: {error}. Check its owner, its mode and the "
                "free space, or set HANDRAIL_HOME to a folder you can write."
            )
    return error
