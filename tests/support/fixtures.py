"""Real engines and jobs, in the test's own process."""

from contextlib import asynccontextmanager

import pytest

from handrail.core.board import commands
from handrail.core.engine import dispatch
from handrail.core.engine.engine import Assembly, Engine
from handrail.core.engine.thread import EngineThread
from handrail.core.journal.writer import Writer
from handrail.core.settings.schema import Settings


@pytest.fixture
def start_engine(workspace):
    """Starts an engine thread on an Assembly. Whatever still runs is stopped after the test."""
    threads = []

    def start(assembly):
        thread = EngineThread(workspace, assembly)
        threads.append(thread)
        thread.start()
        return thread

    yield start
    for thread in threads:
        thread.stop()
        thread.join()
        assert thread.error is None


@pytest.fixture
def open_job(workspace, journal):
    """`async with open_job(settings) as job`: a running card's Job, with no dispatcher.

    Given `card`, it is a new Job on that card, as after a restart. Nothing hands a slot back after
    an approval here, so tests of approvals use `start_engine`.
    """

    @asynccontextmanager
    async def opened(settings=None, *, card=None, kind="task", body="Do it", params=None):
        settings = settings or Settings()
        if card is None:
            card = journal.transact(commands.create, "tester", kind, body, {}, params=params).id
        journal.transact(dispatch.grant_slots, 100, ())
        writer = Writer(workspace)
        async with writer:
            engine = Engine(Assembly(lambda kept: settings, {}), journal, writer)
            job = engine.job(journal.card(card))
            async with job.exits:
                yield job

    return opened
