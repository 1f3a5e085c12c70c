import pytest

from tests.support.board import busy_day


@pytest.fixture
def timer(journal, monkeypatch):
    """A busy board with a model set up. Gives the id of its running build."""
    monkeypatch.setenv("HANDRAIL_MODEL", "scripted")
    return journal.transact(busy_day)
