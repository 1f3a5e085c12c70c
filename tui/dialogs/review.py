"""What is done with a card's work: merge it, go into its tree, or try its app."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline
from handrail.core.board import arranging, commit_messages, doubts
from handrail.core.git.dirty import dirty_starts
from handrail.core.journal.overview import last_command
from handrail.core.journal.records import Card, Command, Outcome, Status
from handrail.core.journal.state import IGNORED, TARGET
from handrail.core.journal.transaction import Transaction
from handrail.tui.dialogs.dialog import Choice, Option, confirm, showing_errors
from handrail.tui.dialogs.form import Field, Form
from handrail.tui.dialogs.opener import Opener
from handrail.tui.dialogs.prompt import Prompt
from handrail.tui.render import words
from handrail.tui.render.line import Line, line, paragraphs
from handrail.tui.render.theme import ACCENT, FAINT, MUTED
from handrail.tui.widgets.header import Banner

ATTACH_POLL_SECONDS = 0.1
LAST_OUTPUT = 400  # characters
MESSAGE_LINES = 6

_BAR = ("│ ", FAINT)


def merge_menu(screen: Opener, card: Card) -> Choice:
    journal, ask = screen.journal, partial(request, screen, card)
    accept = partial(screen.command, arranging.move, card, Status.DONE)
    title = f"“{headline(card.title, 50)}”"
    if journal.state(card.id, TARGET) is None:
        return Choice(
            title,
            [Option("Accept it", accept, "d", "it goes to Done")],
            "It has no branch to merge.",
        )
    discard = confirm(
        "Discard the work",
        f"This deletes the unmerged branch {card.branch} and its tree, for good.",
        "Delete them",
        partial(ask, "discard"),
    )
    dirty = bool(dirty_starts(journal, card))
    edit = partial(_edit_message, screen, card)
    options = [
        Option(
            "Merge", partial(ask, "merge"), "m", "as one commit" if dirty else "keeps its commits"
        ),
        Option("Squash", partial(ask, "merge", squash=True), "s", "as one commit"),
        Option("Edit the message", edit, "e"),
        Option("Pull request", screen.action_pull_request, "p", "shows it first"),
        Option("Accept without merging", accept, "d", "the branch stays"),
        Option("Discard", partial(screen.app.push_screen, discard), "x", "asks first"),
    ]
    target = journal.state(card.id, TARGET) or "your checkout"
    text = f"Into {target}, once its checks and your commit hooks hold on the merged result."
    if dirty:
        text += " Your changes that it started from go in with it, if they are still uncommitted."
    if unanswered := doubts.open_doubts(journal, card.id):

        def accept_and_merge() -> None:
            screen.command(doubts.accept, card)
            ask("merge")

        listed = "\n".join(f"? {each.title}" for each in unanswered)
        text = f"It does not merge until you have answered:\n{listed}"
        options[:4] = [
            Option("Read the evidence", screen.action_doubts, "e"),
            Option("Accept the doubts, and merge", accept_and_merge, "a"),
            Option("Edit the message", edit, "w"),
        ]
    elif card.outcome is not Outcome.PASSED:
        text = f"Nothing proves this work: it is {words.verdict(card).text}.\n{text}"
    if ignored := journal.state(card.id, IGNORED):
        text += f"\nGit ignores these, so they are kept aside and not merged: {', '.join(ignored)}"
    tried = last_command(journal, card.id, "merge")
    if tried and tried.error and tried.at >= card.moved_at:
        text += f"\n\nThe last try failed. {tried.error}"
        if can_hand_over(tried):
            squash, into = tried.args.get("squash", False), tried.args.get("into", "")
            resolve = partial(ask, "merge", resolve=True, squash=squash, into=into)
            options.insert(0, Option("Hand the conflict to the agent", resolve, "c"))
    message = commit_messages.message_for(journal, card)

    def body(width: int) -> list[Line]:
        quoted = paragraphs(message, width, None, _BAR, _BAR)
        if len(quoted) > MESSAGE_LINES:
            quoted[MESSAGE_LINES - 1 :] = [line(_BAR, ("…", MUTED))]
        return [*paragraphs(text, width), [], *quoted]

    return Choice(f"Merge {title}", options, body)


async def _edit_message(screen: Opener, card: Card) -> None:
    shown = commit_messages.message_for(screen.journal, card)

    def save(text: str) -> None:
        if text != shown:
            screen.command(commit_messages.edit, card, text)

    hint = "It is kept for the merge. Send it empty to get the agent's back."
    await screen.app.push_screen(
        Prompt("Commit message", save, shown, hint, at_start=True),
        lambda _: screen.app.push_screen(merge_menu(screen, screen.journal.card(card.id))),
    )


def can_hand_over(command: Command) -> bool:
    """Whether a merge failed on something that the agent can put right."""
    return bool(command.result.get("resolvable"))


def in_tree(screen: Opener, card: Card, then: Callable[[Path], object]) -> None:
    """Call `then` with the card's tree, which the engine first brings back if it is gone."""

    async def attach() -> None:
        while (command := screen.journal.command(asked)).done_at is None:
            await asyncio.sleep(ATTACH_POLL_SECONDS)
        if not command.error and (tree := screen.journal.card(card.id).workdir):
            screen.app.call_later(showing_errors, screen.app, partial(then, tree))

    if card.workdir and card.workdir.is_dir():
        then(card.workdir)
    else:
        asked = request(screen, card, "attach")
        # Exclusive, so that an impatient second key opens no second shell.
        screen.app.run_worker(showing_errors(screen.app, attach), group="attach", exclusive=True)


def toggle_preview(screen: Opener, card: Card) -> None:
    if screen.header.banners("preview"):
        screen.app.workers.cancel_group(screen.app, "preview")
        screen.header.announce("preview", None)
    else:
        in_tree(screen, card, lambda _: screen.app.push_screen(_preview_form(screen, card.id)))


def _preview_form(screen: Opener, name: str) -> Form:
    from handrail.core.sandbox.preview import Preview, guess_command, preview

    session, card = screen.session, screen.journal.card(name)

    async def serve(command: str, started: "asyncio.Future[None]") -> None:
        try:
            async with preview(session.workspace, session.settings, card, command) as served:
                if not started.done():  # Or the person gave up waiting.
                    started.set_result(None)
                    show(served)
                    await served.server.ended()
                    last = served.server.output[-LAST_OUTPUT:]
                    raise HandrailError(f"The preview's server has stopped. It last said:\n{last}")
        except HandrailError as error:
            if not started.done():
                started.set_exception(error)
            elif not started.cancelled():
                screen.header.announce("preview", None)
                screen.app.notify(str(error), severity="error")

    def show(served: Preview) -> None:
        said = f"Preview at {served.url}\nOver SSH, first run: {served.ssh}"
        screen.header.announce("preview", Banner(said, ACCENT, "preview", "stops it"))

    async def start(values: dict[str, str]) -> None:
        started = asyncio.get_running_loop().create_future()
        screen.app.run_worker(serve(values["command"], started), group="preview", exclusive=True)
        await started

    guessed = guess_command(screen.journal, card, session.settings)
    return Form(
        f"Preview “{headline(card.title, 50)}”",
        [
            Field(
                "command", "Command", guessed, hint="that starts its server; empty serves the files"
            )
        ],
        start,
        hint="It runs in the sandbox, and is reached on a port of this machine's loopback.",
        working="Starting…",
    )


def request(screen: Opener, card: Card, kind: str, **args: object) -> int:
    return screen.journal.transact(Transaction.request, kind, card.id, screen.session.actor, **args)
