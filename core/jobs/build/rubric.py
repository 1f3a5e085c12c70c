"""What an evaluator scores, by the kind of product, and how its scores become one."""

import re

from handrail.core.jobs.build.scores import Scores
from handrail.core.settings.schema import BuildSettings, Criterion

Rubric = dict[str, Criterion]

# The evaluator's anchors put a broken main path at 4, and one that works at 5 or 6.
FUNCTIONALITY_FLOOR = 6.0

_FUNCTIONALITY = "every feature of the specification works when you try it, edge cases included"

_RUBRICS = {
    "web": {
        "Functionality": _FUNCTIONALITY,
        "Design Quality": "colour, type and layout form one whole, at each width it is meant for",
        "Originality": "deliberate choices, not a template or a library's defaults",
        "Craft": "spacing, contrast, keyboard use, empty and error states, readable code",
    },
    "cli": {
        "Functionality": _FUNCTIONALITY,
        "Usability": "help, output and defaults that a first-time user understands",
        "Robustness": "bad input gets a clear message and the right exit code, never a traceback",
        "Craft": "small, readable code, with tests of its behaviour",
    },
    "library": {
        "Functionality": _FUNCTIONALITY,
        "API Design": "small, consistent, documented and hard to misuse",
        "Robustness": "boundaries and bad arguments behave as documented",
        "Craft": "small, readable code, with tests of its behaviour",
    },
    "change": {
        "Functionality": "it does all that the specification asks, and breaks nothing that worked",
        "Fit": "it follows the project's conventions, and is no larger than it needs to be",
        "Test Coverage": "tests would fail without the change, and none was weakened",
        "Craft": "clear names, handled errors, updated docs, nothing left over",
    },
}

_SIGNS = {
    "web": r"\b(?:web|browser|html|page)\b",
    "cli": r"\b(?:command[- ]line|cli|terminal|stdout)\b",
    "library": r"\b(?:library|sdk|crate)\b",
}


class _Standard(Criterion):
    """Of a rubric that the person did not write."""


def choose_rubric(settings: BuildSettings, spec: str, existing: bool) -> Rubric:
    if settings.rubric:
        return settings.rubric
    product: str = settings.product
    if product == "auto":
        product = "change" if existing else _product(spec)
    floors = {"Functionality": min(FUNCTIONALITY_FLOOR, settings.threshold)}
    return {
        name: _Standard(floor=floors.get(name, 0), description=text)
        for name, text in _RUBRICS[product].items()
    }


def _product(spec: str) -> str:
    """What the spec's `Product:` line says, or else what it speaks of most. A web page on a tie."""
    declared = re.search(r"^[*_ -]*product[*_ ]*:(.*)", spec, re.I | re.M)
    text = declared[1] if declared else spec
    return max(_SIGNS, key=lambda product: len(re.findall(_SIGNS[product], text, re.I)))


def overall(scores: Scores, rubric: Rubric) -> float | None:
    """The weighted mean of the criteria, or the stated average where there are none."""
    weights = {name: rubric.get(name, Criterion()).weight for name in scores.criteria}
    if not sum(weights.values()):
        return scores.average
    total = sum(score * weights[name] for name, score in scores.criteria.items())
    mean = round(total / sum(weights.values()), 6)
    # A low score that could not be read must not raise the mean.
    return min(mean, scores.average) if scores.unread and scores.average is not None else mean


def under_floor(criteria: dict[str, float], rubric: Rubric) -> list[str]:
    """The criteria that have a floor and are not shown to reach it.

    A report that uses no part of a standard rubric is read by its overall score alone.
    """
    if all(isinstance(each, _Standard) and name not in criteria for name, each in rubric.items()):
        return []
    return [name for name, criterion in rubric.items() if criteria.get(name, 0) < criterion.floor]


def describe(rubric: Rubric) -> str:
    return "\n".join(
        f"- {name}: {criterion.description}" if criterion.description else f"- {name}"
        for name, criterion in rubric.items()
    )
