"""How many tokens a request is likely to take, where no tokenizer is at hand."""

import json

from handrail.core.model.types import Message, Request

BYTES_PER_TOKEN = 3.6  # between prose, near 4.3, and code or JSON, near 3.2
FRAMING = 4  # the markers around a message or a call
IMAGE = 1_200


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return int(size / BYTES_PER_TOKEN + 0.999)


def message_tokens(message: Message) -> int:
    tokens = FRAMING + text_tokens(message.text) + IMAGE * len(message.images)
    for call in message.calls:
        tokens += FRAMING + text_tokens(call.name) + text_tokens(call.encoded)
    # Reasoning goes back only to providers that ask for it, and those leave a mark in `opaque`.
    return tokens + (text_tokens(message.reasoning) if message.opaque else 0)


def request_tokens(request: Request) -> int:
    tools = json.dumps([(tool.name, tool.description, tool.parameters) for tool in request.tools])
    fixed = text_tokens(request.system) + text_tokens(tools) + 3 * FRAMING * len(request.tools)
    return fixed + sum(map(message_tokens, request.messages))
