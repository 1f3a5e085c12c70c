"""The mouse, and the keys that are held while it is used. Every event is the browser's own."""

import asyncio
import math
import struct
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal, NamedTuple

from playwright.async_api import Error, Locator, Page
from playwright.async_api import TimeoutError as TimedOut

from .targets import Failed, Look, Targets

MOVE_PIXELS = 6
FEWEST_MOVES, MOST_MOVES = 5, 60
# Drag libraries start and look for a drop target on a timer, not in the event's handler.
REST_SECONDS = 0.06
COLOUR_TOLERANCE = 12  # of 255, in each channel

Button = Literal["left", "middle", "right"]

# Inside its border, where a page's own `offsetX` begins.
_BOX = """e => {
    const r = e.getBoundingClientRect(), s = getComputedStyle(e);
    const [left, top, right, bottom] = ['Left', 'Top', 'Right', 'Bottom']
        .map(side => parseFloat(s[`border${side}Width`]) || 0);
    return [r.x + left, r.y + top, r.width - left - right, r.height - top - bottom];
}"""
# Scrolls each box around the element that hides the point, and no other.
_REVEAL = """(e, [dx, dy]) => {
    for (let box = e.parentElement; box; box = box.parentElement) {
        const root = box == document.documentElement, r = e.getBoundingClientRect();
        if (!root && !/auto|scroll/.test(getComputedStyle(box).overflow)) continue;
        const b = root ? {x: 0, y: 0} : box.getBoundingClientRect();
        const off = (at, size) => at < 0 || at >= size ? at - size / 2 : 0;
        (root ? window : box).scrollBy({
            left: off(r.x + dx - b.x, root ? innerWidth : box.clientWidth),
            top: off(r.y + dy - b.y, root ? innerHeight : box.clientHeight),
            behavior: 'instant',
        });
    }
}"""
_COLOUR = """name => {
    if (!CSS.supports('color', name)) return null;
    const pen = new OffscreenCanvas(1, 1).getContext('2d');
    pen.fillStyle = name;
    pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data];
}"""


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def point(self, at: str) -> Point:
        """`10,20`, or `50%,100%`, whose edge is still inside."""
        x, y = (
            size * float(each[:-1]) / 100 - (float(each[:-1]) == 100)
            if each.endswith("%")
            else float(each)
            for each, size in zip((at or "50%,50%").split(","), self[2:], strict=True)
        )
        return Point(self.x + x, self.y + y)

    def holds(self, point: Point) -> bool:
        return 0 <= point.x - self.x < self.width and 0 <= point.y - self.y < self.height


class Pointer:
    def __init__(self, page: Page, targets: Targets) -> None:
        self._page = page
        self._targets = targets
        self._at = Point(0, 0)
        self._box: Box | None = None  # of the element that was named last, as it was then
        self._button: Button | None = None
        self._keys: list[str] = []

    @property
    def held(self) -> list[str]:
        return [*self._keys, *[f"the {self._button} mouse button"] * bool(self._button)]

    async def hold(self, keys: Sequence[str]) -> None:
        for key in keys:
            await self._page.keyboard.down(key)
            self._keys += [key] * (key not in self._keys)

    async def release(self, keys: Sequence[str]) -> None:
        for key in reversed(keys):
            if key not in self._keys:
                raise Failed(f"{key} is not held")
            self._keys.remove(key)
            await self._page.keyboard.up(key)

    @asynccontextmanager
    async def holding(self, keys: Sequence[str]) -> AsyncIterator[None]:
        """Keys that an earlier step holds stay down."""
        own = [key for key in dict.fromkeys(keys) if key not in self._keys]
        try:
            await self.hold(own)
            yield
        finally:
            if not _is_cancelled():
                await self.release([key for key in own if key in self._keys])

    async def click(self, target: str, at: str, button: Button, times: int = 1) -> None:
        if at:
            await self.hover(target, at)
            await self._page.mouse.click(*self._at, button=button, click_count=times)
            return
        element = await self._targets.one(target)
        with suppress(Error):
            self._at = Box(*await element.evaluate(_BOX)).point("")
        await (element.dblclick if times == 2 else element.click)(button=button)

    async def hover(self, target: str, at: str) -> None:
        """A position is a point on the screen, whatever lies on top there, as layers do."""
        if at:
            self._at = await self.point(target, at)
            await self._page.mouse.move(*self._at)
        else:
            element = await self._targets.one(target)
            await element.hover()
            self._box = Box(*await element.evaluate(_BOX))
            self._at = self._box.point("")

    async def down(self, target: str, at: str, button: Button) -> None:
        if self._button:
            raise Failed("a mouse button is down already; `mouse up` lets it go")
        await self.hover(target, at)
        await self._page.mouse.down(button=button)
        self._button = button
        await asyncio.sleep(REST_SECONDS)

    async def up(self) -> None:
        button, self._button = self._button, None
        if button is None:
            raise Failed("no mouse button is down")
        await self._page.mouse.up(button=button)

    async def move(self, target: str = "", at: str = "", by: str = "") -> None:
        """Through the points between. A position alone is in the element that was named last."""
        if by:
            to = Box(*self._at, 0, 0).point(by)
        elif target:
            if self._button and not await self._targets.shown(target).count():
                # Some places to drop on appear only once a drag has begun.
                await self._glide(Point(self._at.x + MOVE_PIXELS, self._at.y + MOVE_PIXELS))
            to = await self.point(target, at)
        else:
            to = (self._box or self._window).point(at)
        await self._glide(self._in_the_window(to))

    async def drag(self, target: str, at: str, stops: Sequence[Any], button: Button) -> None:
        await self.down(target, at, button)
        try:
            for stop in stops:
                await self.move(**stop)
        finally:
            if not _is_cancelled():
                await self.up()

    async def wheel(self, target: str, at: str, pixels: str) -> None:
        await self.hover(target, at)
        *across, down = map(int, pixels.split(","))
        await self._page.mouse.wheel(sum(across), down)
        await asyncio.sleep(REST_SECONDS)  # The page gets it with its next frame.

    async def point(self, target: str, at: str) -> Point:
        """Where that place is in the window, once it is scrolled into view."""
        if not target:
            self._box = None
            return self._in_the_window(self._window.point(at))
        element = await self._element(target)
        box = Box(*await element.evaluate(_BOX))
        if not box.holds(point := box.point(at)):
            raise Failed(f"{at} is outside {target}, which is {box.width:g}x{box.height:g}")
        await element.evaluate(_REVEAL, [point.x - box.x, point.y - box.y])
        self._box = Box(*await element.evaluate(_BOX))
        return self._in_the_window(self._box.point(at))

    async def pixel(self, target: str, at: str, colour: str) -> Look:
        """As it is on the screen, so it may be drawn by any means."""
        wanted = await self._page.evaluate(_COLOUR, colour)
        if wanted is None or wanted[3] < 255:
            raise Failed(f'"{colour}" is no opaque CSS colour, such as "#ff0000"')
        x, y = await self.point(target, at)
        found = _only_pixel(
            await self._page.screenshot(
                clip={"x": int(x), "y": int(y), "width": 1, "height": 1}, timeout=30_000
            )
        )
        near = all(abs(a - b) <= COLOUR_TOLERANCE for a, b in zip(found, wanted, strict=False))
        return near, f"the colour there is #{found.hex()}"

    async def _element(self, target: str) -> Locator:
        try:
            return await self._targets.one(target)
        except TimedOut as error:
            raise Failed((await self._targets.look(target))[1]) from error

    async def _glide(self, to: Point) -> None:
        moves = min(max(round(math.dist(self._at, to) / MOVE_PIXELS), FEWEST_MOVES), MOST_MOVES)
        await self._page.mouse.move(*to, steps=moves)
        self._at = to
        if self._button:
            # The browser lets go on an element only after a `dragover` there, which follows the
            # move that entered it.
            await self._page.mouse.move(*to)
            await asyncio.sleep(REST_SECONDS)

    @property
    def _window(self) -> Box:
        size = self._page.viewport_size
        return Box(0, 0, size["width"], size["height"]) if size else Box(0, 0, math.inf, math.inf)

    def _in_the_window(self, point: Point) -> Point:
        if not (window := self._window).holds(point):
            raise Failed(
                f"that is at {point.x:.0f},{point.y:.0f}, outside the window of "
                f"{window.width:g}x{window.height:g}"
            )
        return point


def _is_cancelled() -> bool:
    """A page that has stopped answering would not answer a release either."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


def _only_pixel(png: bytes) -> bytes:
    """Red, green and blue. No filter changes the first pixel of a picture."""
    at, data = 8, b""
    while at < len(png):
        size, kind = struct.unpack_from(">I4s", png, at)
        data += png[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    return zlib.decompress(data)[1:4]
