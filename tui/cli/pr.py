"""`handrail pr`: a card's way into a pull request, and on to its end."""

import asyncio
import subprocess
from argparse import ArgumentParser

from handrail.core.base.errors import Refused
from handrail.core.base.text import read_text, write_text
from handrail.core.board import doubts
from handrail.core.board.pull_requests import WORDING, Wording, pull_request_of
from handrail.core.journal.records import ENDED, Card
from handrail.core.reports.pull_request import as_text, reword, wording_of
from handrail.tui.cli.arguments import add_card, add_landing, add_message
from handrail.tui.cli.exits import Exit, NotDone
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.running import follow_card, request
from handrail.tui.cli.steering import hint_at_review, land
from handrail.tui.runtime.editor import editor_command


def declare_pr(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_card(parser)
    add("--draft", action="store_true", help="open it as a draft")
    add("--title", metavar="TEXT", help="in place of the subject of its commit message")
    add("--body-file", metavar="FILE", help="in place of the body that handrail writes")
    add("-y", "--yes", action="store_true", help="on a terminal, do not show it and ask first")
    add("--into", default="", metavar="BRANCH", help="default: the branch that it started from")
    add("--branch", default="", metavar="NAME", help="push under this name, not the card's")
    add_landing(parser)
    add_message(parser, "why you accept them")
    instead = parser.add_argument_group("instead").add_mutually_exclusive_group().add_argument
    for flag, does in {
        "dry-run": "print the title and body, and contact nobody",
        "status": "ask the forge how its pull request stands",
        "address": "hand new review comments and failed CI to its agent",
        "merge": "merge its pull request, if that is still the proven commit",
        "squash": "the same, as one commit",
    }.items():
        instead(f"--{flag}", dest="instead", action="store_const", const=flag, help=does)
    parser.set_defaults(run=pr)


def pr(call: Invocation) -> int:
    card, instead = call.card(call.args.card), call.args.instead
    if instead == "address":
        return _address(call, card)
    if instead in ("status", "merge", "squash"):
        kind = "pr_status" if instead == "status" else "pr_merge"
        call.give_card(card.id, request(call, kind, card.id, squash=instead == "squash")["text"])
        return Exit.PASSED
    if card.status not in ENDED:
        raise Refused(f"{card.id} has not ended. Wait for it, or cancel it first.")
    if call.args.accept and not instead and doubts.open_doubts(call.journal, card.id):
        call.journal.transact(doubts.accept, call.actor, card.id, call.args.message)
    wording = _as_given(call, card.id)
    if instead:
        call.give({"title": wording["title"], "body": wording["body"]}, as_text(wording))
        return Exit.PASSED
    known = pull_request_of(call.journal, card.id)
    if call.on_screen and not call.args.yes and not (known and known.state == "open"):
        wording = _as_agreed(call, card.id, wording)
    return _publish(call, card.id, wording)


def _publish(call: Invocation, card: str, wording: Wording) -> int:
    args, reworded = call.args, bool(call.journal.state(card, WORDING))
    asked = {**wording, "draft": args.draft, "branch": args.branch, "reworded": reworded}
    options = {"into": args.into, "resolve": args.resolve, "hooks": args.hooks}
    return land(call, "pr", card, request=asked, **options)


def _address(call: Invocation, card: Card) -> int:
    text, position = request(call, "pr_address", card.id)["text"], call.journal.position()
    if call.args.wait:
        call.say(text)
        call.args.headless = True
        return follow_card(call, card.id, position)
    call.give_card(card.id, text)
    hint_at_review(call, "pr", card.id)
    return Exit.PASSED


def _wording(call: Invocation, card: str) -> Wording:
    return asyncio.run(wording_of(call.journal, call.journal.card(card)))


def _as_given(call: Invocation, card: str) -> Wording:
    wording, args = _wording(call, card), call.args
    if not (args.title or args.body_file):
        return wording
    body = read_text(call.path(args.body_file)) if args.body_file else wording["body"]
    given = wording | {
        "title": " ".join((args.title or "").split()) or wording["title"],
        "body": body,
    }
    if not args.instead:
        call.journal.transact(reword, card, wording, as_text(given))
    return given


def _as_agreed(call: Invocation, card: str, wording: Wording) -> Wording:
    while True:
        call.say(f"{as_text(wording)}\n")
        try:
            answer = input("Push it and open this? [y]es, [e]dit, [n]o: ").strip().lower()[:1]
        except EOFError:
            answer = "n"
        if answer == "y":
            return wording
        if answer == "n":
            raise NotDone("nothing was pushed. Any edit of yours is kept.")
        if answer == "e":
            path = call.workspace.files(card) / "pull-request.md"
            write_text(path, f"{as_text(wording)}\n")
            if subprocess.call(editor_command(path)) == 0:
                call.journal.transact(reword, card, wording, read_text(path))
                wording = _wording(call, card)
