"""A card's pull request: its text before it is opened, and what is done with it afterwards."""

from functools import partial

from handrail.core.base.errors import Refused
from handrail.core.base.text import headline, plain
from handrail.core.board import doubts, pull_requests
from handrail.core.board.pull_requests import WORDING, Wording, card_of_issue, pull_request_of
from handrail.core.journal.overview import last_command
from handrail.core.journal.records import Card
from handrail.core.merge.forge.issues import open_issues, read_issue
from handrail.core.reports.pull_request import as_text, reword, wording_of
from handrail.tui.dialogs.dialog import Choice, Finder, Option
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.new_card import counted_prompt
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt
from handrail.tui.dialogs.review import can_hand_over, request
from handrail.tui.runtime.threads import in_thread
from handrail.tui.terminal import outside


async def open_menu(screen: Opener, card: Card) -> None:
    journal = screen.journal
    card, known = journal.card(card.id), pull_request_of(journal, card.id)
    if waiting := doubts.open_doubts(journal, card.id):
        raise Refused(f"It has {doubts.listed(waiting)}. Answer that first.")
    wording, ask = await wording_of(journal, card), partial(request, screen, card)

    def publish(*, draft: bool = False, branch: str = "", **options: object) -> None:
        how = {"draft": draft, "branch": branch, "reworded": bool(journal.state(card.id, WORDING))}
        ask("pr", request={**wording, **how}, **options)

    def elsewhere() -> object:
        fields = [
            Field(
                "into", "Into", hint="the remote's branch; empty for the one that it started from"
            ),
            Field("branch", "Push as", hint="empty for the card's own name"),
        ]
        form = Form("Open a pull request", fields, lambda values: publish(draft=False, **values))
        return screen.app.push_screen(form)

    edit = Option("Edit the title and body", partial(_edit, screen, card, wording), "e")
    if known and known.state == "open":
        text = "\n".join([known.url, pull_requests.in_words(known, card), known.problem]).strip()
        options = [
            Option("Update it", publish, "p", "proves the card again, and pushes"),
            Option("Hand what is new to the agent", partial(ask, "pr_address"), "v"),
            Option("Merge it", partial(ask, "pr_merge"), "m", "on the forge"),
            Option("Squash it", partial(ask, "pr_merge", squash=True), "s", "on the forge"),
            Option("Look at it now", partial(ask, "pr_status"), "l"),
            Option(
                "Copy its URL", partial(outside.copy, screen.app, known.url, journal.workspace), "y"
            ),
            edit,
        ]
    else:
        text = as_text(wording)
        options = [
            Option("Open it", publish, "p", "proves it on the remote's branch, and pushes"),
            Option("Open a draft", partial(publish, draft=True), "d"),
            edit,
            Option("With other branches", elsewhere, "b"),
        ]
    tried = last_command(journal, card.id, "pr")
    if tried and tried.error and tried.at >= card.moved_at:
        text = f"The last try failed. {tried.error}\n\n{text}"
        if can_hand_over(tried):
            before = {name: tried.args["request"][name] for name in ("draft", "branch")}
            resolve = partial(publish, resolve=True, into=tried.args.get("into", ""), **before)
            options.insert(0, Option("Hand that to the agent", resolve, "c"))
    await screen.app.push_screen(
        Choice(f"Pull request: “{headline(card.title, 45)}”", options, text)
    )


async def _edit(screen: Opener, card: Card, shown: Wording) -> None:
    def save(text: str) -> None:
        if text != as_text(shown):
            screen.journal.transact(reword, card.id, shown, text)

    hint = "The first line is the title. Send it empty to get handrail's back."
    editing = Prompt("Title and body", save, as_text(shown), hint, at_start=True)
    await screen.app.push_screen(editing, lambda _: open_menu(screen, card))


async def pick_issue(screen: Opener) -> None:
    root, settings = screen.session.workspace.root, screen.session.settings

    async def take(number: int, url: str) -> None:
        if card := card_of_issue(screen.journal, url):
            return screen.select(card.id)
        issue = await in_thread(partial(read_issue, root, settings, str(number)))
        await screen.app.push_screen(await counted_prompt(screen, issue=issue))
        return None

    options = [
        Option(
            f"#{each.number} {headline(plain(each.title), 52)}",
            partial(take, each.number, each.url),
            detail="has a card" if card_of_issue(screen.journal, each.url) else each.opening.author,
        )
        for each in await in_thread(partial(open_issues, root, settings))
    ]
    if not options:
        raise Refused("The repository has no open issue.")
    await screen.app.push_screen(Finder("Make a card of an issue", options))
