"""Requests and replies, in a shape that belongs to no wire format."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

from handrail.core.base.errors import Parked
from handrail.core.base.record import Json
from handrail.core.journal.events import Replied
from handrail.core.journal.records import Usage


class Overflow(Exception):
    """The request does not fit the model's window. Shrink it to `Model.window`, and ask again."""


class Misconfigured(Parked):
    """A wrong URL, key or model name. Trying again is no use until a person changes a setting."""


class ToolSpec(Protocol):
    """What a model is told of a tool."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> Json: ...


@dataclass(frozen=True)
class ToolCall:
    id: str  # the model's own, which may repeat from turn to turn
    name: str
    arguments: Json
    # Why the call must not run, written for the model to read. The arguments are then empty.
    error: str = ""

    @cached_property
    def encoded(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)


@dataclass(frozen=True)
class Message:
    """One turn. Each call of an assistant is answered by a tool message, in order and at once."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    images: tuple[Path, ...] = ()  # of a user or a tool; left out for a model that takes none
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    opaque: Json = field(default_factory=dict)  # what the provider wants back, such as signatures
    failed: bool = False  # of a tool

    def without_thinking(self) -> "Message":
        """Claude's signatures hold only for the history that they were made in."""
        signed = {"thinking", "blocks"}
        signed |= {"reasoning_details"} if "claude" in self.opaque.get("source", "") else set()
        return replace(self, opaque={k: v for k, v in self.opaque.items() if k not in signed})

    @classmethod
    def from_reply(cls, stored: Replied | Json) -> "Message":
        """The assistant's turn, from what `Reply.as_fact` or `Reply.stored` gave."""
        said = stored if isinstance(stored, Replied) else Replied(**stored)
        calls, opaque = tuple(ToolCall(**call) for call in said.calls), dict(said.opaque)
        return cls("assistant", said.text, calls=calls, reasoning=said.reasoning, opaque=opaque)


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    # Such as temperature. `max_tokens` is renamed to suit the wire format.
    parameters: Json = field(default_factory=dict)
    effort: str = ""  # a value of that setting


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str
    calls: tuple[ToolCall, ...]
    model: str  # the one that answered, which may be the fallback
    usage: Usage  # one step; input counts cached tokens too; estimated if the endpoint gave none
    opaque: Json
    cut: bool = False  # it stopped at the token limit, so the text may be unfinished

    def as_fact(self) -> Replied:
        return Replied(**self.stored())

    def stored(self) -> Json:
        calls = [
            {"id": call.id, "name": call.name, "arguments": call.arguments}
            | ({"error": call.error} if call.error else {})
            for call in self.calls
        ]
        return {**vars(self), "calls": calls, "usage": asdict(self.usage)}
