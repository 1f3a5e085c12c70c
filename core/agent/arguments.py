"""Checks a model's arguments against a tool's schema, and mends what has only one reading."""

import json
from contextlib import suppress
from typing import Any, TypeVar

from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.model.arguments import read_json

T = TypeVar("T")

_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
    "null": type(None),
}


class BadArguments(Exception):
    """The message is for the model."""


def checked(arguments: Json, schema: Json) -> Json:
    """The arguments, with `"5"` as 5 where a number is wanted, and without null optional ones."""
    return _object(arguments, schema, "")


def unknown(arguments: Json, schema: Json) -> list[str]:
    """The arguments that the tool has no use for."""
    if schema.get("additionalProperties", False) is not False or "patternProperties" in schema:
        return []
    return [name for name in arguments if name not in _part(schema, "properties", dict)]


def signature(name: str, schema: Json) -> str:
    """`read_file(path, offset?)`."""
    required = _part(schema, "required", list)
    names = [each if each in required else f"{each}?" for each in _part(schema, "properties", dict)]
    return f"{name}({', '.join(names)})"


def _object(value: Json, schema: Json, prefix: str) -> Json:
    properties, required = _part(schema, "properties", dict), _part(schema, "required", list)
    if missing := [f"`{prefix}{name}`" for name in required if name not in value]:
        raise BadArguments(f"{', '.join(missing)} is missing.")
    return {
        name: _value(item, properties.get(name), f"{prefix}{name}")
        for name, item in value.items()
        if item is not None or name in required or _takes_null(properties.get(name))
    }


def _value(value: Any, schema: object, path: str) -> Any:
    if not isinstance(schema, dict):
        return value
    kinds = _kinds(schema)
    if kinds and not _is_one_of(value, kinds):
        value = _mended(value, kinds, path)
    if (choices := _part(schema, "enum", list)) and value not in choices:
        raise BadArguments(f"`{path}` must be one of {json.dumps(choices)}.")
    if isinstance(value, dict):
        return _object(value, schema, f"{path}.")
    if isinstance(value, list):
        return [_value(item, schema.get("items"), f"{path}[{n}]") for n, item in enumerate(value)]
    return value


def _part(schema: object, key: str, kind: type[T]) -> T:
    """MCP servers write their own schemas, so a part of the wrong shape counts as absent."""
    part = schema.get(key) if isinstance(schema, dict) else None
    return part if isinstance(part, kind) else kind()


def _kinds(schema: object) -> list[str]:
    declared = [_part(schema, "type", str), *_part(schema, "type", list)]
    return [kind for kind in _TYPES if kind in declared]


def _takes_null(schema: object) -> bool:
    return any("null" in _kinds(each) for each in [schema, *_part(schema, "anyOf", list)])


def _is_one_of(value: Any, kinds: list[str]) -> bool:
    if isinstance(value, bool):
        return "boolean" in kinds
    return any(isinstance(value, _TYPES[kind]) for kind in kinds)


def _mended(value: Any, kinds: list[str], path: str) -> Any:
    readings: list[Any] = []
    if isinstance(value, str):
        with suppress(ValueError):
            text = value.lower() if len(value) <= len("false") else value
            readings.append(read_json(text, repair=False))
    elif isinstance(value, int | float):
        readings.append(json.dumps(value))
        if isinstance(value, float) and value.is_integer():
            readings.insert(0, int(value))
    if value is not None and not str(value).lstrip().startswith("["):
        readings.append([value] if value != "" else [])
    for reading in readings:
        if _is_one_of(reading, kinds):
            return reading
    shown = headline(json.dumps(value, ensure_ascii=False), 60)
    raise BadArguments(f"`{path}` must be of type {' or '.join(kinds)}, and was {shown}.")
