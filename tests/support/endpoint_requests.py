"""Reads a request in any of the three wire formats, as strictly as the providers do."""

import base64
import itertools
import json
import re
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

from jsonschema import Draft202012Validator, SchemaError

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
COMMON = {"model", "stream", "tools", "tool_choice", "temperature", "top_p", "metadata"}
PARAMETERS = {
    "chat": COMMON
    | {"messages", "stream_options", "max_tokens", "max_completion_tokens", "reasoning_effort"}
    | {"seed", "stop", "parallel_tool_calls", "cache_control"},
    "responses": COMMON
    | {"input", "instructions", "max_output_tokens", "store", "include", "reasoning"}
    | {"prompt_cache_key"},
    "messages": COMMON
    | {"messages", "system", "max_tokens", "thinking", "output_config", "cache_control"},
}


class Malformed(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise Malformed(complaint)


@dataclass(slots=True)
class Turn:
    role: str  # user, assistant or tool
    text: str = ""
    calls: list = field(default_factory=list)  # of (id, name, arguments as text)
    answers: str | None = None
    images: int = 0


@dataclass
class Request:
    wire: str
    raw: bytes
    headers: dict
    body: dict
    system: str = ""
    messages: list = field(default_factory=list)  # of Turn
    tools: list = field(default_factory=list)  # their names

    @property
    def model(self):
        return self.body["model"]

    @property
    def role(self):
        """`builder`, for a system prompt that begins "You are the builder"."""
        match = re.match(r"\s*You are the \W*(\w+)", self.system)
        return match[1].lower() if match else ""

    @property
    def last(self):
        return self.messages[-1].text

    @property
    def turn(self):
        return sum(message.role == "assistant" for message in self.messages)

    @property
    def images(self):
        return sum(message.images for message in self.messages)

    @cached_property
    def text(self):
        parts = [self.system]
        for message in self.messages:
            parts += [message.text, *(f"{name} {text}" for _, name, text in message.calls)]
        return "\n".join(filter(None, parts))

    @cached_property
    def tokens(self):
        tools = json.dumps(self.body["tools"]) if self.tools else ""
        return len((self.text + tools).encode()) // 4 + 4 * len(self.messages) + 800 * self.images

    def __repr__(self):
        return f"<{self.role or 'request'} turn {self.turn}: {self.last[:200]!r}>"


def read_request(wire, raw, headers):
    try:
        request = Request(wire, raw, headers, json.loads(raw))
        unknown = set(request.body) - PARAMETERS[wire]
        require(not unknown, f"Unrecognized request argument supplied: {', '.join(unknown)}")
        require(isinstance(request.model, str), "model must be a string")
        require(request.body.get("tools") != [], "tools must not be an empty array")
        {"chat": _chat, "responses": _responses, "messages": _messages}[wire](request)
        require(len(set(request.tools)) == len(request.tools), "tool names must be unique")
        _check_order(request.messages)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise Malformed(f"the request has the wrong shape: {error!r}") from error
    return request


def _check_order(messages):
    require(messages and messages[0].role == "user", "the first message must be a user's")
    require(messages[-1].role != "assistant", "the last message must not be the assistant's")
    waiting, previous = [], None
    for message in messages:
        if message.role == "tool":
            require(message.answers in waiting, f"unknown tool call id {message.answers!r}")
            waiting.remove(message.answers)
        else:
            require(not waiting, f"tool calls were not answered: {waiting}")
            require(message.role != previous, f"two {previous} messages in a row")
            require(message.text or message.calls or message.images, "a message is empty")
            waiting = [id for id, _, _ in message.calls]
            require(all(waiting) and len(set(waiting)) == len(waiting), "call ids must differ")
        for _, name, arguments in message.calls:
            _check_call(name, arguments)
        previous = message.role
    require(not waiting, f"tool calls were not answered: {waiting}")


@lru_cache(maxsize=4096)
def _check_call(name, arguments):
    require(NAME.fullmatch(name), f"a call has the invalid name {name!r}")
    require(isinstance(json.loads(arguments), dict), "arguments must be a JSON object")


def _tool(name, schema):
    require(NAME.fullmatch(name), f"invalid tool name {name!r}")
    complaint = _schema_complaint(json.dumps(schema))
    require(not complaint, f"Invalid schema for function {name!r}: {complaint}")
    return name


@cache
def _schema_complaint(text):
    schema = json.loads(text)
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return error.message
    if schema.get("type") != "object" or "properties" not in schema:
        return "it must be an object with properties"
    for part in _subschemas(schema):
        if part.get("type") == "array" and "items" not in part:
            return "array schema missing items"
        if "properties" in part and set(part.get("required", ())) - set(part["properties"]):
            return "a required property is not defined"
    return ""


def _subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        for inner in (*schema.get("properties", {}).values(), schema.get("items")):
            yield from _subschemas(inner)


def _content(role, content, text_type, image_type=None):
    if isinstance(content, str):
        return Turn(role, content)
    texts = [part["text"] for part in content if part["type"] == text_type]
    images = [part for part in content if part["type"] == image_type]
    require(len(texts) + len(images) == len(content), f"invalid content in a {role} message")
    require(all(text.strip() for text in texts), "text blocks must not be blank")
    for image in images:
        if image_type == "image":
            kind, data = image["source"]["media_type"], image["source"]["data"]
        else:
            url = image["image_url"]["url"] if image_type == "image_url" else image["image_url"]
            require(image_type == "image_url" or "detail" in image, "an image needs its detail")
            kind, data = url.removeprefix("data:").split(";base64,")
        require(kind.startswith("image/") and base64.b64decode(data), "invalid image")
    return Turn(role, "\n\n".join(texts), images=len(images))


def _chat(request):
    for tool in request.body.get("tools", ()):
        require(tool["type"] == "function", "a tool must be a function")
        request.tools.append(_tool(tool["function"]["name"], tool["function"]["parameters"]))
    for index, message in enumerate(request.body["messages"]):
        role = message["role"]
        if role == "system":
            require(index == 0, "a system message must come first")
            request.system = _content(role, message["content"], "text").text
            continue
        require(role in ("user", "assistant", "tool"), f"unknown role {role!r}")
        require(message.get("tool_calls") != [], "tool_calls must not be an empty array")
        content = message.get("content") or "" if role == "assistant" else message["content"]
        turn = _content(role, content, "text", "image_url" if role == "user" else None)
        turn.answers = message["tool_call_id"] if role == "tool" else None
        for one in message.get("tool_calls", ()):
            require(one["type"] == "function", "a call must be a function's")
            turn.calls.append((one["id"], one["function"]["name"], one["function"]["arguments"]))
        request.messages.append(turn)


def _responses(request):
    request.system = request.body.get("instructions", "")
    for tool in request.body.get("tools", ()):
        require(tool["type"] == "function", "a tool must be a function")
        require(tool.get("strict") is False, "strict, the default, needs every property required")
        request.tools.append(_tool(tool["name"], tool["parameters"]))
    turns = request.messages
    _check_item_ids(request.body["input"])
    for item in request.body["input"]:
        kind = item.get("type", "message")
        if kind == "reasoning":
            require(item.get("encrypted_content"), "items are not persisted when store is false")
            require(isinstance(item["summary"], list), "a reasoning item needs its summary")
        elif kind == "function_call":
            if turns[-1].role != "assistant":
                turns.append(Turn("assistant"))
            turns[-1].calls.append((item["call_id"], item["name"], item["arguments"]))
        elif kind == "function_call_output":
            turns.append(_content("tool", item["output"], "input_text"))
            turns[-1].answers = item["call_id"]
        elif item["role"] == "assistant":
            if not isinstance(item["content"], str):
                require({"id", "status"} <= set(item), "an output message needs its id and status")
                require(all("annotations" in part for part in item["content"]), "no annotations")
            turns.append(_content("assistant", item["content"], "output_text"))
        else:
            require((kind, item["role"]) == ("message", "user"), f"unknown item {kind!r}")
            turns.append(_content("user", item["content"], "input_text", "input_image"))
    _check_unique_ids(turns)


def _check_item_ids(items):
    """OpenAI takes a reply's items with all their ids or with none."""
    for item, following in itertools.pairwise([{}, *items, {}]):
        if "id" in item and item["type"] == "reasoning":
            require("id" in following, "reasoning was provided without its required following item")
        if "id" in following and following["type"] != "reasoning":
            require("id" in item, "an item was provided without its required reasoning item")


def _messages(request):
    require(request.headers.get("anthropic-version"), "the anthropic-version header is required")
    require(request.body["max_tokens"] > 0, "max_tokens must be positive")
    request.system = _content("system", request.body.get("system", ""), "text").text
    for tool in request.body.get("tools", ()):
        request.tools.append(_tool(tool["name"], tool["input_schema"]))
    for index, message in enumerate(request.body["messages"]):
        role, blocks = message["role"], message["content"]
        require(role == ("user", "assistant")[index % 2], "roles must alternate")
        require(blocks, "a message is empty")
        if isinstance(blocks, str):
            request.messages.append(Turn(role, blocks))
        elif role == "assistant":
            request.messages.append(_assistant_blocks(blocks))
        else:
            results = [block for block in blocks if block["type"] == "tool_result"]
            require(blocks[: len(results)] == results, "tool results must come first")
            for result in results:
                request.messages.append(_content("tool", result["content"], "text", "image"))
                request.messages[-1].answers = result["tool_use_id"]
            if rest := blocks[len(results) :]:
                request.messages.append(_content("user", rest, "text", "image"))
    _check_unique_ids(request.messages)


def _assistant_blocks(blocks):
    thoughts = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
    require(not thoughts or blocks[0] in thoughts, "thinking must come first")
    require(all(b.get("signature") or b.get("data") for b in thoughts), "thinking is unsigned")
    rest = [block for block in blocks if block not in thoughts]
    turn = _content("assistant", [block for block in rest if block["type"] != "tool_use"], "text")
    for block in rest:
        if block["type"] == "tool_use":
            require(NAME.fullmatch(block["id"]), f"invalid tool_use id {block['id']!r}")
            turn.calls.append((block["id"], block["name"], json.dumps(block["input"])))
    return turn


def _check_unique_ids(turns):
    ids = [id for turn in turns for id, _, _ in turn.calls]
    require(len(set(ids)) == len(ids), "call ids must be unique")
