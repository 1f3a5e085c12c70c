"""A scripted cast for the build loop, and an engine to run it on."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import pytest

from handrail.core.board import commands
from handrail.core.jobs.build.history import request_rewind
from handrail.core.journal.records import ENDED
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import BuildSettings
from handrail.tui.runtime.assembly import assemble
from tests.support.endpoint import call, calls
from tests.support.waiting import carried_out, wait_for

SPEC = "# Greeter\n\nA command line tool that greets.\n\nProduct: command line"
GREETS = 'test "$(sh greet.sh)" = hello'
RIGHT, WRONG = {"greet.sh": "echo hello\n"}, {"greet.sh": "echo goodbye\n"}


def contract(**checks):
    blocks = [f"### {name}\n```check\n{script}\n```" for name, script in checks.items()]
    return "\n\n".join(["# Contract", *blocks])


def report(score, finding="I ran it."):
    names = ("Functionality", "Usability", "Robustness", "Craft")
    lines = "\n".join(f"- {name}: {score}/10" for name in names)
    return f"{finding}\n\n{lines}\n\nAverage: {score}/10"


def builds(files, strategy="REFINE"):
    writes = [call("write_file", path=path, content=text) for path, text in files.items()]
    return [calls(*writes, text=f"{strategy}: here goes."), "It is finished, and all of it works."]


def judges(score, finding="I ran it."):
    return [call("run_bash", command="sh greet.sh"), report(score, finding)]


def round_of(request):
    """Each role's task ends by naming the round, or holds the feedback of the one before."""
    named = re.search(r"(?:contract for|This is|Evaluate) round (\d+)\.", request.text)
    return int(named[1]) if named else 2 if "<last_feedback>" in request.text else 1


@dataclass
class Cast:
    """Each role has a list of rounds, each a list of replies. The last of either repeats.

    It keeps no state, so it answers rightly after any restart.
    """

    planner: list = field(default_factory=lambda: [[SPEC]])
    proposer: list = field(default_factory=lambda: [[contract(greets=GREETS)]])
    reviewer: list = field(default_factory=lambda: [["APPROVED"]])
    builder: list = field(default_factory=lambda: [builds(RIGHT)])
    evaluator: list = field(default_factory=lambda: [judges(8)])

    def __call__(self, request):
        rounds = getattr(self, request.role)
        replies = rounds[min(round_of(request), len(rounds)) - 1]
        reply = replies[min(request.turn, len(replies) - 1)]
        return reply(request) if callable(reply) else reply


def two_rounds(**changes):
    """Round 1 has a bug that its check catches, and round 2 passes."""
    story = {
        "builder": [builds(WRONG), builds(RIGHT)],
        "evaluator": [judges(4, "It says goodbye."), judges(8)],
    }
    return Cast(**story | changes)


def place(request):
    return request.role, round_of(request), request.turn


def repeated(requests):
    return [where for where, times in Counter(map(place, requests)).items() if times > 1]


class Builds:
    """Runs build cards on a real engine in this process."""

    def __init__(self, journal, endpoint, start_engine):
        self.journal = journal
        self.endpoint = endpoint
        self.settings = endpoint.settings()
        self._start_engine = start_engine
        self.engine = None

    def start(self, cast, *, params=None, settings=None, **build):
        self.endpoint.script(cast)
        options = BuildSettings(**{"rounds": 2} | build)
        self.settings = self.endpoint.settings(build=options, **settings or {})
        card = self.journal.transact(commands.create, "tester", "build", "Greet", {}, params=params)
        self.id = card.id
        self.start_engine()

    def run(self, cast, **options):
        self.start(cast, **options)
        return self.ended()

    def set(self, **build):
        self.settings = replace(self.settings, build=replace(self.settings.build, **build))

    def rewind(self, number):
        command = self.journal.transact(request_rewind, "ada", self.id, number)
        assert not carried_out(self.journal, command).error

    def request(self, kind):
        command = self.journal.transact(Transaction.request, kind, self.id, "ada")
        return carried_out(self.journal, command)

    def start_engine(self):
        self.engine = self._start_engine(assemble(lambda: self.settings))

    def stop_engine(self):
        self.engine.stop()
        self.engine.join()

    def ended(self, card=None):
        def over():
            found = self.journal.card(card or self.id)
            crashes = [run.error for run in self.journal.runs(found.id) if run.outcome == "crashed"]
            assert not crashes and not self.endpoint.errors, (crashes, self.endpoint.errors)
            return found.status in ENDED and found

        return wait_for(over)

    def asked(self):
        [approval] = wait_for(self.journal.open_approvals)
        return approval

    @property
    def card(self):
        return self.journal.card(self.id)

    @property
    def rounds(self):
        return self.journal.rounds(self.id)

    def path(self, name):
        return self.card.folder / f"{name}.md"

    def requests(self, role, number=None):
        chosen = (each for each in self.endpoint.requests if each.role == role)
        return [each for each in chosen if number in (None, round_of(each))]

    def notices(self):
        return [each.data["text"] for each in self.journal.events(self.id, kinds=["notice"])]


@pytest.fixture
def build(journal, endpoint, start_engine):
    return Builds(journal, endpoint, start_engine)
