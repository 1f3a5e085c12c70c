from contextlib import asynccontextmanager

import pytest

from handrail.core.board import line_comments
from handrail.core.git.tree import card_tree
from handrail.tui.widgets import diff_rows
from handrail.tui.widgets.diff import DiffPane, DiffView
from tests.support.git import init_repository, write
from tests.support.screen import Host, Person

OLD = {"a.py": "def f():\n    return 1\n", "gone.txt": "bye\n", "link": "x\n", "old.md": "same\n"}


@pytest.fixture
def reviewing(workspace, journal, open_job):
    """A person at the diff of a card whose tree `change` has changed, with nothing committed."""

    @asynccontextmanager
    async def opened(change):
        init_repository(workspace.root, OLD)
        async with open_job() as job:
            change((await card_tree(job)).root)
        pane = DiffPane(journal)
        async with Host(pane).run_test(size=(80, 40)) as pilot:
            pane.query_one(DiffView).focus()
            pane.show(job.card)
            yield Person(pilot), job.id

    return opened


async def test_every_kind_of_change_is_shown_and_nothing_in_a_line_hides(reviewing):
    def change(root):
        long = "界" * 60 + "the end"
        write(root, {"a.py": f"[bold]\x1b[8mx\u202e\n{long}\n", "z.bin": "\0"})
        (root / "gone.txt").unlink()
        (root / "link").unlink()
        (root / "link").symlink_to("a.py")
        (root / "old.md").rename(root / "new.md")

    async with reviewing(change) as (person, _):
        await person.sees("5 files", "gone.txt  −1  deleted", "old.md → new.md", "binary file")
        await person.sees("1 + [bold]␛[8mx\\u202e", "界the end", "2 −     return 1", "1 + a.py")


async def test_comments_are_kept_under_their_lines_and_sent_together(reviewing, journal):
    async with reviewing(lambda root: write(root, {"a.py": "def f():\n    return 2\n"})) as opened:
        person, card = opened
        await person.sees("return 2")
        await person.press("c")
        await person.send("Add a test")
        await person.press("G", "c")
        await person.send("Why 2?")
        await person.press("k", "c")
        await person.send("Keep this")
        await person.sees("◆ Why 2?", "3 comments: r sends")
        await person.press("c", *["backspace"] * 9, "enter")
        await person.sees("2 comments")
        assert [each.anchor for each in line_comments.drafts(journal, card)] == [
            ("a.py", 0, False),
            ("a.py", 2, False),
        ]
        await person.press("r")
        await person.misses("◆")
    [sent] = journal.events(card, kinds=["comment"])
    assert sent.data["text"].endswith("a.py\nAdd a test\n\na.py:2\n> return 2\n\nWhy 2?")


async def test_only_what_is_looked_at_is_highlighted(reviewing, monkeypatch):
    seen, real = [], diff_rows.highlight
    monkeypatch.setattr(diff_rows, "highlight", lambda *args: seen.append(args[0]) or real(*args))
    files = {"big.py": "".join(f"x{n} = {n}\n" for n in range(20_000)), "last.py": "y = 1\n"}
    async with reviewing(lambda root: write(root, files)) as (person, _):
        await person.sees("2 files  +20,001")
        await person.press("j", "enter")
        await person.sees("2/2 last.py", "y = 1")
        await person.press("K")
        await person.sees("1/2 big.py", "x0 = 0")
        await person.press("f")
        await person.misses("1/2 big.py")
    assert sum(code.count("\n") for code in seen) < 1_000
