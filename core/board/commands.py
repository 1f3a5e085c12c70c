"""What a person can ask of the board.

Each command is one transaction, so it works from any shell, with or without a live engine, which
follows what the journal says. One that does not apply raises Refused and changes nothing.
"""

import getpass
from collections.abc import Sequence
from typing import Literal

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.board.pull_requests import claim_issue
from handrail.core.journal.events import Commented, Created
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    ENDED,
    SUCCEEDED,
    Approval,
    Card,
    Command,
    Decision,
    Hold,
    Outcome,
    RunEnd,
    Status,
)
from handrail.core.journal.state import AWAITED_CHANGE, ENVIRONMENT_TRIES, LANDING, SETTINGS
from handrail.core.journal.transaction import Transaction

TEXT_LIMIT = 200_000

Scope = Literal["once", "card", "always"]


def person() -> str:
    """The actor of a command that comes from the keyboard."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "you"


def create(
    tx: Transaction,
    actor: str,
    kind: str,
    body: str,
    settings: Json,
    *,
    title: str = "",
    params: Json | None = None,
    after: Sequence[str] = (),
    queue: bool = False,
    priority: int = 0,
    creator: str | None = None,
) -> Card:
    """Put a card on the board. `settings` is what it keeps, and holds no secret."""
    body = checked_text(body, "prompt")
    card = tx.add_card(
        kind,
        headline(title or body),
        Status.BACKLOG,
        hold=Hold.PARKED,
        body=body,
        params=params or {},
        priority=priority,
        creator=creator,
    )
    tx.set_state(card, SETTINGS, settings)
    if params and params.get("issue"):
        claim_issue(tx, card, params["issue"])
    tx.log_command(Created.kind, card, actor, f"created by {actor}")
    for parent in dict.fromkeys(after):
        tx.insert("links", {"parent": tx.card(parent).id, "child": card})
    if not queue:
        release(tx, card)
    return tx.card(card)


def release(tx: Transaction, card: str) -> None:
    """Make a card ready, or leave it waiting for the parents or the answer that it still needs."""
    waiting = [parent.id for parent in tx.parents(card) if parent.outcome not in SUCCEEDED]
    if asked := tx.open_approvals(card):
        question = asked[0].question
        note = f"{question.action}: {headline(question.description)}"
        tx.move(card, Status.BLOCKED, Hold.APPROVAL, note)
    elif waiting and tx.card(card).run is None:
        tx.move(card, Status.BACKLOG, Hold.PARENTS, f"after {', '.join(waiting)}")
    else:
        tx.move(card, Status.READY)


def comment(tx: Transaction, actor: str, card: str, text: str, *, interrupt: bool = False) -> Card:
    """Tell the card's agents something. It is also the answer that a blocked worker waits for."""
    found = tx.card(card)
    tx.log_command(Commented.kind, card, actor, checked_text(text, "comment"), interrupt=interrupt)
    tx.update(card, needs_human=False)
    if found.hold is Hold.PERSON:
        release(tx, card)
    return tx.card(card)


def say(tx: Transaction, actor: str, card: str, text: str, *, interrupt: bool = False) -> Card:
    """A person's own comment. It also answers a plan that waits, or asks the next question."""
    found = tx.card(card)
    if found.kind == "ask" and found.run is None and found.hold is not Hold.APPROVAL:
        return retry(tx, actor, card, checked_text(text, "question"))
    comment(tx, actor, card, text, interrupt=interrupt)
    for approval in tx.open_approvals(card):
        if approval.question.kind == "plan":
            reject(tx, actor, approval.id)
    return tx.card(card)


def pause(tx: Transaction, actor: str, card: str) -> Card:
    found = _unended(tx, card, "pause")
    if found.hold is not Hold.PAUSED:
        tx.log_command("pause", card, actor, f"paused by {actor}")
        tx.end_run(found, RunEnd.BLOCKED, "paused")
        tx.move(card, Status.BLOCKED, Hold.PAUSED, "paused")
    return tx.card(card)


def resume(tx: Transaction, actor: str, card: str) -> Card:
    """Let a paused, blocked or parked card go on from where it is."""
    found = _unended(tx, card, "resume")
    if found.hold is Hold.APPROVAL and tx.state(card, AWAITED_CHANGE):
        look_again(tx, actor, card)
    elif found.hold is Hold.APPROVAL:
        approval = tx.open_approvals(card)[0].id
        raise Refused(f"{card} waits for an answer. Give it with `handrail approve {approval}`.")
    if found.status is not Status.RUNNING:
        tx.log_command("resume", card, actor, f"resumed by {actor}")
        tx.update(card, not_before=0, needs_human=False)
        release(tx, card)
    return tx.card(card)


def pending_merge(journal: Reader, card: str) -> Command | None:
    return next(
        (c for c in journal.pending_commands() if (c.kind, c.card) == ("merge", card)), None
    )


def cancel(tx: Transaction, actor: str, card: str) -> Card:
    """Stop a card for good, or else its merge. Its work so far stays in its tree."""
    if merge := pending_merge(tx, card):
        if "at" in tx.state(card, LANDING):
            raise Refused(f"The merge of {card} is moving your branch, so it has to finish.")
        tx.set("commands", merge.id, {"done_at": tx.now, "error": f"{actor} cancelled the merge."})
        tx.log_command("cancel", card, actor, f"merge cancelled by {actor}")
        tx.update(card, note="")
        return tx.card(card)
    found = _unended(tx, card, "cancel")
    tx.log_command("cancel", card, actor, f"cancelled by {actor}")
    tx.end_run(found, RunEnd.RECLAIMED, "cancelled")
    withdraw_approvals(tx, actor, card)
    tx.update(card, outcome=Outcome.CANCELLED, summary=f"Cancelled by {actor}.", needs_human=False)
    tx.move(card, Status.REVIEW)
    return tx.card(card)


def reclaim(tx: Transaction, actor: str, card: str) -> Card:
    """Take a card from its run, and let a new run carry on from the last stored step."""
    found = tx.card(card)
    if found.run is None:
        raise Refused(f"{card} is not running. Use `handrail retry {card}` to work it again.")
    tx.log_command("reclaim", card, actor, f"reclaimed by {actor}")
    tx.end_run(found, RunEnd.RECLAIMED)
    release(tx, card)
    return tx.card(card)


def retry(tx: Transaction, actor: str, card: str, text: str = "", *, fresh: bool = False) -> Card:
    """Work a card again, on top of what it has made. `text` says what more is wanted.

    Its worker goes on in the same conversation, or if `fresh` begins a new one.
    """
    found = tx.card(card)
    if found.status is Status.RUNNING:
        raise Refused(f"{card} is running. Steer it with `handrail comment`, or cancel it first.")
    if text:
        comment(tx, actor, card, text)
    if found.status not in ENDED and not fresh:
        return resume(tx, actor, card)
    if fresh:
        tx.end_run(found, RunEnd.RECLAIMED, "started afresh")
        withdraw_approvals(tx, actor, card)
        tx.log_command("retry", card, actor, f"started afresh by {actor}", fresh=True)
    else:
        asks_on = found.kind == "ask" and text  # The question says it all.
        tx.log_command("retry", card, actor, "" if asks_on else f"started again by {actor}")
    tx.update(
        card,
        generation=found.generation + 1,
        outcome=None,
        summary="",
        not_before=0,
        needs_human=False,
    )
    release(tx, card)
    return tx.card(card)


def deliver(tx: Transaction, actor: str, card: str, text: str) -> Card:
    """Get text to a card's agent: as a comment, or as more work if the card has ended."""
    return (retry if tx.card(card).status in ENDED else comment)(tx, actor, card, text)


def approve(
    tx: Transaction,
    actor: str,
    approval: str,
    answer: str = "",
    *,
    scope: Scope = "once",
    edited: str | None = None,
) -> Approval:
    """Say yes. `approval` may be the id of a card that has just one open."""
    found = _open_approval(tx, approval)
    question = found.question
    if edited is not None and question.editable is None:
        raise Refused(f"{found.id} has nothing to edit. Approve it as it is, or reject it.")
    if scope != "once":
        if question.rule is None or edited is not None:
            raise Refused(f"No rule can stand for {found.id}. Approve it once.")
        card = found.card if scope == "card" else None
        save_rule(tx, actor, card, question.action, question.rule)
    if answer.strip() not in question.choices:
        numbered = {str(number): each for number, each in enumerate(question.choices, 1)}
        answer = numbered.get(answer.strip(), answer)
    return _answer(tx, found, Decision.APPROVED, actor, answer, edited)


def reject(tx: Transaction, actor: str, approval: str, reason: str = "") -> Approval:
    """Say no. The agent reads the reason."""
    return _answer(tx, _open_approval(tx, approval), Decision.REJECTED, actor, reason, None)


def stop_countdown(tx: Transaction, actor: str, approval: str) -> Approval:
    """Make an approval that would give itself wait for a person."""
    found = _open_approval(tx, approval)
    tx.set("approvals", found.id, {"deadline": None})
    tx.log_command("stop_countdown", found.card, actor, f"countdown stopped by {actor}")
    return tx.approval(found.id)


def save_rule(tx: Transaction, actor: str, card: str | None, action: str, pattern: str) -> None:
    rule = {"card": card, "action": action, "pattern": pattern}
    tx.insert("rules", rule | {"actor": actor, "at": tx.now})


def saved_patterns(journal: Reader, action: str, card: str | None) -> set[str]:
    """Those of the rules that hold for a card, or with None for every card."""
    return {e.pattern for e in journal.rules() if e.action == action and e.card in (None, card)}


def look_again(tx: Transaction, actor: str, card: str) -> None:
    """Take back what a card asks about its environment, so that it tries that afresh."""
    withdraw_approvals(tx, actor, card)
    tx.set_state(card, ENVIRONMENT_TRIES, tx.state(card, ENVIRONMENT_TRIES) + 1)
    if tx.card(card).hold is Hold.APPROVAL:
        release(tx, card)


def revoke(tx: Transaction, actor: str, rule: int) -> None:
    found = next((saved for saved in tx.rules() if saved.id == rule), None)
    if found is None:
        raise Refused(f"There is no rule {rule}. `handrail rules` lists them.")
    tx.rows("DELETE FROM rules WHERE id = ?", rule)
    tx.log_command("revoke", found.card, actor, f"rule revoked by {actor}: {found.pattern}")


def withdraw_approvals(tx: Transaction, actor: str, card: str) -> None:
    tx.set_state(card, AWAITED_CHANGE, None)
    for approval in tx.open_approvals(card):
        tx.decide(approval, Decision.WITHDRAWN, actor)


def checked_text(text: str, what: str) -> str:
    """A person's text, unless it is empty or past the limit."""
    if not text.strip():
        raise Refused(f"The {what} is empty. Say what you want.")
    if len(text) > TEXT_LIMIT:
        raise Refused(
            f"The {what} is over the limit of {TEXT_LIMIT:,} characters. "
            "Put the long part in a file, and name the file."
        )
    return text.strip()


def _answer(
    tx: Transaction,
    approval: Approval,
    decision: Decision,
    actor: str,
    answer: str,
    edited: str | None,
) -> Approval:
    tx.set_state(approval.card, AWAITED_CHANGE, None)
    tx.decide(approval, decision, actor, answer.strip() and checked_text(answer, "answer"), edited)
    if tx.card(approval.card).hold is Hold.APPROVAL:
        release(tx, approval.card)
    return tx.approval(approval.id)


def _open_approval(tx: Transaction, name: str) -> Approval:
    if tx.find_card(name):
        asked = tx.open_approvals(name)
        if len(asked) != 1:
            raise Refused(f"{name} has {len(asked)} open approvals. See `handrail approvals`.")
        return asked[0]
    found = tx.approval(name)
    if found.decision is not Decision.OPEN:
        raise Refused(f"{found.id} was already {found.decision} by {found.actor}. That stands.")
    return found


def _unended(tx: Transaction, card: str, verb: str) -> Card:
    found = tx.card(card)
    if found.status in ENDED:
        raise Refused(
            f"{card} has ended, so there is nothing to {verb}. "
            f"`handrail retry {card}` works it again."
        )
    return found
