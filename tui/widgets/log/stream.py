"""Text that is still arriving. Only its end is kept, and only what is new is laid out."""

import re
from dataclasses import dataclass, field
from itertools import cycle

from handrail.tui.render.line import Line, line, wrap
from handrail.tui.render.theme import CODE, FAINT, PLAIN, STRONG

KEPT_CHARACTERS = 20_000
KEPT_LINES = 500
LINE_CHARACTERS = 2_000  # A longer line is broken here, so that its start can be left alone.

_EMPHASIS = re.compile(r"\*\*([^*]+)\*\*|`([^`]+)`")


@dataclass
class Stream:
    text: str = ""
    start: str = ""
    size: int = 0
    last: int = 0  # the newest chunk
    _width: int = 0
    _laid: int = 0  # how much of `text` is in `_lines`
    _lines: list[Line] = field(default_factory=list)
    _fenced: bool = False

    def add(self, text: str) -> None:
        self.text += text
        self.start = self.start or text[:64]
        self.size += len(text)
        if (dropped := len(self.text) - KEPT_CHARACTERS) > KEPT_CHARACTERS:
            self.text, self._laid = self.text[dropped:], max(0, self._laid - dropped)

    def lines(self, width: int) -> list[Line]:
        """As a reply in progress. It is not parsed as Markdown until it is whole."""
        if width != self._width:
            self._width, self._laid, self._lines, self._fenced = width, 0, [], False
        while True:
            row, newline, _ = self.text[self._laid : self._laid + LINE_CHARACTERS].partition("\n")
            if not newline and len(row) < LINE_CHARACTERS:
                break
            self._laid += len(row + newline)
            if row.lstrip().startswith("```"):
                self._fenced = not self._fenced
            elif row.strip() or self._lines:
                self._lines += self._row(row)
        if len(self._lines) > 2 * KEPT_LINES:
            del self._lines[:-KEPT_LINES]
        return self._lines + self._row(row) if row.strip() else self._lines

    def _row(self, row: str) -> list[Line]:
        if self._fenced:
            return wrap(line((row, CODE)), self._width, ("│ ", FAINT), ("│ ", FAINT))
        if row.startswith("#"):
            return wrap(line((row.lstrip("# "), STRONG)), self._width)
        parts = zip(_EMPHASIS.split(row), cycle((PLAIN, STRONG, CODE)))
        return wrap(line(*((text, ink) for text, ink in parts if text)), self._width)
