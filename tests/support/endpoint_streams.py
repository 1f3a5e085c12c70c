"""Writes an Answer as the events of each wire format: its content, and apart from it its end."""

import json


def signature(reasoning):
    return f"signed:{len(reasoning)}"


def render(request, answer, split):
    """Two lists of server-sent events. `split` breaks a text into fragments."""
    size = len(answer.text + answer.reasoning) + sum(len(one.arguments) for one in answer.calls)
    sent = request.tokens if answer.input_tokens is None else answer.input_tokens
    written = size // 4 + 1 if answer.output_tokens is None else answer.output_tokens
    writer = {"chat": _chat, "responses": _responses, "messages": _messages}[request.wire]
    return writer(request, answer, split, sent, written)


def _data(value):
    return f"data: {json.dumps(value, ensure_ascii=False)}\n\n"


def _event(kind, /, **fields):
    return f"event: {kind}\n" + _data({"type": kind, **fields})


def _chat(request, answer, split, sent, written):
    head = {"id": "chat-1", "object": "chat.completion.chunk", "created": 0, "model": request.model}

    def chunk(finish=None, **delta):
        return _data(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    content = [chunk(role="assistant", content="")]
    content += [chunk(reasoning_content=part) for part in split(answer.reasoning)]
    content += [chunk(content=part) for part in split(answer.text)]
    for index, one in enumerate(answer.calls):
        opening = {"id": one.id, "type": "function"}
        opening["function"] = {"name": one.name, "arguments": ""}
        deltas = [opening, *({"function": {"arguments": part}} for part in split(one.arguments))]
        content += [chunk(tool_calls=[{"index": index, **delta}]) for delta in deltas]
    end = [chunk("length" if answer.at_limit else "tool_calls" if answer.calls else "stop")]
    if request.body.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": sent, "completion_tokens": written}
        usage["total_tokens"] = sent + written
        usage["prompt_tokens_details"] = {"cached_tokens": answer.cached_tokens}
        end.append(_data(head | {"choices": [], "usage": usage}))
    return content, [*end, "data: [DONE]\n\n"]


def _responses(request, answer, split, sent, written):
    content, output = [_event("response.created", response={"status": "in_progress"})], []

    def add(item, empty, delta_kind, text):
        place = {"output_index": len(output)}
        item["id"] = f"item_{request.turn}_{len(output)}"
        content.append(_event("response.output_item.added", item=item | empty, **place))
        for part in split(text):
            kind = f"response.{delta_kind}.delta"
            content.append(_event(kind, delta=part, item_id=item["id"], **place))
        content.append(_event("response.output_item.done", item=item, **place))
        output.append(item)

    if answer.reasoning:
        item = {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": answer.reasoning}],
        }
        if "reasoning.encrypted_content" in request.body.get("include", ()):
            item["encrypted_content"] = signature(answer.reasoning)
        add(item, {"summary": []}, "reasoning_summary_text", answer.reasoning)
    if answer.text:
        parts = [{"type": "output_text", "text": answer.text}]
        item = {"type": "message", "role": "assistant", "content": parts}
        add(item, {"content": []}, "output_text", answer.text)
    for one in answer.calls:
        item = {"type": "function_call", "call_id": one.id, "name": one.name}
        item["arguments"] = one.arguments
        add(item, {"arguments": ""}, "function_call_arguments", one.arguments)
    status = "incomplete" if answer.at_limit else "completed"
    usage = {"input_tokens": sent, "output_tokens": written}
    usage["input_tokens_details"] = {"cached_tokens": answer.cached_tokens}
    response = {"status": status, "output": output, "usage": usage}
    response["incomplete_details"] = {"reason": "max_output_tokens"} if answer.at_limit else None
    return content, [_event(f"response.{status}", response=response)]


def _messages(request, answer, split, sent, written):
    usage = {"input_tokens": sent - answer.cached_tokens, "output_tokens": 1}
    usage["cache_read_input_tokens"] = answer.cached_tokens
    message = {"role": "assistant", "content": [], "usage": usage}
    content = [_event("message_start", message=message), _event("ping")]

    def deltas(kind, key, text):
        return [{"type": f"{kind}_delta", key: part} for part in split(text)]

    blocks = []
    if answer.reasoning:
        parts = deltas("thinking", "thinking", answer.reasoning)
        parts.append({"type": "signature_delta", "signature": signature(answer.reasoning)})
        blocks.append(({"type": "thinking", "thinking": ""}, parts))
    if answer.text:
        blocks.append(({"type": "text", "text": ""}, deltas("text", "text", answer.text)))
    for one in answer.calls:
        block = {"type": "tool_use", "id": one.id, "name": one.name, "input": {}}
        blocks.append((block, deltas("input_json", "partial_json", one.arguments)))
    for index, (block, parts) in enumerate(blocks):
        content.append(_event("content_block_start", index=index, content_block=block))
        content += [_event("content_block_delta", index=index, delta=part) for part in parts]
        content.append(_event("content_block_stop", index=index))
    reason = "max_tokens" if answer.at_limit else "tool_use" if answer.calls else "end_turn"
    end = _event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": written})
    return content, [end, _event("message_stop")]
