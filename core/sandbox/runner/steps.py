"""What each step does to a page.

A step is `do`, a `target` and a `value`, all of them text, and whichever further fields of the
engine's BrowserStep it has a use for.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error, Page
from playwright.async_api import TimeoutError as TimedOut

from .pointer import Button, Pointer
from .sound import LISTENING_SECONDS, MEASURING, Ear
from .targets import Failed, Look, Targets, quoted
from .transfers import WITHOUT_PICKERS, Transfers, tone_file

LOADING_SECONDS = 30
STUCK_SECONDS = 10.0
SETTLING_SECONDS = 0.3
PICTURES = 8

_SCROLL = """(e, [left, top]) => {
    const scrolls = left ? e.scrollWidth > e.clientWidth : e.scrollHeight > e.clientHeight;
    (scrolls && e != document.body ? e : window).scrollBy({left, top, behavior: 'instant'});
}"""
_WAYS = {"up": "-600", "down": "600", "top": "-9999999", "bottom": "9999999"}
_WAYS |= {"left": "-600,0", "right": "600,0"}
# Playwright would call any function that a script ends with. Only a script that is nothing but a
# function asks for that.
_RUN = r"""source => {
    const bare = /^\s*(async\s+)?function\b[^]*}\s*$/.test(source);
    let whole = false;
    if (bare) try { (0, eval)(`() => (${source})`); whole = true } catch {}
    const value = (0, eval)(whole ? `(${source})` : source);
    if (typeof value != 'function') return value;
    const around = source.replace(String(value), '').replace(/\/\/.*|\/\*[^]*?\*\//g, '');
    return /^[\s();]*$/.test(around) ? value() : `function ${value.name}`.trim();
}"""
# Whether it cannot be a script of its own, as with `return` or `await`.
_UNREAD = """source => {
    try { (0, eval)(`throw 0; ${source}`) } catch (thrown) { return thrown !== 0 }
}"""
_OPTIONS = "e => [...e.options].map(each => each.label)"
# After these, what was heard before them still counts.
_ONLY_WATCHING = ("sleep", "wait", "settle", "screenshot", "no errors", "mouse up", "release")

Step = dict[str, Any]


class Stuck(Failed):
    """The page no longer answers."""


class Steps:
    def __init__(
        self,
        page: Page,
        files: str,
        patience: float,
        complaints: Callable[[], list[str]],
        root: Path | None = None,
    ) -> None:
        """`files` is where the project is served, and `root` its folder."""
        self.pictures: list[bytes] = []
        self._targets = Targets(page)
        self.pointer = Pointer(page, self._targets)
        self.transfers = Transfers(page, self._targets, root or Path.cwd())
        self.ear = Ear(page)
        self._page = page
        self._files = files
        self._usual_patience = self._patience = patience
        self._complaints = complaints
        page.set_default_navigation_timeout(LOADING_SECONDS * 1000)

    async def prepare(self) -> None:
        """Before the first page is opened."""
        await self._page.add_init_script(MEASURING + WITHOUT_PICKERS)

    async def take(self, step: Step) -> str:
        """Returns what the step has to say, which for most is nothing."""
        do = step["do"]
        method = getattr(self, f"_{do.replace(' ', '_')}")
        self._patience = step.get("within") or self._usual_patience
        self._page.set_default_timeout(self._patience * 1000)
        if not (do.startswith("expect") or do in _ONLY_WATCHING):
            self.ear.begin()
        try:
            async with asyncio.timeout(_lasting(step) + self._patience + STUCK_SECONDS):
                if do.startswith("expect"):
                    return await self._until(lambda: method(step), _lasting(step))
                try:
                    async with self.pointer.holding(step.get("keys", ())):
                        return await method(step) or ""
                except TimedOut as error:
                    raise Failed(await self._obstacle(step["target"], error)) from error
        except TimeoutError as error:
            raise Stuck("the page stopped answering; is a script in an endless loop?") from error
        except Error as error:
            raise Failed(_reason(error)) from error
        except OSError as error:
            raise Failed(str(error)) from error

    async def picture(self) -> bytes:
        return await self._page.screenshot(timeout=LOADING_SECONDS * 1000)

    async def _until(self, look: Callable[[], Awaitable[Look]], longer: float = 0) -> str:
        deadline = time.monotonic() + self._patience + longer
        while True:
            try:
                held, found = await look()
            except Error as error:  # The page may be on its way to another.
                held, found = False, _reason(error)
            if held:
                return ""
            if time.monotonic() > deadline:
                raise Failed(found)
            await asyncio.sleep(0.05)

    async def _obstacle(self, target: str, error: Error) -> str:
        if not target:
            return _reason(error)
        shown, found = await self._targets.look(target)
        causes = re.findall(r"- (element is not \w+|<.*intercepts pointer events)", error.message)
        cause = re.sub(r"^element\b", lambda _: target, causes[-1]) if causes else _reason(error)
        return cause if shown else found

    async def _open(self, step: Step) -> None:
        address = step["value"]
        on_a_page = address.startswith(("/", "#", "?")) and self._page.url.startswith("http")
        reply = await self._page.goto(
            urljoin(self._page.url if on_a_page else self._files, address)
        )
        if reply and reply.status == 404 and reply.url.startswith(f"{self._files}/"):
            raise Failed("the project has no such file")
        if reply and reply.status >= 400:
            raise Failed(f"the answer was HTTP {reply.status}")

    async def _reload(self, _: Step) -> None:
        await self._page.reload()

    async def _resize(self, step: Step) -> None:
        width, height = map(int, step["value"].split("x"))
        await self._page.set_viewport_size({"width": width, "height": height})

    async def _before(self, step: Step) -> None:
        # Only read, here: a script that cannot be would otherwise be passed over in silence.
        await self._page.evaluate("source => void new Function(source)", step["value"])
        # A blank page or a frame from elsewhere may have no storage for it to write.
        await self._page.add_init_script(
            f"if (window == top && location.protocol != 'about:') {{ {step['value']}\n}}"
        )

    async def _click(self, step: Step) -> None:
        await self.pointer.click(*_place(step), _button(step))

    async def _dblclick(self, step: Step) -> None:
        await self.pointer.click(*_place(step), _button(step), times=2)

    async def _hover(self, step: Step) -> None:
        await self.pointer.hover(*_place(step))

    async def _drag(self, step: Step) -> None:
        await self.pointer.drag(*_place(step), step["stops"], _button(step))

    async def _mouse_down(self, step: Step) -> None:
        await self.pointer.down(*_place(step), _button(step))

    async def _mouse_move(self, step: Step) -> None:
        await self.pointer.move(*_place(step))

    async def _mouse_up(self, _: Step) -> None:
        await self.pointer.up()

    async def _wheel(self, step: Step) -> None:
        await self.pointer.wheel(*_place(step), step["value"])

    async def _check(self, step: Step) -> None:
        await (await self._targets.field(step["target"])).check()

    async def _uncheck(self, step: Step) -> None:
        await (await self._targets.field(step["target"])).uncheck()

    async def _scroll(self, step: Step) -> None:
        """To an element, by a number of pixels, or in a direction."""
        element = await self._targets.one(step["target"] or "html")
        way: str = step["value"]
        if not way:
            await element.scroll_into_view_if_needed()
            return
        *across, down = map(int, _WAYS.get(way, way).split(","))
        await element.evaluate(_SCROLL, [sum(across), down])

    async def _fill(self, step: Step) -> None:
        field, text = await self._targets.field(step["target"]), step["value"]
        kind = await field.evaluate("e => e.localName == 'input' ? e.type : e.localName")
        if kind == "select":
            try:
                await field.select_option(text)
            except TimedOut as error:
                if "did not find some options" not in error.message:
                    raise
                options = quoted(await field.evaluate(_OPTIONS))
                raise Failed(f"there is no option {quoted(text)} among {options}") from error
        elif kind in ("checkbox", "radio"):
            await field.set_checked(text.lower() not in ("", "false", "off", "no", "0"))
        else:
            await field.fill(text)

    async def _type(self, step: Step) -> None:
        if step["target"]:
            await (await self._targets.field(step["target"])).focus()
        await self._page.keyboard.type(step["value"])

    async def _press(self, step: Step) -> None:
        on = await self._targets.field(step["target"]) if step["target"] else self._page.keyboard
        await on.press(step["value"])

    async def _hold(self, step: Step) -> None:
        if not step.get("seconds"):
            await self.pointer.hold(_keys(step))
            return
        async with self.pointer.holding(_keys(step)):
            await asyncio.sleep(step["seconds"])

    async def _release(self, step: Step) -> None:
        await self.pointer.release(_keys(step))

    async def _upload(self, step: Step) -> None:
        await self.transfers.upload(step["target"], await self._given(step))

    async def _drop(self, step: Step) -> None:
        files = await self._given(step)
        await self.transfers.drop(await self.pointer.point(*_place(step)), files)

    async def _given(self, step: Step) -> list[Path]:
        if step.get("tone"):
            return [tone_file(step["files"][0], step["tone"], step.get("seconds") or 1)]
        if not step.get("files"):
            await self._until(self.transfers.arrived)
        return self.transfers.files(step.get("files", ()), step.get("content"))

    async def _download(self, step: Step) -> None:
        begun = self.transfers.begun
        await self._click(step)
        await self._until(lambda: self.transfers.arrived(begun))

    async def _listen(self, step: Step) -> str:
        return await self.ear.listen(step.get("seconds", 0))

    async def _wait(self, step: Step) -> None:
        await self._targets.one(step["target"])

    async def _sleep(self, step: Step) -> None:
        await asyncio.sleep(float(step["value"]))

    async def _evaluate(self, step: Step) -> str:
        return quoted(await self._result(step["value"]), 4_000)

    async def _result(self, script: str) -> Any:
        try:
            return await self._page.evaluate(_RUN, script)
        except Error as error:
            # One that failed as it ran must not run twice.
            if not ("SyntaxError" in error.message and await self._page.evaluate(_UNREAD, script)):
                raise
        body = script if re.search(r"\breturn\b|;", script.rstrip("; ")) else f"return {script}"
        return await self._page.evaluate(f"async () => {{ {body}\n}}")

    async def _screenshot(self, step: Step) -> str:
        if len(self.pictures) == PICTURES:
            return f"skipped: one call takes {PICTURES} at most"
        if step["target"] in ("", "body", "html"):
            self.pictures.append(await self.picture())
        else:
            self.pictures.append(await (await self._targets.one(step["target"])).screenshot())
        return ""

    async def _settle(self, _: Step) -> None:
        """Gives what the last step set off a moment to show, or to fail."""
        await asyncio.sleep(SETTLING_SECONDS)
        with suppress(Error):
            await self._page.wait_for_load_state("networkidle", timeout=3_000)

    async def _texts(self, target: str, judge: Callable[[str], bool]) -> Look:
        shown = self._targets.shown(target)
        if not (texts := [" ".join(text.split()) for text in await shown.all_inner_texts()]):
            return False, (await self._targets.look(target))[1]
        return any(map(judge, texts)), f"the text is {', '.join(map(quoted, texts[:5]))}"

    async def _expect_text(self, step: Step) -> Look:
        return await self._texts(step["target"], lambda found: contains(found, step["value"]))

    async def _expect_no_text(self, step: Step) -> Look:
        held, found = await self._expect_text(step)
        return not held, found

    async def _expect_exact(self, step: Step) -> Look:
        wanted = _folded(step["value"])
        return await self._texts(step["target"], lambda found: _folded(found) == wanted)

    async def _expect_value(self, step: Step) -> Look:
        fields = self._targets.all(step["target"])
        if not (values := await fields.evaluate_all("all => all.flatMap(e => e.value ?? [])")):
            return False, f"no field matches {step['target']}"
        return str(values[0]) == step["value"], f"the value is {quoted(values[0])}"

    async def _expect_count(self, step: Step) -> Look:
        found, wanted = await self._targets.shown(step["target"]).count(), step["value"]
        number = int(wanted.lstrip("<>="))
        holds = {"": found == number, ">=": found >= number, "<=": found <= number}
        holds |= {">": found > number, "<": found < number}
        return holds[wanted.rstrip("0123456789")], f"the count of visible matches is {found}"

    async def _expect_visible(self, step: Step) -> Look:
        return await self._targets.look(step["target"])

    async def _expect_hidden(self, step: Step) -> Look:
        shown, found = await self._expect_visible(step)
        return not shown, found

    async def _expect_url(self, step: Step) -> Look:
        return step["value"] in self._page.url, f"the address is {self._page.url}"

    async def _expect_js(self, step: Step) -> Look:
        result = await self._result(step["value"])
        truthy = result not in (None, False, "") and result == result  # NaN is not itself.
        return truthy, f"the script gives {quoted(result)}"

    async def _expect_pixel(self, step: Step) -> Look:
        return await self.pointer.pixel(*_place(step), step["value"])

    async def _expect_no_pixel(self, step: Step) -> Look:
        held, found = await self._expect_pixel(step)
        return not held, found

    async def _expect_download(self, step: Step) -> Look:
        return await self.transfers.look(step["value"], step.get("content"), step.get("script", ""))

    async def _expect_sound(self, step: Step) -> Look:
        return await self.ear.sound(step["value"])

    async def _expect_no_sound(self, step: Step) -> Look:
        await self.ear.no_sound(step.get("seconds", 0))
        return True, ""

    async def _expect_silence(self, step: Step) -> Look:
        return await self.ear.silence(step.get("seconds", 0))

    async def _expect_loudness(self, step: Step) -> Look:
        return await self.ear.loudness(step["value"])

    async def _expect_louder(self, step: Step) -> Look:
        self.ear.changed(step["value"], louder=True)
        return True, ""

    async def _expect_quieter(self, step: Step) -> Look:
        self.ear.changed(step["value"], louder=False)
        return True, ""

    async def _expect_pitch(self, step: Step) -> Look:
        return await self.ear.pitch([*map(float, step["value"].split())])

    async def _no_errors(self, step: Step) -> None:
        await self._settle(step)
        if complaints := self._complaints():
            raise Failed("; ".join(complaints[:5]))


def _lasting(step: Step) -> float:
    """The seconds that it takes beside any waiting."""
    match step["do"]:
        case "sleep":
            return float(step["value"])
        case "open" | "reload" | "screenshot":
            return LOADING_SECONDS
        case "drag":
            return STUCK_SECONDS * len(step["stops"])
        case "type":
            return len(step["value"]) / 20
        case "listen" | "expect silence" | "expect no sound":
            return float(step.get("seconds") or LISTENING_SECONDS)
    return float(step.get("seconds", 0))


def _place(step: Step) -> tuple[str, str]:
    return step["target"], step.get("at", "")


def _button(step: Step) -> Button:
    return step.get("button") or "left"


def _keys(step: Step) -> list[str]:
    return re.findall(r"(?:^|\+)(\+|[^+]+)", step["value"])


def contains(text: str, part: str) -> bool:
    """Whatever the case, which CSS changes, and the spacing. "1" is not in 10, 0.1, 1.5 or -1."""
    text, part = _folded(text), _folded(part)
    before = r"(?<!\d)(?<!\d[.,])(?<!^[-−])(?<!\W[-−])" if part[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if part[-1:].isdigit() else ""
    return bool(re.search(before + re.escape(part) + after, text))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _reason(error: Error) -> str:
    return re.sub(r"^\w+\.\w+: ", "", error.message.partition("\n")[0])
