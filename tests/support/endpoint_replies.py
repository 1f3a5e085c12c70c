"""What a script can answer with. Import these from `tests.support.endpoint`."""

import json
import threading
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str
    id: str | None = None  # None: the endpoint numbers it


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple[ScriptedCall, ...] = ()
    reasoning: str = ""
    at_limit: bool = False
    input_tokens: int | None = None  # None: as counted
    output_tokens: int | None = None
    cached_tokens: int = 0


@dataclass(frozen=True)
class Raw:
    """A response given byte for byte."""

    body: str
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Cut:
    answer: Answer
    cleanly: bool


class HangUp:
    """The connection is closed with no answer at all."""


@dataclass(frozen=True)
class Hold:
    answer: Answer
    silent: bool = False  # nothing is sent before the wait, not even the headers
    comments: float | None = None  # seconds between comment lines during the wait
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    abandoned: threading.Event = field(default_factory=threading.Event)  # the client hung up

    def release(self):
        self.released.set()


def as_answer(reply):
    return Answer(reply) if isinstance(reply, str) else reply


def say(text, **details):
    """A reply in words. `details` are those of `Answer`, such as reasoning or input_tokens."""
    return Answer(text, **details)


def call(name, /, **arguments):
    return raw_call(name, json.dumps(arguments))


def raw_call(name, arguments, id=None):
    """A call whose arguments are this very text, JSON or not."""
    return Answer(calls=(ScriptedCall(name, arguments, id),))


def calls(*parts, text="", **details):
    """Several calls in one reply, or one with words beside it."""
    return Answer(text, tuple(one for part in parts for one in part.calls), **details)


def at_limit(reply):
    """The reply, ended by the token limit."""
    return replace(as_answer(reply), at_limit=True)


def fail(status=500, message="The server had an error.", *, retry_after=None, **details):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    body = json.dumps({"error": {"message": message, **details}})
    return Raw(body, status, "application/json", headers)


def rate_limit(retry_after=None):
    return fail(429, "Rate limit reached.", retry_after=retry_after, code="rate_limit_exceeded")


def no_credit():
    return fail(429, "You exceeded your current quota.", code="insufficient_quota")


def cut(reply="This reply never ends", *, cleanly=False):
    """Half of the stream, and then a dropped connection or a clean end with no finish reason."""
    return Cut(as_answer(reply), cleanly)


def hold(reply="Held.", *, comments=None):
    """Streams the reply's content, sets `.reached`, and ends it only on `.release()`."""
    return Hold(as_answer(reply), comments=comments)


def stall(reply="Late."):
    """Like `hold`, but nothing at all is sent."""
    return Hold(as_answer(reply), silent=True)


def events(*items):
    """A stream of these events. A string goes as the line that it is."""
    lines = (item if isinstance(item, str) else f"data: {json.dumps(item)}" for item in items)
    return Raw("".join(f"{line}\n\n" for line in lines))


def whole(body):
    """A JSON document in answer to a streaming request."""
    return Raw(json.dumps(body), content_type="application/json")
