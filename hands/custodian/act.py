"""Carries out the Custodian's plan. These three writes are all that it can do to the board."""

from handrail.core.base.errors import Refused
from handrail.core.board import arranging
from handrail.core.journal import queries
from handrail.core.journal.events import Notice, Progressed
from handrail.core.journal.records import SUCCEEDED, Card, Status
from handrail.core.journal.transaction import Transaction
from handrail.hands import runs
from handrail.hands.custodian.plan import Action, Flag, Invalid, Move, Plan, Progress
from handrail.hands.hand import CUSTODIAN

MOVES = {
    Status.BACKLOG: (Status.READY, Status.BLOCKED, Status.ARCHIVED),
    Status.READY: (Status.BACKLOG, Status.BLOCKED, Status.ARCHIVED),
    Status.RUNNING: (Status.BLOCKED,),
    Status.REVIEW: (Status.ARCHIVED,),
    Status.DONE: (Status.ARCHIVED,),
}


def carry_out(tx: Transaction, own: str, step: str, plan: Plan, observed: int) -> list[str]:
    """Returns a line for each action. They are stored as `step`, so the plan acts only once.

    `own` is the Custodian's card, and `observed` the newest event that it was shown.
    """
    if done := tx.steps(own, step):
        return list(done[0])
    # Judged now, before the plan's own first action changes them.
    changed = {card.id for card in queries.changed_since(tx, observed)}
    dry = runs.is_dry(tx.card(own))
    tx.rows("SAVEPOINT plan")
    refusals = [_attempt(tx, own, action, changed) for action in plan.actions]
    if dry:  # A dry run does everything and takes it back, so its verdicts are the real ones.
        tx.rows("ROLLBACK TO plan")
    lines = []
    for action, refusal in zip(plan.actions, refusals, strict=True):
        said = f"✗ {action}: {refusal}" if refusal else f"✓ {action}"
        lines.append(runs.DRY_RUN + said if dry else said)
        tx.emit(own, Notice(text=lines[-1], level="warning" if refusal else "info"))
    tx.add_step(own, step, lines)
    return lines


def objection(card: Card, status: Status) -> str:
    """Why the Custodian may not move a card there, or nothing."""
    if card.status is status:
        return f"it is in {status} already"
    if status in (Status.DONE, Status.REVIEW):
        return "only its own checks or a person can finish a card"
    unmerged = card.status is Status.REVIEW and card.outcome in SUCCEEDED
    flagged = card.needs_human and status is not Status.BLOCKED
    if card.status is Status.BLOCKED or unmerged or flagged:
        return "it waits for a person"
    if status not in MOVES.get(card.status, ()):
        return f"the Custodian cannot move a card from {card.status} to {status}"
    return ""


def _attempt(tx: Transaction, own: str, action: Action, changed: set[str]) -> str:
    """Why it was refused, or nothing. Each refusal comes before the action's first write."""
    try:
        match action:
            case Invalid():
                return action.why
            case Progress():
                _add_progress(tx, action)
            case Move():
                _move(tx, _target(tx, own, action.card, changed), action)
            case Flag():
                arranging.flag(
                    tx, CUSTODIAN, _target(tx, own, action.card, changed).id, action.note
                )
    except Refused as error:
        return str(error)
    return ""


def _add_progress(tx: Transaction, event: Progress) -> None:
    card = _known(tx, event.card).id if event.card else None
    # The type is only a label. As the event's kind, it could pass for a comment or an approval.
    text = f"{CUSTODIAN} ({event.event_type}): {event.summary}"
    tx.emit(card, Progressed(text=text, event_type=event.event_type, hand=CUSTODIAN))


def _move(tx: Transaction, card: Card, move: Move) -> None:
    if why := objection(card, move.status):
        raise Refused(why)
    if tx.open_approvals(card.id):  # A parked card may hold one, and archiving would withdraw it.
        raise Refused("it waits for a person")
    note = f"moved by the Custodian{move.reason and f': {move.reason}'}"
    arranging.move(tx, CUSTODIAN, card.id, move.status, note)
    text = f"{note}; `handrail undo {card.id}` takes it back"
    tx.emit(card.id, Progressed(text=text, hand=CUSTODIAN))


def _target(tx: Transaction, own: str, name: str, changed: set[str]) -> Card:
    card = _known(tx, name)
    if card.id == own:
        raise Refused("that is the Custodian's own run")
    if card.id in changed:
        raise Refused("the card has changed since it was observed")
    return card


def _known(tx: Transaction, name: str) -> Card:
    if card := tx.find_card(name):
        return card
    raise Refused("there is no such card")
