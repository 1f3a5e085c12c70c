"""What a check is, which ones a card must hold, and how their results read."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256

from handrail.core.errors import Refused
from handrail.core.journal.events import Kind
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, CheckResult, Document, Json, Round
from handrail.core.journal.transaction import Transaction
from handrail.core.markdown import fenced
from handrail.core.record import record
from handrail.core.text import clip, count

OUTPUT_LIMIT = 6_000

# Stored rounds and their events are recognised by these words, so they must not change.
_NO_CHECK = "no check proves it"


@record
class Check:
    name: str
    script: str
    kind: str = "shell"  # or browser
    origin: str = "contract"  # as in CheckResult

    @property
    def id(self) -> str:
        """Its text identifies it, so a weaker script under the same name is another check."""
        text = "\n".join(line.rstrip() for line in self.script.strip().splitlines())
        return sha256(f"{self.kind}\n{text}".encode(errors="replace")).hexdigest()[:12]


@record
class GridRow:
    """One check across rounds. It is None in a round that did not have it."""

    id: str
    name: str
    results: list[CheckResult | None]


def known_checks(journal: Reader, card: str) -> dict[str, Check]:
    """Every check that the card has run, by id."""
    states = journal.states(card).items()
    checks = (Check(**value) for key, value in states if key.startswith("check/"))
    return {each.id: each for each in checks}


def register(tx: Transaction, card: str, check: Check) -> None:
    tx.set_state(card, f"check/{check.id}", asdict(check))


def grid(rounds: Sequence[Round]) -> list[GridRow]:
    by_id = [{each.id: each for each in result.checks} for result in rounds]
    names = {key: each.name for checks in by_id for key, each in checks.items()}
    return [GridRow(key, name, [each.get(key) for each in by_id]) for key, name in names.items()]


def versions_at(journal: Reader, card: str, name: str, number: int) -> list[Document]:
    """The versions of a document up to a round's verdict."""
    verdicts = journal.events(card, kinds=[Kind.ROUND])
    end = max(each.id for each in verdicts if each.data["number"] == number)
    return [each for each in journal.versions(card, name) if each.event < end]


async def round_diff(journal: Reader, card: Card, result: Round) -> str:
    """What a round changed. Empty for a card with no tree."""
    from handrail.core.git.diff import diff
    from handrail.core.git.place import place_of

    place = place_of(journal, card) if result.commit else None
    return await diff(place.home, result.start or card.base, result.commit) if place else ""


def line_of_rounds(journal: Reader, card: str, until: int | None = None) -> list[Round]:
    """The rounds that led to one, or to the present work, without those that a rewind left."""
    rounds, follows = journal.rounds(card), journal.state(card, "follows", {})
    number = until or len(rounds) + 1
    line = rounds[number - 1 : number]
    while number := follows.get(str(number), number - 1):
        line.insert(0, rounds[number - 1])
    return line


def current_round(journal: Reader, card: str) -> Round | None:
    """The round whose work is in the card's tree."""
    rounds, restored = journal.rounds(card), journal.state(card, "restored_round")
    return next((each for each in reversed(rounds) if restored in (None, each.number)), None)


def standing_checks(journal: Reader, card: str) -> list[Check]:
    """What the card's work has to keep holding: the checks of its current round, less waivers."""
    result, waived = current_round(journal, card), waivers(journal, card)
    results, known = result.checks if result else (), known_checks(journal, card)
    return [known[each.id] for each in results if each.id not in waived]


def waivers(journal: Reader, card: str) -> dict[str, str]:
    """Who waived each check, by its id."""
    return dict(journal.state(card, "waivers", {}))


def waive(tx: Transaction, actor: str, card: str, name: str) -> Card:
    """Stop a check from counting. Verdicts that were given stay as they are."""
    checks = [*known_checks(tx, card).values()]
    named = [each for each in checks if name.casefold() in (each.id, each.name.casefold())]
    if len(named) != 1:
        listed = "; ".join(f"{each.id} ({each.name})" for each in named or checks) or "none yet"
        raise Refused(f"{name!r} does not name one check of {tx.card(card).id}. It has: {listed}.")
    tx.set_state(card, "waivers", waivers(tx, card) | {named[0].id: actor})
    tx.log_command("waive", card, actor, f"check waived by {actor}: {named[0].name}")
    tx.update(card)
    return tx.card(card)


def all_hold(results: Sequence[CheckResult]) -> bool:
    return all(each.passed or each.waived for each in results)


def proves(results: Sequence[CheckResult]) -> bool:
    """Whether there is a check that counts, and every such check holds."""
    return all_hold(results) and not all(each.waived for each in results)


def held(result: Round) -> int:
    return sum(check.passed and not check.waived for check in result.checks)


def is_unchecked(result: Round) -> bool:
    """Whether a task's round lacks nothing but a check, which is no failure."""
    return result.reason == _NO_CHECK


def logged_unchecked(data: Json) -> bool:
    """The same, from the data of the round's event."""
    return str(data.get("text")).partition(": ")[2] == _NO_CHECK


def tally(results: Sequence[CheckResult]) -> str:
    """A round's checks in a few words."""
    counted = [each for each in results if not each.waived]
    if not counted:
        return _NO_CHECK
    total = count(len(counted), "check")
    if failing := [each for each in counted if not each.passed]:
        broke = sum(each.regression for each in failing)
        regressions = f" ({count(broke, 'regression')})" if broke else ""
        return f"{len(failing)} of {total} did not hold{regressions}"
    before = [each.before for each in counted if each.before is not None]
    return f"{total} held, {before.count(False)} from red to green" if before else f"{total} held"


def score_text(score: float) -> str:
    """`8.0`, `7.5`, `6.96`. Never rounded up, so it shows no threshold that it does not reach."""
    return f"{math.floor(round(score * 100, 6)) / 100:.2f}".removesuffix("0")


def standing_of(result: CheckResult) -> str:
    """A result in a few words."""
    if result.waived:
        return "waived"
    if result.passed:
        if result.before is None or result.origin == "earlier":
            return "holds"
        return "holds, as it did before" if result.before else "holds, red to green"
    if result.skipped:
        return "could not run"
    return "flaky" if result.flaky else "regression" if result.regression else "fails"


def logged(result: CheckResult) -> Json:
    """The data of a check's event."""
    return {
        "text": f"{result.name}: {standing_of(result)}",
        "output": "" if result.passed else result.output,
        "name": result.name,
        "passed": result.passed,
        "aside": result.waived or result.skipped,
    }


def describe_failures(results: Sequence[CheckResult]) -> str:
    """The checks that did not hold, with their output, for an agent to read."""
    failed = [each for each in results if not (each.passed or each.waived)]
    room = max(400, OUTPUT_LIMIT // max(1, len(failed)))
    return "\n\n".join(
        f"{each.name} ({standing_of(each)})\n{fenced(clip(each.output, room))}" for each in failed
    )
