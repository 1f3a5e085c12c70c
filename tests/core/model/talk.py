"""Small conversations, and chunks as servers write them."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from handrail.core.agent.tool import argument, parameters
from handrail.core.model.listener import Listener
from handrail.core.model.types import Message, Request


@dataclass(frozen=True)
class Spec:
    name: str
    description: str = "Does it."
    parameters: dict = field(default_factory=lambda: parameters({}))


WRITE = Spec(
    "write_file",
    parameters=parameters(
        {"path": argument("string")}, {"content": argument("string"), "mode": argument("integer")}
    ),
)
HELLO = Request("You are the worker.", [Message("user", "Hello")], [WRITE])


class Ears(Listener):
    def __init__(self):
        self.shown = defaultdict(str)
        self.notices = []
        self.countdowns = []

    def show(self, kind, fragment):
        self.shown[kind] += fragment

    async def notice(self, text, until=None):
        self.shown.clear()
        self.notices.append(text)
        if until:
            self.countdowns.append(until)


def after(request, reply, *more):
    """The next request: the reply, a result for each of its calls, and `more`."""
    results = [Message("tool", "ok") for _ in reply.calls]
    turn = Message.from_reply(reply.stored())
    return replace(request, messages=[*request.messages, turn, *results, *more])


def long_request(tokens):
    return replace(HELLO, messages=[Message("user", "word" * tokens)])


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def call_chunk(name=None, arguments="", **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def made(reply):
    return [(call.name, call.arguments) for call in reply.calls]
