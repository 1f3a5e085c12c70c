import re

import pytest
from rich.segment import Segment
from rich.style import Style

from handrail.tui.render.theme import (
    ACCENT,
    DARK,
    LIGHT,
    MATCH,
    MUTED,
    PIXELS,
    RECEDE,
    SELECTED,
    Look,
)
from tests.support.board import busy_day
from tests.support.screen import at_board


def contrast(*shades):
    def luminance(shade):
        parts = [int(shade[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        red, green, blue = (
            p / 12.92 if p <= 0.04045 else ((p + 0.055) / 1.055) ** 2.4 for p in parts
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    dark, light = sorted(map(luminance, shades))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("palette", [DARK, LIGHT])
def test_every_ink_for_words_is_readable_also_when_selected(palette):
    inks = [palette.foreground, *(ink for n, ink in palette.inks.items() if n not in (0, 7))]
    for shade, _ in inks:
        assert contrast(shade, palette.background[0]) >= 4.5, shade
        assert contrast(shade, palette.tints[0][0]) >= 4, shade


@pytest.mark.parametrize(
    ("theme", "colours", "style", "expected"),
    [
        ("dark", "truecolor", MUTED + SELECTED, "#858da0 on #232834"),
        ("light", "truecolor", None, "#23272f on #fbfaf8"),
        ("dark", "256", MUTED, "color(245) on color(233)"),
        ("dark", "standard", MUTED + SELECTED, "bright_black"),
        ("dark", "standard", MATCH, "reverse"),
        ("dark", "standard", ACCENT, "bright_blue"),
        ("light", "standard", ACCENT, "blue"),
        ("dark", None, MUTED, "dim"),
        ("dark", "truecolor", Style.parse("#010203 on #040506"), "#010203 on #040506"),
    ],
)
def test_an_ink_fits_the_terminal(theme, colours, style, expected):
    [segment] = Look(theme, colours, False).apply([Segment("x", style)], None)
    assert str(segment.style) == expected


async def test_the_ascii_fallback_leaves_only_the_persons_own_letters(workspace, journal):
    card = journal.transact(busy_day)
    async with at_board(workspace, card, size=(160, 45)) as person:
        person.app.wear(Look("dark", None, ascii_only=True))
        await person.sees("> Pomodoro timer", "| Dark mode")
        for key, text in (
            ("1", "REFINE"),
            ("4", "Average"),
            ("6", "Check 5"),
            ("?", "Moving around"),
        ):
            await person.press(key)
            await person.sees(text)
            assert set(re.findall(r"[^\x00-\x7f]", person.text)) <= set("日本語")


@pytest.mark.parametrize(
    ("env", "wanted", "unwanted"),
    [
        ({"COLORTERM": "truecolor"}, rb"38;2;125;178;255", rb"38;5;"),
        ({"COLORTERM": None}, rb"38;5;111", rb"38;2;"),
        ({"NO_COLOR": "1"}, rb"\x1b\[1m", rb"\x1b\[(\d+;)*(3\d|4\d|9[0-7])(;\d+)*m"),
    ],
)
def test_a_real_terminal_gets_the_colours_that_it_has(handrail, endpoint, env, wanted, unwanted):
    terminal = handrail.terminal(env=env, size=(80, 24))
    terminal.shows("Backlog", "Nothing is on the board yet")
    assert re.search(wanted, terminal.raw)
    assert not re.search(unwanted, terminal.raw)


def test_behind_a_dialog_text_is_grey_and_a_picture_is_blank():
    row = [Segment("Round 1", ACCENT), Segment(PIXELS * 3, Style.parse("#ff0000 on #0000ff"))]
    assert RECEDE.apply(row, None) == [Segment("Round 1", MUTED), Segment("   ", MUTED)]
