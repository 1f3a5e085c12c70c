"""A timer that is set once goes off once, even if its time is past before it has started."""

import asyncio

import pytest
from textual.notifications import Notification

from tests.support.screen import Host, sees, shown
from tests.support.waiting import until


@pytest.mark.parametrize("delay", [-0.001, 0, 1e-9])
async def test_a_timer_that_is_overdue_from_the_start_goes_off(delay):
    app, fired = Host(), []
    async with app.run_test() as pilot:
        if hasattr(asyncio, "eager_task_factory"):  # As in a real run, from Python 3.12.
            asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        app.set_timer(delay, lambda: fired.append(delay))
        await until(lambda: fired)
        await pilot.pause()
    assert fired == [delay]


async def test_a_message_that_runs_out_as_it_is_drawn_goes_and_the_keys_still_work(monkeypatch):
    # Textual asks whether a message has run out, and only then reads how long it has left.
    monkeypatch.setattr(Notification, "has_expired", False)
    app = Host()
    async with app.run_test(notifications=True) as pilot:
        app.notify("Too late", timeout=-0.001)
        app.notify("In time", timeout=600)
        await sees(app, "In time")
        await until(lambda: "Too late" not in shown(app))
        await pilot.press("question_mark")
        await sees(app, "List the keys")
