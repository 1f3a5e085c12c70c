"""A reply while it arrives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from handrail.core.base.record import Json

Show = Callable[[str, str], None]  # a kind (text, reasoning or call) and a fragment

OPEN, CLOSE = "<think>", "</think>"

# Of one reply. A model that goes past either is in a loop.
REPLY_CHARACTERS = 20_000_000
MOST_CALLS = 256


@dataclass
class Tokens:
    input: int = 0  # with the cached ones
    output: int = 0
    cached: int = 0
    cache_written: int = 0


@dataclass
class DraftCall:
    id: str
    name: str
    parts: list[str] = field(default_factory=list)  # of its arguments
    extra: Json | None = None  # Gemini's signature

    @property
    def arguments(self) -> str:
        return "".join(self.parts)


@dataclass
class Draft:
    show: Show
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[DraftCall] = field(default_factory=list)
    opaque: Json = field(default_factory=dict)
    tokens: Tokens = field(default_factory=Tokens)
    cost: float | None = None  # where the endpoint itself says
    finished: bool = False
    cut: bool = False
    size: int = 0  # in characters
    _kind: str = ""  # of the text now arriving; empty until its opening tells
    _held: str = ""

    @property
    def is_overlong(self) -> bool:
        return self.size > REPLY_CHARACTERS or len(self.calls) > MOST_CALLS

    def add_text(self, fragment: str) -> None:
        """Text between think tags is shown as reasoning, wherever the fragments cut the tags."""
        self._keep(self.text, fragment)
        held = self._held + fragment
        if not self._kind:
            opening = held.lstrip()
            if opening.startswith(OPEN):
                self._kind, held = "reasoning", opening.removeprefix(OPEN)
            elif not OPEN.startswith(opening):
                self._kind = "text"
        if self._kind == "reasoning":
            thought, closed, rest = held.partition(CLOSE)
            if closed:
                self._kind, held = "text", rest
            else:
                thought, held = thought[: -len(CLOSE)], thought[-len(CLOSE) :]
            if thought:
                self.show("reasoning", thought)
        if self._kind == "text" and held:
            self.show("text", held)
            held = ""
        self._held = held

    def add_reasoning(self, fragment: str) -> None:
        if fragment:
            self._keep(self.reasoning, fragment)
            self.show("reasoning", fragment)

    def open_call(self, id: str | None, name: str | None) -> DraftCall:
        self.calls.append(DraftCall(str(id or ""), str(name or "")))
        self.show("call", f"\n{name or ''} " if len(self.calls) > 1 else f"{name or ''} ")
        return self.calls[-1]

    def add_arguments(self, call: DraftCall, fragment: str) -> None:
        if fragment:
            self._keep(call.parts, fragment)
            self.show("call", fragment)

    def _keep(self, parts: list[str], fragment: object) -> None:
        if not isinstance(fragment, str):
            raise TypeError(f"{type(fragment).__name__} in place of text")
        parts.append(fragment)
        self.size += len(fragment)


def amount(usage: Any, *path: str) -> int:
    """A count of tokens, or 0 where it is missing or is no count."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return usage if isinstance(usage, int) and 0 < usage < 10**10 else 0
