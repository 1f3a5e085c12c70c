"""A day in an existing repository, by keys, through the real app and engine."""

import re

import pytest

from handrail.core.base.text import write_text
from handrail.core.base.workspace import config_home
from handrail.core.board import commands
from handrail.core.journal.records import Hold, Outcome, Status
from tests.support.desk import FILES, Workers, writes
from tests.support.endpoint import call, hold
from tests.support.git import git, init_repository, write
from tests.support.screen import at_board
from tests.support.waiting import until

SETTINGS = """
board = { retry_delay = 0.01 }
diagnostics = { blocked_stale_hours = 0.0001 }
"""


@pytest.fixture
def workers(workspace, endpoint, monkeypatch):
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)
    write_text(config_home() / "config.toml", SETTINGS)
    init_repository(workspace.root, FILES | {"Makefile": "test:\n\t! grep '<<<' app.txt\n"})
    return Workers(endpoint)


def queued(journal, workers, *replies, **params):
    workers.replies["Do it"] = list(replies)
    return journal.transact(
        commands.create, "ada", "task", "Do it", {}, params=params, queue=True
    ).id


def worn(person):
    return person.app.board.board.tile.diagnostics


async def choose(person, label):
    """Open the diagnostics, and press the digit of the action with this label."""
    await person.press("!")
    await person.sees(label)
    await person.press(re.search(rf"(\d) +{label}", person.text)[1])


async def clears(person, title):
    await person.misses(title)
    assert not worn(person)


async def test_three_cards_are_made_reviewed_and_merged_by_keys(
    workspace, journal, workers, endpoint
):
    root = workspace.root
    write(root, {"notes.txt": "staged\n"})
    git(root, "add", "notes.txt")
    write(root, {"notes.txt": "staged, then edited\n", "idea.txt": "untracked\n"})
    uncommitted = [git(root, *ask) for ask in (["status", "-s"], ["diff"], ["diff", "--cached"])]
    shouting, translating = hold("Shouted."), hold("Translated.")
    workers.replies = {
        "Shout": [writes({"app.txt": "ONE\ntwo\nthree\n"}), shouting],
        "Translate": [writes({"app.txt": "uno\ntwo\nthree\n"}), translating],
        "Document": [writes({"docs.txt": "It says ONE\n"}), "Documented."],
    }

    def card(title):
        return journal.cards_where("title = ?", title)[0]

    async def review(title, line):
        await until(lambda: card(title).status is Status.REVIEW)
        await person.press("/", "ctrl+u")
        await person.send(title)
        await person.press("5", "enter")
        await person.sees(line)

    async def merge(title, key):
        await person.press("escape", "m", key)
        await until(lambda: card(title).status is Status.DONE)

    async with at_board(workspace, engine=True) as person:
        for title, start in (("Translate", ()), ("Shout", ()), ("Document", ("right",) * 2)):
            await person.press("n")
            await person.sees("make test")
            await person.press(*title, *(start and ("tab", "G", *start)), "enter")
            await person.misses("New card")
        await until(lambda: shouting.reached.is_set() and translating.reached.is_set())
        await person.sees("Running 2", "Backlog 1")
        shouting.release()
        translating.release()

        await review("Document", "+ It says ONE")
        assert (card("Document").workdir / "app.txt").read_text().startswith("ONE")
        workers.replies["Document"] = [writes({"docs.txt": "It says ONE.\n"}), "Added the stop."]
        await person.press("G", "c")
        await person.send("End with a full stop")
        await person.press("r", "escape")
        await until(lambda: card("Document").summary == "Added the stop.")
        assert any(
            "docs.txt:1\n> It says ONE\n\nEnd with" in each.text for each in endpoint.requests
        )

        await review("Shout", "+ ONE")
        await merge("Shout", "s")
        await review("Translate", "+ uno")
        await person.press("escape", "m", "m")
        await person.sees("conflicts with main in app.txt")
        workers.replies["Translate"] = [writes({"app.txt": "UNO\ntwo\nthree\n"}), "Kept both."]
        await person.press("m", "c")
        await until(lambda: card("Translate").summary == "Kept both.")
        await review("Translate", "+ UNO")
        await merge("Translate", "m")
        await review("Document", "+ It says ONE.")
        await merge("Document", "m")
        await until(lambda: not journal.pending_commands())

    assert [each.outcome for each in journal.cards()] == [Outcome.PASSED] * 3
    assert (root / "app.txt").read_text() == "UNO\ntwo\nthree\n"
    assert (root / "docs.txt").read_text() == "It says ONE.\n"
    assert [
        git(root, *ask) for ask in (["status", "-s"], ["diff"], ["diff", "--cached"])
    ] == uncommitted
    assert (root / "idea.txt").read_text() == "untracked\n"
    assert len(git(root, "worktree", "list").splitlines()) == 1


async def test_hallucinated_cards_and_phantom_references(workspace, journal, workers, endpoint):
    claim = call("kanban_complete", summary="Split it.", created_cards=["t_deadbeef"])
    honest = call("kanban_complete", summary="The rest is in t_0badf00d.")
    card = queued(journal, workers, claim, hold("Hm"), honest, "Nothing is left over.")
    async with at_board(workspace, card, engine=True) as person:
        await person.press("p")
        await person.sees("!! The worker claimed 1 card")
        [found] = worn(person)
        assert found.data == {"phantom_ids": ["t_deadbeef"]}
        await until(lambda: len(endpoint.requests) == 2)
        assert "you did not create t_deadbeef" in endpoint.requests[1].last
        await choose(person, "Stop this run and start another")

        await person.sees("! The summary names 1 card")
        await until(lambda: journal.card(card).status is Status.DONE)
        await person.sees("Done 1")
        [found] = worn(person)
        assert found.data == {"phantom_refs": ["t_0badf00d"]}
        await choose(person, "Say what is wrong")
        await person.send("There is no such card")
        await clears(person, "The summary names")


async def test_repeated_spawn_failures(workspace, journal, workers):
    card = queued(journal, workers, "Done.", base="release")
    async with at_board(workspace, card, engine=True) as person:
        await person.press("p")
        await person.sees('!! The base "release"', "Needs you 1")
        assert (journal.card(card).hold, len(journal.runs(card))) == (Hold.FAILURES, 3)
        await choose(person, "Check the set-up")
        await person.sees("handrail doctor")
        await person.press("escape")
        git(workspace.root, "branch", "release")
        await choose(person, "Let it go on")
        await clears(person, "!! The base")


async def test_repeated_crashes(workspace, journal, workers, endpoint):
    card = queued(journal, workers, "Done.")
    in_the_way = f"refs/handrail/{card}/round"
    git(workspace.root, "update-ref", in_the_way, "HEAD")
    async with at_board(workspace, card, engine=True) as person:
        await person.press("p")
        await person.sees("!! git update-ref", "Needs you 1")
        await choose(person, "Let it go on")
        await person.sees("!!! git update-ref", "Needs you 1")
        git(workspace.root, "update-ref", "-d", in_the_way)
        await choose(person, "Let it go on")
        await clears(person, "!! git update-ref")
    assert len(endpoint.requests) == 1


async def test_stuck_in_blocked(workspace, journal, workers):
    done = call("kanban_complete", summary="Used it.")
    card = queued(journal, workers, call("kanban_block", reason="Which port?"), done)
    async with at_board(workspace, card, engine=True) as person:
        await person.press("p")
        await person.sees("! Blocked for")
        await choose(person, "Read what this means")
        await person.sees("It holds no slot")
        await person.press("escape")
        await choose(person, "Tell the agent something")
        await person.send("8080")
        await clears(person, "! Blocked for")
        await person.sees("Done 1")


async def test_a_preview_whose_server_stops_says_so(workspace, journal, workers):
    server = "import http.server as h, os, sys\n"
    server += "s = h.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), h.BaseHTTPRequestHandler)\n"
    server += "s.timeout = 0.05\nwhile not os.path.exists('stop'): s.handle_request()\n"
    card = queued(journal, workers, writes({"serve.py": server + "sys.exit('no db')"}), "Done.")
    async with at_board(workspace, card, engine=True) as person:
        await person.press("p")
        await person.sees("m merge")
        await person.press("v")
        await person.sees("Command")
        await person.send("python3 serve.py")
        await person.sees("Preview at")
        (journal.card(card).workdir / "stop").touch()
        await person.sees("server has stopped", "no db")
        assert "Preview at" not in person.text
