import logging
from dataclasses import fields, replace

import pytest

from handrail.core.diagnostics import actions, rules
from handrail.core.diagnostics.diagnose import apply
from handrail.core.diagnostics.facts import Facts
from handrail.core.journal.events import Completed, CompletionDoubted, CompletionRefused
from handrail.core.journal.records import (
    Approval,
    Card,
    CheckResult,
    Decision,
    Event,
    Outcome,
    Question,
    Round,
    Run,
    RunEnd,
    Status,
)
from handrail.core.settings.schema import DiagnosticSettings

HOUR = 3600.0
NOW = 100 * HOUR
BLANK = Card(**dict.fromkeys(field.name for field in fields(Card)))
CARD = replace(BLANK, id="t_00000001", status=Status.READY, moved_at=NOW, note="", summary="")


def facts(status=Status.READY, since=0.0, **given):
    card = replace(CARD, status=status, moved_at=NOW - since * HOUR)
    return Facts(card, NOW, **{"heard_at": NOW} | given)


def runs(*ends):
    """`started` and `starting` are runs that are still open."""
    return [
        Run(
            *(number, CARD.id, number),
            None if end in ("spawn_failed", "starting") else number,
            number,
            None if end.startswith("start") else RunEnd(end),
            f"error {number}",
        )
        for number, end in enumerate(ends, 1)
    ]


def completions(*entries):
    def event(at, verdict, *ids):
        if verdict == "refused":
            return Event(at, CARD.id, 7, None, CompletionRefused.kind, at, {"phantom_ids": ids})
        kind = CompletionDoubted if ids else Completed
        return Event(at, CARD.id, 7, None, kind.kind, at, {"phantom_refs": ids})

    return [event(at, *entry) for at, entry in enumerate(entries, 1)]


def replies(paths):
    calls = [[{"name": "read_file", "arguments": {"path": path}}] * (path != ".") for path in paths]
    return [Event(n, CARD.id, 1, "worker", "reply", n, {"calls": c}) for n, c in enumerate(calls)]


def rounds(*scores, held=()):
    checks = [(CheckResult("adds", "1", number in held),) for number in range(len(scores))]
    played = [Round(n + 1, "", False, score, checks[n]) for n, score in enumerate(scores)]
    return {"rounds": played, "judged_at": list(range(len(scores)))}


def asked(minutes, deadline=None):
    question, at = Question("tool", "run_bash", "ls"), NOW - minutes * 60
    return [Approval("a_1", CARD.id, "k", question, at, deadline, Decision.OPEN, "", *[None] * 3)]


def parents(outcome):
    return [replace(CARD, id="t_00000002", outcome=outcome, summary="No disk.")]


SPAWN, CRASH = ("spawn_failed",), ("crashed",)
SENSITIVE = DiagnosticSettings(spawn_failure_threshold=1, crash_threshold=1, blocked_stale_hours=1)

CASES = {
    "hallucinated_cards": [
        (facts(completions=completions(("refused", "t_1"))), "error"),
        (facts(completions=completions(("ok",), ("refused", "t_1"))), "error"),
        (facts(completions=completions(("refused", "t_1"), ("ok",))), None),
        (facts(completions=completions(("refused", "t_1"), ("ok", "t_1"))), "error"),
        (facts(completions=completions(("refused", "t_1"), ("ok", "t_2"))), None),
    ],
    "prose_phantom_refs": [
        (facts(completions=completions(("ok", "t_1"))), "warning"),
        (facts(completions=completions(("ok", "t_1"), ("refused", "t_2"))), "warning"),
        (facts(completions=completions(("ok", "t_1"), ("ok",))), None),
    ],
    "repeated_spawn_failures": [
        (facts(runs=runs(*SPAWN * 2)), None),
        (facts(runs=runs(*SPAWN * 3)), "error"),
        (facts(runs=runs(*SPAWN * 5, "starting")), "error"),
        (facts(runs=runs(*SPAWN * 6)), "critical"),
        (facts(runs=runs(*SPAWN * 6, "started")), None),
        (facts(runs=runs(*SPAWN * 2, *CRASH, *SPAWN)), None),
        (facts(runs=runs(*SPAWN), settings=SENSITIVE), "error"),
    ],
    "repeated_crashes": [
        (facts(runs=runs(*CRASH)), None),
        (facts(runs=runs(*CRASH * 2, "started")), "error"),
        (facts(runs=runs(*CRASH, *SPAWN, "timed_out", "gave_up", "blocked", *CRASH)), "error"),
        (facts(runs=runs(*CRASH * 4)), "critical"),
        (facts(runs=runs(*CRASH * 4, "completed")), None),
        (facts(runs=runs(*CRASH, "reclaimed", *CRASH)), None),
        (facts(runs=runs(*CRASH * 2), settings=SENSITIVE), "critical"),
    ],
    "stuck_in_blocked": [
        (facts(Status.BLOCKED, 23.9), None),
        (facts(Status.BLOCKED, 24), "warning"),
        (facts(Status.BLOCKED, 48, commented_at=NOW - 49 * HOUR), "warning"),
        (facts(Status.BLOCKED, 48, commented_at=NOW - 47 * HOUR), None),
        (facts(Status.BACKLOG, 48), None),
        (facts(Status.BLOCKED, 1, settings=SENSITIVE), "warning"),
    ],
    "silent_run": [
        (facts(Status.RUNNING, heard_at=NOW - 14 * 60), None),
        (facts(Status.RUNNING, heard_at=NOW - 15 * 60), "warning"),
        (facts(Status.RUNNING, heard_at=NOW - 30 * 60), "error"),
        (facts(Status.BLOCKED, heard_at=0), None),
    ],
    "going_in_circles": [
        (facts(replies=replies("baa")), None),
        (facts(replies=replies("baaa")), "warning"),
        (facts(replies=replies("ababab")), "warning"),
        (facts(replies=replies("abacad")), None),
        (facts(replies=replies("aaab")), None),
        (facts(replies=replies("aaa.")), None),
    ],
    "score_plateau": [
        (facts(**rounds(5, 5)), None),
        (facts(**rounds(2, 5, 4, 5.2)), "warning"),
        (facts(**rounds(5, 5, 6)), None),
        (facts(**rounds(5, 5, 5, held=[2])), None),
        (facts(**rounds(None, None, None)), None),
    ],
    "generous_evaluator": [
        (facts(**rounds(9)), "warning"),
        (facts(**rounds(9, held=[0])), None),
        (facts(**rounds(9, 4)), None),
    ],
    "budget_nearly_spent": [
        (facts(budgets={"tokens": (79, 100)}), None),
        (facts(budgets={"tokens": (1, 100), "money": (4, 5)}), "warning"),
    ],
    "approval_waiting": [
        (facts(approvals=asked(59)), None),
        (facts(approvals=asked(60)), "warning"),
        (facts(approvals=asked(60, deadline=NOW + 1)), None),
    ],
    "parent_failed": [
        (facts(parents=parents(None)), None),
        (facts(parents=parents(Outcome.FAILED)), "error"),
        (facts(parents=parents(Outcome.CANCELLED)), "error"),
    ],
}


@pytest.mark.parametrize("rule", rules.RULES, ids=lambda rule: rule.__name__)
def test_each_rule_fires_when_its_table_says(rule):
    cases = CASES[rule.__name__]
    found = [rule(given) for given, _ in cases]
    assert [each and each.severity for each in found] == [severity for _, severity in cases]
    for each in filter(None, found):
        assert each.kind == rule.__name__
        assert each.first_seen_at <= each.last_seen_at <= NOW
        assert [action.suggested for action in each.actions].count(True) == 1
        assert each.data
    assert actions.guide(rule.__name__).startswith(f"## {rule.__name__}\n")


@pytest.mark.parametrize("why", ["deferred", "excused"])
def test_a_red_check_that_does_not_count_against_the_round_makes_no_evaluator_generous(why):
    checks = (CheckResult("adds", "1", True), CheckResult("later", "2", False, **{why: True}))
    given = facts(rounds=[Round(1, "", True, 9, checks)], judged_at=[1])
    assert rules.generous_evaluator(given) is None


def test_the_evidence_is_kept_and_the_error_leads_the_title():
    given = facts(
        runs=runs(*CRASH * 2), completions=completions(("refused", "t_1"), ("refused", "t_2"))
    )
    crashes, claims = rules.repeated_crashes(given), rules.hallucinated_cards(given)
    assert (crashes.title, crashes.count, crashes.run_id) == ("error 2 (2 runs crashed)", 2, 2)
    assert crashes.actions[0].payload == {"command": f"handrail log {CARD.id}"}
    assert (claims.data, claims.count, claims.run_id) == ({"phantom_ids": ["t_1", "t_2"]}, 2, 7)


def test_results_sort_by_severity_then_recency_and_a_broken_rule_is_logged_once(caplog):
    def broken(facts):
        raise KeyError("oops")

    given = facts(Status.BLOCKED, 30, runs=runs(*CRASH * 2), completions=completions(("ok", "t_1")))
    with caplog.at_level(logging.ERROR):
        apply([broken], given)
        found = apply([broken, *rules.RULES], given)
    kinds = ["repeated_crashes", "stuck_in_blocked", "prose_phantom_refs"]
    assert [each.kind for each in found] == kinds
    assert [record.message for record in caplog.records] == [f"broken failed on {CARD.id}"]
