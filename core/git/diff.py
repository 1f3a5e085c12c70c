"""What changed between two commits."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple

from handrail.core.base.decoding import decode
from handrail.core.git.command import Git

ABSENT, SUBMODULE = "000000", "160000"  # git's modes
DIFF_LIMIT = 16 * 1024 * 1024
CUT = f"[The diff is cut here, at {DIFF_LIMIT >> 20} MiB. Read the rest with git diff.]"

_OPTIONS = ("-r", "--find-renames", "--no-ext-diff", "--no-textconv")
_NOT_UTF8 = re.compile(r"^[^\n\udc80-\udcff]*+.++", re.MULTILINE)  # Each file has its own encoding.


@dataclass(frozen=True)
class Change:
    path: str  # from the top of the tree
    status: str  # git's letter: A, M, D, R or T
    added: int  # lines; none for a binary file
    removed: int
    was: str = ""  # its path before a rename


class Entry(NamedTuple):
    mode: str  # ABSENT where there is no such file
    blob: str


async def changed_entries(git: Git, old: str, new: str) -> dict[str, tuple[Entry, Entry]]:
    """The old and the new entry of each path that differs. A rename is two paths."""
    fields = await git.fields("diff-tree", "-r", "-z", "--no-renames", old, new)
    found = {}
    for raw, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = raw[1:].split()
        found[path] = Entry(old_mode, old_blob), Entry(new_mode, new_blob)
    return found


async def changes(git: Git, old: str, new: str) -> list[Change]:
    fields = iter(await git.fields("diff-tree", *_OPTIONS, "-z", "--raw", "--numstat", old, new))
    named: list[tuple[str, str, str]] = []
    found: list[Change] = []
    for field in fields:
        if field.startswith(":"):
            status = field.split()[-1][0]
            was = next(fields) if status == "R" else ""
            named.append((status, was, next(fields)))
            continue
        status, was, path = named[len(found)]
        added, removed = (int(n) if n != "-" else 0 for n in field.split("\t")[:2])
        if was:
            next(fields), next(fields)
        found.append(Change(path, status, added, removed, was))
    return found


async def diff(git: Git, old: str, new: str) -> str:
    """A unified diff, with its files in the order of `changes`."""
    text = await git.run("diff-tree", *_OPTIONS, "--patch", old, new, limit=DIFF_LIMIT)
    whole = len(os.fsencode(text)) < DIFF_LIMIT
    text = _NOT_UTF8.sub(lambda line: decode(os.fsencode(line[0]))[0], text)
    if whole:
        return text
    whole_lines = text[: text.rfind("\n") + 1]
    return f"{whole_lines}{CUT}\n"
