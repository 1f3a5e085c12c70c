"""Serves files over HTTP, where modules, fetch and storage work as they do not from file://."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any

from .secrets import is_secret


class Handler(SimpleHTTPRequestHandler):
    """Looks in each of `roots` in turn, so that dist/index.html finds its /assets."""

    def __init__(self, roots: list[Path], *args: Any) -> None:
        self._roots = roots
        super().__init__(*args, directory="/")

    def translate_path(self, path: str) -> str:
        name = super().translate_path(path).lstrip("/")
        for root in self._roots:
            file = (root / name).resolve()
            if file.exists() and file.is_relative_to(root):
                parts = file.relative_to(root).parts
                return "" if ".git" in parts or any(map(is_secret, parts)) else str(file)
        return ""

    def guess_type(self, path: Any) -> str:
        kind = super().guess_type(path)
        return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, roots: list[Path]) -> None:
        super().__init__(("127.0.0.1", 0), partial(Handler, roots))
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's would also ask DNS for its own name.

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # A browser that hangs up.


def main() -> None:
    server = Server([Path.cwd()])
    print(server.url, flush=True)
    server.serve_forever()
