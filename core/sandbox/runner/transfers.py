"""Files that go into a page, and files that come out of it."""

import base64
import math
import os
import tempfile
import wave
from array import array
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Download, Error, Page
from playwright.async_api import TimeoutError as TimedOut

from .pointer import Point
from .secrets import is_secret
from .targets import Failed, Look, Targets, quoted

READ_BYTES = 32 * 1024 * 1024  # of a download that a step looks into
TONE_RATE = 44_100
TONE_PEAK = 2**14  # half of full scale

# Their dialogs cannot be driven. Firefox and Safari lack them too, so pages have another way.
WITHOUT_PICKERS = """
delete window.showOpenFilePicker; delete window.showSaveFilePicker;
delete window.showDirectoryPicker;"""

_WHERE = """async ([name, encoded]) => {
    const bytes = Uint8Array.from(atob(encoded), each => each.charCodeAt(0));
    const text = new TextDecoder().decode(bytes);
    return Boolean(await (%s\n));
}"""


@dataclass(frozen=True)
class Saved:
    name: str
    path: Path

    def __str__(self) -> str:
        return f"{quoted(self.name)} ({self.path.stat().st_size:,} bytes)"


class Transfers:
    """Reads only in the project and the temporary folder, with or without a sandbox around it."""

    def __init__(self, page: Page, targets: Targets, root: Path) -> None:
        self.saved: list[Saved] = []
        self.begun = 0
        self._page = page
        self._targets = targets
        self._root = root
        self._saving = 0
        self._trouble = ""
        page.on("download", self._save)

    def files(self, names: Sequence[str], content: str | None) -> list[Path]:
        """The named files, or one made of `content`, or else the last download, once `arrived`."""
        if content is not None:
            return [_made(names[0], content)]
        return [self._readable(name) for name in names] or [self.saved[-1].path]

    async def upload(self, target: str, files: list[Path]) -> None:
        """To a file input, which may be hidden, or through whatever opens the file dialog."""
        matches = self._targets.all(target)
        with suppress(TimedOut):
            await matches.first.wait_for(state="attached")
        if not await matches.count():
            raise Failed(f"nothing matches {target}")
        fields = matches.and_(self._page.locator("input[type=file]"))
        if await fields.count():
            if await fields.first.is_disabled():
                raise Failed(f"{target} is disabled")
            await fields.first.set_input_files(files)
            return
        clicked = False
        try:
            async with self._page.expect_file_chooser() as asking:
                await (await self._targets.one(target)).click()
                clicked = True
        except TimedOut as error:
            if clicked:
                raise Failed(f"a click on {target} opens no file dialog; try `drop`") from error
            raise
        await (await asking.value).set_files(files)

    async def drop(self, point: Point, files: list[Path]) -> None:
        """As from the desktop."""
        session = await self._page.context.new_cdp_session(self._page)
        data = {"items": [], "files": [*map(str, files)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            event = {"type": kind, "x": point.x, "y": point.y, "data": data}
            await session.send("Input.dispatchDragEvent", event)
        await session.detach()

    async def arrived(self, after: int = 0) -> Look:
        """Whether more than `after` downloads have begun, and all have ended."""
        if self.begun <= after:
            return False, "nothing was downloaded"
        if self._saving or self._trouble:
            return False, self._trouble or "the download has not ended"
        return True, ""

    async def look(self, name: str, content: str | None, script: str) -> Look:
        """At the last download."""
        if not (arrived := await self.arrived())[0]:
            return arrived
        last = self.saved[-1]
        if name.casefold() not in last.name.casefold():
            return False, f"the last download is {last}"
        if content is None and not script:
            return last.path.stat().st_size > 0, f"the download {last} is empty"
        if last.path.stat().st_size > READ_BYTES:
            raise Failed(f"the download {last} is over the {READ_BYTES >> 20} MiB that can be read")
        data = last.path.read_bytes()
        holds = content is None or content.encode() in data
        if holds and script:
            encoded = base64.b64encode(data).decode()
            holds = await self._page.evaluate(_WHERE % script, [last.name, encoded])
        return holds, f"the download {last} begins {quoted(data[:120].decode(errors='replace'))}"

    async def _save(self, download: Download) -> None:
        self.begun, self._saving, self._trouble = self.begun + 1, self._saving + 1, ""
        try:
            path = _new_file("download-", download.suggested_filename)
            await download.save_as(path)
            self.saved.append(Saved(download.suggested_filename, path))
        except (Error, OSError) as error:
            self._trouble = f"the download failed: {error}"
        finally:
            self._saving -= 1

    def _readable(self, name: str) -> Path:
        try:
            path = Path(os.path.realpath(name))
        except ValueError as error:
            raise Failed(f"{quoted(name)} is no name of a file") from error
        temp = Path(tempfile.gettempdir()).resolve()
        if not (top := next((t for t in (self._root, temp) if path.is_relative_to(t)), None)):
            raise Failed(f"{name} is outside the project; name a file in it, or in $TMPDIR")
        parts = (*path.relative_to(top).parts, Path(name).name)
        if any(is_secret(part) or part.lower() == ".git" for part in parts):
            raise Failed(f"{name} may hold secrets, so no page gets it")
        if not path.is_file():
            raise Failed(f"there is no file {name}")
        return path


def tone_file(name: str, hertz: float, seconds: float) -> Path:
    """A sine, so that a check needs no binary file in the project."""
    turn = math.tau * hertz / TONE_RATE
    samples = (round(TONE_PEAK * math.sin(turn * n)) for n in range(round(seconds * TONE_RATE)))
    with wave.open(str(path := _new_file("upload-", name)), "wb") as file:
        file.setparams((1, 2, TONE_RATE, 0, "NONE", ""))
        file.writeframes(array("h", samples).tobytes())
    return path


def _made(name: str, content: str) -> Path:
    head, marked, encoded = content.partition(";base64,")
    try:
        binary = marked and head.startswith("data:")
        data = base64.b64decode(encoded) if binary else content.encode()
        (path := _new_file("upload-", name)).write_bytes(data)
    except ValueError as error:
        raise Failed(f"{quoted(name)} cannot be made: {error}") from error
    return path


def _new_file(prefix: str, name: str) -> Path:
    """In a folder of its own, since a page chooses the name."""
    last = Path(name).name
    return Path(tempfile.mkdtemp(prefix=prefix)) / (last if last.strip(".") else "file")
