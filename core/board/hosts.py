"""The hosts that a card's sandboxes may reach. Each is a saved rule, which a person can revoke."""

from collections.abc import Iterable, Sequence

from handrail.core.board import commands
from handrail.core.journal.events import Fact
from handrail.core.journal.reader import Reader
from handrail.core.journal.transaction import Transaction

DOWNLOAD = "download"  # the action of such a rule
RECENT = 20


class HostsRefused(Fact, kind="hosts_refused"):
    hosts: Sequence[str]


def allowed_hosts(journal: Reader, card: str | None) -> set[str]:
    return commands.saved_patterns(journal, DOWNLOAD, card)


def allow(tx: Transaction, actor: str, card: str | None, hosts: Iterable[str]) -> None:
    """For one card, or with None for the workspace."""
    if new := sorted(set(hosts) - allowed_hosts(tx, card)):
        for host in new:
            commands.save_rule(tx, actor, card, DOWNLOAD, host)
        tx.log_command("allow", card, actor, f"downloads allowed by {actor}: {', '.join(new)}")


def note_refused(tx: Transaction, card: str, hosts: Sequence[str]) -> None:
    if new := [each for each in hosts if each not in refused_hosts(tx, card)]:
        text = f"the sandbox refused {', '.join(new)}; `handrail rules allow HOST` allows one"
        tx.emit(card, HostsRefused(text=text, hosts=new))


def refused_hosts(journal: Reader, card: str) -> list[str]:
    """Those that the card has lately tried, and still may not reach."""
    told = journal.events(card, kinds=[HostsRefused], last=RECENT)
    return sorted(
        {host for each in told for host in each.fact.hosts} - allowed_hosts(journal, card)
    )
