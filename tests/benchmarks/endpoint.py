"""A model that costs nothing: it parses no request, and answers at once or at a set pace."""

import json
import re
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "instant"

_PROSE = (
    "The parser keeps a **stack** of open brackets, so that `close()` can name the line where each "
    "one began. I will read the tests first and then change as little as I can.\n\n"
    "- read the input once\n- keep the offsets\n- report the first error only\n\n"
    "```python\ndef close(self, token):\n    opened = self.stack.pop()\n    return opened.line\n"
    "```\n\n"
)
TOKENS = re.findall(r"\s*\S{1,4}", _PROSE)


@dataclass(frozen=True)
class Reply:
    tokens: int = 1  # of Markdown
    call: tuple[str, dict] | None = None
    pace: float | None = None  # tokens a second


def writing(step, tokens=0, pace=None):
    content = "".join(f"value_{step}_{line} = {line} * {step}\n" for line in range(10))
    return Reply(tokens, ("write_file", {"path": f"src/m{step}.py", "content": content}), pace)


class Endpoint(ThreadingHTTPServer):
    """`script(step)` gives the reply to each agent's requests, which count from 0.

    An agent is told from the others by the word `agent-N` in its task.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.flowing = threading.Event()  # while it is clear, streams stand still
        self.flowing.set()
        self.start(lambda step: Reply())
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def start(self, script):
        self.script, self.steps, self.asked_at = script, Counter(), []
        self.tokens = self.said = 0

    def reply_to(self, body):
        if b"You are the summarizer" in body[:2_000]:
            return Reply(200)
        agent = re.search(rb"agent-\d+|$", body)[0]
        self.asked_at.append(time.perf_counter())
        self.steps[agent] += 1
        return self.script(self.steps[agent] - 1)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        body = json.dumps({"data": [{"id": MODEL, "max_model_len": 200_000}]}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        reply = server.reply_to(body)
        out = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        out += b"Transfer-Encoding: chunked\r\n\r\n"
        due = time.perf_counter()
        for number in range(reply.tokens):
            token = TOKENS[number % len(TOKENS)]
            out += _event({"content": token})
            server.tokens, server.said = server.tokens + 1, server.said + len(token)
            if reply.pace:
                self.wfile.write(out)
                if not server.flowing.is_set():
                    server.flowing.wait()
                    due = time.perf_counter()
                out, due = b"", due + 1 / reply.pace
                time.sleep(max(0, due - time.perf_counter()))
        if reply.call:
            function = {"name": reply.call[0], "arguments": json.dumps(reply.call[1])}
            call = {"index": 0, "id": f"call_{len(body)}", "type": "function", "function": function}
            out += _event({"tool_calls": [call]})
            server.said += len(function["arguments"])
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": reply.tokens}
        out += _event({}, "tool_calls" if reply.call else "stop", usage=usage)
        self.wfile.write(out + _chunk(b"data: [DONE]\n\n") + _chunk(b""))


def _event(delta, finish=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    event = {"id": "c", "object": "chat.completion.chunk", "model": MODEL, "choices": [choice]}
    return _chunk(b"data: %s\n\n" % json.dumps(event | more).encode())


def _chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)
