"""What a screen reads: a page of a column, or a stretch of a log, however large the board is."""

import json
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum

from handrail.core.base.record import record
from handrail.core.journal.events import Notice
from handrail.core.journal.reader import Reader, read_event
from handrail.core.journal.records import Card, Command, Event, Status


class Column(StrEnum):
    BACKLOG = "Backlog"
    READY = "Ready"
    RUNNING = "Running"
    NEEDS_YOU = "Needs you"
    REVIEW = "Review"
    DONE = "Done"


ARCHIVED = "is:archived"
STRETCH = 1_000  # events of the journal that a search reads at a time

# Written as sets of row numbers, so that counting needs no more than the indexes.
_FLAGGED = "SELECT rowid FROM cards WHERE needs_human AND status != 'archived'"
_BLOCKED = "SELECT rowid FROM cards WHERE status = 'blocked'"
_SEARCHED = "(id || ' ' || kind || ' ' || coalesce(outcome, '') || ' ' || title || ' ' || note)"
_ORDER = {
    Column.BACKLOG: "priority DESC, rowid",
    Column.READY: "priority DESC, rowid",
    Column.RUNNING: "rowid",
    Column.NEEDS_YOU: "moved_at, rowid",
}


def own_changes(journal: Reader) -> int:
    """A number that rises when this connection writes, which `stamp` does not notice."""
    return int(journal.rows("SELECT total_changes()")[0][0])


def arrangement(journal: Reader) -> tuple[int, int]:
    """Changes whenever a card may have come, gone or changed places. What agents say does not."""
    latest = "SELECT id FROM events WHERE agent IS NULL ORDER BY id DESC LIMIT 1"
    event, cards = journal.rows(f"SELECT coalesce(({latest}), 0), count(*) FROM cards")[0]
    return event, cards


def commands_after(journal: Reader, command: int | None) -> list[int]:
    """The numbers of later commands; given None, of the latest alone."""
    if command is None:
        return [journal.rows("SELECT coalesce(max(id), 0) FROM commands")[0][0]]
    return [number for (number,) in journal.rows("SELECT id FROM commands WHERE id > ?", command)]


def last_command(journal: Reader, card: str, kind: str) -> Command | None:
    sql = "SELECT id FROM commands WHERE card = ? AND kind = ? ORDER BY id DESC LIMIT 1"
    return next((journal.command(number) for (number,) in journal.rows(sql, card, kind)), None)


def workspace_notices(journal: Reader, after: int) -> list[Event[Notice]]:
    """The notices that belong to no card."""
    sql = "SELECT * FROM events INDEXED BY events_by_kind WHERE card IS NULL AND kind = 'notice'"
    return [read_event(row) for row in journal.rows(f"{sql} AND id > ? ORDER BY id", after)]


def column_of(card: Card) -> Column:
    if card.status is Status.ARCHIVED:
        return Column.DONE
    if card.status is Status.BLOCKED or card.needs_human:
        return Column.NEEDS_YOU
    return Column[card.status.name]


def column_size(journal: Reader, column: Column, wanted: str = "") -> int:
    where, values = _members(column, wanted)
    if not wanted and column is not Column.NEEDS_YOU:  # Two counts that need only an index each.
        same = "SELECT count(*) FROM cards WHERE status = ?1"
        flagged = (
            "SELECT count(*) FROM cards INDEXED BY cards_flagged WHERE needs_human AND status = ?1"
        )
        return int(journal.rows(f"SELECT ({same}) - ({flagged})", column.lower())[0][0])
    return int(journal.rows(f"SELECT count(*) FROM cards WHERE {where}", *values)[0][0])


def column_ids(journal: Reader, column: Column, wanted: str, limit: int) -> list[str]:
    """The first cards of a column that have every word of `wanted`."""
    where, values = _members(column, wanted)
    order = _ORDER.get(column, "moved_at DESC, rowid DESC")
    sql = f"SELECT id FROM cards WHERE {where} ORDER BY {order} LIMIT ?"
    return [card for (card,) in journal.rows(sql, *values, limit)]


def stopped_since(journal: Reader, at: float, limit: int) -> list[Card]:
    """Cards that have ended or begun to wait for a person since then, the latest first."""
    stopped = "status IN ('blocked', 'review', 'done') AND moved_at > ?"
    return journal.cards_where(f"{stopped} ORDER BY moved_at DESC LIMIT ?", at, limit)


def _members(column: Column, wanted: str) -> tuple[str, list[str]]:
    words = wanted.split()
    if column is Column.NEEDS_YOU:
        where = f"rowid IN ({_BLOCKED} UNION {_FLAGGED})"
    else:
        status = "archived" if column is Column.DONE and ARCHIVED in words else column.lower()
        where = f"status = '{status}' AND +rowid NOT IN ({_FLAGGED})"
    patterns = [_pattern(word) for word in words if word != ARCHIVED]
    return where + f" AND {_SEARCHED} GLOB ?" * len(patterns), patterns


def _pattern(text: str) -> str:
    """A GLOB for text that holds this in either case. LIKE knows the cases of ASCII only."""

    def either(letter: str) -> str:
        cases = sorted(
            {each for each in (letter, letter.lower(), letter.upper()) if len(each) == 1}
        )
        return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter

    return f"*{''.join(map(either, text))}*"


@record
class Log:
    """The events of one card, or of all, and perhaps of one role."""

    journal: Reader
    card: str | None
    role: str = ""

    def before(self, event: int | None, limit: int) -> list[Event]:
        """The last events before that one, or of all, in order."""
        return self._events({"id < ?": event}, "DESC", limit)[::-1]

    def after(self, event: int, limit: int) -> list[Event]:
        return self._events({"id > ?": event}, "", limit)

    def search(self, text: str, start: int | None, *, back: bool) -> Iterator[list[Event]]:
        """The events that may hold the text, from `start` or the end, the nearest first.

        They come a stretch at a time, even an empty one, so that the caller can pause.
        """
        # A card's prompt is shown with its first event, but kept in its row.
        stored = "(kind = 'created' OR data GLOB ?)"
        holding = {stored: _pattern(json.dumps(text, ensure_ascii=False)[1:-1])}
        whole = Log(self.journal, self.card)
        if not (ends := whole.after(0, 1) + whole.before(None, 1)):
            return
        first, last = ends[0].id, ends[-1].id
        for edge in range(start or last, *((first - 1, -STRETCH) if back else (last + 1, STRETCH))):
            low = edge - STRETCH + 1 if back else edge
            stretch = {"id >= ?": low, "id < ?": low + STRETCH}
            yield self._events(stretch | holding, "DESC" if back else "", -1)

    def roles(self) -> list[str]:
        where, values = ("WHERE card = ?", [self.card]) if self.card else ("", [])
        spent = self.journal.rows(f"SELECT DISTINCT role FROM usage {where}", *values)
        return sorted(role for (role,) in spent)

    def streaming(self, chunks: Collection[int]) -> set[int]:
        """Those of the chunks that are still there, and the newest of all."""
        sql = "SELECT id FROM chunks WHERE id IN (SELECT value FROM json_each(?))"
        newest = "SELECT coalesce(max(id), 0) FROM chunks"
        rows = self.journal.rows(f"{sql} UNION ALL {newest}", json.dumps(list(chunks)))
        return {number for (number,) in rows}

    def _events(self, tests: Mapping[str, object], order: str, limit: int) -> list[Event]:
        filters = {"card = ?": self.card, "instr(agent, ?)": self.role or None, **tests}
        given = {each: value for each, value in filters.items() if value is not None}
        index = "INDEXED BY events_by_card" if self.card else ""
        where = " AND ".join(given) or "1"
        sql = f"SELECT * FROM events {index} WHERE {where} ORDER BY id {order} LIMIT ?"
        return [read_event(row) for row in self.journal.rows(sql, *given.values(), limit)]
