"""Draws every picture in this folder again: `.venv/bin/python -m screenshots.regenerate`.

The app, the engine, git, the sandbox and the checks are real. The model is scripted: the build is
in long_build.py, and the tasks around it are below.
"""

import asyncio
import os
import tempfile
from pathlib import Path

from playwright.async_api import async_playwright

from handrail.core.base.text import write_text
from handrail.core.base.workspace import config_home, open_workspace
from handrail.core.board import commands
from handrail.core.journal.records import Outcome, Status
from handrail.core.reports.report import html_report, markdown_report
from handrail.core.sandbox.chromium import find_chromium
from screenshots import long_build
from tests.support.endpoint import StrictEndpoint, call, hold
from tests.support.git import init_repository
from tests.support.screen import at_board, picture
from tests.support.waiting import until

HERE = Path(__file__).parent

FILES = {
    "songs.py": "def songs(store):\n    return store.all()\n",
    "api.py": "LIMIT = None\n",
    "theme.css": ":root {\n  --paper: #fff;\n  --ink: #111;\n}\n",
}
DARK = """}

@media (prefers-color-scheme: dark) {
  :root {
    --paper: #14161b;
    --ink: #d5d9e2;
  }
}
"""

# For each task, its check and what its worker replies, turn by turn.
TASKS = {
    "Paginate the song list": (
        "grep -q page songs.py",
        [
            call(
                "write_file",
                path="songs.py",
                content="def songs(store, page=0):\n    return store.all()[page * 50 :][:50]\n",
            ),
            "Songs now come 50 to a page.",
        ],
    ),
    "Rate limit the API": (
        "grep -q 600 api.py",
        [call("edit_file", path="api.py", old="None", new="600"), "It allows 600 calls a minute."],
    ),
    "Dark mode": (
        "grep -q prefers-color-scheme theme.css",
        [
            call("edit_file", path="theme.css", old="}\n", new=DARK),
            "It follows the system's choice.",
        ],
    ),
    "Upgrade to Vite 7": (
        "",
        [call("run_bash", command="npm install --save-dev vite@7", network=True)],
    ),
    "Index the sample search": (
        "",
        [call("search_files", pattern="store.all"), hold("Every search reads the whole table.")],
    ),
}


def reply(request):
    if request.role == "worker":
        # The log that a worker is shown has the titles of the merged ones too.
        title = next(each for each in TASKS if f"<task>\n{each}" in request.text)
        return TASKS[title][1][request.turn]
    return long_build.reply(request)


class Shoot:
    def __init__(self, person):
        self.person = person
        self.session = person.app.session
        self.journal = self.session.journal

    async def task(self, title, status, **options):
        check = TASKS.get(title, ("",))[0]
        params = {"checks": [check] if check else []}
        card = await self.session.create("task", title, params=params, **options)
        await self.reaches(card, status)
        return card

    async def reaches(self, card, status):
        await until(lambda: self.journal.card(card.id).status is status, timeout=600)

    async def take(self, name, size, card, keys, *texts):
        person = self.person
        await person.pilot.resize_terminal(*size)
        person.app.board.select(card.id)
        await person.press(*keys)
        await person.sees(*texts)
        person.app.clear_notifications()
        await person.pilot.pause(1.5)  # The header counts tokens once a second.
        write_text(HERE / f"{name}.svg", picture(person.app))
        print(f"screenshots/{name}.svg")

    async def run(self):
        for title in ("Paginate the song list", "Rate limit the API"):
            card = await self.task(title, Status.REVIEW)
            self.person.app.board.select(card.id)
            await self.person.press("m", "m")
            await self.reaches(card, Status.DONE)
        dark = await self.task("Dark mode", Status.REVIEW)
        build = await self.session.create(
            "build", long_build.PROMPT, title="Loom, a groovebox", flags={"unattended": True}
        )
        self.journal.transact(commands.reject, self.session.actor, build.id, "It needs no package.")
        await until(long_build.MENDED.reached.is_set, timeout=600)
        vite = await self.task("Upgrade to Vite 7", Status.BLOCKED)
        await self.task("Index the sample search", Status.RUNNING)
        await self.task("Fix the login redirect", Status.READY)
        await self.task("Export songs as MIDI", Status.BACKLOG, after=[vite.id])
        await self.task("Translate the manual", Status.BACKLOG, queue=True)

        await self.take("board", (156, 42), build, "", "other five", "vite@7")
        await self.take("small", (80, 24), vite, "a", "y approve")
        await self.take("diff", (120, 36), dark, ["escape", "5", "enter"], "prefers-color-scheme")
        await self.take("light", (120, 36), build, ["escape", "3", "ctrl+t"], "Solo silences")
        await self.take(
            "new-card", (120, 36), build, ["ctrl+t", "1", "n", *"Sort by date in @song"], "songs.py"
        )
        self.journal.transact(
            commands.pause, self.session.actor, self.journal.cards(Status.READY)[0].id
        )
        self.journal.transact(commands.cancel, self.session.actor, vite.id)
        long_build.MENDED.release()
        await self.reaches(build, Status.REVIEW)
        assert self.journal.card(build.id).outcome is Outcome.PASSED
        await self.take("rounds", (80, 24), build, ["escape", "6", "enter", *"KK"], "3: Mixer")
        await self.take("summary", (122, 63), build, ["7", "z"], "What was asked")
        await self.take_report(self.journal.card(build.id))

    async def take_report(self, card):
        report = html_report(card.title, await markdown_report(self.journal, card))
        async with async_playwright() as playwright:
            chromium = find_chromium(self.session.settings)
            browser = await playwright.chromium.launch(executable_path=chromium)
            page = await browser.new_page(viewport={"width": 1040, "height": 800})
            await page.set_content(report)
            await page.screenshot(path=HERE / "report.png", full_page=True)
        print("screenshots/report.png")


async def main():
    with tempfile.TemporaryDirectory() as home, StrictEndpoint() as endpoint:
        own = [name for name in os.environ if name.startswith(("HANDRAIL_", "HARNESS_", "OPENAI_"))]
        for name in own:
            del os.environ[name]
        os.environ.update(endpoint.env, HOME=home, LOGNAME="you", HANDRAIL_HOME=f"{home}/.handrail")
        endpoint.script(reply)
        write_text(config_home() / "config.toml", "[board]\nmax_running = 2\n")
        workspace = open_workspace(init_repository(Path(home, "code/studio"), FILES))
        async with at_board(workspace, engine=True, label="scripted model") as person:
            await Shoot(person).run()


if __name__ == "__main__":
    asyncio.run(main())
