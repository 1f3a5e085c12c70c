"""Named questions about cards, for the code outside this folder, which holds no SQL."""

import json
from collections.abc import Collection

from handrail.core.journal.events import CompletionDoubted, CompletionRefused
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status

_DUE = "status = 'ready' AND not_before <= ?"


def due(journal: Reader, now: float, limit: int) -> list[Card]:
    # A card whose approval was answered goes first: its servers are up and a person is watching.
    order = "ORDER BY run IS NULL, priority DESC, moved_at"
    return journal.cards_where(f"{_DUE} AND kind != 'ask' {order} LIMIT ?", now, limit)


def questions_due(journal: Reader, now: float) -> list[Card]:
    return journal.cards_where(f"{_DUE} AND kind = 'ask'", now)


def delayed(journal: Reader, now: float) -> list[Card]:
    return journal.cards_where("status = 'ready' AND not_before > ?", now)


def under_way(journal: Reader) -> list[Card]:
    """Those that have not ended and are not parked."""
    working = "status IN ('ready', 'running', 'blocked')"
    return journal.cards_where(f"{working} OR hold = 'parents' ORDER BY rowid")


def awaiting_a_person(journal: Reader, limit: int) -> list[Card]:
    """Those that are blocked, flagged or in review. The limit cuts off the last kind first."""
    stopped = "SELECT rowid FROM cards WHERE status IN ('blocked', 'review')"
    flagged = "SELECT rowid FROM cards WHERE needs_human AND status != 'archived'"
    order = "status = 'review' AND NOT needs_human, moved_at DESC"
    return journal.cards_where(
        f"rowid IN ({stopped} UNION {flagged}) ORDER BY {order} LIMIT ?", limit
    )


def latest(journal: Reader, limit: int) -> list[Card]:
    return journal.cards_where("status != 'archived' ORDER BY moved_at DESC LIMIT ?", limit)


def starting_with(journal: Reader, start: str, limit: int) -> list[Card]:
    return journal.cards_where("id >= ? AND id < ? LIMIT ?", start, f"{start}g", limit)


def created_by(journal: Reader, card: str) -> list[Card]:
    return journal.cards_where("creator = ? ORDER BY rowid", card)


def created_around(journal: Reader, at: float) -> list[Card]:
    return journal.cards_where("abs(created_at - ?) < 1", at)


def changed_since(journal: Reader, event: int) -> list[Card]:
    return journal.cards_where("revision > ?", event)


def others_in(journal: Reader, status: Status, card: str, limit: int, oldest: bool) -> list[Card]:
    """The oldest or newest in a status, but for one card. Flagged ones come last."""
    order = f"ORDER BY needs_human, moved_at {'' if oldest else 'DESC'}"
    return journal.cards_where(f"status = ? AND id != ? {order} LIMIT ?", status, card, limit)


def with_new_documents(journal: Reader, limit: int) -> list[Card]:
    recent = "SELECT card FROM documents GROUP BY card ORDER BY max(event) DESC LIMIT ?"
    return journal.cards_where(f"id IN ({recent}) AND status != 'archived'", limit)


def prunable(journal: Reader, before: float, among: Collection[str] | None = None) -> list[Card]:
    """An unfinished card's forebears stay: its start, its proof and its merge go back to them."""
    return journal.cards_where(
        """
        status IN ('done', 'archived') AND moved_at <= ?1
        AND (?2 = 'null' OR id IN (SELECT value FROM json_each(?2)))
        AND id NOT IN (
            WITH RECURSIVE needed(id) AS (
                SELECT id FROM cards WHERE status NOT IN ('done', 'archived')
                UNION SELECT earlier.id FROM needed JOIN cards AS later USING (id)
                JOIN cards AS earlier ON earlier.id IN (
                    SELECT parent FROM links WHERE child = later.id
                    UNION ALL SELECT json_extract(later.params, '$.source')
                )
            ) SELECT id FROM needed
        ) ORDER BY rowid
        """,
        before,
        json.dumps(among),
    )


def suspects(journal: Reader) -> list[Card]:
    """The cards that a diagnostic could be about. On a large board, most are none of them."""
    return journal.cards_where(
        """
        status != 'archived' AND (
            status IN ('running', 'blocked') OR hold = 'parents'
            OR status != 'done' AND coalesce(outcome, '') != 'passed'
                AND EXISTS (SELECT 1 FROM runs WHERE card = cards.id)
            OR EXISTS (SELECT 1 FROM events WHERE card = cards.id AND kind IN (?, ?))
        ) ORDER BY rowid
        """,
        CompletionDoubted.kind,
        CompletionRefused.kind,
    )


def heard_at(journal: Reader, card: Card) -> float:
    """When it last moved or, if it is running, had an event or streamed text."""
    tables = ("events", "chunks") if card.status is Status.RUNNING else ()
    sql = "SELECT at FROM {} WHERE card = ? ORDER BY id DESC LIMIT 1"
    times = [at for table in tables for (at,) in journal.rows(sql.format(table), card.id)]
    return float(max([card.moved_at, *times]))
