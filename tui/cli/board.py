"""The commands that arrange the board, and that review and merge a card's work."""

import time
from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import asdict

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline, storable, visible
from handrail.core.board import arranging, commands
from handrail.core.diagnostics.diagnose import diagnose, diagnose_board, urgency
from handrail.core.diagnostics.diagnostic import Action
from handrail.core.journal.records import Card, Status
from handrail.tui.cli.arguments import add_card, add_landing, add_message
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import stdout, table
from handrail.tui.cli.running import request
from handrail.tui.cli.steering import hint_at_run, land, warn_of_base

_TONES = {"+": "good", "-": "bad", "@": "accent", "d": "strong"}


def declare_edit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_card(parser)
    add("--title", metavar="TEXT", help="its name on the board")
    add("--prompt", metavar="TEXT", help="what it is to do; a running agent is told")
    add("--check", action="append", metavar="CMD", help="its checks, in place of those it has")
    add("--no-checks", dest="check", action="store_const", const=[], help="drop its checks")
    add("--sealed", action="append", metavar="CMD", help="the same for its sealed checks")
    add("--no-sealed", dest="sealed", action="store_const", const=[], help="drop those")
    add("--review", action=BooleanOptionalAction, help="have a task's diff reviewed, or not")
    add("--base", metavar="REF", help="what it starts from, if it has not started")
    parser.set_defaults(run=edit)


def edit(call: Invocation) -> None:
    args = call.args
    changes = {"title": args.title, "body": args.prompt, "checks": args.check}
    changes |= {"review": args.review, "base": args.base, "sealed": args.sealed}
    if all(value is None for value in changes.values()):
        raise HandrailError("say what to change, such as --title or --prompt.")
    _tell(call, call.journal.transact(arranging.edit, call.actor, _card(call), **changes), "edited")
    warn_of_base(call, args.base)


def declare_move(parser: ArgumentParser) -> None:
    add_card(parser)
    places = [status.value for status in Status if status is not Status.RUNNING]
    parser.add_argument("status", type=str.lower, choices=places, help="where it goes")
    add_message(parser, "why; it shows on the card")
    parser.set_defaults(run=move)


def move(call: Invocation) -> None:
    status, note = Status(call.args.status), headline(call.args.message, 400)
    _tell(call, call.journal.transact(arranging.move, call.actor, _card(call), status, note))


def declare_archive(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.set_defaults(run=move, status=Status.ARCHIVED, message="")


def declare_undo(parser: ArgumentParser) -> None:
    parser.add_argument("card", nargs="?", metavar="ID", help="default: the card moved last")
    parser.set_defaults(run=undo)


def undo(call: Invocation) -> None:
    _tell(call, call.journal.transact(arranging.undo, call.actor, call.args.card and _card(call)))


def declare_prioritise(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument(
        "priority", type=int, metavar="N", help="higher runs first; cards start at 0"
    )
    parser.set_defaults(run=prioritise)


def prioritise(call: Invocation) -> None:
    card = call.journal.transact(arranging.prioritise, call.actor, _card(call), call.args.priority)
    _tell(call, card, f"priority {card.priority}")


def declare_reassign(parser: ArgumentParser) -> None:
    add_card(parser)
    to = parser.add_mutually_exclusive_group(required=True)
    to.add_argument("--model", default="", metavar="NAME", help="the model of all its roles")
    does = "an outside agent as worker or builder, or as ROLE=NAME in that role"
    to.add_argument("--agent", default="", metavar="NAME", help=does)
    to.add_argument("--hand", default="", metavar="NAME", help="the Hand that is to work it")
    parser.set_defaults(run=reassign)


def reassign(call: Invocation) -> None:
    from handrail.hands.catalog import Catalog

    model, agent = call.args.model, call.args.agent
    if agent:
        from handrail.core.outside.access import check_choice

        check_choice(call.settings, agent)
    hand = call.args.hand and Catalog(call.workspace).find(call.args.hand).name
    card = call.journal.transact(
        arranging.reassign, call.actor, _card(call), model=model, hand=hand, agent=agent
    )
    _tell(call, card, f"reassigned to {model or agent or hand}")


def declare_reclaim(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.set_defaults(run=reclaim)


def reclaim(call: Invocation) -> None:
    _tell(call, call.journal.transact(commands.reclaim, call.actor, _card(call)))


def declare_link(parser: ArgumentParser) -> None:
    _declare_pair(parser)
    parser.set_defaults(run=link, change=arranging.link)


def declare_unlink(parser: ArgumentParser) -> None:
    _declare_pair(parser)
    parser.set_defaults(run=link, change=arranging.unlink)


def link(call: Invocation) -> None:
    parent = call.card(call.args.after).id
    _tell(call, call.journal.transact(call.args.change, call.actor, _card(call), parent))


def declare_diff(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument("--stat", action="store_true", help="list the files only")
    parser.set_defaults(run=diff)


def diff(call: Invocation) -> None:
    import asyncio

    from handrail.core.git.card_diff import card_diff

    card = call.card(call.args.card)
    found = asyncio.run(card_diff(call.journal, card))
    if call.args.json:
        files = [
            asdict(each) | {"path": storable(each.path), "was": storable(each.was)}
            for each in found.changes
        ]
        base = found.base or card.base or None
        stdout.json({"card": card.id, "base": base, "files": files, "diff": found.text}, exact=True)
    elif not found.changes:
        call.warn(f"{card.id} has changed no file.")
    elif call.args.stat:
        call.say(table([(c.status, f"+{c.added}", f"-{c.removed}", c.path) for c in found.changes]))
    else:
        for row in found.text.split("\n")[:-1]:
            stdout.line(visible(row), _TONES.get(row[:1], "plain"), exact=True)


def declare_merge(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_card(parser)
    add("--squash", action="store_true", help="merge it as one ordinary commit")
    add("--into", default="", metavar="BRANCH", help="default: the branch that it started from")
    add_message(parser, "the commit message")
    add_landing(parser)
    parser.set_defaults(run=merge)


def merge(call: Invocation) -> int:
    card, args = _card(call), call.args
    names = ("squash", "into", "message", "resolve", "hooks", *["accept"] * args.accept)
    options = {name: getattr(args, name) for name in names}
    return land(call, "merge", card, **options)


def declare_discard(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument("--force", action="store_true", help="also if its work is not merged")
    parser.set_defaults(run=discard)


def discard(call: Invocation) -> None:
    import asyncio

    from handrail.core.merge.trees import has_unmerged_work

    card = call.card(call.args.card)
    if not call.args.force and asyncio.run(has_unmerged_work(call.journal, card)):
        look = call.command("diff", card.id)
        raise HandrailError(f"{card.id} has unmerged work (`{look}`). Add --force to delete it.")
    call.give_card(card.id, request(call, "discard", card.id)["text"])


def declare_prune(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--days",
        type=float,
        default=30,
        metavar="N",
        help="done or archived this long (default: 30)",
    )
    add("--dry-run", action="store_true", help="count them, and remove nothing")
    add("--force", action="store_true", help="also those whose work is not merged")
    parser.set_defaults(run=prune)


def prune(call: Invocation) -> None:
    args = call.args
    if not 0 <= args.days < 1e6:
        raise HandrailError("--days takes a number of days, from 0 up.")
    result = request(call, "prune", None, days=args.days, dry_run=args.dry_run, force=args.force)
    call.give({"pruned": result["pruned"], "kept": result["kept"]}, result["text"])


def declare_diagnostics(parser: ArgumentParser) -> None:
    parser.add_argument("card", nargs="?", metavar="ID", help="default: every card")
    parser.set_defaults(run=diagnostics)


def diagnostics(call: Invocation) -> None:
    journal, now = call.journal, time.time()
    if call.args.card:
        card = call.card(call.args.card)
        by_card = {card.id: diagnose(journal, card, call.settings, now)}
    else:
        by_card = diagnose_board(journal, call.settings, now)
    found = [(card, each) for card, listed in by_card.items() for each in listed]
    found.sort(key=lambda pair: urgency(pair[1]))
    if call.args.json or not found:
        call.give([{"card": card} | asdict(each) for card, each in found], "Nothing is wrong.")
        return
    for name, each in found:
        tone = "warn" if each.severity == "warning" else "bad"
        call.say(f"{each.severity}  {name}  {each.kind}: {each.title}", tone)
        call.say(f"  {headline(each.detail, 400)}")
        rows = [(f"  {a.label}", typed) for a in each.actions if (typed := _typed(call, name, a))]
        call.say(f"{table(rows)}\n", "quiet")


def _typed(call: Invocation, card: str, action: Action) -> str:
    """The command that does what the action's key does."""
    payload = action.payload
    if action.kind == "open_docs":
        return ""
    words = {
        "cli_hint": payload.get("command", "").split()[1:],
        "reclaim": ["reclaim", card],
        "reassign": ["reassign", card, "--model", "NAME"],
        "comment": ["retry", card, "-m", "TEXT"] if payload else ["comment", card, "TEXT"],
        "unblock": ["resume", card],
    }
    if parents := payload.get("parents"):
        return "; ".join(call.command("unlink", card, "--after", parent) for parent in parents)
    return call.command(*words[action.kind])


def _declare_pair(parser: ArgumentParser) -> None:
    add_card(parser)
    parser.add_argument("--after", required=True, metavar="ID", help="the card that it waits for")


def _card(call: Invocation) -> str:
    return call.card(call.args.card).id


def _tell(call: Invocation, card: Card, done: str = "") -> None:
    state = f"{card.status}: {headline(card.note)}" if card.note else card.status
    call.give_card(card.id, f"{card.id}  {done or state}")
    hint_at_run(call, card)
