"""The one rule for whether work passes: a task's, a build's, and either's when it is merged."""

from collections.abc import Sequence
from dataclasses import replace

from handrail.core.base.text import count
from handrail.core.board.evidence import all_hold, proves, score_text, tally
from handrail.core.journal.records import Doubt, ProofLevel, Round

NOTHING_CHANGED = "it changed no file"


def decide(
    result: Round, *, faults: Sequence[str] = (), changed: bool = True, must_prove: bool = False
) -> Round:
    """Give its verdict to a round that has its checks, its doubts and what it is proved by.

    Any of `faults` fails it. With `must_prove`, to have broken nothing is not enough. A round with
    `passed` and an open doubt is one that would pass: see `board.doubts.has_passed`.
    """
    checks = result.checks
    if faults or not all_hold(checks):
        why = [*[tally(checks)] * (not proves(checks)), *faults]
        return replace(result, passed=False, unchecked=False, proof=None, reason="; ".join(why))
    if lack := _lack(result, changed, must_prove):
        reason = f"{lack}{_doubted(result.doubts)}"
        return replace(result, passed=False, unchecked=True, proof=None, reason=reason)
    score = "" if result.score is None else f"; score {score_text(result.score)}"
    return replace(
        result,
        passed=True,
        unchecked=False,
        proof=ProofLevel.PROVEN if result.proved_by else ProofLevel.UNBROKEN,
        reason=f"{tally(checks, result.proved_by)}{score}{_doubted(result.doubts)}",
    )


def _lack(result: Round, changed: bool, must_prove: bool) -> str:
    """What keeps work that has no fault from passing."""
    if not proves(result.checks):
        return tally(result.checks)
    if not changed:
        return NOTHING_CHANGED
    return (
        f"{tally(result.checks)}, so none proves it" if must_prove and not result.proved_by else ""
    )


def _doubted(doubts: Sequence[Doubt]) -> str:
    left = sum(not each.accepted_by for each in doubts)
    return f"; {count(left, 'doubt')}" if left else ""
