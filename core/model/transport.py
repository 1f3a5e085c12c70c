"""HTTP to one endpoint. The SDK carries bytes; retries and the reading of streams are ours."""

import asyncio
import json
import time
from base64 import b64encode
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from handrail.core.base.network import MESSAGE_BYTES, Obstacle, TooLarge, obstacle, open_client
from handrail.core.base.record import Json
from handrail.core.model.faults import Cause, Fault, connection_fault, http_fault, stream_fault
from handrail.core.model.target import ANTHROPIC, OPENAI, Target

if TYPE_CHECKING:
    from httpx2 import Response
    from openai import AsyncOpenAI

CONNECT_SECONDS = 10.0
DRAIN_SECONDS = 0.25
UNPACED_SECONDS = 0.1
GATHER_SECONDS = 0.1  # about the pace at which streamed text is shown
FULL_READ_BYTES = 32 * 1024  # after this much, more is waiting, and a rest would only slow it
COMMENTS_SECONDS = 20 * 60  # a busy DeepSeek sends nothing else for up to ten minutes
REPLY_BYTES = 256 * 1024 * 1024


class Transport:
    def __init__(self, client: "AsyncOpenAI", headers: Json) -> None:
        self._client = client
        self._headers = headers

    @classmethod
    async def open(cls, target: Target) -> "Transport":
        # Importing the SDK takes a second, which would stop every other card on this loop.
        return cls(*await asyncio.to_thread(_connect, target))

    async def close(self) -> None:
        await self._client.close()

    async def fetch(self, url: str, body: bytes | None = None, *, seconds: float = 10.0) -> Any:
        """The JSON at an address. With a body, the request is a POST."""
        with _as_faults(url, seconds):
            response = await self._send(url, body, seconds, stream=False)
        return _document(response.content)

    async def events(self, url: str, body: bytes, silence: float) -> AsyncGenerator[Json, None]:
        """Each event of the answer. A server that does not stream gives a single one."""
        with _as_faults(url, silence):
            response = await self._send(url, body, silence, stream=True)
            try:
                reader, heard, pace = EventReader(), time.monotonic(), _Pace()
                async for chunk in (chunks := response.aiter_bytes()):
                    for event in reader.feed(chunk):
                        heard = time.monotonic()
                        yield event
                    if reader.ended:
                        await _drain(chunks)
                        return
                    if time.monotonic() - heard > max(silence, COMMENTS_SECONDS):
                        raise Fault(Cause.PASSING, "it only keeps the connection open")
                    await pace.rest(len(chunk))
                for event in reader.finish():
                    yield event
            finally:
                await response.aclose()

    @asynccontextmanager
    async def passing_on(
        self, url: str, body: bytes, headers: Json, silence: float
    ) -> AsyncIterator["Response"]:
        """The answer to another program's request, an error too. A header of None is left out."""
        import openai

        given = {name: openai.omit if value is None else value for name, value in headers.items()}
        transport = Transport(self._client, self._headers | given)
        with _as_faults(url, silence):
            try:
                response = await transport._send(url, body, silence, stream=True)
            except openai.APIStatusError as error:
                response = error.response
            try:
                yield response
            finally:
                await response.aclose()

    async def _send(self, url: str, body: bytes | None, seconds: float, stream: bool) -> "Response":
        from httpx2 import ReadError, RemoteProtocolError, WriteError
        from openai import APIConnectionError

        try:
            return await self._once(url, body, seconds, stream)
        except APIConnectionError as error:
            if not isinstance(error.__cause__, ReadError | WriteError | RemoteProtocolError):
                raise
        # llama.cpp closes a kept connection just after a stream. That is no outage to wait out.
        return await self._once(url, body, seconds, stream)

    async def _once(self, url: str, body: bytes | None, seconds: float, stream: bool) -> "Response":
        from httpx2 import Response, Timeout

        options: Any = {"timeout": Timeout(seconds, connect=CONNECT_SECONDS)}
        options["headers"] = self._headers
        if body is None:
            return await self._client.get(url, cast_to=Response, options=options)
        post: Any = self._client.post  # Its types do not know that a raw response can stream.
        response: Response = await post(
            url, cast_to=Response, content=body, options=options, stream=stream
        )
        return response


class _Pace:
    """Lets the tokens of a long stream gather: a read of the socket costs more than a token."""

    def __init__(self) -> None:
        self._from = time.monotonic() + UNPACED_SECONDS
        self._has_read = True
        self._gathered = 0

    async def rest(self, size: int) -> None:
        self._gathered += size
        if self._has_read and time.monotonic() > self._from:
            gathered, self._gathered = self._gathered, 0
            await asyncio.sleep(GATHER_SECONDS if gathered < FULL_READ_BYTES else 0)
            # What is buffered comes with no turn of the loop, so a turn means another read.
            self._has_read = False
            asyncio.get_running_loop().call_soon(setattr, self, "_has_read", True)


class EventReader:
    """Turns the bytes of a stream, cut anywhere, into the JSON of its `data:` lines."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._other: list[bytes] = []  # a body that is no stream
        self._streamed = False
        self._size = 0
        self.ended = False

    def feed(self, chunk: bytes) -> Iterator[Json]:
        self._size += len(chunk)
        if self._size > REPLY_BYTES:
            raise Fault(Cause.PASSING, f"its stream is over the limit of {REPLY_BYTES >> 20} MiB")
        self._line += chunk
        if len(self._line) > MESSAGE_BYTES:
            raise TooLarge
        if b"\n" in chunk:
            *lines, self._line = self._line.split(b"\n")
            for line in lines:
                yield from self._read(bytes(line))

    def finish(self) -> Iterator[Json]:
        yield from self._read(bytes(self._line))
        if not self._streamed and (body := b"\n".join(self._other).strip()):
            yield _checked(_document(body))

    def _read(self, line: bytes) -> Iterator[Json]:
        line = line.removeprefix(b"\xef\xbb\xbf")
        if line.startswith(b"error:"):  # llama.cpp's own field
            raise stream_fault(line[6:].decode(errors="replace"))
        if not line.startswith(b"data:"):
            if not line.startswith((b":", b"event:", b"id:", b"retry:")):
                self._other.append(line)
            return
        self._streamed = True
        if (data := line[5:].strip()) == b"[DONE]":
            self.ended = True
        elif data:
            try:
                event = json.loads(data.decode(errors="replace"))
            except (ValueError, RecursionError):
                raise Fault(Cause.PASSING, "the stream was garbled") from None
            yield _checked(event)
            self.ended |= event.get("type") in ("message_stop", "response.completed")


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """A connection is reused only if it was read to its end, but some servers never end it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            async for _ in chunks:
                pass


def _document(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        if body.lstrip().startswith((b"{", b"[")):
            raise Fault(Cause.PASSING, "the answer was cut") from None
        raise Fault(Cause.URL, "its answer is not JSON") from None


def _checked(event: Any) -> Json:
    if not isinstance(event, dict):
        raise Fault(Cause.PASSING, "the stream was garbled")
    if event.get("error") or "error" in (event.get("type"), event.get("object")):
        raise stream_fault(event.get("error") or event)
    return event


@contextmanager
def _as_faults(url: str, silence: float) -> Iterator[None]:
    import httpx2
    import openai

    try:
        yield
    except openai.APIStatusError as error:
        raise http_fault(error.status_code, error.response.text, error.response.headers) from None
    except (openai.APIConnectionError, httpx2.HTTPError, OSError, TooLarge) as error:
        cause = error.__cause__ if isinstance(error, openai.APIError) else error
        if cause and (found := obstacle(cause, url)):
            raise connection_fault(found) from None
        if isinstance(cause, TooLarge):
            raise Fault(Cause.PASSING, str(cause)) from None
        if isinstance(cause, httpx2.TimeoutException):
            raise Fault(Cause.PASSING, f"silent for {silence:g} s") from None
        raise Fault(Cause.PASSING, "the connection was cut") from None


def _connect(target: Target) -> tuple["AsyncOpenAI", Json]:
    import openai

    parts = urlsplit(target.endpoint.url.strip())
    headers: Json = {"Authorization": f"Bearer {target.key}" if target.key else openai.omit}
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    if target.host == ANTHROPIC:
        headers["Authorization"] = openai.omit
    if target.host == ANTHROPIC or target.wire == "messages":
        headers |= {"x-api-key": target.key, "anthropic-version": "2023-06-01"}
    if target.host != OPENAI:
        headers |= {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
    given = {name.lower() for name in target.endpoint.headers}
    headers = {n: v for n, v in headers.items() if n.lower() not in given} | target.endpoint.headers
    try:
        # It follows no redirect, which would carry x-api-key to another host.
        http = open_client(target.url, openai.DefaultAsyncHttpxClient)
    except Obstacle as error:
        raise connection_fault(error) from None
    client = openai.AsyncOpenAI(
        api_key="set in the headers",
        base_url=target.url,
        default_query=dict(parse_qsl(parts.query)),
        max_retries=0,
        http_client=http,
    )
    return client, headers
