"""Makes sense of a finished draft: its reasoning, its words and its calls, however written."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from handrail.core.model.arguments import read_arguments, read_json
from handrail.core.model.types import ToolCall, ToolSpec
from handrail.core.model.wire.draft import CLOSE, MOST_CALLS, OPEN, Draft, DraftCall
from handrail.core.model.wire.history import safe_name

CUT = (
    "Your reply reached the token limit inside this call, so it was not run. "
    "Do less in one call: write a long file in several smaller parts."
)
TOO_MANY = f"Your reply had over {MOST_CALLS} calls, so none was run. Make a few at a time."

Tools = Mapping[str, ToolSpec]

_OPENER = re.compile(r"(?:<tool_call>\s*)?<function=([^>\s]+)>|<tool_call>")
# A body runs to its closing tag, the next call or the end. A tag inside a value does not count.
_JSON_BODY = re.compile(
    r'((?:"(?:[^"\\]++|\\.)*+"?|(?!</?tool_call>|</function>).)*+)'
    r"(?:</function>\s*)?(?:</tool_call>)?",
    re.DOTALL,
)
_TAGS_BODY = re.compile(
    r"(|.*?</parameter>)\s*</function>(?:\s*</tool_call>)?|(.*?)(?:</tool_call>)?\Z", re.DOTALL
)
_PARAMETER = re.compile(
    r"<parameter=([^>\s]+)>\n?(.*?)\n?</parameter>\s*(?=<parameter=|\Z)", re.DOTALL
)
_JSON_START = re.compile(r"\s*[\[{]")
_WHOLLY_FENCED = re.compile(r"\A```\w*\s*(<tool_call>.*|<function=.*|[\[{].*)```\Z", re.DOTALL)
_NAME = re.compile(r"""name["']\s*:\s*["']([\w.-]+)""")


def read_draft(draft: Draft, offered: Sequence[ToolSpec]) -> tuple[str, str, tuple[ToolCall, ...]]:
    """The reply's text, reasoning and calls."""
    reasoning = "".join(draft.reasoning)
    thought, text = _split_thought("".join(draft.text), closing_suffices=not reasoning)
    tools = {safe_name(tool.name): tool for tool in offered}
    drafts = draft.calls
    if tools and not drafts:
        text, drafts = _written_calls(text, tools)
    if len(drafts) > MOST_CALLS:
        return text, reasoning + thought, (ToolCall(_new_id(), drafts[0].name, {}, TOO_MANY),)
    calls: list[ToolCall] = []
    for one in drafts:
        id = one.id if one.id and all(one.id != c.id for c in calls) else _new_id()
        name = tools[one.name].name if one.name in tools else one.name
        if draft.cut and one is drafts[-1]:
            # Even if it parses: some servers close the JSON of a call that they cut.
            calls.append(ToolCall(id, name, {}, CUT))
            continue
        try:
            calls.append(ToolCall(id, name, read_arguments(one.arguments, repair=not draft.cut)))
        except ValueError as error:
            problem = f"The arguments are not valid JSON ({error}). Nothing was run. Call again."
            calls.append(ToolCall(id, name, {}, problem))
    return text, reasoning + thought, tuple(calls)


def _new_id() -> str:
    """Nine letters and digits, since Mistral's templates take no other."""
    return os.urandom(5).hex()[:9]


def _split_thought(text: str, closing_suffices: bool) -> tuple[str, str]:
    """Some templates put the opening tag in the prompt, so the reply has only the closing one."""
    thought, closed, rest = text.partition(CLOSE)
    if thought.lstrip().startswith(OPEN):
        return thought.lstrip().removeprefix(OPEN).strip(), rest.lstrip()
    quoted = thought.count("`") % 2 or OPEN in thought or _OPENER.search(thought)
    if closed and closing_suffices and not quoted:
        return thought.strip(), rest.lstrip()
    return "", text


def _written_calls(text: str, tools: Tools) -> tuple[str, list[DraftCall]]:
    """Calls that the server left in the text. One that is quoted as code is only an example."""
    rest = _WHOLLY_FENCED.sub(r"\1", text.strip()).strip()
    if rest.startswith(("{", "[")):
        bare = _json_calls(rest)
        if bare and all(call.name in tools for call in bare):
            return "", bare
    words, position, ticks = [], 0, 0
    calls: list[DraftCall] = []
    while opener := _OPENER.search(rest, position):
        if len(calls) > MOST_CALLS:
            return "", calls
        words.append(rest[position : opener.start()])
        ticks += words[-1].count("`")
        position = opener.end()
        name, is_json = opener[1], _JSON_START.match(rest, position)
        shape = _JSON_BODY if is_json else _TAGS_BODY
        if ticks % 2 or not (name or is_json) or not (match := shape.match(rest, position)):
            words.append(opener[0])
            continue
        body, position = match[match.lastindex or 0].strip(), match.end()
        if name:
            calls.append(DraftCall("", name, [_parameters(body, tools.get(name))]))
        else:
            calls += _json_calls(body) or _unreadable(body)
    return ("".join([*words, rest[position:]]).strip(), calls) if calls else (text, [])


def _json_calls(text: str) -> list[DraftCall]:
    try:
        value = read_json(text)
    except ValueError:
        return []
    calls = []
    for one in value if isinstance(value, list) else [value]:
        if isinstance(one, dict) and isinstance(one.get("function"), dict):
            one = one["function"]
        if not (isinstance(one, dict) and isinstance(one.get("name"), str)):
            return []
        beside = {key: item for key, item in one.items() if key != "name"}
        arguments = one.get("arguments", one.get("parameters", beside))
        calls.append(DraftCall("", one["name"], [json.dumps(arguments)]))
    return calls


def _unreadable(body: str) -> list[DraftCall]:
    """A call that will fail to parse, so that the model is told. Without a name there is none."""
    name = _NAME.search(body)
    return [DraftCall("", name[1], ["[", body])] if name else []


def _parameters(body: str, tool: ToolSpec | None) -> str:
    """The JSON for `<parameter=KEY>` tags, whose values are text unless the schema differs."""
    schemas = tool.parameters.get("properties", {}) if tool else {}
    arguments: dict[str, Any] = {}
    position = 0
    while match := _PARAMETER.match(body, position):
        (key, value), position = match.groups(), match.end()
        arguments[key] = value
        schema = schemas.get(key)
        if isinstance(schema, dict) and schema.get("type", "string") != "string":
            with suppress(ValueError):
                arguments[key] = read_json(value)
    return json.dumps(arguments) if position == len(body) else body
