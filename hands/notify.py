"""Tells the person, through the channels in `notify`, when a card waits for them or has ended."""

import asyncio
import math
import time
from collections.abc import Iterator

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import clip
from handrail.core.engine.engine import Engine
from handrail.core.journal.events import Asked, Notice, RunEnded
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Decision, Event, Hold, Outcome, RunEnd, Status, is_a
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import Settings
from handrail.hands.channels import ATTEMPTS, Unconfirmed, open_channel

SETTINGS_POLL_SECONDS = 2.0
# News that an engine did not live to send is sent by the next, unless it is this old or far back.
STALE_SECONDS = 3_600
STALE_EVENTS = 1_000

_SCOPE = "hands/notify"
_TOLD = Key[int | None]("event", None)  # the last event that has been dealt with
_ENDINGS = (RunEnd.COMPLETED, RunEnd.GAVE_UP, RunEnd.TIMED_OUT)


async def notify_channels(engine: Engine) -> None:
    journal = engine.journal
    while True:
        while not engine.settings.notify:
            await engine.rest(math.inf, SETTINGS_POLL_SECONDS)
        position, told = journal.position(), journal.state(_SCOPE, _TOLD)
        seen = max(position if told is None else told, position - STALE_EVENTS)
        await engine.write(Transaction.set_state, _SCOPE, _TOLD, seen)
        while engine.settings.notify:
            position = journal.position()
            for event in journal.events(kinds=(Asked, RunEnded), after=seen, before=position + 1):
                card = journal.find_card(event.card or "")
                # Whoever asks a question is at the terminal.
                if card and card.kind != "ask" and event.at > time.time() - STALE_SECONDS:
                    for title, body in news(journal, event):
                        await _tell(engine, f"{journal.workspace.root.name}: {title}", body)
                await engine.write(Transaction.set_state, _SCOPE, _TOLD, event.id)
            seen = position
            await engine.rest(position)


def news(journal: Reader, event: Event) -> Iterator[tuple[str, str]]:
    """The title and text that an event is worth, if it still matters."""
    card = journal.find_card(event.card or "")
    if card is None:
        return
    ended = is_a(event, RunEnded) and event.fact.outcome in _ENDINGS
    if is_a(event, Asked):
        approval = journal.approval(event.fact.approval)
        if approval.decision is Decision.OPEN:
            question = approval.question
            asks = f"{question.action}: {clip(question.description, 600)}"
            yield f"{card.title} waits for you", f"{asks}\n\nhandrail approve {approval.id}"
    elif ended and card.outcome not in (None, Outcome.CANCELLED):
        routine = card.kind == "hand" and card.params.get("trigger", "manual") != "manual"
        if not card.params.get("dry_run") and (not routine or card.status is Status.REVIEW):
            said = clip(card.summary, 600)
            yield f"{card.title} {card.outcome}", f"{said}\n\nhandrail show {card.id}"
    elif card.hold in (Hold.PERSON, Hold.FAILURES) and event.at == card.moved_at:
        yield f"{card.title} is blocked", f"{clip(card.note, 600)}\n\nhandrail show {card.id}"


async def _tell(engine: Engine, title: str, body: str) -> None:
    settings = engine.settings
    for name in settings.notify:
        try:
            await _send(settings, name, title, body)
        except HandrailError as error:
            fate = "may not have reached" if isinstance(error, Unconfirmed) else "did not reach"
            text = f'"{title}" {fate} {name}: {error}. Check [channels].'
            await engine.write(Transaction.emit, None, Notice(text=text, level="warning"))


async def _send(settings: Settings, name: str, title: str, body: str) -> None:
    if name not in settings.channels:
        raise HandrailError("there is no channel of that name")
    channel = await open_channel(name, settings.channels[name])
    for attempt in range(1, ATTEMPTS + 1):
        try:
            await channel.send(title, body)
            return
        except HandrailError as error:
            if attempt == ATTEMPTS or isinstance(error, Unconfirmed):
                raise
            await asyncio.sleep(settings.retries.first_delay)
