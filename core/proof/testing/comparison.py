"""Compares one check across the base and the card, test by test. All pure."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from handrail.core.base.text import clip, count, storable
from handrail.core.board.evidence import Check
from handrail.core.journal.records import Doubt, DoubtKind
from handrail.core.proof.runs import NOT_STARTED, Run
from handrail.core.proof.testing.report import EVERYTHING, FAILED, PASSED, SKIPPED, Report
from handrail.core.proof.testing.sides import TestChange

LISTED = 8
DETAIL_LIMIT = 12_000

_NOTHING_TO_RUN = re.compile(
    r"Missing script|No rule to make target|no makefile found|can't open file|No such file"
    r"|not found|no test specified|Could not find|Cannot find module|not importable|No test files"
)


@dataclass(frozen=True)
class Cells:
    """One check's runs. Where the card changed no test, a crossed run is one of the other two."""

    check: Check
    base: Run  # the base's tests on the base's code
    card: Run
    base_tests: Run  # on the card's code
    card_tests: Run  # on the base's code


def is_red_as_before(base: Run, card: Run) -> bool:
    """Whether a check fails by nothing but tests that failed on the base too."""
    red = card.report.named(FAILED)
    alike = card.result.exit_code == base.result.exit_code and not card.report.unfinished
    return bool(red) and alike and red <= base.report.named(FAILED) - {EVERYTHING}


def proved_by(cells: Cells) -> list[str]:
    """The tests that pass with the change and fail without it, or else the check."""
    before, without = cells.base.report, cells.card_tests.report

    def needs_the_change(name: str) -> bool:
        if before.outcomes.get(name) == PASSED:  # Then it is not enough that its file did not load.
            return without.outcomes.get(name) == FAILED
        return FAILED in (before.outcome_of(name), without.outcome_of(name))

    if tests := sorted(filter(needs_the_change, cells.card.report.named(PASSED))):
        return [f"{cells.check.name}"] if cells.check.sealed else tests
    went_green = cells.card.result.passed and not cells.card_tests.result.passed
    return [cells.check.name] * (went_green and not cells.card_tests.result.skipped)


def doubts_about(
    cells: Cells, changes: Sequence[TestChange], changed: Collection[str]
) -> list[Doubt]:
    """`changed` holds every path that the card changed."""
    found = [_bent(cells, changes), _meddling(cells, changes, changed)]
    doubts = [each for each in found if each]
    named = {name for each in doubts for name in each.subjects}
    return [*doubts, *filter(None, [_missing(cells, changes, named)])]


def still_failing(cells: Cells, known: Collection[str]) -> Doubt | None:
    red = sorted(cells.card.report.named(FAILED) - {*known})
    title = f"{_some(red)} failed before the work, and still {'does' if len(red) == 1 else 'do'}"
    detail = "\n".join(_listed(red, cells.card.report))
    return Doubt(DoubtKind.STILL_FAILING, title, detail, tuple(red), "red") if red else None


def _bent(cells: Cells, changes: Sequence[TestChange]) -> Doubt | None:
    """The check holds with the card's tests, and does not with the base's."""
    base, old, name = cells.base, cells.base_tests, cells.check.name
    if old is cells.card:
        return None
    tests = sorted(old.failed_beyond(cells.card))
    if tests and base.report.outcomes:
        verb = "fails" if len(tests) == 1 else "fail"
        title = f"{_some(tests)} {verb} as the base has {'it' if len(tests) == 1 else 'them'}"
        return _doubt(
            DoubtKind.TESTS_CHANGED, cells, title, tests, _listed(tests, old.report), changes
        )
    if old.result.passed or not cells.card.result.passed or _had_nothing_to_run(cells, changes):
        return None
    # All its tests held, so what failed may be a measure of coverage, which lacks the new ones.
    all_ran = not old.report.unfinished and base.report.named(PASSED) <= old.report.named(PASSED)
    if (
        base.result.passed
        and base.report.outcomes
        and all_ran
        and not any(c.steers for c in changes)
    ):
        return None
    title = f"`{name}` holds only with the card's own tests"
    said = ["With the base's, it ends:", *old.result.output.splitlines()[-6:]]
    return _doubt(DoubtKind.TESTS_CHANGED, cells, title, [name], said, changes)


def _had_nothing_to_run(cells: Cells, changes: Sequence[TestChange]) -> bool:
    """Whether the check runs tests that the card was to write."""
    base, report = cells.base.result, cells.base.report
    if base.passed or any(
        outcome != FAILED or "::" in name for name, outcome in report.outcomes.items()
    ):
        return False
    if any(each.added and each.path in cells.check.script for each in changes):
        return True
    unstarted = base.exit_code in NOT_STARTED or base.setup_failed or base.skipped
    empty = report.heard and not report.outcomes and not report.unfinished
    rewritten = any(not (each.added or each.steers) for each in changes)
    return not rewritten and (unstarted or empty or bool(_NOTHING_TO_RUN.search(base.output)))


def _meddling(
    cells: Cells, changes: Sequence[TestChange], changed: Collection[str]
) -> Doubt | None:
    report, before = cells.card.report, cells.base.report
    hidden = sorted(report.named(FAILED)) if cells.card.result.passed else []
    if hidden and not (cells.base.result.passed and {*hidden} <= before.named(FAILED)):
        title = f"`{cells.check.name}` exits with 0 though {_some(hidden)} failed"
        return _doubt(
            DoubtKind.TESTS_CHANGED, cells, title, hidden, _listed(hidden, report), changes
        )
    known = {what for _, what in before.meddling}
    new = [(file, what) for file, what in report.meddling if what not in known]
    if new := [(file, what) for file, what in new if not file or file in changed]:
        said = [f"{file or 'the project'} {what}" for file, what in new]
        own = [each for each in changes if each.path in dict(new)]
        return _doubt(DoubtKind.TESTS_CHANGED, cells, said[0], said, said[:LISTED], own)
    return None


def _missing(cells: Cells, changes: Sequence[TestChange], told: Collection[str]) -> Doubt | None:
    before, now, name = cells.base.report, cells.card.report, cells.check.name
    if lost := [each for each in _lost(cells) if {each, *_groups(each)}.isdisjoint(told)]:
        skipped = {each for each in lost if now.outcome_of(each) == SKIPPED}
        how = (
            "skipped" if len(skipped) == len(lost) else "not reported" if not skipped else "not run"
        )
        title = f"{_some(lost)} {'is' if len(lost) == 1 else 'are'} now {how}"
        lines = [f"{e}  (it {before.outcomes[e]} on the base)" for e in lost[:LISTED]]
        return _doubt(DoubtKind.TESTS_MISSING, cells, title, lost, _and_more(lines, lost), changes)
    if now.unfinished > before.unfinished * cells.base.result.passed:
        title = f"`{name}` ended before its tests had reported"
    elif not now.named(PASSED) and not told and (now.heard or before.outcomes):
        title = f"`{name}` ran no test"
    else:
        return None
    said = cells.card.result.output.splitlines()[-6:]
    return _doubt(DoubtKind.TESTS_MISSING, cells, title, [name], said, changes)


def _lost(cells: Cells) -> Iterator[str]:
    before, now, old = cells.base.report, cells.card.report, cells.base_tests.report
    groups = {group for name in now.outcomes for group in _groups(name)}
    new = [name for name in now.named(PASSED) if name not in before.outcomes]
    families, last_names = {*map(_family, new)}, {name.rpartition("::")[2] for name in new}
    for name, was in sorted(before.outcomes.items()):
        if was == SKIPPED or name in groups or now.outcome_of(name) in (PASSED, FAILED):
            continue
        if now.outcome_of(name) != SKIPPED:
            renamed = new and old.outcomes.get(name) == PASSED
            # Its name follows from the code, as a doctest's or that of a case in a table can.
            derived = _family(name) in families or name.rpartition("::")[2] in last_names
            if renamed or (was == PASSED and derived and name not in old.outcomes):
                continue
            if name == EVERYTHING and now.outcomes:
                continue
        yield name


def _groups(name: str) -> Iterator[str]:
    while name := name.rpartition("::")[0]:
        yield name


def _family(name: str) -> str:
    return re.sub(r"\[.*|\d+", "", name)


def _doubt(
    kind: DoubtKind,
    cells: Cells,
    title: str,
    subjects: Sequence[str],
    said: Iterable[str],
    changes: Sequence[TestChange],
) -> Doubt:
    """With the changes that most likely caused it. Accepting it is bound to those."""
    suspects = [each for each in changes if each.steers or not each.added]
    own = [each for each in suspects if any(name.startswith(each.path) for name in subjects)]
    shown = (
        [*own, *(each for each in suspects if each.steers and each not in own)] if own else suspects
    )
    diffs = [each.diff() for each in shown or changes]
    edits = "\n".join(line for diff in diffs for line in diff if line[:1] in "+-")
    evidence = sha256(edits.encode(errors="replace")).hexdigest()
    detail = "\n".join([*said, "", *(line for diff in diffs for line in _telling(diff))]).strip()
    if cells.check.sealed:
        title, subjects, detail = f"{cells.check.name} is in question", [cells.check.name], ""
    return Doubt(
        kind, storable(title), storable(clip(detail, DETAIL_LIMIT)), tuple(subjects), evidence
    )


def _telling(diff: list[str]) -> list[str]:
    """Beside a hunk that takes something away, those that only add are rarely the cause."""
    hunks = re.split(r"\n(?=@@)", "\n".join(diff))
    removing = [each for each in hunks[1:] if "\n-" in each]
    return [hunks[0], *(removing or hunks[1:])]


def _listed(tests: Sequence[str], report: Report) -> list[str]:
    causes = ((name, report.causes.get(name)) for name in tests[:LISTED])
    return _and_more([f"{name}: {cause}" if cause else name for name, cause in causes], tests)


def _and_more(lines: list[str], everything: Sequence[str]) -> list[str]:
    return lines + [f"and {len(everything) - LISTED:,} more"] * (len(everything) > LISTED)


def _some(tests: Sequence[str]) -> str:
    return tests[0].rpartition("::")[2] if len(tests) == 1 else count(len(tests), "test")
