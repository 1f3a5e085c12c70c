"""The endpoint that every other test leans on really does refuse."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import openai
import pytest

from tests.support.endpoint import call, calls

USER = {"role": "user", "content": "Hi"}


def asked(arguments="{}"):
    one = {"id": "1", "type": "function", "function": {"name": "f", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [one]}


def answered(id="1"):
    return {"role": "tool", "tool_call_id": id, "content": "ok"}


def tool(name="f", **schema):
    parameters = {"type": "object", "properties": {}} | schema
    return [{"type": "function", "function": {"name": name, "parameters": parameters}}]


USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]}
ORPHAN = {"type": "function_call_output", "call_id": "9", "output": "ok"}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"}
SAID = {"type": "message", "role": "assistant", "content": "Hi"}
PARTS = {"content": [{"type": "output_text", "text": "Hi"}]}


@pytest.mark.parametrize(
    ("path", "body", "complaint"),
    [
        ("chat/completions", {"messages": [USER, asked(), USER]}, "not answered"),
        ("chat/completions", {"messages": [USER, asked(), answered("2")]}, "unknown tool call id"),
        ("chat/completions", {"messages": [USER, asked("{"), answered()]}, "wrong shape"),
        ("chat/completions", {"messages": [USER, USER]}, "two user messages"),
        ("chat/completions", {"messages": [USER, USER | {"role": "system"}]}, "must come first"),
        ("chat/completions", {"messages": [USER], "tools": tool("a.b")}, "invalid tool name"),
        ("chat/completions", {"messages": [USER], "tools": tool(type="obj")}, "Invalid schema"),
        ("chat/completions", {"messages": [USER], "tools": tool(required=["x"])}, "not defined"),
        ("chat/completions", {"messages": [USER], "num_ctx": 1}, "Unrecognized"),
        ("chat/completions", {"messages": [USER | {"content": "x" * 600_000}]}, "context length"),
        ("responses", {"input": [USER, ORPHAN]}, "unknown tool call id"),
        ("responses", {"input": [USER, SAID | PARTS, USER]}, "needs its id and status"),
        ("responses", {"input": [USER, THOUGHT, SAID, USER]}, "required following item"),
        ("responses", {"input": [USER, SAID | {"id": "msg_1"}, USER]}, "required reasoning item"),
        ("messages", {"messages": [USER, USE, USER], "max_tokens": 1}, "not answered"),
        ("messages", {"messages": [USER]}, "max_tokens"),
    ],
)
def test_it_refuses_what_providers_refuse(endpoint, path, body, complaint):
    headers = {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"}
    data = json.dumps({"model": "scripted", **body}).encode()
    with pytest.raises(HTTPError) as caught:
        build_opener(ProxyHandler({})).open(Request(f"{endpoint.url}/{path}", data, headers))
    with caught.value as response:
        assert response.code == 400
        assert complaint in response.read().decode()
    assert len(endpoint.errors + endpoint.overflows) == 1
    endpoint.errors.clear()


def test_the_official_client_reads_its_streams(endpoint):
    endpoint.script([calls(call("f", path="ä"), text="On it.")])
    with (
        openai.OpenAI(base_url=endpoint.url, api_key=endpoint.key) as client,
        client.chat.completions.stream(model="scripted", messages=[USER]) as stream,
    ):
        message = stream.get_final_completion().choices[0].message
    assert message.content == "On it."
    assert json.loads(message.tool_calls[0].function.arguments) == {"path": "ä"}
