"""Commands that arrange the board. Like those of `commands`, each is one transaction."""

from collections.abc import Sequence

from handrail.core.base.errors import Refused
from handrail.core.base.markdown import fenced
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.board import commands
from handrail.core.journal.events import Commented, Edited
from handrail.core.journal.records import ENDED, Card, Hold, Outcome, RunEnd, Status
from handrail.core.journal.state import BOARD, SETTINGS, Key
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.agents import agent_flags
from handrail.core.settings.load import overridden

PRIORITY_LIMIT = 1_000_000
UNDO_LIMIT = 100

MOVES = (BOARD, Key[list[Json]]("moves", []))


def edit(
    tx: Transaction,
    actor: str,
    card: str,
    *,
    title: str | None = None,
    body: str | None = None,
    checks: Sequence[str] | None = None,
    sealed: Sequence[str] | None = None,
    review: bool | None = None,
    base: str | None = None,
) -> Card:
    """Change what is given. An agent that has begun is told at its next step."""
    found = tx.card(card)
    if base is not None and found.base and base != found.params.get("base", ""):
        raise Refused(f"{card} has started, so its base is fixed. Make a new card with --base.")
    if base and found.params.get("dirty"):
        raise Refused(f"{card} starts from your uncommitted changes. Make a new card with --base.")
    if review is not None and found.kind != "task":
        raise Refused(f"{card} is a {found.kind} card, and only a task has a review to switch.")
    body = found.body if body is None else commands.checked_text(body, "prompt")
    if title is None:  # A title that came from the prompt follows it.
        title = body if found.title == headline(found.body) else found.title
    scripts = checks and [commands.checked_text(check, "check") for check in checks]
    sealed = sealed and [commands.checked_text(check, "sealed check") for check in sealed]
    params = {"checks": scripts, "sealed": sealed, "review": review, "base": base}
    tx.log_command(Edited.kind, card, actor, f"edited by {actor}")
    news = [f"I changed the task. It now reads:\n\n{body}"] * (body != found.body)
    handed_in = found.progress.get("phase") in ("checks", "review")  # It hears of one that fails.
    if scripts is not None and list(scripts) != found.params.get("checks", []) and not handed_in:
        listed = "\n".join(map(fenced, scripts)) or "none"
        news.append(f"I changed my checks. They are now:\n\n{listed}")
    if news and found.status not in ENDED and tx.runs(card):
        tx.emit(card, Commented(text="\n\n".join(news), actor=actor))
    tx.update(
        card,
        title=headline(commands.checked_text(title, "title")),
        body=body,
        params=found.params | {key: value for key, value in params.items() if value is not None},
    )
    return tx.card(card)


def prioritise(tx: Transaction, actor: str, card: str, priority: int) -> Card:
    """Of the ready cards, the one with the highest priority runs first."""
    if abs(priority) > PRIORITY_LIMIT:
        raise Refused(f"Give a priority from -{PRIORITY_LIMIT:,} to {PRIORITY_LIMIT:,}.")
    tx.log_command("prioritise", tx.card(card).id, actor, f"priority {priority}, set by {actor}")
    tx.update(card, priority=priority)
    return tx.card(card)


def moves(card: Card) -> list[Status]:
    """Where a card can be moved to. Only the dispatcher makes one run."""
    barred = {card.status, Status.RUNNING}
    barred.add(Status.BLOCKED if card.status in ENDED else Status.REVIEW)
    if card.status is Status.RUNNING or card.hold in (Hold.APPROVAL, Hold.PARENTS):
        barred.add(Status.READY)
    return [status for status in Status if status not in barred]


def move(tx: Transaction, actor: str, card: str, status: Status, note: str = "") -> Card:
    """Move a card, stopping its run if it has one. An ended card that goes back is worked again."""
    found = tx.card(card)
    if status not in moves(found):
        state = f"{found.status} ({headline(found.note)})" if found.note else found.status
        raise Refused(
            f"{card} cannot go from {state} to {status}. It can go to {', '.join(moves(found))}."
        )
    tx.log_command("move", card, actor, f"moved to {status} by {actor}")
    tx.end_run(found, RunEnd.RECLAIMED if status in ENDED else RunEnd.BLOCKED, f"moved to {status}")
    if status in ENDED:
        _close(tx, actor, found, status)
    elif found.status in ENDED:
        tx.update(card, generation=found.generation + 1, outcome=None, summary="")
    tx.update(card, not_before=0, needs_human=found.needs_human and status is Status.BLOCKED)
    if status is Status.READY:
        commands.release(tx, card)
    elif status is Status.BLOCKED:
        tx.move(card, status, Hold.PERSON, note or f"blocked by {actor}")
    else:
        tx.move(card, status, Hold.PARKED if status is Status.BACKLOG else Hold.NONE, note)
    _follow(tx, card)
    done = {"card": card, "before": _placement(tx, found), "after": _placement(tx, tx.card(card))}
    tx.set_state(*MOVES, [*tx.state(*MOVES), done][-UNDO_LIMIT:])
    return tx.card(card)


def archive(tx: Transaction, actor: str, card: str) -> Card:
    """Put a card away, cancelling it if it has not ended. Its branch and its tree stay."""
    return move(tx, actor, card, Status.ARCHIVED)


def undo(tx: Transaction, actor: str, card: str | None = None) -> Card:
    """Take back the latest move, whoever made it: of one card, or on the whole board."""
    history: list[Json] = tx.state(*MOVES)
    chosen = [at for at, done in enumerate(history) if card in (None, done["card"])]
    if not chosen:
        raise Refused(f"There is no move{f' of {tx.card(card).id}' if card else ''} to undo.")
    done = history.pop(chosen[-1])
    found, before = tx.card(done["card"]), done["before"]
    if _has_moved_on(before, done["after"], _placement(tx, found)):
        raise Refused(f"{found.id} has moved on since then. Move it where you want it instead.")
    tx.set_state(*MOVES, history)
    tx.log_command("undo", found.id, actor, f"move undone by {actor}")
    tx.end_run(found, RunEnd.BLOCKED, "move undone")
    tx.update(
        found.id, **{k: before[k] for k in ("generation", "outcome", "summary", "needs_human")}
    )
    status, hold = Status(before["status"]), Hold(before["hold"])
    if status in (Status.READY, Status.RUNNING) or hold in (Hold.APPROVAL, Hold.PARENTS):
        commands.release(tx, found.id)
    else:
        tx.move(found.id, status, hold, before["note"])
    _follow(tx, found.id)
    return tx.card(found.id)


def reassign(
    tx: Transaction, actor: str, card: str, *, model: str = "", hand: str = "", agent: str = ""
) -> Card:
    """Give a card to another model, agent or Hand. Running, it is reclaimed; failed, retried.

    `agent` is NAME or ROLE=NAME. A model alone takes the card from its outside agents.
    """
    found, model, hand, agent = tx.card(card), model.strip(), hand.strip(), agent.strip()
    if not (model or hand or agent):
        raise Refused("Name the model, the agent or the Hand that is to take the card.")
    if hand and found.kind not in ("task", "hand"):
        raise Refused(f"{card} is a {found.kind} card, which no Hand can work. Name a model.")
    if found.run is not None:
        commands.reclaim(tx, actor, card)
    text = f"reassigned to {headline(hand or agent or model)} by {actor}"
    tx.log_command("reassign", card, actor, text, model=model, hand=hand)
    if model:
        chosen = {"model": model, "models": {}, "agent": "", "agents": {}}
        tx.set_state(card, SETTINGS, tx.card_settings(card) | chosen)
    if agent:
        tx.set_state(card, SETTINGS, overridden(tx.card_settings(card), agent_flags([agent])))
    if hand:
        commands.withdraw_approvals(tx, actor, card)
        params = found.params | {"hand": hand}
        tx.update(card, kind="hand", params=params, generation=found.generation + 1)
    tx.update(card, not_before=0)
    if (found.status, found.outcome) == (Status.REVIEW, Outcome.FAILED):
        commands.retry(tx, actor, card)
    elif tx.card(card).hold in (Hold.FAILURES, Hold.PERSON, Hold.APPROVAL):
        commands.release(tx, card)
    return tx.card(card)


def link(tx: Transaction, actor: str, card: str, parent: str) -> Card:
    """Make a card wait for another, and start from its work."""
    found = tx.card(card)
    if found.base or found.run is not None or found.status in ENDED:
        raise Refused(f"{card} has started, so it cannot wait. Make a new card with --after.")
    if cycle := _path(tx, tx.card(parent).id, card):
        chain = " waits for ".join([card, *cycle])
        raise Refused(f"That would be a cycle: {chain}. Unlink one of them first.")
    tx.insert("links", {"parent": parent, "child": card}, replace=True)
    tx.log_command("link", card, actor, f"waits for {parent}, set by {actor}", parent=parent)
    return _reconsider(tx, found)


def unlink(tx: Transaction, actor: str, card: str, parent: str) -> Card:
    found = tx.card(card)
    if parent not in [each.id for each in tx.parents(card)]:
        raise Refused(f"{card} does not wait for {parent}. See `handrail show {card}`.")
    tx.rows("DELETE FROM links WHERE child = ? AND parent = ?", card, parent)
    tx.log_command("unlink", card, actor, f"freed from {parent} by {actor}", parent=parent)
    return _reconsider(tx, found)


def flag(tx: Transaction, actor: str, card: str, note: str) -> Card:
    """Ask a person to look at a card. It goes on as it was; a comment takes the flag down."""
    note = commands.checked_text(note, "note")
    tx.log_command("flag", tx.card(card).id, actor, f"flagged by {actor}: {note}", note=note)
    tx.update(card, needs_human=True)
    return tx.card(card)


def unflag(tx: Transaction, actor: str, card: str) -> Card:
    if not tx.card(card).needs_human:
        raise Refused(f"{card} is not flagged.")
    tx.log_command("unflag", card, actor, f"flag taken down by {actor}")
    tx.update(card, needs_human=False)
    return tx.card(card)


def _close(tx: Transaction, actor: str, card: Card, status: Status) -> None:
    """No move says that a card passed: only its checks do."""
    commands.withdraw_approvals(tx, actor, card.id)
    if card.outcome is None and status is Status.DONE:
        tx.update(card.id, outcome=Outcome.FINISHED, summary=f"Marked as done by {actor}.")
    elif card.outcome is None:
        tx.update(card.id, outcome=Outcome.CANCELLED, summary=f"Cancelled by {actor}.")


def _follow(tx: Transaction, parent: str) -> None:
    for child in tx.children(parent):
        if not child.base and child.run is None:
            _reconsider(tx, child)


def _reconsider(tx: Transaction, card: Card) -> Card:
    if card.status is Status.READY or card.hold is Hold.PARENTS:
        commands.release(tx, card.id)
    tx.update(card.id)
    return tx.card(card.id)


def _placement(tx: Transaction, card: Card) -> Json:
    fields = ("status", "hold", "note", "generation", "outcome", "summary", "needs_human")
    return {field: getattr(card, field) for field in fields} | {"runs": len(tx.runs(card.id))}


def _has_moved_on(before: Json, after: Json, now: Json) -> bool:
    """A card that has only begun to run can be put back, unless that would undo new work."""
    reworked = before["generation"] != after["generation"] and now["runs"] != after["runs"]
    put_elsewhere = after["status"] in ENDED and now["status"] != after["status"]
    return reworked or put_elsewhere or any(now[k] != after[k] for k in ("generation", "outcome"))


def _path(tx: Transaction, start: str, goal: str) -> list[str]:
    """The chain of parents from one card up to another, or nothing."""
    paths, seen = [[start]], {start}
    for path in paths:
        if path[-1] == goal:
            return path
        parents = {parent.id for parent in tx.parents(path[-1])} - seen
        seen |= parents
        paths += [[*path, parent] for parent in sorted(parents)]
    return []
