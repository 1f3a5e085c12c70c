"""The Hands screen, as pictures. After a deliberate change: pytest --snapshot-update."""

import pytest

from handrail.core.journal.records import Hold, Outcome, Status, Usage
from handrail.core.journal.state import RESULT
from tests.support.board import add_card
from tests.tui.screens.test_snapshots import NOW, looks_right  # noqa: F401

HANDS = {
    "changelog": """\
description = "Drafts release notes from the week's commits"
schedule = { cron = "0 16 * * fri", timezone = "Europe/Berlin" }
[tools]
required = ["read_file", "memory_store"]
[approval_gates]
publish = { auto_approve_after = 3600 }
[output]
file_drop = "reports"
[parameters]
audience = "customers"
""",
    "links": 'description = "Finds dead links"\n[triggers]\nfiles = "docs"',
    "prices": 'description = "Follows the price list"\n[tools]\nrequired = ["price_fetch"]',
}
NOTES = "# This week\n\n- **Export** now writes CSV.\n- Reset shows the full time again."
WEEK = 7 * 86_400


def add_runs(tx):
    def run(name, hand, ago, status, *state, **fields):
        fields |= {"kind": "hand", "params": {"hand": hand, "trigger": "schedule"}}
        fields |= {"body": "Its schedule fell due.", "created_at": NOW - ago}
        card = add_card(tx, name, hand, status, *state, **fields)
        tx.add_usage(card, "hand", 0, "scripted", Usage(5_200, 400, cost=0.02, steps=2))
        return card

    why = "changelog could not do its work: there is no tag to start from"
    run("a1", "changelog", WEEK + 84_600, Status.REVIEW, outcome=Outcome.FAILED, summary=why)
    card = run("a2", "changelog", 84_600, Status.DONE, outcome=Outcome.FINISHED, summary=NOTES)
    files = ["reports/changelog_20260313_150000.md"]
    tx.set_state(card, RESULT, {"output": NOTES, "format": "markdown", "files": files})
    run("b1", "links", 120, Status.BLOCKED, Hold.APPROVAL, "web_fetch: example.com")


SCREENS = {
    "small": ((80, 24), "H", "2 of 8 on", "1 waiting", "▲ not ready", "1/2 ok"),
    "large": ((160, 45), "H", "Export now writes CSV", "changelog_20260313_150000.md"),
    "form": ((80, 24), "Hs", "Settings of changelog", "Europe/Berlin"),
}


@pytest.mark.parametrize("name", SCREENS)
def test_hands(looks_right, hands, journal, monkeypatch, name):  # noqa: F811
    monkeypatch.setenv("HANDRAIL_MODEL", "scripted")
    for hand, lines in HANDS.items():
        hands.add(hand, lines)
    journal.transact(add_runs)
    assert looks_right(None, *SCREENS[name])
