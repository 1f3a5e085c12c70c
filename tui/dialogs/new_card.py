"""The dialogs that make a card."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from handrail.core.agent.attachments import Attachment
from handrail.core.base.record import Json
from handrail.core.base.text import count, headline
from handrail.core.git.command import GitError
from handrail.core.git.repository import Repository, find_repository, is_repository, uncommitted
from handrail.core.jobs.conversations import AS_DISCUSSED, carried_over
from handrail.core.journal.records import ENDED, Card
from handrail.core.outside.access import readiness
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.ecosystem import Recipe
from handrail.core.proof.ecosystems.project import Project
from handrail.core.settings.agents import OWN, agent_flags, outside_agent
from handrail.core.settings.unattended import for_card, in_words
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt, Switch

if TYPE_CHECKING:
    from handrail.core.merge.forge.issues import FromIssue

DOLLARS = (5, 20, 100, 300)
STOPS = {"none": (), "spec": ("spec",), "contract": ("contract",), "both": ("spec", "contract")}
COUNTING_SECONDS = 0.5


async def counted_prompt(
    screen: Opener, talk: Card | None = None, text: str = "", issue: "FromIssue | None" = None
) -> Prompt:
    """The prompt for a new card, once git has counted the uncommitted changes."""
    changed = await _changes(find_repository(screen.session.workspace.root))
    return new_card_prompt(screen, talk, text, changed, issue)


def new_card_prompt(
    screen: Opener,
    talk: Card | None = None,
    text: str = "",
    changed: str = "",
    issue: "FromIssue | None" = None,
) -> Prompt:
    """With `talk`, the card is made of that conversation; with `issue`, of that."""
    session, selected = screen.session, screen.card
    root, always = session.workspace.root, session.settings.project.checks
    carried, named = carried_over(session.journal, talk) if talk else [], list[Attachment]()
    existing = is_repository(root)
    found = discover(Project.at_a_glance(root)).tests if existing else []
    offered = found if not always or set(found) <= set(always) else []

    kinds = {
        "task": "one worker makes the change",
        "build": "plan, contract, build and judge, in rounds",
    }
    kind = Switch("Kind", kinds, "task" if existing else "build")
    ways = {"on": "; ".join(offered), "off": "nothing proves the result"}
    tests = Switch("Tests", ways, "on", lambda: bool(offered and not always))
    reviews = {"on": "a second agent reads the diff", "off": ""}
    review = Switch("Review", reviews, "on" if existing else "off", lambda: kind.value == "task")
    starts = {"now": "", "later": "it waits in the backlog"}
    if selected and selected.status not in ENDED:
        starts["after"] = headline(selected.title, 34)
    start = Switch("Start", starts, "now")
    budget = for_card(replace(session.settings, unattended=True), "task").budget
    alone = {"off": "it asks when it must", "on": "it decides alone, and reports"}
    unattended = Switch("Unattended", alone, "on" if session.settings.unattended else "off")
    sums = {"usual": in_words(budget, briefly=True)} | {f"${each}": "" for each in DOLLARS}

    def is_attended(which: str) -> Callable[[], bool]:
        return lambda: kind.value == which and unattended.value == "off"

    plans = {"off": "", "on": "you approve a plan before it writes"}
    plan = Switch("Plan", plans, "off", is_attended("task"))
    stopping = tuple(sorted(set(session.settings.build.stop_after), reverse=True))
    stops = {name: "for your approval" * bool(each) for name, each in STOPS.items()}
    first = next(name for name, each in STOPS.items() if each == stopping)
    stop = Switch("Stop after", stops, first, is_attended("build"))
    origins = {"commit": f"without {changed}", "changes": f"with {changed}"}
    origin = Switch("From", origins, "commit", lambda: bool(changed))
    limit = Switch("Budget", sums, "usual", lambda: unattended.value == "on")

    usual = outside_agent(session.settings, "worker") or OWN
    ready = [each.name for each in readiness(session.settings) if each.ready]
    agents = dict.fromkeys([usual, *[OWN] * bool(session.settings.model), *ready], "")
    agent = Switch("Agent", agents, usual, lambda: len(agents) > 1)

    async def create(body: str) -> None:
        params: Json = {"checks": []}
        if offered and tests.value == "on":
            params["tests"] = True
        if kind.value == "task":
            params["review"] = review.value == "on"
        if plan.applies() and plan.value == "on":
            params["plan"] = True
        after = [selected.id] if selected and start.value == "after" else []
        flags: Json = {"unattended": unattended.value == "on"}
        if stop.applies():
            flags["build"] = {"stop_after": [*STOPS[stop.value]]}
        if limit.applies() and limit.value != "usual":
            others = {unit: each for unit, each in vars(budget).items() if each}
            flags["budget"] = others | {"dollars": int(limit.value[1:])}
        if agent.value != usual:
            flags |= agent_flags([agent.value])
        title = talk.title if talk and not body.strip() else ""
        if issue:
            body, title, params["issue"] = issue.prompt(body), issue.title, issue.reference
        card = await session.create(
            kind.value,
            body.strip() or (AS_DISCUSSED if talk else ""),
            title=title,
            files=[*carried, *named],
            dirty=origin.value == "changes",
            flags=flags,
            params=params,
            after=after,
            queue=start.value == "later",
        )
        screen.select(card.id)

    def take(files: list[Attachment]) -> None:
        named[:] = files

    asks = "What should be done? @ attaches a file." if existing else "What should be built?"
    source, what = talk or issue, "conversation" if talk else "issue and its comments"
    return Prompt(
        f"New card from “{headline(source.title, 45)}”" if source else "New card",
        create,
        text,
        hint=f"It must pass: {', '.join(always)}" if always else "",
        placeholder=f"It gets the {what}. Add to that, or press enter." if source else asks,
        switches=[kind, agent, tests, review, unattended, limit, plan, stop, origin, start],
        files=take,
        journal=session.journal,
        working="Checking the endpoint…",
    )


async def _changes(repository: Repository | None) -> str:
    """The uncommitted ones in words, or nothing. The form does not wait long to count them."""
    if repository is None:
        return ""
    try:
        async with asyncio.timeout(COUNTING_SECONDS):
            paths = await uncommitted(repository.git)
    except (TimeoutError, GitError):
        return "what you have not committed"
    return f"your {count(len(paths), 'uncommitted change')}" if paths else ""


def init_form(screen: Opener) -> Form:
    from handrail.core.jobs.init import TITLE, params_of, proposal
    from handrail.core.proof.environments.recipe import written_out

    session = screen.session
    found = proposal(session.workspace, session.settings)
    fields = [Field("install", "Install", found.install)]
    fields += [Field(f"test {n}", "Test", text) for n, text in enumerate(found.tests or [""])]

    async def create(values: dict[str, str]) -> None:
        install, *tests = values.values()
        recipe = Recipe(install, "\n".join(tests))
        params = params_of(recipe)
        card = await session.create("init", written_out(recipe), params=params, title=TITLE)
        screen.select(card.id)

    hint = "They are tried on your last commit and, if they can run, saved in handrail.toml."
    return Form("Install and test", fields, create, hint=hint)
