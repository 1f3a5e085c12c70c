"""Hands in a test's workspace, worked by a real engine, and a webhook on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from handrail.core.base import trust
from handrail.core.board import commands
from handrail.hands import cards, choices, runs, service
from handrail.hands.catalog import Catalog
from handrail.tui.runtime.assembly import assemble
from tests.support.git import write


class Hands:
    def __init__(self, journal, endpoint, start_engine):
        self.journal = journal
        self.workspace = journal.workspace
        self.settings = {}  # overrides, for every engine from now on
        self._endpoint = endpoint
        self._start_engine = start_engine

    def add(self, name, lines="", files=None, *, trusted=True):
        """Write a Hand whose manifest goes on with `lines`."""
        folder = self.workspace.root / "hands" / name
        write(folder, {"HAND.toml": f'[hand]\nname = "{name}"\n{lines}\n'} | (files or {}))
        if trusted:
            trust.grant(self.workspace, [folder])

    def entry(self, name):
        return Catalog(self.workspace).find(name)

    def switch(self, name, on=True):
        self.journal.transact(choices.switch, "ada", self.entry(name), on)

    def engine(self):
        settings = self._endpoint.settings(**self.settings)
        return self._start_engine(assemble(lambda: settings))

    def work(self):
        """Run an engine until nothing can go on without a person."""
        thread = self.engine()
        thread.end_when_idle()
        thread.join()

    def start(self, name, request="", **options):
        return self.journal.transact(runs.start, "ada", name, runs.by_hand(request, **options), {})

    def run(self, name, request="", **options):
        card = self.start(name, request, **options)
        self.work()
        return self.journal.card(card.id)

    def answer(self, card, command=commands.approve, *args, **options):
        """Answer a card's approval with no engine live, and let a new one carry on."""
        self.journal.transact(command, "ada", card.id, *args, **options)
        self.work()
        return self.journal.card(card.id)

    def history(self, name):
        """Oldest first."""
        return cards.history(self.journal, name, 100)[::-1]

    def said(self, card=None):
        """The text of a card's events, or of the workspace's own."""
        events = [each for each in self.journal.events(card) if each.card == card]
        return "\n".join(str(event.data.get("text", "")) for event in events)


@pytest.fixture
def hands(journal, endpoint, start_engine, monkeypatch):
    monkeypatch.setattr(service, "POLL_SECONDS", 0.05)
    return Hands(journal, endpoint, start_engine)


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Receiver)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.impatient_url = f"json://127.0.0.1:{self.server_port}/hook?rto=0.05"
        self.received = []  # the JSON of each post that it took
        self.paths = []  # of every post
        self.statuses = []  # for the next posts, before it answers 200 again; 0 hangs up
        self.answering = threading.Event()  # cleared, it takes a post and keeps the sender waiting
        self.answering.set()

    @property
    def messages(self):
        return [each["message"] for each in self.received]

    def handle_error(self, request, client_address):
        """A sender that was killed has hung up."""


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        hook.paths.append(self.path)
        status = hook.statuses.pop(0) if hook.statuses else 200
        if status == 200:
            hook.received.append(json.loads(body))
        hook.answering.wait()
        if status:
            self.send_response(status)
            self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<h1>Version 2 is out</h1>")

    def log_message(self, *args):
        pass


@pytest.fixture
def webhook():
    with Webhook() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()
