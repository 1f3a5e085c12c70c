"""Removes old cards from the journal, with their logs and whatever handrail made for them."""

import asyncio
import json
import time
from contextlib import suppress
from pathlib import Path

from handrail.core.base.errors import JournalError
from handrail.core.base.record import Json
from handrail.core.base.text import count
from handrail.core.board.arranging import MOVES
from handrail.core.engine.engine import Engine
from handrail.core.git import files
from handrail.core.git.dirty import dirty_ref
from handrail.core.git.free import free
from handrail.core.git.place import place_of
from handrail.core.git.repository import find_repository
from handrail.core.journal import queries
from handrail.core.journal.events import Pruned
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Command, Status
from handrail.core.journal.transaction import Transaction, local_day
from handrail.core.merge.trees import has_unmerged_work
from handrail.core.proof.environments.store import Store
from handrail.core.proof.runs import forget_old
from handrail.core.sandbox import history
from handrail.core.sandbox.scratch import sweep_homes

BATCH = 100
NAMED = 5

_TABLES = ("events", "runs", "approvals", "rules", "documents", "rounds", "steps", "commands")


async def prune(engine: Engine, command: Command) -> Json:
    """Takes `days`, `dry_run`, and `force`, without which a card with unmerged work stays."""
    journal, args = engine.journal, command.args
    before = time.time() - args.get("days", 30) * 86_400
    dry_run = bool(args.get("dry_run"))
    pruned: list[str] = []
    kept: list[str] = []
    old = queries.prunable(journal, before)
    for start in range(0, len(old), BATCH):
        going = []
        for card in old[start : start + BATCH]:
            if not args.get("force") and await _has_work_to_lose(journal, card):
                kept.append(card.id)
            elif dry_run or await _remove_files(engine, card):
                going.append(card.id)
        pruned += going if dry_run else await engine.write(_forget, going, before)
    if pruned and not dry_run:
        await asyncio.to_thread(sweep_homes, engine.workspace)
        with suppress(JournalError):  # With no room for a second copy, the file stays as it is.
            await engine.write(Transaction.compact)
    text = f"{'Would prune' if args.get('dry_run') else 'Pruned'} {count(len(pruned), 'card')}."
    if freed := await Store(engine.workspace).shrink(0, dry_run=dry_run):
        text += f" {'Would free' if dry_run else 'Freed'} {freed / 1e6:,.0f} MB of kept installs."
    if not dry_run:
        await asyncio.to_thread(forget_old, engine.workspace.state, time.time() - before)
        for folder in (engine.workspace.state / history.FOLDER).glob("*"):
            if not engine.journal.cards(Status.RUNNING):
                await asyncio.to_thread(files.remove, folder)
    if kept:
        listed = ", ".join([*kept[:NAMED], *["…"] * (len(kept) > NAMED)])
        text += f" Kept {len(kept):,} with unmerged work, which --force deletes too: {listed}."
    return {"text": text, "pruned": pruned, "kept": kept, "freed": freed}


async def _has_work_to_lose(journal: Reader, card: Card) -> bool:
    made = any(path.is_file() for path in journal.workspace.made(card.id).rglob("*"))
    return made or await has_unmerged_work(journal, card)


def _holds_a_product(folder: Path, card: Card) -> bool:
    """A new project or a package is the person's only copy."""
    return bool(card.workdir and card.workdir.is_relative_to(folder) and card.workdir.exists())


async def _remove_files(engine: Engine, card: Card) -> bool:
    busy = any(command.card == card.id for command in engine.journal.pending_commands())
    if busy or engine.journal.card(card.id).revision != card.revision:
        return False
    if place := place_of(engine.journal, card):
        await free(place, keep_refs=False)
    if card.params.get("dirty") and (repository := find_repository(engine.workspace.root)):
        await repository.git.run("update-ref", "-d", dirty_ref(card.id))
    own, folder = engine.workspace.root / ".handrail", card.folder
    if folder and folder.parent == own and not (own.is_symlink() or _holds_a_product(folder, card)):
        await asyncio.to_thread(files.remove, folder)
    await asyncio.to_thread(files.remove, engine.workspace.files(card.id))
    return True


def _forget(tx: Transaction, cards: list[str], before: float) -> list[str]:
    among = "IN (SELECT value FROM json_each(?))"
    gone = [card.id for card in queries.prunable(tx, before, cards)]
    listed = json.dumps(gone)
    columns = [(table, "card") for table in _TABLES]
    columns += [("state", "scope"), ("links", "parent"), ("links", "child"), ("cards", "id")]
    for table, column in columns:
        tx.rows(f"DELETE FROM {table} WHERE {column} {among}", listed)
    # Today's usage still counts towards the daily budget.
    stale = "day < ? AND card NOT IN (SELECT id FROM cards)"
    tx.rows(f"DELETE FROM usage WHERE {stale}", local_day(tx.now))
    moves = [move for move in tx.state(*MOVES) if move["card"] not in gone]
    tx.set_state(*MOVES, moves)
    if gone:
        tx.emit(None, Pruned(text=f"pruned {count(len(gone), 'card')}"))
    return gone
