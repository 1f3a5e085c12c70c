"""Draws an image with half blocks, two pixels to a cell, which works through SSH and tmux."""

from functools import lru_cache
from itertools import groupby
from pathlib import Path

from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from handrail.tui.render.line import Line, line
from handrail.tui.render.theme import MUTED, PIXELS


@lru_cache(maxsize=8)
def picture(path: Path, columns: int, rows: int) -> list[Line]:
    """The image, as large as fits."""
    from PIL import Image

    try:
        with Image.open(path) as opened:
            image = opened.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        return [line((f"{path.name} cannot be shown.", MUTED))]
    image.thumbnail((max(1, columns), max(2, rows * 2)), Image.Resampling.LANCZOS)
    raw, stride = image.tobytes(), image.width * 3
    pixels = [
        [raw[start : start + 3] for start in range(top, top + stride, 3)]
        for top in range(0, len(raw), stride)
    ]
    return [
        [
            Segment(
                PIXELS * len(list(run)), Style.from_color(*(Color.from_rgb(*rgb) for rgb in pair))
            )
            for pair, run in groupby(zip(upper, lower, strict=True))
        ]
        for upper, lower in zip(pixels[::2], pixels[1::2], strict=False)
    ]
