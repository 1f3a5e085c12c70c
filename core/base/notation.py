"""TOML and JSON as people type and paste them. A valid text always means what its standard says."""

import json
import re
from collections.abc import Callable
from typing import Any

from handrail.core.base.errors import HandrailError
from handrail.core.base.nesting import NESTING_LIMIT, too_deep
from handrail.core.base.text import plain_spaces

FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True)
FLAGS |= dict.fromkeys(("false", "no", "off", "0"), False)

# Each pattern steps over strings, so that what looks like a slip inside one is left alone.
_STRING = r'"(?:\\.|[^"\\])*+"?'
_CURLY = r'[“„](?P<curly>[^“”„"\n]*+)[”“"]'
_TOML_SLIPS = re.compile(
    rf"(?s:'''.*?'''|\"\"\".*?\"\"\")|{_STRING}|'[^'\n]*+'?|#.*|{_CURLY}|‘(?P<single>[^‘’\n]*+)’"
)
_JSON_SLIPS = re.compile(rf"{_STRING}|{_CURLY}|(?P<blank>//.*|(?s:/\*.*?(?:\*/|\Z)))")
_LAST_COMMA = re.compile(rf"{_STRING}|(?P<blank>,)(?=\s*+[\]}}])")
_DEEP_KEY = re.compile(rf"(?<![\w.-])(?:[\w-]++\.){{{NESTING_LIMIT}}}")


def parse_toml(text: str, origin: object) -> dict[str, Any]:
    """Raises HandrailError, which names `origin`."""
    import tomllib

    if _DEEP_KEY.search(text):  # tomllib takes time and memory by the square of a key's depth.
        raise _past_the_limit(origin)
    try:
        table: dict[str, Any] = _parse(tomllib.loads, text, mended_toml, origin)
    except tomllib.TOMLDecodeError as error:
        raise HandrailError(f"{origin} is not valid TOML: {error}. Fix that line.") from error
    return table


def parse_json(text: str, origin: object) -> Any:
    """Comments and a comma after the last item are allowed, as in editors' own settings."""
    try:
        return _parse(json.JSONDecoder(strict=False).decode, text, _mended_json, origin)
    except json.JSONDecodeError as error:
        place = f"at line {error.lineno}, column {error.colno}"
        raise HandrailError(
            f"{origin} is not valid JSON: {error.msg} {place}. Fix that line."
        ) from error


def mended_toml(text: str) -> str:
    """Without the non-breaking spaces and curly quotes of web pages and word processors."""
    return _TOML_SLIPS.sub(_mend, plain_spaces(text))


def read_flag(value: object) -> bool | None:
    return FLAGS.get(str(value).strip().lower())


def folded(key: str) -> str:
    """What the spellings of a key have in common."""
    return key.strip().lower().replace("-", "_")


def _mended_json(text: str) -> str:
    return _LAST_COMMA.sub(_mend, _JSON_SLIPS.sub(_mend, plain_spaces(text)))


def _mend(found: re.Match[str]) -> str:
    """Of the same length, so that an error still names the right line and column."""
    match found.lastgroup:
        case "curly":
            return f'"{found["curly"]}"'
        case "single":
            return f"'{found['single']}'"
        case "blank":
            return re.sub(".", " ", found[0])
    return found[0]


def _parse(
    loads: Callable[[str], Any], text: str, mended: Callable[[str], str], origin: object
) -> Any:
    try:
        try:
            value = loads(text)
        except ValueError:
            value = loads(mended(text))
    except RecursionError as error:
        raise _past_the_limit(origin) from error
    except ValueError as error:
        if type(error) is ValueError:  # Python's limit on digits, and not the parser's own error.
            raise HandrailError(f"{origin} holds a number too long to read. Quote it.") from error
        raise
    if too_deep(value):
        raise _past_the_limit(origin)
    return value


def _past_the_limit(origin: object) -> HandrailError:
    return HandrailError(f"{origin} is nested over {NESTING_LIMIT} levels deep. Flatten it.")
