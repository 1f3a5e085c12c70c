"""A line of the screen is a list of styled segments. These functions make and shape them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style

from handrail.core.base.text import plain
from handrail.tui.render.theme import FAINT, MUTED, PLAIN

Line = list[Segment]
Part = str | tuple[str, Style] | Line


def line(*parts: Part) -> Line:
    """Join text, `(text, ink)` pairs and lines. Text stays text: no markup, no escape sequence."""
    joined: Line = []
    for part in parts:
        if isinstance(part, list):
            joined += part
            continue
        text, style = (part, None) if isinstance(part, str) else part
        if not text.isprintable():
            text = plain(text).replace("\n", " ").expandtabs(4)
        if text:
            joined.append(Segment(text, style))
    return joined


def cells(segments: Line) -> int:
    return sum([len(text) if text.isascii() else cell_len(text) for text, _, _ in segments])


def text_of(segments: Line) -> str:
    return "".join(segment.text for segment in segments)


def under(style: Style, segments: Line) -> Line:
    """Lay a style, such as a background, under a line's own."""
    return [Segment(text, style + own if own else style) for text, own, _ in segments]


def marked(segments: Line, text: str, style: Style) -> Line:
    """Lay a style over every place that has the text, in either case."""
    places = re.finditer(re.escape(text), text_of(segments), re.I) if text else ()
    inside = {index for found in places for index in range(*found.span())}
    if not inside:
        return segments
    letters = ((letter, own or PLAIN) for text, own, _ in segments for letter in text)
    return list(
        Segment.simplify(
            Segment(letter, own + style if index in inside else own)
            for index, (letter, own) in enumerate(letters)
        )
    )


def cut(segments: Line, width: int) -> Line:
    """No wider than `width`, with an ellipsis where something is missing."""
    if cells(segments) <= width:
        return segments
    kept: Line = []
    room = width - 1
    for text, style, _ in segments:
        size = cell_len(text)
        if size > room:
            return [*kept, Segment(set_cell_size(text, room) + "…", style)] if width > 0 else []
        kept.append(Segment(text, style))
        room -= size
    return kept


def fit(segments: Line, width: int) -> Line:
    """Exactly `width` cells."""
    segments = cut(segments, width)
    missing = width - cells(segments)
    return [*segments, Segment(" " * missing)] if missing > 0 else segments


def spread(left: Line, right: Line, width: int) -> Line:
    """`left`, and `right` against the right edge. The left gives way."""
    return (
        fit(left, max(0, width - cells(right) - 1)) + line(" ", right)
        if right
        else fit(left, width)
    )


def join(separator: Part, parts: Iterable[Part]) -> Line:
    """The parts that are not empty, with the separator between them."""
    joined: Line = []
    for part in parts:
        if piece := line(part):
            joined += line(separator, piece) if joined else piece
    return joined


def dotted(*parts: Part) -> Line:
    return join((" · ", MUTED), parts)


def rule(title: Line, width: int, ink: Style = FAINT) -> Line:
    """A horizontal rule that carries a title."""
    start = cut(line(("─ ", ink), title, " "), width) if title else []
    return line(start, ("─" * (width - cells(start)), ink))


def wrap(segments: Line, width: int, first: Part = "", rest: Part | None = None) -> list[Line]:
    """Break a line between words. It starts with `first`; later lines with `rest`, or align."""
    lead = line(first)
    later = line(" " * cells(lead) if rest is None else rest)
    room = max(2, width - max(cells(lead), cells(later)))
    if cells(segments) <= room:
        return [lead + segments]
    ends = list(accumulate(len(segment.text) for segment in segments))
    lines: list[Line] = []
    for start, end in _breaks(text_of(segments), room):
        row = list(later if lines else lead)
        for at in range(bisect_right(ends, start), bisect_left(ends, end) + 1):
            text, style, _ = segments[at]
            offset = ends[at] - len(text)
            row.append(Segment(text[max(0, start - offset) : end - offset], style))
        lines.append(row)
    return lines or [lead]


def _breaks(text: str, room: int) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends. The spaces at a break belong to neither."""
    start = 0
    while start < len(text):
        fitting = text[start : start + room]
        if not fitting.isascii():
            fitting = chop_cells(text[start : start + 4 * room], room)[0]
        end = start + max(1, len(fitting))
        if end < len(text) and text[end] != " " and " " in fitting.lstrip(" "):
            end = start + fitting.rindex(" ")
        if kept := len(text[start:end].rstrip(" ")):
            yield start, start + kept
        start = end
        while start < len(text) and text[start] == " ":
            start += 1


def verbatim(text: str, width: int, ink: Style, lead: Line) -> list[Line]:
    """Text in which every space and line break counts. A line that only goes on is marked."""
    lines: list[Line] = []
    room = max(2, width - max(2, cells(lead)))
    for row in text.split("\n"):
        rest, start = text_of(line(row)), 0
        while not start or start < len(rest):
            fitting = next(iter(chop_cells(rest[start : start + 4 * room], room)), "")
            end = start + len(fitting)
            if end < len(rest) and " " in rest[start : end + 1].lstrip(" "):
                # The space goes on the next line, where it can be seen.
                fitting = rest[start : rest.rindex(" ", start, end + 1)].rstrip(" ")
            lines.append(line(("↳ ", MUTED) if start else lead, (fitting, ink)))
            start += max(1, len(fitting))
    return lines


def flow(parts: Iterable[Line], width: int) -> list[Line]:
    """Set parts side by side, each whole, on as many lines as it takes."""
    lines: list[Line] = []
    for part in parts:
        if lines and cells(lines[-1]) + 2 + cells(part) <= width:
            lines[-1] = line(lines[-1], "  ", part)
        else:
            lines.append(part)
    return lines


def paragraphs(
    text: str, width: int, ink: Style | None = None, first: Part = "", rest: Part | None = None
) -> list[Line]:
    """Plain text of many lines, wrapped."""
    later = " " * cells(line(first)) if rest is None else rest
    lines: list[Line] = []
    for row in plain(text).split("\n"):
        lines += wrap(line((row, ink) if ink else row), width, later if lines else first, later)
    return lines
