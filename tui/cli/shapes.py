"""What `--json` gives. Scripts depend on these names: add to them, and change none."""

import time
from dataclasses import asdict
from datetime import datetime

from handrail.core.base.record import Json
from handrail.core.board.commit_messages import message_for
from handrail.core.board.doubts import doubts_of, has_passed
from handrail.core.board.evidence import current_round
from handrail.core.board.pull_requests import PullRequest, pull_request_of
from handrail.core.diagnostics.diagnose import diagnose, diagnose_board
from handrail.core.diagnostics.diagnostic import Diagnostic
from handrail.core.jobs.build.features import card_features
from handrail.core.jobs.build.milestones import card_milestones
from handrail.core.journal.events import Checked
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Approval, Card, Doubt, Event, Outcome, Round, Status, is_a
from handrail.core.journal.state import RESULT
from handrail.core.settings.schema import Settings

DOCUMENTS = ("spec", "contract", "feedback")


def moment(at: float | None) -> str | None:
    """ISO 8601, in the local zone and with its offset."""
    if at is None:
        return None
    return datetime.fromtimestamp(at).astimezone().isoformat(timespec="seconds")


def card_json(journal: Reader, card: Card, settings: Settings) -> Json:
    return _card_json(journal, card, diagnose(journal, card, settings, time.time()))


def cards_json(journal: Reader, cards: list[Card], settings: Settings) -> list[Json]:
    found = diagnose_board(journal, settings, time.time())
    return [_card_json(journal, card, found.get(card.id, [])) for card in cards]


def _card_json(journal: Reader, card: Card, diagnostics: list[Diagnostic]) -> Json:
    spent = journal.usage(card.id)
    result = journal.state(card.id, RESULT)  # what its kind of job has to add
    passed = current_round(journal, card.id) if card.outcome is Outcome.PASSED else None
    to_merge = card.branch and card.status is Status.REVIEW
    return result | {
        "id": card.id,
        "kind": card.kind,
        "title": card.title,
        "status": card.status,
        "outcome": card.outcome,
        "proof": passed.proof if passed else None,
        "proved_by": passed.proved_by if passed else [],
        "doubts": [_doubt_json(each) for each in doubts_of(journal, card.id)],
        "features": [
            {"number": f.number, "title": f.title, "milestone": f.milestone, "state": f.state}
            for f in card_features(journal, card.id)
        ],
        "milestones": [
            {"number": m.number, "title": m.title, "state": m.state, "round": m.round}
            for m in card_milestones(journal, card.id)
        ],
        "pull_request": _pull_request_json(pull_request_of(journal, card.id)),
        "issue": card.params.get("issue", {}).get("url"),
        "summary": card.summary,
        "workdir": card.workdir and str(card.workdir),
        "needs_human": card.needs_human,
        "diagnostics": [asdict(each) for each in diagnostics],
        "documents": documents(card),
        "usage": {
            "input_tokens": spent.input_tokens,
            "output_tokens": spent.output_tokens,
            "cached_tokens": spent.cached_tokens,
            "cost": spent.cost,
        },
        "rounds": [_round_json(journal, card.id, each) for each in journal.rounds(card.id)],
        "prompt": card.body,
        "note": card.note,
        "priority": card.priority,
        "after": [parent.id for parent in journal.parents(card.id)],
        "branch": card.branch or None,
        "commit_message": message_for(journal, card) if to_merge else None,
        "progress": card.progress,
        "created_at": moment(card.created_at),
    }


def documents(card: Card) -> dict[str, str | None]:
    """Where a build's documents are, or will be. Other cards have none."""
    folder = card.folder if card.kind == "build" else None
    return {name: str(folder / f"{name}.md") if folder else None for name in DOCUMENTS}


def approval_json(approval: Approval) -> Json:
    question = approval.question
    return {
        "id": approval.id,
        "card": approval.card,
        "action": question.action,
        "description": question.description,
        "deadline": moment(approval.deadline),
        "kind": question.kind,
        "preview": question.preview,
        "rule": question.rule,
        "choices": question.choices,
        "asked_at": moment(approval.asked_at),
    }


def event_json(event: Event) -> Json:
    more = {"aside": event.fact.waived or event.fact.skipped} if is_a(event, Checked) else {}
    return {
        "id": event.id,
        "card": event.card,
        "run": event.run,
        "agent": event.agent,
        "kind": event.kind,
        "at": moment(event.at),
        "data": event.data | more,
    }


def _pull_request_json(request: PullRequest | None) -> Json | None:
    names = ("number", "url", "state", "draft", "remote", "target", "branch", "commit", "unread")
    told = ("ci", "review", "problem")
    if request is None:
        return None
    return {n: getattr(request, n) for n in names} | {n: getattr(request, n) or None for n in told}


def _doubt_json(doubt: Doubt) -> Json:
    return {
        "kind": doubt.kind,
        "title": doubt.title,
        "detail": doubt.detail,
        "accepted": bool(doubt.accepted_by),
        "accepted_by": doubt.accepted_by or None,
        "accepted_for": doubt.accepted_for,
        "reason": doubt.reason,
    }


def _round_json(journal: Reader, card: str, result: Round) -> Json:
    return {
        "number": result.number,
        "score": result.score,
        "passed": has_passed(journal, card, result),
        "commit": result.commit,
        "checks": [
            {
                "name": check.name,
                "passed": check.passed,
                "regression": check.regression,
                "flaky": check.flaky,
                "waived": check.waived,
                "skipped": check.skipped,
                "deferred": check.deferred,
                "sealed": check.sealed,
                "tests": check.tests,
            }
            for check in result.checks
        ],
        "milestone": result.milestone or None,
        "scores": result.scores,
        "reason": result.reason,
    }
