import time

import pytest

from handrail.core.board import commands
from handrail.core.journal.records import Decision, Question, Status
from handrail.tui.render.line import text_of
from handrail.tui.terminal import outside
from handrail.tui.widgets.approvals import _asked
from tests.support.board import DIFF, add_card, ask
from tests.support.screen import at_board

COMMAND = Question("tool", "run_bash", "git status", editable="git status", rule="git status *")


@pytest.fixture
def asks(journal):
    def asked(question=COMMAND):
        name = f"{len(journal.cards()) + 1}"
        card = journal.transact(add_card, name, f"Card {name}", Status.RUNNING)
        return journal.transact(ask, card, question)

    return asked


async def test_a_goes_to_the_approvals_and_y_approves(workspace, journal, asks):
    first, second = asks(), asks(Question("tool", "edit_file", "app.js", DIFF, "diff"))
    async with at_board(workspace, size=(80, 24)) as person:
        await person.sees("Approvals 1 of 2", "git status")
        await person.press("a", "l")
        await person.sees("+  stop();")
        await person.press("y")
        assert (journal.approval(first).approved, journal.approval(second).approved) == (
            False,
            True,
        )
        await person.press("y")
        assert journal.approval(first).actor == commands.person()
        await person.misses("Approvals")
        assert journal.rules() == []


async def test_after_the_last_answer_the_keys_go_back_to_where_they_were(workspace, journal, asks):
    card = journal.transact(add_card, "f", "Mine", Status.RUNNING)
    first, second = asks(), asks()
    async with at_board(workspace, card) as person:
        board = person.app.board
        await person.press("enter", "a", "y")
        assert board.focused is board.approvals and board.card.id != card
        await person.press("r", "enter")
        assert (board.focused, board.card.id) == (board.detail.log_view, card)
    assert [journal.approval(each).decision for each in (first, second)] == ["approved", "rejected"]


async def test_y_on_the_board_only_goes_to_the_approval(workspace, journal, asks):
    asked = asks()
    async with at_board(workspace) as person:
        await person.press("y")
        await person.sees("y approve")
        assert journal.approval(asked).decision is Decision.OPEN


async def test_an_approval_that_arrives_takes_no_keystroke(workspace, journal, asks):
    card = journal.transact(add_card, "f", "Mine", Status.RUNNING)
    async with at_board(workspace, card) as person:
        await person.press("s", *"tr")
        asked = asks()
        await person.sees("1 needs you")
        await person.send("y a y")
        assert journal.approval(asked).decision is Decision.OPEN
        assert journal.events(card, kinds=["comment"])[0].data["text"] == "try a y"
        assert person.app.board.card.id == card


async def test_a_yes_meant_for_one_answered_elsewhere_does_not_fall_on_the_next(
    workspace, journal, asks, monkeypatch
):
    monkeypatch.setattr("handrail.tui.widgets.approvals.SETTLE_SECONDS", 600)
    first, second = asks(), asks(Question("tool", "run_bash", "rm -r data"))
    async with at_board(workspace) as person:
        await person.press("a")
        journal.transact(commands.reject, "kim", first)
        await person.sees("Card 2 wants")
        await person.press("y")
        await person.sees("answered elsewhere")
        assert journal.approval(second).decision is Decision.OPEN


async def test_the_second_answer_is_told_that_the_first_stands(workspace, journal, asks):
    asked = asks()
    async with at_board(workspace) as person:
        await person.press("a", "r", *"no")
        journal.transact(commands.approve, "kim", asked)
        await person.press("enter")
        await person.sees("already approved by kim")


@pytest.mark.parametrize(
    ("question", "keys", "expected"),
    [
        (COMMAND, ["r", *"Use the cache"], (Decision.REJECTED, "Use the cache", None)),
        (COMMAND, ["e", *" -s"], (Decision.APPROVED, "", "git status -s")),
        (COMMAND, ["e"], (Decision.APPROVED, "", None)),
        (
            Question("question", "ask_human", "Which?"),
            ["y", *"Red"],
            (Decision.APPROVED, "Red", None),
        ),
    ],
)
async def test_typed_answers(workspace, journal, asks, question, keys, expected):
    asked = asks(question)
    async with at_board(workspace) as person:
        await person.press("a", *keys, "enter")
    found = journal.approval(asked)
    assert (found.decision, found.answer, found.edited) == expected


async def test_a_rule_is_shown_before_it_is_saved_and_can_be_revoked(workspace, journal, asks):
    first, _ = asks(), asks()
    async with at_board(workspace) as person:
        await person.press("a", "c")
        await person.sees("For this card", "git status *")
        assert journal.rules() == []
        await person.press("y", "A", "y")
        assert [rule.card for rule in journal.rules()] == [journal.approval(first).card, None]
        await person.press("L")
        await person.sees("run_bash: git status *", "every card")
        await person.press("j", "enter", "y")
        assert [rule.card for rule in journal.rules()] == [journal.approval(first).card]


async def test_a_countdown_shows_and_stops(workspace, journal, asks, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    asked = asks(Question("gate", "publish", "Send the digest", auto_approve_after=300))
    async with at_board(workspace) as person:
        await person.sees("Approves itself in 5:00", "auto in 5:00")
        now += 48
        await person.sees("Approves itself in 4:12", "auto in 4:12")
        await person.press("a", "t")
        await person.misses("4:12")
        assert (journal.approval(asked).deadline, journal.approval(asked).decision) == (
            None,
            "open",
        )


async def test_nothing_in_a_command_hides(workspace, asks):
    asks(Question("tool", "run_bash", "ls\x1b[8m\r\u200b\u202e [b]" + "\n" * 60 + "rm x"))
    async with at_board(workspace) as person:
        await person.press("a")
        await person.sees("ls␛[8m␍\\u200b\\u202e [b]", "more lines")
        await person.press("G")
        await person.sees("│ rm x")


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("rm -r old/", ["│ rm -r old/"]),
        ("rm -r old_one/", ["│ rm -r", "↳  old_one/"]),
        ("old_folder/", ["│ old_folder", "↳ /"]),
        ("old_folder /", ["│ old_folder", "↳  /"]),
        ("old_folder\n\n/", ["│ old_folder", "│ ", "│ /"]),
        ("a" + " " * 12 + "b", ["│ a", "↳           ", "↳   b"]),
        ("日本語日本語", ["│ 日本語日本", "↳ 語"]),
    ],
)
def test_a_wrapped_command_cannot_be_taken_for_another(command, rows):
    assert list(map(text_of, _asked(Question("tool", "run_bash", command), 12))) == rows


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"TERM": "xterm"}, "\x1b]9;handrail: a;b␇\x07\x07"),
        ({"TERM": "xterm-kitty"}, "\x1b]99;;handrail: a;b␇\x1b\\\x07"),
        ({"TERM": "foot"}, "\x1b]777;notify;handrail;a,b␇\x07\x07"),
        ({"TERM": "screen", "TMUX": "x"}, "\x1bPtmux;\x1b\x1b]9;handrail: a;b␇\x07\x1b\\\x07"),
    ],
)
def test_a_notification_speaks_the_terminals_dialect(monkeypatch, env, expected):
    for name in ("TMUX", "VTE_VERSION"):
        monkeypatch.delenv(name, raising=False)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert outside.alert_sequence("a;b\x07") == expected
