"""What the engine could not settle about a card's work, and what a person does about it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TypedDict

from handrail.core.base.errors import Refused
from handrail.core.base.markdown import fenced
from handrail.core.base.record import Json
from handrail.core.base.text import clip, count
from handrail.core.board import amendments, commands
from handrail.core.board.evidence import OUTPUT_LIMIT, current_round
from handrail.core.journal.events import Fact
from handrail.core.journal.reader import Reader, read_doubt
from handrail.core.journal.records import (
    ENDED,
    SUCCEEDED,
    Card,
    Doubt,
    DoubtKind,
    Outcome,
    Round,
    Status,
)
from handrail.core.journal.state import BOARD, Key
from handrail.core.journal.transaction import Transaction

# What an agent can do something about. The details of the others may hold a sealed check.
MENDABLE = (
    DoubtKind.TESTS_CHANGED,
    DoubtKind.TESTS_MISSING,
    DoubtKind.STILL_FAILING,
    DoubtKind.FLAKY,
)


class DoubtAccepted(Fact, kind="doubt_accepted"): ...


class _Acceptance(TypedDict):
    actor: str
    why: str
    subjects: list[str]


class _AtMerge(TypedDict):
    rounds: int  # how many the card had; a later one has looked at the work afresh
    doubts: list[Json]


_ACCEPTED = Key[_Acceptance | None]("accepted/", None)  # by a doubt's id
_SENT_BACK = Key[bool]("sent_back/", False)
_AT_MERGE = Key[_AtMerge | None]("merge_doubts", None)
_TO_MERGE = Key[bool]("held_to_merge", True)
_KNOWN_RED = Key[dict[str, str]]("known_red", {})  # who accepted that each test is red


def doubts_of(journal: Reader, card: str) -> list[Doubt]:
    """Those of the work in the card's tree, and those that its last try at a merge found."""
    result, late = current_round(journal, card), journal.state(card, _AT_MERGE)
    found = list(result.doubts if result else ())
    if late and late["rounds"] == len(journal.rounds(card)):
        found += map(read_doubt, late["doubts"])
    return answered(journal, card, list({each.id: each for each in found}.values()))


def open_doubts(journal: Reader, card: str) -> list[Doubt]:
    """Those that hold back the word "passed" and the merge."""
    return [each for each in doubts_of(journal, card) if each.is_open]


def answered(journal: Reader, card: str, doubts: Sequence[Doubt]) -> list[Doubt]:
    """The doubts, with who has accepted each by now."""

    def with_answer(doubt: Doubt) -> Doubt:
        if given := journal.state(doubt.card or card, _ACCEPTED.of(doubt.id)):
            return replace(doubt, accepted_by=given["actor"], accepted_for=given["why"])
        return doubt

    return [*map(with_answer, doubts)]


def accepted_subjects(journal: Reader, card: str) -> set[str]:
    """The tests, checks and files that the card's accepted doubts were about."""
    given = journal.states(card, _ACCEPTED).values()
    return {name for each in given if each for name in each["subjects"]}


def known_red(journal: Reader) -> set[str]:
    """The tests that a person has accepted as red, in this workspace."""
    return set(journal.state(BOARD, _KNOWN_RED))


def has_passed(journal: Reader, card: str, result: Round) -> bool:
    return result.passed and not any(d.is_open for d in answered(journal, card, result.doubts))


def accept(tx: Transaction, actor: str, card: str, why: str = "") -> Card:
    """Take a card's open doubts on the person's word. Other evidence raises them again."""
    if tx.card(card).status not in ENDED:
        raise Refused(f"{card} has not ended, so its doubts can still change. Wait for it.")
    doubts = [each for each in doubts_of(tx, card) if not each.accepted_by]
    if not doubts:
        raise Refused(f"{card} has no doubt to accept.")
    why = why.strip() and commands.checked_text(why, "reason")
    for doubt in doubts:
        given = _Acceptance(actor=actor, why=why, subjects=list(doubt.subjects))
        tx.set_state(doubt.card or card, _ACCEPTED.of(doubt.id), given)
        if doubt.kind is DoubtKind.STILL_FAILING:
            red = dict.fromkeys(doubt.subjects, actor)
            tx.set_state(BOARD, _KNOWN_RED, tx.state(BOARD, _KNOWN_RED) | red)
        text = f"doubt accepted by {actor}: {doubt.title}{why and f' ({why})'}"
        tx.emit(card, DoubtAccepted(text=text, actor=actor))
    for owner in {card, *(each.card for each in doubts if tx.find_card(each.card))}:
        reconsider(tx, owner)
    return tx.card(card)


def send_back(tx: Transaction, actor: str, card: str, text: str = "") -> Card:
    """Refuse a card's doubts: its agent works again, and is told of them and of `text`.

    A check that was amended binds again.
    """
    doubts = [each for each in doubts_of(tx, card) if not each.accepted_by]
    if tx.card(card).status not in ENDED or not doubts:
        raise Refused(f"{card} has no doubt to send back. `handrail retry {card}` works it again.")
    for doubt in doubts:
        tx.set_state(card, _SENT_BACK.of(doubt.id), True)
        if doubt.kind is DoubtKind.CHECK_AMENDED:
            amendments.refuse(tx, card, *doubt.subjects)
    said = f"I do not accept this. Put it right.\n\n{describe(doubts)}\n\n{text}"
    return commands.retry(tx, actor, card, said)


def was_sent_back(journal: Reader, card: str, doubt: Doubt) -> bool:
    return journal.state(card, _SENT_BACK.of(doubt.id))


def note_at_merge(tx: Transaction, card: str, doubts: Sequence[Doubt]) -> None:
    """Put on a card what its merge has found, in place of what an earlier try found."""
    found = _AtMerge(rounds=len(tx.rounds(card)), doubts=[*map(asdict, doubts)])
    if doubts or tx.state(card, _AT_MERGE):
        tx.set_state(card, _AT_MERGE, found if doubts else None)
        reconsider(tx, card)


def hold(tx: Transaction, card: str, *, to_merge: bool) -> bool:
    """For a card that has just been given its outcome. True if doubts keep it in review."""
    held = _weigh(tx, card)
    tx.set_state(card, _TO_MERGE, to_merge if held else None)
    if held:
        tx.update(card, needs_human=True)
    return held


def reconsider(tx: Transaction, card: str) -> None:
    """Bring an ended card's outcome in line with its doubts as they now stand."""
    if tx.card(card).status not in ENDED:
        return
    held, found = _weigh(tx, card), tx.card(card)
    if found.status is Status.REVIEW and found.outcome in SUCCEEDED:
        tx.update(card, needs_human=held)
        if not (held or tx.state(card, _TO_MERGE)):
            tx.move(card, Status.DONE)


def describe(doubts: Sequence[Doubt]) -> str:
    """For an agent to read."""
    room = max(400, OUTPUT_LIMIT // max(1, len(doubts)))
    return "\n\n".join(
        f"{each.title}\n{fenced(clip(each.detail, room))}" if each.kind in MENDABLE else each.title
        for each in doubts
    )


def listed(doubts: Sequence[Doubt]) -> str:
    return f"{count(len(doubts), 'doubt')}: {'; '.join(each.title for each in doubts)}"


def _weigh(tx: Transaction, card: str) -> bool:
    """Set the outcome, and what the card's face shows. True if doubts hold back its success."""
    found, result, doubts = tx.card(card), current_round(tx, card), doubts_of(tx, card)
    waiting, outcome = sum(each.is_open for each in doubts), found.outcome
    if doubts or found.progress.get("doubts"):
        passed = result is not None and result.passed and not (waiting or result.aim)
        if outcome in SUCCEEDED:
            outcome = Outcome.PASSED if passed else Outcome.FINISHED
    shown = {
        "proof": result.proof if result and outcome is Outcome.PASSED else None,
        "doubts": waiting,
        "warnings": sum(each.warning and not each.accepted_by for each in doubts),
        "accepted_by": ", ".join(sorted({each.accepted_by for each in doubts} - {""})),
    }
    rest = {name: value for name, value in found.progress.items() if name not in shown}
    tx.update(card, outcome=outcome, progress=rest | {k: v for k, v in shown.items() if v})
    return bool(waiting) and outcome in SUCCEEDED
