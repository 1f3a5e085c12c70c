"""A board with a day's work on it. Its ids are fixed, so it always looks the same."""

import json

from handrail.core.board import commands
from handrail.core.board.evidence import Check, register
from handrail.core.journal.records import (
    CheckResult,
    Hold,
    Outcome,
    Question,
    Round,
    Status,
    Usage,
)

PHASES = ["plan", "contract", "build", "checks", "evaluate"]

SPEC = """# Pomodoro timer

A focus timer that stays out of the way: **25 minutes** of work, then 5 of rest.

## Features

- Start, pause and reset, by button or by the `space` key
- A ring that drains as the time passes
- Today's finished sessions, kept across reloads
"""
CONTRACT = """# Round 2

### Reset shows the full time again

```check
node --test --test-name-pattern "reset" tests/
```
"""
FEEDBACK = """Reset stops the clock but leaves `12:41` showing.

| Criterion | Score |
|---|---|
| Functionality | 4/10 |
| Design Quality | 7/10 |

Average: 5.5/10
"""
DIFF = """--- a/app.js
+++ b/app.js
@@ -41,3 +41,4 @@
 function reset() {
-  clearInterval(timer);
+  stop();
+  render(WORK_SECONDS);
 }
"""


def add_card(tx, name, title, status=Status.BACKLOG, hold=Hold.NONE, note="", **fields):
    """A card with the id `t_` + name, put straight into its state."""
    card = f"t_{name:0<8}"
    row = {"id": card, "kind": "task", "title": title, "body": title, "status": status}
    times = {"created_at": tx.now, "moved_at": tx.now}
    tx.insert("cards", row | times | {"hold": hold, "note": note} | fields)
    tx.emit(card, "created", text="created by sam", actor="sam")
    if status is Status.RUNNING:
        tx.start_run(card)
    return card


def add_step(tx, card, agent, text="", *calls, reasoning=""):
    """A reply, and a result for each call `(name, arguments, result)` that has one."""
    asked = [{"id": "c", "name": call[0], "arguments": json.dumps(call[1])} for call in calls]
    tx.emit(card, "reply", agent, text=text, reasoning=reasoning, calls=asked)
    for index, (name, _, result) in enumerate(calls):
        if result is not None:
            tx.emit(card, "result", agent, index=index, name=name, **{"ok": True} | result)


def ask(tx, card, question):
    approval = tx.ask(card, f"key/{tx.position()}", question)
    commands.release(tx, card)
    return approval.id


def busy_day(tx):
    tx.now -= 600
    add_card(tx, "a1", "Export orders as CSV", hold=Hold.PARENTS, note="after t_e5000000")
    add_card(tx, "a2", "Translate the checkout to 日本語", hold=Hold.PARKED)
    add_card(tx, "b1", "Fix the login redirect", Status.READY, priority=1)
    timer = _pomodoro(tx)
    search = add_card(tx, "c2", "Index the product search", Status.RUNNING)
    add_step(
        tx,
        search,
        "worker",
        "Looking at the query plan.",
        ("run_bash", {"command": "pytest -q"}, None),
    )
    upgrade = add_card(tx, "d1", "Upgrade to Vite 7", Status.RUNNING)
    command = "npm install vite@7 --save-dev"
    add_step(
        tx, upgrade, "worker", "I need the new version.", ("run_bash", {"command": command}, None)
    )
    rule = "with network: npm install *"
    ask(tx, upgrade, Question("network", "run_bash", command, editable=command, rule=rule))
    changed = {"added": 214, "removed": 31}
    dark = add_card(tx, "e5", "Dark mode", Status.REVIEW, outcome=Outcome.PASSED, progress=changed)
    tx.set_state(dark, "target", "main")
    tx.add_round(dark, Round(1, "c0ffee", True, 8.2, _checks(tx, dark, 9, 9), reason="passed"))
    for name, title in (("f1", "Rate limit the API"), ("f2", "Paginate the order list")):
        add_card(tx, name, title, Status.DONE, note="merged into main", outcome=Outcome.PASSED)
    return timer


def _checks(tx, card, held, total):
    checks = [Check(f"Check {n}", f"test -f part{n}") for n in range(total)]
    for check in checks:
        register(tx, card, check)
    return tuple(CheckResult(each.name, each.id, n < held) for n, each in enumerate(checks))


def _pomodoro(tx):
    progress = {"phase": "build", "phases": PHASES, "round": 2, "rounds": 5}
    card = add_card(tx, "c1", "Pomodoro timer", Status.RUNNING, kind="build", progress=progress)
    tx.add_document(card, "spec", "planner", SPEC)
    output = "expected '25:00'\n  actual '12:41'"
    tx.emit(card, "check", text="Reset shows the full time", passed=False, output=output)
    tx.add_document(card, "feedback", "evaluator", FEEDBACK)
    reason = "not passed: 2 of 6 checks did not hold"
    tx.add_round(card, Round(1, "decade", False, 5.5, _checks(tx, card, 4, 6), reason=reason))
    tx.now += 240
    tx.add_document(card, "contract", "proposer", CONTRACT)
    tx.emit(card, "phase", text="round 2: build")
    add_step(
        tx,
        card,
        "round/2/builder",
        "**REFINE**: the reset button leaves the old time showing.",
        ("read_file", {"path": "app.js"}, {"text": "function reset() {}", "summary": "88 lines"}),
        ("edit_file", {"path": "app.js"}, {"text": "Edited.", "summary": "+2 −1", "diff": DIFF}),
        ("run_bash", {"command": "node --test"}, {"text": "6 passed", "summary": "exit 0"}),
        reasoning="Reset clears the interval and never draws again.",
    )
    for role, number, sent, cost in (
        ("planner", 0, 9_000, 0.02),
        ("builder", 1, 268_000, 0.24),
        ("evaluator", 1, 121_000, 0.12),
    ):
        tx.add_usage(
            card, role, number, "scripted", Usage(sent, sent // 30, sent // 2, cost, sent / 2000, 9)
        )
    return card
