"""The message with which a card's work is committed to the person's branch."""

import re

from handrail.core.base.text import clip, headline
from handrail.core.board import commands
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import COMMIT_MESSAGE
from handrail.core.journal.transaction import Transaction

SUBJECT_LIMIT = 72
BODY_LIMIT = 4_000


def message_for(journal: Reader, card: Card, *, merge: bool = False) -> str:
    """The person's, or else the agent's, or else one that is made of the prompt.

    `merge` is for a commit that joins the card's own, which have that subject already.
    """
    stored = journal.state(card.id, COMMIT_MESSAGE)
    plain = f"{subject_of(card)}\n\n{clip(card.summary, BODY_LIMIT)}\n\nCard: {card.id}"
    subject, newline, rest = stored.get("proposed", plain).partition("\n")
    return stored.get("edited") or (f'Merge "{subject}"' if merge else subject) + newline + rest


def subject_of(card: Card, limit: int = SUBJECT_LIMIT) -> str:
    """Its title, or the first sentence of a prompt that gave the title, in whole words."""
    title = headline(card.body, 500) if card.title == headline(card.body) else card.title
    sentence = re.split(r"(?<=\w\w)\.(?: |$)", title)[0] or title
    if len(sentence) <= limit:
        return sentence
    return (sentence[: limit + 1].rpartition(" ")[0] or sentence[:limit]).rstrip(",;: ")


def propose(tx: Transaction, card: str, text: str) -> None:
    tx.set_state(card, COMMIT_MESSAGE, tx.state(card, COMMIT_MESSAGE) | {"proposed": text})


def edit(tx: Transaction, actor: str, card: str, text: str) -> Card:
    """With no text, the agent's counts again."""
    text = text.strip() and commands.checked_text(text, "message")
    tx.set_state(card, COMMIT_MESSAGE, tx.state(card, COMMIT_MESSAGE) | {"edited": text})
    tx.log_command("commit_message", card, actor, f"commit message edited by {actor}")
    return tx.card(card)
