"""Writes to the journal. An event and the rows it stands for commit together, or not at all."""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from handrail.core.base.record import Json
from handrail.core.base.redaction import mask
from handrail.core.base.text import headline
from handrail.core.base.workspace import Workspace
from handrail.core.journal.connection import connect
from handrail.core.journal.events import (
    Asked,
    Decided,
    DocumentWritten,
    DoubtRaised,
    Fact,
    Moved,
    RoundEnded,
    RunEnded,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    Approval,
    Card,
    Decision,
    Event,
    Hold,
    Question,
    Round,
    RunEnd,
    Status,
    Usage,
)
from handrail.core.journal.state import Key

# Compacting copies what is left, and other writers wait for that only `BUSY_SECONDS`.
COMPACT_LIMIT = 64 * 1024 * 1024

P = ParamSpec("P")
T = TypeVar("T")


class Transaction(Reader):
    """Every value is masked on the way in."""

    def __init__(self, db: sqlite3.Connection, workspace: Workspace) -> None:
        super().__init__(db, workspace)
        self.now = time.time()

    def insert(self, table: str, row: Json, *, replace: bool = False) -> int:
        self.rows(
            f"{'REPLACE' if replace else 'INSERT'} INTO {table} ({', '.join(row)}) "
            f"VALUES ({', '.join('?' * len(row))})",
            *map(self._stored, row.values()),
        )
        return int(self.rows("SELECT last_insert_rowid()")[0][0])

    def set(self, table: str, key: str | int, row: Json) -> None:
        columns = ", ".join(f"{column} = ?" for column in row)
        values = map(self._stored, row.values())
        self.rows(f"UPDATE {table} SET {columns} WHERE id = ?", *values, key)

    def emit(
        self, card: str | None, fact: Fact | str, agent: str | None = None, /, **data: Any
    ) -> Event:
        """Store an event, and return it as a later reader will see it."""
        kind, data = (fact, data) if isinstance(fact, str) else (fact.kind, vars(fact))
        runs = self.rows("SELECT run FROM cards WHERE id = ?", card)
        run, stored = runs[0][0] if runs else None, mask(data)
        row = {"card": card, "run": run, "agent": agent, "kind": kind, "at": self.now}
        number = self.insert("events", row | {"data": stored})
        return Event(number, card, run, agent, kind, self.now, stored)

    def add_card(self, kind: str, title: str, status: Status, **fields: Any) -> str:
        card = self._new_id("cards", "t")
        row = {"id": card, "kind": kind, "title": title, "status": status}
        self.insert("cards", row | {"created_at": self.now, "moved_at": self.now} | fields)
        return card

    def update(self, card: str, /, **fields: Any) -> None:
        """Change a card's fields. Its status changes through `move`."""
        self.set("cards", card, fields | {"revision": self.position()})

    def move(self, card: str, status: Status, hold: Hold = Hold.NONE, note: str = "") -> None:
        was = self.card(card)
        if (was.status, was.hold, was.note) == (status, hold, note):
            return
        text = f"{status}: {note}" if note else status
        self.emit(card, Moved(text=text, status=status, was=was.status, hold=hold))
        moved_at = was.moved_at if was.status is status else self.now
        self.update(card, status=status, hold=hold, note=note, moved_at=moved_at)

    def start_run(self, card: str) -> None:
        self.update(card, run=self.insert("runs", {"card": card, "started_at": self.now}))

    def end_run(self, card: Card, outcome: RunEnd, error: str = "") -> None:
        """End the card's open run, if it has one. The engine then stops whatever works on it."""
        if card.run is None:
            return
        text = f"run {outcome}: {error}" if error else f"run {outcome}"
        self.emit(card.id, RunEnded(text=text, outcome=outcome, error=error))
        self.set("runs", card.run, {"ended_at": self.now, "outcome": outcome, "error": error})
        self.update(card.id, run=None)
        self.clear_chunks(card.id)

    def clear_chunks(self, card: str | None = None, agent: str | None = None) -> None:
        sql = "DELETE FROM chunks WHERE card = coalesce(?, card) AND agent = coalesce(?, agent)"
        self.rows(sql, card, agent)

    def ask(self, card: str, key: str, question: Question) -> Approval:
        """Open an approval, unless one was already asked under this key."""
        if asked := self.approval_for(card, key):
            return asked
        approval, wait = self._new_id("approvals", "a"), question.auto_approve_after
        row = {"id": approval, "card": card, "key": key, "question": asdict(question)}
        deadline = None if wait is None else self.now + wait
        self.insert("approvals", row | {"asked_at": self.now, "deadline": deadline})
        text = f"asks for {question.action}: {headline(question.description, 200)}"
        self.emit(card, Asked(text=text, approval=approval))
        return self.approval(approval)

    def decide(
        self,
        approval: Approval,
        decision: Decision,
        actor: str,
        answer: str = "",
        edited: str | None = None,
    ) -> None:
        row = {"decision": decision, "actor": actor, "answer": answer, "edited": edited}
        self.set("approvals", approval.id, row | {"decided_at": self.now})
        text = f"{approval.question.action} {decision} by {actor}{answer and f': {answer}'}"
        decided = Decided(text=text, approval=approval.id, decision=decision, actor=actor)
        self.emit(approval.card, decided)

    def log_command(self, kind: str, card: str | None, actor: str, text: str, **args: Any) -> Event:
        """Record a command that this same transaction carries out."""
        row = {"kind": kind, "card": card, "actor": actor, "args": args}
        self.insert("commands", row | {"at": self.now, "done_at": self.now})
        return self.emit(card, kind, text=text, actor=actor, **args)

    def request(self, kind: str, card: str | None, actor: str, /, **args: Any) -> int:
        """Store a command that only an engine can carry out, and return its number."""
        row = {"kind": kind, "card": card, "actor": actor, "args": args, "at": self.now}
        return self.insert("commands", row)

    def add_document(self, card: str, name: str, author: str, text: str, /, **data: Any) -> None:
        said = f"{name}.md written by the {author}"
        event = self.emit(card, DocumentWritten(text=said, name=name, author=author, **data))
        row = {"card": card, "name": name, "event": event.id, "author": author, "text": text}
        self.insert("documents", row)

    def add_round(self, card: str, result: Round) -> None:
        row = {"card": card, "number": result.number, "data": asdict(result)}
        self.insert("rounds", row, replace=True)
        ended = RoundEnded(
            text=f"round {result.number}: {result.reason}",
            number=result.number,
            score=result.score,
            passed=result.passed,
            unchecked=result.unchecked,
            doubted=any(each.is_open for each in result.doubts),
        )
        self.emit(card, ended)
        for doubt in (each for each in result.doubts if each.is_open):
            self.emit(card, DoubtRaised(text=f"doubt: {doubt.title}", diff=doubt.detail))
        self.update(card)

    def add_usage(self, card: str, role: str, number: int, model: str, usage: Usage) -> None:
        """Count what a role spent in round `number`, which is 0 outside any round."""
        spent = asdict(usage)
        # NULL plus anything is NULL, so one unknown price makes the sum unknown.
        sums = ", ".join(f"{column} = {column} + excluded.{column}" for column in spent)
        self.rows(
            f"INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
            f"ON CONFLICT (card, day, role, round, model) DO UPDATE SET {sums}",
            *(card, local_day(self.now), role, number, model),
            *spent.values(),
        )

    def add_step(self, card: str, name: str, result: Any) -> None:
        self.insert("steps", {"card": card, "name": name, "result": _json(result)}, replace=True)

    def set_state(self, scope: str, key: Key[T] | str, value: T | None) -> None:
        """Store a small JSON value, or with None remove it."""
        if value is None:
            self.rows("DELETE FROM state WHERE scope = ? AND key = ?", scope, key)
        else:
            self.insert("state", {"scope": scope, "key": key, "value": _json(value)}, replace=True)

    def compact(self) -> None:
        """Commit, and give the file's unused space back to the disk if that is worth the wait."""
        free, pages, size = (
            self.rows(f"PRAGMA {name}")[0][0]
            for name in ("freelist_count", "page_count", "page_size")
        )
        if free >= pages / 4 and (pages - free) * size <= COMPACT_LIMIT:
            for statement in ("COMMIT", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)", "BEGIN"):
                self.rows(statement)

    def _stored(self, value: Any) -> Any:
        if isinstance(value, Path):
            # Relative, so that it is still right after the workspace has moved.
            inside = value.is_relative_to(self.workspace.root)
            return str(value.relative_to(self.workspace.root) if inside else value)
        return _json(value) if isinstance(value, dict | list | tuple) else mask(value)

    def _new_id(self, table: str, prefix: str) -> str:
        while True:
            name = f"{prefix}_{os.urandom(4).hex()}"
            if not self.rows(f"SELECT 1 FROM {table} WHERE id = ?", name):
                return name


class Journal(Reader):
    """A connection to a workspace's journal, for the thread that opened it."""

    @classmethod
    def open(cls, workspace: Workspace) -> Self:
        return cls(connect(workspace), workspace)

    @classmethod
    def peek(cls, workspace: Workspace) -> Self:
        """For a look at another workspace's, which changes nothing in it."""
        return cls(connect(workspace, read_only=True), workspace)

    def transact(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `change` as one transaction. If it raises, nothing is stored."""
        self.rows("BEGIN IMMEDIATE")
        try:
            result = change(Transaction(self._db, self.workspace), *args, **kwargs)
            self.rows("COMMIT")
        finally:
            if self._db.in_transaction:
                self._db.rollback()
        return result

    def close(self) -> None:
        self._db.close()


def local_day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(at))


def _json(value: Any) -> str:
    return json.dumps(mask(value), ensure_ascii=False, separators=(",", ":"))
