"""Reads what the roles declare: strictly as to meaning, tolerantly as to spelling."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from handrail.core.markdown import without_emphasis

_LONGEST_LINE = 500

_LABEL = r"(?:(?:final |my )?(?:verdict|decision|status|strategy|review|result)\W+)?"
_APPROVED = re.compile(rf"\W*{_LABEL}approved\b(.*)", re.I)
_RESERVATION = re.compile(
    r"\s*\?|[^\w.!]*(?:or|if|once|only|after|when|unless|provided|pending|subject|conditional\w*"
    r"|is|would|cannot|not yet|(?:no|false)\W*$)\b|.*\b(?-i:REVISE|NOT APPROVED)\b",
    re.I,
)
_STRATEGY = re.compile(
    rf"\W*{_LABEL}(?:(?-i:(REFINE|PIVOT))\b|(refine|pivot)\s*(?:[:.—–-]|$))", re.I
)
_ACKNOWLEDGEMENT = re.compile(
    r"\W*(?:understood|ok(?:ay)?|got it|sure|noted|will do|acknowledged|thanks|thank you|done"
    r"|all right|alright|certainly|i understand|i will|i['’]ll|i have|i['’]ve|let me)\b",
    re.I,
)

_NUMBER = r"(?P<number>\d{1,2}(?:[.,]\d+)?)"
_OF_TEN = r"(?P<scale>\s*(?:/|out of)\s*10(?:[.,]0+)?(?![\d/]))"
_SCORE_LINE = re.compile(
    rf"[^\w>]*(?:\d+[.)]\s+)?(?P<name>[^\W\d][^:=(|]{{0,60}}?)\s*(?:\([^)]*\)\s*)?"
    rf"(?:[:=(—–]|\s-)\s*{_NUMBER}{_OF_TEN}?(?P<rest>.*)",
    re.I,
)
_SCORE_CELL = re.compile(rf"{_NUMBER}{_OF_TEN}?(?P<rest>.*)", re.I)
_AVERAGE = re.compile(
    r"(?:(?:weighted|overall|final) )?(?:average|avg|mean|overall|total|score)(?: score| rating)?"
)
_COUNTED = r"(?:tests?|checks?|cases?|criteria|items?|runs?|times|pass\w*|fail\w*|held|of)\b"
_NOT_A_CRITERION = re.compile(
    r"^(?:tests?|checks?|results?)$|\b(?:pass(?:ed|ing|es)?|fail\w*|held|met|threshold|previous"
    r"|last|round|target|date)\b"
)


@dataclass(frozen=True)
class Scores:
    criteria: dict[str, float] = field(default_factory=dict)
    average: float | None = None  # as the report states it


def is_approval(reply: str) -> bool:
    """Only a reply that opens with an unreserved APPROVED is one."""
    lines = [line for line in _lines(reply) if line]
    if lines and re.fullmatch(rf"\W*{_LABEL}", f"{lines[0]} ", re.I):
        del lines[0]  # a heading such as "Verdict"
    opening = _APPROVED.match(lines[0]) if lines else None
    return opening is not None and not _RESERVATION.match(opening[1])


def read_strategy(reply: str) -> str:
    """REFINE or PIVOT where a line opens with it, or nothing."""
    declared = next(filter(None, map(_STRATEGY.match, _lines(reply))), None)
    return (declared[1] or declared[2]).upper() if declared else ""


def is_document(reply: str) -> bool:
    """False for an empty reply, and for talk such as "Understood, I will do that"."""
    structured = re.search(r"^ {0,8}(?:#|[-*] |\d+\. |```|\|)", reply, re.M)
    talk = _ACKNOWLEDGEMENT.match(reply) and len(reply) < 600 and not structured
    return bool(reply.strip()) and not talk


def read_scores(report: str, rubric: Collection[str] = ()) -> Scores:
    """The scores in a report. Other criteria count unless the rubric's are all there."""
    known = {_key(name): name for name in rubric}
    criteria: dict[str, float] = {}
    average = None
    for name, score, scaled in _candidates(report):
        key, value = _key(name), float(score["number"].replace(",", "."))
        rest = score["rest"].strip()
        expected = key in known or _AVERAGE.fullmatch(key)
        if value > 10 or re.match(_COUNTED, rest, re.I):
            continue
        if not score["scale"] and (rest not in ("", ")", ".") or not (expected or scaled)):
            continue
        if key in known:
            criteria[known[key]] = value
        elif expected:
            average = value
        elif not (rest[:1].isalpha() or _NOT_A_CRITERION.search(key) or len(key.split()) > 4):
            criteria[name] = value
    if known and all(name in criteria for name in rubric):
        criteria = {name: criteria[name] for name in rubric}
    return Scores(criteria, average)


def _candidates(report: str) -> Iterator[tuple[str, re.Match[str], bool]]:
    """A name, the number after it, and whether a table's heading says that it is a score."""
    column, heading = None, ""
    for line in _lines(report):
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if titles := [index for index, cell in enumerate(cells) if index and _is_score_title(cell)]:
            column = titles[0]
            continue
        if line.startswith("|") or len(cells) > 2 or (column is not None and len(cells) > 1):
            name = next((cell for cell in cells if cell[:1].isalpha()), "").rstrip(":")
            for cell in cells[1:] if column is None else cells[column : column + 1]:
                if name and (score := _SCORE_CELL.match(cell)):
                    yield name, score, column is not None
                    break
            continue
        column = None
        if score := _SCORE_LINE.match(line):
            under_heading = heading and _key(score["name"]) == "score"
            yield (heading if under_heading else score["name"].strip()), score, False
        elif line.startswith("#"):
            heading = re.sub(r"^[#\d.)\s]+", "", line)


def _is_score_title(cell: str) -> bool:
    return bool(
        re.fullmatch(r"(?:score|rating|grade|mark)s?(?:\W+(?:out of |0-|1-)?10\W*)?", cell, re.I)
    )


def _key(name: str) -> str:
    return " ".join(re.findall(r"\w+", name.casefold()))


def _lines(text: str) -> list[str]:
    return [without_emphasis(line[:_LONGEST_LINE]) for line in text.splitlines()]
