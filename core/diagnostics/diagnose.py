"""Runs the rules over cards. Nothing is stored, so a diagnostic goes when its cause does."""

from collections.abc import Sequence
from dataclasses import replace

from handrail.core.base.errors import JournalError
from handrail.core.diagnostics import actions
from handrail.core.diagnostics.diagnostic import Diagnostic
from handrail.core.diagnostics.facts import Facts, gather
from handrail.core.diagnostics.rules import RULES, Rule
from handrail.core.journal.queries import suspects
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status
from handrail.core.settings.schema import Settings

_logged: set[tuple[str, str]] = set()


def diagnose(journal: Reader, card: Card, settings: Settings, now: float) -> list[Diagnostic]:
    """What is wrong with a card: the most severe first, then the most recent."""
    if card.status is Status.ARCHIVED:
        return []
    try:
        facts = gather(journal, card, settings, now)
    except JournalError:
        raise
    except Exception as error:
        _log("gather", card, error)
        return []
    return apply(RULES, facts)


def diagnose_board(journal: Reader, settings: Settings, now: float) -> dict[str, list[Diagnostic]]:
    """The same for every card that has any, without visiting the rest."""
    found = {card.id: diagnose(journal, card, settings, now) for card in suspects(journal)}
    return {card: diagnostics for card, diagnostics in found.items() if diagnostics}


def apply(rules: Sequence[Rule], facts: Facts) -> list[Diagnostic]:
    found = []
    for rule in rules:
        try:
            if result := rule(facts):
                found.append(replace(result, actions=(*result.actions, actions.docs(result.kind))))
        except Exception as error:
            _log(rule.__name__, facts.card, error)
    return sorted(found, key=urgency)


def urgency(diagnostic: Diagnostic) -> tuple[int, float]:
    """A sort key that puts first what needs a person most."""
    return -diagnostic.severity.rank, -diagnostic.last_seen_at


def _log(rule: str, card: Card, error: Exception) -> None:
    """Once, because the screen asks several times a second."""
    import logging

    if (rule, card.id) not in _logged:
        _logged.add((rule, card.id))
        logging.getLogger(__name__).error("%s failed on %s", rule, card.id, exc_info=error)
