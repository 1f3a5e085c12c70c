"""What the screen does when a tree, the engine or the journal has gone."""

import shutil
from contextlib import nullcontext

import pytest

from handrail.core.base.errors import JournalError
from handrail.core.engine.engine import Engine
from handrail.core.journal.reader import Reader
from tests.support.git import script
from tests.support.screen import at_board
from tests.support.waiting import until


@pytest.mark.parametrize(("key", "variable"), [("o", "SHELL"), ("O", "VISUAL")])
async def test_a_deleted_tree_is_brought_back_for_a_shell_or_an_editor(
    workspace, desk, monkeypatch, tmp_path, key, variable
):
    card = desk.work("Shout", {"app.txt": "ONE\n"})
    shutil.rmtree(card.workdir)
    program, seen = tmp_path / "program", tmp_path / "seen"
    script(program, f'cat "${{1:-.}}/app.txt" >> {seen}')
    monkeypatch.setenv(variable, str(program))
    async with at_board(workspace, card.id) as person:
        monkeypatch.setattr(person.app, "suspend", nullcontext)
        await person.press(key)
        await until(seen.exists)
    assert seen.read_text() == "ONE\n"


async def test_a_stopped_engine_is_started_again_from_its_warning(workspace, monkeypatch):
    async def fail(engine):
        raise JournalError("The disk is full.")

    monkeypatch.setenv("HANDRAIL_MODEL", "scripted")
    run = Engine.run
    monkeypatch.setattr(Engine, "run", fail)
    async with at_board(workspace, engine=True) as person:
        await person.sees("The disk is full.")
        monkeypatch.setattr(Engine, "run", run)
        await person.press("W")
        await person.sees("Start the engine again")
        await person.press("y")
        await person.misses("The disk is full.")
        assert person.app.session.leading


async def test_q_quits_also_when_the_journal_cannot_be_read(workspace, monkeypatch):
    def damaged(*_):
        raise JournalError("It is damaged.")

    monkeypatch.setenv("HANDRAIL_MODEL", "scripted")
    async with at_board(workspace) as person:
        monkeypatch.setattr(Reader, "cards_where", damaged)
        await person.press("q")
        await until(lambda: not person.app.is_running)
