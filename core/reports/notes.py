"""Reads a builder's notes, which ought to have headings and may not."""

import re

from handrail.core.base.markdown import blocks, unwrap, without_emphasis

HOW_TO_RUN = "how to run|how to start|running|to run|run it"
STILL_WRONG = "still wrong"

_KNOWN = re.compile(rf"(?:{HOW_TO_RUN}|design|{STILL_WRONG})(?: it| the \w+)?\s*(?::(.*))?", re.I)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*)")
_LABEL_LEVEL = 7  # of a line that is no heading, and only names a known section


def section(notes: str, titles: str) -> str:
    """What stands under the first heading that begins with one of `titles`, a pattern."""
    found: list[str] = []
    level = 0
    for block in blocks(unwrap(notes)):
        depth, title = _heading(block.source) if block.language is None else (0, "")
        if not level:
            if depth and re.match(rf"(?:{titles})\b", title, re.I):
                level = depth
                found.append(re.sub(r"^[*_]*\s*", "", block.source.partition(":")[2]))
        elif depth and (depth <= level or _KNOWN.fullmatch(title)):
            break
        else:
            found.append(block.source)
    return "\n".join(found).strip()


def _heading(line: str) -> tuple[int, str]:
    text = without_emphasis(line[:500])
    if marked := _HEADING.match(text):
        return len(marked[1]), marked[2].lstrip("0123456789. ")
    return (_LABEL_LEVEL, text) if _KNOWN.fullmatch(text) else (0, "")
