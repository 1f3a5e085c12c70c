"""A card's summary, as the board shows it."""

from collections.abc import Callable, Iterator
from pathlib import Path

from handrail.core.base.text import clip
from handrail.core.base.workspace import from_home
from handrail.core.reports import summary as titles
from handrail.core.reports.remarks import Remark
from handrail.core.reports.summary import Summary
from handrail.tui.render.evidence import doubt_lines
from handrail.tui.render.line import Line, cells, fit, flow, line, paragraphs, wrap
from handrail.tui.render.markup import markdown
from handrail.tui.render.theme import CODE, MUTED, STRONG, TONES

TEXT_LIMIT = 8_000
ASKED_LINES = 4
WHOLE_REQUEST = "The whole request"


def summary_sections(
    summary: Summary, width: int, picture: Callable[[Path], list[Line]]
) -> dict[str, list[Line]]:
    """By title, in the order of the report. A long request is cut short, and given whole last."""
    asked = paragraphs(clip(summary.asked, TEXT_LIMIT), width)
    for text in summary.asked_later:
        asked += paragraphs(clip(text, TEXT_LIMIT), width, None, ("And later: ", MUTED), "  ")
    long, shot = len(asked) > ASKED_LINES + 1, summary.screenshot
    more = line((f"… {len(asked) - ASKED_LINES:,} more lines, further down", MUTED))
    drawn = picture(shot.path) if shot else []
    caption = paragraphs(f"{shot.caption}\n{from_home(shot.path)}", width, MUTED) if shot else []
    return {
        titles.ASKED: [*asked[:ASKED_LINES], more] if long else asked,
        titles.VERDICT: list(_verdict(summary, width)),
        titles.SCREENSHOT: drawn + caption if drawn else [],
        titles.RUN: list(_how_to_run(summary, width)),
        titles.FEATURES: list(_features(summary, width)),
        titles.CHECKS: [row for each in summary.checks for row in _remark(each, width)],
        titles.DOUBTS: list(_doubts(summary, width)),
        titles.DECIDED: list(_decided(summary, width)),
        titles.UNTESTED: [row for each in summary.untested for row in _remark(Remark(each), width)],
        WHOLE_REQUEST: asked if long else [],
    }


def _remark(remark: Remark, width: int) -> list[Line]:
    return wrap(line(remark.text), width, (f"{remark.mark} ", TONES[remark.tone]))


def _verdict(summary: Summary, width: int) -> Iterator[Line]:
    verdict, ink = summary.verdict, TONES[summary.verdict.tone]
    yield from wrap(line((verdict.text, ink + STRONG)), width, (f"{verdict.mark} ", ink))
    parts = [row for each in summary.tally for row in wrap(line(each), width - 2, ("· ", MUTED))]
    yield from (line("  ", each) for each in flow(parts, width - 2))
    yield from markdown(clip(summary.account, TEXT_LIMIT), width)
    yield from paragraphs(summary.grounds, width, MUTED) if summary.grounds else ()


def _how_to_run(summary: Summary, width: int) -> Iterator[Line]:
    for step in summary.steps:
        yield from wrap(line((step.command, CODE), (f"  # {step.does}", MUTED)), width, "", "  ")
    if summary.how_to_run:
        yield line(("The builder says:", MUTED))
        yield from markdown(summary.how_to_run, width)


def _features(summary: Summary, width: int) -> Iterator[Line]:
    """The evidence stands in a column beside the names, or else under its name."""
    names = (row.name for group in summary.features for row in group.rows)
    column = 6 + max((cells(line(name)) for name in names), default=0)
    for group in summary.features:
        indent = "  " * bool(group.heading)
        if heading := group.heading:
            mark = (f"{heading.mark} ", TONES[heading.tone])
            yield from wrap(line((heading.text, STRONG)), width, mark)
        for row in group.rows:
            ink = TONES[row.state.tone]
            name = line((f"{indent}{row.state.mark} ", ink), row.name)
            proof = line((row.state.text, ink), (f" · {row.evidence}", MUTED))
            if column + cells(proof) <= width:
                yield line(fit(name, column), proof)
            else:
                yield from wrap(name[1:], width, name[:1])
                yield from wrap(proof, width, f"{indent}  ")


def _doubts(summary: Summary, width: int) -> Iterator[Line]:
    yield from doubt_lines(summary.doubts, width)
    if summary.still_wrong:
        yield line(("Still wrong, by the builder's account:", MUTED))
        yield from markdown(summary.still_wrong, width)


def _decided(summary: Summary, width: int) -> Iterator[Line]:
    for choice in summary.decided:
        yield from _remark(Remark(choice.text), width)
        if choice.detail:
            yield from paragraphs(clip(choice.detail, TEXT_LIMIT), width, MUTED, "  ")
