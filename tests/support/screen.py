"""Runs widgets in the app's own look, reads what they show, and draws it as a picture."""

import asyncio
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from textual.events import Key
from textual.keys import _character_to_key

from handrail.tui.app import Handrail
from handrail.tui.base import BaseApp
from handrail.tui.render.theme import Look
from handrail.tui.runtime.session import Session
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
    return [[segment for strip in row if strip for segment in strip] for row in update.strips]


def shown(app):
    """The text on the screen, dialogs and messages included."""
    return "\n".join("".join(each.text for each in row).rstrip() for row in _rows(app))


def picture(app):
    """The screen as an SVG image."""
    return svg(_rows(app), app.size.width)


async def sees(app, *texts):
    """Wait until the screen shows every one of the texts."""
    try:
        await until(lambda: all(text in shown(app) for text in texts))
    except AssertionError:
        raise AssertionError(f"{texts} never showed on:\n{shown(app)}") from None


def save_png(app, path):
    """Draw the screen into a PNG file, to look at."""
    subprocess.run(["rsvg-convert", "-o", Path(path)], input=picture(app).encode(), check=True)


class Person:
    """Sits at a running app."""

    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def text(self):
        return shown(self.app)

    async def press(self, *keys):
        """All at once, as a terminal may deliver them. Returns when they are carried out."""
        for name in keys:
            character = name if len(name) == 1 else {"space": " "}.get(name)
            event = Key(_character_to_key(name) if len(name) == 1 else name, character)
            self.app.post_message(event.set_sender(self.app))
        done = asyncio.Event()
        if self.app.call_later(done.set):
            await until(lambda: done.is_set() or not self.app.is_running)

    async def send(self, text):
        await self.press(*text, "enter")

    async def sees(self, *texts):
        await sees(self.app, *texts)

    async def misses(self, text):
        await until(lambda: text not in self.text)


@asynccontextmanager
async def at_board(workspace, card=None, *, size=(120, 36), engine=False, label=""):
    """The whole app on a workspace. Without `engine`, the board stays as the test arranges it."""
    session = Session(workspace, label=label)
    if not engine:
        session.start_engine = lambda: None
    app = Handrail(session, card)
    app.look = Look("dark", "truecolor", ascii_only=False)
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            await until(lambda: app.begun)
            yield Person(pilot)
            # As a real run ends. `run_test` alone takes the screens away while keys still arrive.
            app.exit()
            await until(app._task.done)
    finally:
        session.close()
