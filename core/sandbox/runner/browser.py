"""Chromium on a page of the project: takes steps until one fails, and reports what it saw.

A check is one `visit`. An agent's browser is `stay`, which lasts for as long as it is talked to.
"""

import asyncio
import base64
import json
import socket
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import (
    Browser,
    ConsoleMessage,
    Dialog,
    Error,
    Page,
    Playwright,
    Request,
    Response,
    async_playwright,
)

from .static import Server
from .steps import Step, Steps, Stuck
from .targets import Failed

LISTED = 20
LONGEST_LINE = 500
TEXT_CHARACTERS = 20_000
CONTROLS = 50
LOOKING_SECONDS = 15.0
REQUEST_BYTES = 1 << 24

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    # Also where there is no sandbox, a page reaches this machine and no other.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, "
    "EXCLUDE 127.0.0.1, EXCLUDE ::1",
]
_CONTROLS = Path(__file__).with_name("controls.js").read_text("utf-8")


class Watcher:
    """What a page complains of."""

    def __init__(self, page: Page) -> None:
        self.errors: list[str] = []
        self.failed: list[str] = []
        self.offline: list[str] = []  # The sandbox's doing, not the page's.
        self.dialogs: list[str] = []
        page.on("console", self._console)
        page.on("pageerror", self._uncaught)
        page.on("requestfailed", lambda request: self._request(request, request.failure or ""))
        page.on("response", self._response)
        page.on("dialog", self._dialog)

    def take(self) -> dict[str, list[str]]:
        """What it has noted since it was last asked."""
        noted = dict(vars(self))
        self.errors, self.failed, self.offline, self.dialogs = [], [], [], []
        return noted

    def _console(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            _note(self.errors, message.text)

    def _uncaught(self, error: Error) -> None:
        _note(self.errors, f"Uncaught {error.name or 'error'}: {error.message}")

    def _response(self, response: Response) -> None:
        if response.status >= 400:
            self._request(response.request, f"HTTP {response.status}")

    def _request(self, request: Request, why: str) -> None:
        address = urlsplit(request.url)
        if "ERR_NAME_NOT_RESOLVED" in why or "ERR_INTERNET_DISCONNECTED" in why:
            _note(self.offline, request.url)
        elif address.path != "/favicon.ico" and "ERR_ABORTED" not in why:
            _note(self.failed, f"{request.method} {request.url}: {why}")

    async def _dialog(self, dialog: Dialog) -> None:
        _note(self.dialogs, f"{dialog.type}: {dialog.message}")
        with suppress(Error):
            await dialog.accept(dialog.default_value)


class Tab:
    """A page in a profile of its own."""

    def __init__(self, page: Page, files: str, patience: float, root: Path) -> None:
        self.page = page
        self.watcher = watcher = Watcher(page)
        self.steps = Steps(page, files, patience, lambda: watcher.errors + watcher.failed, root)
        self._crashed = False
        self._downloads = 0  # that have been reported
        page.on("crash", self._crash)

    async def take(self, steps: list[Step], *, picture: bool) -> dict[str, Any]:
        """A failure always ends with a screenshot. With `picture`, so do steps that took none."""
        report: dict[str, Any] = {"said": [], "failure": "", "lost": False}
        taker, began = self.steps, time.time()
        try:
            for step in steps:
                report["said"].append(await taker.take(step))
        except Failed as failure:
            report |= {"failure": str(failure), "lost": isinstance(failure, Stuck)}
        if not report["lost"] and (picture or report["failure"]):
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(LOOKING_SECONDS):
                    if report["failure"] or not taker.pictures:
                        taker.pictures.append(await taker.picture())
                    report |= await _describe(self.page)
                    if (heard := await taker.ear.heard(began, pitched=True)).states:
                        report["sound"] = str(heard)
        saved, self._downloads = (
            taker.transfers.saved[self._downloads :],
            len(taker.transfers.saved),
        )
        pictures, taker.pictures = taker.pictures, []
        return (
            report
            | self.watcher.take()
            | {
                "lost": report["lost"] or self._crashed or self.page.is_closed(),
                "held": taker.pointer.held,
                "downloads": [
                    f"{each}, at {each.path}" for each in saved[-LISTED:] if each.path.exists()
                ],
                "pictures": [base64.b64encode(each).decode() for each in pictures],
            }
        )

    def _crash(self, _: Page) -> None:
        self._crashed = True


class Visitor:
    """Chromium, the server of the project's files, and the one tab that is open."""

    def __init__(self, playwright: Playwright, chromium: str, root: str) -> None:
        self._launch = partial(playwright.chromium.launch, executable_path=chromium, args=FLAGS)
        self._browser: Browser | None = None
        self._root = Path(root).resolve()
        self._served: list[Path] = []
        self._server = Server(self._served)
        self._tab: Tab | None = None
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    async def take(
        self, steps: list[Step], patience: float, picture: bool, fresh: bool = True
    ) -> dict[str, Any]:
        try:
            self._browser = self._browser or await self._launch()
        except Error as error:
            return {"unlaunched": error.message}
        if fresh or self._tab is None:
            if self._tab:
                await self._tab.page.context.close()
            page = await self._browser.new_page(viewport={"width": 1280, "height": 800})
            self._tab = Tab(page, self._server.url, patience, self._root)
            await self._tab.steps.prepare()
            self._served[:] = [Path.cwd()]
        for step in steps:
            if step["do"] == "open" and "://" not in step["value"]:
                folder = (Path.cwd() / unquote(urlsplit(step["value"]).path)).parent.resolve()
                self._served += [folder] * folder.is_relative_to(Path.cwd())
        return await self._tab.take(steps, picture=picture)

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()


@asynccontextmanager
async def _visiting(chromium: str, root: str) -> AsyncIterator[Visitor]:
    async with async_playwright() as playwright:
        visitor = Visitor(playwright, chromium, root)
        yield visitor
        await visitor.close()


def visit(
    chromium: str, steps: list[Step], patience: float, picture: bool, root: str = "."
) -> dict[str, Any]:
    async def once() -> dict[str, Any]:
        async with _visiting(chromium, root) as visitor:
            return await visitor.take(steps, patience, picture)

    return asyncio.run(once())


def stay(chromium: str, root: str, idle: float) -> dict[str, Any]:
    """Answers each line of its input, which is a socket, with the report of those steps.

    It ends with the socket, or after `idle` seconds: a game would keep a core busy all night.
    """

    async def answer() -> None:
        line = socket.socket(fileno=sys.stdin.fileno())
        requests, replies = await asyncio.open_unix_connection(sock=line, limit=REQUEST_BYTES)
        async with _visiting(chromium, root) as visitor:
            with suppress(TimeoutError):
                while request := await asyncio.wait_for(requests.readline(), idle):
                    report = await visitor.take(**json.loads(request))
                    replies.write(json.dumps(report).encode() + b"\n")
                    await replies.drain()
            replies.close()

    asyncio.run(answer())
    return {}


async def _describe(page: Page) -> dict[str, Any]:
    text = await page.evaluate(f"document.body?.innerText.slice(0, {TEXT_CHARACTERS}) ?? ''")
    title, controls = await page.title(), await page.evaluate(_CONTROLS, CONTROLS)
    return {"url": page.url, "title": title, "text": text, "controls": controls}


def _note(lines: list[str], line: str) -> None:
    if len(lines) < LISTED and line[:LONGEST_LINE] not in lines:
        lines.append(line[:LONGEST_LINE])
