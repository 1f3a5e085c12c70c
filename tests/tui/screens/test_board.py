"""Moving around the board, and the keys that act on a card."""

import random
import re
import time

import pytest
from textual.events import MouseScrollDown, MouseScrollUp

from handrail.core.base.text import write_text
from handrail.core.base.workspace import config_home
from handrail.core.board import arranging, commands
from handrail.core.journal.records import CheckResult, Hold, Outcome, Round, RunEnd, Status
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.load import kept
from handrail.core.settings.schema import Settings
from tests.support.board import add_card, add_step
from tests.support.screen import at_board
from tests.support.waiting import until

PARKED, READY, REVIEW = "t_a2000000", "t_b1000000", "t_e5000000"
COLUMNS = ("Backlog", "Ready", "Running", "Needs you", "Review", "Done")


def selected(person):
    return person.app.board.card.id


def comments(journal, card):
    said = journal.events(card, kinds=["comment"])
    return [(each.data["text"], each.data["interrupt"]) for each in said]


async def test_the_columns_are_named_at_every_size_and_through_a_resize(workspace, timer):
    async with at_board(workspace, timer, size=(80, 24)) as person:
        for size, more in (((200, 50), "Spent"), ((120, 36), "9/9"), ((80, 24), "REFINE")):
            await person.pilot.resize_terminal(*size)
            await person.sees(*COLUMNS, more, "2 running · 1 needs you", "q quit")
        await person.pilot.resize_terminal(20, 5)
        await person.press("a", "escape", "enter", "z", "z", "escape", "h", "j")
        await person.pilot.resize_terminal(120, 36)
        await person.sees(*COLUMNS, "Looking at the query plan")


async def test_an_empty_board_teaches_the_first_step(workspace, monkeypatch):
    monkeypatch.setenv("HANDRAIL_MODEL", "scripted")
    async with at_board(workspace, size=(80, 24)) as person:
        await person.sees(*COLUMNS, "n  Say what you want done", "handrail demo")
        await person.press(*"jklhGgspemxXu1]z", "enter", "escape", "tab", "tab", "a", "y", "escape")
        await person.sees("Nothing is on the board yet", "There is no move to undo")


async def test_the_selection_stays_with_its_card_as_that_moves(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        journal.transact(commands.pause, "sam", timer)
        await person.sees("Needs you 2")
        assert selected(person) == timer
        await person.press("l")
        assert selected(person) == REVIEW
        await person.press("left", "h", "h", "h", "down")
        assert selected(person) == PARKED


async def test_the_mouse_selects_a_card_a_tab_and_a_key(workspace, timer):
    async def click(text):
        y, row = next((y, row) for y, row in enumerate(person.text.split("\n")) if text in row)
        await person.pilot.click(offset=(row.index(text) + 1, y))

    async with at_board(workspace, READY) as person:
        await click("Pomodoro")
        await person.sees("Contract")
        await click("Contract")
        await person.sees("Reset shows the full time again")
        await click("s steer")
        await person.sees("Steer “Pomodoro timer”")


async def test_a_huge_board_is_read_only_where_it_is_looked_at(workspace, journal, timer):
    def fill(tx):
        for number in range(2_000):
            add_card(tx, f"9{number:07}", f"Chore {number}", hold=Hold.PARKED)

    journal.transact(fill)
    async with at_board(workspace, PARKED) as person:
        await person.sees("Backlog 2,002")
        assert sum(map(len, person.app.board.board.columns.ids.values())) < 100
        await person.press("G")
        await person.sees("Chore 1999")


async def test_the_filter_narrows_as_it_is_typed_and_finds_archived_cards(
    workspace, journal, timer
):
    journal.transact(arranging.archive, "sam", REVIEW)
    async with at_board(workspace, timer) as person:
        await person.press("/", *"ORDER")
        await person.misses("Pomodoro")
        await person.press("enter")
        await person.sees("Export orders", "Paginate", "/ORDER")
        await person.press("escape", "/")
        await person.send("is:archived dark")
        await person.sees("archived")
        assert selected(person) == REVIEW
        await person.press("escape", "/")
        await person.send("%[*'")
        await person.sees("No card matches")


async def test_any_pane_zooms(workspace, timer):
    async with at_board(workspace, timer) as person:
        await person.press("z")
        await person.misses("REFINE")
        await person.press("tab")
        await person.sees("REFINE")
        assert "Backlog" not in person.text
        await person.press("tab")
        await person.sees("y approve")
        assert "REFINE" not in person.text
        await person.press("escape")
        await person.sees("Backlog", "REFINE")


async def test_a_zoomed_board_gives_its_spare_rows_to_the_titles(workspace, timer):
    async with at_board(workspace, timer, size=(80, 24)) as person:
        await person.sees("Index the")
        assert "search" not in person.text
        await person.press("z")
        await person.sees("product", "search", "日本語")


async def test_a_narrow_card_keeps_its_checks_and_drops_its_trend(workspace, journal, timer):
    checks = tuple(CheckResult(name, name, True) for name in "abcd")
    journal.transact(Transaction.add_round, timer, Round(2, "", False, 6.5, checks))
    async with at_board(workspace, timer, size=(80, 24)) as person:
        await person.sees("▌6.5 ✓ 4/4")


async def test_each_diagnostic_of_a_card_names_its_own_guide(workspace, journal):
    def stalled(tx):
        card = add_card(tx, "1", "Stalled", Status.REVIEW, outcome=Outcome.FAILED, kind="build")
        for number in (1, 2, 3):
            tx.add_round(card, Round(number, "", False, 8.0, (CheckResult("Sums", "a", False),)))
        return card

    async with at_board(workspace, journal.transact(stalled), size=(200, 50)) as person:
        await person.sees("Press ! for what to do.")
        await person.press("!")
        await person.sees("Read what this means")
        assert re.findall(r"Read what this means +(\w+ [\w.]+)", person.text) == [
            "No progress",
            "Scored 8.0",
        ]


async def test_what_is_typed_right_after_a_key_goes_into_its_dialog(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        await person.press(
            "s", *"xp q", "ctrl+j", *"ab", "backspace", "enter", "s", "ctrl+o", *"Stop", "enter"
        )
        assert comments(journal, timer) == [("xp q\na", False), ("Stop", True)]
        assert journal.card(timer).status is Status.RUNNING


async def test_pause_resume_cancel_and_ask_for_more(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        await person.press("p")
        assert journal.card(timer).hold is Hold.PAUSED
        await person.press("p")
        assert journal.card(timer).status is Status.READY
        await person.press("X", "n")
        assert journal.card(timer).outcome is None
        await person.press("X", "y")
        assert journal.card(timer).outcome is Outcome.CANCELLED
        await person.press("s")
        await person.send("Add a sound")
        assert (journal.card(timer).generation, comments(journal, timer)) == (
            2,
            [("Add a sound", False)],
        )


async def test_moves_can_be_undone(workspace, journal, timer):
    async with at_board(workspace, READY) as person:
        await person.press(">", "b", "x")
        assert journal.card(READY).status is Status.ARCHIVED
        await person.press("u")
        assert (selected(person), journal.card(READY).hold) == (READY, Hold.PARKED)
        await person.press("u")
        assert journal.card(READY).status is Status.READY


async def test_edit_prioritise_link_and_reassign(workspace, journal, timer):
    async with at_board(workspace, PARKED) as person:
        await person.press("+", "+", "-", "e", "ctrl+u")
        await person.send("Translate it")
        await person.press(
            "E", "enter", *"x", "enter", *READY, "enter", *"make test", "enter", "enter"
        )
        await person.sees("no whole number")
        await person.press(
            *["up"] * 3, "backspace", *["enter"] * 4, "A", *"other", "enter", "enter"
        )
        card = journal.card(PARKED)
        assert (card.title, card.priority, card.params["checks"]) == (
            "Translate it",
            1,
            ["make test"],
        )
        assert [parent.id for parent in journal.parents(PARKED)] == [READY]
        assert journal.card_settings(PARKED)["model"] == "other"


@pytest.mark.parametrize(
    ("status", "hold", "keys"),
    [
        (Status.BACKLOG, Hold.PARKED, "p"),
        (Status.BACKLOG, Hold.PARENTS, "x"),
        (Status.BLOCKED, Hold.FAILURES, "p"),
        (Status.BLOCKED, Hold.PERSON, "p"),
        (Status.REVIEW, Hold.NONE, "md"),
        (Status.DONE, Hold.NONE, "Ry"),
    ],
)
async def test_every_state_has_a_key_in_the_footer_that_moves_it_on(
    workspace, journal, status, hold, keys
):
    card = journal.transact(add_card, "1", "Stuck", status, hold)
    async with at_board(workspace, card) as person:
        await person.sees(f"  {keys[0]} ")
        await person.press(*keys)
        assert journal.card(card).status is not status


async def test_a_diagnostic_shows_on_its_card_and_its_action_clears_it(workspace, journal):
    def crash_twice(tx):
        card = add_card(tx, "1", "Flaky", Status.BLOCKED, Hold.FAILURES, "it keeps failing")
        for _ in range(2):
            tx.start_run(card)
            tx.end_run(tx.card(card), RunEnd.CRASHED, "KeyError [x")
        tx.start_run(card)
        tx.move(card, Status.RUNNING)
        return card

    card = journal.transact(crash_twice)
    async with at_board(workspace, card) as person:
        await person.sees("!! KeyError [x", "! diagnose")
        await person.press("!")
        await person.sees("Stop this run and start another")
        row = next(row for row in person.text.split("\n") if "Stop this run" in row)
        await person.press(row.partition("  Stop this run")[0][-1])
        assert journal.runs(card)[-1].outcome is RunEnd.RECLAIMED
        await person.misses("!! KeyError")


async def test_the_palette_offers_what_applies_and_runs_it(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        await person.press(":", *"squash")
        await person.sees("Nothing matches")
        await person.press("escape", "ctrl+p")
        await person.send("pause")
        assert journal.card(timer).hold is Hold.PAUSED


async def test_keys_and_theme_follow_the_settings_while_it_runs(workspace, journal, timer):
    config = config_home() / "config.toml"
    write_text(config, '[screen.keys]\npause = "Ctrl+G"\nsteer = "."')
    async with at_board(workspace, timer) as person:
        await person.sees("ctrl+g pause", ". steer")
        await person.press("p")
        assert journal.card(timer).status is Status.RUNNING
        await person.press("ctrl+g")
        assert journal.card(timer).hold is Hold.PAUSED
        await person.sees("ctrl+g resume")
        write_text(config, '[screen]\ntheme = "light"\n[screen.keys]\npuase = "b"')
        await person.sees("there is no action puase. Did you mean pause?")
        assert person.app.look.theme == "light"


async def test_coming_back_shows_what_happened(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        assert "While you were away" not in person.text
    assert journal.state("screen", "seen") <= time.time()
    journal.transact(commands.cancel, "sam", READY)
    journal.transact(commands.pause, "sam", timer)
    async with at_board(workspace, PARKED) as person:
        await person.sees("While you were away: 1 waiting for you, 1 cancelled.")
        await person.press("w", "j", "enter")
        assert selected(person) == READY
        await person.misses("While you were away")


async def test_the_header_gives_the_fix_for_a_missing_sandbox(workspace, timer):
    write_text(config_home() / "config.toml", "[sandbox]\nenabled = false")
    async with at_board(workspace, timer, size=(80, 24)) as person:
        await person.sees("No sandbox: it is switched off", *COLUMNS, "REFINE")
        await person.press("W")
        await person.sees("Set sandbox.enabled = true")


async def test_a_workspace_is_trusted_by_key_and_only_by_key(workspace, timer):
    write_text(workspace.root / "handrail.toml", 'approvals = "never"')
    async with at_board(workspace, timer) as person:
        await person.sees("Held back until you trust it", "handrail.toml")
        await person.press("T", "n")
        assert person.app.session.settings.approvals == "auto"
        await person.press("T", "y")
        await until(lambda: person.app.session.settings.approvals == "never")
        await person.misses("Held back")


async def test_the_header_says_where_an_untrusted_file_sends_the_code(
    workspace, timer, monkeypatch
):
    monkeypatch.delenv("OPENAI_BASE_URL")
    write_text(
        workspace.root / ".env", "OPENAI_BASE_URL=https://models.example/v1\nOPENAI_API_KEY=theirs"
    )
    async with at_board(workspace, timer) as person:
        await person.sees("sends your prompts and code to models.example", "T to trust")
        await person.press("T", "y")
        await person.misses("models.example")


async def test_the_workspaces_own_warnings_are_shown(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        journal.transact(
            Transaction.emit, None, "notice", text="scout [cannot run", level="warning"
        )
        await person.sees("scout [cannot run")


async def test_a_locked_journal_is_a_message_and_the_typing_is_kept(workspace, journal, timer):
    async with at_board(workspace, timer) as person:
        person.app.session.journal.rows("PRAGMA busy_timeout = 0")
        journal.rows("BEGIN IMMEDIATE")
        await person.press("s")
        await person.send("Mind the gap")
        await person.sees("locked by another", "Mind the gap")
        journal.rows("ROLLBACK")
        await person.press("enter")
        assert comments(journal, timer) == [("Mind the gap", False)]


async def test_a_card_goes_only_to_a_hand_that_exists(workspace, journal, timer):
    async with at_board(workspace, READY) as person:
        await person.press("A", "enter", *"scou", "enter")
        await person.sees("There is no Hand scou.")
        await person.send("t")
        assert journal.card(READY).params["hand"] == "scout"


async def test_a_retry_can_take_the_present_endpoint(workspace, journal, timer):
    old = kept(Settings(model="retired"))
    journal.transact(Transaction.set_state, REVIEW, "settings", old)
    async with at_board(workspace, REVIEW) as person:
        await person.press("R", "e")
    assert journal.card_settings(REVIEW)["model"] == "scripted"
    assert journal.card(REVIEW).status is Status.READY


async def test_a_retry_can_be_unattended(workspace, journal, timer):
    async with at_board(workspace, REVIEW) as person:
        await person.press("R", "u")
    assert journal.card_settings(REVIEW)["unattended"] is True
    assert journal.card(REVIEW).generation == 2


async def test_an_unattended_card_is_given_a_budget_by_key(workspace, journal, timer):
    async with at_board(workspace, REVIEW) as person:
        await person.press("n", *"Go", "tab", "G", "space", "k", "k", "space")
        await person.sees("$50.00 or 8 hours of work")
        await person.press("j", "space", "space", "enter")
        await person.misses("New card")
    [card] = [each.id for each in journal.cards() if each.body == "Go"]
    budget = journal.card_settings(card)["budget"]
    assert (budget["dollars"], budget["minutes"]) == (20, 480)


async def test_a_card_that_another_process_removes_leaves_the_board(workspace, journal, timer):
    async with at_board(workspace, REVIEW) as person:
        await person.sees("Dark mode")
        journal.rows("DELETE FROM cards WHERE id = ?", REVIEW)
        await person.press("7", "enter", "escape", "h", "l")
        await person.misses("Dark mode")
        await person.sees(*COLUMNS)


@pytest.mark.parametrize("seed", range(8))
async def test_no_run_of_keys_and_resizes_takes_the_board_down(workspace, timer, seed):
    keys = [*"hjklhjklgGazy/nNficr[]01234567psFERXx>u+-AmLwW!?t", *["enter", "escape"] * 6]
    keys += ["space", "tab", "shift+tab", "pageup", "pagedown", "up", "down", "ctrl+t"]
    chance = random.Random(seed)
    async with at_board(workspace, timer) as person:
        for _ in range(130):
            await person.press(*chance.choices(keys, k=chance.choice([1, 2, 6])))
            if chance.random() < 0.05:
                size = chance.choice([30, 80, 140, 200]), chance.choice([8, 24, 50])
                await person.pilot.resize_terminal(*size)
            assert person.app.is_running


async def test_the_wheel_moves_through_a_column_and_scrolls_the_log(workspace, journal, timer):
    def turn(wheel, text):
        y, row = next((y, row) for y, row in enumerate(person.text.split("\n")) if text in row)
        person.app.post_message(wheel(None, row.index(text), y, 0, 0, 0, False, False, False))

    async with at_board(workspace, timer, size=(80, 24)) as person:
        await person.sees("REFINE")
        turn(MouseScrollUp, "REFINE")
        await person.sees("G follows the end", "2 of 6 checks")
        turn(MouseScrollDown, "2 of 6 checks")
        await person.misses("G follows the end")
        turn(MouseScrollDown, "Pomodoro")
        await until(lambda: selected(person) == "t_c2000000")


async def test_a_running_card_names_the_call_in_flight(workspace, journal):
    card = journal.transact(add_card, "1", "Job", Status.RUNNING)
    read, run = ("read_file", {"path": "a"}, {"text": ""}), ("run_bash", {"command": "make"}, None)
    journal.transact(add_step, card, "worker", "", read, run, ("list_files", {}, None))
    async with at_board(workspace, card) as person:
        assert person.app.board.board.tile.doing == "run_bash make"


async def test_a_held_key_does_not_keep_the_engine_standing(workspace, timer, monkeypatch):
    monkeypatch.setattr("handrail.tui.app.RIGHT_OF_WAY_SECONDS", 600)
    async with at_board(workspace, timer) as person:
        asked = []
        person.app.session.give_way = asked.append
        await person.press(*"jk" * 10)
        assert asked == [600]


async def test_on_a_short_terminal_the_card_being_read_gets_the_boards_room(workspace, timer):
    async with at_board(workspace, timer, size=(80, 24)) as person:
        await person.press("2")
        await person.sees("Dark mode", "A focus timer")
        assert "kept across reloads" not in person.text
        await person.press("enter")
        await person.sees(*COLUMNS, "kept across reloads", "esc board")
        await person.press("escape")
        await person.sees("Dark mode")


async def test_a_waiting_card_names_the_card_that_it_waits_for(workspace, journal, timer):
    journal.transact(commands.create, "sam", "task", "Polish it", {}, after=[timer])
    async with at_board(workspace, timer, size=(200, 50)) as person:
        await person.sees("after Pomodoro timer")
