"""What the agent loop reads besides its transcript."""

from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Approval


def known_cost(journal: Reader, card: str | None, day: str | None) -> float:
    """The dollars spent by a card, or else on a day, leaving out models of unknown price."""
    column, value = ("card", card) if card else ("day", day)
    return float(journal.rows(f"SELECT total(cost) FROM usage WHERE {column} = ?", value)[0][0])


def approvals_under(journal: Reader, card: str, key: str) -> list[Approval]:
    """Those asked under a key, alone or with a suffix such as `#digest` or `/gate`."""
    # Such marks sort before the digits, which would make it another call's key.
    rows = journal.rows(
        "SELECT id FROM approvals WHERE card = ? AND key >= ? AND key < ? "
        "AND decision != 'withdrawn' ORDER BY asked_at",
        *(card, key, f"{key}0"),
    )
    return [journal.approval(approval) for (approval,) in rows]
