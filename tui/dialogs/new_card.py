"""The dialogs that make a card."""

from dataclasses import replace

from handrail.core.base.record import Json
from handrail.core.base.text import headline
from handrail.core.git.repository import is_repository
from handrail.core.journal.records import ENDED
from handrail.core.outside.access import readiness
from handrail.core.proof.ecosystems.catalog import discover
from handrail.core.proof.ecosystems.ecosystem import Recipe
from handrail.core.proof.ecosystems.project import Project
from handrail.core.settings.agents import OWN, agent_flags, outside_agent
from handrail.core.settings.unattended import for_card, in_words
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt, Switch

DOLLARS = (5, 20, 100, 300)


def new_card_prompt(screen: Opener) -> Prompt:
    session, selected = screen.session, screen.card
    root, always = session.workspace.root, session.settings.project.checks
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
        after = [selected.id] if selected and start.value == "after" else []
        flags: Json = {"unattended": unattended.value == "on"}
        if limit.applies() and limit.value != "usual":
            others = {unit: each for unit, each in vars(budget).items() if each}
            flags["budget"] = others | {"dollars": int(limit.value[1:])}
        if agent.value != usual:
            flags |= agent_flags([agent.value])
        card = await session.create(
            kind.value,
            body,
            flags=flags,
            params=params,
            after=after,
            queue=start.value == "later",
        )
        screen.select(card.id)

    return Prompt(
        "New card",
        create,
        hint=f"It must pass: {', '.join(always)}" if always else "",
        placeholder="What should be done? @ names a file." if existing else "What should be built?",
        switches=[kind, agent, tests, review, unattended, limit, start],
        journal=session.journal,
        working="Checking the endpoint…",
    )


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
