from contextlib import closing

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.journal.records import Outcome
from handrail.core.settings.load import user_config
from handrail.tui.runtime.session import Session
from tests.support.endpoint import hold
from tests.support.waiting import until


@pytest.fixture
def session(workspace, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with closing(Session(workspace)) as opened:
        yield opened


async def test_only_a_set_up_that_works_is_saved(session, endpoint):
    with pytest.raises(HandrailError, match="scripted"):
        await session.set_up(endpoint.url, endpoint.key, "scriptd")
    assert not user_config().exists()
    await session.set_up(endpoint.url, endpoint.key, "scripted")
    assert session.configured
    assert session.settings.endpoint == endpoint.address()


async def test_a_set_up_with_no_key_does_not_send_the_key_of_another_url(
    session, endpoint, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", endpoint.key)
    with pytest.raises(HandrailError, match="key"):
        await session.set_up(endpoint.url, "", "scripted")


async def test_a_set_up_that_a_variable_overrules_says_so(session, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    with pytest.raises(HandrailError, match="names another URL"):
        await session.set_up(endpoint.url, endpoint.key, "scripted")


async def test_a_card_from_before_the_set_up_starts_after_it(session, endpoint):
    endpoint.script(["Done."])
    card = session.after_set_up = (await session.create("task", "Greet", queue=True)).id
    session.start_engine()
    await session.set_up(endpoint.url, endpoint.key, "scripted")
    await until(lambda: session.journal.card(card).outcome is Outcome.FINISHED)


async def test_a_bad_edit_stops_new_cards_and_not_the_engine(session, endpoint, workspace):
    endpoint.script([held := hold("Done.")])
    await session.set_up(endpoint.url, endpoint.key, "scripted")
    card = (await session.create("task", "Greet")).id
    session.start_engine()
    await until(held.reached.is_set)
    (workspace.root / "handrail.toml").write_text("[board]\nmax_runing = 1")
    with pytest.raises(HandrailError, match="Did you mean max_running"):
        await session.create("task", "Another")
    held.release()
    await until(lambda: session.journal.card(card).outcome is Outcome.FINISHED)
    assert "max_runing" in session.settings_problem
    assert session.leading


def test_flags_only_leaves_out_even_a_broken_config(workspace):
    user_config().write_text("broken")
    with closing(Session(workspace, {"model": "m"}, flags_only=True)) as session:
        assert session.settings_with({"approvals": "ask"}).model == "m"
