"""Reads the text that `write_files` is given."""

import re

from handrail.core.base.errors import Refused

FORMAT = "===FILE: path===\nthe file's whole content\n===END_FILE==="

_OPENING = re.compile(r"[ \t]*=== ?FILE:(.*)===\s*")
_CLOSING = re.compile(r"[ \t]*=== ?END[_ ]FILE ?===\s*")


def read_blocks(text: str) -> dict[str, str]:
    """Contents by path. Text between blocks is passed over, and one bad block refuses them all."""
    files: dict[str, str] = {}
    path: str | None = None
    lines: list[str] = []
    for line in re.findall(r".*\n|.+", text):
        if opening := _OPENING.fullmatch(line):
            if path is not None:
                break
            path, lines = opening[1].strip().strip("`\"'"), []
        elif _CLOSING.fullmatch(line):
            if path is None:
                raise _refusal("An ===END_FILE=== closes no block")
            if path in files:
                raise _refusal(f"There are two blocks for {path}")
            files[path], path = "".join(lines), None
        else:
            lines.append(line)
    if path is not None:
        raise _refusal(f"The block for {path} is unterminated")
    if not files:
        raise _refusal("There is no file block")
    return files


def _refusal(cause: str) -> Refused:
    return Refused(
        f"{cause}, so nothing was written. Send each file once, with each marker on a line of its "
        f"own:\n{FORMAT}"
    )
