"""An unattended card, through the command: it asks once, and then never waits for a person."""

import socket
import time

import pytest

from handrail.core.board import commands, hosts, needs
from handrail.core.diagnostics.diagnose import diagnose
from handrail.core.jobs.build.history import fork
from handrail.core.journal.events import DecidedAlone
from handrail.core.journal.records import Hold, Status, facts
from handrail.core.settings.schema import Settings
from tests.support.builds import GREETS, RIGHT, WRONG, Cast, builds, contract, two_rounds
from tests.support.endpoint import call, calls, fail, no_credit, rate_limit, stall
from tests.support.git import git, init_repository, write
from tests.support.waiting import PATIENCE, wait_for

ALONE = ("--unattended", "--json")
BUILD = ("build", "Greet", "--no-browser", *ALONE)


@pytest.fixture
def project(workspace):
    init_repository(workspace.root, {"README.md": "Hello\n"})
    return workspace.root


def decided(journal):
    return [(e.what, e.text, e.detail) for e in facts(journal.events(None), DecidedAlone)]


def writes(name):
    return call("write_file", path=name, content="Hello\n")


def only_card(journal):
    [card] = journal.cards()
    return card


def test_what_needs_approval_is_refused_and_a_question_is_decided(here, endpoint, journal, project):
    endpoint.script(
        [
            call("run_bash", command="touch online", network=True),
            call("ask_human", question="Tabs or spaces?", decision="Spaces, as in the README."),
            call("ask_human", question="Which licence?"),
            calls(call("dispute_check", name="test -f a", reason="Odd."), text="I take MIT."),
            call("kanban_block", reason="I need a key."),
            writes("a"),
            "Done.",
        ]
    )
    ran = here("task", "Do it", "--check", "test -f a", *ALONE, code=0)
    assert "Its budget is $50.00 (50,000,000 tokens if a model's price is unknown) or 8" in ran.err
    assert not journal.rows("SELECT 1 FROM approvals")
    assert not (only_card(journal).workdir / "online").exists()
    network, spaces, licence, waiver, block = decided(journal)
    assert network[:2] == ("refusal", "refused run_bash: touch online")
    assert network[2] in endpoint.requests[1].text
    assert spaces == ("question", "Tabs or spaces?", "Spaces, as in the README.")
    assert licence == ("question", "Which licence?", "I take MIT.")
    assert (waiver[0], block[0]) == ("refusal", "refusal")
    assert "only the person can waive" in waiver[2] and "I need a key." in block[1]


def test_under_ask_the_checks_are_asked_for_and_nothing_else_is_granted(
    here, endpoint, journal, project
):
    endpoint.script([call("run_bash", command="touch a"), "Done."])
    here("task", "Do it", "--check", "test ! -f a", "--approvals", "ask", *ALONE, code=3)
    [asked] = journal.open_approvals()
    assert "check: test ! -f a" in asked.question.description and not endpoint.requests
    ran = here("approve", asked.id, "--wait", "--json", code=0)
    assert "most commands are refused" in ran.err
    assert [text for _, text, _ in decided(journal)] == ["refused run_bash: touch a"]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([no_credit()], "out of credit"),
        ([fail(401, "Incorrect API key.")], "refused the API key"),
        ([call("kanban_block", reason=f"No key, {n}.") for n in (1, 2)], "No key, 2."),
    ],
)
def test_what_only_a_person_can_mend_ends_the_card_with_its_work(
    here, endpoint, journal, project, replies, cause
):
    endpoint.script([writes("a"), *replies])
    here("task", "Do it", *ALONE, code=1)
    card = only_card(journal)
    assert card.status is Status.REVIEW and cause in card.summary
    assert git(project, "show", f"{card.branch}:a") == "Hello"


def test_repeated_crashes_end_the_card(here, endpoint, journal, project):
    write(project, {"handrail.toml": "board.retry_delay = 0\n"})
    endpoint.script([writes("a"), *[fail(400, "No way.")] * 3])
    here("task", "Do it", *ALONE, code=1)
    card = only_card(journal)
    assert "No way" in card.summary and len(endpoint.requests) == 4
    assert git(project, "show", f"{card.branch}:a") == "Hello"


def test_a_server_that_is_down_at_the_start_is_waited_for(here, endpoint, journal, monkeypatch):
    write(journal.workspace.root, {"handrail.toml": "retries = {first_delay=0.01, park_after=0.5}"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        card = here("task", "Do it", "--approvals", "never", *ALONE, "--queue").json["id"]
        ran = here("resume", card, "--wait", code=1)
    assert "Trying again" in ran.out and "Cannot reach" in journal.card(card).summary
    assert len(journal.runs(card)) == 1


def test_a_check_that_cannot_run_ends_the_card_unpaid(here, endpoint, journal, project):
    here("task", "Do it", "--check", "no-such-program", *ALONE, code=1)
    assert "cannot run on the base" in only_card(journal).summary and not endpoint.requests


def test_a_hand_off_survives_a_kill_and_has_an_end(handrail, endpoint, journal, project):
    write(project, {"handrail.toml": "max_iterations = 2\nmax_handoffs = 2\n"})
    held, steps = stall(), [writes(name) for name in "abcdef"]
    script = {"worker": [*steps[:2], held, *steps[2:]], "summarizer": ["Wrote a, b.", "Wrote d."]}
    endpoint.script(script)
    process = handrail.start("task", "Write them all", *ALONE)
    assert held.reached.wait(PATIENCE)
    process.kill()
    process.wait()
    handrail("run", code=1)
    roles = "".join(request.role[0] for request in endpoint.requests)
    assert roles == "wwswwwsww"  # The one more is the reply that the kill cut.
    fresh = endpoint.requests[4]
    assert fresh.turn == 0 and "Wrote a, b." in fresh.text and "Write them all" in fresh.text
    text = "the worker handed off to a fresh one after 2 steps"
    assert decided(journal) == [("handoff", text, "Wrote a, b."), ("handoff", text, "Wrote d.")]
    card = only_card(journal)
    assert "limit of steps" in card.summary and git(project, "show", f"{card.branch}:f") == "Hello"


def test_a_distant_reset_is_waited_for_and_the_card_can_be_steered(
    handrail, endpoint, journal, project
):
    endpoint.script([rate_limit(retry_after=3 * 86_400)] * 2)
    process = handrail.start("task", "Do it", *ALONE, "--wait")

    def waiting(requests):
        cards = journal.cards(Status.RUNNING)
        doing = (cards and cards[0].progress.get("doing")) or ""
        return len(endpoint.requests) == requests and doing.startswith("waits until") and cards[0]

    card = wait_for(lambda: waiting(1))
    assert not diagnose(journal, card, Settings(), time.time() + 86_400)
    journal.transact(commands.pause, "ada", card.id)
    wait_for(lambda: journal.card(card.id).progress["doing"] is None)
    journal.transact(commands.resume, "ada", card.id)
    wait_for(lambda: waiting(2))
    journal.transact(commands.cancel, "ada", card.id)
    ran = handrail.finish(process, code=1)
    assert ran.json["outcome"] == "cancelled" and "Trying again at " in ran.err


def test_a_budget_in_dollars_binds_at_an_unknown_price_and_a_retry_has_it_again(
    here, endpoint, journal, project
):
    endpoint.script([calls(writes(name), output_tokens=600_000) for name in "abcd"])
    here("task", "Do it", "--budget", "dollars=1", *ALONE, code=1)
    card = only_card(journal)
    assert card.summary.startswith("Its budget of 1,000,000 tokens is spent.")
    assert git(project, "ls-tree", "--name-only", card.branch).split() == ["README.md", "a", "b"]
    here("retry", card.id, "--wait", code=1)
    assert len(endpoint.requests) == 4 and "was worked before" in endpoint.requests[2].text


def test_cards_that_an_agent_creates_share_its_budget(here, endpoint, journal, project):
    made = call("kanban_create", title="The rest", after=[])
    endpoint.script(lambda request: calls(made, output_tokens=20_000))
    here("task", "Do it", "--budget", "tokens=20000", *ALONE, code=1)
    assert [card.summary[:28] for card in journal.cards()] == ["Its budget of 20,000 tokens "] * 2
    assert len(endpoint.requests) == 1


def test_a_spent_budget_keeps_a_builds_best_round(here, endpoint, journal):
    costly = calls(writes("half"), output_tokens=900_000)
    endpoint.script(two_rounds(builder=[builds(WRONG), [costly]]))
    here(*BUILD, "--approvals", "never", "--budget", "tokens=800000", code=1)
    card = only_card(journal)
    assert "800,000 tokens is spent" in card.summary and "round 1" in card.summary
    assert not (card.workdir / "half").exists() and not git(card.workdir, "status", "--porcelain")
    assert "half" in git(card.workdir, "log", "--name-only", "--format=").split()
    endpoint.script(Cast())
    here("retry", card.id, "--wait", code=0)


def test_a_new_product_gets_the_registries_that_were_asked_for_at_the_start(
    handrail, endpoint, journal, registry
):
    install = call("run_bash", command="npm pack ruler && mv ruler-1.0.0.tgz ruler.tgz")
    cast = Cast(
        proposer=[[contract(greets=GREETS, packed="test -s ruler.tgz")]],
        builder=[[install, *builds(RIGHT)]],
    )
    endpoint.script(cast)
    write(handrail.workspace.root, {"handrail.toml": 'build.stop_after = ["spec"]\n'})
    ran = handrail(*BUILD, "--rounds", "1", code=3)
    assert "package registries" in ran.err and "Its budget is $50.00" in ran.err
    assert not endpoint.requests
    card = only_card(journal).id
    handrail("approve", card, "--wait", code=0)
    assert [text for _, text, _ in decided(journal)] == ["go on with spec.md?"]
    assert hosts.allowed_hosts(journal, card) and not hosts.allowed_hosts(journal, None)
    forked = journal.transact(fork, "ada", card, 1).id
    assert needs.may_install(journal, forked) and journal.card_settings(forked)["unattended"]


def test_the_question_comes_when_the_card_is_made_and_its_answer_lasts(here, endpoint, journal):
    assert "Answer it now: handrail approve" in here(*BUILD, "--queue", code=0).err
    card = only_card(journal).id
    here("reject", card, code=0)
    assert journal.card(card).hold is Hold.PARKED
    here("resume", card, code=0)
    assert journal.card(card).status is Status.READY
    here("resume", card, "--unattended", code=0)
    assert journal.card(card).hold is Hold.APPROVAL
    here("cancel", card, code=0)
    here("retry", card, code=0)
    here("pause", card, code=0)
    here("resume", card, "--unattended", code=0)
    assert len(journal.open_approvals(card)) == 1
    here("approve", card, "--always", code=0)
    here(*BUILD, "--queue", code=0)
    assert not journal.open_approvals()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--stop-after", "spec"], "--stop-after waits for you"),
        (["--budget", "20"], "as in --budget dollars=20"),
        (["--budget", "dollars=lots"], "dollars"),
        (["--budget", "minutes=0"], "minutes"),
    ],
)
def test_flags_that_cannot_hold_make_no_card(here, endpoint, journal, flags, said):
    assert said in here("build", "Greet", "--unattended", *flags, code=2).err
    assert not journal.cards()
