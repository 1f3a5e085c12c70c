"""A spec's numbered features: reading them and what is said of them, and where each stands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

from handrail.core.base.markdown import Block, blocks, plain_lines, without_emphasis
from handrail.core.base.text import headline
from handrail.core.board.evidence import last_round
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Feature, FeatureState

NAMED_FEATURES = 8

_LEAD = r"[\s|]*(?:(?:#{1,6}|[-+]|\d+[.)])\s*)?(?:\[[ xX]\]\s*)?"
_LINK = r"\s*[.:)|—–-]"
_FEATURE = re.compile(rf"{_LEAD}F(\d{{1,4}})(?:{_LINK}|\s)\s*(\S.*)")
_MILESTONE = re.compile(r"#{1,6}\s*milestone\s+(\d{1,4})\b[\s.:)—–-]*(.*)", re.I)
_NUMBERS = r"F\d{1,4}(?:\s*(?:,|\+|&|/|,? and)\s*F\d{1,4})*\b"
_COVERED = re.compile(rf"^\[?{_NUMBERS}|(?<=[(\[]){_NUMBERS}(?=[)\]]\W*$)")
_JUDGED = re.compile(rf"{_LEAD}({_NUMBERS})\s*[(\[]judged[)\]]", re.I)
_SAID = re.compile(rf"{_LEAD}({_NUMBERS})(?:[^:|]*[:|]|{_LINK})\W*(works|broken)\b(.*)", re.I)
_RESERVATION = re.compile(r"\s*\?|\W*(?:or|only|if|partly|partially|not|no\W*$|broken)\b", re.I)
_LISTED = re.compile(r"(?:[-*+]|\d+[.)]|#{3,6})\s")
_ITEM = re.compile(r"[-*+]\s|\d+[.)]\s|\|")


def numbered_features(spec: str) -> list[Feature]:
    """Where a number comes twice, the first is the feature and the second speaks of it."""
    return list(_outline(spec)[0])


def milestone_titles(spec: str) -> tuple[str, ...]:
    """Of those that have a feature. They count from 1 as they come, whatever their headings say."""
    return _outline(spec)[1]


@lru_cache(maxsize=64)
def _outline(spec: str) -> tuple[tuple[Feature, ...], tuple[str, ...]]:
    found: dict[int, Feature] = {}
    titles: dict[int, str] = {}
    under: dict[int, int] = {}  # the number in the heading above each feature
    heading, parts = None, blocks(spec)
    for at, block in enumerate(parts):
        line = "".join(_lines(block))
        if begun := _MILESTONE.match(line):
            heading = int(begun[1])
            titles.setdefault(heading, headline(begun[2].rstrip("# "), 80))
        elif feature := _FEATURE.match(line):
            number, title = int(feature[1]), headline(feature[2].strip(" |"), 200)
            if number not in found:
                found[number] = Feature(number, title, digest=_digest(block, parts[at + 1 :]))
            if heading is not None:
                under.setdefault(number, heading)
    order = [each for each in titles if each in under.values()]
    places = {number: order.index(each) + 1 for number, each in under.items()}
    features = (replace(each, milestone=places.get(each.number, 1)) for each in found.values())
    return tuple(features), tuple(titles[each] for each in order)


def _digest(opening: Block, following: Sequence[Block]) -> str:
    """Of all that belongs to a feature's heading or list item, without its number and layout."""
    level, indent = heading_level(opening.source), _indent(opening.source)
    text, after_a_gap = [re.sub(r"^.*?F\d+[\s.:)|—–*-]*", "", opening.source, count=1)], False
    for block in following:
        source = block.source
        if not source.strip():
            after_a_gap = True
            continue
        beside = _indent(source) <= indent and (after_a_gap or _ITEM.match(source.lstrip()))
        if heading_level(source) <= min(level, 6) or (level > 6 and beside):
            break
        if _FEATURE.match("".join(_lines(block))) or source.startswith("Product:"):
            break
        text.append(source)
    words = " ".join(without_emphasis(" ".join(text)).split()).rstrip(".")
    return sha256(words.encode(errors="replace")).hexdigest()[:12]


def heading_level(line: str) -> int:
    """Anything else lies under all headings."""
    line = line.lstrip()
    return len(line) - len(line.lstrip("#")) or 7


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def read_features(spec: str) -> list[Feature]:
    """A spec that numbers none is one feature."""
    whole = [Feature(1, headline(spec.lstrip("# \n"), 200))] if spec.strip() else []
    return numbered_features(spec) or whole


def lists_unnumbered_features(spec: str) -> bool:
    section = re.search(r"^#.*\bfeatures\b.*\n((?:(?!##? ).*\n?)*)", spec, re.I | re.M)
    items = sum(bool(_LISTED.match(line)) for line in section[1].splitlines()) if section else 0
    milestones = sum(bool(_MILESTONE.match(line)) for line in _prose(spec))
    return max(items, milestones) > 1 and not numbered_features(spec)


def covered_by(name: str) -> tuple[int, ...]:
    """The features that a check's name opens with, as in `F1, F3: Stop rewinds`, or ends with."""
    named = _COVERED.search(name)
    return _numbers(named[0]) if named else ()


def marked_judged(contract: str) -> set[int]:
    marks = filter(None, map(_JUDGED.match, _prose(contract)))
    return {number for mark in marks for number in _numbers(mark[1])}


def read_findings(report: str) -> dict[int, bool]:
    """Whether each feature works, by the evaluator's word. Its worst word on one stands."""
    found: dict[int, bool] = {}
    for said in filter(None, map(_SAID.match, _prose(report))):
        works = said[2].lower() == "works" and not _RESERVATION.match(said[3])
        found |= {number: works and found.get(number, True) for number in _numbers(said[1])}
    return found


def weighed(
    feature: Feature, checks: Mapping[str, bool], works: bool | None, *, judged: bool
) -> Feature:
    """`checks` has, by id, whether each of its own holds. `works` is the evaluator's word."""
    if works is False or not all(checks.values()):
        state = FeatureState.FAILED
    elif checks:
        state = FeatureState.PROVEN
    else:
        state = FeatureState.JUDGED if judged and works else FeatureState.OPEN
    return replace(feature, state=state, checks=tuple(checks), works=works)


def unmet(features: Sequence[Feature]) -> list[str]:
    """Why these features do not let a round pass."""
    words = {FeatureState.FAILED: "failed", FeatureState.OPEN: "neither proven nor judged"}
    short = {state: [each for each in features if each.state == state] for state in words}
    return [f"{named(some)} {words[state]}" for state, some in short.items() if some]


def named(features: Sequence[Feature]) -> str:
    more = len(features) - NAMED_FEATURES
    first = ", ".join(f"F{each.number}" for each in features[:NAMED_FEATURES])
    return f"{first} and {more} more" if more > 0 else first


def listed(features: Sequence[Feature]) -> str:
    return "\n".join(f"- F{each.number}. {each.title}" for each in features)


def card_features(journal: Reader, card: str) -> list[Feature]:
    """The spec's features as it is now. One that was edited since the last round is open again."""
    spec = journal.document(card, "spec")
    result = last_round(journal, card) if spec else None
    was = {each.digest or each.title: each for each in (result.features if result else ())}
    return [
        replace(
            was.get(each.digest or each.title, each), number=each.number, milestone=each.milestone
        )
        for each in read_features(spec.text if spec else "")
    ]


def _prose(text: str) -> Iterator[str]:
    for block in blocks(text):
        yield from _lines(block)


def _lines(block: Block) -> list[str]:
    return plain_lines(block.source) if block.language is None else []


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))
