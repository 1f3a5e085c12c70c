"""`handrail hands`: the agents that work unprompted."""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.settings.load import kept
from handrail.hands import choices, runs
from handrail.hands.catalog import Catalog, Entry
from handrail.hands.hand import Hand
from handrail.hands.overview import Overview, overview
from handrail.hands.readiness import assess, require_ready, served_tools
from handrail.hands.schedule import Mark, next_run
from handrail.tui.cli.arguments import add_action
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import table
from handrail.tui.cli.shapes import moment
from handrail.tui.render.hand_words import facts, record, upcoming

if TYPE_CHECKING:
    from handrail.core.tools.mcp import Listing


def declare_hands(parser: ArgumentParser) -> None:
    parser.set_defaults(run=list_hands)
    actions = parser.add_subparsers(metavar="ACTION")

    def add(name: str, does: str, run: Callable[[Invocation], int | None]) -> ArgumentParser:
        command = add_action(actions, name, does, run)
        command.add_argument("hand", metavar="NAME", help="the Hand")
        return command

    add_action(actions, "list", "list them, with state and next run (the default)", list_hands)
    command = add_action(actions, "check", "validate a Hand, and say what it needs here", check)
    command.add_argument("path", metavar="PATH", help="its folder, its HAND.toml or its name")
    command = add("run", "run a Hand now", run)
    command.add_argument("request", nargs="*", metavar="TEXT", help="what you want of this run")
    command.add_argument("--dry-run", action="store_true", help="show what it would do")
    add("new", "write a Hand to start from, or a copy of a bundled one", new)
    add("on", "let a Hand's schedule and triggers start it", lambda call: switch(call, True))
    add("off", "let nothing but you start a Hand", lambda call: switch(call, False))
    command = add("set", "change a Hand's settings in this workspace", set_values)
    command.add_argument("values", nargs="*", metavar="KEY=VALUE", help="with none, it shows them")
    does = 'cron, "09:30" or "every 15m"; "" for none'
    command.add_argument("--schedule", metavar="WHEN", help=does)
    command.add_argument("--timezone", metavar="ZONE", help="such as Europe/Berlin, or local")
    command.add_argument("--channel", metavar="NAMES", help="where its output is sent")


def list_hands(call: Invocation) -> None:
    found, now = _overviews(call, Catalog(call.workspace).entries()), time.time()
    rows = [("NAME", "STATE", "NEXT", "RUNS", "STARTS")]
    rows += [
        (each.entry.name, str(each.state), upcoming(each, now), record(each), _starts(each))
        for each in found
    ]
    notes = [f"\n{each.entry.name}: {' '.join(each.notes)}" for each in found if each.notes]
    call.give([hand_json(each) for each in found], "\n".join([table(rows), *notes]))


def check(call: Invocation) -> None:
    from handrail.hands.manifest import read_hand

    path = call.path(call.args.path)
    if not path.exists() and len(path.parts) == 1 and not path.suffix:
        path = Catalog(call.workspace).find(call.args.path).manifest
    hand, now = read_hand(path), time.time()
    entry = Entry(Path(hand.source.path), "workspace", hand)
    if any(each.manifest == entry.manifest for each in Catalog(call.workspace).entries()):
        hand = choices.configured(call.journal, entry)
    ready = assess(hand, call.workspace, call.settings, _listing(call, [hand]))
    due = next_run(hand.schedule, Mark(now)) if hand.schedule else None
    found = Overview(entry, hand, None, ready.problems, ready, next_run=due)
    _describe(call, found, f"{hand.name} is valid{', but not ready' if ready.problems else ''}.")


def run(call: Invocation) -> int:
    import asyncio

    from handrail.tui.cli.running import follow_card, warn_of_settings

    session = call.session
    warn_of_settings(call)
    entry, position = Catalog(call.workspace).find(call.args.hand), session.journal.position()
    occurrence = runs.by_hand(" ".join(call.args.request), dry_run=call.args.dry_run)
    settings = session.settings_with(call.flags)
    asyncio.run(
        require_ready(entry, choices.configured(call.journal, entry), call.workspace, settings)
    )
    card = call.journal.transact(runs.start, call.actor, entry.name, occurrence, kept(settings))
    return follow_card(call, card.id, position)


def new(call: Invocation) -> None:
    from handrail.hands.scaffold import scaffold

    folder, name = scaffold(call.workspace, call.args.hand), call.args.hand
    trust, trial = call.command("trust"), call.command("hands", "run", name, "--dry-run")
    _show(call, name, f"Wrote {folder}. After you edit it, `{trust}`; try it with `{trial}`.")


def switch(call: Invocation, on: bool) -> None:
    entry = Catalog(call.workspace).find(call.args.hand)
    call.journal.transact(choices.switch, call.actor, entry, on)
    how = f"It runs while the board is open, or under `{call.command('run', '--forever')}`."
    _show(call, entry.name, f"{entry.name} is on. {how}" if on else f"{entry.name} is off.")


def set_values(call: Invocation) -> None:
    args, entry = call.args, Catalog(call.workspace).find(call.args.hand)
    if bare := [each for each in args.values if "=" not in each]:
        raise HandrailError(f'"{bare[0][:70]}" sets nothing. Write it as KEY=VALUE.')
    values = dict(each.split("=", 1) for each in args.values)
    others = {"schedule": args.schedule, "timezone": args.timezone, "channels": args.channel}
    if values or any(each is not None for each in others.values()):
        call.journal.transact(choices.choose, call.actor, entry, values, **others)
    _show(call, entry.name, entry.name)


def hand_json(found: Overview) -> Json:
    hand, ready, last = found.hand, found.readiness, found.last_run
    schedule = hand and hand.schedule
    return {
        "name": found.entry.name,
        "description": hand.description if hand else "",
        "schedule": schedule and schedule.rule,
        "next_run": moment(found.next_run),
        "tools": hand.tools if hand else [],
        "missing_tools": ready.missing_tools,
        "gates": [asdict(gate) for gate in hand.gates] if hand else [],
        "warnings": [*ready.problems, *ready.warnings] if hand else [found.entry.error],
        "timezone": schedule and schedule.timezone,
        "triggers": hand and asdict(hand.triggers),
        "path": str(found.entry.manifest),
        "ready": bool(hand) and not ready.problems,
        "state": found.state,
        "on": found.on,
        "settings": {s.key: s.value for s in hand.settings if not s.variable} if hand else {},
        "last_run": last and {"card": last.id, "at": moment(last.created_at)},
        **asdict(found.tally),
    }


def _show(call: Invocation, name: str, text: str) -> None:
    [found] = _overviews(call, [Catalog(call.workspace).find(name)])
    _describe(call, found, text)


def _describe(call: Invocation, found: Overview, text: str) -> None:
    rows = [
        (f"  {label}", value) for label, value in facts(found, call.workspace.root, time.time())
    ]
    notes = [f"✗ {problem}" for problem in found.readiness.problems]
    notes += [f"! {warning}" for warning in found.readiness.warnings]
    call.give(hand_json(found), "\n".join([text, table(rows), *notes]))


def _overviews(call: Invocation, entries: list[Entry]) -> list[Overview]:
    listing = _listing(call, [entry.hand for entry in entries if entry.hand])
    return [overview(call.journal, entry, call.settings, listing, time.time()) for entry in entries]


def _listing(call: Invocation, hands: list[Hand]) -> "Listing | None":
    import asyncio

    return asyncio.run(served_tools(hands, call.workspace, call.settings))


def _starts(found: Overview) -> str:
    return found.hand.when if found.hand else ""
