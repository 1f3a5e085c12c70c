"""Draws a screen as an SVG that needs no web font, and whose rules join up in any font."""

import re
from html import escape

from rich.cells import cell_len

WIDTH, HEIGHT, MARGIN = 9, 20, 14
FONTS = "'Fira Code','JetBrains Mono','SF Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace"

ACROSS, DOWN = (0, 9.5, 9, 1), (4, 0, 1, 20)
LEFT, RIGHT, ABOVE, BELOW = (0, 9.5, 5, 1), (4, 9.5, 5, 1), (4, 0, 1, 10), (4, 10, 1, 10)
SHAPES = {
    "─": [ACROSS],
    "━": [(0, 9, 9, 2)],
    "│": [DOWN],
    "┃": [(3.5, 0, 2, 20)],
    "▌": [(0, 0, 4, 20)],
    "▀": [(0, 0, 9, 10)],
    "┬": [ACROSS, BELOW],
    "╭": [RIGHT, BELOW],
    "╮": [LEFT, BELOW],
    "╰": [RIGHT, ABOVE],
    "╯": [LEFT, ABOVE],
}
RUN = re.compile(r"─+|━+|[!-~]+(?: [!-~]+)*|\S")


def svg(rows, columns):
    """`rows` are lists of segments whose styles have both colours."""
    ground = rows[0][0].style.bgcolor.get_truecolor().hex
    under, over = [], []
    for number, row in enumerate(rows):
        x, y = 0, number * HEIGHT
        for text, style, _ in row:
            ink, tint = style.color.get_truecolor().hex, style.bgcolor.get_truecolor().hex
            if style.reverse:
                ink, tint = tint, ink
            if tint != ground:
                under.append(_box(x, y, cell_len(text) * WIDTH, HEIGHT, tint))
            for run in RUN.finditer(text):
                over += _run(run[0], x + cell_len(text[: run.start()]) * WIDTH, y, ink, style)
            x += cell_len(text) * WIDTH
    width, height = columns * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" height="{height}">',
            f'<rect width="{width}" height="{height}" rx="10" fill="{ground}"/>',
            f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}" font-size="14.6" '
            'style="font-variant-ligatures:none">',
            *under,
            *over,
            "</g></svg>\n",
        ]
    )


def _run(text, x, y, ink, style):
    if shapes := SHAPES.get(text[0]):
        return [_box(x + dx, y + dy, w * len(text), h, ink) for dx, dy, w, h in shapes]
    looks = {
        ' font-weight="bold"': style.bold,
        ' font-style="italic"': style.italic,
        ' text-decoration="underline"': style.underline,
        ' opacity=".6"': style.dim,
    }
    attributes = "".join(look for look, wanted in looks.items() if wanted)
    return [
        f'<text x="{x}" y="{y + 15}" textLength="{cell_len(text) * WIDTH}" fill="{ink}"'
        f"{attributes}>{escape(text)}</text>"
    ]


def _box(x, y, width, height, fill):
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>'
