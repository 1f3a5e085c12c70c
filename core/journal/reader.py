"""Reads the journal into records."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, TypeVar, overload

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.workspace import Workspace
from handrail.core.journal.connection import explained
from handrail.core.journal.records import (
    Approval,
    Card,
    CheckResult,
    Chunk,
    Command,
    Decision,
    Document,
    Doubt,
    DoubtKind,
    Event,
    F,
    Feature,
    Hold,
    Outcome,
    Question,
    Round,
    Rule,
    Run,
    RunEnd,
    Status,
    Usage,
)
from handrail.core.journal.state import SETTINGS, Key
from handrail.core.settings.schema import ROLES

T = TypeVar("T")

_ALL = Key[Any]("", None)
_SPENT = """
    total(input_tokens), total(output_tokens), total(cached_tokens),
    CASE WHEN count(cost) = count(*) THEN total(cost) END, total(seconds), total(steps)
"""


class Reader:
    """Every method may raise JournalError."""

    def __init__(self, db: sqlite3.Connection, workspace: Workspace) -> None:
        self._db = db
        self.workspace = workspace

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise explained(error, self.workspace) from error

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """What is read inside is of one moment, whatever others commit meanwhile."""
        self.rows("BEGIN")
        try:
            yield
        finally:
            self.rows("COMMIT")

    def stamp(self) -> int:
        """A number that changes when any other connection commits. Cheap enough to poll."""
        return int(self.rows("PRAGMA data_version")[0][0])

    def find_card(self, card: str) -> Card | None:
        return next(iter(self.cards_where("id = ?", card)), None)

    def card(self, card: str) -> Card:
        if found := self.find_card(card):
            return found
        raise Refused(f"There is no card {card} here. `handrail cards` lists them.")

    def cards(self, *statuses: Status) -> list[Card]:
        """Oldest first; of any status if none is given."""
        chosen = f"status IN ({_marks(statuses)})" if statuses else "1"
        return self.cards_where(f"{chosen} ORDER BY rowid", *statuses)

    def cards_where(self, condition: str, *values: object) -> list[Card]:
        rows = self.rows(f"SELECT * FROM cards WHERE {condition}", *values)
        return [self._card(row) for row in rows]

    def parents(self, card: str) -> list[Card]:
        linked = "id IN (SELECT parent FROM links WHERE child = ?) ORDER BY rowid"
        return self.cards_where(linked, card)

    def children(self, card: str) -> list[Card]:
        linked = "id IN (SELECT child FROM links WHERE parent = ?) ORDER BY rowid"
        return self.cards_where(linked, card)

    def card_settings(self, card: str) -> Json:
        return self.state(card, SETTINGS)

    def runs(self, card: str) -> list[Run]:
        return [
            Run(**{**row, "outcome": row["outcome"] and RunEnd(row["outcome"])})
            for row in self.rows("SELECT * FROM runs WHERE card = ? ORDER BY id", card)
        ]

    def position(self) -> int:
        """The number of the newest event."""
        return int(self.rows("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def events(
        self,
        card: str | None = None,
        *,
        kinds: Collection[type[F] | str] = (),
        agent: str | None = None,
        after: int = 0,
        before: int | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> list[Event[F]]:
        """Events in order, of one card or of all: every match, or only the `first` or `last` N."""
        filters = {"id > ?": after, "id < ?": before, "card = ?": card, "agent = ?": agent}
        tests = [test for test, value in filters.items() if value is not None]
        values = [value for value in filters.values() if value is not None]
        if kinds:
            tests.append(f"kind IN ({_marks(kinds)})")
        # Left alone, SQLite saves itself the sorting by walking every event of the card.
        index = "INDEXED BY events_by_kind" if card and kinds and not agent else ""
        rows = self.rows(
            f"SELECT * FROM events {index} WHERE {' AND '.join(tests)} "
            f"ORDER BY id {'DESC' if last else ''} LIMIT ?",
            *values,
            *(kind if isinstance(kind, str) else kind.kind for kind in kinds),
            last or first or -1,
        )
        return [read_event(row) for row in (rows[::-1] if last else rows)]

    def chunks(self, card: str | None = None, after: int = 0) -> list[Chunk]:
        sql = "SELECT * FROM chunks WHERE id > ? AND card = coalesce(?, card) ORDER BY id"
        return [Chunk(*row) for row in self.rows(sql, after, card)]

    def approval(self, approval: str) -> Approval:
        if found := self._approvals("id = ?", approval):
            return found[0]
        raise Refused(f"There is no approval {approval}. `handrail approvals` lists the open ones.")

    def approval_for(self, card: str, key: str) -> Approval | None:
        asked = self._approvals("card = ? AND key = ? AND decision != 'withdrawn'", card, key)
        return next(iter(asked), None)

    def open_approvals(self, card: str | None = None) -> list[Approval]:
        return self._approvals("decision = 'open' AND card = coalesce(?, card)", card)

    def rules(self) -> list[Rule]:
        return [Rule(*row) for row in self.rows("SELECT * FROM rules ORDER BY id")]

    def command(self, command: int) -> Command:
        return self._commands("id = ?", command)[0]

    def pending_commands(self) -> list[Command]:
        return self._commands("done_at IS NULL")

    def document(self, card: str, name: str) -> Document | None:
        sql = "SELECT * FROM documents WHERE card = ? AND name = ? ORDER BY event DESC LIMIT 1"
        return next((Document(*row) for row in self.rows(sql, card, name)), None)

    def versions(self, card: str, name: str) -> list[Document]:
        sql = "SELECT * FROM documents WHERE card = ? AND name = ? ORDER BY event"
        return [Document(*row) for row in self.rows(sql, card, name)]

    def rounds(self, card: str) -> list[Round]:
        rows = self.rows("SELECT data FROM rounds WHERE card = ? ORDER BY number", card)
        return [read_round(json.loads(data)) for (data,) in rows]

    def usage(
        self, card: str | None = None, *, day: str | None = None, number: int | None = None
    ) -> Usage:
        """What was spent: in all, or by one card, on one local day (YYYY-MM-DD), in one round."""
        given = {"card": card, "day": day, "round": number}
        filters = {column: value for column, value in given.items() if value is not None}
        where = " AND ".join(f"{column} = ?" for column in filters) or "1"
        return _usage(self.rows(f"SELECT {_SPENT} FROM usage WHERE {where}", *filters.values())[0])

    def usage_by_round(self, card: str) -> dict[tuple[int, str], Usage]:
        """Keyed by round (0 outside any) and role, in the order in which roles work."""
        sql = f"SELECT round, role, {_SPENT} FROM usage WHERE card = ? GROUP BY round, role"
        order = {role: place for place, role in enumerate(ROLES)}
        rows = sorted(self.rows(sql, card), key=lambda row: (row[0], order.get(row[1], len(order))))
        return {(row[0], row[1]): _usage(row[2:]) for row in rows}

    def steps(self, card: str, name: str) -> list[Any]:
        """The stored result of a step, as a list of one, or an empty list if it has not ended."""
        rows = self.rows("SELECT result FROM steps WHERE card = ? AND name = ?", card, name)
        return [json.loads(result) for (result,) in rows]

    @overload
    def state(self, scope: str, key: Key[T]) -> T: ...
    @overload
    def state(self, scope: str, key: str, default: Any = None) -> Any: ...
    def state(self, scope: str, key: str, default: Any = None) -> Any:
        """A small JSON value. Under a card's id as scope, it goes when the card is pruned."""
        rows = self.rows("SELECT value FROM state WHERE scope = ? AND key = ?", scope, key)
        return json.loads(rows[0][0]) if rows else copy(getattr(key, "default", default))

    def states(self, scope: str, family: Key[T] = _ALL) -> dict[str, T]:
        """The values of a family of keys, by member, oldest first."""
        sql = "SELECT key, value FROM state WHERE scope = ? AND instr(key, ?) = 1 ORDER BY rowid"
        rows = self.rows(sql, scope, family)
        return {key.removeprefix(family): json.loads(value) for key, value in rows}

    def _card(self, row: sqlite3.Row) -> Card:
        fields = dict(row)
        fields.update(
            status=Status(row["status"]),
            hold=Hold(row["hold"]),
            outcome=row["outcome"] and Outcome(row["outcome"]),
            needs_human=bool(row["needs_human"]),
            params=json.loads(row["params"]),
            progress=json.loads(row["progress"]),
            folder=row["folder"] and self.workspace.root / row["folder"],
            workdir=row["workdir"] and self.workspace.root / row["workdir"],
        )
        return Card(**fields)

    def _approvals(self, condition: str, *values: object) -> list[Approval]:
        approvals = []
        for row in self.rows(
            f"SELECT * FROM approvals WHERE {condition} ORDER BY asked_at", *values
        ):
            fields = dict(row)
            fields["question"] = Question(**json.loads(row["question"]))
            fields["decision"] = Decision(row["decision"])
            approvals.append(Approval(**fields))
        return approvals

    def _commands(self, condition: str, *values: object) -> list[Command]:
        return [
            Command(**{**row, "args": json.loads(row["args"]), "result": json.loads(row["result"])})
            for row in self.rows(f"SELECT * FROM commands WHERE {condition} ORDER BY id", *values)
        ]


def read_event(row: sqlite3.Row) -> Event[Any]:
    number, card, run, agent, kind, at, data = row
    return Event(number, card, run, agent, kind, at, json.loads(data))


def read_round(data: Json) -> Round:
    """A round from the JSON that `dataclasses.asdict` made of it."""
    tuples: Json = {
        "checks": tuple(CheckResult(**check) for check in data["checks"]),
        "doubts": tuple(map(read_doubt, data.get("doubts", ()))),
        "features": tuple(
            Feature(**each | {"checks": tuple(each.get("checks", ()))})
            for each in data.get("features", ())
        ),
    }
    tuples |= {k: tuple(v) for k, v in data.items() if isinstance(v, list) and k not in tuples}
    return Round(**data | tuples)


def read_doubt(data: Json) -> Doubt:
    typed: Json = {"kind": DoubtKind(data["kind"]), "subjects": tuple(data["subjects"])}
    return Doubt(**data | typed)


def _usage(row: Sequence[Any] | sqlite3.Row) -> Usage:
    sent, received, cached, cost, seconds, steps = row
    return Usage(int(sent), int(received), int(cached), cost, seconds, int(steps))


def _marks(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
