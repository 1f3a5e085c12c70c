"""Gathers streamed text, and stores it a few times a second in the journal's disposable table."""

import asyncio

from handrail.core.base.redaction import split_streamed
from handrail.core.journal.transaction import Transaction
from handrail.core.journal.writer import Writer

INTERVAL = 0.075
# A command can print without end, and only its latest output is worth showing live.
OUTPUT_CHARACTERS = 4_000
OUTPUT_CHUNKS = 50

Source = tuple[str, str, str]  # card, agent, kind


class Streams:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._pending: dict[Source, str] = {}
        self._arrived = asyncio.Event()

    def add(self, card: str, agent: str, kind: str, text: str) -> None:
        source = (card, agent, kind)
        self._pending[source] = self._pending.get(source, "") + text
        self._arrived.set()

    def drop(self, card: str, agent: str | None = None) -> None:
        for source in list(self._pending):
            if source[0] == card and agent in (None, source[1]):
                del self._pending[source]

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            await asyncio.sleep(INTERVAL)
            self._arrived.clear()
            parts = {source: split_streamed(text) for source, text in self._pending.items()}
            self._pending = {source: held for source, (_, held) in parts.items() if held}
            if shown := {source: text for source, (text, _) in parts.items() if text}:
                await self._writer.write(_store, shown)


def _store(tx: Transaction, texts: dict[Source, str]) -> None:
    for (card, agent, kind), text in texts.items():
        if kind == "output":
            text = text[-OUTPUT_CHARACTERS:]
            tx.rows(
                "DELETE FROM chunks WHERE id IN (SELECT id FROM chunks WHERE card = ? "
                "AND agent = ? AND kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                *(card, agent, kind, OUTPUT_CHUNKS),
            )
        row = {"card": card, "agent": agent, "kind": kind, "text": text, "at": tx.now}
        tx.insert("chunks", row)
