"""The actions that diagnostics offer, and what each of them does."""

import re
from dataclasses import replace
from pathlib import Path

from handrail.core.base.errors import Refused
from handrail.core.board import arranging, commands
from handrail.core.diagnostics.diagnostic import Action
from handrail.core.journal.records import ENDED, Card, Hold, Status
from handrail.core.journal.transaction import Transaction

REASSIGN = Action("reassign", "Give it to another model")


def act(tx: Transaction, actor: str, card: str, action: Action, text: str = "") -> Card:
    """Carry out an action that changes the board. `text` is the comment, or the model's name."""
    match action.kind:
        case "reclaim":
            return commands.reclaim(tx, actor, card)
        case "reassign":
            return arranging.reassign(tx, actor, card, model=text)
        case "comment":
            return commands.deliver(tx, actor, card, commands.checked_text(text, "comment"))
        case "unblock":
            for parent in action.payload.get("parents", ()):
                arranging.unlink(tx, actor, card, parent)
            return commands.resume(tx, actor, card)
    raise Refused(f"{action.label} changes nothing on the board. It is there to be read.")


def guide(section: str) -> str:
    """The Markdown that an open_docs action shows."""
    text = Path(__file__).with_name("guide.md").read_text(encoding="utf-8")
    parts = re.split(r"^(?=## )", text, flags=re.MULTILINE)
    return next((part.strip() for part in parts if part.startswith(f"## {section}\n")), text)


def docs(section: str) -> Action:
    return Action("open_docs", "Read what this means", {"section": section})


def offer(suggested: Action, *others: Action) -> tuple[Action, ...]:
    return (replace(suggested, suggested=True), *others)


def comment(card: Card) -> Action:
    if card.status in ENDED:
        return Action("comment", "Say what is wrong, and work it again", {"retry": True})
    return Action("comment", "Tell the agent something")


def reclaim(card: Card) -> list[Action]:
    return [Action("reclaim", "Stop this run and start another")] if card.run is not None else []


def unblock(card: Card) -> list[Action]:
    waits = card.status is Status.BLOCKED and card.hold is not Hold.APPROVAL
    return [Action("unblock", "Let it go on")] if waits else []


def log(card: Card) -> Action:
    return replace(hint("Read its log", f"handrail log {card.id}"), shows="log")


def hint(label: str, command: str) -> Action:
    return Action("cli_hint", label, {"command": command})
