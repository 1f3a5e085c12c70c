"""What the rules know about a card. Each part is read through an index, where it matters."""

from collections.abc import Sequence
from dataclasses import field

from handrail.core.journal.events import Kind
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import ENDED, Approval, Card, Event, Hold, Round, Run, Status
from handrail.core.record import record
from handrail.core.settings.schema import Budget, DiagnosticSettings, Settings

# The events of a worker's completion, accepted or refused.
COMPLETED = "completed"
DOUBTED = "completion_doubted"  # phantom_refs
REFUSED = "completion_refused"  # phantom_ids

RECENT = 50
RECENT_REPLIES = 6


@record
class Facts:
    card: Card
    now: float
    settings: DiagnosticSettings = field(default_factory=DiagnosticSettings)
    completions: Sequence[Event] = ()  # since its last edit
    runs: Sequence[Run] = ()
    commented_at: float = 0.0
    heard_at: float = 0.0  # of its last event or streamed text
    replies: Sequence[Event] = ()  # the latest, since a person last stepped in
    rounds: Sequence[Round] = ()
    judged_at: Sequence[float] = ()  # of the rounds
    threshold: float = 7.0
    budgets: dict[str, tuple[float, float]] = field(default_factory=dict)  # spent, limit
    approvals: Sequence[Approval] = ()
    parents: Sequence[Card] = ()


def gather(journal: Reader, card: Card, settings: Settings, now: float) -> Facts:
    ends = journal.events(card.id, kinds=[COMPLETED, DOUBTED, REFUSED, Kind.EDIT], last=RECENT)
    edited = max((event.id for event in ends if event.kind == Kind.EDIT), default=0)
    completions = [event for event in ends if event.id > edited]
    if card.status is Status.DONE:
        return Facts(card, now, settings.diagnostics, completions)
    steered = journal.events(card.id, kinds=[Kind.COMMENT], last=1)
    restarted = journal.events(card.id, kinds=["retry", "reassign", "reclaim"], last=1)
    since = max((event.id for event in (*steered, *restarted)), default=0)
    rounds, kept = journal.rounds(card.id), journal.card_settings(card.id)
    judged = journal.events(card.id, kinds=[Kind.ROUND], last=len(rounds)) if rounds else []
    return Facts(
        card,
        now,
        settings.diagnostics,
        completions,
        runs=journal.runs(card.id),
        commented_at=steered[0].at if steered else 0.0,
        heard_at=_heard_at(journal, card),
        replies=journal.events(card.id, kinds=[Kind.REPLY], after=since, last=RECENT_REPLIES),
        rounds=rounds,
        judged_at=[event.at for event in judged],
        threshold=kept.get("build", {}).get("threshold", settings.build.threshold),
        budgets=_budgets(journal, card, Budget(**kept.get("budget", vars(settings.budget)))),
        approvals=journal.open_approvals(card.id) if card.hold is Hold.APPROVAL else (),
        parents=journal.parents(card.id) if card.hold is Hold.PARENTS else (),
    )


def suspects(journal: Reader) -> list[Card]:
    """The cards that a rule could fire for. On a large board, most are none of them."""
    return journal.cards_where(
        """
        status != 'archived' AND (
            status IN ('running', 'blocked') OR hold = 'parents'
            OR status != 'done' AND coalesce(outcome, '') != 'passed'
                AND EXISTS (SELECT 1 FROM runs WHERE card = cards.id)
            OR EXISTS (SELECT 1 FROM events WHERE card = cards.id AND kind IN (?, ?))
        ) ORDER BY rowid
        """,
        DOUBTED,
        REFUSED,
    )


def _heard_at(journal: Reader, card: Card) -> float:
    if card.status is not Status.RUNNING:
        return card.moved_at
    sql = "SELECT at FROM {} WHERE card = ? ORDER BY id DESC LIMIT 1"
    rows = [row for t in ("events", "chunks") for row in journal.rows(sql.format(t), card.id)]
    return float(max([card.moved_at, *(at for (at,) in rows)]))


def _budgets(journal: Reader, card: Card, budget: Budget) -> dict[str, tuple[float, float]]:
    if budget == Budget() or card.status in ENDED:
        return {}
    from handrail.core.agent.budget import meters

    return {
        meter.reason.value: (
            meter.spent,
            max(meter.allowance, journal.state(card.id, f"budget/{meter.reason}", 0)),
        )
        for meter in meters(budget, journal.usage(card.id))
    }
