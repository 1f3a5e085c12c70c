"""A window of the log laid out as rows, with a margin that says when, on which card and who."""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

from handrail.tui.render.line import Line, fit, line
from handrail.tui.render.theme import ACCENT, FAINT, MUTED, STRONG
from handrail.tui.widgets.log.entries import Entry, Speaker
from handrail.tui.widgets.log.window import Window

TIME_CELLS, TITLE_CELLS, ROLE_CELLS = 7, 18, 11
ROOM_FOR_TIME = 100


class RowOrigin(NamedTuple):
    """Where a row comes from. One that is still streaming has no entry."""

    entry: Entry | None
    number: int
    speaker: Speaker


class Sheet:
    def __init__(self, window: Window, width: int, all_open: bool) -> None:
        self.rows: list[Line] = []
        # Made afresh for every streamed chunk, so it keeps nothing for each row but the row.
        self._starts: list[int] = []
        self._parts: list[tuple[Entry | None, Speaker]] = []
        self._window = window
        self._timed = width >= ROOM_FOR_TIME
        self._titled = window.log.card is None
        room = max(10, width - ROLE_CELLS - TITLE_CELLS * self._titled - TIME_CELLS * self._timed)
        for entry in window.entries:
            self._add(entry, entry.speaker, entry.lines(room, all_open))
        if window.at_end:
            for speaker, lines in window.live.lines(room):
                self._add(None, speaker, lines)

    def source(self, row: int) -> RowOrigin | None:
        return self._source(row) if 0 <= row < len(self.rows) else None

    def rows_of(self, entry: Entry) -> range:
        spans = pairwise([*self._starts, len(self.rows)])
        parts = zip(self._parts, spans, strict=True)
        return next((range(*span) for (each, _), span in parts if each is entry), range(0))

    def margin(self, row: int, top: int) -> Line:
        """Each part shows only where it changes, and on the top row. A blank row has none."""
        if not self.rows[row]:
            return []
        above = next((at for at in range(row - 1, top - 1, -1) if self.rows[at]), None)
        source, before = self._source(row), None if above is None else self._source(above)
        speaker, parts = source.speaker, []
        if self._timed:
            clock = _clock(source) if not before or _clock(before) != _clock(source) else ""
            parts += fit(line((clock, MUTED)), TIME_CELLS)
        if self._titled:
            same = before and before.speaker.card == speaker.card
            title = "" if same else self._window.title(speaker.card)
            parts += line(fit(line((title, ACCENT)), TITLE_CELLS - 2), "  ")
        named = speaker.agent and not (before and before.speaker == speaker)
        role = fit(line((speaker.role if named else "", STRONG)), ROLE_CELLS - 1)
        return line(parts, role, " ", ("│ " * speaker.depth, FAINT))

    def _add(self, entry: Entry | None, speaker: Speaker, lines: list[Line]) -> None:
        self._starts.append(len(self.rows))
        self._parts.append((entry, speaker))
        self.rows += lines

    def _source(self, row: int) -> RowOrigin:
        part = bisect_right(self._starts, row) - 1
        entry, speaker = self._parts[part]
        return RowOrigin(entry, row - self._starts[part], speaker)


def _clock(source: RowOrigin) -> str:
    return source.entry.clock if source.entry else ""
