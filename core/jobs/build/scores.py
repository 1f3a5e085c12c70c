"""Reads the scores in an evaluator's report: strictly in meaning, tolerantly in spelling."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from handrail.core.base.markdown import blocks, plain_lines

_SCORE = (
    r"(?P<number>\d{1,2}(?:[.,]\d+)?)"
    r"(?P<scale>\s*(?:/|out of)\s*10(?:[.,]0+)?(?![\d/]))?(?P<rest>.*)"
)
_BULLET = r"[^\w>]*(?:\d+[.)]\s+)?"
_NAMED = re.compile(
    rf"{_BULLET}(?P<name>[^\W\d][^:=(|]{{0,60}}?)\s*(?:\([^)]*\)\s*)?"
    rf"(?P<link>[:=(—–]|\s-\s|\s(?=[\d.,]+\s*/))\s*{_SCORE}",
    re.I,
)
_ALONE = re.compile(_SCORE, re.I)
_NEXT_ON_THE_LINE = re.compile(r"(?<=/10)\s*[,;·]\s+(?=[^\W\d][\w ]{0,30}:\s*\d)")
_AVERAGE = re.compile(
    r"(?:(?:weighted|overall|final) )?(?:average|avg|mean|overall|total|score)(?: score| rating)?"
)
_SCORE_TITLE = re.compile(r"(?:score|rating|grade|mark)s?(?:\W+(?:out of |0-|1-)?10\W*)?", re.I)
# After a number, these make it a count of something, or a score that is only promised.
_NO_SCORE = re.compile(
    r"(?:tests?|checks?|cases?|criteria|items?|times|of|once|if|when|after)\b"
    r"|(?:pass|fail)(?:ed|ing)?\W*$",
    re.I,
)
_REMARK = re.compile(r"[).]?$|[(—–]|- ")
_NOT_A_CRITERION = re.compile(
    r"^(?:tests?|checks?|results?)$|\b(?:pass(?:ed|ing|es)?|fail\w*|held|met|threshold|previous"
    r"|last|round|target|date)\b"
)


@dataclass(frozen=True)
class Scores:
    criteria: dict[str, float] = field(default_factory=dict)
    average: float | None = None  # as the report states it
    unread: tuple[str, ...] = ()  # criteria that it seems to score, in a way that cannot be read


@dataclass(frozen=True)
class _Candidate:
    name: str
    score: re.Match[str]
    in_score_column: bool = False
    linked: bool = True  # by a colon or the like, and not by a space alone


def read_scores(report: str, rubric: Collection[str] = ()) -> Scores:
    """Criteria outside the rubric count, unless the rubric's own are all there."""
    prose = "\n".join(block.source for block in blocks(report) if block.language is None)
    found = _read(plain_lines(prose), rubric)
    if found.criteria or found.average is not None:
        return found
    # A fence usually holds the product's output. But some models put their scores in one.
    fenced = _read(plain_lines(report), rubric)
    return fenced if any(name in rubric for name in fenced.criteria) else found


def _read(lines: Sequence[str], rubric: Collection[str]) -> Scores:
    known = {_key(name): name for name in rubric}
    criteria: dict[str, float] = {}
    average = None
    for each in _candidates(lines):
        key, value = _key(each.name), float(each.score["number"].replace(",", "."))
        rest, scaled = each.score["rest"].strip(), bool(each.score["scale"])
        expected = key in known or _AVERAGE.fullmatch(key)
        if value > 10 or _NO_SCORE.match(rest):
            continue
        if not scaled and not (_REMARK.match(rest) and (expected or each.in_score_column)):
            continue
        if key in known:
            criteria[known[key]] = value
        elif expected:
            average = value
        elif each.linked and not rest[:1].isalpha() and _could_be_a_criterion(key):
            criteria[each.name] = value
    missing = [name for name in rubric if name not in criteria]
    if rubric and not missing:
        criteria = {name: criteria[name] for name in rubric}
    unread = [
        name
        for name in missing
        if any(re.match(rf"{_BULLET}{re.escape(name)}\b.*\d", line, re.I) for line in lines)
    ]
    return Scores(criteria, average, tuple(unread) if criteria else ())


def _candidates(lines: Sequence[str]) -> Iterator[_Candidate]:
    column, heading = None, ""
    for line in lines:
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if titles := [at for at, cell in enumerate(cells) if at and _SCORE_TITLE.fullmatch(cell)]:
            column = titles[0]
        elif len(cells) > 1 and all(map(_NAMED.match, cells)):
            yield from _on_a_line(cells, heading)
        elif line.startswith("|") or len(cells) > 2 or (column is not None and len(cells) > 1):
            name = next((cell for cell in cells if cell[:1].isalpha()), "").rstrip(":")
            scores = map(_ALONE.match, cells[1:] if column is None else cells[column : column + 1])
            if name and (score := next(filter(None, scores), None)):
                yield _Candidate(name, score, column is not None)
        else:
            column = None
            yield from _on_a_line(_NEXT_ON_THE_LINE.split(line), heading)
            if line.startswith("#"):
                heading = "" if _NAMED.match(line) else re.sub(r"^[#\d.)\s]+", "", line)


def _on_a_line(parts: Sequence[str], heading: str) -> Iterator[_Candidate]:
    for part in parts:
        if named := _NAMED.match(part):
            name = heading if heading and _key(named["name"]) == "score" else named["name"].strip()
            yield _Candidate(name, named, linked=bool(named["link"].strip()))
        elif heading and (alone := _ALONE.match(part)) and alone["scale"]:
            yield _Candidate(heading, alone, linked=False)


def _could_be_a_criterion(key: str) -> bool:
    return len(key.split()) <= 4 and not _NOT_A_CRITERION.search(key)


def _key(name: str) -> str:
    return " ".join(re.findall(r"\w+", name.casefold()))
