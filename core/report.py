"""A card's evidence as one file. What a model, a tool or a person wrote stays text in it."""

import base64
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template

from handrail.core.evidence import (
    grid,
    known_checks,
    round_diff,
    score_text,
    standing_of,
    versions_at,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Round, Usage
from handrail.core.markdown import fenced
from handrail.core.text import clip, plain

DIFF_LIMIT = 300_000


async def markdown_report(journal: Reader, card: Card) -> str:
    rounds = journal.rounds(card.id)
    parts = [
        f"# {_text(card.title)}",
        f"**{card.outcome or card.status}** · {card.kind} card `{card.id}`",
        _spent(journal.usage(card.id)),
        _text(card.summary),
    ]
    if rounds:
        parts += ["## Scores and checks", _overview(journal, card, rounds)]
    spec = journal.document(card.id, "spec")
    parts += ["## What was asked", _block(spec.text if spec else card.body, "markdown")]
    for result in rounds:
        parts += _round(journal, card, result)
        if diff := await round_diff(journal, card, result):
            parts += ["### Diff", _block(clip(diff, DIFF_LIMIT), "diff")]
    parts += _pictures(journal, card, rounds)
    return "\n\n".join(filter(None, parts)) + "\n"


def html_report(title: str, markdown: str) -> str:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "highlight": _coloured}).enable("table")
    page = Template((files(str(__package__)) / "report.html").read_text(encoding="utf-8"))
    return page.substitute(title=html.escape(plain(title)), body=parser.render(markdown))


def _overview(journal: Reader, card: Card, rounds: Sequence[Round]) -> str:
    criteria = dict.fromkeys(name for each in rounds for name in each.scores)
    rows = [
        ["Verdict", *("passed" if each.passed else "not passed" for each in rounds)],
        ["Score", *(_score(each.score) for each in rounds)],
        *([name, *(_score(each.scores.get(name)) for each in rounds)] for name in criteria),
        *(
            [
                row.name,
                *(f"{'✓' if c.passed else '✗'} {standing_of(c)}" if c else "" for c in row.results),
            ]
            for row in grid(rounds)
        ),
        ["Spent", *(_spent(journal.usage(card.id, number=each.number)) for each in rounds)],
    ]
    return _table(["", *(f"Round {each.number}" for each in rounds)], rows)


def _round(journal: Reader, card: Card, result: Round) -> Iterator[str]:
    yield f"## Round {result.number}"
    facts = [
        _text(result.reason),
        result.commit and f"commit `{result.commit}`",
        result.strategy and f"the builder chose {result.strategy}",
        "" if result.agreed else "the contract was not agreed",
        *(f"existing test touched: {_text(name)}" for name in result.changed_tests),
    ]
    yield "\n".join(f"- {fact}" for fact in facts if fact)
    spent = journal.usage_by_round(card.id).items()
    if rows := [
        [role, _spent(usage)] for (number, role), usage in spent if number == result.number
    ]:
        yield _table(["Role", "Spent"], rows)
    scripts = known_checks(journal, card.id)
    for check in result.checks:
        yield f"### {_text(check.name)}: {standing_of(check)}"
        if known := scripts.get(check.id):
            yield _block(known.script, "sh")
        yield check.output and _block(check.output)
    for feedback in versions_at(journal, card.id, "feedback", result.number)[-1:]:
        yield "### Feedback"
        yield _block(feedback.text, "markdown")
    for index in range(len(_screenshots(journal, card, result))):
        yield f"![Screenshot {index + 1} of round {result.number}][shot-{result.number}-{index}]"


def _pictures(journal: Reader, card: Card, rounds: Sequence[Round]) -> Iterator[str]:
    """At the end, where they are out of the way of someone who reads the Markdown as it is."""
    for result in rounds:
        for index, image in enumerate(_screenshots(journal, card, result)):
            kind = "png" if image.startswith(b"\x89PNG") else "jpeg"
            data = base64.b64encode(image).decode()
            yield f"[shot-{result.number}-{index}]: data:image/{kind};base64,{data}"


def _screenshots(journal: Reader, card: Card, result: Round) -> list[bytes]:
    paths = (journal.workspace.files(card.id) / name for name in result.screenshots)
    return [path.read_bytes() for path in paths if path.is_file()]


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [titles, ["---"] * len(titles), *([*map(_text, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _score(score: float | None) -> str:
    return "none" if score is None else score_text(score)


def _spent(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.2f}"
    return f"{usage.input_tokens + usage.output_tokens:,} tokens, {cost}, {usage.seconds:.0f} s"


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~]", r"\\\g<0>", " ".join(plain(text).split()))


def _block(text: str, language: str = "") -> str:
    return fenced(plain(text), language)


def _coloured(code: str, language: str, _: str) -> str:
    if language != "diff":
        return ""
    tags = {"+": "ins", "-": "del", "@": "b"}
    lines = ((tags.get(line[:1]), html.escape(line)) for line in code.splitlines(keepends=True))
    return "".join(f"<{tag}>{line}</{tag}>" if tag else line for tag, line in lines)
