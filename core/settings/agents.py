"""Who fills a role: handrail's own loop, or another maker's agent."""

from collections.abc import Iterable, Sequence

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.settings.schema import Settings

OWN = "handrail"  # the name by which a setting asks for handrail's own loop
MAKERS = ("worker", "builder")


def outside_agent(settings: Settings, role: str) -> str:
    """The name of the role's outside agent, or nothing if it has none."""
    fills_in = role in MAKERS or not (settings.models.get(role) or settings.model)
    name = settings.agents.get(role) or settings.agent * fills_in
    return "" if name == OWN else name


def agent_flags(given: Iterable[str]) -> Json:
    nameless = "An agent needs a name, as in claude or reviewer=codex."
    return flags_by_role("agent", given, MAKERS, nameless)


def flags_by_role(setting: str, given: Iterable[str], roles: Sequence[str], nameless: str) -> Json:
    """The settings for `NAME`, which fills `roles`, and `ROLE=NAME`, which wins in any order."""
    flags: Json = {}
    for role, _, name in sorted((each.rpartition("=") for each in given), key=lambda x: bool(x[0])):
        if not (name := name.strip()):
            raise HandrailError(nameless)
        flags.setdefault(f"{setting}s", {}).update(dict.fromkeys([role] if role else roles, name))
        if not role:
            flags[setting] = name
    return flags
