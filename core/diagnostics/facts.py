"""What the rules know about a card. Each part is read through an index, where it matters."""

from collections.abc import Sequence
from dataclasses import field

from handrail.core.base.record import record
from handrail.core.journal import queries
from handrail.core.journal.events import (
    Commented,
    Completed,
    CompletionDoubted,
    CompletionRefused,
    Edited,
    Notice,
    Reassigned,
    Reclaimed,
    Replied,
    Retried,
    RoundEnded,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import (
    ENDED,
    Approval,
    Card,
    Event,
    Hold,
    Round,
    Run,
    Status,
    is_a,
)
from handrail.core.journal.state import EXTENDED
from handrail.core.settings.schema import Budget, DiagnosticSettings, Settings

suspects = queries.suspects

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
    replies: Sequence[Event[Replied]] = ()  # the latest, since a person last stepped in
    rounds: Sequence[Round] = ()
    judged_at: Sequence[float] = ()  # of the rounds
    threshold: float = 7.0
    budgets: dict[str, tuple[float, float]] = field(default_factory=dict)  # spent, limit
    approvals: Sequence[Approval] = ()
    parents: Sequence[Card] = ()


def gather(journal: Reader, card: Card, settings: Settings, now: float) -> Facts:
    kinds = (Completed, CompletionDoubted, CompletionRefused, Edited)
    ends = journal.events(card.id, kinds=kinds, last=RECENT)
    edited = max((event.id for event in ends if is_a(event, Edited)), default=0)
    completions = [event for event in ends if event.id > edited]
    if card.status is Status.DONE:
        return Facts(card, now, settings.diagnostics, completions)
    steered = journal.events(card.id, kinds=[Commented], last=1)
    restarted = journal.events(card.id, kinds=[Retried, Reassigned, Reclaimed], last=1)
    since = max((event.id for event in (*steered, *restarted)), default=0)
    rounds, kept = journal.rounds(card.id), journal.card_settings(card.id)
    judged = journal.events(card.id, kinds=[RoundEnded], last=len(rounds)) if rounds else []
    return Facts(
        card,
        now,
        settings.diagnostics,
        completions,
        runs=journal.runs(card.id),
        commented_at=steered[0].at if steered else 0.0,
        heard_at=max(queries.heard_at(journal, card), min(_waits_until(journal, card), now)),
        replies=journal.events(card.id, kinds=[Replied], after=since, last=RECENT_REPLIES),
        rounds=rounds,
        judged_at=[event.at for event in judged],
        threshold=kept.get("build", {}).get("threshold", settings.build.threshold),
        budgets=_budgets(journal, card, Budget(**kept.get("budget", vars(settings.budget)))),
        approvals=journal.open_approvals(card.id) if card.hold is Hold.APPROVAL else (),
        parents=journal.parents(card.id) if card.hold is Hold.PARENTS else (),
    )


def _waits_until(journal: Reader, card: Card) -> float:
    """A run that has said until when it waits for its endpoint is not silent before then."""
    if card.status is not Status.RUNNING:
        return 0.0
    notices = journal.events(card.id, kinds=[Notice], last=1)
    return max((each.fact.until or 0.0 for each in notices if each.run == card.run), default=0.0)


def _budgets(journal: Reader, card: Card, budget: Budget) -> dict[str, tuple[float, float]]:
    if budget == Budget() or card.status in ENDED:
        return {}
    from handrail.core.agent.budget import meters

    return {
        meter.reason.value: (
            meter.spent,
            max(meter.allowance, journal.state(card.id, EXTENDED.of(f"budget/{meter.reason}"))),
        )
        for meter in meters(budget, journal.usage(card.id))
    }
