"""A card as one file: its summary, and then the evidence of each round, folded."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from handrail.core.base.redaction import redact
from handrail.core.base.text import clip, count
from handrail.core.board import evidence
from handrail.core.board.doubts import answered, has_passed
from handrail.core.git.card_diff import round_diff
from handrail.core.jobs.build.milestones import card_milestones
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, CheckResult, Doubt, Round, Usage
from handrail.core.reports import summary as titles
from handrail.core.reports.remarks import duration
from handrail.core.reports.stages import Stage, stages
from handrail.core.reports.summary import Summary, check_remark, summarise
from handrail.core.reports.writing import (
    block,
    fold,
    inline,
    listed,
    marked,
    prose,
    quoted,
    table,
    text,
)
from handrail.core.reports.writing import html_report as html_report

DIFF_LIMIT = 300_000
# What is longer goes on in a fold, so that the opening stays short.
OPENING_CHARACTERS, OPENING_LINES, OPENING_ITEMS = 1_200, 14, 8


async def markdown_report(journal: Reader, card: Card) -> str:
    rounds = journal.rounds(card.id)
    diffs = {each.number: await round_diff(journal, card, each) for each in rounds}
    report, summary = _Report(journal, card, rounds, diffs), summarise(journal, card)
    parts = [*report.opening(summary), *report.details(summary)]
    written = str(redact("\n\n".join(filter(None, parts))))
    return "\n\n".join([written, *report.pictures()]) + "\n"


def report_folder(journal: Reader, card: Card) -> Path:
    """Where a report goes unless the person says: beside the card's documents."""
    return card.folder if card.folder and card.folder.is_dir() else journal.workspace.files(card.id)


class _Report:
    def __init__(
        self, journal: Reader, card: Card, rounds: Sequence[Round], diffs: Mapping[int, str]
    ) -> None:
        self._journal = journal
        self._card = card
        self._rounds = rounds
        self._diffs = diffs
        self._scripts = evidence.known_checks(journal, card.id)
        self._spent = journal.usage_by_round(card.id)
        self._shown: dict[Path, str] = {}  # each picture's label

    def opening(self, summary: Summary) -> Iterator[str]:
        card, shot = self._card, summary.screenshot
        facts = [f"{card.kind} card `{card.id}`", _spent(self._journal.usage(card.id))]
        facts[1:1] = [count(len(self._rounds), "round")] if self._rounds else []
        yield f"# {text(card.title)}"
        yield " · ".join(facts)
        sections = {
            titles.ASKED: _asked(summary),
            titles.VERDICT: _verdict(summary),
            titles.SCREENSHOT: [self._picture(shot.path, shot.caption), text(shot.caption)]
            if shot
            else [],
            titles.RUN: _how_to_run(summary),
            titles.FEATURES: _features(summary),
            titles.CHECKS: [listed(map(marked, summary.checks))],
            titles.DOUBTS: _all_doubts(summary),
            titles.DECIDED: _shortened([*map(_choice, summary.decided)]),
            titles.UNTESTED: [listed(map(text, summary.untested))],
        }
        for title, parts in sections.items():
            if body := [*filter(None, parts)]:
                yield from (f"## {title}", *body)

    def details(self, summary: Summary) -> Iterator[str]:
        spec, result = self._journal.document(self._card.id, "spec"), summary.result
        if self._rounds:
            yield "## Rounds"
            yield from self._stages()
        if spec or (result and result.checks):
            yield "## Documents"
        if spec:
            yield from fold("The spec", [block(spec.text, "markdown")])
        if result and result.checks:
            checks = (part for each in result.checks for part in self._check(each))
            yield from fold(f"Every check of round {result.number}, with its output", checks)

    def pictures(self) -> Iterator[str]:
        """At the end, where they are out of the way of someone who reads the Markdown as it is."""
        for path, label in self._shown.items():
            image = path.read_bytes()
            kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
            yield f"[{label}]: data:image/{kind};base64,{base64.b64encode(image).decode()}"

    def _picture(self, path: Path, caption: str) -> str:
        if not path.is_file():
            return ""
        return f"![{text(caption)}][{self._shown.setdefault(path, f'shot-{len(self._shown) + 1}')}]"

    def _stages(self) -> Iterator[str]:
        milestones = card_milestones(self._journal, self._card.id)
        found = stages(self._rounds, milestones)
        for stage in found:
            rounds = [part for each in stage.rounds for part in self._round(stage, each)]
            if len(found) == 1 and len(milestones) <= 1:
                yield from (*fold("Scores and checks by round", [self._grid(stage)]), *rounds)
                continue
            first, last = stage.rounds[0], stage.rounds[-1]
            span = f"rounds {first.number} to" if first is not last else "round"
            title = f"{self._mark(last)} {stage.name} · {span} {last.number}"
            yield from fold(title, [self._grid(stage), *rounds])

    def _grid(self, stage: Stage) -> str:
        rounds, usage = stage.rounds, self._journal.usage
        criteria = dict.fromkeys(name for each in rounds for name in each.scores)
        rows = [["Verdict", *map(self._outcome, rounds)]]
        if criteria or any(each.score is not None for each in rounds):
            rows.append(["Score", *(_score(each.score) for each in rounds)])
        rows += [[name, *(_score(each.scores.get(name)) for each in rounds)] for name in criteria]
        rows += [[row.name, *map(_result, row.results)] for row in stage.checks]
        if stage.settled:
            columns = zip(*(row.results for row in stage.settled), strict=True)
            held = (f"✓ {sum(map(bool, column))} hold" for column in columns)
            rows.append([count(len(stage.settled), "earlier check"), *held])
        rows.append(["Spent", *(_spent(usage(self._card.id, number=r.number)) for r in rounds)])
        titles = ["", *(f"Round {each.number}" for each in rounds)]
        return table(titles, ([*map(text, row)] for row in rows))

    def _outcome(self, result: Round) -> str:
        if not has_passed(self._journal, self._card.id, result):
            return "not passed"
        return f"passed, {result.proof}" if result.proof else "passed"

    def _mark(self, result: Round) -> str:
        if has_passed(self._journal, self._card.id, result):
            return "✓"
        return "!" if result.passed else "○" if result.unchecked else "✗"

    def _round(self, stage: Stage, result: Round) -> Iterator[str]:
        title = f"{self._mark(result)} Round {result.number} · {result.reason}"
        return fold(title, self._evidence(stage, result))

    def _evidence(self, stage: Stage, result: Round) -> Iterator[str]:
        journal, card = self._journal, self._card.id
        yield listed(
            [
                text(evidence.grounds(result)) if result.proof else "",
                result.commit and f"commit `{result.commit}`",
                result.strategy and f"the builder chose {result.strategy}",
                "" if result.agreed else "the contract was not agreed",
                *(f"existing test touched: {text(name)}" for name in result.changed_tests),
            ]
        )
        yield from _doubts(answered(journal, card, result.doubts))
        spent = self._spent.items()
        if rows := [[text(role), _spent(u)] for (n, role), u in spent if n == result.number]:
            yield table(["Role", "Spent"], rows)
        settled = {each.id for each in stage.settled}
        for check in result.checks:
            yield from () if check.id in settled else self._check(check)
        if result.notes:
            yield from fold("The builder's notes", [block(result.notes, "markdown")])
        for feedback in evidence.versions_at(journal, card, "feedback", result.number)[-1:]:
            yield from fold("The evaluator's feedback", [block(feedback.text, "markdown")])
        if diff := self._diffs[result.number]:
            yield from fold("Diff", [block(clip(redact(diff), DIFF_LIMIT), "diff")])
        for place, name in enumerate(result.screenshots, 1):
            caption = f"Screenshot {place} of round {result.number}"
            yield self._picture(journal.workspace.files(card) / name, caption)

    def _check(self, check: CheckResult) -> Iterator[str]:
        known, remark = self._scripts.get(check.id), check_remark(check)
        parts = [block(known.script, "sh") if known else "", check.output and block(check.output)]
        if check.screenshot:
            path = self._journal.workspace.files(self._card.id) / check.screenshot
            parts.append(self._picture(path, "The page where it failed"))
        return fold(f"{remark.mark} {remark.text}", parts)


def _asked(summary: Summary) -> Iterator[str]:
    yield quoted(start := _start(summary.asked))
    if start != summary.asked.strip():
        yield from fold("The whole request", [block(summary.asked)])
    if later := [text(clip(each, OPENING_CHARACTERS)) for each in summary.asked_later]:
        yield from ("And later:", *_shortened(later))


def _verdict(summary: Summary) -> Iterator[str]:
    yield " · ".join([f"**{marked(summary.verdict)}**", *map(text, summary.tally)])
    yield prose(start := _start(summary.account))
    if start != summary.account.strip():
        yield from fold("All that it said", [prose(summary.account)])
    yield text(summary.grounds)


def _how_to_run(summary: Summary) -> Iterator[str]:
    if summary.steps:
        yield block("\n".join(f"{each.command}  # {each.does}" for each in summary.steps), "sh")
    if summary.how_to_run:
        yield from ("The builder says:", prose(summary.how_to_run))


def _features(summary: Summary) -> Iterator[str]:
    rows = []
    for group in summary.features:
        rows += [["", f"**{marked(group.heading)}**", ""]] if group.heading else []
        rows += [[marked(r.state), text(r.name), text(r.evidence)] for r in group.rows]
    if rows:
        yield table(["State", "Feature", "Evidence"], rows)


def _all_doubts(summary: Summary) -> Iterator[str]:
    yield from _doubts(summary.doubts)
    if summary.result and not summary.doubts:
        yield "The engine has none."
    if summary.still_wrong:
        yield from ("Still wrong, by the builder's account:", prose(summary.still_wrong))


def _doubts(doubts: Sequence[Doubt]) -> Iterator[str]:
    for doubt in doubts:
        why = f": {doubt.accepted_for}" if doubt.accepted_for else "."
        answer = f"Accepted by {doubt.accepted_by}{why}" if doubt.accepted_by else "Not answered."
        yield f"**! {'Warning' if doubt.warning else 'Doubt'}: {inline(doubt.title)}**"
        yield listed([text(f"The agent said: {doubt.reason or 'nothing'}"), text(answer)])
        yield from fold("Its evidence", [block(doubt.detail, "diff")]) if doubt.detail else ()


def _choice(choice: titles.Choice) -> str:
    detail = f"  \n  {text(clip(choice.detail, OPENING_CHARACTERS))}" if choice.detail else ""
    return f"{inline(choice.text)}{detail}"


def _shortened(items: Sequence[str]) -> Iterator[str]:
    yield listed(items[:OPENING_ITEMS])
    if rest := items[OPENING_ITEMS:]:
        yield from fold(f"{len(rest):,} more", [listed(rest)])


def _start(words: str) -> str:
    """Redacted before it is cut, since half a secret would not be recognised."""
    whole = words.strip()
    start = "\n".join(str(redact(whole))[:OPENING_CHARACTERS].split("\n")[:OPENING_LINES])
    return whole if start == redact(whole) else f"{start.rstrip()} …"


def _result(check: CheckResult | None) -> str:
    return f"{check_remark(check).mark} {evidence.result_label(check)}" if check else ""


def _score(score: float | None) -> str:
    return "none" if score is None else evidence.score_text(score)


def _spent(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.2f}"
    return f"{usage.input_tokens + usage.output_tokens:,} tokens, {cost}, {duration(usage.seconds)}"
