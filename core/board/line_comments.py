"""A person's comments on lines of a diff, kept as drafts and sent to the agent together."""

from dataclasses import asdict, dataclass

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.board import commands
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction

_DRAFTS = Key[list[Json]]("line_comments", [])


@dataclass(frozen=True)
class LineComment:
    path: str
    line: int  # 0 for the file as a whole
    removed: bool  # the line is one that the work took out, numbered as it was
    code: str
    text: str

    @property
    def anchor(self) -> tuple[str, int, bool]:
        return self.path, self.line, self.removed


def drafts(journal: Reader, card: str) -> list[LineComment]:
    return [LineComment(**stored) for stored in journal.state(card, _DRAFTS)]


def draft(tx: Transaction, card: str, comment: LineComment) -> None:
    """Keep a comment in place of any other on its line. One with no text only removes that."""
    kept = [each for each in drafts(tx, card) if each.anchor != comment.anchor]
    if comment.text.strip():
        commands.checked_text(comment.text, "comment")
        kept.append(comment)
    tx.set_state(card, _DRAFTS, [asdict(each) for each in kept] or None)


def send(tx: Transaction, actor: str, card: str, text: str = "") -> Card:
    """Start new work that carries the drafts. A card that has not ended gets them as a message."""
    comments = sorted(drafts(tx, card), key=lambda comment: comment.anchor)
    if not comments:
        raise Refused("There are no comments to send. Write one on a line of the diff first.")
    parts = [text.strip(), "I reviewed the diff. Act on each of these comments."]
    message = "\n\n".join(filter(None, [*parts, *map(_described, comments)]))
    tx.set_state(card, _DRAFTS, None)
    return commands.deliver(tx, actor, card, message)


def _described(comment: LineComment) -> str:
    if not comment.line:
        return f"{comment.path}\n{comment.text.strip()}"
    where = f"{comment.path}:{comment.line}{' (a line that you removed)' * comment.removed}"
    return f"{where}\n> {headline(comment.code, 200)}\n\n{comment.text.strip()}"
