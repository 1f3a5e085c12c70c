"""The journal's format, as numbered steps. A released step never changes: add another."""

import sqlite3
from contextlib import closing
from pathlib import Path

MIGRATIONS: tuple[str, ...] = (
    """
    CREATE TABLE cards (
        id TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        title TEXT NOT NULL,
        body TEXT NOT NULL DEFAULT '',
        status TEXT NOT NULL,
        hold TEXT NOT NULL DEFAULT '',
        note TEXT NOT NULL DEFAULT '',
        outcome TEXT,
        summary TEXT NOT NULL DEFAULT '',
        priority INTEGER NOT NULL DEFAULT 0,
        needs_human INTEGER NOT NULL DEFAULT 0,
        params TEXT NOT NULL DEFAULT '{}',
        progress TEXT NOT NULL DEFAULT '{}',
        folder TEXT,
        workdir TEXT,
        branch TEXT NOT NULL DEFAULT '',
        base TEXT NOT NULL DEFAULT '',
        creator TEXT,
        generation INTEGER NOT NULL DEFAULT 1,
        run INTEGER,
        not_before REAL NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0,
        created_at REAL NOT NULL,
        moved_at REAL NOT NULL
    );
    CREATE INDEX cards_by_status ON cards (status, moved_at);
    CREATE INDEX cards_flagged ON cards (status) WHERE needs_human;
    CREATE INDEX cards_held ON cards (hold) WHERE hold != '';
    CREATE INDEX cards_by_hand ON cards (json_extract(params, '$.hand')) WHERE kind = 'hand';
    CREATE INDEX cards_by_creator ON cards (creator) WHERE creator IS NOT NULL;

    CREATE TABLE links (parent TEXT, child TEXT, PRIMARY KEY (child, parent)) WITHOUT ROWID;
    CREATE INDEX links_by_parent ON links (parent);

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        card TEXT NOT NULL,
        started_at REAL NOT NULL,
        working_at REAL,
        ended_at REAL,
        outcome TEXT,
        error TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX runs_by_card ON runs (card);

    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        card TEXT,
        run INTEGER,
        agent TEXT,
        kind TEXT NOT NULL,
        at REAL NOT NULL,
        data TEXT NOT NULL
    );
    CREATE INDEX events_by_card ON events (card);
    CREATE INDEX events_by_kind ON events (card, kind);
    CREATE INDEX events_by_agent ON events (card, agent) WHERE agent IS NOT NULL;

    CREATE TABLE commands (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        card TEXT,
        actor TEXT NOT NULL,
        args TEXT NOT NULL,
        at REAL NOT NULL,
        done_at REAL,
        result TEXT NOT NULL DEFAULT '{}',
        error TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX commands_pending ON commands (id) WHERE done_at IS NULL;

    CREATE TABLE approvals (
        id TEXT PRIMARY KEY,
        card TEXT NOT NULL,
        key TEXT NOT NULL,
        question TEXT NOT NULL,
        asked_at REAL NOT NULL,
        deadline REAL,
        decision TEXT NOT NULL DEFAULT 'open',
        answer TEXT NOT NULL DEFAULT '',
        edited TEXT,
        actor TEXT,
        decided_at REAL
    );
    CREATE UNIQUE INDEX approvals_by_key ON approvals (card, key) WHERE decision != 'withdrawn';
    CREATE INDEX approvals_open ON approvals (asked_at) WHERE decision = 'open';

    CREATE TABLE rules (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        card TEXT,
        action TEXT NOT NULL,
        pattern TEXT NOT NULL,
        actor TEXT NOT NULL,
        at REAL NOT NULL
    );

    CREATE TABLE documents (
        card TEXT, name TEXT, event INTEGER, author TEXT NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (card, name, event)
    );

    CREATE TABLE rounds (card TEXT, number INTEGER, data TEXT NOT NULL, PRIMARY KEY (card, number));

    CREATE TABLE usage (
        card TEXT, day TEXT, role TEXT, round INTEGER, model TEXT,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cached_tokens INTEGER NOT NULL,
        cost REAL,
        seconds REAL NOT NULL,
        steps INTEGER NOT NULL,
        PRIMARY KEY (card, day, role, round, model)
    ) WITHOUT ROWID;
    CREATE INDEX usage_by_day ON usage (day);

    CREATE TABLE steps (card TEXT, name TEXT, result TEXT NOT NULL, PRIMARY KEY (card, name));

    CREATE TABLE state (scope TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (scope, key));

    CREATE TABLE chunks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        card TEXT NOT NULL,
        agent TEXT NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL,
        at REAL NOT NULL
    );
    CREATE INDEX chunks_by_agent ON chunks (card, agent)
    """,
    # Fields, for what format 1 held only as a sentence.
    """
    UPDATE rounds SET data = json_set(data, '$.unchecked', json('true'))
    WHERE json_extract(data, '$.reason') = 'no check proves it';

    UPDATE steps SET result = json_set(result, '$.unchecked', json('true'))
    WHERE json_valid(result) AND json_extract(result, '$.reason') = 'no check proves it';

    UPDATE events SET data = json_set(data, '$.unchecked', json('true'))
    WHERE kind = 'round' AND json_extract(data, '$.text') GLOB 'round *: no check proves it';

    UPDATE rounds SET data = json_set(data, '$.checks', json((
        SELECT json_group_array(json_set(
            value,
            '$.timed_out', json(CASE WHEN json_extract(value, '$.output')
                GLOB '*[[]timed out after * s]' THEN 'true' ELSE 'false' END),
            '$.setup_failed', json(CASE WHEN json_extract(value, '$.output')
                GLOB 'The set-up failed*' THEN 'true' ELSE 'false' END)
        )) FROM json_each(rounds.data, '$.checks')
    )));

    UPDATE commands SET result = json_set(result, '$.resolvable', json('true'))
    WHERE kind = 'merge' AND instr(error, ' --resolve` hands this to the agent')
    """,
)


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring a journal up to date in one transaction, after copying it to a backup beside it."""
    if found := version(db):
        with closing(sqlite3.connect(path.with_name(f"{path.name}.v{found}.backup"))) as backup:
            db.backup(backup)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[version(db) :]:
            # executescript would commit before it starts.
            for statement in migration.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
