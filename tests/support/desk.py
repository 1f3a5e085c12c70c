"""A developer's desk: a repository, and the real engine working task cards in it."""

from dataclasses import replace

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.board import commands
from handrail.core.engine import engine
from handrail.core.journal.records import ENDED
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import BoardSettings
from handrail.tui.runtime.assembly import assemble
from tests.support.endpoint import call, calls
from tests.support.git import init_repository
from tests.support.waiting import carried_out, wait_for

FILES = {"app.txt": "one\ntwo\nthree\n", "notes.txt": "notes\n", ".gitignore": "*.local\n"}


def writes(files):
    return calls(*(call("write_file", path=path, content=text) for path, text in files.items()))


class Workers:
    """Scripts each card's worker by the card's prompt. A reply may be a function of the request."""

    def __init__(self, endpoint):
        self.replies = {}
        self.review = "APPROVED"
        endpoint.script({"worker": self._work, "reviewer": lambda request: self.review})

    def _work(self, request):
        prompt = next(each for each in self.replies if f"<task>\n{each}\n" in request.text)
        reply = self.replies[prompt].pop(0)
        return reply(request) if callable(reply) else reply


class Desk:
    def __init__(self, journal, endpoint, start_engine):
        self.journal = journal
        self.root = journal.workspace.root
        self.workers = Workers(endpoint)
        self.settings = endpoint.settings(board=BoardSettings(retry_delay=0.01))
        self.engine = start_engine(assemble(lambda: self.settings))

    def set(self, **settings):
        self.settings = replace(self.settings, **settings)

    def do(self, command, *args, **options):
        return self.journal.transact(command, "ada", *args, **options)

    def add(self, prompt, *replies, after=(), queue=False, **params):
        self.workers.replies[prompt] = list(replies)
        options = {"params": params, "after": after, "queue": queue}
        return self.do(commands.create, "task", prompt, {}, **options).id

    def ended(self, card):
        return self.reaches(card, *ENDED)

    def reaches(self, card, *statuses):
        wait_for(lambda: self.journal.card(card).status in statuses)
        return self.journal.card(card)

    def work(self, prompt, files, **options):
        """A card whose worker has written these files and finished."""
        return self.ended(self.add(prompt, writes(files), "Done.", **options))

    def request(self, kind, card=None, **args):
        number = self.journal.transact(Transaction.request, kind, card and card.id, "ada", **args)
        done = carried_out(self.journal, number)
        if done.error:
            raise HandrailError(done.error)
        return done.result


@pytest.fixture
def plain_desk(journal, endpoint, start_engine, monkeypatch):
    """In a folder that is no repository."""
    monkeypatch.setattr(engine, "POLL_SECONDS", 0.02)  # Each command would wait for the next look.
    return Desk(journal, endpoint, start_engine)


@pytest.fixture
def desk(plain_desk):
    init_repository(plain_desk.root, FILES)
    return plain_desk
