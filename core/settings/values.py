"""Checks what a person wrote, in the settings or in a HAND.toml, and builds Settings."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import is_dataclass
from types import UnionType
from typing import Annotated, Any, Literal, NewType, Union, get_args, get_origin

from handrail.core.base.errors import HandrailError
from handrail.core.base.notation import FLAGS, folded
from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.settings.schema import ROLES, Settings

Key = tuple[str, ...]
Values = dict[Key, Any]  # one entry for each setting that is given, such as ("build", "rounds")
Name = NewType("Name", str)  # text that a number cannot stand for


class Invalid(HandrailError):
    """A wrong value. Whoever read it knows the file, and what the key is called there."""

    def __init__(self, key: Key, fault: str) -> None:
        super().__init__(f"{dotted(key)} {fault}")
        self.key = key
        self.fault = fault


def dotted(key: Key) -> str:
    return ".".join(key)


def nearest(word: str, choices: Collection[str], likeness: float = 0.6) -> str:
    """The choice that was probably meant, or nothing if none is near."""
    from difflib import get_close_matches

    return "".join(get_close_matches(word[:100].lower(), choices, 1, likeness))


def did_you_mean(word: str, choices: Collection[str]) -> str:
    return (near := nearest(word, choices)) and f"Did you mean {near}?"


def checked(table: Json) -> Values:
    """The settings in nested tables, in the schema's spelling and types. Raises Invalid."""
    return dict(_entries(Settings, table, ()))


def nested(values: Values) -> Json:
    root: Json = {}
    for (*tables, name), value in values.items():
        table = root
        for each in tables:
            table = table.setdefault(each, {})
        if value != {}:
            table[name] = value
        else:
            table.setdefault(name, {})
    return root


def built(table: Json) -> Settings:
    """Settings from tables that were checked once. A key of another version is left out."""
    settings: Settings = _built(Settings, table)
    return settings


def _built(kind: Any, value: Any) -> Any:
    if is_dataclass(kind):
        known = kind.__annotations__
        given = {name: _built(known[name], item) for name, item in value.items() if name in known}
        return kind(**given)  # type: ignore[operator]
    if get_origin(kind) is dict:
        return {name: _built(get_args(kind)[1], item) for name, item in value.items()}
    return tuple(value) if get_origin(kind) is tuple else value


def _entries(kind: Any, value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    named = get_origin(kind) is dict
    if not named and not is_dataclass(kind):
        yield key, checked_value(kind, value, key)
    elif not checked_value(dict, value, key) and key:
        yield key, {}
    elif named and key not in (("models",), ("efforts",), ("agents",)):
        for name, item in value.items():
            yield from _entries(get_args(kind)[1], item, (*key, name))
    else:
        known = dict.fromkeys(ROLES, get_args(kind)[1]) if named else kind.__annotations__
        spellings: dict[str, str] = {}
        for written, item in value.items():
            name = folded(written)
            if (first := spellings.setdefault(name, written)) != written:
                raise Invalid((*key, written), f"is also given as {first}. Take one line out.")
            if name not in known:
                raise Invalid((*key, headline(written)), f"is not a setting. {_hint(name, known)}")
            yield from _entries(known[name], item, (*key, name))


def _hint(name: str, known: Collection[str]) -> str:
    # In TOML a key belongs to the header above it, so the commonest slip is the wrong table.
    for table, kind in Settings.__annotations__.items():
        if table == name:
            return f"{name} belongs at the top of the file, above every [table]."
        if is_dataclass(kind) and name in kind.__annotations__:
            return f"Did you mean {name} under [{table}]?"
    return did_you_mean(name, known) or f"Use one of: {', '.join(known)}."


def checked_value(kind: Any, value: Any, key: Key) -> Any:
    """A value as the type `kind`, however it was spelled. Raises Invalid."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return checked_value(parts[0], value, key)
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return [checked_value(parts[0], item, key) for item in items]
    if origin is Literal:
        return checked_choice(value, key, parts)
    if origin is Annotated:
        return _number(value, key, *parts)
    if kind in (int, float):
        return _number(value, key, kind, 0, 10**12)
    if kind is dict:
        if not isinstance(value, dict):
            raise Invalid(key, f"must be a table. Write [{dotted(key)}], with its keys below.")
        return value
    if kind is bool:
        return FLAGS[checked_choice(value, key, FLAGS, "true or false")]
    if kind is Name and not isinstance(value, str):
        raise Invalid(key, f'cannot be {headline(repr(value))}. Use text, or a list like ["a"].')
    return _text(value, key) if kind in (str, Name) else _json(value, key)


def checked_choice(value: Any, key: Key, choices: Collection[str], wanted: str = "") -> str:
    word = str(value).strip().lower()
    if word not in choices:
        hint = did_you_mean(word, choices) or f"Use {wanted or 'one of: ' + ', '.join(choices)}."
        raise Invalid(key, f'cannot be "{headline(str(value))}". {hint}')
    return word


def _number(value: Any, key: Key, kind: type, low: float, high: float) -> float:
    text = str(value).strip()
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text):
        text = text.replace(",", "")
    try:
        number = float(re.sub(r",(?=\d\d?$)", ".", text))
    except ValueError:
        number = math.nan
    if not low <= number <= high or (kind is int and not number.is_integer()):
        wanted = "a whole number" if kind is int else "a number"
        span = f"from {low:g} to {high:g}" if high < 10**12 else f"of {low:g} or more"
        raise Invalid(key, f'cannot be "{headline(str(value))}". Use {wanted} {span}.')
    return int(number) if kind is int else number


def _text(value: Any, key: Key) -> str:
    """Errors here never repeat the value, which may be a secret."""
    if isinstance(value, dict | list | bool | None) or "\0" in (text := str(value).strip()):
        raise Invalid(key, "must be text. Put it in quotes.")
    if key[0] in ("endpoint", "endpoints", "mcp") and key[-1] == "url" and text:
        _check_url(text, key)
    if key[0] in ("endpoint", "endpoints") and key[-1] == "key" and re.search(r"[^ -~]", text):
        raise Invalid(key, "holds a character that no key has. Copy the key again.")
    return text


def _check_url(text: str, key: Key) -> None:
    from urllib.parse import urlsplit

    try:
        url = urlsplit(text)
        sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[\x00-\x20]", text):
        raise Invalid(key, "is not a URL. Write it in full, such as http://localhost:11434/v1.")


def _json(value: Any, key: Key) -> Any:
    import json

    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise Invalid(key, "cannot be sent as JSON. Put it in quotes.") from error
