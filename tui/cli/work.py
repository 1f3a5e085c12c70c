"""The commands that start work: `ask`, `build`, `task` and `run`."""

import sys
from argparse import ArgumentParser

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.text import headline, read_text
from handrail.core.board import commands
from handrail.core.board.arranging import PRIORITY_LIMIT
from handrail.core.journal import queries
from handrail.core.journal.records import Card, Hold, Status
from handrail.tui.cli.arguments import (
    add_attach,
    add_model,
    add_unattended,
    role_flags,
    unattended_flags,
)
from handrail.tui.cli.attaching import files_of, with_files
from handrail.tui.cli.card_status import exit_code, goes_on, print_account
from handrail.tui.cli.exits import Exit
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.printer import Printer
from handrail.tui.cli.running import follow_card, start_card, warn_of_settings, work_until
from handrail.tui.cli.shapes import cards_json
from handrail.tui.cli.steering import warn_of_base


def declare_ask(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="*", metavar="PROMPT", help="your question; - reads standard input")
    which = parser.add_mutually_exclusive_group().add_argument
    which("--about", metavar="ID", help="ask about this card's work, without working it again")
    which("--continue", dest="card", metavar="ID", help="go on with this conversation")
    add_attach(parser)
    add_model(parser)
    parser.set_defaults(run=ask)


def ask(call: Invocation) -> int:
    args, flags = call.args, role_flags(call.args)
    session, question = call.session, _prompt(args.prompt)
    if args.card:
        return _ask_on(call, call.card(args.card), question)
    if call.on_screen and not (args.prompt or args.attach or args.about or flags):
        from handrail.tui.cli.screen import open_board

        session.opens_on_talk = True
        open_board(call)
        return Exit.PASSED
    params = {"about": call.card(args.about).id} if args.about else {}
    files = files_of(call, _typed(args.prompt))
    return start_card(call, "ask", question, flags=flags, params=params, files=files)


def _ask_on(call: Invocation, card: Card, question: str) -> int:
    journal, position = call.journal, call.journal.position()
    if card.kind != "ask":
        raise HandrailError(f"{card.id} is no conversation. To ask about it, use --about.")
    if role_flags(call.args):
        raise HandrailError("to change who answers, use `handrail reassign`.")
    if call.args.prompt or call.args.attach or not call.on_screen:
        say = with_files(call, card.id, _typed(call.args.prompt), commands.say)
        journal.transact(say, call.actor, card.id, question)
    return follow_card(call, card.id, position)


def declare_build(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="*", metavar="PROMPT", help="what to build; - reads standard input")
    add("--spec", metavar="FILE", help="use this spec, and skip the planner")
    add("--rounds", metavar="N", help="the most rounds to try (default: 5)")
    add("--threshold", metavar="X", help="the score that a round needs, out of 10 (default: 7)")
    add("--product", metavar="{auto,web,cli,library,change}", help="which rubric (default: auto)")
    does = "wait for your approval of the spec, or of each contract; repeatable"
    add("--stop-after", action="append", metavar="{spec,contract}", help=does)
    for part, instead in {
        "planner": "take the prompt as the spec",
        "contract": "agree no contract",
        "browser": "use no browser",
    }.items():
        add(f"--no-{part}", dest=part, action="store_false", default=None, help=instead)
    _declare_new_card(parser)
    parser.set_defaults(run=build)


def build(call: Invocation) -> int:
    args = call.args
    spec = args.spec and commands.checked_text(read_text(call.path(args.spec)), f"spec {args.spec}")
    prompt = _prompt(args.prompt) if args.prompt or not spec else headline(spec.lstrip("# "))
    stops = args.stop_after and [name for each in args.stop_after for name in each.split(",")]
    names = ("rounds", "threshold", "product", "planner", "contract", "browser")
    given = {name: getattr(args, name) for name in names} | {"stop_after": stops}
    table = {name: value for name, value in given.items() if value is not None}
    return _start(call, "build", prompt, {"build": table}, {"spec": spec} if spec else {})


def declare_task(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="*", metavar="PROMPT", help="what to do; - reads standard input")
    does = "have the worker propose a plan with checks, and write nothing until you approve it"
    add("--plan", action="store_true", help=does)
    add("--review", action="store_true", help="have a second agent review and try the work")
    _declare_new_card(parser)
    parser.set_defaults(run=task)


def task(call: Invocation) -> int:
    params = {"review": call.args.review} | ({"plan": True} if call.args.plan else {})
    return _start(call, "task", _prompt(call.args.prompt), {}, params)


def declare_run(parser: ArgumentParser) -> None:
    parser.add_argument("--forever", action="store_true", help="stay for schedules and new cards")
    add_model(parser)
    parser.set_defaults(run=run)


def run(call: Invocation) -> int:
    forever = getattr(call.args, "forever", False)
    flags = call.flags | role_flags(call.args)
    journal = call.open_session(call.workspace, flags).journal
    warn_of_settings(call)
    printer = Printer(journal, call.out, None, journal.position(), call.args.verbose)
    first = [card.id for card in queries.under_way(journal)]

    def settled(patient: bool) -> bool:
        if patient and forever:
            return False
        cards = queries.under_way(journal)
        return not any(patient or goes_on(journal, card) for card in cards)

    if flags and call.session.led_elsewhere:
        call.warn("another handrail is working here, so each card keeps its own settings for now.")
    stopped = work_until(call, printer, settled, patient=forever or call.args.wait, overrides=flags)
    found = map(journal.find_card, dict.fromkeys([*first, *sorted(printer.seen)]))
    cards = [card for card in found if card and card.hold is not Hold.PARKED]
    for card in [] if forever else cards:
        call.say()
        print_account(call, card)
    nothing = "" if cards or forever else "Nothing to do."
    call.give(cards_json(journal, cards, call.settings) if call.args.json else None, nothing)
    if forever:
        return Exit.PASSED
    codes = {exit_code(journal, card) for card in cards if card.status is not Status.ARCHIVED}
    worst = (code for code in (Exit.USAGE, Exit.WAITING, Exit.FAILED) if code in codes)
    return stopped or next(worst, Exit.PASSED)


def _declare_new_card(parser: ArgumentParser) -> None:
    add = parser.add_argument
    does = "a command that must succeed on the finished work; repeatable"
    add("--check", action="append", default=[], metavar="CMD", help=does)
    does = "find the project's tests and how to install it, and take them as checks"
    add("--tests", action="store_true", help=does)
    does = "a check whose text and output agents never see; repeatable"
    add("--sealed", action="append", default=[], metavar="CMD", help=does)
    does = "wait for this card, and start from its work; repeatable"
    add("--after", action="append", default=[], metavar="ID", help=does)
    start = parser.add_mutually_exclusive_group().add_argument
    start("--base", metavar="REF", help="start from this commit or branch, not HEAD")
    start("--dirty", action="store_true", help="start from your uncommitted changes")
    does = "give it all that was said in this conversation; the prompt is then optional"
    add("--from", dest="talk", metavar="ID", help=does)
    does = "take this issue, with its comments; the prompt is then optional"
    add("--issue", metavar="N", help=f"{does}; a URL will do")
    add_attach(parser)
    add("--queue", action="store_true", help="park it in the backlog")
    add("--title", default="", metavar="TEXT", help="its name on the board")
    add("--priority", type=int, default=0, metavar="N", help="higher runs first")
    add_unattended(parser)
    add_model(parser)


def _start(call: Invocation, kind: str, prompt: str, flags: Json, params: Json) -> int:
    args = call.args
    _ = call.session  # First, so that bad settings are an error and not also a warning.
    if abs(args.priority) > PRIORITY_LIMIT:
        raise HandrailError(f"--priority runs from -{PRIORITY_LIMIT:,} to {PRIORITY_LIMIT:,}.")
    flags = flags | role_flags(args) | unattended_flags(args)
    if getattr(args, "stop_after", None) and call.session.settings_with(flags).unattended:
        raise HandrailError(
            "--stop-after waits for you, and an unattended card never does. Leave it out, or give "
            "--no-unattended. To settle the spec first, write it and pass it with --spec."
        )
    if params.get("plan") and call.session.settings_with(flags).unattended:
        raise HandrailError(
            "--plan waits for you, and an unattended card never does. Leave it out, or give "
            "--no-unattended."
        )
    files, title = files_of(call, _typed(args.prompt)), args.title
    if args.talk:
        from handrail.core.jobs.conversations import AS_DISCUSSED, carried_over

        talk = call.card(args.talk)
        files = [*carried_over(call.journal, talk), *files]
        if not prompt.strip():
            prompt, title = AS_DISCUSSED, title or talk.title
    if args.issue:
        import asyncio

        from handrail.core.merge.forge.issues import read_issue

        issue = asyncio.run(read_issue(call.workspace.root, call.settings, args.issue))
        prompt, title, params["issue"] = issue.prompt(prompt), title or issue.title, issue.reference
    params["checks"] = [commands.checked_text(check, "--check command") for check in args.check]
    if args.sealed:
        params["sealed"] = [commands.checked_text(each, "--sealed command") for each in args.sealed]
    if args.tests:
        params["tests"] = True
    if args.base:
        params["base"] = args.base
    if args.queue or args.after:
        warn_of_base(call, args.base)
    return start_card(
        call,
        kind,
        prompt,
        flags=flags,
        params=params,
        after=[call.card(parent).id for parent in args.after],
        queue=args.queue,
        files=files,
        dirty=args.dirty,
        title=title,
        priority=args.priority,
    )


def _typed(words: list[str]) -> str:
    """Piped text may be anyone's, so it attaches no file."""
    return "" if words == ["-"] else " ".join(words)


def _prompt(words: list[str]) -> str:
    if words != ["-"]:
        return " ".join(words)
    if sys.stdin is None:
        return ""
    # Four bytes at most to a character, so this is past the limit whenever the input is.
    return sys.stdin.buffer.read(4 * commands.TEXT_LIMIT + 4).decode("utf-8-sig", "replace")
