"""Looks after the trees of ended cards: frees those whose work is safe, and brings them back."""

import math
import os
import shutil
import time
from contextlib import suppress
from itertools import count

from handrail.core.base.errors import HandrailError, JournalError, Refused
from handrail.core.base.record import Json
from handrail.core.engine.engine import Engine
from handrail.core.engine.job import Job
from handrail.core.git import worktree
from handrail.core.git.card_diff import present_tree
from handrail.core.git.checkout import leftovers
from handrail.core.git.free import free
from handrail.core.git.lineage import merged_and_freed, merged_tip, own_target
from handrail.core.git.place import Place, forget_tree, place_of, trees_folder
from handrail.core.git.repository import find_repository
from handrail.core.git.target import find_target
from handrail.core.git.tree import card_tree, ignored_files
from handrail.core.journal.events import Discarded, Merged
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, Card, Command, Status
from handrail.core.journal.state import COMMIT_MESSAGE, CONFLICTS, IGNORED, LANDING, MERGED
from handrail.core.journal.transaction import Transaction

LOOK_SECONDS = 30.0
# A card that changed nothing may have left ignored files that the person wants to look at.
UNCHANGED_SECONDS = 3600.0


async def attach(engine: Engine, command: Command) -> Json:
    """Make a card's folder exist again, for a shell or an editor."""
    card = engine.journal.card(str(command.card))
    place = place_of(engine.journal, card) if card.base else None
    if place is None:
        raise Refused(f"{card.id} has no tree. It gets one when it starts.")
    if not place.git.root.is_dir():
        freed = await place.tip() is None or await merged_and_freed(engine.journal, place)
        if card.status in ENDED and freed:
            raise Refused(f"The tree of {card.id} was freed. Its work is in your own checkout.")
        await card_tree(engine.job(card))
    return {"text": f"The tree of {card.id} is at {card.workdir}.", "workdir": str(card.workdir)}


async def discard(engine: Engine, command: Command) -> Json:
    """Delete a card's worktree and branch: with `if_safe`, only where that loses no work."""
    job = engine.job(engine.journal.card(str(command.card)))
    card, place = job.card, place_of(job.journal, job.card)
    if command.args.get("if_safe"):
        return {"freed": place is not None and await _free_if_safe(job, place)}
    if card.status not in ENDED:
        raise Refused(f"{card.id} has not ended. Cancel it first.")
    if place is None or not place.existing:
        raise Refused(f"{card.id} has no worktree. handrail deletes no other folder.")
    tip = await place.tip()
    await free(place, keep_refs=False)
    text = f"Discarded the work of {card.id}{f', whose last commit was {tip[:10]}' if tip else ''}."
    await job.write(_discarded, command.actor, card.id, text)
    return {"text": text}


async def mark_merged(job: Job, card: Card, actor: str, merged: Json) -> None:
    """Record that the target holds a card's work, and free its tree unless it has more."""
    place = place_of(job.journal, card)
    done = await job.write(_merged, card, actor, merged)
    if done and place and await is_at(job.journal, place, merged["tip"]):
        await _free_keeping_ignored(job.journal, place)


async def free_keeping_work(job: Job, place: Place) -> None:
    """Its refs keep all that it made, and a retry brings the tree back."""
    if place.git.root.exists():
        await (await job.shared(card_tree)).keep_edits()
        await _free_keeping_ignored(job.journal, place)


async def has_unmerged_work(journal: Reader, card: Card) -> bool:
    """Whether deleting its worktree and its refs could lose anything."""
    place = place_of(journal, card)
    if place is None or not place.existing:
        return False
    if (tip := await place.tip()) is None:
        return place.git.root.exists()
    held = await _holder(journal, place, tip)
    return bool(await ignored_files(journal, place)) or not (
        (held or tip == card.base) and await is_at(journal, place, tip)
    )


async def free_merged(engine: Engine) -> None:
    """A service. It notices work that the person merged with git, and what a crash left behind."""
    seen: object = None
    while True:
        with suppress(OSError):
            seen = await _look(engine, seen)
        await engine.rest(math.inf, LOOK_SECONDS)


async def _look(engine: Engine, seen: object) -> object:
    journal, workspace = engine.journal, engine.workspace
    found = (journal.find_card(path.stem) for path in trees_folder(workspace).glob("t_*"))
    ended = [card for card in found if card and card.status in ENDED]
    try:
        await _sweep(journal)
        repository = find_repository(workspace.root) if ended else None
        if repository is None:
            return None
        ripe = [(card.id, card.moved_at, _is_old(card)) for card in ended]
        now = (ripe, await repository.git.answer("show-ref", "--head", "--heads"))
        for card in ended if now != seen else ():
            place = place_of(journal, card)
            if place and await _freeable(journal, card, place):
                # As a command, so that the card cannot start again while its tree goes.
                await engine.write(
                    Transaction.request, "discard", card.id, "handrail", if_safe=True
                )
    except JournalError:
        raise
    except HandrailError:
        return None  # The repository is out of reach, which the next card to need it will say.
    return now


async def _sweep(journal: Reader) -> None:
    for root in leftovers(journal.workspace):
        card = journal.find_card(root.name.partition("-")[0])
        if place := card and place_of(journal, card):
            await worktree.discard(place.common, root)


async def _freeable(journal: Reader, card: Card, place: Place) -> Json | None:
    """Where the target holds all of an ended card's work: how it does."""
    tip = await place.tip()
    if card.status not in ENDED or not place.existing or tip is None:
        return None
    if tip == card.base and (card.status is Status.REVIEW or not _is_old(card)):
        return None
    held = await _holder(journal, place, tip)
    return held if held and await is_at(journal, place, tip) else None


async def _free_if_safe(job: Job, place: Place) -> bool:
    card = job.card
    held = await _freeable(job.journal, card, place)
    if held and held["tip"] == card.base:
        await _free_keeping_ignored(job.journal, place, keep_refs=False)
    elif held:
        await mark_merged(job, card, "handrail", held)
    return held is not None


async def _free_keeping_ignored(journal: Reader, place: Place, *, keep_refs: bool = True) -> None:
    """Each ignored file may be the only copy."""
    kept = journal.workspace.made(place.card)
    for name in await ignored_files(journal, place):
        to = next(p for n in count() if not os.path.lexists(p := kept / f"{name}{'~' * n}"))
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(place.git.root / name, to)
    await free(place, keep_refs=keep_refs)


async def _holder(journal: Reader, place: Place, tip: str) -> Json | None:
    merged = journal.state(place.card, MERGED)
    if merged and merged["tip"] == tip:
        landed = await find_target(place.home, merged["into"])
        if await merged_tip(journal, journal.card(place.card), landed):
            return dict(merged)
    target = await own_target(journal, place)
    # A detached HEAD may only be there to try the work out, and keeps nothing once it moves on.
    passing = not target.branch and tip != journal.card(place.card).base
    if passing or target.branch == place.branch or not await target.holds(tip):
        return None
    return {"tip": tip, "commit": tip, "into": target.name}


async def is_at(journal: Reader, place: Place, commit: str) -> bool:
    """Whether the card has no commit beyond this one, and no uncommitted edit."""
    unread = place.git.root.exists() and not (place.git.folder / "index").exists()
    if unread or await place.tip() != commit:
        return False
    return await present_tree(journal, place) == await place.home.tree_of(commit)


def _is_old(card: Card) -> bool:
    return time.time() - card.moved_at > UNCHANGED_SECONDS


def _merged(tx: Transaction, card: Card, actor: str, merged: Json) -> bool:
    """False if the card was started again in the meantime."""
    now, note = tx.card(card.id), f"merged into {merged['into']}"
    if tx.state(card.id, MERGED) != merged:
        tx.emit(card.id, Merged(text=f"{note} as {merged['commit'][:10]}", actor=actor, **merged))
    tx.set_state(card.id, MERGED, merged)
    for key in (LANDING, CONFLICTS, IGNORED, COMMIT_MESSAGE):
        tx.set_state(card.id, str(key), None)
    if now.generation != card.generation:
        return False
    tx.update(card.id, needs_human=False)
    tx.move(card.id, Status.DONE if now.status is Status.REVIEW else now.status, note=note)
    return True


def _discarded(tx: Transaction, actor: str, card: str, text: str) -> None:
    tx.emit(card, Discarded(text=text, actor=actor))
    forget_tree(tx, card)
    tx.set_state(card, COMMIT_MESSAGE, None)
    if tx.card(card).status in ENDED:
        tx.move(card, Status.ARCHIVED, note="discarded")
