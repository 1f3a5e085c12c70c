"""The commands that read the board: `cards`, `show` and `log`."""

import time
from argparse import ArgumentParser

from handrail.core.base.text import count, headline
from handrail.core.journal.records import ENDED, Card, Status
from handrail.tui.cli.arguments import add_card
from handrail.tui.cli.card_status import print_account
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import table
from handrail.tui.cli.printer import Printer
from handrail.tui.cli.shapes import cards_json, event_json
from handrail.tui.render import words

FOLLOW_SECONDS = 0.1


def declare_cards(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("text", nargs="*", metavar="WORD", help="only cards whose id or prompt has these words")
    kinds = ["ask", "build", "task", "hand", "package", "init"]
    for name, known in {"status": [status.value for status in Status], "kind": kinds}.items():
        does = f"only cards of this {name}; repeatable"
        add(f"--{name}", action="append", default=[], type=str.lower, choices=known, help=does)
    add("--needs-you", action="store_true", help="only blocked and flagged cards")
    parser.set_defaults(run=cards)


def cards(call: Invocation) -> None:
    args = call.args

    def wanted(card: Card) -> bool:
        text = f"{card.id} {card.title} {card.body}".casefold()
        return (
            all(word.casefold() in text for word in args.text)
            and card.kind in (args.kind or [card.kind])
            and (not args.needs_you or card.needs_human or card.status is Status.BLOCKED)
        )

    found = [card for card in call.journal.cards(*map(Status, args.status)) if wanted(card)]
    filtered = args.text or args.status or args.kind or args.needs_you
    list_cards(call, found, filtered=bool(filtered))


def list_cards(call: Invocation, cards: list[Card], *, filtered: bool = False) -> None:
    if call.args.json:
        call.give(cards_json(call.journal, cards, call.settings))
    elif not cards:
        first = call.command("build", "what you want")
        call.say("No card matches." if filtered else f"No cards yet. Start one: {first}")
    else:
        shown = [card for card in cards if filtered or card.status is not Status.ARCHIVED]
        if shown:
            call.say(table([_row(card) for card in shown]))
        if hidden := len(cards) - len(shown):
            call.say(f"{count(hidden, 'archived card')}; --status archived lists them", "quiet")


def _row(card: Card) -> tuple[str, ...]:
    state = card.outcome or card.hold or card.progress.get("phase", "")
    age = words.ago(time.time() - card.moved_at)
    flag = "! " if card.needs_human else ""
    return card.id, card.kind, card.status, headline(state, 20), age, flag + card.title


def declare_show(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.set_defaults(run=show)


def show(call: Invocation) -> None:
    card = call.card(call.args.card)
    if call.args.json:
        call.give_card(card.id)
        return
    call.say(card.title, "strong")
    call.say(f"{card.kind}, {card.status}{', needs you' if card.needs_human else ''}", "quiet")
    if card.body != card.title:
        call.say(card.body)
    call.say()
    print_account(call, card)


def declare_log(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the card ends")
    parser.set_defaults(run=log)


def log(call: Invocation) -> None:
    journal, card = call.journal, call.card(call.args.card).id
    printer = Printer(journal, call.out, card, verbose=call.args.verbose)
    while call.args.follow and not call.out.gone and journal.card(card).status not in ENDED:
        printer.catch_up()
        time.sleep(FOLLOW_SECONDS)
    if call.args.json:
        call.give([event_json(event) for event in journal.events(card)])
    else:
        printer.catch_up()
        printer.end_line()
