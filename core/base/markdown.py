"""As much of Markdown as the engine reads: lines, and fenced blocks taken whole."""

import re
from textwrap import dedent

from handrail.core.base.record import record
from handrail.core.base.text import plain_spaces

_OPENER = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}|~{3,})\s*([^`]*)$")
_WRAPPED = re.compile(
    r"[^`#]{0,300}?^(`{3,})(?:markdown|md)[ \t]*\n(.*)\n\1[^`#]{0,300}", re.I | re.S | re.M
)


@record
class Block:
    """One line, or one fenced block."""

    source: str
    language: str | None = None  # None for a line; in lower case
    code: str = ""
    closed: bool = True


def blocks(text: str) -> list[Block]:
    found = []
    lines = iter(text.split("\n"))
    for line in lines:
        opener = _OPENER.match(line)
        if not opener:
            found.append(Block(line))
            continue
        fence, body, closer = opener[1], [], []
        for inner in lines:
            if inner.strip().startswith(fence) and not inner.strip().strip(fence[0]):
                closer.append(inner)
                break
            body.append(inner)
        source = "\n".join([line, *body, *closer])
        found.append(Block(source, opener[2].strip().lower(), _code(body), bool(closer)))
    return found


def _code(lines: list[str]) -> str:
    """Without the spaces that nobody sees, but that break a shell's `\\` and here-documents."""
    code = "\n".join(line.rstrip() for line in lines)
    # Beside ordinary spaces, a non-breaking one within a line may be what a check looks for.
    code = re.sub(r"(?m)^[^\S\n]+", lambda indent: plain_spaces(indent[0]), code)
    pasted = not re.search(r"\S ", code)
    return dedent(plain_spaces(code) if pasted else code).strip("\n")


def unwrap(text: str) -> str:
    """Take off the fence that models like to put around a document, and the talk outside it."""
    wrapped = _WRAPPED.fullmatch(text.strip())
    return wrapped[2] if wrapped else text


def plain_lines(text: str) -> list[str]:
    """The lines without their emphasis, each cut at a length that patterns can afford."""
    return [without_emphasis(plain_spaces(line[:500])) for line in text.splitlines()]


def without_emphasis(line: str) -> str:
    return re.sub(r"\*+|`+|(?<!\w)_+|(?<!_)_+(?!\w)", "", line).strip()


def fenced(text: str, language: str = "") -> str:
    """A block that `text` cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
