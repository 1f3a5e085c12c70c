"""Serves the demo's script on loopback, as any Chat Completions endpoint would."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from handrail.tui.demo.lines import MODEL, Say, next_line

WINDOW = 128_000


@contextmanager
def scripted_endpoint(pause: float) -> Iterator[str]:
    """Yields its URL. `pause` is the time between the pieces of a reply, for someone watching."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._begin("application/json")
            self.wfile.write(
                json.dumps({"data": [{"id": MODEL, "max_model_len": WINDOW}]}).encode()
            )

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with suppress(ConnectionError):  # The card was paused or cancelled.
                self._begin("text/event-stream")
                for choice in _choices(_answer(body)):
                    self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
                    time.sleep(pause)
                self.wfile.write(b"data: [DONE]\n\n")

        def log_message(self, *_: Any) -> None:
            """The base class writes to the terminal, where the board is."""

        def _begin(self, kind: str) -> None:
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()

    # HTTPServer would look the host's name up, which can take seconds.
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()


def _answer(body: dict[str, Any]) -> Say:
    system, task, *rest = body["messages"]
    turn = sum(message["role"] == "assistant" for message in rest)
    tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    return next_line(str(system["content"]), str(task["content"]), turn, tools)


def _choices(said: Say) -> Iterator[dict[str, Any]]:
    for piece in _pieces(said.text, 10):
        yield {"index": 0, "delta": {"content": piece}}
    if said.tool:
        opening = {"index": 0, "id": f"call_{time.time_ns()}", "type": "function"}
        yield {"index": 0, "delta": {"tool_calls": [opening | {"function": {"name": said.tool}}]}}
        for piece in _pieces(json.dumps(said.arguments), 60):
            call = {"index": 0, "function": {"arguments": piece}}
            yield {"index": 0, "delta": {"tool_calls": [call]}}
    yield {"index": 0, "delta": {}, "finish_reason": "tool_calls" if said.tool else "stop"}


def _pieces(text: str, size: int) -> Iterator[str]:
    return (text[start : start + size] for start in range(0, len(text), size))
