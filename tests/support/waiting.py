"""The one way that tests wait."""

import asyncio
import os
import time

PATIENCE = int(os.environ.get("TEST_PATIENCE", 90))  # seconds


def wait_for(condition, timeout=PATIENCE):
    """Poll until `condition()` is truthy, and return what it gave."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


async def until(condition, timeout=PATIENCE):
    """`wait_for`, inside an event loop."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.02)
    return value


def carried_out(journal, command):
    """A command to the engine, by its number, once it is done."""
    wait_for(lambda: journal.command(command).done_at)
    return journal.command(command)
