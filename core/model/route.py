"""One model on one endpoint, and one attempt at a request to it."""

import time
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from handrail.core.base.nesting import NESTING_LIMIT, too_deep
from handrail.core.base.record import Json
from handrail.core.journal.records import Usage
from handrail.core.model.dialect import Dialect
from handrail.core.model.faults import Cause, Fault
from handrail.core.model.listener import Listener
from handrail.core.model.listing import LM_STUDIO, OLLAMA, Listing, ollama_window, read_listing
from handrail.core.model.prices import Price, find_price
from handrail.core.model.reading import read_draft
from handrail.core.model.target import Target
from handrail.core.model.tokens import BYTES_PER_TOKEN, message_tokens, request_tokens, text_tokens
from handrail.core.model.transport import Transport
from handrail.core.model.types import Message, Reply, Request
from handrail.core.model.wire.chat import Chat
from handrail.core.model.wire.draft import REPLY_CHARACTERS, Draft, Tokens
from handrail.core.model.wire.history import History, encoded
from handrail.core.model.wire.messages import Messages
from handrail.core.model.wire.responses import Responses

WIRES: dict[str, type[Chat | Responses | Messages]] = {
    "chat": Chat,
    "responses": Responses,
    "messages": Messages,
}

ASSUMED_WINDOW = 128_000
SMALLEST_GUESS = 4_096  # also Ollama's default on a small GPU
SHORTEST_REPLY, LONGEST_REPLY = 500, 64_000
STALL_SECONDS = 300.0
# A local server is silent while it reads the prompt, and Ollama while it writes a call too.
LOCAL_STALL_SECONDS = 900.0
LOCAL_BYTES_PER_SECOND = 40  # about ten tokens

# What reading raises where an endpoint's JSON is not as its format has it.
_MISSHAPEN = (LookupError, TypeError, AttributeError, RecursionError)


class Route:
    def __init__(self, target: Target, transport: Transport, listing: Listing) -> None:
        self.target = target
        self.transport = transport
        self.dialect = Dialect.guess(target)
        self.price: Price | None = None
        self.window = target.endpoint.context_window or ASSUMED_WINDOW
        self.window_known = bool(target.endpoint.context_window)
        self._adopt(listing)
        self._was_down = bool(listing.fault and listing.fault.may_pass)

    def _adopt(self, listing: Listing) -> None:
        self.listing = listing
        self._ready = False
        self._offer_window(listing.window)
        if self.target.endpoint.images is None and listing.images is False:
            self.dialect.images = False
        if listing.reasons is not None:
            self.dialect.reasons = listing.reasons
        self._history = self._new_history()

    def _new_history(self) -> History:
        """What is encoded depends on the dialect, so each change of that needs one."""
        dialect = self.dialect
        return History(partial(WIRES[dialect.wire].items, dialect=dialect), dialect.images)

    def _offer_window(self, window: int | None) -> None:
        if window and not self.window_known:
            self.window, self.window_known = window, True

    async def get_ready(self) -> None:
        """Find what a check of the set-up can do without: the price, and Ollama's window."""
        if self._ready:
            return
        # A model that one serves oneself has no list price.
        self.price = None if self.listing.server else await find_price(self.target)
        if self.price:
            self._offer_window(self.price.window)
        elif self.listing.server == OLLAMA:
            window = await ollama_window(self.transport, self.target)
            self.listing = replace(self.listing, window=window)
            self._offer_window(window)
            # Ollama refuses nothing, so a setting that is too large would never be corrected.
            self.window = min(self.window, window or self.window)
        self._ready = True

    async def attempt(self, request: Request, listener: Listener) -> Reply:
        """Raises Fault, unless the endpoint objects to something that can be changed."""
        while True:
            body, history = self._body(request), self._history
            try:
                return await self._exchange(request, self._encoded(request, body), listener)
            except Fault as fault:
                if fault.cause is Cause.OVERFLOW:
                    request = self._refit(fault, request)
                elif history is self._history:  # Else another agent has just taught the dialect.
                    if not (lesson := self.dialect.learn(fault, request, body)):
                        raise
                    self._history = self._new_history()
                    await listener.notice(f"{self.target.name} {lesson}.")

    def silence(self, size: int) -> float:
        """How long nothing may arrive after a request of `size` bytes."""
        if self.target.endpoint.stall_seconds:
            return self.target.endpoint.stall_seconds
        if not (self.listing.server or self.target.nearby):
            return STALL_SECONDS
        return LOCAL_STALL_SECONDS + size // LOCAL_BYTES_PER_SECOND

    def _limit(self, request: Request) -> int | None:
        """Of the reply's tokens. Only Messages has to be given one."""
        endpoint = self.target.endpoint
        asked = (endpoint.parameters | request.parameters).get("max_tokens")
        limits = [n for n in (asked, endpoint.max_output_tokens) if isinstance(n, int) and n > 0]
        if self.dialect.wire == "messages" and not limits:
            return min(self.window // 4, self.listing.max_output or self.window, LONGEST_REPLY)
        return min(limits, default=None)

    def _body(self, request: Request) -> Json:
        dialect, parameters = self.dialect, self.target.endpoint.parameters | request.parameters
        parameters.pop("max_tokens", None)
        own = parameters.get("reasoning")
        if {"thinking", "reasoning_effort"} & parameters.keys() or (own and dialect.wire == "chat"):
            request = replace(request, effort="")  # The person has said it in their own way.
        if dialect.wire == "responses" and (effort := parameters.pop("reasoning_effort", None)):
            parameters.setdefault("reasoning", {"effort": effort})
        body = WIRES[dialect.wire].body(request, dialect, self._limit(request))
        for name in parameters.keys() & body.keys():
            ours, theirs = body.pop(name), parameters[name]
            if isinstance(ours, dict) and isinstance(theirs, dict):
                parameters[name] = ours | theirs
        body = {"model": self.target.model, "stream": True} | parameters | body
        return {name: value for name, value in body.items() if name not in dialect.dropped}

    def _encoded(self, request: Request, body: Json) -> bytes:
        """The history goes last, so that the next request begins with all of this one."""
        name = WIRES[self.dialect.wire].history
        items = [*map(encoded, body.get(name, ())), *self._history.encode(request.messages)]
        head = encoded({key: value for key, value in body.items() if key != name})
        return b'%s,"%s":[%s]}' % (head[:-1], name.encode(), b",".join(items))

    async def _exchange(self, request: Request, body: bytes, listener: Listener) -> Reply:
        began, draft, heard = time.monotonic(), Draft(listener.show), False
        wire = WIRES[self.dialect.wire](draft)
        url, silence = f"{self.target.url}/{wire.path}", self.silence(len(body))
        try:
            async with aclosing(self.transport.events(url, body, silence)) as events:
                async for event in events:
                    heard = True
                    wire.read(event)
                    if draft.is_overlong:
                        draft.finished = True
                        break
        except _MISSHAPEN as error:
            raise _wrong_shape(error) from None
        except Fault:
            if not draft.finished:  # Otherwise only the usage is lost.
                raise
        if not draft.finished:
            raise Fault(Cause.PASSING, "the stream was cut") if heard else self._nothing(request)
        if self._was_down:
            self._was_down = False
            self._adopt(await read_listing(self.transport, self.target))
            await self.get_ready()
        if self.listing.server == OLLAMA:
            await self._check_nothing_was_dropped(request, draft.tokens.input)
        if self.dialect.wire == "responses":
            draft.cut |= self._ran_out(request, draft.tokens)
        if draft.size > REPLY_CHARACTERS:
            limit = f"the limit of {REPLY_CHARACTERS:,} characters"
            await listener.notice(
                f"{self.target.name} wrote past {limit}, so its reply is dropped."
            )
            paid = replace(draft.tokens, output=int(draft.size / BYTES_PER_TOKEN))
            draft = Draft(listener.show, tokens=paid, cut=True)
        try:
            return self._reply(request, draft, time.monotonic() - began)
        except _MISSHAPEN as error:
            raise _wrong_shape(error) from None

    def _reply(self, request: Request, draft: Draft, seconds: float) -> Reply:
        text, reasoning, calls = read_draft(draft, request.tools)
        tokens, opaque = draft.tokens, draft.opaque
        if not tokens.input:
            tokens = replace(tokens, input=request_tokens(request))
        if not tokens.output:
            written = message_tokens(Message("assistant", text, calls=calls))
            tokens = replace(tokens, output=written + text_tokens(reasoning))
        cost = self.price.of(tokens) if draft.cost is None and self.price else draft.cost
        if any(call.extra for call in draft.calls):
            opaque["extra_content"] = [call.extra for call in draft.calls]
        if too_deep(opaque):
            raise Fault(Cause.PASSING, f"its reply is nested over {NESTING_LIMIT} levels deep")
        if opaque:
            opaque["source"] = self.dialect.source
        usage = Usage(tokens.input, tokens.output, tokens.cached, cost, seconds, steps=1)
        return Reply(text, reasoning, calls, self.target.name, usage, opaque, draft.cut)

    def _ran_out(self, request: Request, tokens: Tokens) -> bool:
        """In Responses, llama.cpp calls a reply that it cut "completed". Only the counts tell."""
        limit, window = self._limit(request), self.listing.window
        at_limit = limit is not None and tokens.output >= limit
        return at_limit or (window is not None and tokens.input + tokens.output >= window - 1)

    def _nothing(self, request: Request) -> Fault:
        """LM Studio can answer an overflow with an empty 200."""
        window = self.window if self.window_known else SMALLEST_GUESS
        suspect = self.window_known or self.listing.server == LM_STUDIO
        full = suspect and request_tokens(request) > 0.8 * window
        return Fault(Cause.OVERFLOW if full else Cause.PASSING, "its answer was empty")

    async def _check_nothing_was_dropped(self, request: Request, read: int) -> None:
        """Ollama drops old messages to fit its window, and tells only by the count it reports."""
        sent = request_tokens(request)
        if not read or read > 0.75 * sent:
            return
        # A low count alone is no proof: some versions leave cached tokens out of it.
        window = await ollama_window(self.transport, self.target) or SMALLEST_GUESS
        if sent > window >= read:
            said = f"it read {read:,} of about {sent:,} tokens; raise OLLAMA_CONTEXT_LENGTH"
            raise Fault(Cause.OVERFLOW, said, body=f"maximum context length is {window}")

    def _refit(self, fault: Fault, request: Request) -> Request:
        """Correct the window. vLLM counts the reply's limit in it, so a lower one may be enough."""
        tokens = request_tokens(request)
        guess = max(SMALLEST_GUESS, int(0.8 * tokens))
        self.window = min(self.window, fault.window or guess)
        spare = int(0.9 * self.window) - tokens
        if not SHORTEST_REPLY <= spare < (self._limit(request) or 0):
            raise fault
        return replace(request, parameters=request.parameters | {"max_tokens": spare})


def _wrong_shape(error: Exception) -> Fault:
    return Fault(Cause.PASSING, f"its reply has the wrong shape: {error!r}")
