"""Starts Hands when their triggers say so."""

import asyncio
import math
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from handrail.core.base.errors import HandrailError, JournalError
from handrail.core.base.record import Json
from handrail.core.engine.engine import Engine
from handrail.core.journal.events import Notice
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.load import kept
from handrail.hands import cards, choices, marks, runs
from handrail.hands.card_trigger import ARRIVALS, next_arrival
from handrail.hands.catalog import Catalog, Entry
from handrail.hands.hand import Hand
from handrail.hands.schedule import mark_at

if TYPE_CHECKING:
    from handrail.hands.file_trigger import Watch

# A card trigger's mark is stored this many events behind at most, to keep its search short.
MARK_LAG = 500
# The next occurrence is worked out again this often, in case the machine's zone has changed.
LONGEST_REST_SECONDS = 60
FILES_NAMED = 50
ACTOR = "scheduler"


class Scheduler:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._journal = engine.journal
        self._catalog = Catalog(engine.workspace)
        self._watches: dict[tuple[str, ...], Watch] = {}  # by a Hand's name and its patterns
        self._entries: list[Entry] = []
        self._active: list[Hand] = []
        self._stamp = -1
        self._due = 0.0  # of the next schedule

    async def run(self, poll: float) -> None:
        """Look after each move of a card, when a schedule falls due, and every `poll` seconds."""
        seen, next_poll = 0, 0.0
        try:
            while True:
                position = self._journal.position()
                in_turn = time.monotonic() >= next_poll or time.time() >= self._due
                if in_turn or self._journal.events(kinds=ARRIVALS, after=seen, first=1):
                    await self._look()
                    next_poll = time.monotonic() + poll
                seen = position
                wait = min(next_poll - time.monotonic(), self._due - time.time())
                await self._engine.rest(position if self._active else math.inf, max(wait, 0.01))
        finally:
            for watch in self._watches.values():
                await watch.close()

    async def _look(self) -> None:
        stamp = self._journal.stamp()
        # The other Hands are off until they are switched on, so they need not be read.
        switched = cards.any_switched_on(self._journal)
        entries = self._catalog.entries(() if switched else ["workspace"])
        changed = (stamp, entries) != (self._stamp, self._entries)
        stirred = any(watch.stirred for watch in self._watches.values())
        if not (changed or stirred or time.time() >= self._due):
            return
        self._stamp, self._entries, self._active = stamp, entries, []
        self._due = time.time() + LONGEST_REST_SECONDS
        for entry in entries:
            try:
                if hand := await self._if_on(entry):
                    self._active.append(hand)
                    await self._attend(entry, hand)
                    due = marks.due_at(self._journal, hand, time.time())
                    self._due = min(self._due, due or math.inf)
            except JournalError:
                raise
            except HandrailError as error:
                await self._hold(entry.name, str(error))
            except OSError as error:
                await self._hold(entry.name, f"{error}. Check triggers.files in {entry.manifest}.")
        for key in self._watches.keys() - set(map(_watched, self._active)):
            await self._watches.pop(key).close()

    async def _if_on(self, entry: Entry) -> Hand | None:
        hand = choices.configured(self._journal, entry)
        if choices.overtaken(self._journal, entry):
            await self._engine.write(choices.follow_manifest, entry)
        if hand.automatic and choices.is_on(self._journal, entry):
            return hand
        if marks.read(self._journal, hand.name):
            await self._engine.write(marks.forget, hand.name)
        return None

    async def _attend(self, entry: Entry, hand: Hand) -> None:
        journal, write = self._journal, self._engine.write
        if marks.missing(journal, hand, time.time()):
            await write(marks.arm, hand)
        if runs.stale(journal, hand):
            await write(runs.put_away, hand)
        now = time.time()
        if hand.schedule and (due := marks.due_at(journal, hand, now)) and due <= now:
            occurrence = runs.Occurrence("schedule", _fell_due(hand, due, now))
            await self._occur(entry, hand, occurrence, asdict(mark_at(hand.schedule, now)))
        # A schedule comes round again, so it is skipped during a run. These wait their turn.
        if hand.triggers.statuses:
            await self._follow_cards(entry, hand)
        if hand.triggers.files and not cards.unfinished(journal, hand.name):
            await self._follow_files(entry, hand)

    async def _follow_cards(self, entry: Entry, hand: Hand) -> None:
        while not cards.unfinished(self._journal, hand.name):
            after = marks.read(self._journal, hand.name).get("event")
            if after is None:  # It was switched off a moment ago.
                return
            reached, occurrence = next_arrival(self._journal, hand, after)
            if occurrence is None:
                if reached - after > MARK_LAG:
                    await self._engine.write(marks.advance, hand.name, {"event": reached})
                return
            await self._occur(entry, hand, occurrence, {"event": reached})

    async def _follow_files(self, entry: Entry, hand: Hand) -> None:
        from handrail.hands.file_trigger import Watch, survey

        patterns = list(hand.triggers.files)
        watch = self._watches.setdefault(_watched(hand), Watch())
        if not watch.stirred:
            return
        watch.stirred, names = False, {each.name for each in self._entries}
        now = await asyncio.to_thread(survey, self._engine.workspace.root, patterns, names)
        await watch.follow(now.folders)
        was = marks.read(self._journal, hand.name).get("files", {})
        mark = {"files": {"patterns": patterns, "digest": now.digest, "at": now.at}}
        if was.get("patterns") != patterns:
            await self._engine.write(marks.advance, hand.name, mark)
        elif was["digest"] != now.digest:
            changed = [name for name, at in now.changed_at.items() if at >= was["at"]]
            await self._occur(entry, hand, runs.Occurrence("files", _changed(changed)), mark)
            watch.stirred = True

    async def _occur(self, entry: Entry, hand: Hand, what: runs.Occurrence, mark: Json) -> None:
        """Move the mark, and in the same transaction start the run, unless it must not run."""
        busy = cards.unfinished(self._journal, hand.name)
        obstacle = "" if busy else await self._obstacle(entry, hand)
        settings = kept(self._engine.settings)

        def occur(tx: Transaction) -> None:
            overlaps = busy or cards.unfinished(tx, hand.name)
            if not choices.is_on(tx, entry) or (overlaps and what.trigger != "schedule"):
                return
            marks.advance(tx, hand.name, mark)
            if not (overlaps or obstacle):
                marks.advance(tx, hand.name, {"held": ""})
                runs.start(tx, ACTOR, hand.name, what, settings)

        await self._engine.write(occur)
        if obstacle:
            await self._hold(hand.name, obstacle)

    async def _obstacle(self, entry: Entry, hand: Hand) -> str:
        from handrail.hands.readiness import check_readiness, pause_note

        settings = self._engine.settings
        if choices.is_paused(self._journal, hand.name, settings.board.max_failures):
            return pause_note(hand.name, settings)
        ready = await check_readiness(entry, hand, self._engine.workspace, settings)
        return " ".join(ready.problems)

    async def _hold(self, name: str, why: str) -> None:
        """Say why a Hand does not run, once for each reason."""

        def hold(tx: Transaction) -> None:
            marks.advance(tx, name, {"held": why})
            tx.emit(None, Notice(text=f"{name} does not run. {why}", level="warning"))

        if marks.read(self._journal, name).get("held") != why:
            await self._engine.write(hold)


def _watched(hand: Hand) -> tuple[str, ...]:
    return (hand.name, *hand.triggers.files)


def _fell_due(hand: Hand, due: float, now: float) -> str:
    text = f"Its schedule fell due: {hand.schedule}."
    if now - due < 60:
        return text
    since = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(due))
    return f"{text} This one run stands for all that were missed since {since}."


def _changed(names: list[str]) -> str:
    lines = [f"- {name}" for name in names[:FILES_NAMED]]
    if len(names) > FILES_NAMED:
        lines.append(f"- and {len(names) - FILES_NAMED:,} more")
    return "\n".join(["These files changed:", *lines]) if names else "A watched file was removed."
