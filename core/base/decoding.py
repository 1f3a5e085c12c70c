"""Where a file's bytes become text. The search in the sandbox loads this file by itself."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from typing import BinaryIO

# Latin-1 has a character for every byte, so any file can be written back as it was.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_MARKED = {
    BOM_UTF8[:2]: ("utf_8", BOM_UTF8),
    BOM_UTF16_LE: ("utf_16_le", BOM_UTF16_LE),
    BOM_UTF16_BE: ("utf_16_be", BOM_UTF16_BE),
}


def decode(raw: bytes) -> tuple[str, str, bytes]:
    """The text, and the encoding and byte order mark with which it gives `raw` again."""
    from charset_normalizer import from_bytes

    # With next to no sample, the first that fits is taken. Judging by its looks, the library
    # takes UTF-8 with many symbols, such as source code, for Windows-1252.
    found = from_bytes(
        raw,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )[0]
    encoding, mark = _MARKED[raw[:2]] if found.bom else (found.encoding, b"")
    return str(found), encoding, mark


def read_about(file: BinaryIO, size: int) -> bytes:
    """An even number of bytes, and as many more as it takes to end between two characters."""
    part = bytearray(file.read(size))
    while len(part) < 2 * size and not (pair := file.read(2)).isascii():
        part += pair
    return bytes(part)


def is_binary(text: str) -> bool:
    return "\0" in text[:8_000]  # as git decides
