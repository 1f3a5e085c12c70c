"""Reads a unified diff into numbered rows, file by file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from handrail.core.git.diff import Change

Mark = Literal[" ", "+", "-", "@", "!"]  # kept, added, removed, the start of a hunk, a remark

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
_REMARKS = ("Binary files ", "old mode ", "new mode ", "new file mode 12", "new file mode 100755")


@dataclass(frozen=True, slots=True)
class Row:
    mark: Mark
    number: int  # in the old file for a removed line, and otherwise in the new one
    text: str


@dataclass(frozen=True)
class FilePatch:
    change: Change
    rows: list[Row]


def read_patch(changes: Sequence[Change], diff: str) -> list[FilePatch]:
    """`changes` are the diff's own, in its order. Files past a cut in it are empty."""
    files = [FilePatch(change, []) for change in changes]
    at, header, old, new, in_hunk = -1, "", 0, 0, False
    for text in diff.split("\n")[:-1]:
        if text.startswith("diff --git "):
            # A file that became a link comes twice, as a removal and an addition.
            at, header, in_hunk = at + (text != header), text, False
        elif hunk := _HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            files[at].rows.append(Row("@", new, hunk[3]))
        elif in_hunk and text[:1] == "-":
            files[at].rows.append(Row("-", old, text[1:]))
            old += 1
        elif in_hunk and text[:1] in ("+", " ", ""):
            files[at].rows.append(Row("+" if text[:1] == "+" else " ", new, text[1:]))
            old, new = old + (text[:1] != "+"), new + 1
        elif in_hunk or text.startswith(_REMARKS):
            remark = "binary file" if text.startswith("Binary") else text.removeprefix("\\ ")
            files[at].rows.append(Row("!", 0, remark))
    return files
