"""Anthropic's Messages, with prompt caching and signed thinking."""

import json
from collections.abc import Iterator

from handrail.core.base.record import Json
from handrail.core.model.dialect import Dialect
from handrail.core.model.faults import declined, unfinished
from handrail.core.model.types import Request
from handrail.core.model.wire.draft import Draft, DraftCall, Tokens, amount
from handrail.core.model.wire.history import Exchange, safe_name, spoken, taken

_DONE = ("end_turn", "tool_use", "stop_sequence")
_AT_LIMIT = ("max_tokens", "model_context_window_exceeded")


class Messages:
    path = "messages"
    history = "messages"

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._calls: dict[int, DraftCall] = {}
        self._thoughts: dict[int, Json] = {}
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}  # the type of each, and the words of a text

    @staticmethod
    def body(request: Request, dialect: Dialect, limit: int | None) -> Json:
        # At the top level the cache mark follows the last block, and no old message changes.
        body: Json = {"cache_control": {"type": "ephemeral"}}
        body["max_tokens"] = min(limit or dialect.output_cap, dialect.output_cap)
        if (effort := dialect.effort(request)) == "off":
            body["thinking"] = {"type": "disabled"}
        elif effort:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
            body["output_config"] = {"effort": effort}
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {
                    "name": safe_name(tool.name),
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in request.tools
            ]
        return body

    @staticmethod
    def items(exchange: Exchange, dialect: Dialect) -> Iterator[Json]:
        if reply := exchange.reply:
            blocks: list[Json] = [*dialect.opaque(reply).get("thinking", ())]
            if text := spoken(reply):
                blocks.append({"type": "text", "text": text})
            for id, call in zip(exchange.ids, reply.calls, strict=True):
                name = safe_name(call.name)
                blocks.append({"type": "tool_use", "id": id, "name": name, "input": call.arguments})
            yield {"role": "assistant", "content": _as_they_came(blocks, dialect.opaque(reply))}
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}
            for id, (text, failed) in zip(exchange.ids, exchange.results, strict=False)
        ]
        if exchange.text:
            blocks.append({"type": "text", "text": exchange.text})
        for image in exchange.images:
            source = {"type": "base64", "media_type": image.media_type, "data": image.data}
            blocks.append({"type": "image", "source": source})
        yield {"role": "user", "content": blocks}

    @staticmethod
    def tokens(usage: Json) -> Tokens:
        read = amount(usage, "cache_read_input_tokens")
        written = amount(usage, "cache_creation_input_tokens")
        sent = amount(usage, "input_tokens") + read + written
        return Tokens(sent, amount(usage, "output_tokens"), read, written)

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "content_block_delta":
                self._add(event["index"], event["delta"])
            case "message_delta":
                self._count(event.get("usage"))
                self._finish(event["delta"].get("stop_reason"), event["delta"])
            case "message":
                for index, block in enumerate(event["content"]):
                    self._open(index, block)
                self._count(event.get("usage"))
                self._finish(event.get("stop_reason") or "end_turn", event)

    def _open(self, index: int, block: Json) -> None:
        draft = self._draft
        self._blocks[index] = {"type": block.get("type"), "text": block.get("text") or ""}
        match block.get("type"):
            case "text":
                draft.add_text(block.get("text") or "")
            case "thinking" | "redacted_thinking":
                self._thoughts[index] = block
                draft.add_reasoning(block.get("thinking") or "")
            case "tool_use":
                self._calls[index] = draft.open_call(block.get("id"), block.get("name"))
                if block.get("input"):
                    draft.add_arguments(self._calls[index], json.dumps(block["input"]))

    def _add(self, index: int, delta: Json) -> None:
        match delta.get("type"):
            case "text_delta":
                self._draft.add_text(delta["text"])
                self._blocks.get(index, {"text": ""})["text"] += delta["text"]
            case "input_json_delta" if index in self._calls:
                self._draft.add_arguments(self._calls[index], delta["partial_json"])
            case "thinking_delta" | "signature_delta" as kind:
                key, block = kind.removesuffix("_delta"), self._thoughts[index]
                block[key] = block.get(key, "") + delta[key]
                self._draft.add_reasoning(delta.get("thinking", ""))

    def _count(self, usage: Json | None) -> None:
        self._usage |= {key: value for key, value in (usage or {}).items() if value}
        self._draft.tokens = self.tokens(self._usage)

    def _finish(self, reason: str | None, ending: Json) -> None:
        if reason == "refusal":
            details = ending.get("stop_details") or {}
            raise declined(details.get("explanation") or details.get("category"))
        if reason and reason not in (*_DONE, *_AT_LIMIT):
            raise unfinished(reason)
        if signed := [b for b in self._thoughts.values() if b.get("signature") or b.get("data")]:
            self._draft.opaque["thinking"] = signed
            came = [
                each for each in self._blocks.values() if each["text"] or each["type"] != "text"
            ]
            kinds = [each["type"] for each in came]
            usual = sorted(kinds, key=lambda kind: (kind == "tool_use", kind == "text"))
            if kinds != usual or kinds.count("text") > 1:
                self._draft.opaque["blocks"] = came
        self._draft.finished |= bool(reason)
        self._draft.cut |= reason in _AT_LIMIT


def _as_they_came(blocks: list[Json], opaque: Json) -> list[Json]:
    """Thinking can stand between texts and calls, and is refused anywhere else."""
    came, others = opaque.get("blocks", ()), [each for each in blocks if each["type"] != "text"]
    ordered = [each if each["type"] == "text" else taken(others, each["type"]) for each in came]
    return ordered if came and all(ordered) and not others else blocks
