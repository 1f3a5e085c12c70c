"""The commands that steer one card, from any shell and with or without a live engine."""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial

from handrail.core.base.text import headline
from handrail.core.board import commands, needs
from handrail.core.journal.events import Asked
from handrail.core.journal.lock import engine_pid
from handrail.core.journal.records import Card, Status
from handrail.core.journal.state import SETTINGS
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.load import card_settings, load_settings, overridden, reconnected
from handrail.tui.cli.arguments import (
    add_attach,
    add_card,
    add_message,
    add_model,
    add_unattended,
    role_flags,
    unattended_flags,
)
from handrail.tui.cli.attaching import with_files
from handrail.tui.cli.exits import Exit
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.running import follow_card, request
from handrail.tui.render import words


def declare_comment(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument(
        "text", nargs="+", metavar="TEXT", help="its agent gets it at the next step"
    )
    parser.add_argument("--interrupt", action="store_true", help="cut its present step short")
    add_attach(parser)
    parser.set_defaults(run=comment)


def comment(call: Invocation) -> int | None:
    text, interrupt = " ".join(call.args.text), call.args.interrupt
    say = partial(commands.say, text=text, interrupt=interrupt)
    return steer(call, with_files(call, call.card(call.args.card).id, text, say), "comment added")


def declare_pause(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.set_defaults(run=partial(steer, command=commands.pause))


def declare_cancel(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.set_defaults(run=partial(steer, command=commands.cancel))


def declare_resume(parser: ArgumentParser) -> None:
    _declare_going_on(parser)
    parser.set_defaults(run=partial(_go_on, command=commands.resume))


def declare_retry(parser: ArgumentParser) -> None:
    _declare_going_on(parser)
    add_message(parser, "what more you want")
    add_attach(parser)
    does = "begin a new conversation; the files and your messages stay"
    parser.add_argument("--fresh", action="store_true", help=does)
    parser.set_defaults(run=retry)


def retry(call: Invocation) -> int | None:
    card, text = call.card(call.args.card).id, call.args.message
    again = partial(commands.retry, text=text, fresh=call.args.fresh)
    return _go_on(call, with_files(call, card, text, again))


def _declare_going_on(parser: ArgumentParser) -> None:
    add_card(parser)
    does = "use the present endpoint and models, not those that the card kept"
    parser.add_argument("--reconnect", action="store_true", help=does)
    add_model(parser)
    add_unattended(parser)


def _go_on(call: Invocation, command: Callable[[Transaction, str, str], Card]) -> int | None:
    present = load_settings(call.workspace) if call.args.reconnect else None
    flags = call.flags | role_flags(call.args) | unattended_flags(call.args)

    def with_new_settings(tx: Transaction, actor: str, card: str) -> Card:
        kept = tx.card_settings(card)
        kept = reconnected(kept, present) if present else kept
        tx.set_state(card, SETTINGS, overridden(kept, flags))
        alone = tx.card_settings(card).get("unattended")
        to_ask = alone and (call.args.unattended or not needs.is_refused(tx, card))
        if command(tx, actor, card).status is not Status.RUNNING and to_ask:
            from handrail.core.proof.unattended import ask_for_needs

            ask_for_needs(tx, card, card_settings(tx.card_settings(card), call.settings))
        return tx.card(card)

    return steer(call, with_new_settings)


def steer(
    call: Invocation, command: Callable[[Transaction, str, str], Card], done: str = ""
) -> int | None:
    card, position = call.card(call.args.card).id, call.journal.position()
    found = call.journal.transact(command, call.actor, card)
    asks_anew = call.journal.events(card, kinds=[Asked], after=position)
    if call.args.wait and (found.status in (Status.READY, Status.RUNNING) or asks_anew):
        call.args.headless = True
        return follow_card(call, card, position)
    call.give_card(card, f"{card}  {done or words.verdict(found).text}")
    hint_at_run(call, found)
    return None


def land(call: Invocation, command: str, card: str, **options: object) -> Exit:
    """Carry out `merge` or `pr`, either of which may hand the card back to its agent."""
    result = request(call, command, card, **options)
    call.give_card(card, result["text"])
    if not result["merged"]:
        hint_at_review(call, command, card)
    return Exit.PASSED if result["merged"] else Exit.FAILED


def hint_at_review(call: Invocation, command: str, card: str) -> None:
    """What the agent makes of it is new work, which the person has not seen."""
    hint_at_run(call, call.journal.card(card))
    call.say(f"When it is in review again, read its diff and run {call.command(command, card)}")


def warn_of_base(call: Invocation, base: str | None) -> None:
    """For a card that starts later. The name may exist by then, so it is not refused."""
    if not base:
        return
    import asyncio

    from handrail.core.git.repository import find_repository

    found = find_repository(call.workspace.root)
    if not (found and asyncio.run(found.git.resolve(base))):
        call.warn(f'"{headline(base)}" is no branch, tag or commit yet. It must be, to start.')


def hint_at_run(call: Invocation, card: Card) -> None:
    if card.status in (Status.READY, Status.RUNNING) and engine_pid(call.workspace) is None:
        call.say(f"No handrail is running here. To carry on: {call.command('run')}", "quiet")
