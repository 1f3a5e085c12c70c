"""Loosens the schema of an MCP tool into the part of JSON Schema that endpoints accept."""

from typing import Any

from handrail.core.base.nesting import too_deep
from handrail.core.base.record import Json

_SHAPES = ("anyOf", "oneOf", "allOf")
_NOT_AT_THE_TOP = (*_SHAPES, "enum", "not")


def acceptable(given: Json) -> Json:
    """One refused schema fails every request. The server still checks what this lets through."""
    if too_deep(given):
        given = {}
    schema = {key: part for key, part in given.items() if key not in _NOT_AT_THE_TOP}
    shapes = [shape for key in _SHAPES if isinstance(given.get(key), list) for shape in given[key]]
    properties: Json = {}
    for shape in (*shapes, given):
        if isinstance(shape, dict) and isinstance(shape.get("properties"), dict):
            for name, part in shape["properties"].items():
                properties[name] = part if properties.get(name, part) == part else {}
    if shapes or "properties" not in given:
        schema["additionalProperties"] = True
    completed: Json = _completed(schema | {"type": "object", "properties": properties})
    return completed


def _completed(schema: Any) -> Any:
    """With `items` for every array, and a property for every name that is required."""
    if isinstance(schema, list):
        return [_completed(one) for one in schema]
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    for key in schema.keys() & {"items", "additionalProperties", *_SHAPES}:
        schema[key] = _completed(schema[key])
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        if isinstance(schema[key], dict):
            schema[key] = {name: _completed(part) for name, part in schema[key].items()}
    kind, required = schema.get("type"), schema.get("required")
    if "array" in (kind if isinstance(kind, list) else [kind]):
        schema.setdefault("items", {})
    if isinstance(schema.get("properties"), dict) and isinstance(required, list):
        for name in required:
            schema["properties"].setdefault(str(name), {})
    return schema
