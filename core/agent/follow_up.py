"""Finds the conversation that a card's next agent goes on with."""

from handrail.core.base.prompt import sections
from handrail.core.journal.events import TRANSCRIPT, Discarded, Prompted, Retried
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Event, facts, is_a


def prompts_so_far(journal: Reader, card: str, role: str) -> list[Event[Prompted]]:
    """Those of a role's agents, since the person last started afresh or discarded the work."""
    breaks = journal.events(card, kinds=(Discarded, Retried))
    start = max((e.id for e in breaks if not is_a(e, Retried) or e.fact.fresh), default=0)
    prompts = journal.events(card, kinds=[Prompted], after=start)
    return [each for each in prompts if each.fact.role == role and ">" not in str(each.agent)]


def last_agent(journal: Reader, card: str, role: str) -> str:
    """For `Agent.follows`. Empty if there is none."""
    return next((str(each.agent) for each in prompts_so_far(journal, card, role)[-1:]), "")


def untold(journal: Reader, card: str, role: str, parts: dict[str, str]) -> dict[str, str]:
    """The parts of a task that the conversation so far does not hold as they now stand."""
    told = [each.text for each in facts(prompts_so_far(journal, card, role), Prompted)]

    def is_known(name: str, text: str) -> bool:
        latest = next((each for each in reversed(told) if f"<{name}>\n" in each), "")
        return sections({name: text}) in latest

    return {name: text for name, text in parts.items() if not is_known(name, text)}


def entries_up_to(journal: Reader, card: str, agent: str) -> list[list[Event]]:
    """The entries of each agent of a conversation, from its first to this one."""
    found: list[list[Event]] = []
    while agent and (entries := journal.events(card, agent=agent, kinds=TRANSCRIPT)):
        found.insert(0, entries)
        agent = facts(entries, Prompted)[0].follows
    return found
