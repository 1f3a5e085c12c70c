"""The screen's colours, and the one filter that fits them to a terminal.

Widgets draw with the inks below and with Unicode glyphs, and know nothing of the terminal. An ink
is one of the sixteen named colours; `Look` turns it into the theme's shade on the way out, leaves
it to a 16-colour terminal or drops it, and swaps glyphs for ASCII where that is wanted.
"""

import os
import sys
from dataclasses import dataclass
from functools import lru_cache

from rich.color import Color, ColorType
from rich.segment import Segment
from rich.style import Style
from textual.filter import LineFilter

from handrail.core.base.text import visible

PLAIN = Style()
STRONG = Style(bold=True)
MUTED = Style(color="bright_black")
FAINT = Style(color="white")  # rules and tracks, never words
ACCENT = Style(color="blue")
GOOD = Style(color="green")
WARN = Style(color="yellow")
ALERT = Style(color="bright_red")  # between WARN and BAD
BAD = Style(color="red")
CODE = Style(color="cyan")
HEADING = Style(color="blue", bold=True)

# Backgrounds are tints, which few colours cannot give: let a glyph carry the meaning too.
SELECTED = Style(bgcolor="black")
ADDED = Style(bgcolor="green")
REMOVED = Style(bgcolor="red")
MATCH = Style(bgcolor="yellow")

SEVERITY = {"info": MUTED, "warning": WARN, "error": ALERT, "critical": BAD}

TONES = {"plain": PLAIN, "quiet": MUTED, "good": GOOD, "bad": BAD, "warn": WARN, "accent": ACCENT}

SPARKS = "▁▂▃▄▅▆▇█"
PIXELS = "▀"  # a cell of a picture: ink above, ground below

# Each stand-in is one cell wide, like its glyph, so that nothing moves.
_ASCII = str.maketrans(
    "✓✗●○◆▲▸▾›‹·•…−×→←↑↓↳─━│┃▌▏╭╮╰╯┌┐└┘├┤┬┴┼▀░“”’" + SPARKS,
    '+x*o*!>v><-*~-x><^v>-=||>|+++++++++++++#.""\'' + "_.:-=+*#",
)


@dataclass(frozen=True, eq=False)
class Palette:
    """Shades by ANSI colour number, each with its nearest good match among 256 colours."""

    foreground: tuple[str, int]
    background: tuple[str, int]
    inks: dict[int, tuple[str, int]]
    tints: dict[int, tuple[str, int]]


DARK = Palette(
    foreground=("#d5d9e2", 253),
    background=("#14161b", 233),
    inks={
        0: ("#14161b", 233),
        1: ("#f2727f", 204),
        2: ("#86cf8e", 114),
        3: ("#e8c170", 221),
        4: ("#7db2ff", 111),
        5: ("#c4a1f2", 183),
        6: ("#79cbd1", 116),
        7: ("#363c49", 238),
        8: ("#858da0", 245),
        9: ("#f59e5e", 215),
    },
    tints={
        0: ("#232834", 236),
        1: ("#3a2027", 52),
        2: ("#1b3024", 22),
        3: ("#5c4a1c", 58),
        4: ("#2b4470", 24),
    },
)

LIGHT = Palette(
    foreground=("#23272f", 235),
    background=("#fbfaf8", 231),
    inks={
        0: ("#fbfaf8", 231),
        1: ("#c4283c", 160),
        2: ("#1c7a37", 28),
        3: ("#8f6400", 136),
        4: ("#1f5fcf", 26),
        5: ("#7d43c4", 91),
        6: ("#0b727c", 30),
        7: ("#cfd1d6", 251),
        8: ("#666d7c", 242),
        9: ("#b9500a", 166),
    },
    tints={
        0: ("#e9ecf3", 254),
        1: ("#fde4e4", 224),
        2: ("#dff3e1", 194),
        3: ("#fbe7a1", 229),
        4: ("#c9dcfb", 153),
    },
)

PALETTES = {"dark": DARK, "light": LIGHT}

_FAINT_INK, _MUTED_INK = 7, 8
_NEEDED_TINTS = (3, 4)  # A match and a text selection have no glyph to fall back on.


class Look(LineFilter):
    """`colours` is Rich's name for what the terminal has; None means no colour at all."""

    def __init__(self, theme: str, colours: str | None, ascii_only: bool) -> None:
        super().__init__()
        self.theme = theme
        self.colours = colours
        self.ascii_only = ascii_only
        self._restyle = lru_cache(4096)(self._styled)

    def apply(self, segments: list[Segment], background: object) -> list[Segment]:
        restyled = (
            Segment(self._safe(text), self._restyle(style or PLAIN)) for text, style, _ in segments
        )
        return list(Segment.simplify(restyled))

    def _safe(self, text: str) -> str:
        # Our own lines are clean already. This is for what Textual's widgets are given.
        text = text if text.isprintable() else visible(text)
        return text.translate(_ASCII) if self.ascii_only else text

    def _styled(self, style: Style) -> Style:
        ink, tint = style.color, style.bgcolor
        if self.colours in ("truecolor", "256"):
            palette = PALETTES[self.theme]
            return style.without_color + Style.from_color(
                self._shade(ink, palette.inks, palette.foreground),
                self._shade(tint, palette.tints, palette.background),
            )
        bare = style.without_color
        if _number(tint) in _NEEDED_TINTS:
            return bare + Style(reverse=True)
        if self.colours is None:
            return bare + Style(dim=True) if _number(ink) in (_FAINT_INK, _MUTED_INK) else bare
        if _number(ink) == _FAINT_INK:
            ink = MUTED.color
        elif ink == ACCENT.color and self.theme == "dark":
            ink = Color.parse("bright_blue")  # The plain one is hard to read on black.
        return bare + Style.from_color(ink, tint if _number(tint) is None else None)

    def _shade(
        self, colour: Color | None, shades: dict[int, tuple[str, int]], default: tuple[str, int]
    ) -> Color:
        number = _number(colour)
        if colour is not None and number is None and not colour.is_default:
            return colour  # A picture's own.
        exact, nearest = (
            shades.get(number, shades.get(number - 8, default)) if number is not None else default
        )
        return Color.parse(exact) if self.colours == "truecolor" else Color.from_ansi(nearest)


class Recede(LineFilter):
    """Greys what lies behind a dialog. A picture goes, since in one colour it is only stripes."""

    def apply(self, segments: list[Segment], background: object) -> list[Segment]:
        return [
            Segment(
                text.replace(PIXELS, " "), FAINT if style and style.color == FAINT.color else MUTED
            )
            for text, style, _ in segments
        ]


RECEDE = Recede()


def _number(colour: Color | None) -> int | None:
    return colour.number if colour and colour.type is ColorType.STANDARD else None


def terminal_look(theme: str, colours: str | None, ascii_only: bool | None) -> Look:
    """The look for this terminal. Unless `ascii_only` decides, its encoding and kind do."""
    if ascii_only is None:
        encoding = (getattr(sys.__stdout__, "encoding", None) or "utf-8").lower()
        ascii_only = "utf" not in encoding or os.environ.get("TERM") in ("linux", "vt100", "vt220")
    return Look(theme, None if os.environ.get("NO_COLOR") else colours, ascii_only)
