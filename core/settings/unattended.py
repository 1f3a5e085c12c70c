"""The limits that a card has when nobody watches it."""

from dataclasses import replace

from handrail.core.settings.schema import Budget, Retries, Settings

KINDS = ("build", "task")
DEFAULT_BUDGET = Budget(dollars=50, minutes=480)
TOKENS_PER_DOLLAR = 1_000_000  # stands in for a price that is unknown
LONGEST_OUTAGE = 7_200.0


def for_card(settings: Settings, kind: str) -> Settings:
    """The settings that a card of this kind is worked with."""
    if not settings.unattended:
        return settings
    if kind not in KINDS:
        return replace(settings, unattended=False)
    budget = DEFAULT_BUDGET if settings.budget == Budget() else settings.budget
    retries = settings.retries
    if retries.park_after == Retries().park_after:
        retries = replace(retries, park_after=LONGEST_OUTAGE)
    return replace(settings, budget=budget, retries=retries)


def unpriced(budget: Budget) -> Budget:
    """A budget that still binds where dollars cannot be counted."""
    if budget.dollars is None or budget.tokens is not None:
        return budget
    return replace(budget, tokens=int(budget.dollars * TOKENS_PER_DOLLAR))


def in_words(budget: Budget, *, briefly: bool = False) -> str:
    """`$50.00 or 8 hours of work`. Unless it is brief, it names what an unknown price changes."""
    limits = []
    if budget.dollars is not None:
        instead = f" ({unpriced(budget).tokens:,} tokens if a model's price is unknown)"
        limits.append(f"${budget.dollars:,.2f}{instead * (not briefly and not budget.tokens)}")
    if budget.tokens:
        limits.append(f"{budget.tokens:,} tokens")
    if budget.steps:
        limits.append(f"{budget.steps:,} steps")
    if minutes := budget.minutes:
        whole_hours = minutes >= 120 and not minutes % 60
        time = f"{minutes / 60:,g} hours" if whole_hours else f"{minutes:,g} minutes"
        limits.append(f"{time} of work")
    return " or ".join(limits)
