"""What nobody tested: the gaps in a card's evidence, from what is stored about it."""

from collections.abc import Collection, Iterator, Sequence

from handrail.core.base.record import record
from handrail.core.board.evidence import NAMED, RESTORED_ROUND
from handrail.core.jobs.build.features import named
from handrail.core.journal.events import CallEnded, Prompted, RoundEnded
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    WHOLE_PRODUCT,
    Card,
    CheckResult,
    Feature,
    FeatureState,
    ProofLevel,
    Round,
)
from handrail.core.journal.state import UNJUDGED

BROWSER = "browser_test"


@record
class Trial:
    """What was done to a card's work."""

    kind: str
    result: Round | None
    features: Sequence[Feature] = ()  # the numbered ones
    milestones: int = 1
    tools: Collection[str] = ()  # that the round's evaluator called
    has_pages: bool = False  # for a browser to open
    unjudged: bool = False  # a builder has worked since the round


def gaps(trial: Trial) -> list[str]:
    if trial.kind not in ("build", "task", "package"):
        return []
    if (result := trial.result) is None:
        return ["No round has ended, so nothing has been checked."]
    found = [f"The work since round {result.number} has not been checked."] * trial.unjudged
    found += _of_checks(result)
    if trial.kind == "build":
        found += [*_of_features(trial.features), *_of_the_evaluator(trial, result)]
    return found


def evaluator_tools(journal: Reader, card: Card, result: Round) -> set[str]:
    """The tools that were called in evaluating a round, by every agent that took a turn at it."""
    ends = {each.fact.number: each.id for each in journal.events(card.id, kinds=[RoundEnded])}
    after, before = ends.get(result.number - 1, 0), ends.get(result.number)
    begun = journal.events(card.id, kinds=[Prompted], after=after, before=before)
    return {
        call.fact.name
        for agent in {each.agent for each in begun if each.fact.role == "evaluator"}
        for call in journal.events(card.id, kinds=[CallEnded], agent=agent)
    }


def has_unjudged_work(journal: Reader, card: Card) -> bool:
    return bool(journal.state(card.id, UNJUDGED)) and not journal.state(card.id, RESTORED_ROUND)


def names(checks: Sequence[CheckResult], most: int = NAMED) -> str:
    more = f", and {len(checks) - most:,} more" if len(checks) > most else ""
    return "; ".join(each.name for each in checks[:most]) + more


def _of_checks(result: Round) -> Iterator[str]:
    if not result.checks:
        yield "It has no checks, so no script has tried it."
    if skipped := [each for each in result.checks if each.skipped and not each.waived]:
        yield f"Could not run here: {names(skipped)}."
    if waived := [each for each in result.checks if each.waived]:
        yield f"Waived: {names(waived)}."
    if result.proof == ProofLevel.UNBROKEN:
        yield "No check went from red to green, so none shows that the change does what was asked."


def _of_features(features: Sequence[Feature]) -> Iterator[str]:
    if unproven := [each for each in features if each.state == FeatureState.OPEN]:
        yield f"Neither checked nor judged: {named(unproven)}."
    if judged := [each for each in features if each.state == FeatureState.JUDGED]:
        yield f"On the evaluator's word alone, with no check: {named(judged)}."
    proven = (each for each in features if each.state == FeatureState.PROVEN)
    if unspoken := [each for each in proven if each.checks and each.works is None]:
        yield f"Checked, but the evaluator never said whether they work: {named(unspoken)}."


def _of_the_evaluator(trial: Trial, result: Round) -> Iterator[str]:
    if not {BROWSER, "run_bash"} & {*trial.tools}:
        yield f"The evaluator of round {result.number} never ran the product."
    elif trial.has_pages and BROWSER not in trial.tools:
        yield f"The evaluator of round {result.number} never opened the product in a browser."
    if trial.milestones > 1 and result.milestone != WHOLE_PRODUCT:
        yield "The whole product has not been evaluated against the whole spec."
    if not trial.features:
        yield "The spec numbers no features, so nothing shows that the checks cover all of it."
