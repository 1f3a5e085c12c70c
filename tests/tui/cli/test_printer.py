import pytest

from handrail.core.board import commands
from handrail.core.journal.events import Kind
from handrail.tui.cli import printer as printing
from handrail.tui.cli.output import Output
from handrail.tui.cli.printer import Printer

AGENT = "round/1/builder"
WRITE = {"id": "c", "name": "write_file", "arguments": '{"content": "one\\ntwo", "path": "a.py"}'}


class Page:
    """A card whose events are written by the test, and what a printer has made of them."""

    def __init__(self, journal, capsys):
        self.journal, self.capsys = journal, capsys
        self.card = journal.transact(commands.create, "ada", "task", "First", {}).id
        self.printer = Printer(journal, Output("stdout"), self.card, journal.position())

    def stream(self, text, card=None):
        row = {"card": card or self.card, "agent": AGENT, "kind": "text", "text": text, "at": 0}
        self.journal.transact(lambda tx: tx.insert("chunks", row))
        return self.read()

    def settle(self, kind, agent=AGENT, **data):
        def store(tx):
            tx.rows("DELETE FROM chunks WHERE card = ?", self.card)
            tx.emit(self.card, kind, agent, **data)

        self.journal.transact(store)
        return self.read()

    def read(self):
        self.printer.catch_up()
        return self.capsys.readouterr().out


@pytest.fixture
def page(journal, capsys):
    return Page(journal, capsys)


def test_a_reply_shows_as_it_arrives_and_only_once(page):
    assert page.stream("\nFirst I re") == "  builder    First I"
    assert page.stream("ad.\n\nThen I wr") == " read.\n\n             Then I"
    assert page.settle(Kind.REPLY, text="\nFirst I read.\n\nThen I write.\n") == " write.\n"


def test_on_a_terminal_lines_break_between_words_and_keep_the_margin(page, monkeypatch):
    monkeypatch.setattr(Output, "width", 26)
    shown = page.stream("one two th") + page.settle(Kind.REPLY, text="one two three 计时器计 five")
    assert [line[13:] for line in shown.splitlines()] == ["one two", "three", "计时器计", "five"]


def test_a_reply_that_is_asked_for_again_starts_afresh(page):
    page.stream("The first try")
    assert page.settle(Kind.NOTICE, None, text="Again.", level="warning") == "\n! Again.\n"
    shown = page.stream("The second try") + page.settle(Kind.REPLY, text="The second try")
    assert shown == "  builder    The second try\n"


def test_no_escape_sequence_gets_through_even_in_pieces(page):
    text = "a \x1b]0;the title\x07 b \x1b[2J c\r\x08"
    shown = "".join(page.stream(letter) for letter in text) + page.settle(Kind.REPLY, text=text)
    shown += page.settle(Kind.RESULT, index=0, name=text, ok=False, text=text)
    assert shown.replace("\n", "").isprintable()


def test_a_call_is_one_line_and_in_full_when_verbose(page):
    page.settle(Kind.REPLY, text="", calls=[WRITE, WRITE])
    folded = page.settle(Kind.RESULT, index=0, ok=True, text="Wrote it.", summary="+2")
    assert folded == "  builder    ✓ write_file  a.py  +2\n"
    page.printer.verbose = True
    full = page.settle(Kind.RESULT, index=1, ok=False, text="No room.\nAt all.")
    assert [line.strip() for line in full.splitlines()] == [
        "✗ write_file  a.py  No room.",
        *("content: one", "two", "path: a.py", "No room.", "At all."),
    ]


def test_a_slow_call_is_named_once_while_it_runs(page, monkeypatch):
    monkeypatch.setattr(printing, "SLOW_CALL_SECONDS", -1)
    assert page.settle(Kind.REPLY, text="", calls=[WRITE]) == "  builder    ● write_file  a.py\n"
    assert page.read() == ""


def test_cards_that_speak_at_once_take_turns_by_whole_lines(page, journal):
    other = journal.transact(commands.create, "ada", "task", "Second", {}).id
    page.printer = Printer(journal, Output("stdout"), None, journal.position())
    shown = page.stream("a") + page.stream("b c ", other) + page.stream(" one\nmore ")
    shown += page.stream("two\n", other)
    assert shown.splitlines() == [
        *("", f"{page.card}  First", "  builder    a one"),
        *("", f"{other}  Second", "  builder    b c two"),
    ]
