"""Whether a Hand has all that it needs to run here."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from handrail.core.base.errors import Refused
from handrail.core.base.workspace import Workspace
from handrail.core.sandbox.chromium import find_chromium
from handrail.core.settings.agents import OWN
from handrail.core.settings.load import environment
from handrail.core.settings.schema import Settings
from handrail.hands.catalog import Entry
from handrail.hands.hand import Hand, Requirement
from handrail.hands.vocabulary import BROWSING, BUILT_IN

if TYPE_CHECKING:
    from handrail.core.tools.mcp import Listing


@dataclass(frozen=True)
class Readiness:
    missing_tools: tuple[str, ...] = ()  # the required ones
    problems: tuple[str, ...] = ()  # any one of these keeps it from running
    warnings: tuple[str, ...] = ()

    def refusal(self, name: str) -> str:
        return f"{name} is not ready. {' '.join(self.problems)}"


async def check_readiness(
    entry: Entry, hand: Hand, workspace: Workspace, settings: Settings
) -> Readiness:
    trusted = entry.trusted(workspace)
    listing = await served_tools([hand], workspace, settings) if trusted else None
    return assess(hand, workspace, settings, listing, trusted=trusted)


async def require_ready(entry: Entry, hand: Hand, workspace: Workspace, settings: Settings) -> None:
    """Before a run that a person asks for. Raises HandrailError, also for a wrong endpoint."""
    from handrail.core.outside.access import check_roles

    ready = await check_readiness(entry, hand, workspace, settings)
    if ready.problems:
        raise Refused(ready.refusal(hand.name))
    if hand.model:
        settings = replace(settings, models={"hand": hand.model}, agents={"hand": OWN})
    await check_roles(settings, ["hand"])


async def served_tools(
    hands: Sequence[Hand], workspace: Workspace, settings: Settings
) -> "Listing | None":
    """What the MCP servers offer. They start only if a Hand names a tool that is not built in."""
    if not settings.mcp or all(tool in BUILT_IN for hand in hands for tool in hand.tools):
        return None
    from handrail.core.tools.mcp import list_mcp_tools

    return await list_mcp_tools(settings, workspace)


def assess(
    hand: Hand,
    workspace: Workspace,
    settings: Settings,
    listing: "Listing | None",
    *,
    trusted: bool = True,
) -> Readiness:
    """With MCP servers and no `listing` yet, their tools get the benefit of the doubt."""

    def provided(name: str) -> bool:
        if name in BUILT_IN:
            return name not in BROWSING or find_chromium(settings) is not None
        if listing is None:
            return bool(settings.mcp)
        return any(tool.answers_to(name) for tool in listing.tools)

    missing = tuple(name for name in hand.required_tools if not provided(name))
    optional = [name for name in hand.optional_tools if not provided(name)]
    problems, warnings = [], [*hand.warnings]
    if not trusted:
        problems.append("Its files are not trusted as they are. Read them, then `handrail trust`.")
    if missing:
        problems.append(missing_note(missing))
        problems += listing.problems.values() if listing else ()
    for requirement in hand.requirements:
        if unmet := _unmet(requirement, workspace):
            (warnings if requirement.optional else problems).append(unmet)
    problems += [
        f"{each.key} is not set. Set it with `handrail hands set {hand.name} {each.key}=...`."
        for each in hand.settings
        if each.required and not each.variable and each.value == ""
    ]
    if optional:
        warnings.append(f"it runs without {', '.join(optional)}, which nothing here provides")
    return Readiness(missing, tuple(problems), (*warnings, *_unconnected(hand, settings)))


def missing_note(names: Sequence[str]) -> str:
    fix = "Install Chromium" if {*names} <= {*BROWSING} else "Add an MCP server that does"
    return f"Nothing provides {', '.join(names)}. {fix}, or move that to tools.optional."


def pause_note(name: str, settings: Settings) -> str:
    return (
        f"It is paused: its last {settings.board.max_failures} runs failed. "
        f"Fix the cause, then `handrail hands on {name}`."
    )


def _unmet(requirement: Requirement, workspace: Workspace) -> str:
    name = requirement.name
    if requirement.kind == "binary":
        how = f" ({requirement.install})." if requirement.install else "."
        return "" if shutil.which(name) else f"{name} is not on PATH. Install it{how}"
    return "" if environment(workspace).get(name) else f"{name} is not set. Export it."


def _unconnected(hand: Hand, settings: Settings) -> Iterator[str]:
    for name in hand.output.channels:
        if name not in settings.channels:
            yield f"nothing is sent to {name} until it is added under [channels] in your settings"
    for each in hand.requirements:
        hidden = each.kind == "variable" and each.name not in settings.sandbox.variables
        if hidden and "run_bash" in hand.tools:
            yield f"its commands do not see {each.name} until it is listed in sandbox.variables"
