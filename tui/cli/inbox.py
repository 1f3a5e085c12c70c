"""`handrail inbox`: what waits for the person in every workspace."""

from argparse import REMAINDER, ArgumentParser
from functools import partial

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json
from handrail.core.base.text import headline, plain
from handrail.core.base.workspace import Workspace, from_home
from handrail.core.reports.inbox import Board, Inbox, Item, spent_today
from handrail.tui.cli.arguments import add_action
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import table
from handrail.tui.cli.shapes import approval_json
from handrail.tui.render import words

_ANSWERS = ("approve", "reject", "accept", "show")
_WHICH = "an approval or a card that the inbox lists"


def declare_inbox(parser: ArgumentParser) -> None:
    parser.set_defaults(run=inbox)
    actions = parser.add_subparsers(metavar="ACTION")
    for name in _ANSWERS:
        does = f"run `handrail {name}` in the workspace that has this id"
        answering = add_action(actions, name, does, partial(_pass_on, name))
        answering.add_argument("id", metavar="ID", help=_WHICH)
        answering.add_argument("more", nargs=REMAINDER, metavar="FLAG", help="that command's own")
    going = add_action(actions, "go", "open the board that has this id", go)
    going.add_argument("id", metavar="ID", help=_WHICH)


def inbox(call: Invocation) -> None:
    boards = Inbox().boards()
    if call.on_screen and (waiting := [each.workspace for each in boards if each.items]):
        here = call.path(call.args.folder).resolve()
        _open(call, next((each for each in waiting if each.root == here), waiting[0]), None)
    elif call.args.json:
        call.give([*map(_board_json, boards)])
    else:
        _print(call, boards)


def go(call: Invocation) -> None:
    workspace, item = _find(call.args.id)
    if not call.on_screen:
        raise Refused(f"A board needs a terminal. This one is in {workspace.root}.")
    _open(call, workspace, item.card.id)


def _pass_on(name: str, call: Invocation) -> object:
    from handrail.tui.cli.main import parse

    workspace, item = _find(call.args.id)
    given = item.approval.id if item.approval and name in ("approve", "reject") else item.card.id
    flags = ["--json"] * call.args.json
    args = parse(["-C", str(workspace.root), *flags, name, given, *call.args.more])
    with Invocation(args) as there:
        return args.run(there)


def _find(name: str) -> tuple[Workspace, Item]:
    found = [
        (board.workspace, item)
        for board in Inbox().boards()
        for item in board.items
        if name.strip().lower() in (item.card.id, item.approval and item.approval.id)
    ]
    if not found:
        raise Refused(f'Nothing waits as "{headline(name, 40)}". `handrail inbox` lists what does.')
    return found[0]


def _open(call: Invocation, workspace: Workspace, card: str | None) -> None:
    from handrail.tui.cli.screen import open_board

    call.args.folder = str(workspace.root)
    call.open_session(call.workspace, call.flags).opens_on_inbox = card is None
    open_board(call, card)


def _print(call: Invocation, boards: list[Board]) -> None:
    for board in boards:
        spent = f"  today {words.usage(board.spent)}" if board.spent.steps else ""
        call.say(f"{plain(from_home(board.workspace.root))}{spent}", "strong")
        if board.problem:
            call.say(f"  skipped. {board.problem}", "warn")
        rows = [
            (f"  {e.kind}", (e.approval or e.card).id, headline(e.card.title, 40), e.text)
            for e in board.items
        ]
        call.say(f"{table(rows)}\n" if rows else "")
    if (spent_in_all := spent_today(boards)).steps and len(boards) > 1:
        call.say(f"Today, in all: {words.usage(spent_in_all)}")
    answer = "handrail inbox show ID, or approve, reject, accept or go"
    call.say(answer if any(each.items for each in boards) else "Nothing waits for you.", "quiet")


def _board_json(board: Board) -> Json:
    spent = board.spent
    return {
        "workspace": str(board.workspace.root),
        "problem": board.problem or None,
        "today": {"tokens": spent.input_tokens + spent.output_tokens, "cost": spent.cost},
        "items": [
            {
                "kind": each.kind,
                "card": each.card.id,
                "title": each.card.title,
                "text": each.text,
                "approval": each.approval and approval_json(each.approval),
            }
            for each in board.items
        ],
    }
