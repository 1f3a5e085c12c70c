"""How cards get a slot and how their runs end. Each function is one transaction."""

from collections.abc import Collection
from itertools import takewhile

from handrail.core.base.text import headline
from handrail.core.board import commands, doubts
from handrail.core.engine.job import Conclusion
from handrail.core.journal import queries
from handrail.core.journal.events import Commented, Notice, RunStarted
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import SUCCEEDED, Card, Hold, Outcome, RunEnd, Status
from handrail.core.journal.state import JOB_VERSION
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import BoardSettings

LONGEST_RETRY_DELAY = 600.0

_FAILURES = (RunEnd.CRASHED, RunEnd.SPAWN_FAILED)


def recover(tx: Transaction) -> None:
    """Take back the cards of an engine that is gone. A run that waits for an answer stays open."""
    tx.clear_chunks()
    for card in tx.cards(Status.RUNNING):
        put_back(tx, card)


def due(journal: Reader, now: float, limit: int, busy: Collection[str]) -> list[Card]:
    """The ready cards that get a slot now. `busy` ones are still winding up an earlier run."""
    free = max(0, limit - sum(card.kind != "ask" for card in journal.cards(Status.RUNNING)))
    cards = queries.due(journal, now, free + len(busy)) if free else []
    # A person is waiting for an answer, so a question needs no slot.
    asked = queries.questions_due(journal, now) if limit else []
    return [c for c in asked if c.id not in busy] + [c for c in cards if c.id not in busy][:free]


def grant_slots(tx: Transaction, limit: int, busy: Collection[str]) -> None:
    for card in due(tx, tx.now, limit, busy):
        if card.run is None:
            tx.start_run(card.id)
        tx.move(card.id, Status.RUNNING)


def expire_countdowns(tx: Transaction) -> None:
    for approval in tx.open_approvals():
        if approval.deadline is not None and approval.deadline <= tx.now:
            commands.approve(tx, "countdown", approval.id)


def adopt_version(tx: Transaction, card: str, version: int) -> Card:
    """Steps that another version of the job stored mean nothing to this one."""
    stored = tx.state(card, JOB_VERSION) or version
    tx.set_state(card, JOB_VERSION, version)
    if stored != version:
        commands.withdraw_approvals(tx, "handrail", card)
        tx.update(card, generation=tx.card(card).generation + 1)
        text = "handrail was upgraded, so the work goes on afresh from its documents and its tree."
        tx.emit(card, Notice(text=text, level="info"))
    return tx.card(card)


def mark_working(tx: Transaction, card: str, run: int) -> None:
    if tx.rows("SELECT 1 FROM runs WHERE id = ? AND working_at IS NULL", run):
        tx.set("runs", run, {"working_at": tx.now})
        tx.emit(card, RunStarted(text="run started"))


def conclude(tx: Transaction, card: Card, conclusion: Conclusion, end: RunEnd) -> None:
    succeeded = conclusion.outcome in SUCCEEDED
    tx.end_run(card, end, "" if end is RunEnd.COMPLETED else conclusion.summary)
    commands.withdraw_approvals(tx, "handrail", card.id)
    tx.update(card.id, outcome=conclusion.outcome, summary=conclusion.summary)
    waits = doubts.hold(tx, card.id, to_merge=conclusion.to_merge) or conclusion.to_merge
    tx.move(card.id, Status.DONE if succeeded and not waits else Status.REVIEW)
    for child in tx.children(card.id):
        if child.hold is Hold.PARENTS:
            commands.release(tx, child.id)
    if (heard := conclusion.heard) is not None:
        for said in tx.events(card.id, kinds=[Commented], after=heard, last=1):
            commands.retry(tx, said.fact.actor, card.id)


def give_up(tx: Transaction, card: Card, end: RunEnd, why: str) -> None:
    conclude(tx, card, Conclusion(Outcome.FAILED, why), end)


def park(tx: Transaction, card: Card, why: str) -> None:
    tx.end_run(card, RunEnd.BLOCKED, why)
    tx.move(card.id, Status.BLOCKED, Hold.PERSON, why)


def put_back(tx: Transaction, card: Card) -> None:
    """The engine is stopping. A card that waits for an answer keeps its run for the next one."""
    if card.status is Status.RUNNING:
        tx.end_run(card, RunEnd.RECLAIMED, "its engine stopped")
        commands.release(tx, card.id)


def fail(
    tx: Transaction, card: Card, end: RunEnd, error: str, board: BoardSettings, alone: bool = False
) -> None:
    """Try again after a growing delay. After too many tries, wait for a person or end `alone`."""
    tx.end_run(card, end, error)
    streak = len(list(takewhile(lambda run: run.outcome in _FAILURES, reversed(tx.runs(card.id)))))
    if streak >= board.max_failures and alone:
        give_up(tx, tx.card(card.id), end, error)
    elif streak >= board.max_failures:
        tx.move(card.id, Status.BLOCKED, Hold.FAILURES, error)
    else:
        delay = min(board.retry_delay * 2 ** (streak - 1), LONGEST_RETRY_DELAY)
        tx.update(card.id, not_before=tx.now + delay)
        tx.move(card.id, Status.READY, note=f"tries again after: {headline(error)}")
