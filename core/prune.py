"""Removes old cards from the journal, with their logs and whatever handrail made for them."""

import asyncio
import json
import time

from handrail.core.engine.engine import Engine
from handrail.core.git import files
from handrail.core.git.free import free
from handrail.core.git.place import place_of
from handrail.core.journal.records import Card, Command, Json
from handrail.core.journal.transaction import Transaction, local_day
from handrail.core.text import count
from handrail.core.trees import has_unmerged_work

BATCH = 100

# A card that another still has to start from, or to be merged after, stays.
_OLD = """
    status IN ('done', 'archived') AND moved_at <= ?
    AND NOT EXISTS (
        SELECT 1 FROM links JOIN cards AS child ON child.id = links.child
        WHERE links.parent = cards.id AND child.status NOT IN ('done', 'archived')
    )
"""
_TABLES = ("events", "runs", "approvals", "rules", "documents", "rounds", "steps", "commands")


async def prune(engine: Engine, command: Command) -> Json:
    """Takes `days`, `dry_run`, and `force`, without which a card with unmerged work stays."""
    journal, args = engine.journal, command.args
    before = time.time() - args.get("days", 30) * 86_400
    pruned: list[str] = []
    kept: list[str] = []
    old = journal.cards_where(f"{_OLD} ORDER BY rowid", before)
    for start in range(0, len(old), BATCH):
        going = []
        for card in old[start : start + BATCH]:
            if not args.get("force") and await has_unmerged_work(journal, card):
                kept.append(card.id)
            elif args.get("dry_run") or await _remove_files(engine, card):
                going.append(card.id)
        pruned += going if args.get("dry_run") else await engine.write(_forget, going, before)
    text = f"{'Would prune' if args.get('dry_run') else 'Pruned'} {count(len(pruned), 'card')}."
    if kept:
        text += f" Kept {len(kept):,} with unmerged work, which --force deletes too."
    return {"text": text, "pruned": pruned, "kept": kept}


async def _remove_files(engine: Engine, card: Card) -> bool:
    """A folder outside .handrail holds the person's product, and stays."""
    busy = any(command.card == card.id for command in engine.journal.pending_commands())
    if busy or engine.journal.card(card.id).revision != card.revision:
        return False
    if place := place_of(engine.journal, card):
        await free(place, keep_refs=False)
    own = engine.workspace.root / ".handrail"
    if card.folder and card.folder.parent == own and not own.is_symlink():
        await asyncio.to_thread(files.remove, card.folder)
    await asyncio.to_thread(files.remove, engine.workspace.files(card.id))
    return True


def _forget(tx: Transaction, cards: list[str], before: float) -> list[str]:
    among = "IN (SELECT value FROM json_each(?))"
    gone = [card.id for card in tx.cards_where(f"id {among} AND {_OLD}", json.dumps(cards), before)]
    listed = json.dumps(gone)
    columns = [(table, "card") for table in _TABLES]
    columns += [("state", "scope"), ("links", "parent"), ("links", "child"), ("cards", "id")]
    for table, column in columns:
        tx.rows(f"DELETE FROM {table} WHERE {column} {among}", listed)
    # Today's usage still counts towards the daily budget.
    tx.rows(f"DELETE FROM usage WHERE card {among} AND day < ?", listed, local_day(tx.now))
    moves = [move for move in tx.state("board", "moves", []) if move["card"] not in gone]
    tx.set_state("board", "moves", moves)
    if gone:
        tx.emit(None, "prune", text=f"pruned {count(len(gone), 'card')}")
    return gone
