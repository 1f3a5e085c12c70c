"""The outgoing copy of a conversation, in the one shape that every chat template accepts."""

import re
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from handrail.core.model.types import Message

NOTHING = "(empty)"
UNSEEN = "[An image is left out here: it cannot be shown to you.]"

_SAFE = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class Image:
    media_type: str
    data: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


@dataclass(slots=True)
class Exchange:
    """An assistant's turn, the results of its calls, and all that the user adds, as one message."""

    reply: Message | None = None  # None before the first
    ids: Sequence[str] = ()  # of its calls
    results: list[tuple[str, str, bool]] = field(default_factory=list)  # id, text, failed
    said: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.said) or ("The images of the results above." if self.images else "")


def exchanges(messages: Sequence[Message], *, images: bool, unique: bool) -> Iterator[Exchange]:
    """With `unique`, a call id that repeats or has odd characters is replaced, always alike."""
    current, seen = Exchange(), set[str]()
    for message in messages:
        if message.role == "assistant":
            yield _closed(current)
            ids = [_unique(call.id, seen) if unique else call.id for call in message.calls]
            current = Exchange(message, ids)
            continue
        text = message.text
        for path in message.images:
            if images and (image := _load(path)):
                current.images.append(image)
            else:
                text += f"\n{UNSEEN}"
        if message.role == "tool" and len(current.results) < len(current.ids):
            id = current.ids[len(current.results)]
            current.results.append((id, text if text.strip() else NOTHING, message.failed))
        elif text.strip():
            current.said.append(text)
    yield _closed(current)


def spoken(reply: Message) -> str:
    """An assistant's text. A turn with nothing in it is refused, so it gets a word."""
    return reply.text if reply.text.strip() else "" if reply.calls else NOTHING


@lru_cache(maxsize=1024)
def safe_name(name: str) -> str:
    if _SAFE.fullmatch(name):
        return name
    mark = zlib.crc32(name.encode(errors="replace"))
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{mark:08x}"


def _closed(exchange: Exchange) -> Exchange:
    if not (exchange.ids or exchange.said):
        exchange.said.append("See the image." if exchange.images else NOTHING)
    return exchange


def _unique(id: str, seen: set[str]) -> str:
    id = safe_name(id)
    while id in seen:
        id = safe_name(f"{id}_{len(seen)}")
    seen.add(id)
    return id


@lru_cache(maxsize=32)
def _load(path: Path) -> Image | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    kinds = {b"\x89PN": "png", b"\xff\xd8\xff": "jpeg", b"GIF": "gif", b"RIF": "webp"}
    kind = kinds.get(data[:3])
    return Image(f"image/{kind}", b64encode(data).decode()) if kind else None
