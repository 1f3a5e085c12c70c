import json

import pytest

from handrail.core.agent.arguments import checked, unknown
from handrail.core.tools.mcp_schema import acceptable

TEXT, LIST, ANY_LIST = {"type": "string"}, {"type": "array"}, {"type": "array", "items": {}}
OPEN = {"additionalProperties": True}


@pytest.mark.parametrize(
    ("given", "offered", "arguments"),
    [
        ({}, {"properties": {}} | OPEN, {"a": 1}),
        ({"anyOf": True}, {"properties": {}} | OPEN, {"a": 1}),
        (json.loads('{"items":' * 65 + "1" + "}" * 65), {"properties": {}} | OPEN, {"a": 1}),
        ({"properties": {"type": TEXT}}, {"properties": {"type": TEXT}}, {"type": "array"}),
        ({"properties": {"a": LIST}}, {"properties": {"a": ANY_LIST}}, {"a": [1, "b"]}),
        (
            {"properties": {"a": {"anyOf": [TEXT, LIST]}}, "$defs": {"b": LIST}},
            {"properties": {"a": {"anyOf": [TEXT, ANY_LIST]}}, "$defs": {"b": ANY_LIST}},
            {"a": []},
        ),
        (
            {"properties": {}, "required": ["a"]},
            {"properties": {"a": {}}, "required": ["a"]},
            {"a": 1},
        ),
        (
            {"oneOf": [{"properties": {"a": TEXT, "b": TEXT}}, {"properties": {"b": LIST}}]},
            {"properties": {"a": TEXT, "b": {}}} | OPEN,
            {"b": [1]},
        ),
        (
            {"properties": {}, "additionalProperties": {}},
            {"properties": {}, "additionalProperties": {}},
            {"a": 1},
        ),
    ],
)
def test_endpoints_take_the_schema_and_no_valid_argument_is_lost(given, offered, arguments):
    schema = acceptable(given)
    assert schema == offered | {"type": "object"}
    assert (checked(arguments, schema), unknown(arguments, schema)) == (arguments, [])
