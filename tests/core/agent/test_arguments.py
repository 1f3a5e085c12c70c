import pytest

from handrail.core.agent.arguments import BadArguments, checked, signature, unknown
from handrail.core.agent.tool import argument, parameters

ACTION = parameters({"type": {"type": "string", "enum": ["click"]}}, {"value": argument("string")})
SCHEMA = parameters(
    {"path": argument("string")},
    {
        "line": argument("integer"),
        "all": argument("boolean"),
        "after": {"type": "array", "items": argument("string")},
        "actions": {"type": "array", "items": ACTION},
        "either": {"type": ["string", "null"]},
        "anything": {"anyOf": [argument("string"), argument("integer")]},
    },
)


@pytest.mark.parametrize(
    ("name", "given", "read"),
    [
        ("path", "5", "5"),
        ("path", 5, "5"),
        ("line", "5", 5),
        ("line", 5.0, 5),
        ("all", "False", False),
        ("after", '["a", "b"]', ["a", "b"]),
        ("after", "t_1", ["t_1"]),
        ("after", "", []),
        ("actions", {"type": "click", "value": 3}, [{"type": "click", "value": "3"}]),
        ("either", "x", "x"),
        ("either", None, None),
        ("anything", 7, 7),
    ],
)
def test_a_value_with_one_reading_is_mended(name, given, read):
    mended = checked({"path": "a"} | {name: given}, SCHEMA)[name]
    assert (mended, type(mended)) == (read, type(read))


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({}, "`path` is missing"),
        ({"path": None}, "`path` must be of type string"),
        ({"path": ["a"]}, "`path` must be of type string"),
        ({"path": "a", "line": "ten"}, "`line` must be of type integer"),
        ({"path": "a", "line": True}, "`line` must be of type integer"),
        ({"path": "a", "line": 1.5}, "`line` must be of type integer"),
        ({"path": "a", "all": "maybe"}, "`all` must be of type boolean"),
        ({"path": "a", "after": '["a", '}, "`after` must be of type array"),
        ({"path": "a", "actions": [{}]}, "`actions[0].type` is missing"),
        ({"path": "a", "actions": [{"type": "tap"}]}, 'must be one of ["click"]'),
    ],
)
def test_anything_else_is_refused_by_name(given, problem):
    with pytest.raises(BadArguments) as raised:
        checked(given, SCHEMA)
    assert problem in str(raised.value)


def test_a_null_optional_argument_is_one_left_out():
    assert checked({"path": "a", "line": None}, SCHEMA) == {"path": "a"}


@pytest.mark.parametrize(
    "odd", [True, None, {"required": True}, {"properties": None}, {"type": [{}]}, {"enum": 3}]
)
def test_a_servers_malformed_schema_stops_no_call(odd):
    assert checked({"a": {"b": 1}}, {"properties": {"a": odd}}) == {"a": {"b": 1}}


def test_arguments_are_unknown_only_where_the_schema_lists_them_all():
    assert unknown({"path": "a", "mode": "w"}, SCHEMA) == ["mode"]
    assert unknown({"mode": "w"}, SCHEMA | {"additionalProperties": True}) == []
    assert signature("act", ACTION) == "act(type, value?)"
