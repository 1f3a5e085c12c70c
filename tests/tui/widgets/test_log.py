import time

import pytest

from handrail.core.journal import overview
from handrail.core.journal.overview import Log
from handrail.core.journal.records import Status, Usage
from handrail.core.journal.transaction import Transaction
from handrail.tui.render.line import text_of
from handrail.tui.widgets.log.stream import KEPT_LINES, Stream
from handrail.tui.widgets.log.window import MOST_ENTRIES, Window
from tests.support.board import add_card, add_step, busy_day
from tests.support.screen import at_board


@pytest.fixture
def card(journal):
    return journal.transact(add_card, "1", "Long job", Status.RUNNING)


def stream(tx, card, agent, kind, text):
    tx.insert("chunks", {"card": card, "agent": agent, "kind": kind, "text": text, "at": tx.now})


def settle(tx, card, agent, text, *calls, **more):
    tx.rows("DELETE FROM chunks WHERE agent = ?", agent)
    add_step(tx, card, agent, text, *calls, **more)


def steps(tx, card, numbers):
    for number in numbers:
        result = {"text": f"output {number}."}
        add_step(
            tx,
            card,
            "worker",
            f"step {number}.",
            ("run_bash", {"command": f"job {number};"}, result),
        )


async def test_tokens_show_as_they_arrive_and_once_when_stored(workspace, journal, card):
    async with at_board(workspace, card) as person:
        journal.transact(stream, card, "worker", "reasoning", "weighing it up")
        await person.sees("thinking  weighing it up")
        journal.transact(stream, card, "worker", "text", "Hello [bold")
        await person.sees("Hello [bold")
        journal.transact(stream, card, "worker", "text", " \x1b[2Jworld")
        await person.sees("Hello [bold world")
        call = ("run_bash", {"command": "make"}, None)
        journal.transact(
            settle, card, "worker", "Hello [bold world", call, reasoning="weighing it up"
        )
        await person.sees("▸ thought for 3 words", "● run_bash make")
        assert person.text.count("Hello") == 1
        assert "weighing" not in person.text
        journal.transact(stream, card, "worker", "output", "10%\r90%\r\nlinking")
        await person.sees("│ 90%", "│ linking")


def test_a_stream_reads_the_same_however_it_is_cut_and_keeps_only_its_end():
    text = "\n# Plan\nA **bold** word " + "and more " * 400 + "\n```py\nx = 1\n```\nend"
    whole, pieces = Stream(), Stream()
    whole.add(text)
    for at in range(0, len(text), 37):
        pieces.add(text[at : at + 37])
        pieces.lines(40)
    assert pieces.lines(40) == whole.lines(40)
    shown = [text_of(each) for each in whole.lines(40)]
    assert (shown[0], shown[1][:11], shown[-2:]) == ("Plan", "A bold word", ["│ x = 1", "end"])
    for number in range(5_000):
        pieces.add(f"\nline number {number}")
        lines = pieces.lines(40)
    assert text_of(lines[-2]) == "line number 4998"
    assert len(lines) <= 2 * KEPT_LINES + 1


async def test_a_call_is_one_line_until_it_is_unfolded(workspace, journal):
    async with at_board(workspace, journal.transact(busy_day)) as person:
        await person.sees("✓ edit_file app.js  +2 −1")
        assert "stop();" not in person.text
        await person.press("enter", "k", "enter")
        await person.sees("+  stop();")
        await person.press("space")
        await person.misses("stop();")
        await person.press("i", "g")
        await person.sees("Reset clears the interval")


async def test_it_follows_the_tail_until_the_person_scrolls(workspace, journal, card):
    journal.transact(steps, card, range(50))
    async with at_board(workspace, card) as person:
        journal.transact(steps, card, [50])
        await person.sees("step 50.")
        await person.press("enter", "pageup", "pageup")
        await person.sees("G follows the end")
        reading = [row[:60].rstrip() for row in person.text.split("\n") if "step" in row]
        journal.transact(steps, card, range(51, 400))
        await person.sees("run_bash job 399")  # on the card
        assert [row[:60].rstrip() for row in person.text.split("\n") if "step" in row] == reading
        await person.press("G")
        await person.sees("step 399.")
        journal.transact(steps, card, [400])
        await person.sees("step 400.")


async def test_paging_through_a_long_log_skips_nothing_and_keeps_little(workspace, journal, card):
    journal.transact(steps, card, range(300))
    async with at_board(workspace, card, size=(80, 70)) as person:
        view = person.app.board.detail.log_view
        await person.press("enter", "z")
        await person.sees("step 270.")  # Only once the log has filled its new room.
        for key in ("pageup", "pagedown"):
            seen = ""
            for _ in range(11):
                seen += person.text
                await person.press(key)
                assert len(view.window.entries) <= MOST_ENTRIES + 2
            assert [n for n in range(300) if f"step {n}." not in seen + person.text] == []
        assert view.following


async def test_search_reaches_the_whole_log_and_unfolds_what_it_finds(workspace, journal, card):
    journal.transact(steps, card, range(500))
    async with at_board(workspace, card) as person:
        await person.press("enter", "/")
        await person.send("OUTPUT 7.")
        await person.sees("│ output 7.", "step 7.")
        await person.press("n")
        await person.sees("Nothing before this")
        await person.press("/")
        await person.send("job 25")  # in a call's arguments
        await person.sees("command: job 259;")
        await person.press(*"n" * 10)
        await person.sees("command: job 25;")
        await person.press("N")
        await person.sees("command: job 250;")


async def test_a_long_search_leaves_the_keys_their_turn(workspace, journal, card, monkeypatch):
    monkeypatch.setattr(overview, "STRETCH", 3)
    journal.transact(steps, card, range(20))
    async with at_board(workspace, card) as person:
        await person.press("enter", "/")
        await person.send("output 1.")
        await person.sees("│ output 1.")
        monkeypatch.setattr("handrail.tui.widgets.log.view.SEARCH_PAUSE_SECONDS", 600)
        await person.press("/")
        await person.send("nowhere")
        await person.sees("/nowhere · searching…")
        await person.press("escape")
        await person.misses("searching…")


@pytest.mark.parametrize("back", [True, False])
def test_a_search_meets_each_event_once(journal, card, monkeypatch, back):
    monkeypatch.setattr(overview, "STRETCH", 3)
    journal.transact(steps, card, range(5))
    every = [event.id for event in journal.events(card)]
    for at, start in enumerate(every):
        found = Log(journal, card).search("", start, back=back)
        met = [event.id for stretch in found for event in stretch]
        assert met == (every[at::-1] if back else every[at:])


def test_following_a_quiet_role_costs_the_same_however_much_the_others_said(journal, card):
    def work_of_catching_up(window):
        turns = []
        window.catch_up(skipping=True)
        journal.transact(stream, "t_other", "worker", "text", "more")
        journal.transact(steps, card, [0])
        journal._db.set_progress_handler(lambda: turns.append(1), 10)
        assert not window.catch_up(skipping=True)
        journal._db.set_progress_handler(None, 0)
        return len(turns)

    journal.transact(add_step, card, "planner", "A plan.")
    window = Window(Log(journal, card, "planner"))
    window.open_end()
    little = work_of_catching_up(window)
    journal.transact(steps, card, range(200))
    journal.transact(lambda tx: [stream(tx, "t_other", "worker", "text", "x") for _ in range(400)])
    assert work_of_catching_up(window) < 2 * little
    journal.transact(add_step, card, "planner", "Another.")
    window.catch_up(skipping=True)
    assert [entry.text for entry in window.entries] == ["A plan.", "Another."]


async def test_one_role_or_every_agent(workspace, journal):
    timer = journal.transact(busy_day)
    journal.transact(add_step, timer, "round/1/evaluator", "It is broken.")
    journal.transact(Transaction.add_usage, timer, "evaluator", 1, "m", Usage())
    async with at_board(workspace, timer, size=(160, 45)) as person:
        await person.press("enter", "f", "j", "j", "enter")
        await person.sees("only the evaluator", "It is broken.")
        assert "REFINE" not in person.text
        await person.press("0")
        journal.transact(stream, "t_c2000000", "worker", "text", "An index helps")
        journal.transact(stream, timer, "round/2/builder", "text", "Now the ring")
        await person.sees("An index helps", "Now the ring", "I need the new version")
        row = next(row for row in person.text.split("\n") if "An index helps" in row)
        assert "Index the produ" in row


async def test_a_delegate_is_nested_and_a_retry_counts_down(workspace, journal, card, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    journal.transact(add_step, card, "worker>delegate-3.0", "Found it.")
    journal.transact(
        Transaction.emit, card, "notice", text="Rate limit", level="warning", until=now + 30
    )
    async with at_board(workspace, card) as person:
        await person.sees("↳ delegate │ Found it.", "trying again in 0:30")
        now += 23
        await person.sees("trying again in 0:07")
        now += 600
        await person.misses("trying again")


async def test_copying_gives_the_whole_entry_to_the_terminal_and_a_file(workspace, journal, card):
    text = "\n\n".join(f"paragraph {number}" for number in range(60))
    journal.transact(add_step, card, "worker", text)
    async with at_board(workspace, card) as person:
        await person.sees("more lines")
        await person.press("enter", "c")
        assert person.app.clipboard == (workspace.state / "copied.txt").read_text() == text


async def test_an_enormous_line_and_an_unknown_event_do_no_harm(workspace, journal, card):
    journal.transact(add_step, card, "worker", "x" * 2_000_000)
    journal.transact(Transaction.emit, card, "from_the_future", text="Something new")
    async with at_board(workspace, card) as person:
        await person.sees("Something new")
        assert len(person.app.board.detail.log_view.rows) < 40


async def test_a_key_acts_on_the_log_that_was_just_opened_even_before_it_is_drawn(
    workspace, journal
):
    async with at_board(workspace, journal.transact(busy_day)) as person:
        await person.press("z")
        await person.misses("REFINE")
        await person.press("j", "enter", "enter", "c")
        assert person.app.clipboard == "Looking at the query plan."


async def test_search_finds_the_prompt_of_the_card(workspace, journal, card):
    journal.transact(Transaction.set, "cards", card, {"body": "Keep the Zebra striped."})
    journal.transact(steps, card, range(30))
    async with at_board(workspace, card) as person:
        await person.press("enter", "/")
        await person.send("zebra")
        await person.sees("sam: Keep the Zebra striped.")


async def test_a_log_that_gets_more_room_fills_it_at_once(workspace, journal, card, monkeypatch):
    monkeypatch.setattr("handrail.tui.widgets.log.view.SETTLE_SECONDS", 1e12)
    journal.transact(steps, card, range(40))
    async with at_board(workspace, card, size=(80, 24)) as person:
        await person.sees("step 39.")
        await person.pilot.resize_terminal(80, 60)
        await person.sees("step 39.", "step 25.")
