"""Chat Completions, with what each of its many servers adds to it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from handrail.core.base.record import Json
from handrail.core.model.dialect import Dialect
from handrail.core.model.faults import declined, stream_fault, unfinished
from handrail.core.model.types import Message, Request
from handrail.core.model.wire.draft import Draft, DraftCall, Tokens, amount
from handrail.core.model.wire.history import Exchange, safe_name, spoken

# What Gemini takes for a call that it did not sign itself.
STAND_IN = {"google": {"thought_signature": "skip_thought_signature_validator"}}

_BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
_DONE = ("stop", "tool_calls", "function_call", "tool_use", "end_turn", "stop_sequence")
_DONE_TOO = ("", "eos", "eos_token", "end", "complete", "completed")
_AT_LIMIT = ("length", "model_length", "max_tokens")


class Chat:
    path = "chat/completions"
    history = "messages"

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._by_index: dict[int, DraftCall] = {}
        self._refusal = ""

    @staticmethod
    def body(request: Request, dialect: Dialect, limit: int | None) -> Json:
        body: Json = {"stream_options": {"include_usage": True}}
        if limit:
            body[dialect.limit_name] = limit
        if re.search("claude|anthropic/", dialect.model, re.I):  # through a gateway
            body["cache_control"] = {"type": "ephemeral"}
        if effort := dialect.effort(request):
            body["reasoning_effort"] = "none" if effort == "off" else effort
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": safe_name(tool.name),
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in request.tools
            ]
        system = [{"role": "system", "content": request.system}] if request.system else []
        return body | {"messages": system}

    @staticmethod
    def items(exchange: Exchange, dialect: Dialect) -> Iterator[Json]:
        if exchange.reply:
            yield _assistant(exchange.reply, dialect)
            # Ids go back as they came: Kimi repeats its own, and stops calling if they change.
            for call, (text, _) in zip(exchange.reply.calls, exchange.results, strict=False):
                yield {"role": "tool", "tool_call_id": call.id, "content": text}
        if exchange.images:
            images = [
                {"type": "image_url", "image_url": {"url": one.url}} for one in exchange.images
            ]
            yield {"role": "user", "content": [{"type": "text", "text": exchange.text}, *images]}
        elif exchange.said:
            yield {"role": "user", "content": exchange.text}

    @staticmethod
    def tokens(usage: Json) -> Tokens:
        cached = amount(usage, "prompt_tokens_details", "cached_tokens")
        sent = amount(usage, "prompt_tokens")
        # Gemini bills its thinking as output, and counts it only in the total.
        rest = amount(usage, "total_tokens") - sent if sent else 0
        return Tokens(
            sent,
            max(amount(usage, "completion_tokens"), rest),
            cached or amount(usage, "prompt_cache_hit_tokens"),
            amount(usage, "prompt_tokens_details", "cache_write_tokens"),
        )

    def read(self, event: Json) -> None:
        draft = self._draft
        if usage := event.get("usage"):
            draft.tokens = self.tokens(usage)
            draft.cost = reported_cost(usage)
        for choice in (event.get("choices") or ())[:1]:
            reason = (choice.get("finish_reason") or "").lower()
            if choice.get("error") or reason in _BROKEN_OFF:
                raise stream_fault(choice.get("error") or "it broke off its reply")
            if reason.startswith("content_filter"):
                raise declined(self._refusal)
            if reason not in (*_DONE, *_DONE_TOO, *_AT_LIMIT, "refusal"):
                raise unfinished(choice["finish_reason"])
            whole = "delta" not in choice and "message" in choice
            self._read_delta(choice.get("message" if whole else "delta") or {}, whole)
            if reason == "refusal" or (self._refusal and (whole or reason)):
                raise declined(self._refusal)
            draft.finished |= whole or bool(reason)
            draft.cut |= reason in _AT_LIMIT

    def _read_delta(self, delta: Json, whole: bool) -> None:
        draft = self._draft
        if isinstance(delta.get("reasoning_content"), str):
            draft.opaque["reasoning_content"] = True
        thought = delta.get("reasoning_content") or delta.get("reasoning") or ""
        details = delta.get("reasoning_details") or ()
        for detail in details:
            _merge_detail(draft.opaque.setdefault("reasoning_details", []), detail)
        draft.add_reasoning(
            thought or "".join(one.get("text") or one.get("summary") or "" for one in details)
        )
        if delta.get("reasoning") and not details:  # as vLLM and Ollama name it
            draft.opaque["reasoning_field"] = True
        self._refusal += delta.get("refusal") or ""
        if content := delta.get("content"):
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            draft.add_text(content)
        for part in delta.get("tool_calls") or ():
            function = part.get("function") or {}
            name, arguments = function.get("name"), function.get("arguments") or ""
            call = None if whole else self._continued(part, name, arguments)
            call = call or draft.open_call(part.get("id"), name)
            if part.get("index") is not None:
                self._by_index[part["index"]] = call
            call.name = call.name or str(name or "")
            call.extra = part.get("extra_content") or call.extra
            draft.add_arguments(
                call, arguments if isinstance(arguments, str) else json.dumps(arguments)
            )

    def _continued(self, part: Json, name: str | None, arguments: Any) -> DraftCall | None:
        """The call that a delta adds to. Gemini gives no index, and Ollama gives all the same."""
        calls, id = self._draft.calls, part.get("id")
        if part.get("index") is not None:
            call = self._by_index.get(part["index"])
        else:
            named = (call for call in calls if id and call.id == id)
            call = next(named, calls[-1] if calls else None)
        if call is None or not name or not call.name:
            return call
        another = (id and call.id and id != call.id) or name != call.name
        return None if another or (arguments and _is_whole(call.arguments)) else call


def reported_cost(usage: Json) -> float | None:
    """With the person's own key, OpenRouter's `cost` is only its fee."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        details = usage.get("cost_details")
        parts.append(details.get("upstream_inference_cost") if isinstance(details, dict) else None)
    # One that is negative or NaN would switch a budget off.
    known = [each for each in parts if isinstance(each, int | float) and 0 <= each < 10**6]
    return sum(known) if len(known) == len(parts) else None


def _is_whole(arguments: str) -> bool:
    try:
        return arguments.rstrip().endswith("}") and isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


def _merge_detail(details: list[Json], part: Json) -> None:
    """OpenRouter streams each reasoning block in parts, and wants it back whole."""
    place = (part.get("index"), part.get("type"))
    same = [one for one in details if (one.get("index"), one.get("type")) == place]
    if not same or part.get("type") == "reasoning.encrypted":
        details.append(dict(part))
        return
    for key, value in part.items():
        if key in ("text", "summary"):
            same[-1][key] = (same[-1].get(key) or "") + (value or "")
        elif value:
            same[-1][key] = value


def _assistant(reply: Message, dialect: Dialect) -> Json:
    message: Json = {"role": "assistant", "content": spoken(reply)}
    opaque = dialect.opaque(reply)
    if "reasoning_details" in opaque:
        message["reasoning_details"] = opaque["reasoning_details"]
    wanted = dialect.reasoning_back
    if wanted or (wanted is None and reply.calls and "reasoning_content" in opaque):
        message["reasoning_content"] = reply.reasoning
    elif wanted is None and reply.calls and "reasoning_field" in opaque:
        message |= {} if "reasoning_details" in opaque else {"reasoning": reply.reasoning}
    if not reply.calls:
        return message
    message["tool_calls"] = calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": safe_name(call.name), "arguments": call.encoded},
        }
        for call in reply.calls
    ]
    extras = opaque.get("extra_content") or ([STAND_IN] if dialect.stand_in_signatures else ())
    for call, extra in zip(calls, extras, strict=False):
        if extra:
            call["extra_content"] = extra
    return message
