"""Writes what an outside agent says and does as the transcript that handrail's own loop writes.

Its calls may overlap, so each is stored when it ends, as a reply with that call and its result.
Until then it is only shown.
"""

import asyncio
import json
import time
from dataclasses import asdict, replace
from pathlib import Path

from handrail.core.agent.conversation import Conversation
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.journal.events import Fact, Replied, StoredCall, StoredUsage
from handrail.core.journal.records import Usage
from handrail.core.journal.transaction import Transaction
from handrail.core.model.wire.draft import amount
from handrail.core.outside.activity import Activity, printed_in
from handrail.core.outside.rpc import Gone, table, tables, words

REPLY_CHARACTERS = 2_000_000
OPEN_CALLS = 256
_MARKS = {"completed": "[x]", "in_progress": "[>]"}


class StepsListed(Fact, kind="steps_listed"):
    """An outside agent's own list of what it means to do."""


class Recorder:
    def __init__(self, talk: Conversation, model: str, cwd: Path, served: set[str]) -> None:
        self.text = ""  # since its last call began
        self.activities: dict[str, Activity] = {}
        self.writing = asyncio.Lock()  # held from a reply until its result is stored
        self.stepped_at = time.monotonic()
        self._talk = talk
        self._model = model
        self._cwd = cwd
        self._served = served
        self._before = ""  # what it said before that
        self._thought = ""
        self._message: object = None
        self._ended: set[str] = set()
        self._listed = ""
        self._shown = ("", 0)
        self._spent = Usage()  # since the last reply

    @property
    def busy(self) -> bool:
        return bool(self.own_activities()) or self.writing.locked()

    async def settled(self, seconds: float) -> None:
        """Wait until it is not busy, or for that long."""
        end = time.monotonic() + seconds
        while self.busy and time.monotonic() < end:
            await asyncio.sleep(0.02)

    def own_activities(self) -> list[Activity]:
        return [each for each in self.activities.values() if not each.is_served(self._served)]

    async def take(self, update: Json) -> bool:
        """Whether a call of the agent's own has ended with this update."""
        said = words(table(update.get("content")).get("text"))
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                if said and self._message != (message := update.get("messageId")):
                    self._message = message
                    self._set_text_aside()
                self.text += said
                self._show("text", said)
            case "agent_thought_chunk":
                self._thought += said
                self._show("reasoning", said)
            case "tool_call" | "tool_call_update":
                return await self._take_call(update)
            case "plan":
                await self._list(tables(update.get("entries")))
        if len(self.text) + len(self._before) + len(self._thought) > REPLY_CHARACTERS:
            raise Gone(f"it wrote over {REPLY_CHARACTERS:,} characters without a step")
        return False

    def activity(self, given: Json) -> Activity:
        name = str(given.get("toolCallId"))
        if name not in self.activities:
            if len(self.activities) >= OPEN_CALLS:
                raise Gone(f"it began over {OPEN_CALLS} calls and ended none")
            self.activities[name] = Activity(name, self._cwd)
            self._set_text_aside()
        self.activities[name].update(given)
        return self.activities[name]

    async def count(self, usage: Usage) -> None:
        """At once, so that a crash loses none of it."""
        job = self._talk.job
        await job.write(
            Transaction.add_usage, job.id, self._talk.agent.role, job.round, self._model, usage
        )
        self._spent += usage

    async def reply(self, *calls: StoredCall, cut: bool = False) -> None:
        """Store what was said. With no call, its last message alone is the final reply."""
        step = Usage(seconds=time.monotonic() - self.stepped_at, steps=1)
        text, thought = self._before.strip(), self._thought
        if not calls and self.text.strip():
            text, thought, self.text = self.text, f"{thought}\n\n{text}", ""
        usage = StoredUsage(**asdict(replace(self._spent, seconds=step.seconds, steps=1)))  # type: ignore[typeddict-item]
        self._before, self._thought, self._spent = "", "", Usage()
        replied = Replied(
            text=text,
            reasoning=thought.strip(),
            calls=calls,
            model=self._model,
            usage=usage,
            cut=cut,
        )
        await self._talk.store(replied, step, self._model)
        self.stepped_at = time.monotonic()

    async def end_turn(self) -> None:
        """Store the calls that it left open."""
        for activity in self.own_activities():
            await self._store(activity)
        self.activities.clear()
        self._ended.clear()

    async def drop_text(self) -> None:
        self.text = self._before = self._thought = ""
        await self._talk.job.settle(self._talk.name, lambda tx: None)

    async def _take_call(self, update: Json) -> bool:
        if str(update.get("toolCallId")) in self._ended:
            return False
        activity = self.activity(update)
        own = not activity.is_served(self._served)
        if activity.ended:
            del self.activities[activity.id]
            self._ended.add(activity.id)
            if own:
                await self._store(activity)
        if own:
            self._show("output", printed_in(update) * (not activity.ended))
        self._show_calls()
        return own and activity.ended

    async def _store(self, activity: Activity) -> None:
        async with self.writing:
            if not self._talk.transcript.has_ended_its_work:
                await self.reply(activity.call())
                await self._talk.add(activity.result())

    def _set_text_aside(self) -> None:
        self._before, self.text = f"{self._before}\n\n{self.text}".strip(), ""

    async def _list(self, entries: list[Json]) -> None:
        lines = (
            f"{_MARKS.get(words(each.get('status')), '[ ]')} {words(each.get('content'))}"
            for each in entries
        )
        if (listed := clip("\n".join(lines), 4_000)) and listed != self._listed:
            self._listed = listed
            await self._talk.job.emit(StepsListed(text=f"its plan:\n{listed}"), self._talk.name)

    def _show_calls(self) -> None:
        """As one line of JSON, which stands in place of any before it."""
        calls = [each.call() for each in self.own_activities()[:9]]
        for call in calls:
            call["arguments"] = {key: str(value)[:200] for key, value in call["arguments"].items()}
        if (shown := (json.dumps(calls), self._talk.transcript.last.id)) != self._shown:
            self._shown = shown
            self._show("calls", f"\n{shown[0]}")

    def _show(self, kind: str, text: str) -> None:
        if text:
            self._talk.job.stream(self._talk.name, kind, text)


class OwnCounts:
    """Usage on the agent's word, for one that no gateway sees. Its cost is a running total."""

    def __init__(self) -> None:
        self._cost: float | None = None
        self._used = 0
        self._in_turn = 0

    def of_update(self, update: Json) -> Usage | None:
        """`used` is the size of its context, which its latest request had to send."""
        if told := table(update.get("_meta")).get("usage"):  # Qwen's way
            return Usage(amount(told, "inputTokens"), amount(told, "outputTokens"))
        if update.get("sessionUpdate") != "usage_update":
            return None
        used, total = amount(update, "used"), table(update.get("cost")).get("amount")
        sent, self._used = used * (used != self._used), used
        self._in_turn += sent
        if not isinstance(total, int | float) or not 0 <= total < 1e9:
            return Usage(sent)
        before, self._cost = self._cost or 0.0, total
        return Usage(sent, cost=total - before if total >= before else total)

    def of_ending(self, ending: Json) -> Usage:
        """What the turn's total adds to the updates. A cost that it never told is unknown."""
        usage = ending.get("usage")
        written, cached = amount(usage, "outputTokens"), amount(usage, "cachedReadTokens")
        sent = max(amount(usage, "totalTokens") - written - self._in_turn, 0)
        self._in_turn = 0
        return Usage(sent, written, cached, None if self._cost is None else 0.0)
