"""What a check is, which ones a card must hold, and how their results read."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256

from handrail.core.base.errors import Refused
from handrail.core.base.markdown import fenced
from handrail.core.base.record import Json, record
from handrail.core.base.text import clip, count
from handrail.core.journal.events import Checked, RoundEnded
from handrail.core.journal.reader import Reader, read_round
from handrail.core.journal.records import Card, CheckResult, Document, Round
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction

OUTPUT_LIMIT = 6_000
NAMED = 5
MOST_DESCRIBED = 15

FOLLOWS = Key[dict[str, int]]("follows", {})  # the round that one goes on from, after a rewind
RESTORED_ROUND = Key[int | None]("restored_round", None)
FORKED_FROM = Key[Json | None]("forked_from", None)  # the round, as it was stored
_CHECKS = Key[Json]("check/", {})  # by id
WAIVERS = Key[dict[str, str]]("waivers", {})
_SEALED = "It is sealed, so its text and output are not shown. Look for what the others miss."


@record
class Check:
    name: str
    script: str
    kind: str = "shell"  # or browser
    origin: str = "contract"  # as in CheckResult
    sealed: bool = False  # those who do the work learn only its name
    strict: bool = False  # any line that fails fails it, and not just the last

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
    checks = (Check(**stored) for stored in journal.states(card, _CHECKS).values())
    return {each.id: each for each in checks}


def register(tx: Transaction, card: str, check: Check) -> None:
    tx.set_state(card, _CHECKS.of(check.id), asdict(check))


def grid(rounds: Sequence[Round]) -> list[GridRow]:
    by_id = [{each.id: each for each in result.checks} for result in rounds]
    names = {key: each.name for checks in by_id for key, each in checks.items()}
    return [GridRow(key, name, [each.get(key) for each in by_id]) for key, name in names.items()]


def versions_at(journal: Reader, card: str, name: str, number: int) -> list[Document]:
    """The versions of a document up to a round's verdict."""
    verdicts = journal.events(card, kinds=[RoundEnded])
    end = max(each.id for each in verdicts if each.fact.number == number)
    return [each for each in journal.versions(card, name) if each.event < end]


def line_of_rounds(journal: Reader, card: str, until: int | None = None) -> list[Round]:
    """The rounds that led to one, or to the present work, without those that a rewind left."""
    rounds, follows = journal.rounds(card), journal.state(card, FOLLOWS)
    number = until or len(rounds) + 1
    line = rounds[number - 1 : number]
    while number := follows.get(str(number), number - 1):
        line.insert(0, rounds[number - 1])
    return line


def current_round(journal: Reader, card: str) -> Round | None:
    """The round whose work is in the card's tree."""
    rounds, restored = journal.rounds(card), journal.state(card, RESTORED_ROUND)
    return next((each for each in reversed(rounds) if restored in (None, each.number)), None)


def last_round(journal: Reader, card: str) -> Round | None:
    """The round that the work goes on from: the current one, or the one that it was forked from."""
    return current_round(journal, card) or forked_round(journal, card)


def forked_round(journal: Reader, card: str) -> Round | None:
    forked = journal.state(card, FORKED_FROM)
    return read_round(forked) if forked else None


def binding_checks(journal: Reader, card: str) -> list[Check]:
    """What the card's work has to keep holding: the checks of its current round, less waivers."""
    result, waived = current_round(journal, card), waivers(journal, card)
    results, known = result.checks if result else (), known_checks(journal, card)
    return [known[each.id] for each in results if each.id not in waived and not each.deferred]


def waivers(journal: Reader, card: str) -> dict[str, str]:
    """Who waived each check, by its id."""
    return journal.state(card, WAIVERS)


def waive(tx: Transaction, actor: str, card: str, name: str) -> Card:
    """Stop a check from counting. Verdicts that were given stay as they are."""
    checks = [*known_checks(tx, card).values()]
    named = [each for each in checks if name.casefold() in (each.id, each.name.casefold())]
    if len(named) != 1:
        listed = "; ".join(f"{each.id} ({each.name})" for each in named or checks) or "none yet"
        raise Refused(f"{name!r} does not name one check of {tx.card(card).id}. It has: {listed}.")
    tx.set_state(card, WAIVERS, waivers(tx, card) | {named[0].id: actor})
    tx.log_command("waive", card, actor, f"check waived by {actor}: {named[0].name}")
    tx.update(card)
    return tx.card(card)


def all_hold(results: Sequence[CheckResult]) -> bool:
    return all(each.holds for each in results)


def proves(results: Sequence[CheckResult]) -> bool:
    """Whether there is a check that counts, and every such check holds."""
    return all_hold(results) and not all(each.waived or each.deferred for each in results)


def held(result: Round) -> int:
    return sum(check.passed and not check.waived for check in result.checks)


def is_unchecked(result: Round) -> bool:
    """Whether a task's round lacks nothing but a check, which is no failure."""
    return result.unchecked


def logged_unchecked(data: Json) -> bool:
    """The same, from the data of the round's event."""
    return bool(data.get("unchecked"))


def tally(results: Sequence[CheckResult], proved_by: Sequence[str] = ()) -> str:
    """A round's checks in a few words. A check that held before too can prove by a new test."""
    if later := sum(each.deferred for each in results):
        due = [each for each in results if not each.deferred]
        return f"{tally(due, proved_by)}, {later} left for later"
    counted = [each for each in results if not each.waived]
    if not counted:
        return "no check proves it"
    total = count(len(counted), "check")
    if failing := [each for each in counted if not each.holds]:
        broke = sum(each.regression for each in failing)
        regressions = f" ({count(broke, 'regression')})" if broke else ""
        return f"{len(failing)} of {total} did not hold{regressions}"
    if unsure := sum(each.excused or each.doubted for each in counted):
        return f"{total} ran, {unsure} in question"
    before = [each.before for each in counted if each.before is not None]
    went = before.count(False) or ("with tests" if proved_by else 0)
    return f"{total} held, {went} from red to green" if before else f"{total} held"


def grounds(result: Round) -> str:
    """What a passed round rests on, in a sentence or two."""
    ran = [each for each in result.checks if not (each.waived or each.deferred)]
    if names := result.proved_by:
        more = f" and {len(names) - NAMED:,} more" if len(names) > NAMED else ""
        said = f"From red to green: {', '.join(names[:NAMED])}{more}."
    else:
        tests = sum(each.tests or 0 for each in ran)
        what = count(tests, "test") if tests else count(len(ran), "check")
        said = f"Nothing went from red to green; {what} held."
    # A contract's check is one assertion, so its exit code is all that there is to know.
    suites = [each for each in ran if each.origin not in ("contract", "earlier")]
    if blind := [each.name for each in suites if each.tests is None]:
        whose = "" if len(blind) == len(ran) else f" of {', '.join(blind[:NAMED])}"
        said += f" Only the exit code{whose} is known."
    return said


def score_text(score: float) -> str:
    """`8.0`, `7.5`, `6.96`. Never rounded up, so it shows no threshold that it does not reach."""
    return f"{math.floor(round(score * 100, 6)) / 100:.2f}".removesuffix("0")


def result_label(result: CheckResult) -> str:
    """A result in a few words."""
    if result.waived:
        return "waived"
    if result.deferred:
        return "fails, left for later"
    if result.doubted:
        return "holds, in doubt"
    if result.excused and not result.flaky:
        return "fails, as it did before"
    if result.passed:
        if result.before is None or result.origin == "earlier":
            return "holds"
        return "holds, as it did before" if result.before else "holds, red to green"
    if result.skipped:
        return "could not run"
    return "flaky" if result.flaky else "regression" if result.regression else "fails"


def checked(result: CheckResult) -> Checked:
    return Checked(
        text=f"{result.name}: {result_label(result)}",
        output="" if result.passed else result.output,
        name=result.name,
        passed=result.passed,
        waived=result.waived,
        skipped=result.skipped,
    )


def logged(result: CheckResult) -> Json:
    return vars(checked(result))


def describe_failures(results: Sequence[CheckResult]) -> str:
    """The checks that did not hold, with their output, for an agent to read."""
    failed = [each for each in results if not each.holds]
    failed, rest = failed[:MOST_DESCRIBED], failed[MOST_DESCRIBED:]
    room = max(400, OUTPUT_LIMIT // max(1, len(failed)))
    described = [
        f"{each.name} ({result_label(each)})\n"
        + (_SEALED if each.sealed else fenced(clip(each.output, room)))
        for each in failed
    ]
    if rest:
        names = clip("; ".join(each.name for each in rest), 1_000)
        described.append(f"And {len(rest)} more: {names}")
    return "\n\n".join(described)
