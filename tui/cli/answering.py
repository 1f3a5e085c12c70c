"""The commands for approvals and doubts, and for the rules that approvals leave behind."""

from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import TypeVar

from handrail.core.base.text import storable
from handrail.core.board import commands, doubts, hosts
from handrail.core.journal.records import Approval
from handrail.tui.cli.arguments import add_action, add_attach, add_card, add_message
from handrail.tui.cli.attaching import with_files
from handrail.tui.cli.card_status import print_approval, rule_line
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import table
from handrail.tui.cli.running import follow_card
from handrail.tui.cli.shapes import approval_json, moment
from handrail.tui.cli.steering import hint_at_run, steer

T = TypeVar("T")

_WHICH = "the approval (a_...), or a card (t_...) that has just one open"


def declare_approvals(parser: ArgumentParser) -> None:
    parser.set_defaults(run=approvals)


def approvals(call: Invocation) -> None:
    waiting = call.journal.open_approvals()
    if call.args.json or not waiting:
        call.give([approval_json(each) for each in waiting], "Nothing waits for an answer.")
        return
    for approval in waiting:
        print_approval(call, approval)
        call.say()
    call.say(f"{call.command('approve', 'ID')}  or  {call.command('reject', 'ID')}", "quiet")


def declare_approve(parser: ArgumentParser) -> None:
    parser.add_argument("approval", metavar="ID", help=_WHICH)
    add_message(parser, "your answer, or the number of a choice, if it is a question")
    add_attach(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    for flag, scope, where in (("--for-card", "card", "card"), ("--always", "always", "workspace")):
        does = f"also save its rule, so that the like is not asked again in this {where}"
        add(flag, dest="scope", action="store_const", const=scope, help=does)
    add("--edit", metavar="TEXT", help="approve this text in place of what was asked")
    parser.set_defaults(run=approve)


def approve(call: Invocation) -> int | None:
    args = call.args
    answered = call.journal.transact(
        _with_files(call, commands.approve),
        call.actor,
        _name(call),
        args.message,
        scope=args.scope or "once",
        edited=args.edit,
    )
    rule = f", and from now on: {rule_line(answered.question.rule or '')}" if args.scope else ""
    return _report(call, answered, rule)


def declare_reject(parser: ArgumentParser) -> None:
    parser.add_argument("approval", metavar="ID", help=_WHICH)
    add_message(parser, "why, for the agent")
    add_attach(parser)
    parser.set_defaults(run=reject)


def reject(call: Invocation) -> int | None:
    name, journal = _name(call), call.journal
    if (
        journal.find_card(name)
        and not journal.open_approvals(name)
        and doubts.open_doubts(journal, name)
    ):
        call.args.card = name
        return steer(call, _with_files(call, partial(doubts.send_back, text=call.args.message)))
    refuse = _with_files(call, commands.reject)
    return _report(call, journal.transact(refuse, call.actor, name, call.args.message))


def declare_accept(parser: ArgumentParser) -> None:
    add_card(parser)
    add_message(parser, "why")
    parser.set_defaults(run=accept)


def accept(call: Invocation) -> int | None:
    return steer(call, partial(doubts.accept, why=call.args.message))


def _name(call: Invocation) -> str:
    name = storable(call.args.approval).strip().lower()
    return call.card(name).id if name.startswith("t_") else name


def _with_files(call: Invocation, command: Callable[..., T]) -> Callable[..., T]:
    name = _name(call)
    card = name if call.journal.find_card(name) else call.journal.approval(name).card
    return with_files(call, card, call.args.message, command)


def _report(call: Invocation, answered: Approval, more: str = "") -> int | None:
    said = f"{answered.id}  {answered.question.action} {answered.decision}{more}"
    if call.args.wait:
        call.say(said)
        call.args.headless = True
        return follow_card(call, answered.card, call.journal.position())
    call.give([approval_json(each) for each in call.journal.open_approvals()], said)
    hint_at_run(call, call.journal.card(answered.card))
    return None


def declare_rules(parser: ArgumentParser) -> None:
    parser.set_defaults(run=rules)
    actions = parser.add_subparsers(metavar="ACTION")
    add_action(actions, "list", "list the rules (the default)", rules)
    allowing = add_action(actions, "allow", "let sandboxes download from a host", allow)
    allowing.add_argument("host", nargs="+", metavar="HOST", help="a name, NAME:PORT or a URL")
    revoking = add_action(actions, "revoke", "make a rule's commands ask again", revoke)
    revoking.add_argument("rule", type=int, metavar="N", help="its number in `handrail rules`")


def rules(call: Invocation) -> None:
    saved = call.journal.rules()
    rows = [
        (str(rule.id), rule.card or "always", rule.actor, rule.action, rule_line(rule.pattern))
        for rule in saved
    ]
    shapes = [asdict(rule) | {"at": moment(rule.at)} for rule in saved]
    call.give(shapes, table(rows) or "No rules are saved.")


def allow(call: Invocation) -> None:
    from handrail.core.sandbox.mirrors import checked_host

    named = [checked_host(each) for each in call.args.host]
    call.journal.transact(hosts.allow, call.actor, None, named)
    call.say(f"This workspace's sandboxes may download from {', '.join(named)}.")
    if call.args.json:
        rules(call)


def revoke(call: Invocation) -> None:
    call.journal.transact(commands.revoke, call.actor, call.args.rule)
    call.say(f"Rule {call.args.rule} is revoked.")
    if call.args.json:
        rules(call)
