"""The stretch of a log that is in memory. It slides, so a long log costs what a short one does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from handrail.core.journal.events import CallEnded, Created, Replied
from handrail.core.journal.overview import Log
from handrail.core.journal.records import Card, Event, is_a
from handrail.tui.widgets.log.entries import Entry, entries_of
from handrail.tui.widgets.log.live import Live

PAGE = 40  # events
FEW = 6  # Going back, each one read is also laid out, so no more than fill the view.
MOST_ENTRIES = 240


class Window:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.entries: list[Entry] = []
        self.live = Live(log)
        self.at_start, self.at_end = True, False
        self._first = self._last = 0  # the events read, shown or not
        self._cards: dict[str, Card | None] = {}

    def open_end(self) -> None:
        position = self.log.journal.position()
        events = self.log.before(None, PAGE)
        self._reset(events[-FEW:])
        self._last = max(self._last, position)
        self.at_start, self.at_end = len(events) < FEW, True
        self.live = Live(self.log)
        for event in events:
            self.live.follow(event)
        self.live.read()

    def open_at(self, event: int) -> None:
        self._reset(self.log.after(event - 1, PAGE))
        self.at_start, self.at_end = event <= 0, False

    def extend_back(self) -> None:
        events = self.log.before(self._first, FEW)
        self.at_start = len(events) < FEW
        if events:
            self._first = events[0].id
            self.entries[:0] = self._entries(events)
        if len(self.entries) > MOST_ENTRIES:
            self._last = self.entries[MOST_ENTRIES].event.id
            self.entries = [each for each in self.entries if each.event.id <= self._last]
            self.at_end = False

    def extend_on(self) -> bool:
        """Read the next page, and say whether there was anything on it."""
        events = self._ahead(PAGE)
        self.at_end = len(events) < PAGE
        for event in events:
            self._last = event.id
            self.live.follow(event)
        self.entries += self._entries(events)
        if len(self.entries) > MOST_ENTRIES:
            self._first = self.entries[-MOST_ENTRIES].event.id
            self.entries = [each for each in self.entries if each.event.id >= self._first]
            self.at_start = False
        return bool(events)

    def catch_up(self, *, skipping: bool) -> bool:
        """Read what is new, and say whether anything was. `skipping` may leave older entries."""
        if not self.at_end:
            return False
        changed = self.live.read()
        if not skipping and len(self.entries) > MOST_ENTRIES - 2 * PAGE:
            self.at_end = not self._ahead(1)
            return changed or not self.at_end
        changed |= self.extend_on()
        if skipping and not self.at_end:  # More came at once than anyone could read.
            self.open_end()
        return changed

    def tick(self) -> bool:
        """Whether anything shows a time that has changed."""
        counting = [entry for entry in self.entries[-PAGE:] if entry.tick()]
        return bool(counting) or self.live.ticking

    def title(self, card: str) -> str:
        return found.title if (found := self._card(card)) else ""

    def _card(self, card: str) -> Card | None:
        if card not in self._cards:
            self._cards[card] = self.log.journal.find_card(card)
        return self._cards[card]

    def find(self, text: str, start: Entry | None, *, back: bool) -> Iterator[Entry | None]:
        """None for each stretch without the text; then the nearest entry, with the window there."""
        for events in self.log.search(text, start.event.id if start else None, back=back):
            for event in events:
                # A call's arguments are stored with its reply, and shown with its result.
                shown = self._entries([event]) + self._results(event)
                ahead = [each for each in shown if not start or _is_beyond(each, start, back)]
                if found := [each for each in ahead if each.holds(text)]:
                    yield self._reach(found[-1 if back else 0])
                    return
            yield None

    def _ahead(self, limit: int) -> list[Event]:
        """The next events. What a filter has passed over once is not gone through again."""
        position = self.log.journal.position()
        events = self.log.after(self._last, limit) if position > self._last else []
        if not events:
            self._last = max(self._last, position)
        return events

    def _reach(self, wanted: Entry) -> Entry:
        if not self._first <= wanted.event.id <= self._last:
            self.open_at(wanted.event.id)
        return next(each for each in self.entries if each.place == wanted.place)

    def _results(self, reply: Event) -> list[Entry]:
        calls = len(reply.fact.calls) if is_a(reply, Replied) else 0
        if not calls:
            return []
        results = self.log.journal.events(
            reply.card, agent=reply.agent, kinds=[CallEnded], after=reply.id, first=calls
        )
        return self._entries(results)

    def _reset(self, events: list[Event]) -> None:
        self.entries = self._entries(events)
        self._first, self._last = (events[0].id, events[-1].id) if events else (0, 0)

    def _entries(self, events: Sequence[Event]) -> list[Entry]:
        replies: dict[tuple[str | None, str | None], Event[Replied] | None] = {}
        entries = []
        for event in events:
            who = event.card, event.agent
            if is_a(event, Replied):
                replies[who] = event
            elif is_a(event, CallEnded) and who not in replies:
                earlier = self.log.journal.events(
                    event.card, agent=event.agent, kinds=[Replied], before=event.id, last=1
                )
                replies[who] = next(iter(earlier), None)
            elif is_a(event, Created) and (card := self.log.journal.find_card(event.card or "")):
                event = replace(event, data=event.data | {"body": card.body})
            owner = self._card(event.card or "")
            entries += entries_of(event, replies.get(who), chat=bool(owner and owner.kind == "ask"))
        return entries


def _is_beyond(entry: Entry, start: Entry, back: bool) -> bool:
    return entry.place < start.place if back else entry.place > start.place
