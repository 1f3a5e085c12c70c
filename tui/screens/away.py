"""What happened while the person was away."""

from collections import Counter

from handrail.core.base.text import headline
from handrail.core.journal.overview import Column, column_size, stopped_since
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card
from handrail.core.journal.state import Key
from handrail.tui.render import words

MOST_CARDS = 100
SEEN = ("screen", Key[float | None]("seen", None))  # when the person was last at the board


def happened(journal: Reader, since: float) -> list[Card]:
    """Cards that wait for the person, then those that ended."""
    return sorted(stopped_since(journal, since, MOST_CARDS), key=lambda card: bool(card.outcome))


def summary(journal: Reader, since: float) -> str:
    """One line, or nothing if nothing happened."""
    cards = happened(journal, since)
    tally = Counter(card.outcome or "waiting for you" for card in cards)
    said = ", ".join(f"{number} {what}" for what, number in tally.items())
    more = ", and more" * (len(cards) == MOST_CARDS)
    return f"While you were away: {said}{more}." if cards else ""


def outcome(card: Card) -> str:
    """What stands beside a card's title, in the list of them."""
    said = ", ".join(filter(None, (words.verdict(card).text, words.features(card))))
    return f"{said}: {headline(card.summary)}" if card.summary else said


def first_to_read(journal: Reader) -> str | None:
    """The card to open the board on: the last piece of work that ended, unless something waits."""
    since = journal.state(*SEEN)
    if since is None or column_size(journal, Column.NEEDS_YOU):
        return None
    return next((card.id for card in happened(journal, since) if card.kind != "hand"), None)
