"""What each step does to a page. A step is `do`, a `target` and a `value`, all of them text."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as TimedOut

LOADING_SECONDS = 30
STUCK_SECONDS = 10.0
SETTLING_SECONDS = 0.3
PICTURES = 8

# `button#add "Add"`, as a report lists a page's controls.
_NAMED = re.compile(r"""([\w#.\[][^\s>]*)\s+(["'])(.+)\2""")
_SCROLL = """(e, top) => (e.scrollHeight > e.clientHeight && e != document.body ? e : window)
    .scrollBy({top, behavior: 'instant'})"""

Step = dict[str, str]
# Whether an expectation holds now, and what is there instead.
Look = tuple[bool, str]


class Failed(Exception):
    """A step that could not be taken, or an expectation that did not hold."""


class Steps:
    def __init__(
        self, page: Page, files: str, patience: float, complaints: Callable[[], list[str]]
    ) -> None:
        self.pictures: list[bytes] = []
        self._page = page
        self._files = files
        self._patience = patience
        self._complaints = complaints
        page.set_default_timeout(patience * 1000)
        page.set_default_navigation_timeout(LOADING_SECONDS * 1000)

    async def take(self, step: Step) -> str:
        """Returns what the step has to say, which for most is nothing."""
        do, target, value = step["do"], step["target"], step["value"]
        method = getattr(self, f"_{do.replace(' ', '_')}")
        longer = {"open": LOADING_SECONDS, "reload": LOADING_SECONDS, "screenshot": LOADING_SECONDS}
        allowed = float(value) if do == "sleep" else longer.get(do, 0)
        try:
            async with asyncio.timeout(allowed + self._patience + STUCK_SECONDS):
                if do.startswith("expect"):
                    return await self._until(lambda: method(target, value))
                try:
                    return await method(target, value) or ""
                except TimedOut as error:
                    raise Failed(await self._obstacle(target, error)) from error
        except TimeoutError as error:
            raise Failed("the page stopped answering; is a script in an endless loop?") from error
        except Error as error:
            raise Failed(_reason(error)) from error

    async def _until(self, look: Callable[[], Awaitable[Look]]) -> str:
        deadline = time.monotonic() + self._patience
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
        shown, found = await self._expect_visible(target, "")
        causes = re.findall(r"- (element is not \w+|<.*intercepts pointer events)", error.message)
        return (causes[-1] if causes else _reason(error)) if shown else found

    def _all(self, target: str) -> Locator:
        """A target in quotes is the words that a person would go by; any other is a selector."""
        if named := _NAMED.fullmatch(target):
            kind, words_on = self._page.locator(named[1]), self._all(f'"{named[3]}"')
            if not named[1].startswith("text="):
                return kind.and_(words_on).or_(kind.filter(has=words_on))
        if not target.startswith('"'):
            return self._page.locator(target or "body")
        page, words = self._page, re.compile(rf"^\s*{_escaped(target[1:-1])}\s*$", re.IGNORECASE)
        return (
            page.get_by_label(words)
            .or_(page.get_by_placeholder(words))
            .or_(page.get_by_text(words))
        )

    def _shown(self, target: str) -> Locator:
        return self._all(target).filter(visible=True)

    async def _one(self, target: str, kinds: str = "a, button, input, select, [role]") -> Locator:
        """The first match. Where words name both a heading and a control, the control."""
        shown = self._shown(target)
        await shown.first.wait_for()
        controls = shown.and_(self._page.locator(kinds))
        return controls.first if target.startswith('"') and await controls.count() else shown.first

    async def _field(self, target: str) -> Locator:
        return await self._one(target, "input, textarea, select, [contenteditable]")

    async def _open(self, _: str, address: str) -> None:
        on_a_page = address.startswith(("/", "#", "?")) and self._page.url.startswith("http")
        reply = await self._page.goto(
            urljoin(self._page.url if on_a_page else self._files, address)
        )
        if reply and reply.status == 404 and reply.url.startswith(f"{self._files}/"):
            raise Failed("the project has no such file")
        if reply and reply.status >= 400:
            raise Failed(f"the answer was HTTP {reply.status}")

    async def _reload(self, *_: str) -> None:
        await self._page.reload()

    async def _resize(self, _: str, size: str) -> None:
        width, height = map(int, size.split("x"))
        await self._page.set_viewport_size({"width": width, "height": height})

    async def _click(self, target: str, _: str) -> None:
        await (await self._one(target)).click()

    async def _dblclick(self, target: str, _: str) -> None:
        await (await self._one(target)).dblclick()

    async def _hover(self, target: str, _: str) -> None:
        await (await self._one(target)).hover()

    async def _check(self, target: str, _: str) -> None:
        await (await self._field(target)).check()

    async def _uncheck(self, target: str, _: str) -> None:
        await (await self._field(target)).uncheck()

    async def _scroll(self, target: str, way: str) -> None:
        """To an element, by a number of pixels, or up, down, to the top or to the bottom."""
        if target and not way:
            await (await self._one(target)).scroll_into_view_if_needed()
            return
        ways = {"up": -600, "top": -(10**7), "bottom": 10**7}
        pixels = int(way) if re.fullmatch(r"-?[0-9]+", way) else ways.get(way.lower(), 600)
        await (await self._one(target or "html")).evaluate(_SCROLL, pixels)

    async def _fill(self, target: str, text: str) -> None:
        field = await self._field(target)
        kind = await field.evaluate("e => e.localName == 'input' ? e.type : e.localName")
        if kind == "select":
            await field.select_option(text)
        elif kind in ("checkbox", "radio"):
            await field.set_checked(text.lower() not in ("", "false", "off", "no", "0"))
        else:
            await field.fill(text)

    async def _press(self, target: str, key: str) -> None:
        await (await self._field(target) if target else self._page.keyboard).press(key)

    async def _wait(self, target: str, _: str) -> None:
        await self._one(target)

    async def _sleep(self, _: str, seconds: str) -> None:
        await asyncio.sleep(float(seconds))

    async def _evaluate(self, _: str, script: str) -> str:
        return _quoted(await self._result(script), 4_000)

    async def _result(self, script: str) -> Any:
        try:
            return await self._page.evaluate(script)
        except Error as error:
            if not re.search("SyntaxError: (Illegal return|await is only)", error.message):
                raise
        body = script if re.search(r"\breturn\b|;", script.rstrip("; ")) else f"return {script}"
        return await self._page.evaluate(f"async () => {{ {body}\n}}")

    async def _screenshot(self, *_: str) -> str:
        if len(self.pictures) == PICTURES:
            return f"skipped: one visit takes {PICTURES} at most"
        picture = self._page.screenshot(animations="disabled", timeout=LOADING_SECONDS * 1000)
        self.pictures.append(await picture)
        return ""

    async def _settle(self, *_: str) -> None:
        """Gives what the last step set off a moment to show, or to fail."""
        await asyncio.sleep(SETTLING_SECONDS)
        with suppress(Error):
            await self._page.wait_for_load_state("networkidle", timeout=3_000)

    async def _texts(self, target: str, judge: Callable[[str], bool]) -> Look:
        texts = [" ".join(text.split()) for text in await self._shown(target).all_inner_texts()]
        if not texts:
            return False, (await self._expect_visible(target, ""))[1]
        return any(map(judge, texts)), f"the text is {', '.join(map(_quoted, texts[:5]))}"

    async def _expect_text(self, target: str, text: str) -> Look:
        return await self._texts(target, lambda found: contains(found, text))

    async def _expect_no_text(self, target: str, text: str) -> Look:
        held, found = await self._expect_text(target, text)
        return not held, found

    async def _expect_exact(self, target: str, text: str) -> Look:
        return await self._texts(target, lambda found: _folded(found) == _folded(text))

    async def _expect_value(self, target: str, text: str) -> Look:
        values = await self._all(target).evaluate_all("all => all.flatMap(e => e.value ?? [])")
        if not values:
            return False, f"no field matches {target}"
        return str(values[0]) == text, f"the value is {_quoted(values[0])}"

    async def _expect_count(self, target: str, wanted: str) -> Look:
        found, number = await self._shown(target).count(), int(wanted.lstrip("<>="))
        holds = {"": found == number, ">=": found >= number, "<=": found <= number}
        holds |= {">": found > number, "<": found < number}
        return holds[wanted.rstrip("0123456789")], f"the count of visible matches is {found}"

    async def _expect_visible(self, target: str, _: str) -> Look:
        if await self._shown(target).count():
            return True, f"{target} is visible"
        hidden = await self._all(target).count()
        return False, f"{target} is there but hidden" if hidden else f"nothing matches {target}"

    async def _expect_hidden(self, target: str, _: str) -> Look:
        shown, found = await self._expect_visible(target, "")
        return not shown, found

    async def _expect_url(self, _: str, text: str) -> Look:
        return text in self._page.url, f"the address is {self._page.url}"

    async def _expect_js(self, _: str, script: str) -> Look:
        result = await self._result(script)
        truthy = result not in (None, False, "") and result == result  # NaN is not itself.
        return truthy, f"it gives {_quoted(result)}"

    async def _no_errors(self, *_: str) -> None:
        await self._settle()
        if complaints := self._complaints():
            raise Failed("; ".join(complaints[:5]))


def contains(text: str, part: str) -> bool:
    """Whatever the case, which CSS changes, and the spacing. "1" is not in 10, 0.1, 1.5 or -1."""
    text, part = _folded(text), _folded(part)
    before = r"(?<!\d)(?<!\d[.,])(?<!^[-−])(?<!\W[-−])" if part[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if part[-1:].isdigit() else ""
    return bool(re.search(before + re.escape(part) + after, text))


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _escaped(words: str) -> str:
    """For a pattern that JavaScript reads."""
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", words)


def _quoted(value: object, limit: int = 300) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:  # It holds itself.
        text = repr(value)
    return text if len(text) <= limit else text[:limit] + "…"


def _reason(error: Error) -> str:
    return re.sub(r"^\w+\.\w+: ", "", error.message.partition("\n")[0])
