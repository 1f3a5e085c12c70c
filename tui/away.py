"""What happened while the person was away."""

from collections import Counter

from handrail.core.journal.overview import stopped_since
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card

MOST_CARDS = 100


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
