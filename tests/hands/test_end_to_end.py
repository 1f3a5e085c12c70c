"""The installed command, a real MCP server, a terminal and a webhook."""

import json
import time

import tomlkit

from handrail.core.board import commands
from handrail.core.journal.records import Status
from handrail.hands import marks
from tests.support.endpoint import call
from tests.support.git import write
from tests.support.waiting import wait_for

CLOCK = """\
[hand]
name = "clock"
schedule = { cron = "0 9 * * *", timezone = "Asia/Tokyo" }

[tools]
required = ["get_current_time"]

[approval_gates]
post = { action = "publish", description = "Tell the team the time" }

[output]
file_drop = "reports"
channel = "team"
"""


def test_a_scheduled_hand_calls_mcp_waits_at_its_gate_through_a_kill_and_delivers_once(
    handrail, endpoint, webhook, time_server, workspace, journal
):
    server = {"command": time_server.command, "args": list(time_server.args)}
    settings = tomlkit.dumps({"mcp": {"time": server}, "channels": {"team": webhook.url}})
    write(workspace.root, {"hands/clock/HAND.toml": CLOCK, "handrail.toml": settings})
    endpoint.script(
        [
            call("get_current_time", timezone="Asia/Tokyo"),
            lambda request: f"It is {json.loads(request.last)['datetime']} in Tokyo.",
        ]
    )
    handrail("trust", code=0)
    engine = handrail.start("run", "--forever", "--approvals", "never")
    wait_for(lambda: marks.read(journal, "clock"))
    journal.transact(marks.advance, "clock", {"at": time.time() - 3 * 86_400})
    [asked] = wait_for(journal.open_approvals)
    engine.kill()
    engine.wait()
    assert "+09:00 in Tokyo." in asked.question.preview
    assert webhook.paths == [] and not (workspace.root / "reports").exists()

    terminal = handrail.terminal()
    terminal.shows("Tell the team the time")
    terminal.press("a", "y")
    wait_for(lambda: journal.card(asked.card).status is Status.DONE)
    terminal.press("q")
    terminal.wait()

    [report] = (workspace.root / "reports").iterdir()
    assert webhook.messages == [report.read_text().strip()] == [asked.question.preview]
    assert len(endpoint.requests) == 2
    assert len(journal.cards()) == len(journal.runs(asked.card)) == 1
    assert len(journal.events(kinds=["asked"])) == 1


def test_the_custodian_flags_a_stuck_card_and_is_refused_the_rest(handrail, endpoint, journal):
    stuck, unproven = (
        journal.transact(commands.create, "ada", "task", title, {}, queue=True).id
        for title in ("Migrate the database", "Add dark mode")
    )
    journal.transact(commands.pause, "ada", stuck)
    journal.transact(lambda tx: tx.set("cards", stuck, {"moved_at": tx.now - 3 * 86_400}))

    def plan(request):
        assert "stuck_in_blocked" in request.last
        actions = {
            "tasks_to_update": [
                {"task_id": unproven, "status": "done"},
                {"task_id": stuck, "status": "ready"},
            ],
            "tasks_to_flag": [{"task_id": stuck, "note": "Paused for three days"}],
        }
        return f"```json\n{json.dumps(actions)}\n```"

    endpoint.script(plan)
    out = handrail("hands", "run", "custodian", code=0).out
    assert f"✗ move {unproven} to done: only its own checks or a person" in out
    assert f"✗ move {stuck} to ready: it waits for a person" in out
    assert f"✓ flag {stuck}: Paused for three days" in out
    assert (journal.card(stuck).status, journal.card(stuck).needs_human) == (Status.BLOCKED, True)
    assert (journal.card(unproven).status, journal.card(unproven).outcome) == (Status.BACKLOG, None)
