"""The outgoing copy of a conversation, in the one shape that every chat template accepts."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

from handrail.core.base.record import Json
from handrail.core.model.types import Message

NOTHING = "(empty)"
UNSEEN = "[An image is left out here: it cannot be shown to you.]"
TOO_LARGE = "[An image is left out here: it is over the limit of {:,} bytes.]"

# 5 MB in base64, the most that Anthropic takes. One refused image would cost the run all others.
IMAGE_BYTES = 3_750_000
IMAGE_PIXELS = 2_000  # of a side: the most that it takes once there are over 20 images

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
    ids: Sequence[str] = ()  # of its calls, made unique and plain for the formats that need it
    results: list[tuple[str, bool]] = field(default_factory=list)  # text, failed
    said: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(self.said) or ("The images of the results above." if self.images else "")


class History:
    """Encodes a conversation as the items of a JSON array. If it only grows, each turn once."""

    def __init__(self, write: Callable[[Exchange], Iterable[Json]], images: bool) -> None:
        self._write = write
        self._images = images
        self._settled: list[Message] = []  # up to the last assistant's turn, and with it
        self._items: list[bytes] = []  # of the messages before that turn
        self._ids: set[str] = set()

    def encode(self, messages: Sequence[Message]) -> list[bytes]:
        if list(messages[: len(self._settled)]) != self._settled:
            self._settled, self._items, self._ids = [], [], set()
        start = max(len(self._settled) - 1, 0)
        turns = (at for at in range(start, len(messages)) if messages[at].role == "assistant")
        if (last := max(turns, default=start)) > start:
            self._items += self._encoded(messages[start:last], self._ids)
            self._settled = list(messages[: last + 1])
        return self._items + self._encoded(messages[last:], set(self._ids))

    def _encoded(self, messages: Sequence[Message], seen: set[str]) -> list[bytes]:
        exchanges = _exchanges(messages, self._images, seen)
        return [encoded(item) for exchange in exchanges for item in self._write(exchange)]


def encoded(value: Json) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode(errors="replace")


def _exchanges(messages: Sequence[Message], images: bool, seen: set[str]) -> Iterator[Exchange]:
    current = Exchange()
    for position, message in enumerate(messages):
        if message.role == "assistant":
            if position:
                yield _closed(current)
            ids = [_unique(call.id, seen) for call in message.calls]
            current = Exchange(message, ids)
            continue
        text = message.text
        for path in message.images:
            if isinstance(image := _load(path) if images else UNSEEN, Image):
                current.images.append(image)
            else:
                text += f"\n{image}"
        if message.role == "tool" and len(current.results) < len(current.ids):
            current.results.append((text if text.strip() else NOTHING, message.failed))
        elif text.strip():
            current.said.append(text)
    yield _closed(current)


def spoken(reply: Message) -> str:
    """An assistant's text. A turn with nothing in it is refused, so it gets a word."""
    return reply.text if reply.text.strip() else "" if reply.calls else NOTHING


def taken(items: list[Json], kind: str) -> Json:
    """The first item of a type, which leaves the list. Empty if there is none."""
    return next((items.pop(at) for at, item in enumerate(items) if item["type"] == kind), {})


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


def _load(path: Path) -> Image | str:
    """The image, or the words that stand in its place."""
    from PIL import Image as Pictures

    try:
        with Pictures.open(path, formats=("PNG", "JPEG", "GIF", "WEBP")) as picture:
            if max(picture.size) <= IMAGE_PIXELS and path.stat().st_size <= IMAGE_BYTES:
                return Image(
                    f"image/{picture.format}".lower(), b64encode(path.read_bytes()).decode()
                )
            picture.thumbnail((IMAGE_PIXELS, IMAGE_PIXELS))
            picture.convert("RGB").save(smaller := BytesIO(), "JPEG", quality=80)
    except (OSError, ValueError, Pictures.DecompressionBombError):
        return UNSEEN
    if smaller.tell() > IMAGE_BYTES:
        return TOO_LARGE.format(IMAGE_BYTES)
    return Image("image/jpeg", b64encode(smaller.getvalue()).decode())
