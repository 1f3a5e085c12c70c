"""One visit of Chromium to the project: takes steps until one fails, and reports what it saw."""

import asyncio
import base64
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import (
    ConsoleMessage,
    Dialog,
    Error,
    Page,
    Request,
    Response,
    async_playwright,
)

from .static import Server
from .steps import Failed, Step, Steps

LISTED = 20
LONGEST_LINE = 500
TEXT_CHARACTERS = 20_000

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
_CONTROLS = """() => [...document.querySelectorAll('a,button,input,select,textarea,[role=button]')]
    .filter(e => e.getClientRects().length).slice(0, 30).map(e => {
        const name = e.id ? '#' + CSS.escape(e.id) : e.name ? `[name="${e.name}"]`
            : e.classList.length ? '.' + CSS.escape(e.classList[0]) : '';
        const label = e.ariaLabel || e.innerText || e.placeholder || e.value || '';
        return `${e.localName}${name} ${JSON.stringify(label.trim().slice(0, 40))}`;
    })"""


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


def visit(chromium: str, steps: list[Step], patience: float, picture: bool) -> dict[str, Any]:
    """With `picture`, a visit whose steps took no screenshot ends with one."""
    files = [step["value"] for step in steps if step["do"] == "open" and "://" not in step["value"]]
    folders = [(Path.cwd() / unquote(urlsplit(file).path)).parent.resolve() for file in files]
    server = Server([Path.cwd(), *(each for each in folders if each.is_relative_to(Path.cwd()))])
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return asyncio.run(_visit(chromium, steps, server.url, patience, picture))


async def _visit(
    chromium: str, steps: list[Step], files: str, patience: float, picture: bool
) -> dict[str, Any]:
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        except Error as error:
            return {"unlaunched": error.message}
        page = await browser.new_page(viewport={"width": 1280, "height": 800})
        watcher = Watcher(page)
        taker = Steps(page, files, patience, lambda: watcher.errors + watcher.failed)
        report: dict[str, Any] = {"said": [], "failure": ""}
        try:
            for step in steps:
                report["said"].append(await taker.take(step))
        except Failed as failure:
            report["failure"] = str(failure)
        with suppress(Error, Failed, TimeoutError):
            async with asyncio.timeout(patience * 2):
                report |= await _describe(page)
                if picture and not taker.pictures:
                    await taker.take({"do": "screenshot", "target": "", "value": ""})
        await browser.close()
    pictures = [base64.b64encode(each).decode() for each in taker.pictures]
    return report | vars(watcher) | {"pictures": pictures}


async def _describe(page: Page) -> dict[str, Any]:
    text = await page.evaluate(f"document.body?.innerText.slice(0, {TEXT_CHARACTERS}) ?? ''")
    title, controls = await page.title(), await page.evaluate(_CONTROLS)
    return {"url": page.url, "title": title, "text": text, "controls": controls}


def _note(lines: list[str], line: str) -> None:
    if len(lines) < LISTED and line[:LONGEST_LINE] not in lines:
        lines.append(line[:LONGEST_LINE])
