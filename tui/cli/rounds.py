"""Commands on a card's rounds: report, rewind, fork and waive."""

from argparse import ArgumentParser, ArgumentTypeError

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import write_text
from handrail.core.board import evidence
from handrail.core.jobs.build import history
from handrail.core.jobs.build.milestones import round_of_milestone
from handrail.core.journal.records import ENDED
from handrail.tui.cli.arguments import add_card, add_message, typed_path
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.running import carry_out, follow_card


def declare_report(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument("--html", action="store_true", help="a self-contained page, not Markdown")
    does = "a file or a folder (default: beside the card's documents); - prints it"
    parser.add_argument("-o", "--output", metavar="FILE", help=does)
    parser.set_defaults(run=report)


def report(call: Invocation) -> None:
    import asyncio

    from handrail.core.reports.report import html_report, markdown_report, report_folder

    card, given = call.card(call.args.card), call.args.output
    as_page = call.args.html or (given or "").lower().endswith((".html", ".htm"))
    text = asyncio.run(markdown_report(call.journal, card))
    text = html_report(card.title, text) if as_page else text
    if given == "-":
        return call.give({"card": card.id, "report": text}, text.rstrip("\n"))
    path = typed_path(given).resolve() if given else report_folder(call.journal, card)
    if not given or path.is_dir():
        path /= f"report.{'html' if as_page else 'md'}"
    if path.exists() and not path.is_file():  # Writing would replace it.
        raise HandrailError(f"{path} is not a regular file. To print the report, use `-o -`.")
    write_text(path, text)
    return call.give({"card": card.id, "path": str(path)}, str(path))


def declare_rewind(parser: ArgumentParser) -> None:
    _declare_round(parser)
    parser.set_defaults(run=rewind)


def rewind(call: Invocation) -> None:
    card = call.card(call.args.card)
    number = _chosen_round(call, card.id)
    carry_out(call, call.journal.transact(history.request_rewind, call.actor, card.id, number))
    ended = call.journal.card(card.id).status in ENDED
    more = f" To build on it: {call.command('retry', card.id)}" if ended else ""
    call.give_card(
        card.id, f"{card.id} is back at round {number}. Later work is kept in git.{more}"
    )


def declare_fork(parser: ArgumentParser) -> None:
    _declare_round(parser)
    add_message(parser, "what to do from there")
    parser.set_defaults(run=fork)


def fork(call: Invocation) -> int:
    journal, args = call.session.journal, call.args
    source, position = call.card(args.card).id, journal.position()
    card = journal.transact(
        history.fork, call.actor, source, _chosen_round(call, source), args.message
    )
    return follow_card(call, card.id, position)


def declare_waive(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument(
        "check", metavar="CHECK", help="its name as `handrail show` lists it, or its id"
    )
    parser.set_defaults(run=waive)


def waive(call: Invocation) -> None:
    card = call.card(call.args.card).id
    call.journal.transact(evidence.waive, call.actor, card, call.args.check)
    call.give_card(card, f"Waived. It no longer counts in the rounds and the merge of {card}.")


def _declare_round(parser: ArgumentParser) -> None:
    add_card(parser)
    does = "its number, as `handrail show` lists it; or m2 for the one that passed milestone 2"
    parser.add_argument("round", type=_round_or_milestone, metavar="ROUND", help=does)


def _round_or_milestone(text: str) -> tuple[bool, int]:
    try:
        return text[:1] in "mM", int(text.lower().removeprefix("m"))
    except ValueError:
        raise ArgumentTypeError(
            f"{text!r} is no round. Give its number, or m2 for a milestone"
        ) from None


def _chosen_round(call: Invocation, card: str) -> int:
    is_milestone, number = call.args.round
    return round_of_milestone(call.journal, card, number) if is_milestone else int(number)
