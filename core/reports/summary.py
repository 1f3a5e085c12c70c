"""What a person wants to know on coming back to a card. The report and the board both draw it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from shlex import quote

from handrail.core.base.record import record
from handrail.core.base.text import clip, count
from handrail.core.base.workspace import from_home
from handrail.core.board import evidence
from handrail.core.board.doubts import doubts_of
from handrail.core.jobs.build.features import card_features, numbered_features
from handrail.core.jobs.build.milestones import Milestone, card_milestones
from handrail.core.journal.events import CallEnded, Commented, DecidedAlone
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    Card,
    CheckResult,
    Doubt,
    Feature,
    FeatureState,
    Outcome,
    Round,
    Status,
)
from handrail.core.journal.state import MERGED, PLAN
from handrail.core.reports import notes, untested
from handrail.core.reports.remarks import Remark, Tone, verdict
from handrail.core.reports.stages import milestone_name

ASKED, VERDICT, SCREENSHOT, RUN, FEATURES, CHECKS, DOUBTS, DECIDED, UNTESTED = (
    "What was asked",
    "Verdict",
    "Latest screenshot",
    "How to run it",
    "Features",
    "Checks",
    "Doubts",
    "Decided alone",
    "What nobody tested",
)
NOTE_LIMIT = 3_000
LISTED_CHECKS, NAMED_CHECKS = 12, 2
WEB_CRITERION = "Design Quality"  # Only a web page is scored on it.
RECENT_CALLS = 100  # among which a card with no evaluator's picture may have one

MARKS: dict[str, tuple[Tone, str]] = {
    "passed": ("good", "✓"),
    FeatureState.PROVEN: ("good", "✓"),
    FeatureState.JUDGED: ("warn", "◆"),
    FeatureState.FAILED: ("bad", "✗"),
    FeatureState.OPEN: ("quiet", "○"),
}


@record
class FeatureRow:
    name: str
    state: Remark
    evidence: str


@record
class FeatureGroup:
    heading: Remark | None  # None where the build has one milestone
    rows: Sequence[FeatureRow]


@record
class Screenshot:
    path: Path
    caption: str


@record
class Step:
    command: str
    does: str


@record
class Choice:
    """What was settled with nobody there to ask."""

    text: str
    detail: str = ""


@record
class Summary:
    """Text that a model or a person wrote is as they wrote it: whoever draws it makes it safe."""

    result: Round | None  # the one whose work is in the card's tree
    asked: str
    asked_later: Sequence[str]
    verdict: Remark
    tally: Sequence[str]
    account: str  # Markdown
    grounds: str
    screenshot: Screenshot | None
    how_to_run: str  # Markdown, by the builder
    steps: Sequence[Step]
    features: Sequence[FeatureGroup]
    checks: Sequence[Remark]  # those that no feature's row speaks for
    doubts: Sequence[Doubt]
    still_wrong: str  # Markdown, by the builder
    decided: Sequence[Choice]
    untested: Sequence[str]


def summarise(journal: Reader, card: Card) -> Summary:
    result = evidence.current_round(journal, card.id)
    line = evidence.line_of_rounds(journal, card.id, result.number) if result else []
    if result and (waived := evidence.waivers(journal, card.id)):
        checks = (
            replace(each, waived=True) if each.id in waived else each for each in result.checks
        )
        result = replace(result, checks=tuple(checks))
    spec = journal.document(card.id, "spec")
    numbered = spec is not None and bool(numbered_features(spec.text))
    features = card_features(journal, card.id) if numbered else []
    milestones = card_milestones(journal, card.id) if numbered else []
    said = [each.notes for each in reversed(line) if each.notes]
    comments = journal.events(card.id, kinds=[Commented])
    proved = result and result.proof and card.outcome is Outcome.PASSED
    shot = next((each for each in _screenshots(journal, card, line) if each.path.is_file()), None)
    has_pages = shot is not None or _has_pages(journal, card, result)
    trial = untested.Trial(card.kind, result, features, len(milestones), has_pages=has_pages)
    if result and card.kind == "build":
        tools = untested.evaluator_tools(journal, card, result)
        trial = replace(trial, tools=tools, unjudged=untested.has_unjudged_work(journal, card))
    decided, plan = _decided(journal, card), journal.state(card.id, PLAN)
    planned = [f"The plan that was approved:\n{plan['text']}"] if plan else []
    return Summary(
        result=result,
        asked=card.body,
        asked_later=[*planned, *(each.fact.text for each in comments if each.agent is None)],
        verdict=verdict(card),
        tally=list(_tally(result, features, milestones, decided)),
        account=card.summary,
        grounds=evidence.grounds(result) if result and proved else "",
        screenshot=shot,
        how_to_run=clip(_how_to_run(said), NOTE_LIMIT),
        steps=list(_steps(journal, card, has_pages)),
        features=_groups(milestones, result or evidence.last_round(journal, card.id)),
        checks=_other_checks(result, features),
        doubts=doubts_of(journal, card.id),
        still_wrong=clip(notes.section(said[0], notes.STILL_WRONG), NOTE_LIMIT) if said else "",
        decided=decided,
        untested=untested.gaps(trial) if result or card.outcome else [],
    )


def check_remark(check: CheckResult) -> Remark:
    text = f"{check.name}: {evidence.result_label(check)}"
    if check.waived:
        return Remark(text, "quiet", "-")
    return Remark(text, "good", "✓") if check.passed else Remark(text, "bad", "✗")


def _tally(
    result: Round | None,
    features: Sequence[Feature],
    milestones: Sequence[Milestone],
    decided: Sequence[Choice],
) -> Iterator[str]:
    if features:
        states = Counter(each.state for each in features)
        proven = f"{states[FeatureState.PROVEN]} of {count(len(features), 'feature')} proven"
        rest = (f"{states[each]} {each}" for each in list(FeatureState)[1:] if states[each])
        yield ", ".join([proven, *rest])
    if len(milestones) > 1:
        passed = sum(each.state == "passed" for each in milestones)
        yield f"{passed} of {len(milestones)} milestones passed"
    if result and (counted := sum(not each.waived for each in result.checks)):
        yield f"{evidence.held(result)} of {count(counted, 'check')} held"
    if result and result.score is not None:
        yield f"score {evidence.score_text(result.score)}"
    if decided:
        yield f"{len(decided)} decided alone"


def _screenshots(journal: Reader, card: Card, line: Sequence[Round]) -> Iterator[Screenshot]:
    """The best first: the evaluator's show the product at work, and a failed check's may not."""
    folder = journal.workspace.files(card.id)
    for result in reversed(line):
        for name in reversed(result.screenshots):
            yield Screenshot(folder / name, f"Taken by the evaluator in round {result.number}.")
    for check in line[-1].checks if line else ():
        if check.screenshot:
            yield Screenshot(folder / check.screenshot, f"Where this check failed: {check.name}")
    for call in reversed(journal.events(card.id, kinds=[CallEnded], last=RECENT_CALLS)):
        for name in reversed(call.fact.images) if call.fact.name == untested.BROWSER else ():
            yield Screenshot(folder / name, "Taken by an agent during its work.")


def _how_to_run(said: Sequence[str]) -> str:
    """From the newest notes that say. Where none has the heading, the newest are given whole."""
    sections = (notes.section(each, notes.HOW_TO_RUN) for each in said)
    return next(filter(None, sections), said[0] if said else "")


def _steps(journal: Reader, card: Card, has_pages: bool) -> Iterator[Step]:
    if merged := journal.state(card.id, MERGED):
        yield Step(f"git show {merged['commit'][:12]}", f"it is merged into {merged['into']}")
    if not (card.workdir and card.workdir.is_dir() and (card.base or card.kind == "package")):
        return
    if has_pages:
        yield Step(f"handrail preview {card.id}", "serves it from the sandbox")
    if card.status is Status.REVIEW and card.branch:
        yield Step(f"handrail diff {card.id}", "shows what it changed")
    # Last, since handrail would not find this board from there.
    top, _, rest = from_home(card.workdir).partition("/")  # A quoted ~ would not be expanded.
    yield Step(f"cd {top}/{quote(rest)}", "its files")


def _has_pages(journal: Reader, card: Card, result: Round | None) -> bool:
    checks = evidence.known_checks(journal, card.id).values()
    scored = result is not None and WEB_CRITERION in result.scores
    return scored or any(each.kind == "browser" for each in checks)


def _groups(milestones: Sequence[Milestone], result: Round | None) -> list[FeatureGroup]:
    checks = {each.id: each for each in result.checks} if result else {}

    def heading(milestone: Milestone) -> Remark:
        state = f"passed in round {milestone.round}" if milestone.round else milestone.state
        name = milestone_name(milestone)
        return Remark(f"{name} · {state}", *MARKS[milestone.state])

    def row(feature: Feature) -> FeatureRow:
        own = [checks[key] for key in feature.checks if key in checks]
        state = Remark(str(feature.state), *MARKS[feature.state])
        return FeatureRow(f"F{feature.number}. {feature.title}", state, _evidence(feature, own))

    return [
        FeatureGroup(heading(each) if len(milestones) > 1 else None, [*map(row, each.features)])
        for each in milestones
    ]


def _evidence(feature: Feature, checks: Sequence[CheckResult]) -> str:
    own_number = re.compile(rf"^F{feature.number}[:.]\s+")
    counted = [replace(c, name=own_number.sub("", c.name)) for c in checks if not c.waived]
    if red := [each for each in counted if not each.passed]:
        proof = (
            f"{len(red)} of {count(len(counted), 'check')} red: {untested.names(red, NAMED_CHECKS)}"
        )
    elif 0 < len(counted) <= NAMED_CHECKS:
        proof = f"held: {untested.names(counted)}"
    elif counted or feature.state == FeatureState.PROVEN:  # Older rounds do not say which.
        proof = f"{len(counted) or 'its'} checks held"
    else:
        proof = "no check"
    words = {True: " · the evaluator saw it work", False: " · the evaluator found it broken"}
    return proof + ("" if feature.works is None else words[feature.works])


def _other_checks(result: Round | None, features: Sequence[Feature]) -> list[Remark]:
    covered = {key for each in features for key in each.checks}
    checks = [each for each in result.checks if each.id not in covered] if result else []
    checks.sort(key=lambda each: each.passed or each.waived)
    listed, rest = [*map(check_remark, checks[:LISTED_CHECKS])], checks[LISTED_CHECKS:]
    more = f"and {len(rest):,} more, of which {sum(each.passed for each in rest):,} held"
    return [*listed, Remark(more, "quiet")] if rest else listed


def _decided(journal: Reader, card: Card) -> list[Choice]:
    """What shapes the product comes first. Hand-offs, of which a night has many, are counted."""
    facts = [each.fact for each in journal.events(card.id, kinds=[DecidedAlone])]
    facts.sort(key=lambda each: (each.what != "milestone", each.what != "question"))
    times = Counter((each.text, each.detail) for each in facts if each.what != "handoff")
    choices = [Choice(text + _times(number), detail) for (text, detail), number in times.items()]
    if handoffs := sum(each.what == "handoff" for each in facts):
        choices.append(Choice(f"An agent handed its work to a fresh one{_times(handoffs)}"))
    return choices


def _times(number: int) -> str:
    return f" ({number} times)" if number > 1 else ""
