"""From a question to a merge: by keys at 80x24, and through the installed command."""

from PIL import Image
from textual.events import Paste

from handrail.core.journal.records import Status
from tests.support.builds import SPEC
from tests.support.desk import FILES, writes
from tests.support.endpoint import call, hold
from tests.support.git import git, init_repository, write
from tests.support.screen import at_board
from tests.support.waiting import until, wait_for

PLAN = "Shout the first line.\n\n### It shouts\n```check\ngrep -q ONE app.txt\n```"
SHOUTS = (writes({"app.txt": "ONE\n"}), "Shouted.\n```commit\nShout the first line\n```")


def set_up(workspace, endpoint, monkeypatch):
    for name, value in endpoint.env.items():
        monkeypatch.setenv(name, value)
    return init_repository(workspace.root, FILES)


async def test_a_talk_becomes_a_planned_task_and_a_commit_across_restarts(
    workspace, journal, endpoint, monkeypatch, tmp_path
):
    root = set_up(workspace, endpoint, monkeypatch)
    Image.new("RGB", (30, 20)).save(shot := tmp_path / "my shot.png")
    streaming = hold("It whispers.\n\n" + "".join(f"- point {n}\n" for n in range(30)))
    how = call("ask_human", question="How loud?", choices=["A little", "Very"])
    endpoint.script([streaming, "Use capitals.", how, PLAN, *SHOUTS, "Still loud.", "As asked."])

    def board(card=None):
        return at_board(workspace, card, size=(80, 24), engine=True)

    async with board() as person:
        await person.press("C")
        await person.send("Why is it quiet?")
        await person.sees("point 29", "answering")
        streaming.release()
        await person.sees("ctrl+n make a task")
        await person.press("pageup", "pageup", "pageup")
        await person.sees("It whispers.", "point 9", "pgdn reads on")
        await person.press("shift+tab")
        await person.sees("c copy", "shift+tab reply")
    async with board() as person:
        await person.press("enter")
        await person.send("What would help?")
        await person.sees("Use capitals.", "ctrl+n")
        write(root, {"notes.txt": "mine\n"})
        await person.press("ctrl+n", *"Do that")
        person.app.post_message(Paste(f"'{shot}'"))
        await person.sees("attaches my shot.png", "without your 1 uncommitted change")
        await person.press("tab", "j", "space", "j", "j", "space", "j", "space", "enter")
        await person.sees("has a question")
        task = person.app.board.card
        assert task.params["plan"] and task.params["dirty"] and not task.params["review"]
        told = endpoint.requests[2]
        assert told.images == 1 and "It whispers." in told.text and "Use capitals." in told.text
    async with board() as person:
        await person.press("a", "2")
        await person.sees("has a plan")
        assert endpoint.requests[3].last == "The person answers: Very"
    async with board() as person:
        await person.press("a")
        await person.sees("grep -q ONE app.txt")
        await person.press("y")
        await person.sees("m merge")
        await person.press("s")
        await person.send("Is it loud?")
        await until(lambda: journal.card(task.id).summary == "Still loud.")
        assert endpoint.requests[-1].turn == 4
        await person.sees("m merge")
        await person.press("m")
        await person.sees("│ Shout the first line")
        await person.press("e")
        await person.send(", at last")
    async with board(task.id) as person:
        await person.press("m", "s")
        await until(lambda: journal.card(task.id).status is Status.DONE)
        await person.sees("Y why")
        await person.press("Y")
        await person.send("Why?")
        await person.sees("As asked.")
    assert git(root, "log", "-1", "--format=%B") == "Shout the first line, at last"
    assert (git(root, "status", "-s"), (root / "notes.txt").read_text()) == ("", "mine\n")


async def test_an_answer_is_stopped_and_the_talk_goes_on(workspace, journal, endpoint, monkeypatch):
    set_up(workspace, endpoint, monkeypatch)
    endpoint.script([hold("At great length"), "In short.", "Done."])
    async with at_board(workspace, size=(80, 24), engine=True) as person:
        await person.press("C")
        await person.send("Why is it quiet?")
        await person.sees("At great", "ctrl+x")
        await person.press("ctrl+x")
        await person.misses("answering")
        await person.send("Be brief.")
        await person.sees("In short.")
        await person.press("escape")
        await person.sees("Backlog", "ctrl+n")
        await person.press("ctrl+n", *"Do that", "enter")
        await until(lambda: len(endpoint.requests) > 2)
    assert "In short." in endpoint.requests[2].text and "Do that" in endpoint.requests[2].text


async def test_the_form_offers_a_builds_stops_and_its_planner_can_ask(
    workspace, journal, endpoint, monkeypatch
):
    set_up(workspace, endpoint, monkeypatch)
    endpoint.script([call("ask_human", question="Which tone?", choices=["Warm"]), SPEC])
    async with at_board(workspace, size=(80, 24), engine=True) as person:
        await person.press("n", *"Greet", "ctrl+o", "tab", "j", "j", "space", "enter")
        await person.sees("Which tone?")
        await person.press("a", "1")
        await person.sees("waits for your go-ahead")
    assert endpoint.requests[1].last == "The person answers: Warm"
    assert journal.open_approvals()[0].question.action == "go on with spec.md"


def test_the_same_through_the_installed_command(handrail, workspace, journal, endpoint, tmp_path):
    root = init_repository(workspace.root, FILES)
    write(root, {"notes.txt": "mine\n"})
    write(tmp_path, {"report.txt": "too quiet\n"})
    ending = hold(SHOUTS[1])
    endpoint.script(["It whispers.", "Use capitals.", PLAN, SHOUTS[0], ending])
    assert "does not exist" in handrail("ask", "Why?", "--attach", "gone", code=2).err
    talk = handrail("ask", "Why?", "--attach", tmp_path / "report.txt", "--json", code=0).json
    assert (talk["kind"], talk["summary"], talk["branch"]) == ("ask", "It whispers.", None)

    terminal = handrail.terminal("ask", "--continue", talk["id"], size=(80, 24))
    terminal.shows("It whispers.", "ctrl+n")
    terminal.type("What would help?")
    terminal.press("enter")
    terminal.shows("Use capitals.", "ctrl+n")
    terminal.press("escape")
    waiting = handrail("task", "--from", talk["id"], "--plan", "--dirty", code=3)
    assert "grep -q ONE app.txt" in waiting.out and "too quiet" in endpoint.requests[2].text
    card = journal.cards()[-1].id
    handrail("approve", card, code=0)
    wait_for(ending.reached.is_set)
    assert b"answered" not in b"".join(each[:80] for each in terminal.raw.split(b"\x1b]")[1:])
    ending.release()
    wait_for(lambda: b"\x1b]2;Why?: passed, proven" in terminal.raw)
    wait_for(lambda: b"handrail: Why?: passed, proven\x07" in terminal.raw)
    handrail("merge", card, code=0)
    assert git(root, "show", "--format=%s", "--name-only").split("\n") == [
        *("Shout the first line", "", "app.txt", "notes.txt")
    ]
