"""A spec's milestones, and where each of a card's stands."""

from collections.abc import Sequence

from handrail.core.base.errors import Refused
from handrail.core.base.record import record
from handrail.core.board.evidence import last_round, line_of_rounds
from handrail.core.jobs.build.features import card_features, milestone_titles
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, Feature, Round


@record
class Milestone:
    number: int
    title: str
    features: tuple[Feature, ...]
    state: str = "open"  # or passed or failed
    round: int | None = None  # the one that passed it, unless the card was forked since


def card_milestones(journal: Reader, card: str) -> list[Milestone]:
    """One has failed if its rounds did not pass it, and the work has left it or has ended."""
    spec, features = journal.document(card, "spec"), card_features(journal, card)
    if not (spec and features):
        return []
    rounds, last = line_of_rounds(journal, card), last_round(journal, card)
    ended, found = journal.card(card).status in ENDED, []
    titles = milestone_titles(spec.text) or ("",)
    for number, title in enumerate(titles, 1):
        own = tuple(each for each in features if each.milestone == number)
        digests = {each.digest for each in own}
        tries = [each for each in rounds if len(titles) == 1 or digests & {*each.aim}]
        if last and (digests <= {*last.settled} if any(digests) else last.passed):
            found.append(
                Milestone(number, title, own, "passed", _passed_by(digests, rounds, tries))
            )
        else:
            failed = bool(tries) and (ended or tries[-1] is not rounds[-1])
            found.append(Milestone(number, title, own, "failed" if failed else "open"))
    return found


def _passed_by(digests: set[str], rounds: Sequence[Round], tries: Sequence[Round]) -> int | None:
    """The last round that worked on it, or else the one for the whole product that mended it."""
    closing = (each for each in rounds if not each.aim and digests <= {*each.settled})
    return next((each.number for each in (*tries[-1:], *closing) if each.passed), None)


def round_of_milestone(journal: Reader, card: str, number: int) -> int:
    passed = {each.number: each.round for each in card_milestones(journal, card) if each.round}
    if number not in passed:
        listed = ", ".join(f"m{each}" for each in passed) or "none"
        raise Refused(f"No round of {card} has passed milestone {number}. Passed: {listed}.")
    return passed[number]
