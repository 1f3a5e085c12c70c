"""The main screens, as pictures. After a deliberate change: pytest --snapshot-update."""

import time
from contextlib import closing

import pytest

from handrail.core.sandbox import status
from handrail.tui.app import Handrail
from handrail.tui.render.theme import Look
from handrail.tui.runtime.session import Session
from tests.support.screen import Person
from tests.support.waiting import until

NOW = 1_773_498_600.0  # 14 March 2026, 14:30 UTC


@pytest.fixture
def looks_right(snap_compare, workspace, monkeypatch):
    def compare(card, size, keys, *texts, theme="dark"):
        async def arrive(pilot):
            await until(lambda: app.begun)
            await Person(pilot).press(*keys)
            await Person(pilot).sees(*texts)

        with closing(Session(workspace)) as session:
            session.start_engine = lambda: None
            app = Handrail(session, card)
            app.look = Look(theme, "truecolor", ascii_only=False)
            return snap_compare(app, terminal_size=size, run_before=arrive)

    with monkeypatch.context() as fixed:
        fixed.setenv("TZ", "UTC")
        fixed.setenv("HOME", str(workspace.root.parent))
        fixed.setattr(time, "time", lambda: NOW)
        fixed.setattr(status, "sandbox_status", lambda _: status.SandboxStatus("bwrap"))
        time.tzset()
        yield compare
    time.tzset()


SCREENS = {
    "small": ((80, 24), "", "REFINE", "npm install vite@7"),
    "medium": ((120, 36), "", "REFINE", "8.2 ✓ 9/9"),
    "large": ((200, 50), "", "REFINE", "$0.24"),
    "approval": ((80, 24), "a", "y approve", "asks for run_bash"),
    "feedback": ((80, 24), "4", "Functionality   4/10"),
    "new": ((80, 24), "n", "What should be built?"),
    "help": ((120, 36), "?", "The selected card"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(looks_right, timer, name):
    assert looks_right(timer, *SCREENS[name])


def test_light(looks_right, timer):
    assert looks_right(timer, (120, 36), ["enter", "i"], "render(WORK_SECONDS)", theme="light")


def test_first_start(looks_right):
    assert looks_right(None, (80, 24), "", "Set up a model", "Backlog")
