"""Keeps spec.md, contract.md and feedback.md in step with their versions in the journal.

The engine writes a role's reply. Every other change to those files is the person's. Files are
compared and written inside a transaction, so the watcher and a job never act on a stale reading.
"""

import asyncio
import os
import time
from contextlib import aclosing, suppress
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.redaction import redact
from handrail.core.base.text import any_case, read_text, unix_text, write_text
from handrail.core.engine.engine import Engine
from handrail.core.engine.job import Job
from handrail.core.journal import queries
from handrail.core.journal.events import PERSON, DocumentWritten, Moved, Notice
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, Card, Document, Question
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction
from handrail.core.proof import edits
from handrail.core.proof.check_blocks import idle_blocks, veiled

NAMES = ("spec", "contract", "feedback")

# An editor is taken to have finished saving once the file has been still for this long.
SETTLE_SECONDS = 0.15
WATCHED_CARDS = 100
_ON_DISK = Key[int | None]("on_disk/", None)  # the version that each file was last given
_WARNED = Key[str | None]("warned/", None)


def text_of(journal: Reader, card: str, name: str) -> str:
    document = journal.document(card, name)
    return document.text if document else ""


async def sync(host: Job | Engine, card: Card) -> None:
    """Take in the person's edits, and put back what is missing."""
    for name in NAMES:
        if card.folder and _differs(host.journal, card, name):
            await _settled(_path(card, name))
            await host.write(_sync, card, name)


async def write(job: Job, name: str, author: str, text: str, since: int) -> None:
    """Store a role's reply as the document. The role began work at event `since`.

    What the person added is kept. Where the two cannot both stand, the person chooses.
    """
    text, card = unix_text(text).strip() + "\n", job.card
    overruled = None
    while True:
        await sync(job, card)
        theirs = await job.write(_offer, card, name, author, text, since, overruled)
        if theirs is None:
            break
        question = Question(
            "conflict",
            f"replace {name}.md",
            f"You edited {name}.md while the {author} was writing it, and the two disagree. "
            f"Approve to use the {author}'s; reject to keep yours.",
            preview=edits.diff(f"{name}.md", theirs.text, text),
            syntax="diff",
        )
        if not (await job.ask(f"conflict/{since}/{theirs.event}", question)).approved:
            return
        overruled = theirs.event
    await job.write(_sync, card, name)


def _offer(
    tx: Transaction,
    card: Card,
    name: str,
    author: str,
    text: str,
    since: int,
    overruled: int | None,
) -> Document | None:
    """Store the text, or return the person's version that stands in its way."""
    _sync(tx, card, name)
    versions = tx.versions(card.id, name)
    if any(each.author != PERSON and each.event > since for each in versions):
        return None  # It was stored just before a crash.
    if versions and (theirs := versions[-1]).author == PERSON and theirs.event != overruled:
        unseen = next((each.text for each in reversed(versions) if each.event <= since), "")
        if theirs.event > since and edits.undoes(unseen, theirs.text, text):
            return theirs
        original = next((each.text for each in reversed(versions) if each.author != PERSON), "")
        text = edits.carry_over(original, theirs.text, text)
    tx.add_document(card.id, name, author, text)
    return None


def _path(card: Card, name: str) -> Path:
    assert card.folder is not None
    return card.folder / f"{name}.md"


def _differs(journal: Reader, card: Card, name: str) -> bool:
    path, latest = _path(card, name), journal.document(card.id, name)
    if latest is None:
        return any_case(path).exists()
    if journal.state(card.id, _ON_DISK.of(name)) != latest.event:
        return True
    try:
        return not edits.same(redact(read_text(path)), latest.text)
    except HandrailError:
        return True


async def _settled(path: Path) -> None:
    for _ in range(10):
        # A missing file may be in the middle of a save by rename, which also touches its folder.
        with suppress(OSError):
            changed = (path if path.exists() else path.parent).stat().st_mtime
            if 0 <= time.time() - changed < SETTLE_SECONDS:
                await asyncio.sleep(SETTLE_SECONDS)
                continue
        return


def _sync(tx: Transaction, card: Card, name: str) -> None:
    path, versions = _path(card, name), tx.versions(card.id, name)
    if (found := any_case(path)) != path:
        found.rename(path)
    # The journal is written first, so after a crash the file can be a version behind.
    known = tx.state(card.id, _ON_DISK.of(name))
    before = next((each.text for each in versions if each.event == known), "")
    behind = bool(versions) and versions[-1].event != known
    saved, problem = _read(path, before)
    if problem and not behind:
        return _warn(tx, card, name, f"{name}.md is not used as it is saved: {problem}.")
    if behind and saved not in ("", before, versions[-1].text) and path.exists():
        aside = path.rename(path.with_name(f"{name}.yours-{os.urandom(2).hex()}.md"))
        _warn(tx, card, name, f"A newer {name}.md was due. Yours is kept as {aside.name}.")
        if saved and not problem:
            _add_edit(tx, card, name, edits.carry_over(before, saved, versions[-1].text))
            versions = tx.versions(card.id, name)
    if saved is None or behind:
        if not versions:
            return None
        if path.is_relative_to(tx.workspace.root / ".handrail"):
            tx.workspace.own_folder()
        write_text(path, versions[-1].text)
    elif not versions or saved != versions[-1].text:
        _add_edit(tx, card, name, saved)
    tx.set_state(card.id, _ON_DISK.of(name), tx.versions(card.id, name)[-1].event)
    tx.set_state(card.id, _WARNED.of(name), None)
    return None


def _add_edit(tx: Transaction, card: Card, name: str, text: str) -> None:
    before = text_of(tx, card.id, name)
    # Whichever agent is running gets this diff.
    changes = edits.diff(f"{name}.md", veiled(before), veiled(text))
    tx.add_document(card.id, name, PERSON, text, diff=changes)
    for warning in idle_blocks(before, text) if name == "contract" else ():
        tx.emit(card.id, Notice(text=warning, level="warning"))


def _read(path: Path, before: str) -> tuple[str | None, str | None]:
    """The file's text, or None where there is none; and why it cannot be used, if so."""
    if not path.exists():
        return None, None
    try:
        saved = redact(read_text(path))
    except HandrailError as error:
        return None, str(error).rstrip(".")
    saved = before if edits.same(saved, before) else saved
    return saved, edits.unfinished(saved, before)


def _warn(tx: Transaction, card: Card, name: str, text: str) -> None:
    if tx.state(card.id, _WARNED.of(name)) != text:
        tx.set_state(card.id, _WARNED.of(name), text)
        tx.emit(card.id, Notice(text=text, level="warning"))


async def watch_documents(engine: Engine) -> None:
    """Makes an edit show at once. A job also looks before each request, so none is missed."""
    journal = engine.journal
    while True:
        position, cards = journal.position(), _watched(journal)
        for card in cards.values():
            await sync(engine, card)
        watching = asyncio.create_task(_keep_watching(engine, cards))
        try:
            while not watching.done():
                await engine.rest(position)
                moved = journal.events(kinds=[DocumentWritten, Moved], after=position, first=1)
                position = journal.position()
                if moved and _watched(journal).keys() != cards.keys():
                    break
        finally:
            watching.cancel()
            await asyncio.wait([watching])
        if not watching.cancelled():
            watching.result()


def _watched(journal: Reader) -> dict[Path, Card]:
    cards = queries.with_new_documents(journal, WATCHED_CARDS)
    own = journal.workspace.root / ".handrail"
    return {
        card.folder: card
        for card in cards
        if card.folder
        # The visible folder of an ended build is gone because the person removed it.
        and (card.status not in ENDED or card.folder.is_relative_to(own) or card.folder.exists())
    }


async def _keep_watching(engine: Engine, cards: dict[Path, Card]) -> None:
    while cards:
        await _watch(engine, cards)
        cards = _watched(engine.journal)
        for card in cards.values():
            await sync(engine, card)
    await asyncio.Event().wait()


async def _watch(engine: Engine, cards: dict[Path, Card]) -> None:
    """Follow the folders until one of them is removed, which ends the watch on it."""
    from watchfiles import awatch

    files = {f"{name}.md" for name in NAMES}
    watch = awatch(
        *cards,
        recursive=False,  # Editors save by rename, which would end a watch on the file itself.
        watch_filter=lambda _, path: Path(path).name.lower() in files,
        debounce=200,
        rust_timeout=500,
        yield_on_timeout=True,
    )
    with suppress(FileNotFoundError):
        async with aclosing(watch):
            touched = set(cards)  # An edit may have come just before the watch began.
            async for changes in watch:
                touched |= {Path(path).parent for _, path in changes}
                if changes:
                    await asyncio.sleep(SETTLE_SECONDS)
                if not all(folder.exists() for folder in touched):
                    return
                for folder in touched & cards.keys():
                    await sync(engine, cards[folder])
                touched = set()
