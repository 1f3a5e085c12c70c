"""The log as plain lines: what the board shows, for a pipe, a CI job or a scrollback."""

import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from handrail.core.base.text import headline, plain
from handrail.core.journal.events import (
    Asked,
    CallEnded,
    Checked,
    Moved,
    Notice,
    Replied,
    RunEnded,
    StoredCall,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Approval, Chunk, Event, is_a
from handrail.tui.cli.output import Output, cells
from handrail.tui.render import words
from handrail.tui.render.words import Remark

PAGE = 500
SLOW_CALL_SECONDS = 3.0
_MARGIN = 13

Speaker = tuple[str | None, str | None]  # card and agent


@dataclass
class _Stream:
    """A reply on its way."""

    shown: str = ""
    held: str = ""


@dataclass
class Printer:
    """Prints the events after `position`: those of `card`, or with None those of all."""

    journal: Reader
    out: Output
    card: str | None
    position: int = 0
    verbose: bool = False
    # Shows an approval in its own way and returns True, or leaves it to be one line.
    announce: Callable[[Approval], bool] | None = None
    omit: Callable[[Event], bool] = lambda _: False  # what the command will say itself
    seen: set[str] = field(default_factory=set)  # the cards that had events

    def __post_init__(self) -> None:
        self._chunk = 0
        self._streams: dict[Speaker, _Stream] = {}
        self._calls: dict[Speaker, Sequence[StoredCall]] = {}
        self._since: dict[Speaker, tuple[float, int]] = {}  # when which of its calls began
        self._speaker: Speaker = (self.card, None)
        self._column = 0
        self._error: tuple[str | None, str] = (None, "")  # the last line's card and error

    def catch_up(self) -> None:
        while not self.out.gone:
            # One snapshot, or the start of the next reply could come before the last one's end.
            with self.journal.snapshot():
                events = self.journal.events(self.card, after=self.position, first=PAGE)
                chunks = self.journal.chunks(self.card, self._chunk) if len(events) < PAGE else []
                # What an agent streamed goes when its reply is stored, or is asked for again.
                live = self.journal.chunks(self.card) if events and self._streams else None
            for event in events:
                self.position = event.id
                self._event(event)
            if live is not None:
                going = {(each.card, each.agent) for each in live if each.id <= self._chunk}
                self._streams = {who: each for who, each in self._streams.items() if who in going}
            for chunk in chunks:
                self._stream(chunk)
            if len(events) < PAGE:
                break
        self._name_slow_calls()

    def end_line(self) -> None:
        if self._column:
            self.out.line()
            self._column = 0

    def _event(self, event: Event) -> None:
        speaker = (event.card, event.agent)
        self.seen.add(event.card or "")
        match fact := event.fact:
            case Replied():
                self._reply(speaker, fact)
                self._since[speaker] = (event.at, 0)
            case _ if is_a(event, CallEnded):
                self._result(speaker, event)
            case RunEnded() | Asked():
                self._since = {who: at for who, at in self._since.items() if who[0] != event.card}
        if (line := words.event(event)) and not self.omit(event) and not self._announced(event):
            self._line(speaker, self._without_echo(event, line))
        if isinstance(fact, Checked) and (self.verbose or not fact.passed):
            lines = fact.output.strip().splitlines()
            self._block(speaker, "\n".join(lines if self.verbose else map(_cut, lines[-5:])))

    def _without_echo(self, event: Event, line: Remark) -> Remark:
        """The end of a run and a move each quote the error that caused them. Once is enough."""
        card, error = self._error
        if event.card == card and isinstance(event.fact, RunEnded | Moved):
            return replace(line, text=line.text.removesuffix(f": {error}"))
        is_error = is_a(event, Notice) and line.tone == "bad"
        self._error = (event.card, line.text) if is_error else (None, "")
        return line

    def _announced(self, event: Event) -> bool:
        if not is_a(event, Asked) or self.announce is None:
            return False
        return self.announce(self.journal.approval(event.fact.approval))

    def _stream(self, chunk: Chunk) -> None:
        self._chunk = chunk.id
        if chunk.kind == "text":
            speaker = (chunk.card, chunk.agent)
            stream = self._streams.setdefault(speaker, _Stream())
            text = stream.held + chunk.text if stream.shown else (stream.held + chunk.text).lstrip()
            # Where agents take turns on the page, they do so by whole lines.
            alone = len(self._streams) == 1
            end = max(text.rfind("\n"), text.rfind(" ") if alone else -1) + 1
            ready = text[:end].rstrip() if alone else text[:end]
            self._text(speaker, ready)
            stream.shown, stream.held = stream.shown + ready, text[len(ready) :]

    def _reply(self, speaker: Speaker, reply: Replied) -> None:
        self._calls[speaker] = reply.calls
        shown = self._streams.pop(speaker, _Stream()).shown
        text = reply.text.strip()
        if text.startswith(shown.rstrip()):
            text = text[len(shown) :]
        else:  # The stream was cut, and this is the reply to the next attempt.
            self.end_line()
        self._text(speaker, text)
        self.end_line()
        if self.verbose:
            self._block(speaker, reply.reasoning)

    def _result(self, speaker: Speaker, event: Event[CallEnded]) -> None:
        ended = event.fact
        self._since[speaker] = (event.at, ended.index + 1)
        if speaker not in self._calls:  # The reply came before this printer's first event.
            earlier = self.journal.events(
                event.card, kinds=[Replied], agent=event.agent, before=event.id, last=1
            )
            self._calls[speaker] = earlier[0].fact.calls if earlier else ()
        call = ended.call_among(self._calls[speaker])
        note = ended.summary or ("" if ended.ok else headline(ended.text))
        text = f"{words.call(call['name'], call['arguments'])}  {note}".rstrip()
        self._line(speaker, Remark(text, "quiet", "✓") if ended.ok else Remark(text, "bad", "✗"))
        if self.verbose:
            self._block(speaker, _in_full(words.call_arguments(call["arguments"])))
            self._block(speaker, ended.text, "plain")

    def _name_slow_calls(self) -> None:
        for speaker, (began, index) in list(self._since.items()):
            if time.time() - began > SLOW_CALL_SECONDS:
                del self._since[speaker]
                for call in self._calls.get(speaker, [])[index : index + 1]:
                    text = words.call(call["name"], call["arguments"])
                    self._line(speaker, Remark(text, "quiet", "●"))

    def _line(self, speaker: Speaker, line: Remark) -> None:
        self.end_line()
        self._text(speaker, f"{line.mark} " + line.text.replace("\n", "\n  "), line.tone)
        self.end_line()

    def _block(self, speaker: Speaker, text: str, tone: str = "quiet") -> None:
        if text.strip():
            self._text(speaker, "    " + text.strip("\n").replace("\n", "\n    "), tone)
            self.end_line()

    def _text(self, speaker: Speaker, text: str, tone: str = "plain") -> None:
        *whole, rest = text.replace("\r\n", "\n").split("\n")
        for line in whole:
            self._words(speaker, line, tone)
            self.out.line()
            self._column = 0
        self._words(speaker, rest, tone)

    def _words(self, speaker: Speaker, text: str, tone: str) -> None:
        """On a terminal, lines break between words so that the margin stays clear."""
        if not text:
            return
        self._margin(speaker)
        text, width, indent = plain(text), self.out.width, _MARGIN if speaker[1] else 2
        pieces = []
        for word in re.findall(r"\s*\S+|\s+", text) if width else [text]:
            if width and self._column > indent and self._column + cells(word) >= width:
                pieces.append("\n" + " " * indent)
                word, self._column = word.lstrip(), indent
            pieces.append(word)
            self._column += cells(word)
        self.out.write("".join(pieces), tone)

    def _margin(self, speaker: Speaker) -> None:
        """Begin a line, unless this speaker is in the middle of one. A turn names its role."""
        card, agent = speaker
        if speaker != self._speaker:
            self.end_line()
        if self._column:
            return
        if card and card != self._speaker[0]:
            found = self.journal.find_card(card)
            self.out.line(f"\n{card}  {found.title if found else ''}", "strong")
        if agent:
            name = words.role(agent) if speaker != self._speaker else ""
            margin = f"  {name} ".ljust(_MARGIN)
            self.out.write(margin, "accent")
            self._column = len(margin)
        self._speaker = speaker


def _cut(line: str) -> str:
    return line if len(line) <= 200 else f"{line[:199]}…"


def _in_full(arguments: object) -> str:
    if not isinstance(arguments, dict):
        return str(arguments)
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
    )
