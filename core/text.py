"""Text as it crosses the program's edges: read from files, written to them, shown on a terminal."""

import codecs
import os
import re
import unicodedata
from pathlib import Path

from handrail.core.errors import HandrailError

FILE_LIMIT = 1024 * 1024

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links, clipboard
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_text(path: Path, limit: int = FILE_LIMIT) -> str:
    """Read a file that a person saved: UTF-8, or UTF-16 with its mark, and any line ending."""
    try:
        if path.exists() and not path.is_file():
            raise HandrailError(f"{path} is not a regular file. Name a text file.")
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise HandrailError(f"{path}: {error.strerror}. Check the path and its mode.") from error
    if len(raw) > limit:
        raise HandrailError(f"{path} is over the limit of {limit // 1024:,} KiB. Shorten it.")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise HandrailError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
