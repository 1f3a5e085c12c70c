"""Approvals of tools, through a real engine."""

import pytest

from handrail.core.board import commands
from handrail.core.board.hosts import allowed_hosts
from handrail.core.engine.engine import Assembly
from handrail.core.engine.job import Conclusion, JobKind
from handrail.core.journal.records import Outcome, Status
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.settings.schema import Settings
from tests.support.git import write
from tests.support.sandbox import UNCONFINED, Box, needs_bubblewrap
from tests.support.waiting import wait_for


def bash(command, **more):
    return "run_bash", {"command": command, **more}


class Desk:
    """Gives cards tool calls to make, and answers as the person."""

    def __init__(self, journal, start_engine, tree):
        self.journal, self.calls, self.results = journal, [], []
        self._start_engine, self._tree = start_engine, tree

    def start(self, cwd=None, **settings):
        async def work(job):
            async with open_sandbox(job, self._tree, cwd=cwd) as sandbox:
                box = Box(job, sandbox)
                self.results = [await box.use(name, **given) for name, given in self.calls]
            return Conclusion(Outcome.FINISHED, "done")

        jobs = {"task": lambda: JobKind(work)}
        return self._start_engine(Assembly(lambda kept: Settings(**settings), jobs))

    def give(self, *calls):
        self.calls = calls
        self.card = self.journal.transact(commands.create, "ada", "task", "Do it", {}).id

    def question(self):
        """What the card asks next, or None if it ends instead."""
        wait_for(lambda: self.journal.card(self.card).status in (Status.BLOCKED, Status.DONE))
        return next((each.question for each in self.journal.open_approvals(self.card)), None)

    def approve(self, **how):
        assert self.question()
        self.journal.transact(commands.approve, "ada", self.card, **how)

    def approve_all(self, **how):
        asked = []
        while question := self.question():
            asked.append(question.description)
            self.approve(**how)
        return asked


@pytest.fixture
def desk(journal, start_engine, tree):
    return Desk(journal, start_engine, tree)


@pytest.mark.parametrize(
    ("settings", "asked"),
    [
        pytest.param({}, ["echo online"], marks=needs_bubblewrap),
        ({"approvals": "ask"}, ["a", "a", "cat a | wc -l", "cat link", "touch b", "echo online"]),
        ({"approvals": "never"}, []),
        ({"sandbox": UNCONFINED}, ["cat link", "touch b", "echo online"]),
        ({"sandbox": UNCONFINED, "approvals": "never"}, []),
    ],
)
def test_each_policy_asks_for_what_it_says(desk, tree, tmp_path, settings, asked):
    (tree / "link").symlink_to(tmp_path / "outside")
    desk.start(**settings)
    desk.give(
        ("write_file", {"path": "a", "content": "1"}),
        ("edit_file", {"path": "a", "old": "1", "new": "2"}),
        ("read_file", {"path": "a"}),
        *map(bash, ["cat a | wc -l", "cat link", "touch b"]),
        bash("echo online", network=True),
    )
    assert desk.approve_all() == asked
    assert desk.results[-1].text == "online" and (tree / "b").exists()


def test_git_is_not_read_only_in_a_folder_made_to_look_like_a_repository(desk, tree):
    (tree / "web").mkdir()
    desk.start(cwd=tree / "web", sandbox=UNCONFINED)
    desk.give(bash("git log"), ("write_file", {"path": "HEAD", "content": ""}), bash("git status"))
    assert desk.approve_all() == ["git status"]


def test_a_rejected_command_does_not_run_and_the_agent_reads_why(desk, tree):
    desk.start(approvals="ask")
    desk.give(bash("touch a"))
    assert desk.question()
    desk.journal.transact(commands.reject, "ada", desk.card, "use make")
    assert desk.question() is None
    assert (desk.results[0].ok, desk.results[0].text) == (
        False,
        "The person rejected this: use make",
    )
    assert not (tree / "a").exists()


def test_an_edited_command_is_what_runs_also_after_a_restart(desk, tree):
    engine = desk.start(approvals="ask")
    desk.give(bash("touch theirs\r"))
    question = desk.question()
    assert question.description == question.editable == "touch theirs\r"
    engine.stop()
    engine.join()
    desk.approve(edited="touch mine")
    desk.start(approvals="ask")
    assert desk.question() is None
    assert [file.name for file in tree.iterdir()] == ["mine"]
    assert "changed the command to: touch mine" in desk.results[0].text
    assert desk.results[0].summary == "edited to touch mine, exit 0"


def test_an_answer_does_not_carry_over_to_another_command(desk):
    engine = desk.start(approvals="ask")
    desk.give(bash("touch a"))
    assert desk.question()
    engine.stop()
    engine.join()
    desk.approve()
    desk.calls = [bash("touch b")]
    desk.start(approvals="ask")
    assert desk.question().description == "touch b"


def test_a_write_shows_its_diff_and_can_be_edited(desk, tree):
    write(tree, {"a": "old\n"})
    desk.start(approvals="ask")
    desk.give(("write_file", {"path": "a", "content": "new\n"}))
    question = desk.question()
    assert (question.syntax, question.editable) == ("diff", "new\n")
    assert question.preview.endswith("\n-old\n+new\n") and (tree / "a").read_text() == "old\n"
    desk.approve(edited="mine\n")
    assert desk.question() is None
    assert (tree / "a").read_text() == "mine\n" and "+mine" in desk.results[0].text


def test_nobody_is_asked_about_a_call_that_cannot_work(desk):
    desk.start(approvals="ask")
    desk.give(("edit_file", {"path": "a", "old": "1", "new": "2"}), bash(" "), bash("\0"))
    assert desk.question() is None
    assert [result.ok for result in desk.results] == [False] * 3


def test_a_rule_holds_for_its_card_or_always_until_it_is_revoked(desk):
    calls = [*map(bash, ["git status", "git status -s", "git status; true"])]
    desk.start(approvals="ask")
    for scope in ("card", "always"):
        desk.give(*calls)
        assert desk.question().rule == "git status *"
        desk.approve(scope=scope)
        assert desk.approve_all() == ["git status; true"]
    desk.give(*calls[:2], bash("git status", network=True))
    assert desk.question().kind == "network"
    desk.journal.transact(commands.revoke, "ada", desk.journal.rules()[-1].id)
    desk.approve_all()
    desk.give(calls[0])
    assert desk.approve_all() == ["git status"]


def test_one_rule_covers_writes_and_edits(desk):
    desk.start(approvals="ask")
    written, edited = {"path": "a", "content": "1"}, {"path": "a", "old": "1", "new": "2"}
    desk.give(("write_file", written), ("edit_file", edited), bash("true"))
    assert desk.approve_all(scope="card") == ["a", "true"]


@needs_bubblewrap
def test_a_host_is_allowed_by_the_person_and_for_one_card(desk, tree):
    desk.start()
    desk.give(*(bash(f"touch {n}", hosts=[f"http://localhost:{n}/"]) for n in (81, 82)))
    assert desk.question().description == "localhost:81"
    desk.journal.transact(commands.reject, "ada", desk.card)
    assert desk.approve_all() == ["localhost:82"]
    assert [file.name for file in tree.iterdir()] == ["82"]
    assert allowed_hosts(desk.journal, desk.card) == {"localhost:82"}
    assert not allowed_hosts(desk.journal, None)


@needs_bubblewrap
async def test_where_nobody_is_asked_no_agent_opens_a_private_host(box):
    for host, why in (("localhost:81", "Only the person"), ("a b", "is no host")):
        assert why in (await box.use("run_bash", command="touch a", hosts=[host])).text
    assert not allowed_hosts(box.job.journal, box.job.id) and not (box.root / "a").exists()


@needs_bubblewrap
async def test_a_command_that_wanted_the_network_is_told_how_to_ask(box):
    result = await box.use("run_bash", command="echo 'Could not resolve host: x' >&2; exit 6")
    assert result.text.endswith("[exit code 6. There is no network unless you pass network: true.]")


async def test_a_sealed_sandbox_never_grants_the_network(open_box):
    async with open_box(network=False) as box:
        assert "network" not in box.tools["run_bash"].parameters["properties"]
        assert not (await box.use("run_bash", command="touch a", network=True)).ok
    assert not (box.root / "a").exists()
