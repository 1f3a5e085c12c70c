"""Decisions about rounds: whether one passes, which is best, and where the scores are going."""

from collections.abc import Sequence

from handrail.core.evidence import held, proves, score_text, tally
from handrail.core.jobs.build.rubric import Rubric, under_floor
from handrail.core.journal.records import CheckResult, Round

# Two readings of the same work by one evaluator differ by about this much.
NOISE = 0.3


def judge(
    checks: Sequence[CheckResult],
    score: float | None,
    criteria: dict[str, float],
    rubric: Rubric,
    threshold: float,
    obstacle: str = "",
) -> tuple[bool, str]:
    """Whether a round passes, and why or why not. An `obstacle` stops it whatever else holds."""
    faults = [*filter(None, [obstacle]), *shortfalls(score, criteria, rubric, threshold)]
    if not proves(checks):
        faults.insert(0, tally(checks))
    if faults or score is None:
        return False, f"not passed: {'; '.join(faults)}"
    return True, f"passed: {tally(checks)}; score {score_text(score)}"


def shortfalls(
    score: float | None, criteria: dict[str, float], rubric: Rubric, threshold: float
) -> list[str]:
    """What is wrong with the scores alone."""
    if score is None:
        return ["the evaluator gave no score"]
    low = [f"the score of {score_text(score)} is under {threshold:g}"] if score < threshold else []
    return low + [
        f"{name} does not reach its floor of {rubric[name].floor:g}"
        for name in under_floor(criteria, rubric)
    ]


def best(rounds: Sequence[Round]) -> Round:
    """Most checks held, then the highest score, then the latest."""
    return max(
        rounds, key=lambda each: (held(each), -1 if each.score is None else each.score, each.number)
    )


def trend(rounds: Sequence[Round]) -> str | None:
    scores = [each.score for each in rounds if each.score is not None]
    if len(scores) < 2:
        return None
    change = round(scores[-1] - scores[-2], 6)
    return "improving" if change >= NOISE else "declining" if change <= -NOISE else "stagnant"


def plateau(rounds: Sequence[Round]) -> bool:
    """A round made no progress, the next was a PIVOT, and that made none either."""
    if len(rounds) < 3 or rounds[-1].strategy != "PIVOT":
        return False
    earlier, recent = rounds[:-2], rounds[-2:]
    if any(each.score is None for each in recent):
        return False
    most, highest = max(map(held, earlier)), max(each.score or 0 for each in earlier)
    return all(
        held(each) <= most and round((each.score or 0) - highest, 6) < NOISE for each in recent
    )


def history(rounds: Sequence[Round]) -> str:
    """The score history as a builder reads it."""
    lines = [
        f"Round {each.number}{each.strategy and f' ({each.strategy})'}: "
        f"{'no score' if each.score is None else f'{score_text(each.score)}/10'}, {each.reason}"
        for each in rounds
    ]
    if direction := trend(rounds):
        lines.append(f"Trend: {direction}")
    return "\n".join(lines)
