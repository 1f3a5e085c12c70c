"""Text as it crosses the program's edges: read from files, written to them, shown on a terminal."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from handrail.core.base.decoding import decode
from handrail.core.base.errors import HandrailError, os_errors

FILE_LIMIT = 1024 * 1024

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, clipboard
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_NON_BREAKING = "\u00a0\u2007\u202f"


def read_text(path: Path, limit: int = FILE_LIMIT) -> str:
    """Read a file that a person saved: UTF-8, marked UTF-16 or Windows-1252, any line ending."""
    with os_errors(path, "Check the path and its mode."):
        if path.exists() and not path.is_file():
            raise HandrailError(f"{path} is not a regular file. Name a text file.")
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    if len(raw) > limit:
        raise HandrailError(f"{path} is over the limit of {limit // 1024:,} KiB. Shorten it.")
    text, encoding, _ = decode(raw)
    text = unix_text(text)
    # A NUL is UTF-16 that PowerShell appended. Whole words of accents are another code page.
    unread = r"\0" if encoding.startswith("utf") else r"\0|[^\0-\x7f\xa0]{4}|[\x80-\x9f]"
    if fault := re.search(unread, text):
        line = text.count("\n", 0, fault.start()) + 1
        raise HandrailError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.")
    return text


def text_or_nothing(path: Path, limit: int = FILE_LIMIT) -> str:
    """For a file that need not be there, or be readable."""
    try:
        return read_text(path, limit)
    except HandrailError:
        return ""


def unix_text(text: str) -> str:
    """With one kind of line ending and no byte order mark, which joining files leaves midway."""
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def plain_spaces(text: str) -> str:
    """With ordinary spaces for the non-breaking ones, which come with text from a web page."""
    for space in _NON_BREAKING:
        text = text.replace(space, " ")
    return text


def any_case(path: Path) -> Path:
    """The file of that name in any letter case, or the path as it is if there is none."""
    if not os.path.lexists(path):
        with suppress(OSError):
            for name in sorted(os.listdir(path.parent)):  # noqa: PTH208
                if name.lower() == path.name.lower():
                    return path.with_name(name)
    return path


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    """Replace a file in one move, so that a crash or a full disk leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(storable(text).encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def storable(text: str) -> str:
    """Replace lone surrogates, which JSON and argv can carry but UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def visible(text: str) -> str:
    """Show every control character but tab and newline as a symbol, so that nothing hides."""
    return _CONTROL.sub(_picture, text)


def plain(text: str) -> str:
    """A program's output, safe for a terminal: colours dropped, other controls made visible."""
    return visible(_ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n"))


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"\\u{code:04x}"


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail of a long text, and say how much is missing between them."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 2], text[len(text) - limit // 2 :]
    return f"{head}\n[... {len(text) - len(head) - len(tail):,} characters left out ...]\n{tail}"


def headline(text: str, limit: int = 80) -> str:
    """The first line that says something, no longer than `limit`."""
    line = " ".join(text.lstrip().partition("\n")[0][: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def slug(text: str, limit: int = 40) -> str:
    """Lower-case ASCII words joined by hyphens, for folders and branches. May be empty."""
    letters = unicodedata.normalize("NFKD", text[:500]).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:limit].rstrip("-")


def count(number: int, noun: str) -> str:
    """`1 check`, `2 checks`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
