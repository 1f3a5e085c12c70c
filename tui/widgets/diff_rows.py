"""A diff laid out as lines of the screen. A line is highlighted and drawn only when it is read."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import overload

from rich.cells import cell_len, chop_cells
from rich.segment import Segment

from handrail.core.base.text import count, visible
from handrail.core.board.line_comments import LineComment
from handrail.core.git.patch import FilePatch, Row
from handrail.tui.render.line import Line, cut, fit, line, paragraphs, rule, under
from handrail.tui.render.markup import highlight
from handrail.tui.render.theme import ACCENT, ADDED, BAD, GOOD, MUTED, REMOVED, STRONG, WARN

LINE_LIMIT = 2_000  # characters shown of one line
BLOCK = 200  # rows highlighted together

_STATUS = {"A": ("new", GOOD), "D": ("deleted", BAD), "R": ("renamed", MUTED), "T": ("type", WARN)}


@dataclass(frozen=True, slots=True)
class Spot:
    """What a line of the screen belongs to: a file, and perhaps one of its rows."""

    file: int
    row: int | None = None
    part: int = 0  # of a row that wraps
    drawn: Line | None = None
    listed: bool = False  # in the list of files at the top


class Patch:
    """The files of a diff, with their highlighting."""

    def __init__(self, files: list[FilePatch]) -> None:
        self.files = files
        self.texts = [_texts(file.rows) for file in files]
        self._block = lru_cache(32)(self._highlight)

    def code(self, file: int, row: int) -> Line:
        return self._block(file, row // BLOCK)[row]

    def comment_at(self, spot: Spot) -> LineComment:
        """A comment with no text yet, on a spot's line or else on its file."""
        file = self.files[spot.file]
        row = None if spot.row is None else file.rows[spot.row]
        if row is None or row.mark in "@!":
            return LineComment(file.change.path, 0, False, "", "")
        return LineComment(file.change.path, row.number, row.mark == "-", row.text[:500], "")

    def _highlight(self, file: int, block: int) -> dict[int, Line]:
        """Each side of a hunk by itself, so that a string that one opens does not run on."""
        rows, texts, path = self.files[file].rows, self.texts[file], self.files[file].change.path
        hunks: list[list[int]] = [[]]
        for at in range(block * BLOCK, min(len(rows), (block + 1) * BLOCK)):
            if rows[at].mark == "@":
                hunks.append([])
            hunks[-1].append(at)
        coloured: dict[int, Line] = {}
        for hunk in hunks:
            for marks in (" -", " +"):
                side = [at for at in hunk if rows[at].mark in marks]
                lines = highlight("\n".join(texts[at] for at in side), path.rpartition("/")[2])
                coloured |= {at: line(texts[at]) for at in side} | dict(
                    zip(side, lines, strict=False)
                )
        return coloured


class DiffRows(Sequence[Line]):
    """The list of files, then each file. `stops` and `starts` are the lines of hunks and files."""

    def __init__(self, patch: Patch, comments: Sequence[LineComment], width: int) -> None:
        self.spots: list[Spot] = []
        self.starts: list[int] = []
        self.stops: list[int] = []
        self._patch = patch
        self._width = width
        self._comments = {comment.anchor: comment for comment in comments}
        self._commented = {comment.path for comment in comments}
        last = max((row.number for file in patch.files for row in file.rows[-2:]), default=0)
        self._digits = max(3, len(str(last)))
        self._room = max(8, width - self._digits - 3)
        if len(patch.files) > 1:
            self.spots += [Spot(number, listed=True) for number in range(len(patch.files))]
        for number in range(len(patch.files)):
            self._add_file(number)

    def __len__(self) -> int:
        return len(self.spots)

    @overload
    def __getitem__(self, index: int) -> Line: ...
    @overload
    def __getitem__(self, index: slice) -> list[Line]: ...
    def __getitem__(self, index: int | slice) -> Line | list[Line]:
        if isinstance(index, slice):
            return [self[each] for each in range(*index.indices(len(self)))]
        spot = self.spots[index]
        if spot.drawn is not None:
            return spot.drawn
        file = self._patch.files[spot.file]
        if spot.listed:
            marked = (" ◆", WARN) if file.change.path in self._commented else ""
            return cut(line(file_line(file), marked), self._width)
        if spot.row is None:
            return rule(file_line(file), self._width)
        return self._row(spot.file, spot.row, spot.part)

    def after(self, lines: list[int], index: int, step: int) -> int:
        """The next of these lines in a direction, or `index` if there is none."""
        at = bisect_right(lines, index) if step > 0 else bisect_right(lines, index - 1) - 1
        return lines[at] if 0 <= at < len(lines) else index

    def _add_file(self, number: int) -> None:
        file, spots = self._patch.files[number], self.spots
        if spots:
            spots.append(Spot(number, drawn=[]))
        self.starts.append(len(spots))
        spots.append(Spot(number))
        commented = file.change.path in self._commented
        if commented:
            self._add_comment(spots[-1])
        for at, (row, text) in enumerate(zip(file.rows, self._patch.texts[number], strict=True)):
            if row.mark == "@":
                self.stops.append(len(spots))
                if row.number <= 1 and at == 0:
                    continue  # Nothing is left out above it.
            is_code = row.mark not in "@!"
            wraps = is_code and 2 * len(text) > self._room
            parts = len(chop_cells(text, self._room)) if wraps else 1
            spots += [Spot(number, at, part) for part in range(parts)]
            if commented and is_code:
                self._add_comment(spots[-1])

    def _add_comment(self, spot: Spot) -> None:
        if comment := self._comments.get(self._patch.comment_at(spot).anchor):
            lead = (f"{'':{self._digits}} ◆ ", WARN)
            for drawn in paragraphs(comment.text, self._width, WARN, lead):
                self.spots.append(Spot(spot.file, spot.row, drawn=drawn))

    def _row(self, file: int, at: int, part: int) -> Line:
        row, text = self._patch.files[file].rows[at], self._patch.texts[file][at]
        if row.mark in "@!":
            lead = "·" * self._digits if row.mark == "@" else " " * self._digits
            return cut(line((lead, ACCENT), (f"   {text}", MUTED)), self._width)
        code = self._patch.code(file, at)
        if cell_len(text) > self._room:
            ends = accumulate(map(cell_len, chop_cells(text, self._room)))
            code = list(Segment.divide(code, ends))[part]
        number = (f"{'↳' if part else row.number:>{self._digits}} ", MUTED)
        if row.mark == " ":
            return line(number, "  ", code)
        mark, tint = (("+ ", GOOD), ADDED) if row.mark == "+" else (("− ", BAD), REMOVED)
        return line(number, under(tint, line(mark, fit(code, self._room))))


def file_line(file: FilePatch) -> Line:
    change = file.change
    name = f"{change.was} → {change.path}" if change.was else change.path
    word, ink = _STATUS.get(change.status, ("", MUTED))
    shown = (visible(name), STRONG)
    return line(shown, sizes(change.added, change.removed), (f"  {word}" if word else "", ink))


def sizes(added: int, removed: int) -> Line:
    return line(
        (f"  +{added:,}" if added else "", GOOD), (f"  −{removed:,}" if removed else "", BAD)
    )


def _texts(rows: list[Row]) -> list[str]:
    """Nothing in a line may hide from the reviewer. Only a file's usual line ending does."""
    windows = all(row.text.endswith("\r") for row in rows if row.mark in " +-")
    return [_shown(row.text.removesuffix("\r") if windows else row.text) for row in rows]


def _shown(text: str) -> str:
    if len(text) > LINE_LIMIT:
        text = f"{text[:LINE_LIMIT]}… ({count(len(text) - LINE_LIMIT, 'more character')})"
    return text if text.isprintable() else visible(text).expandtabs(4)
