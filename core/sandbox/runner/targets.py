"""Finds what a step's target names, and says what is there instead."""

import json
import re

from playwright.async_api import Locator, Page

# `button#add "Add"`, as a report lists a page's controls.
_NAMED = re.compile(r"""([\w#.\[][^\s>]*)\s+(["'])(.+)\2""")

# Whether an expectation holds now, and what is there instead.
Look = tuple[bool, str]


class Failed(Exception):
    """A step that could not be taken, or an expectation that did not hold."""


class Targets:
    def __init__(self, page: Page) -> None:
        self._page = page

    def all(self, target: str) -> Locator:
        """A target in quotes is the words that a person would go by; any other is a selector."""
        if named := _NAMED.fullmatch(target):
            kind, words_on = self._page.locator(named[1]), self.all(f'"{named[3]}"')
            if not named[1].startswith("text="):
                return kind.and_(words_on).or_(kind.filter(has=words_on))
        if not target.startswith('"'):
            return self._page.locator(target or "body")
        page, words = self._page, re.compile(rf"^\s*{_escaped(target[1:-1])}\s*$", re.IGNORECASE)
        return (
            page.get_by_label(words)
            .or_(page.get_by_placeholder(words))
            .or_(page.get_by_text(words))
            .or_(page.get_by_title(words).filter(has_not_text=re.compile(r"\w\w")))
        )

    def shown(self, target: str) -> Locator:
        return self.all(target).filter(visible=True)

    async def one(self, target: str, kinds: str = "a, button, input, select, [role]") -> Locator:
        """The first match. Where words name both a heading and a control, the control."""
        shown = self.shown(target)
        await shown.first.wait_for()
        controls = shown.and_(self._page.locator(kinds))
        return controls.first if target.startswith('"') and await controls.count() else shown.first

    async def field(self, target: str) -> Locator:
        return await self.one(target, "input, textarea, select, [contenteditable]")

    async def look(self, target: str) -> Look:
        if await self.shown(target).count():
            return True, f"{target} is visible"
        hidden = await self.all(target).count()
        return False, f"{target} is there but hidden" if hidden else f"nothing matches {target}"


def quoted(value: object, limit: int = 300) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:  # It holds itself.
        text = repr(value)
    return text if len(text) <= limit else text[:limit] + "…"


def _escaped(words: str) -> str:
    """For a pattern that JavaScript reads."""
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", words)
