"""What budgets are measured against."""

from handrail.core.journal.reader import Reader


def known_cost(journal: Reader, card: str | None, day: str | None) -> float:
    """The dollars spent by a card, or else on a day, leaving out models of unknown price."""
    column, value = ("card", card) if card else ("day", day)
    return float(journal.rows(f"SELECT total(cost) FROM usage WHERE {column} = ?", value)[0][0])
