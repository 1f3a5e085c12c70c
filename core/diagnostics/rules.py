"""The rules. Each is a pure function from a card's facts to a diagnostic, or to None."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from handrail.core.base.text import count, headline
from handrail.core.board.evidence import held, score_text
from handrail.core.diagnostics import actions
from handrail.core.diagnostics.diagnostic import Action, Diagnostic, Severity
from handrail.core.diagnostics.facts import RECENT_REPLIES, Facts
from handrail.core.journal.events import (
    Completed,
    CompletionDoubted,
    CompletionRefused,
)
from handrail.core.journal.records import Event, Outcome, Round, Run, RunEnd, Status, is_a

NEARLY_SPENT = 0.8
PLATEAU_ROUNDS = 3
PLATEAU_GAIN = 0.25
SAME_CALLS = 3

Rule = Callable[[Facts], Diagnostic | None]


def hallucinated_cards(facts: Facts) -> Diagnostic | None:
    refused: list[Event[CompletionRefused]] = []
    for event in facts.completions:
        claimed = {name for each in refused for name in each.fact.phantom_ids}
        if is_a(event, CompletionRefused):
            refused.append(event)
        elif not is_a(event, CompletionDoubted) or claimed.isdisjoint(event.fact.phantom_refs):
            refused = []  # One that only moves the claim into its summary is not clean.
    if not refused:
        return None
    phantoms = _unique(name for event in refused for name in event.fact.phantom_ids)
    return Diagnostic(
        "hallucinated_cards",
        Severity.ERROR,
        f"The worker claimed {count(len(phantoms), 'card')} that it did not create",
        f"It listed {', '.join(phantoms)} as its own, so its completion was refused.",
        actions.offer(actions.comment(facts.card), actions.REASSIGN, *actions.reclaim(facts.card)),
        *_seen(refused),
        {"phantom_ids": phantoms},
    )


def prose_phantom_refs(facts: Facts) -> Diagnostic | None:
    since = takewhile(lambda event: not is_a(event, Completed), reversed(facts.completions))
    suspect = [event for event in since if is_a(event, CompletionDoubted)][::-1]
    if not suspect:
        return None
    phantoms = _unique(name for event in suspect for name in event.fact.phantom_refs)
    return Diagnostic(
        "prose_phantom_refs",
        Severity.WARNING,
        f"The summary names {count(len(phantoms), 'card')} that the board does not have",
        f"There is no {', '.join(phantoms)}. Work that it says was handed on may be nowhere.",
        actions.offer(actions.comment(facts.card)),
        *_seen(suspect),
        {"phantom_refs": phantoms},
    )


def repeated_spawn_failures(facts: Facts) -> Diagnostic | None:
    unstarted = takewhile(lambda run: run.working_at is None, reversed(facts.runs))
    return _repeated(
        "repeated_spawn_failures",
        [run for run in unstarted if run.outcome is RunEnd.SPAWN_FAILED],
        facts.settings.spawn_failure_threshold,
        "could not start",
        actions.offer(
            actions.hint("Check the set-up", "handrail doctor"),
            *actions.unblock(facts.card),
            actions.REASSIGN,
        ),
    )


def repeated_crashes(facts: Facts) -> Diagnostic | None:
    clean = (RunEnd.COMPLETED, RunEnd.RECLAIMED)
    since = takewhile(lambda run: run.outcome not in clean, reversed(facts.runs))
    return _repeated(
        "repeated_crashes",
        [run for run in since if run.outcome is RunEnd.CRASHED],
        facts.settings.crash_threshold,
        "crashed",
        actions.offer(
            actions.log(facts.card),
            *actions.unblock(facts.card),
            *actions.reclaim(facts.card),
            actions.REASSIGN,
        ),
    )


def stuck_in_blocked(facts: Facts) -> Diagnostic | None:
    card, limit = facts.card, facts.settings.blocked_stale_hours
    hours = (facts.now - card.moved_at) / 3600
    if card.status is not Status.BLOCKED or hours < limit or facts.commented_at > card.moved_at:
        return None
    stale_at = card.moved_at + limit * 3600
    return Diagnostic(
        "stuck_in_blocked",
        Severity.WARNING,
        f"Blocked for {count(int(hours), 'hour')} with no comment",
        f"It waits for you: {card.note}",
        actions.offer(actions.comment(facts.card), *actions.unblock(facts.card)),
        stale_at,
        stale_at,
        data={"blocked_at": card.moved_at, "hours": round(hours, 1)},
    )


def silent_run(facts: Facts) -> Diagnostic | None:
    minutes, limit = (facts.now - facts.heard_at) / 60, facts.settings.silent_minutes
    if facts.card.status is not Status.RUNNING or minutes < limit:
        return None
    silent_at = facts.heard_at + limit * 60
    return Diagnostic(
        "silent_run",
        Severity.ERROR if minutes >= 2 * limit else Severity.WARNING,
        f"Running, and silent for {count(int(minutes), 'minute')}",
        "A command may hang, the model may have stalled, or no engine is working this board.",
        actions.offer(
            *actions.reclaim(facts.card),
            actions.log(facts.card),
            actions.hint("Work the board", "handrail run"),
            actions.REASSIGN,
        ),
        silent_at,
        silent_at,
        run_id=facts.card.run,
        data={"heard_at": facts.heard_at, "minutes": round(minutes, 1)},
    )


def going_in_circles(facts: Facts) -> Diagnostic | None:
    latest = facts.replies[-1] if facts.replies else None
    own = [reply for reply in facts.replies if latest and reply.agent == latest.agent]
    calls = [[(c["name"], c["arguments"]) for c in reply.fact.calls] for reply in own]
    steps = [json.dumps(each, sort_keys=True) for each in takewhile(bool, reversed(calls))]
    same = len([*takewhile(lambda step: step == steps[0], steps)])
    length = len(steps) if len(steps) == RECENT_REPLIES and len(set(steps)) <= 2 else same
    if length < SAME_CALLS or facts.card.outcome not in (None, Outcome.FAILED):
        return None
    tools = _unique(name for each in calls[-length:] for name, _ in each)
    return Diagnostic(
        "going_in_circles",
        Severity.WARNING,
        f"The agent is going in circles with {', '.join(tools)}",
        f"Its last {length} steps repeat the same calls. A hint or another model may get it out.",
        actions.offer(actions.comment(facts.card), actions.REASSIGN, actions.log(facts.card)),
        *_seen(own[-length:]),
        {"tools": tools, "agent": own[-1].agent},
    )


def score_plateau(facts: Facts) -> Diagnostic | None:
    rounds = facts.rounds[-PLATEAU_ROUNDS:]
    scores = [each.score for each in rounds if each.score is not None]
    if len(scores) < PLATEAU_ROUNDS or any(each.passed for each in rounds):
        return None
    if max(scores) > scores[0] + PLATEAU_GAIN or max(map(held, rounds)) > held(rounds[0]):
        return None
    if facts.card.outcome is Outcome.FINISHED:
        return None
    return Diagnostic(
        "score_plateau",
        Severity.WARNING,
        f"No progress in {PLATEAU_ROUNDS} rounds: {', '.join(map(score_text, scores))}",
        "Neither the score nor the checks improve. More rounds are unlikely to help by themselves.",
        actions.offer(actions.comment(facts.card), actions.REASSIGN),
        facts.judged_at[-PLATEAU_ROUNDS],
        facts.judged_at[-1],
        PLATEAU_ROUNDS,
        data={"scores": scores, "rounds": [each.number for each in rounds]},
    )


def generous_evaluator(facts: Facts) -> Diagnostic | None:
    def generous(result: Round) -> bool:
        return (
            result.score is not None and result.score >= facts.threshold and any(_failing(result))
        )

    rounds = [*takewhile(generous, reversed(facts.rounds))]
    if not rounds:
        return None
    failing, score = _failing(rounds[0]), score_text(rounds[0].score or 0)
    return Diagnostic(
        "generous_evaluator",
        Severity.WARNING,
        f"Scored {score} with {count(len(failing), 'check')} failing",
        f"The round did not pass, but the evaluator's feedback may mislead: {', '.join(failing)}.",
        actions.offer(actions.comment(facts.card), actions.REASSIGN),
        facts.judged_at[-len(rounds)],
        facts.judged_at[-1],
        len(rounds),
        data={"round": rounds[0].number, "score": rounds[0].score, "failing": failing},
    )


def budget_nearly_spent(facts: Facts) -> Diagnostic | None:
    shares = {name: spent / limit for name, (spent, limit) in facts.budgets.items() if limit}
    name = max(shares, key=lambda each: shares[each], default=None)
    if name is None or shares[name] < NEARLY_SPENT:
        return None
    spent, limit = facts.budgets[name]
    return Diagnostic(
        "budget_nearly_spent",
        Severity.WARNING,
        f"{min(shares[name], 1):.0%} of its budget of {name} is spent",
        "At the limit the card stops, and asks whether to go on.",
        actions.offer(actions.comment(facts.card), actions.REASSIGN),
        facts.heard_at,
        facts.heard_at,
        run_id=facts.card.run,
        data={"budget": name, "spent": spent, "limit": limit},
    )


def approval_waiting(facts: Facts) -> Diagnostic | None:
    patience = facts.settings.approval_stale_minutes * 60
    stale = [a for a in facts.approvals if not a.deadline and a.asked_at + patience <= facts.now]
    if not stale:
        return None
    look = replace(actions.hint("See what it asks", "handrail approvals"), shows="approvals")
    first, minutes = stale[0], (facts.now - stale[0].asked_at) / 60
    return Diagnostic(
        "approval_waiting",
        Severity.WARNING,
        f"An approval has waited for {count(int(minutes), 'minute')}",
        f"{first.question.action}: {headline(first.question.description, 200)}",
        actions.offer(look),
        first.asked_at + patience,
        stale[-1].asked_at + patience,
        len(stale),
        facts.card.run,
        {"approvals": [each.id for each in stale], "minutes": round(minutes, 1)},
    )


def parent_failed(facts: Facts) -> Diagnostic | None:
    failed = [p for p in facts.parents if p.outcome in (Outcome.FAILED, Outcome.CANCELLED)]
    if not failed:
        return None
    first, parents = failed[0], [parent.id for parent in failed]
    return Diagnostic(
        "parent_failed",
        Severity.ERROR,
        f"{headline(first.summary, 120)} ({first.id}, which this card waits for, {first.outcome})",
        "This card will not start until that one passes or finishes.",
        actions.offer(
            actions.hint(f"Work {first.id} again", f"handrail retry {first.id}"),
            Action("unblock", "Start without it", {"parents": parents}),
        ),
        min(parent.moved_at for parent in failed),
        max(parent.moved_at for parent in failed),
        len(failed),
        data={"parents": parents, "last_error": first.summary},
    )


RULES: tuple[Rule, ...] = (
    hallucinated_cards,
    prose_phantom_refs,
    repeated_spawn_failures,
    repeated_crashes,
    stuck_in_blocked,
    silent_run,
    going_in_circles,
    score_plateau,
    generous_evaluator,
    budget_nearly_spent,
    approval_waiting,
    parent_failed,
)


def _repeated(
    kind: str, runs: Sequence[Run], threshold: int, verb: str, offered: tuple[Action, ...]
) -> Diagnostic | None:
    """`runs` is newest first."""
    if not runs or len(runs) < threshold:
        return None
    newest, oldest, what = runs[0], runs[-1], f"{count(len(runs), 'run')} {verb}"
    return Diagnostic(
        kind,
        Severity.CRITICAL if len(runs) >= 2 * threshold else Severity.ERROR,
        f"{headline(newest.error, 160)} ({what})" if newest.error else what,
        f"{what} in a row. {newest.error}".strip(),
        offered,
        oldest.ended_at or oldest.started_at,
        newest.ended_at or newest.started_at,
        len(runs),
        newest.id,
        {"runs": [run.id for run in runs], "failures": len(runs), "last_error": newest.error},
    )


def _seen(events: Sequence[Event]) -> tuple[float, float, int, int | None]:
    """When first, when last, how often, and in which run."""
    return events[0].at, events[-1].at, len(events), events[-1].run


def _failing(result: Round) -> list[str]:
    return [c.name for c in result.checks if not (c.holds or c.skipped)]


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
