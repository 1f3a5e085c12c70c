"""Limits on what an agent, its card and the day may spend, and asking to extend them."""

import time
from dataclasses import dataclass, replace

from handrail.core import commands
from handrail.core.agent.agent import Reason
from handrail.core.agent.conversation import Conversation
from handrail.core.agent.transcript import Transcript
from handrail.core.engine.job import Job
from handrail.core.journal.agents import known_cost
from handrail.core.journal.events import PERSON, Kind
from handrail.core.journal.records import Question, Usage
from handrail.core.journal.transaction import Transaction, local_day
from handrail.core.settings.schema import Budget

_NO_LIMITS = Budget()
_AMOUNTS = {
    Reason.STEPS: "{:,.0f} steps",
    Reason.TOKENS: "{:,.0f} tokens",
    Reason.MONEY: "${:,.2f}",
    Reason.TIME: "{:,.3g} minutes",
}


@dataclass(frozen=True)
class Meter:
    reason: Reason
    spent: float
    allowance: float


@dataclass(frozen=True)
class Purse:
    """Whose budget it is, and where its extensions are stored."""

    owner: str  # as the question names it
    scope: str
    key: str


def meters(budget: Budget, usage: Usage) -> list[Meter]:
    """One for each limit that is set."""
    readings = (
        (Reason.STEPS, usage.steps, budget.steps),
        (Reason.TOKENS, usage.input_tokens + usage.output_tokens, budget.tokens),
        (Reason.MONEY, usage.cost or 0.0, budget.dollars),
        (Reason.TIME, usage.seconds / 60, budget.minutes),
    )
    return [Meter(reason, spent, limit) for reason, spent, limit in readings if limit is not None]


async def exhausted(talk: Conversation) -> Reason | None:
    """The limit that ends the agent here, after asking the person about any they may lift."""
    job, agent = talk.job, talk.agent
    own = agent.limits or _NO_LIMITS
    if own != _NO_LIMITS:
        for meter in meters(own, _spent(talk.transcript)):
            if meter.spent >= meter.allowance:
                return meter.reason
    purses: list[tuple[Purse, Budget, Usage]] = []
    if own.steps is None:
        who = f"A delegate of the {agent.role}" if ">" in agent.name else f"The {agent.role}"
        purse = Purse(who, job.id, f"budget/{talk.name}")
        taken = Usage(steps=len(talk.transcript.steps))
        purses.append((purse, Budget(steps=job.settings.max_iterations), taken))
    if (budget := job.settings.budget) != _NO_LIMITS:
        usage = await _priced(job, budget, job.id, None)
        purses.append((Purse("This card", job.id, "budget"), budget, usage))
    if (budget := job.settings.daily_budget) != _NO_LIMITS:
        day = local_day(time.time())
        usage = await _priced(job, budget, None, day)
        purses.append((Purse("Today's work", "daily_budget", day), budget, usage))
    for purse, budget, usage in purses:
        for meter in meters(budget, usage):
            if meter.spent >= meter.allowance and not await _extended(job, purse, meter):
                return meter.reason
    return None


async def _extended(job: Job, purse: Purse, meter: Meter) -> bool:
    key = f"{purse.key}/{meter.reason}"
    limit = max(job.journal.state(purse.scope, key, 0), meter.allowance)
    if meter.spent < limit:
        return True
    amount = _AMOUNTS[meter.reason].format
    text = (
        f"{purse.owner} has used {amount(meter.spent)}, and its limit is {amount(limit)}. "
        f"Allow {amount(meter.allowance)} more?"
    )
    approval = await job.ask(f"{key}/{limit}", Question("budget", f"more {meter.reason}", text))

    def extend(tx: Transaction) -> None:
        tx.set_state(purse.scope, key, meter.spent + meter.allowance)
        if approval.answer.strip():
            commands.comment(tx, approval.actor or PERSON, job.id, approval.answer)

    if approval.approved:
        await job.write(extend)
    return approval.approved


async def _priced(job: Job, budget: Budget, card: str | None, day: str | None) -> Usage:
    usage = job.journal.usage(card, day=day)
    if usage.cost is not None or budget.dollars is None:
        return usage
    if await job.first_time("budget/unknown price"):
        text = "A model's price is unknown, so the budget in dollars does not count it. "
        await job.notice(f"{text}Set a budget in tokens as well.", "warning")
    return replace(usage, cost=known_cost(job.journal, card, day))


def _spent(transcript: Transcript) -> Usage:
    paid = [entry.data["usage"] for entry in transcript.entries if "usage" in entry.data]
    working = sum(e.data["seconds"] for e in transcript.entries if e.kind == Kind.RESULT)
    return Usage(
        input_tokens=sum(usage["input_tokens"] for usage in paid),
        output_tokens=sum(usage["output_tokens"] for usage in paid),
        cost=sum(usage["cost"] or 0.0 for usage in paid),
        seconds=working + sum(usage["seconds"] for usage in paid),
        steps=len(transcript.steps),
    )
