"""A card's rounds, taken milestone by milestone."""

from collections.abc import Sequence
from itertools import groupby

from handrail.core.base.record import record
from handrail.core.board.evidence import GridRow, grid
from handrail.core.jobs.build.milestones import Milestone
from handrail.core.journal.records import WHOLE_PRODUCT, Round


@record
class Stage:
    """Rounds in a row that worked on one milestone. One that is done again has several."""

    milestone: int | None  # its number in the spec as it is now; None if it has been dropped
    name: str
    rounds: Sequence[Round]
    checks: Sequence[GridRow]  # those that are new or were red in it; any still red come first
    settled: Sequence[GridRow]  # those from before it that held throughout


def stages(rounds: Sequence[Round], milestones: Sequence[Milestone]) -> list[Stage]:
    found, known = [], set[str]()
    for (number, name), group in groupby(rounds, lambda each: _place(each, milestones)):
        own = list(group)
        rows = grid(own)
        settled = {each.id for each in rows if each.id in known and _never_red(each)}
        shown = sorted((each for each in rows if each.id not in settled), key=_ends_well)
        found.append(Stage(number, name, own, shown, [each for each in rows if each.id in settled]))
        known |= {each.id for each in rows}
    return found


def milestone_name(milestone: Milestone) -> str:
    return f"Milestone {milestone.number}{milestone.title and f': {milestone.title}'}"


def _place(result: Round, milestones: Sequence[Milestone]) -> tuple[int | None, str]:
    """An edit of the spec can renumber milestones, so a round is known by its features."""
    if result.milestone == WHOLE_PRODUCT:
        return WHOLE_PRODUCT, "The whole product"
    for each in milestones:
        shared = any(feature.digest in result.aim for feature in each.features)
        if shared or (not result.aim and each.number == result.milestone):
            return each.number, milestone_name(each)
    return None, f"Milestone {result.milestone} of an earlier spec"


def _never_red(row: GridRow) -> bool:
    return all(each.passed for each in row.results if each)


def _ends_well(row: GridRow) -> bool:
    last = row.results[-1]
    return last is None or last.holds
