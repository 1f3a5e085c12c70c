"""An outside agent's way to an endpoint. It holds a placeholder, and the real key is added here."""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import quote

import h11

from handrail.core.base.network import MESSAGE_BYTES
from handrail.core.base.record import Json
from handrail.core.base.redaction import redact
from handrail.core.base.tasks import end_tasks
from handrail.core.journal.records import Usage
from handrail.core.model.faults import Fault, http_fault
from handrail.core.model.route import WIRES, Route
from handrail.core.model.target import GEMINI
from handrail.core.model.tokens import BYTES_PER_TOKEN
from handrail.core.model.transport import EventReader
from handrail.core.model.wire.chat import reported_cost
from handrail.core.model.wire.draft import Tokens, amount
from handrail.core.outside.rpc import table
from handrail.core.sandbox.relay import CHUNK

if TYPE_CHECKING:
    from httpx2 import Response

# All that the key is lent for. `free` marks a route that costs nothing.
_ROUTES = {
    "chat": r"/v1(?P<path>/chat/completions)",
    "responses": r"/v1(?P<path>/responses(/compact)?)",
    "messages": r"/v1(?P<path>/messages(?P<free>/count_tokens)?)",
    "gemini": r"/v1beta/models/.+(?P<path>:((streamG|g)enerateContent|(?P<free>countTokens)))",
}
_PASSED_ON = ("anthropic-version", "anthropic-beta", "openai-beta")
_PASSED_BACK = ("content-type", "retry-after", "x-should-retry")


class _Client:
    """One connection of the agent's, which carries one request."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.answered = False
        self._http = h11.Connection(h11.SERVER)

    async def request(self) -> tuple[h11.Request, bytes]:
        head, body = None, bytearray()
        while len(body) <= MESSAGE_BYTES:
            match event := self._http.next_event():
                case h11.Request():
                    head = event
                case h11.Data():
                    body += event.data
                case h11.EndOfMessage() if head:
                    return head, bytes(body)
                case _ if event is h11.NEED_DATA:
                    self._http.receive_data(await self.reader.read(CHUNK))
                case _:
                    break
        raise ConnectionError

    def begin(self, status: int, headers: Iterable[tuple[str, str]]) -> None:
        self.answered = True
        self.send(h11.Response(status_code=status, headers=[*headers, ("connection", "close")]))

    def send(self, event: h11.Event) -> None:
        if not self.writer.is_closing():
            self.writer.write(self._http.send(event) or b"")

    def refuse(self, status: int, text: str) -> None:
        self.begin(status, [("content-type", "application/json")])
        error = {"type": "error", "error": {"type": "handrail", "code": status, "message": text}}
        self.send(h11.Data(json.dumps(error).encode()))
        self.send(h11.EndOfMessage())


class Gateway:
    """`admit` may hold a request back, and says whether it can go. `count` gets what one cost.

    `report` gets the fault of a request that the agent's work rests on, or None after a good one.
    """

    def __init__(
        self,
        route: Route,
        wire: str,
        admit: Callable[[], Awaitable[bool]],
        count: Callable[[Usage], Awaitable[None]],
        report: Callable[[Fault | None], None],
    ) -> None:
        self.placeholder = f"handrail-placeholder-{secrets.token_hex(16)}"
        self.route = route
        self._wire = wire
        self._admit = admit
        self._count = count
        self._report = report

    async def answer(self, near: socket.socket) -> None:
        client = _Client(*await asyncio.open_connection(sock=near))
        tasks = []
        try:
            with suppress(OSError, h11.ProtocolError):
                head, body = await client.request()
                # An agent that hangs up ends the request, so that no more of it is paid for.
                tasks = [asyncio.create_task(self._carry(client, head, body))]
                tasks.append(asyncio.create_task(_hang_up(client.reader)))
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                if tasks[0].done():
                    tasks[0].result()
        finally:
            await end_tasks(*tasks)
            client.writer.close()

    async def _carry(self, client: _Client, head: h11.Request, raw: bytes) -> None:
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        path = head.target.decode("latin-1").partition("?")[0]
        route = re.fullmatch(_ROUTES[self._wire], path)
        body: Json = {}
        with suppress(ValueError, RecursionError):
            body = table(json.loads(raw))
        if not (route and head.method == b"POST"):
            return client.refuse(404, "handrail passes on only requests for the model.")
        if not any(self.placeholder in value for value in headers.values()):
            return client.refuse(401, "The placeholder key is missing.")
        if not body:
            return client.refuse(400, "The request is not a JSON object.")
        if not await self._admit():
            return client.refuse(400, "handrail has stopped this turn.")
        # A title or a summary is asked for without tools, and an agent works on if that fails.
        report = self._report if body.get("tools") else lambda fault: None
        url, body, headers = self._addressed(route["path"], body, headers)
        sent, is_paid = json.dumps(body).encode(), not route.groupdict().get("free")
        transport, silence = self.route.transport, self.route.silence(len(sent))
        try:
            async with transport.passing_on(url, sent, headers, silence) as response:
                await self._pass_back(client, response, len(sent) * is_paid, report)
        except Fault as fault:
            report(fault)
            if not client.answered:
                client.refuse(502, fault.explain(self.route.target))
        return None

    def _addressed(self, path: str, body: Json, given: dict[str, str]) -> tuple[str, Json, Json]:
        """Whatever model it names, it gets the one that was chosen and that is priced."""
        target = self.route.target
        headers: Json = {name: given[name] for name in _PASSED_ON if name in given}
        if self._wire == "gemini":
            root = f"https://{GEMINI}" if target.host == GEMINI else target.root
            model = quote(target.model.removeprefix("models/"))
            url = f"{root}/v1beta/models/{model}{path}" + "?alt=sse" * ("stream" in path)
            return url, body, {"x-goog-api-key": target.key, "Authorization": None}
        if self._wire == "chat" and body.get("stream"):
            body |= {"stream_options": {"include_usage": True}}
        return f"{target.url}{path}", body | {"model": target.model}, headers

    async def _pass_back(
        self,
        client: _Client,
        response: "Response",
        sent: int,
        report: Callable[[Fault | None], None],
    ) -> None:
        client.begin(response.status_code, [e for e in response.headers.items() if _goes_back(e)])
        if response.status_code >= 300:
            report(http_fault(response.status_code, response.text, response.headers))
            client.send(h11.Data(redact(response.text).encode()))  # It may quote the key.
            return client.send(h11.EndOfMessage())
        report(None)
        events = EventReader()
        counts: Json = {}
        try:
            async for chunk in response.aiter_bytes():
                _gather(counts, events.feed(chunk), report)
                client.send(h11.Data(chunk))
                with suppress(ConnectionError):
                    await client.writer.drain()
            _gather(counts, events.finish(), report)
        finally:
            if sent:
                await asyncio.shield(self._count(self._usage(counts, sent)))
        return client.send(h11.EndOfMessage())

    def _usage(self, counts: Json, sent: int) -> Usage:
        read = _gemini_tokens if self._wire == "gemini" else WIRES[self._wire].tokens
        tokens, cost, price = read(counts), reported_cost(counts), self.route.price
        tokens.input = tokens.input or int(sent / BYTES_PER_TOKEN)
        if cost is None and price:
            cost = price.of(tokens)
        return Usage(tokens.input, tokens.output, tokens.cached, cost)


def _gather(counts: Json, events: Iterable[Json], report: Callable[[Fault | None], None]) -> None:
    """Add to `counts` what the events of one answer say that it used."""
    try:
        for event in events:
            inner = table(event.get("message") or event.get("response"))
            if inner.get("error"):
                report(http_fault(200, json.dumps(inner["error"]), {}))
            given = table(event.get("usage") or event.get("usageMetadata") or inner.get("usage"))
            counts |= {name: value for name, value in given.items() if value or name not in counts}
    except Fault as fault:
        report(fault)


def _gemini_tokens(usage: Json) -> Tokens:
    sent, cached = amount(usage, "promptTokenCount"), amount(usage, "cachedContentTokenCount")
    written = amount(usage, "candidatesTokenCount") + amount(usage, "thoughtsTokenCount")
    return Tokens(sent, written, cached)


def _goes_back(header: tuple[str, str]) -> bool:
    return header[0] in _PASSED_BACK and header[1].isascii()


async def _hang_up(reader: asyncio.StreamReader) -> None:
    with suppress(OSError):
        while await reader.read(CHUNK):
            pass
