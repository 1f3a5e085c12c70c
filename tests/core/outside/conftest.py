from dataclasses import replace

import pytest

from handrail.core.board import commands
from handrail.core.journal.events import CallEnded, Notice
from handrail.core.journal.records import ENDED, Status, facts
from handrail.core.outside.catalog import find_program
from handrail.core.outside.logins import login_folder
from handrail.core.settings.load import kept
from handrail.core.settings.schema import AcpAgent
from handrail.tui.runtime.assembly import assemble
from tests.support.git import init_repository
from tests.support.outside import KEYED, by_login
from tests.support.waiting import wait_for


class Board:
    """The real engine, whose worker is the unruly agent."""

    def __init__(self, journal, endpoint, start_engine):
        self.journal, self.endpoint = journal, endpoint
        self.root = init_repository(journal.workspace.root, {"a.txt": "a\n"})
        self.settings = endpoint.settings(agent="unruly", acp={"unruly": AcpAgent(**KEYED)})
        start_engine(assemble(lambda: self.settings))

    def set(self, **settings):
        self.settings = replace(self.settings, **settings)

    def describe(self, **changes):
        self.set(acp={"unruly": replace(self.settings.acp["unruly"], **changes)})

    def log_in(self, token=None):
        self.set(model="", acp={"unruly": AcpAgent(**by_login(self.endpoint))})
        self.token = login_folder(find_program(self.settings, "unruly")) / "token"
        self.token.parent.mkdir(parents=True, exist_ok=True)
        self.token.write_text(token or self.endpoint.key)

    def do(self, command, *args, **options):
        return self.journal.transact(command, "ada", *args, **options)

    def start(self, *script, kind="task", **params):
        self.endpoint.script(script[0] if isinstance(script[0], dict) else script)
        self.card = self.do(commands.create, kind, "Do it", kept(self.settings), params=params).id
        return self.card

    def stops(self):
        wait_for(lambda: self.journal.card(self.card).status in (*ENDED, Status.BLOCKED))
        return self.journal.card(self.card)

    def work(self, *script, **params):
        self.start(*script, **params)
        return self.stops()

    def asked(self):
        return wait_for(self.journal.open_approvals)[0]

    def facts(self, kind=CallEnded):
        return facts(self.journal.events(self.card), kind)

    @property
    def notices(self):
        return "\n".join(each.text for each in self.facts(Notice))

    @property
    def seen(self):
        return self.endpoint.requests[-1].text


@pytest.fixture
def board(journal, agent_endpoint, start_engine):
    return Board(journal, agent_endpoint, start_engine)
