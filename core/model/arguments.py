"""Reads a call's JSON, and repairs it only where it can mean one thing.

General repair libraries also close a string that was cut and guess where a stray quote belongs.
Either would write a file that the model never meant.
"""

import json
import math
import re
from typing import Any

from handrail.core.base.nesting import NESTING_LIMIT, too_deep
from handrail.core.base.record import Json

_FENCE = re.compile(r"\A```\w*\s*(.*?)```\Z", re.DOTALL)
_TOKEN = re.compile(
    r"""\s*+("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\w.+-]++|[][{}:,])""", re.DOTALL
)
_QUOTING = re.compile(r'\\.|"', re.DOTALL)
_WORDS = {"True": "true", "False": "false", "None": "null"}
_CLOSERS = {"{": "}", "[": "]"}
_TOO_DEEP = f"it is nested over {NESTING_LIMIT} levels deep"


def read_arguments(text: str, *, repair: bool = True) -> Json:
    """Raises ValueError, which says what is wrong, unless `text` is one JSON object."""
    value = read_json(text, repair=repair) if text.strip() else {}
    if isinstance(value, str):  # encoded twice
        value = read_json(value, repair=repair)
    if value is not None and not isinstance(value, dict):
        raise ValueError("they must be one object of named arguments")
    return value or {}


def read_json(text: str, *, repair: bool = True) -> Any:
    try:
        return _load(text)
    except ValueError as error:
        if not repair:
            raise
        try:
            return _load(_mend(_FENCE.sub(r"\1", text.strip()).strip()))
        except ValueError:
            raise error from None


def _load(text: str) -> Any:
    try:
        value = json.loads(text, strict=False, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if too_deep(value):
        raise ValueError(_TOO_DEEP)
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number


def _mend(text: str) -> str:
    """Python's spellings, bare keys, trailing commas, and one brace too few or too many."""
    tokens: list[str] = []
    wanted: list[str] = []
    position = 0
    while position < len(text):
        if not (match := _TOKEN.match(text, position)):
            raise ValueError("a string is not closed")
        token, position = match[1], match.end()
        if token in _CLOSERS:
            wanted.append(_CLOSERS[token])
            if len(wanted) > NESTING_LIMIT:
                raise ValueError(_TOO_DEEP)
        elif token in ("}", "]"):
            if not wanted:
                continue
            wanted.pop()
            if tokens[-1] == ",":
                tokens.pop()
        elif token == ":" and tokens and tokens[-1].isidentifier():
            tokens[-1] = f'"{tokens[-1]}"'
        elif token[0] in "'\"":
            token = f'"{_QUOTING.sub(_requote, token[1:-1])}"'
        tokens.append(_WORDS.get(token, token))
    # An open list may have had more items, and a last number more digits.
    if wanted == ["}"] and tokens[-1][-1] in '"]}':
        tokens.append("}")
    return " ".join(tokens)


def _requote(match: re.Match[str]) -> str:
    return {'"': '\\"', "\\'": "'"}.get(match[0], match[0])
