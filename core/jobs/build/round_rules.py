"""Decisions about rounds: whether one passes, which is best, and where the scores are going."""

from collections.abc import Sequence
from dataclasses import replace

from handrail.core.base.text import count
from handrail.core.board.evidence import held, score_text
from handrail.core.jobs.build.goal import Goal, is_through
from handrail.core.jobs.build.rubric import Rubric, under_floor
from handrail.core.journal.records import CheckResult, Round
from handrail.core.proof.examination import mendable
from handrail.core.proof.verdict import decide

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
    result = worded(decide(Round(0, "", False, score, tuple(checks)), faults=faults))
    return result.passed, result.reason


def worded(result: Round) -> Round:
    """With the verdict at the head of its reason."""
    word = "held" if any(each.is_open for each in result.doubts) else "passed"
    return replace(result, reason=f"{word if result.passed else 'not passed'}: {result.reason}")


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


def counted(tries: Sequence[Round]) -> int:
    """Towards the round limit."""
    return sum(each.built for each in tries)


def why_to_stop(tries: Sequence[Round], limit: int) -> str:
    """Why a goal that these rounds have not reached gets no further one."""
    if is_through(tries[-1]):
        return ""
    if counted(tries) >= limit:
        return f"No pass in {count(counted(tries), 'round')}."
    return "Stopped early: the scores stalled, and a PIVOT did not move them." * plateau(tries)


def owes_an_answer(played: Sequence[Round], limit: int) -> bool:
    """For each goal, a builder gets one chance to answer doubts that no earlier one has seen."""
    if not (played and played[-1].passed):
        return False
    tries = Goal(played[-1].milestone, played[-1].aim).tries(played)
    seen = {d.subjects for each in played[: -len(tries)] for d in mendable(each)}
    doubted = [r for r in tries if r.passed and any(d.subjects not in seen for d in mendable(r))]
    return doubted == tries[-1:] and counted(tries) < limit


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
