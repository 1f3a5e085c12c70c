"""Naming conventions: which spellings of a pack's name a language accepts."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+")


@dataclass(frozen=True)
class Case:
    pattern: str
    join: Callable[[list[str]], str]
    recases: bool = False  # it has its own way with acronyms, as in `HttpError` or `ParseURL`

    def spell(self, name: str) -> str:
        return name if self.holds(name) else self.join(_WORD.findall(name) or [name])

    def holds(self, name: str) -> bool:
        return re.fullmatch(self.pattern, name) is not None


def _capitals(words: list[str]) -> str:
    return "".join(word.capitalize() for word in words)


SNAKE = Case(r"[a-z][a-z\d_]*", lambda words: "_".join(words).lower())
UPPER = Case(r"[A-Z][A-Z\d_]*", lambda words: "_".join(words).upper())
CAMEL = Case(r"[a-z][A-Za-z\d]*", lambda words: words[0].lower() + _capitals(words[1:]))
PASCAL = Case(r"[A-Z][A-Za-z\d]*", _capitals)
OWN_PASCAL = Case(PASCAL.pattern, _capitals, recases=True)


def letters(name: str) -> str:
    """What all the spellings of a name have in common."""
    return re.sub(r"[\W_]", "", name).lower()


def spellings(name: str, cases: Iterable[Case], defined: Iterable[str]) -> list[str]:
    """Those of `defined` that spell `name`: as it is, or in a convention that it is not in yet."""
    others = [case for case in cases if not case.holds(name) or case.recases]
    respelled = [
        each
        for each in defined
        if any(case.holds(each) for case in others) and letters(each) == letters(name)
    ]
    return [name, f"{name}_", *respelled]  # The underscore is the way around a keyword.
