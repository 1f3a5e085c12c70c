"""A command's output, in bounded memory however much it prints."""

import codecs

LIVE_BYTES = 4_000


class Capture:
    """Keeps the first and the last `keep / 2` bytes, and the latest few for the live view."""

    def __init__(self, keep: int) -> None:
        self._half = keep // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0
        self._fresh = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, data: bytes) -> None:
        self._total += len(data)
        self._fresh = (self._fresh + data[-LIVE_BYTES:])[-LIVE_BYTES:]
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._tail) - self._half)]

    def fresh(self) -> str:
        """The end of what has come since the last call."""
        data, self._fresh = self._fresh, b""
        return self._decoder.decode(data)

    def finish(self) -> str:
        """All that was kept. From here on, only the live view is."""
        lost = self._total - len(self._head) - len(self._tail)
        gap = f"\n[... {lost:,} bytes were not kept ...]\n".encode() if lost else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        self._half, self._head, self._tail = 0, bytearray(), bytearray()
        return text
