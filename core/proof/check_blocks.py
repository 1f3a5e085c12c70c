"""The fenced blocks of a contract: which of them run, and the text without the sealed ones."""

import re
from collections.abc import Iterator

from handrail.core.base.markdown import Block, blocks, fenced
from handrail.core.base.text import headline
from handrail.core.board.evidence import Check

SEALED = "(A sealed check. Its text is not shown.)"

_RUNNING = {"check", "browser", "sealed", "setup", "steps"}


def marks(block: Block) -> set[str]:
    """The words after its opening fence, but for the name of shared steps."""
    words = re.findall(r"[a-z]+", block.language or "")
    return {*words} & {"steps", "sealed"} if words[:1] == ["steps"] else {*words}


def shared_steps(text: str) -> dict[str, str]:
    """The blocks marked `steps NAME`, by name."""
    found = (each for each in blocks(text) if "steps" in marks(each) and each.closed)
    return {str(each.language).removeprefix("steps").strip(): each.code for each in found}


def written_out(check: Check) -> str:
    mark = "check" if check.kind == "shell" else "browser"
    return f"### {check.name}\n{fenced(check.script, mark + ' sealed' * check.sealed)}"


def veiled(text: str) -> str:
    """The text as a builder may read it. A block is hidden even if it is misplaced or left open."""
    return "\n".join(_veiled(text))


def _veiled(text: str) -> Iterator[str]:
    waiting = blocks(text)[::-1]
    while waiting:
        block = waiting.pop()
        opener, _, inner = block.source.partition("\n")
        if "sealed" in marks(block):
            yield SEALED
        elif inner and "sealed" in inner.lower():
            yield opener
            waiting += blocks(inner)[::-1]
        else:
            yield block.source


def idle_blocks(before: str, after: str) -> list[str]:
    """A warning for each block that an edit of a contract adds, and that will not run."""
    old = {(block.language, block.code) for block in blocks(before)}
    return [
        f"The ```{headline(block.language, 30)} block that you added to contract.md does not run. "
        "To make it a check, mark it `check`, `check sealed` or `browser`."
        for block in blocks(after)
        if block.language is not None and block.code and not marks(block) & _RUNNING
        if (block.language, block.code) not in old
    ]
