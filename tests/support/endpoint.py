"""A scripted model behind a real HTTP endpoint that is as strict as the providers' own.

    endpoint.script([call("write_file", path="a.txt", content="hi"), rate_limit(), "Done."])
    endpoint.script({"planner": ["# Spec"], "builder": lambda request: f"Turn {request.turn}"})

It speaks Chat Completions, Responses and Messages. Outside pytest: `with StrictEndpoint() as ...`.
"""

import itertools
import random
import select
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from handrail.core.settings.schema import Endpoint, Retries, Settings
from tests.support.endpoint_replies import (
    Cut,
    HangUp,
    Hold,
    Raw,
    as_answer,
    at_limit,
    call,
    calls,
    cut,
    events,
    fail,
    hold,
    no_credit,
    rate_limit,
    raw_call,
    say,
    stall,
    whole,
)
from tests.support.endpoint_requests import Malformed, read_request
from tests.support.endpoint_streams import render

__all__ = [
    "StrictEndpoint",
    "at_limit",
    "call",
    "calls",
    "cut",
    "events",
    "fail",
    "hold",
    "no_credit",
    "rate_limit",
    "raw_call",
    "say",
    "stall",
    "whole",
]

WIRES = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}
OVERFLOWS = {
    "chat": "This model's maximum context length is {window} tokens. You sent {tokens} tokens.",
    "responses": "Your input exceeds the context window of this model.",
    "messages": "prompt is too long: {tokens} tokens > {window} maximum",
}


class StrictEndpoint:
    def __init__(self, *, window=128_000, seed=0, fragments=True):
        self.window = window
        self.fragments = fragments  # False sends each text whole, and each reply in one write
        self.key = "sk-test-0123456789abcdef"
        self.models = ["scripted", "other"]  # the names it serves
        # What GET answers, by path. Remove "/v1/models" for an endpoint without it.
        self.pages = {"/v1/models": self._listing}
        self.visits = []  # paths of everything but model requests
        self.requests = []  # those that reached the script
        self.overflows = []  # those that were too long
        self.errors = []  # malformed requests, and what a script raised
        self.closed = threading.Event()
        self._random = random.Random(seed)
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._steps = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, steps):
        """A list of replies, used up in order; a function of the request; or either by role.

        A reply in a list may be a function of the request too. Past the end, the answer is a 400.
        """
        if isinstance(steps, dict):
            self._steps = {role: s if callable(s) else list(s) for role, s in steps.items()}
        else:
            self._steps = steps if callable(steps) else list(steps)

    def address(self, **overrides):
        """This endpoint, as settings name one."""
        return Endpoint(**{"url": self.url, "key": self.key} | overrides)

    def settings(self, **overrides):
        retries = Retries(first_delay=0.005, longest_delay=0.02, park_after=30)
        given = {"model": self.models[0], "endpoint": self.address(), "retries": retries}
        return Settings(**given | overrides)

    @property
    def env(self):
        model = self.models[0]
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.key, "HANDRAIL_MODEL": model}

    def _listing(self):
        return {"data": [{"id": name, "max_model_len": self.window} for name in self.models]}

    def wire_of(self, path):
        return WIRES.get(path)

    def reply_to(self, wire, raw, headers):
        try:
            request = read_request(wire, raw, headers)
        except Malformed as error:
            self.errors.append(error)
            return None, fail(400, str(error), type="invalid_request_error")
        if request.model not in self.models:
            message = f"The model `{request.model}` does not exist."
            return request, fail(404, message, code="model_not_found")
        if request.tokens > self.window:
            self.overflows.append(request)
            message = OVERFLOWS[wire].format(window=self.window, tokens=request.tokens)
            return request, fail(400, message, type="invalid_request_error")
        with self._lock:
            self.requests.append(request)
            step = self._steps
            if isinstance(step, dict):
                step = step.get(request.role, [])
            if isinstance(step, list):
                step = step.pop(0) if step else fail(400, f"The script has ended at {request}.")
        try:
            reply = step(request) if callable(step) else step
            assert reply is not None, f"the script has no reply to {request}"
        except Exception as error:
            self.errors.append(error)
            return request, fail(400, "The script failed.")
        return request, as_answer(reply)

    def render(self, request, answer):
        numbered = [
            replace(one, id=f"call_{next(self._ids)}") if one.id is None else one
            for one in answer.calls
        ]
        return render(request, replace(answer, calls=numbered), self.split)

    def split(self, text):
        """Up to five fragments of a text or of bytes, cut anywhere."""
        most = min(4, len(text) - 1) if self.fragments and text else 0
        cuts = sorted(self._random.sample(range(1, len(text)), self._random.randint(0, most)))
        return [text[a:b] for a, b in itertools.pairwise([0, *cuts, len(text)]) if text]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        # HTTPServer's own looks the host's name up, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.endpoint = self.server.endpoint
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        raw, path = self.rfile.read(length), self.path.partition("?")[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        wire, key = (
            self.endpoint.wire_of(path) if self.command == "POST" else None,
            self.endpoint.key,
        )
        given = (headers.get("x-api-key"), headers.get("x-goog-api-key"))
        if len(raw) < length or self.endpoint.closed.is_set():
            self.close_connection = True
        elif not wire and path not in self.endpoint.pages:
            self.endpoint.visits.append(path)
            self.send(fail(404, "Not found."))
        elif key not in given and headers.get("authorization") != f"Bearer {key}":
            self.send(fail(401, "Incorrect API key provided.", code="invalid_api_key"))
        elif wire:
            self.answer(*self.endpoint.reply_to(wire, raw, headers))
        else:
            self.endpoint.visits.append(path)
            page = self.endpoint.pages[path]
            page = page() if callable(page) else page
            self.send(page if isinstance(page, Raw) else whole(page))

    do_POST = do_GET

    def answer(self, request, reply):
        if isinstance(reply, Raw):
            return self.send(reply)
        if isinstance(reply, HangUp):
            self.close_connection = True
            return None
        if isinstance(reply, Hold) and reply.silent and not self.wait(reply):
            return None
        answer = reply.answer if isinstance(reply, Cut | Hold) else reply
        content, end = self.endpoint.render(request, answer)
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        if isinstance(reply, Cut):
            self.close_connection = True
            return self.stream(content[: len(content) // 2 + 1], last=reply.cleanly)
        if isinstance(reply, Hold) and not reply.silent:
            self.stream(content, last=False)
            return self.stream(end) if self.wait(reply) else None
        return self.stream(content + end)

    def wait(self, held):
        """True once it is released; False if the client or the endpoint has gone."""
        held.reached.set()
        spoke = time.monotonic()
        while not held.released.wait(0.01):
            if self.endpoint.closed.is_set() or self.client_has_left():
                held.abandoned.set()
                self.close_connection = True
                return False
            if held.comments and time.monotonic() - spoke > held.comments:
                self.stream([": keep-alive\n\n"], last=False)
                spoke = time.monotonic()
        return True

    def client_has_left(self):
        poll = select.poll()
        poll.register(self.connection, select.POLLIN)
        try:
            return bool(poll.poll(0)) and not self.connection.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return True

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send(self, raw):
        body = raw.body.encode()
        headers = {"Content-Type": raw.content_type, "Content-Length": len(body)}
        self.begin(raw.status, headers | raw.headers)
        self.wfile.write(body)

    def stream(self, lines, last=True):
        pieces = self.endpoint.split("".join(lines).encode(errors="backslashreplace"))
        chunks = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces]
        self.wfile.write(b"".join(chunks) + (b"0\r\n\r\n" if last else b""))


@pytest.fixture
def endpoint(isolated, monkeypatch):
    """Fails its test if a request was malformed or the script raised."""
    # HOME stays the real one, for toolchains, so its skills would be in every prompt.
    monkeypatch.setenv("HANDRAIL_SKILLS_PATH", "")
    with StrictEndpoint() as server:
        yield server
    if server.errors:
        raise server.errors[0]
