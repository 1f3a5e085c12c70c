"""The checks that agents have added to a card by a review, or taken out by an amendment."""

from collections.abc import Iterable
from dataclasses import asdict, replace

from handrail.core.base.record import Json, record
from handrail.core.board.evidence import Check, line_of_rounds
from handrail.core.journal.events import PERSON, Fact
from handrail.core.journal.reader import Reader
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction

REVIEW = "review"  # the origin of a check that was handed in, or put in another's place
SETUP = "setup"  # the kind of an amendment's check, where it is the set-up that changed

_AMENDMENTS = Key[Json]("amendment/", {})  # by `Amendment.key`
_HANDED_IN = Key[Json]("handed_in/", {})


class Amended(Fact, kind="amended"): ...


@record
class Amendment:
    check: Check
    replacement: Check | None
    by: str  # the role that asked
    reason: str
    ruling: str  # the reviewer's, which may quote a sealed check
    round: int
    refused: bool = False  # by the person, so the check binds again

    @property
    def key(self) -> str:
        """One set-up can have several put in its place, and each is refused for good."""
        new = self.replacement.id if self.replacement and self.check.kind == SETUP else ""
        return self.check.id + new


def is_amendable(check: Check) -> bool:
    """Only the person takes out a check of their own, unless no agent could know what it asks."""
    return check.sealed or check.origin not in (PERSON, "project")


def amendments(journal: Reader, card: str, until: int | None = None) -> list[Amendment]:
    """Those that were made on the way to a round, or to the present work."""
    return [*map(_read, _on_the_line(journal, card, _AMENDMENTS, until))]


def in_force(journal: Reader, card: str) -> dict[str, Amendment]:
    return {each.check.id: each for each in amendments(journal, card) if not each.refused}


def amended(journal: Reader, card: str, checks: Iterable[Check]) -> list[Check]:
    """The checks, less those that were dropped and with replacements in their places."""
    changes, found = in_force(journal, card), dict[str, Check]()
    for first in checks:
        check: Check | None = first
        while check and check.id in changes and is_amendable(check):
            check = changes[check.id].replacement
        if check:
            found.setdefault(check.id, check)
    return list(found.values())


def amend(tx: Transaction, card: str, amendment: Amendment) -> None:
    tx.set_state(card, _AMENDMENTS.of(amendment.key), asdict(amendment))
    tx.emit(card, Amended(text=summary(amendment)))


def summary(amendment: Amendment) -> str:
    check, verb = amendment.check, "replaced" if amendment.replacement else "dropped"
    if check.kind == SETUP:
        return f"the {amendment.by} changed the set-up, and so `{check.name}` holds with no work"
    return f"the {amendment.by} had the {'sealed ' * check.sealed}check `{check.name}` {verb}"


def refuse(tx: Transaction, card: str, check: str) -> None:
    """Put a check back, by its id. From then on only the person can take it out."""
    for key, stored in tx.states(card, _AMENDMENTS).items():
        if Check(**stored["check"]).id == check:
            tx.set_state(card, _AMENDMENTS.of(key), stored | {"refused": True})


def of_setups(journal: Reader, card: str) -> list[Amendment]:
    return [each for each in amendments(journal, card) if each.check.kind == SETUP]


def refused_setups(journal: Reader, card: str) -> set[str]:
    return {e.replacement.script for e in of_setups(journal, card) if e.replacement and e.refused}


def handed_in(journal: Reader, card: str, until: int | None = None) -> list[Check]:
    return [Check(**each["check"]) for each in _on_the_line(journal, card, _HANDED_IN, until)]


def handed_in_during(journal: Reader, card: str, number: int) -> int:
    return sum(each["round"] == number for each in journal.states(card, _HANDED_IN).values())


def hand_in(tx: Transaction, card: str, check: Check, number: int) -> None:
    tx.set_state(card, _HANDED_IN.of(check.id), {"check": asdict(check), "round": number})


def take_back(tx: Transaction, card: str, name: str, number: int) -> None:
    """Remove the check that the review of this round handed in under a name, if there is one."""
    for key, each in tx.states(card, _HANDED_IN).items():
        if (each["check"]["name"], each["round"]) == (name, number):
            tx.set_state(card, _HANDED_IN.of(key), None)


def carry_to_fork(tx: Transaction, source: str, number: int, card: str) -> None:
    for check in handed_in(tx, source, number):
        hand_in(tx, card, check, 0)
    for each in amendments(tx, source, number):
        tx.set_state(card, _AMENDMENTS.of(each.key), asdict(replace(each, round=0)))


def _read(stored: Json) -> Amendment:
    new = stored["replacement"]
    return replace(
        Amendment(**stored), check=Check(**stored["check"]), replacement=new and Check(**new)
    )


def _on_the_line(journal: Reader, card: str, family: Key[Json], until: int | None) -> list[Json]:
    if not (stored := journal.states(card, family).values()):
        return []
    last = until or len(journal.rounds(card)) + 1
    line = {0, last, *(each.number for each in line_of_rounds(journal, card, until))}
    # A set-up is in the contract, which a rewind does not take back.
    return [
        each
        for each in stored
        if each["round"] in (range(last + 1) if each["check"]["kind"] == SETUP else line)
    ]
