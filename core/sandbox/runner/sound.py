"""Judges the sound that sound.js measures in a page."""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.async_api import Error, Page

from .targets import Failed, Look

MEASURING = Path(__file__).with_suffix(".js").read_text("utf-8")

LISTENING_SECONDS = 1.0
CHANGE_DECIBELS = 2.0  # by which a sound is louder or quieter
LEEWAY_DECIBELS = 1.0
SIDE_DECIBELS = 6.0  # by which it is on one side
SHOWN_NOTES = 16

_READ = "([since, pitched]) => window[Symbol.for('handrail.sound')]?.(since * 1000, pitched)"
_NAMES = ("A", "A#", "B", "C", "C#", "D", "D#", "E", "F", "F#", "G", "G#")


class Frame(NamedTuple):
    """About 45 ms that could be heard."""

    at: float  # its start, in milliseconds of the clock
    left: float  # root mean square, where 1 is full scale
    right: float
    hertz: float  # 0 if it has no one pitch


@dataclass(frozen=True)
class Heard:
    frames: list[Frame]
    states: list[str]  # of the audio contexts that lead to the speakers

    @property
    def sides(self) -> tuple[float, float]:
        """The loudest moment on the left and on the right, in decibels below full scale."""
        left, right = (max((each[n] for each in self.frames), default=0) for n in (1, 2))
        return _decibels(left), _decibels(right)

    @property
    def loudness(self) -> float:
        return max(self.sides)

    @property
    def pitches(self) -> list[float]:
        """Those that lasted, in order. One frame alone may straddle two notes."""
        runs = groupby((each.hertz for each in self.frames), lambda hz: hz > 0 and _note(hz))
        return [median(run) for note, each in runs if note and len(run := [*each]) > 1]

    def __str__(self) -> str:
        if not self.frames:
            if not self.states:
                return "silence: nothing is connected to the speakers, and no media has played"
            asleep = "running" not in self.states
            return "silence: the AudioContext is suspended" if asleep else "silence"
        left, right = self.sides
        side = "on the left" if left > right else "on the right"
        notes = [f"{_note(hertz)} ({hertz:.0f} Hz)" for hertz in self.pitches]
        return ", ".join(
            [
                f"sound of {self.loudness:.1f} dB at its loudest",
                *[side] * (abs(left - right) >= SIDE_DECIBELS),
                *notes[:SHOWN_NOTES],
                *["…"] * (len(notes) > SHOWN_NOTES),
            ]
        )


class Ear:
    """What a step expects to hear, it expects since the last action began."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._since = time.time()
        self._listened: list[float] = []  # the loudness at each `listen`

    def begin(self) -> None:
        self._since = time.time()

    async def heard(self, since: float | None = None, *, pitched: bool = False) -> Heard:
        frames: list[Frame] = []
        states: list[str] = []
        asked = [self._since if since is None else since, pitched]
        for window in self._page.frames:
            if window == self._page.main_frame:
                found = await window.evaluate(_READ, asked)
            else:
                found = None
                with suppress(Error, TimeoutError):  # It may be gone, or never load.
                    found = await asyncio.wait_for(window.evaluate(_READ, asked), 2)
            if found:
                frames += (Frame(*each) for each in found["frames"])
                states += found["states"]
        return Heard(sorted(frames), states)

    async def listen(self, seconds: float) -> str:
        await asyncio.sleep(seconds or LISTENING_SECONDS)
        heard = await self.heard(pitched=True)
        self._listened.append(heard.loudness)
        return str(heard)

    async def sound(self, side: str) -> Look:
        heard = await self.heard()
        left, right = heard.sides
        lead = {"left": left - right, "right": right - left}.get(side, math.inf)
        return bool(heard.frames) and lead >= SIDE_DECIBELS, f"there was {heard}"

    async def no_sound(self, seconds: float) -> None:
        await asyncio.sleep(seconds or LISTENING_SECONDS)
        if (heard := await self.heard(pitched=True)).frames:
            raise Failed(f"there was {heard}")

    async def silence(self, seconds: float) -> Look:
        """Whether it has been quiet for so long, all of it since the action."""
        start = time.time() - (seconds or LISTENING_SECONDS)
        heard = await self.heard(start)
        return start >= self._since and not heard.frames, f"there is still {heard}"

    async def loudness(self, wanted: str) -> Look:
        limit = float(wanted.lstrip("<>="))
        if wanted.startswith("<"):  # The loudest may be yet to come.
            await asyncio.sleep(self._since + LISTENING_SECONDS - time.time())
        heard = await self.heard()
        holds = heard.loudness <= limit if wanted.startswith("<") else heard.loudness >= limit
        return bool(heard.frames) and holds, f"there was {heard}"

    def changed(self, by: str, *, louder: bool) -> None:
        if len(self._listened) < 2:
            raise Failed("it compares the last two `listen` steps, and there have not been two")
        before, after = self._listened[-2:]
        change = after - before if louder else before - after
        holds = abs(change - float(by)) <= LEEWAY_DECIBELS if by else change >= CHANGE_DECIBELS
        if not (holds and change > 0 and math.isfinite(change)):
            raise Failed(f"the loudness went from {_level(before)} to {_level(after)}")

    async def pitch(self, wanted: Sequence[float]) -> Look:
        """Each within a quarter tone, in that order, with any others between."""
        heard = await self.heard(pitched=True)
        pitches = iter(heard.pitches)
        holds = all(any(abs(_semitones(each, hertz)) < 0.5 for each in pitches) for hertz in wanted)
        unpitched = ", with no one pitch" * bool(heard.frames and not heard.pitches)
        return holds, f"there was {heard}{unpitched}"


def _decibels(level: float) -> float:
    return 20 * math.log10(level) if level > 0 else -math.inf


def _level(decibels: float) -> str:
    return f"{decibels:.1f} dB" if math.isfinite(decibels) else "silence"


def _semitones(hertz: float, other: float) -> float:
    return 12 * math.log2(hertz / other)


def _note(hertz: float) -> str:
    steps = round(_semitones(hertz, 440))
    return f"{_NAMES[steps % 12]}{4 + (steps + 9) // 12}"
