"""The dialog that makes a card."""

from handrail.core.git.repository import is_repository
from handrail.core.jobs.setup import guess_test_command
from handrail.core.journal.records import ENDED, Json
from handrail.core.text import headline
from handrail.tui.screens.layout import Layout
from handrail.tui.screens.prompt import Prompt, Switch


def new_card_prompt(screen: Layout) -> Prompt:
    session, selected = screen.session, screen.card
    root, standing = session.workspace.root, session.settings.project.checks
    existing = is_repository(root)
    guessed = guess_test_command(root) if existing and not standing else ""

    kinds = {
        "task": "one worker makes the change",
        "build": "plan, contract, build and judge, in rounds",
    }
    kind = Switch("Kind", kinds, "task" if existing else "build")
    tests = Switch(
        "Tests", {"on": guessed, "off": "nothing proves the result"}, "on", lambda: bool(guessed)
    )
    reviews = {"on": "a second agent reads the diff", "off": ""}
    review = Switch("Review", reviews, "on" if existing else "off", lambda: kind.value == "task")
    starts = {"now": "", "later": "it waits in the backlog"}
    if selected and selected.status not in ENDED:
        starts["after"] = headline(selected.title, 34)
    start = Switch("Start", starts, "now")

    async def create(body: str) -> None:
        params: Json = {"checks": [guessed] if guessed and tests.value == "on" else []}
        if kind.value == "task":
            params["review"] = review.value == "on"
        after = [selected.id] if selected and start.value == "after" else []
        card = await session.create(
            kind.value, body, params=params, after=after, queue=start.value == "later"
        )
        screen.select(card.id)

    return Prompt(
        "New card",
        create,
        hint=f"It must pass: {', '.join(standing)}" if standing else "",
        placeholder="What should be done? @ names a file." if existing else "What should be built?",
        switches=[kind, tests, review, start],
        journal=session.journal,
        working="Checking the endpoint…",
    )
