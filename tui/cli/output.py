"""Standard output and error. Nothing printed can carry an escape sequence or a key."""

import errno
import json
import os
import sys
from collections.abc import Sequence
from typing import Literal, TextIO
from unicodedata import east_asian_width

from handrail.core.base.redaction import redact
from handrail.core.base.text import plain

_COLOURS = {"quiet": "2", "good": "32", "bad": "31", "warn": "33", "accent": "36", "strong": "1"}
_ASCII = str.maketrans(dict(zip("✓✗▸●·│−…", "+x>*.|-~", strict=True)))


class Output:
    """Writing never raises: when the reader goes away, `gone` says so and the work goes on."""

    def __init__(self, name: Literal["stdout", "stderr"]) -> None:
        self._name = name
        self.used = False
        self.gone = False
        self.error: OSError | None = None  # if it was not just that nobody reads any more

    @property
    def is_terminal(self) -> bool:
        return self._file is not None and self._file.isatty()

    @property
    def width(self) -> int:
        """Of the terminal, or 0 where there is none."""
        try:
            return os.get_terminal_size(self._file.fileno()).columns if self._file else 0
        except (OSError, ValueError):
            return 0

    @property
    def _file(self) -> TextIO | None:
        file: TextIO | None = getattr(sys, self._name)
        return file

    def line(self, text: str = "", tone: str = "plain", *, exact: bool = False) -> None:
        self.write(text, tone, exact=exact)
        self._send("\n")

    def write(self, text: str, tone: str = "plain", *, exact: bool = False) -> None:
        """`exact` is for the text of the person's files, in which no key is redacted."""
        text = plain(text if exact else redact(text))
        if text and tone in _COLOURS and self._coloured():
            text = f"\x1b[{_COLOURS[tone]}m{text}\x1b[0m"
        self._send(text)

    def json(self, value: object, *, exact: bool = False) -> None:
        # In ASCII, so that it is the same in any locale and holds no control character.
        self._send(json.dumps(value if exact else redact(value), indent=2, default=str) + "\n")

    def _coloured(self) -> bool:
        unwanted = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        return self.is_terminal and not unwanted

    def _send(self, text: str) -> None:
        self.used = True
        if (file := self._file) is None:
            return
        if not file.encoding.lower().startswith("utf"):
            text = text.translate(_ASCII).encode(file.encoding, "replace").decode(file.encoding)
        try:
            file.write(text)
            file.flush()
        except OSError as error:
            self.gone = True
            if error.errno not in (errno.EPIPE, errno.EIO):
                self.error = error
            discard(file.fileno())


def discard(descriptor: int) -> None:
    """Send what is written there from now on nowhere, and what is still buffered too."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, descriptor)
    os.close(nowhere)


def cells(text: str) -> int:
    """How many columns a text takes, near enough for breaking lines."""
    wide = 0 if text.isascii() else sum(east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows as aligned columns. Put free text in the last one."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


stdout = Output("stdout")
stderr = Output("stderr")
