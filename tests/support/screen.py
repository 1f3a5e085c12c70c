"""Runs widgets in the app's own look, reads what they show, and draws it as a picture."""

import subprocess
from pathlib import Path

from handrail.tui.base import BaseApp
from handrail.tui.theme import Look
from handrail.tui.widgets.footer import KeyBar
from tests.support.svg import svg
from tests.support.waiting import until


class Host(BaseApp):
    """`async with Host(widget).run_test(size=(80, 24)) as pilot`, for one widget or screen."""

    def __init__(self, *widgets):
        super().__init__()
        self.look = Look("dark", "truecolor", ascii_only=False)
        self.widgets = widgets

    def compose(self):
        yield from self.widgets
        yield KeyBar()


def _rows(app):
    with app._context():
        update = app.screen._compositor.render_update(
            full=True, screen_stack=app._background_screens
        )
    return [[segment for strip in row for segment in strip] for row in update.strips]


def shown(app):
    """The text on the screen, dialogs and messages included."""
    return "\n".join("".join(each.text for each in row).rstrip() for row in _rows(app))


def picture(app):
    """The screen as an SVG image."""
    return svg(_rows(app), app.size.width)


async def sees(app, *texts):
    """Wait until the screen shows every one of the texts."""
    try:
        await until(lambda: all(text in shown(app) for text in texts), timeout=30)
    except AssertionError:
        raise AssertionError(f"{texts} never showed on:\n{shown(app)}") from None


def save_png(app, path):
    """Draw the screen into a PNG file, to look at."""
    subprocess.run(["rsvg-convert", "-o", Path(path)], input=picture(app).encode(), check=True)
