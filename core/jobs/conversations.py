"""Carries what was said in an `ask` card over to the task or the build that is made of it."""

from handrail.core.agent.attachments import Attachment, attached_to, attachment
from handrail.core.base.errors import Refused
from handrail.core.journal.events import Attached, Commented, Replied
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status, is_a

AS_DISCUSSED = "Do the work that the attached conversation arrives at."


def carried_over(journal: Reader, card: Card) -> list[Attachment]:
    """The files that were attached to it, then its questions and answers."""
    if card.kind != "ask":
        raise Refused(
            f"{card.id} is a {card.kind} card, and no conversation. "
            "To start from its work, use --after."
        )
    if card.status in (Status.READY, Status.RUNNING):
        raise Refused(f"{card.id} is still answering. Wait for that, or stop it.")
    said = [f"## The person\n\n{card.body}"]
    for event in journal.events(card.id, kinds=(Commented, Replied)):
        if is_a(event, Commented):
            said.append(f"## The person\n\n{event.fact.text}")
        elif is_a(event, Replied) and event.fact.text.strip() and not event.fact.calls:
            said.append(f"## The agent\n\n{event.fact.text}")
    files = [attached_to(journal.workspace, e) for e in journal.events(card.id, kinds=[Attached])]
    text = "\n\n".join(said).replace("\0", "")
    return [*dict.fromkeys(files), attachment("conversation.md", text.encode())]
