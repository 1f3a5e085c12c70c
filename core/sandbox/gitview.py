"""Enough of a repository for `git status`, `diff` and `log`: read-only, and without its config.

The real config may hold tokens. Covering that one file would not last, because git replaces it by
rename, which removes a mount. So each git folder is stood in for by one of our own, with copies of
the few loose files and the real `objects` and `refs` mounted inside it. For a card's own tree,
`history` supplies those two.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from handrail.core.git.command import Git
from handrail.core.sandbox.history import OwnHistory
from handrail.core.sandbox.mounts import Mount, shown
from handrail.core.sandbox.scratch import Scratch

_FOLDERS = ("objects", "refs", "info", "reftable")
_FILES = re.compile(
    r"HEAD|ORIG_HEAD|MERGE_HEAD|index|sharedindex\.\w+|packed-refs|shallow|commondir|gitdir"
)
_CONFIGS = ("config", "config.worktree")
_HARMLESS_CONFIG = re.compile(
    r"\s*(\[(core|extensions)\]\s*$|(repositoryformatversion|filemode|bare|ignorecase|symlinks"
    r"|autocrlf|eol|precomposeunicode|sparsecheckout\w*|worktree\w*|objectformat|refstorage"
    r"|relativeworktrees)\s*=)",
    re.IGNORECASE,
)


class GitView:
    def __init__(self, scratch: Scratch) -> None:
        self.mounts: list[Mount] = []
        self._scratch = scratch
        self._copies: dict[Path, Path] = {}
        self._copied: dict[Path, tuple[int, int, int]] = {}
        self._written: set[Path] = set()  # by `history`, and not copied
        self.history: OwnHistory | None = None

    def add(self, folder: Path, *, writable: bool, histories: Path | None = None) -> None:
        """Show the repository that `folder` is in. What an agent can have written is distrusted.

        With a folder in which to keep `histories`, a linked worktree sees only its own.
        """
        tops = [folder] if writable else [folder, *folder.parents]
        top = next((each for each in tops if os.path.lexists(each / ".git")), None)
        own = top and _git_folder(top)
        if top is None or own is None:
            return
        inside = own == top / ".git"
        if writable and not inside and _pointed_at(own / "gitdir") != top / ".git":
            return
        common = own if inside else _pointed_at(own / "commondir") or own
        if histories and common != own:
            self._stand_in(common, whole=False)
            self._stand_in(own, whole=False)
            copies = self._copies[common], self._copies[own]
            self.history = OwnHistory(Git(top, own), common, *copies, histories)
            self._written = {common / "packed-refs", common / "index", own / "HEAD"}
        self._stand_in(common, alternates=not (writable and inside))
        for tree, git in ((top, own), *_submodules(top, common)):
            self._stand_in(git)
            if (tree / ".git").is_file():
                self.mounts += shown([tree / ".git"])

    def refresh(self) -> None:
        """Bring the copies up to date with the engine's commits."""
        for real, copy in self._copies.items():
            for file in copy.iterdir():
                if self._is_copied(real / file.name) and not (real / file.name).exists():
                    file.unlink()
            with suppress(FileNotFoundError):
                for file in real.iterdir():
                    if self._is_copied(file) and _is_plain(file):
                        self._copy(file, copy / file.name)

    def _is_copied(self, file: Path) -> bool:
        return bool(_FILES.fullmatch(file.name)) and file not in self._written

    def _copy(self, file: Path, copy: Path) -> None:
        found = file.stat()
        stamp = (found.st_ino, found.st_mtime_ns, found.st_size)
        if self._copied.get(file) != stamp or not copy.exists():
            # Git compares the index's time with each file's, so the copy keeps it.
            Path(shutil.copy2(file, copy.with_name("draft"))).replace(copy)
            self._copied[file] = stamp

    def _stand_in(self, real: Path, *, alternates: bool = False, whole: bool = True) -> None:
        if real in self._copies:
            return
        around = [each for each in self._copies if real.is_relative_to(each)]
        if around:
            copy = self._copies[around[0]] / real.relative_to(around[0])
            copy.mkdir(parents=True, exist_ok=True)
        else:
            copy = self._scratch.folder(f"git/{len(self._copies)}")
            self.mounts.append(Mount(real, copy))
        self._copies[real] = copy
        for name in _FOLDERS if whole else ["info"]:
            if (real / name).is_dir() and (alternates or not (real / name).is_symlink()):
                (copy / name).mkdir(exist_ok=True)
                self.mounts += shown([real / name])
        for name in _CONFIGS:
            harmless = filter(_HARMLESS_CONFIG.match, _lines(real / name))
            if lines := [each for each in harmless if whole or "refstorage" not in each.lower()]:
                (copy / name).write_bytes(os.fsencode("\n".join(lines) + "\n"))
        if alternates:
            borrowed = _lines(real / "objects/info/alternates")
            self.mounts += shown((real / "objects" / line).resolve() for line in borrowed if line)


def _git_folder(tree: Path) -> Path | None:
    entry = tree / ".git"
    if entry.is_symlink():
        return None
    return entry if entry.is_dir() else _pointed_at(entry)


def _submodules(tree: Path, common: Path) -> Iterator[tuple[Path, Path]]:
    for line in _lines(tree / ".gitmodules"):
        if named := re.fullmatch(r'\s*path\s*=\s*"?(.+?)"?\s*', line):
            inner = (tree / named[1]).resolve()
            git = _git_folder(inner) if tree in inner.parents else None
            if git and common in git.parents and _lines(git / "HEAD"):
                yield inner, git
                yield from _submodules(inner, common)


def _pointed_at(file: Path) -> Path | None:
    lines = _lines(file)
    return (file.parent / lines[0].removeprefix("gitdir: ")).resolve() if lines else None


def _lines(file: Path) -> list[str]:
    with suppress(OSError):
        if _is_plain(file):
            with file.open("rb") as opened:
                return os.fsdecode(opened.read(1 << 20).replace(b"\0", b"")).splitlines()
    return []


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()
