"""OpenAI's Responses, used without stored state: encrypted reasoning travels with each request."""

import zlib
from collections.abc import Iterator, Sequence

from handrail.core.base.record import Json
from handrail.core.model.dialect import Dialect
from handrail.core.model.faults import declined, stream_fault, unfinished
from handrail.core.model.types import Message, Request
from handrail.core.model.wire.draft import Draft, DraftCall, Tokens, amount
from handrail.core.model.wire.history import Exchange, safe_name, spoken, taken


class Responses:
    path = "responses"
    history = "input"

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._items: list[Json] = []

    @staticmethod
    def body(request: Request, dialect: Dialect, limit: int | None) -> Json:
        body: Json = {
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if dialect.summaries:
            body["reasoning"] = {"summary": "auto"}
        if effort := dialect.effort(request):
            body.setdefault("reasoning", {})["effort"] = "none" if effort == "off" else effort
        if request.messages:  # Requests that begin alike go to the machine that has them cached.
            start = f"{request.system}{request.messages[0].text}".encode(errors="replace")
            body["prompt_cache_key"] = f"{zlib.crc32(start):08x}"
        if limit:
            body["max_output_tokens"] = limit
        if request.system:
            body["instructions"] = request.system
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "name": safe_name(tool.name),
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": False,  # or every optional argument becomes a required one
                }
                for tool in request.tools
            ]
        return body

    @staticmethod
    def items(exchange: Exchange, dialect: Dialect) -> Iterator[Json]:
        if exchange.reply:
            items = [*_replayed(exchange.reply, exchange.ids, dialect)]
            order = dialect.opaque(exchange.reply).get("order", ())
            yield from filter(None, [taken(items, kind) for kind in order])
            yield from items
        for id, (text, _) in zip(exchange.ids, exchange.results, strict=False):
            yield {"type": "function_call_output", "call_id": id, "output": text}
        if exchange.text:
            content = [{"type": "input_text", "text": exchange.text}]
            for image in exchange.images:
                content.append({"type": "input_image", "image_url": image.url, "detail": "auto"})
            yield {"type": "message", "role": "user", "content": content}

    @staticmethod
    def tokens(usage: Json | None) -> Tokens:
        return Tokens(
            amount(usage, "input_tokens"),
            amount(usage, "output_tokens"),
            amount(usage, "input_tokens_details", "cached_tokens"),
            amount(usage, "input_tokens_details", "cache_write_tokens"),
        )

    def read(self, event: Json) -> None:
        draft = self._draft
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta":
                draft.add_text(event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                draft.add_reasoning(event["delta"])
            case "reasoning_summary_part.added" if draft.reasoning:
                draft.add_reasoning("\n\n")
            case "output_item.added" if event["item"].get("type") == "function_call":
                draft.open_call(event["item"].get("call_id"), event["item"].get("name"))
            case "output_item.added" if event["item"].get("type") == "message" and draft.text:
                draft.add_text("\n\n")
            case "function_call_arguments.delta" if draft.calls:
                draft.add_arguments(draft.calls[-1], event["delta"])
            case "output_item.done":
                self._items.append(event["item"])
            case "completed" | "incomplete" | "failed":
                self._finish(event["response"])
            case "" if "output" in event:
                self._finish(event)

    def _finish(self, response: Json) -> None:
        """Deltas were for showing. The finished items say what the calls are."""
        draft = self._draft
        if response.get("error") or response.get("status") == "failed":
            raise stream_fault(response.get("error") or "it broke off its reply")
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise declined()
        if response.get("status") not in (None, "completed", "incomplete"):
            raise unfinished(response["status"])
        items = response.get("output") or self._items
        calls = [
            DraftCall(str(item.get("call_id") or ""), item["name"], [item.get("arguments") or ""])
            for item in items
            if item.get("type") == "function_call"
        ]
        draft.calls = calls + draft.calls[len(calls) :]
        messages = [item for item in items if item.get("type") == "message"]
        parts = [part for item in messages for part in item.get("content") or ()]
        if refusals := [part.get("refusal") for part in parts if part.get("type") == "refusal"]:
            raise declined(refusals[0])
        if not draft.text:
            draft.add_text(_words(messages))
        # A document is its role's reply, so remarks on the way to the answer are left out.
        if answer := _words([item for item in messages if item.get("phase") == "final_answer"]):
            draft.text = [answer]
        if messages and messages[-1].get("phase"):
            draft.opaque["phase"] = messages[-1]["phase"]
        draft.opaque |= _reasoning(items)
        draft.tokens = self.tokens(response.get("usage"))
        draft.finished, draft.cut = True, response.get("status") == "incomplete"


def _reasoning(items: list[Json]) -> Json:
    """What goes back of a reply's reasoning. With nothing stored, only encrypted reasoning can."""
    kept = [
        {"type": "reasoning", "summary": item.get("summary") or []}
        | {"encrypted_content": item["encrypted_content"]}
        for item in items
        if item.get("type") == "reasoning" and item.get("encrypted_content")
    ]
    if not kept or all(item.get("type") == "reasoning" for item in items):
        return {}  # Reasoning that led to nothing is refused.
    ids: dict[str, list[str | None]] = {}
    items = [e for e in items if e.get("type") != "reasoning" or e.get("encrypted_content")]
    for item in items:
        ids.setdefault(str(item.get("type")), []).append(item.get("id"))
    return {"reasoning": kept, "ids": ids, "order": [item.get("type") for item in items]}


def _replayed(reply: Message, call_ids: Sequence[str], dialect: Dialect) -> Iterator[Json]:
    """The schema wants reasoning with its id, and that binds the items after it to theirs.

    Any other item goes without: an id is looked up, and nothing is stored.
    """
    opaque = dialect.opaque(reply)
    ids = opaque.get("ids", {}) if dialect.item_ids else {}
    unused = {kind: iter(each) for kind, each in ids.items()}

    def named(item: Json) -> Json:
        id = next(unused.get(item["type"], iter(())), None)
        return item | {"id": id} if id else item

    yield from map(named, opaque.get("reasoning", ()))
    if text := spoken(reply):
        # Only as a plain string may an assistant's words come with no id and status.
        message = named({"type": "message", "role": "assistant", "content": text})
        if "id" in message:
            part = {"type": "output_text", "text": text, "annotations": []}
            message |= {"status": "completed", "content": [part]}
        yield message | ({"phase": opaque["phase"]} if "phase" in opaque else {})
    for id, call in zip(call_ids, reply.calls, strict=True):
        item = {"type": "function_call", "call_id": id, "name": safe_name(call.name)}
        yield named(item | {"arguments": call.encoded})


def _words(messages: list[Json]) -> str:
    return "\n\n".join(
        "".join(part.get("text") or "" for part in item.get("content") or ()) for item in messages
    )
