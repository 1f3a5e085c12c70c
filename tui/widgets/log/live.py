"""The end of the log that is not stored yet: text as it streams, and tool calls in flight."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress

from handrail.core.base.text import plain
from handrail.core.journal.events import (
    AgentEnded,
    CallEnded,
    CallStarted,
    Replied,
    Retried,
    StoredCall,
)
from handrail.core.journal.overview import Log
from handrail.core.journal.records import Event, Status, is_a
from handrail.tui.render import words
from handrail.tui.render.line import Line, cut, line
from handrail.tui.render.theme import ACCENT, FAINT, MUTED
from handrail.tui.widgets.log.entries import Speaker, call_line
from handrail.tui.widgets.log.stream import Stream

OUTPUT_CHARACTERS = 4_000
OUTPUT_LINES = 6
SHARED_LINES = 3  # of each reply, where many agents share the view


class Live:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._streams: dict[tuple[Speaker, str], Stream] = {}
        self._seen = 0
        # For each agent: the calls of its last reply that have no result, and when it last moved.
        self._open: dict[Speaker, tuple[list[StoredCall], float]] = {}

    @property
    def ticking(self) -> bool:
        return any(calls for calls, _ in self._open.values())

    def follow(self, event: Event) -> None:
        if event.card is None:
            return
        speaker = Speaker(event.card, event.agent or "")
        if is_a(event, Replied):
            self._open[speaker] = (list(event.fact.calls), event.at)
        elif isinstance(event.fact, CallStarted | CallEnded) and speaker in self._open:
            calls, _ = self._open[speaker]
            self._open[speaker] = (calls[1:] if is_a(event, CallEnded) else calls, event.at)
        elif is_a(event, AgentEnded):
            self._open.pop(speaker, None)
        elif is_a(event, Retried):
            self._open = {who: calls for who, calls in self._open.items() if who.card != event.card}

    def read(self) -> bool:
        """Take in new chunks and let go of those that are stored. True if anything changed."""
        there = self._log.streaming([stream.last for stream in self._streams.values()])
        kept = {source: stream for source, stream in self._streams.items() if stream.last in there}
        newest = max(there)
        chunks = self._log.journal.chunks(self._log.card, self._seen) if newest > self._seen else []
        self._seen = max(self._seen, newest)  # Or a quiet card would go through the others' again.
        changed = bool(chunks) or len(kept) != len(self._streams)
        self._streams = kept
        for chunk in chunks:
            self._seen = max(self._seen, chunk.id)
            if self._log.role in chunk.agent:
                stream = kept.setdefault((Speaker(chunk.card, chunk.agent), chunk.kind), Stream())
                stream.add(chunk.text)
                stream.last = chunk.id
        return changed

    def lines(self, width: int) -> Iterator[tuple[Speaker, list[Line]]]:
        speakers = {*self._open, *(who for who, _ in self._streams)}
        for speaker in sorted(speakers):
            room = width - 2 * speaker.depth
            said = {kind: stream for (who, kind), stream in self._streams.items() if who == speaker}
            if lines := [
                *self._reply(said, room),
                *self._calls(speaker, room),
                *_output(said, room),
            ]:
                yield speaker, lines

    def _reply(self, said: dict[str, Stream], width: int) -> Iterator[Line]:
        if thought := said.get("reasoning"):
            latest = "" if len(said) > 1 else _last_words(thought.text, width - 14)
            yield line(("▸ thinking  ", MUTED), (latest, MUTED))
        if reply := said.get("text"):
            lines = reply.lines(width)
            yield from lines if self._log.card else lines[-SHARED_LINES:]
        if running := said.get("calls"):  # An outside agent's, which are stored only as they end.
            with suppress(ValueError):
                for each in json.loads(running.text.rpartition("\n")[2]):
                    yield call_line(("●", ACCENT), each, [], width)
        if call := said.get("call"):
            written = f"  writing, {call.size:,} characters"
            yield cut(line(("● ", ACCENT), call.start.partition(" ")[0], (written, MUTED)), width)

    def _calls(self, speaker: Speaker, width: int) -> Iterator[Line]:
        calls, since = self._open.get(speaker, ([], 0))
        card = self._log.journal.find_card(speaker.card) if calls else None
        if not card or card.status is not Status.RUNNING:
            return
        seconds = int(time.time() - since)
        waited = line((words.duration(seconds), MUTED)) if seconds > 0 else []
        yield call_line(("●", ACCENT), calls[0], waited, width)
        yield from (call_line(("○", MUTED), call, [], width) for call in calls[1:9])


def _output(said: dict[str, Stream], width: int) -> list[Line]:
    if "output" not in said:
        return []
    rows = said["output"].text[-OUTPUT_CHARACTERS:].rstrip().replace("\r\n", "\n").split("\n")
    # A progress bar returns to the start of its line and writes over it.
    latest = (row.rstrip("\r").rpartition("\r")[2][: width * 2] for row in rows[-OUTPUT_LINES:])
    return [cut(line(("  │ ", FAINT), (row, MUTED)), width) for row in latest]


def _last_words(text: str, width: int) -> str:
    return " ".join(plain(text[-400:]).split())[-max(1, width) :]
