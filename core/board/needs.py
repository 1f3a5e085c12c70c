"""The one question that an unattended card asks, when it is made: may it have what it will need?"""

from collections.abc import Sequence

from handrail.core.board import commands
from handrail.core.journal.agents import approvals_under
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Decision, Hold, Question
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction

INSTALL = "install"  # the action of a question about installs, and of the rule that a yes saves
REGISTRIES = "packages from the registries, for unattended cards"  # the rule

_KEY = "needs"
_CHECKS = Key[list[str]]("needs/checks", [])  # those that the question showed


def ask(tx: Transaction, card: str, text: str, checks: Sequence[str]) -> None:
    asked = approvals_under(tx, card, _KEY)
    if any(each.decision is Decision.OPEN for each in asked):
        return
    rule = None if checks else REGISTRIES
    key = f"{_KEY}/{tx.card(card).generation}/{len(asked)}"
    tx.ask(card, key, Question(INSTALL, INSTALL, text, rule=rule))
    tx.set_state(card, _CHECKS, [*checks])
    if tx.card(card).hold is not Hold.PARKED:
        commands.release(tx, card)


def is_refused(journal: Reader, card: str) -> bool:
    asked = approvals_under(journal, card, _KEY)
    return bool(asked) and asked[-1].decision is Decision.REJECTED


def allowed_by(journal: Reader, card: str) -> str | None:
    """The card whose yes holds for this one: itself, or one that it was forked or split from."""
    found = journal.find_card(card)
    if found is None:
        return None
    if asked := approvals_under(journal, card, _KEY):
        return card if asked[-1].approved else None
    origin = found.params.get("source") or found.creator
    return allowed_by(journal, origin) if origin else None


def may_install(journal: Reader, card: str) -> bool:
    saved = commands.saved_patterns(journal, INSTALL, card)
    return REGISTRIES in saved or allowed_by(journal, card) is not None


def allowed_checks(journal: Reader, card: str) -> list[str]:
    asker = allowed_by(journal, card)
    return journal.state(asker, _CHECKS) if asker else []
