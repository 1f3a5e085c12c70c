"""Limits on what an agent, its card and the day may spend, and asking to extend them."""

import time
from dataclasses import dataclass, replace

from handrail.core.agent.agent import Reason
from handrail.core.agent.conversation import Conversation
from handrail.core.agent.transcript import Transcript
from handrail.core.base.record import Json
from handrail.core.board import commands
from handrail.core.engine.job import Job
from handrail.core.journal import queries
from handrail.core.journal.agents import known_cost
from handrail.core.journal.events import PERSON, CallEnded, Replied, Summarised
from handrail.core.journal.records import Question, Usage, facts
from handrail.core.journal.state import EXTENDED, Key
from handrail.core.journal.transaction import Transaction, local_day
from handrail.core.settings.schema import Budget
from handrail.core.settings.unattended import KINDS, unpriced

_NO_LIMITS = Budget()
_AMOUNTS = {
    Reason.STEPS: "{:,.0f} steps",
    Reason.TOKENS: "{:,.0f} tokens",
    Reason.MONEY: "${:,.2f}",
    Reason.TIME: "{:,.3g} minutes",
}
_CARD_SPENT = "Its budget of {} is spent. Its work is kept, and a retry has as much again."
_DAY_SPENT = (
    "Today's budget of {} is spent. Its work is kept: retry tomorrow, or raise `daily_budget`."
)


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
    when_spent: str = ""  # the summary of an unattended card that it ends, around the amount

    def key_of(self, meter: Meter) -> Key[float]:
        return EXTENDED.of(f"{self.key}/{meter.reason}")


@dataclass(frozen=True)
class Limit:
    reason: Reason
    gives_up: str = ""  # why the card ends too, if it does


def meters(budget: Budget, usage: Usage) -> list[Meter]:
    """One for each limit that is set."""
    readings = (
        (Reason.STEPS, usage.steps, budget.steps),
        (Reason.TOKENS, usage.input_tokens + usage.output_tokens, budget.tokens),
        (Reason.MONEY, usage.cost or 0.0, budget.dollars),
        (Reason.TIME, usage.seconds / 60, budget.minutes),
    )
    return [Meter(reason, spent, limit) for reason, spent, limit in readings if limit is not None]


async def exhausted(talk: Conversation) -> Limit | None:
    """The limit that ends the agent here, after asking the person about any they may lift."""
    job, own = talk.job, talk.agent.limits or _NO_LIMITS
    if own != _NO_LIMITS:
        for meter in meters(own, _spent(talk.transcript)):
            if meter.spent >= meter.allowance:
                return Limit(meter.reason)
    for purse, readings in await _purses(talk):
        for meter in readings:
            if meter.spent < _limit(job, purse, meter):
                continue
            if job.settings.unattended:
                amount = _AMOUNTS[meter.reason].format(meter.allowance)
                return Limit(meter.reason, purse.when_spent.format(amount))
            if not await _extended(job, purse, meter):
                return Limit(meter.reason)
    if is_due_to_hand_off(talk) and len(talk.transcript.handoffs) >= job.settings.max_handoffs:
        return Limit(Reason.STEPS)
    return None


async def is_spent(talk: Conversation) -> bool:
    """Whether `exhausted` would end the agent, or ask."""
    own = meters(talk.agent.limits, _spent(talk.transcript)) if talk.agent.limits else []
    return any(meter.spent >= meter.allowance for meter in own) or any(
        meter.spent >= _limit(talk.job, purse, meter)
        for purse, readings in await _purses(talk)
        for meter in readings
    )


def is_due_to_hand_off(talk: Conversation) -> bool:
    """Whether it has reached the step limit at which, with a person there, it would ask."""
    settings, own = talk.job.settings, talk.agent.limits or _NO_LIMITS
    at_limit = talk.transcript.steps_since_handoff >= settings.max_iterations
    return settings.unattended and own.steps is None and at_limit


async def open_for(job: Job) -> None:
    """Count an unattended card's budget from when it was started or retried, not from nothing."""
    family = _family(job)
    if family[0] != job.id and job.generation == 1:
        return

    async def spent(job: Job) -> Json:
        usage = _usage_of(job, family)[0]
        return {each.reason: each.spent for each in meters(Budget(1, 1, 1, 1), usage)}

    before = await job.step("budget/before", spent)

    def store(tx: Transaction) -> None:
        for meter in meters(unpriced(job.settings.budget), Usage()):
            limit = before[meter.reason] + meter.allowance
            tx.set_state(family[0], EXTENDED.of(f"budget/{meter.reason}"), limit)

    await job.write(store)


async def _purses(talk: Conversation) -> list[tuple[Purse, list[Meter]]]:
    job, agent, settings = talk.job, talk.agent, talk.job.settings
    purses = []
    if (agent.limits or _NO_LIMITS).steps is None and not settings.unattended:
        who = f"A delegate of the {agent.role}" if agent.is_delegate else f"The {agent.role}"
        taken = Meter(Reason.STEPS, talk.transcript.steps_since_handoff, settings.max_iterations)
        purses.append((Purse(who, job.id, f"budget/{talk.name}"), [taken]))
    if settings.unattended:
        family = _family(job)
        usage, priced = _usage_of(job, family)
        readings = meters(settings.budget if priced else unpriced(settings.budget), usage)
        purses.append((Purse("This card", family[0], "budget", _CARD_SPENT), readings))
    elif (budget := settings.budget) != _NO_LIMITS:
        usage = await _priced(job, budget, job.id, None)
        purses.append((Purse("This card", job.id, "budget"), meters(budget, usage)))
    if (budget := settings.daily_budget) != _NO_LIMITS:
        day = local_day(time.time())
        usage = await _priced(job, budget, None, day)
        purses.append(
            (Purse("Today's work", "daily_budget", day, _DAY_SPENT), meters(budget, usage))
        )
    return purses


def _family(job: Job) -> list[str]:
    """The unattended card that a person started, then all that were split from it."""
    journal, first = job.journal, job.card
    while creator := first.creator and journal.find_card(first.creator):
        if creator.kind not in KINDS or not journal.card_settings(creator.id).get("unattended"):
            break
        first = creator
    family = [first.id]
    for member in family:
        family += [each.id for each in queries.created_by(journal, member)]
    return family


def _usage_of(job: Job, cards: list[str]) -> tuple[Usage, bool]:
    """Their sum, with the cost that is known, and whether that is all of it."""
    total = sum(map(job.journal.usage, cards), Usage())
    known = sum(known_cost(job.journal, card, None) for card in cards)
    return replace(total, cost=known), total.cost is not None


def _limit(job: Job, purse: Purse, meter: Meter) -> float:
    return max(job.journal.state(purse.scope, purse.key_of(meter)), meter.allowance)


async def _extended(job: Job, purse: Purse, meter: Meter) -> bool:
    key, limit = purse.key_of(meter), _limit(job, purse, meter)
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
    paid = [each.usage for each in facts(transcript.entries, Replied)]
    paid += [each.usage for each in facts(transcript.entries, Summarised) if each.usage]
    working = sum(each.seconds for each in facts(transcript.entries, CallEnded))
    return Usage(
        input_tokens=sum(usage["input_tokens"] for usage in paid),
        output_tokens=sum(usage["output_tokens"] for usage in paid),
        cost=sum(usage["cost"] or 0.0 for usage in paid),
        seconds=working + sum(usage["seconds"] for usage in paid),
        steps=len(transcript.steps),
    )
