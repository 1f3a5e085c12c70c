"""An agent's login, in a folder that is kept for handrail. The person's own is never read.

A copy of a login can spend its single-use token and so break the original. For the same reason
each conversation's copy of this one is kept level with it, in both directions.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from string import Template

from handrail.core.base.errors import HandrailError, os_errors
from handrail.core.base.redaction import keep_secret
from handrail.core.base.text import text_or_nothing, write_text
from handrail.core.base.workspace import state_home
from handrail.core.git.files import remove
from handrail.core.outside.catalog import Program
from handrail.core.sandbox.environment import download_variables
from handrail.core.sandbox.reach import Reach

FILE_BYTES = 1 << 20
_TOKEN = re.compile(r"(?<![\w:/.-])(?=[\w.~+/-]*\d)[\w.~+-][\w.~+/-]{19,}")
_OF_THE_TERMINAL = ("PATH", "TERM", "COLORTERM", "LANG", "LC_ALL", "USER", "SSH_CONNECTION")


def login_folder(program: Program) -> Path:
    return state_home() / "logins" / program.name


def is_logged_in(program: Program) -> bool:
    return any((login_folder(program) / name).is_file() for name in program.login_files[:1])


def provider_hosts(program: Program) -> set[str]:
    """An agent that works with many providers keeps a login for each, under its name."""
    logins = (text_or_nothing(login_folder(program) / name) for name in program.login_files)
    stored = "".join(logins) if program.providers else ""
    more = (hosts for name, hosts in program.providers.items() if f'"{name}"' in stored)
    return set(program.hosts).union(*more)


def prepare_login(program: Program) -> dict[str, str]:
    """Make the folder, and return the whole environment for the agent's login command."""
    if not program.login_files:
        raise HandrailError(
            f"handrail does not know how {program.name} logs in. "
            f"Set acp.{program.name}.login and acp.{program.name}.login_files."
        )
    folder = login_folder(program)
    with os_errors(folder, "Check that folder."):
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        for name, text in program.logged_in.files.items():
            write_text(folder / name, text, 0o600)
    own = {
        name: Template(value).safe_substitute(home=folder)
        for name, value in program.always.variables.items()
    }
    terminal = {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
    homes = dict.fromkeys(("HOME", program.home_variable), str(folder))
    return download_variables() | terminal | own | homes


def log_out(program: Program) -> bool:
    """Whether there was a login."""
    had = is_logged_in(program)
    remove(login_folder(program))
    return had


class LoginCopy:
    """The login in one conversation's folder, where the agent could have left a link."""

    def __init__(self, program: Program, home: Reach) -> None:
        self._program = program
        self._home = home
        self._level: dict[str, bytes] = {}  # what both sides held when last compared

    def level(self) -> None:
        """Whichever side has changed wins. After a crash, that is the one written last."""
        for name in self._program.login_files:
            kept, copy = login_folder(self._program) / name, self._home.root / name
            with suppress(OSError, ValueError):
                theirs, (ours, written) = kept.read_bytes(), self._read(copy)
                renewed = ours != self._level.get(name) and written > kept.stat().st_mtime_ns
                if ours != theirs and renewed and self._program.renews and _is_like(ours, theirs):
                    write_text(kept.with_name(f"{kept.name}.before"), theirs.decode(), 0o600)
                    write_text(kept, ours.decode(), 0o600)
                    theirs = ours
                elif ours != theirs:
                    self._home.write(copy, theirs)
                if self._level.get(name) != theirs:
                    keep_secret(_TOKEN.findall(theirs.decode()))
                self._level[name] = theirs

    def take_back(self) -> None:
        self.level()
        for name in self._program.login_files:
            with suppress(OSError, HandrailError):
                self._home.target(name).unlink()

    def _read(self, copy: Path) -> tuple[bytes, int]:
        with suppress(FileNotFoundError), self._home.open(copy) as file:
            return file.read(FILE_BYTES), os.fstat(file.fileno()).st_mtime_ns
        return b"", 0


def _is_like(new: bytes, old: bytes) -> bool:
    """Whether it could be the old login renewed: whole, and with all of its entries."""
    try:
        was = json.loads(old)
    except ValueError:
        return bool(new) and b"\n" not in new.strip()
    with suppress(ValueError, RecursionError):
        now = json.loads(new)
        return isinstance(now, dict) and isinstance(was, dict) and now.keys() >= was.keys()
    return False
