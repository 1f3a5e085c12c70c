"""Sets work going from the command line and stays with it, on the board or in plain lines."""

import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.record import Json
from handrail.core.board import commands
from handrail.core.journal.events import Merged, Notice
from handrail.core.journal.records import ENDED, Approval, Decision, Event, Outcome, is_a
from handrail.core.journal.transaction import Transaction
from handrail.tui.cli.card_status import (
    exit_code,
    goes_on,
    how_to_answer,
    print_account,
    print_approval,
)
from handrail.tui.cli.exits import Exit, NotDone, Terminated
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import stdout
from handrail.tui.cli.printer import Printer
from handrail.tui.cli.shapes import card_json
from handrail.tui.runtime.session import POLL_SECONDS

QUIET_SECONDS = 5.0  # with no write to the journal, after which it is looked at less often
RESTING_POLL_SECONDS = 0.4


def start_card(
    call: Invocation, kind: str, body: str, *, flags: Json | None = None, **options: Any
) -> int:
    """Check the endpoint, create a card and follow it. `options` go to `commands.create`."""
    import asyncio

    session = call.session
    call.outlive_terminal()
    if not call.on_screen:  # The board says the same in its header.
        warn_of_settings(call)
    queued = options.get("queue")
    set_up_first = call.on_screen and not session.configured and not queued
    options["queue"] = queued or set_up_first
    position = session.journal.position()
    card = asyncio.run(session.create(kind, body, flags=call.flags | (flags or {}), **options))
    if options.get("dirty") and not card.params.get("dirty"):
        call.warn("there are no uncommitted changes here, so --dirty makes no difference.")
    if queued:
        for approval in session.journal.open_approvals(card.id):
            print_approval(call, approval)
            call.say(f"  Answer it now: {how_to_answer(call, approval)}", "quiet")
        start = call.command("resume", card.id)
        call.give_card(card.id, f"{card.id} is in the backlog. To start it: {start}")
        return Exit.PASSED
    if set_up_first:
        session.after_set_up = card.id
    return follow_card(call, card.id, position)


def follow_card(call: Invocation, card: str, position: int = 0) -> int:
    """Stay until the card ends or needs a person, showing its events after `position`."""
    journal, resumable = call.session.journal, call.session.detachable
    if call.on_screen:
        from handrail.tui.cli.screen import open_board

        call.session.opens_on_talk = journal.card(card).kind == "ask"
        open_board(call, card)
        found = journal.card(card)
        if goes_on(journal, found):
            return Exit.PASSED
        print_account(call, found, resumable=resumable)
        return exit_code(journal, found)

    def settled(patient: bool) -> bool:
        found = journal.card(card)
        if not patient:
            return not goes_on(journal, found)
        if found.status in ENDED and exit_code(journal, found) is Exit.WAITING:
            tell_of_doubts(found.revision)
            return False
        return found.status in ENDED

    @cache
    def tell_of_doubts(revision: int) -> None:
        printer.catch_up()
        printer.end_line()
        print_account(call, journal.card(card))
        call.say("Waiting for your answer, from another shell.", "quiet")

    call.say(f"{card}  {journal.card(card).title}", "strong")
    printer = Printer(journal, call.out, card, position, call.args.verbose)
    stopped = work_until(call, printer, settled, patient=call.args.wait)
    found = journal.card(card)
    call.say()
    answered = found.kind == "ask" and found.outcome is Outcome.FINISHED  # in the lines above
    print_account(call, replace(found, summary="") if answered else found, resumable=resumable)
    if call.args.json:
        stdout.json(card_json(journal, found, call.settings))
    return stopped or exit_code(journal, found)


def request(call: Invocation, kind: str, card: str | None, **args: object) -> Json:
    journal = call.session.journal
    number = journal.transact(Transaction.request, kind, card, call.actor, **args)
    return carry_out(call, number, printing=card is not None)


def carry_out(call: Invocation, command: int, *, printing: bool = True) -> Json:
    """Wait for a command stored with `Transaction.request`, and return its result.

    If no engine is live, this process is the engine meanwhile. Raises NotDone with its error.
    """
    session = call.session
    journal = session.journal

    def is_its_ending(event: Event) -> bool:
        """Which the caller tells."""
        return is_a(event, Merged) or (is_a(event, Notice) and event.fact.command == command)

    card, position = journal.command(command).card, journal.position()
    printer = Printer(journal, call.out, card, position, call.args.verbose, omit=is_its_ending)

    def done() -> bool:
        found = journal.command(command)
        if printing:
            printer.catch_up()
        return found.done_at is not None

    call.outlive_terminal()
    session.start_engine(slots=0)
    try:
        _wait_until(call, done)
    except KeyboardInterrupt:
        said = "the request is stored, and the next handrail to run here will carry it out."
        if card and (merge := commands.pending_merge(journal, card)) and merge.id == command:
            with suppress(Refused):
                journal.transact(commands.cancel, call.actor, card)
                said = "the merge is cancelled, and nothing was merged."
        call.warn(said)
        raise
    session.stop()
    if error := journal.command(command).error:
        raise NotDone(error)
    return journal.command(command).result


def work_until(
    call: Invocation,
    printer: Printer,
    settled: Callable[[bool], bool],
    *,
    patient: bool,
    overrides: Json | None = None,
) -> Exit | None:
    """Work and print until `settled(patient)`, and if this is the engine, then until it is idle.

    `patient` is whether to wait for a person, which ends when the terminal hangs up. Returns the
    exit code of a signal that stopped the work, if one did.
    """
    session = call.session
    call.outlive_terminal()

    def announce(approval: Approval) -> bool:
        """One that is not waited for is shown in the closing account."""
        if waited_for := approval.decision is Decision.OPEN and bool(patient or approval.deadline):
            printer.end_line()
            print_approval(call, approval)
            call.say(f"  From another shell: {how_to_answer(call, approval)}", "quiet")
        return waited_for

    def over() -> bool:
        reached = settled(patient and not call.hung_up)
        printer.catch_up()
        return reached

    for approval in session.journal.open_approvals(printer.card):
        announce(approval)
    printer.announce = announce
    try:
        session.start_engine(overrides)
        _wait_until(call, over)
        if printer.card and session.leading and session.working():
            printer.end_line()
            call.say("Other cards are at work. This ends when they do; Ctrl-C stops now.", "quiet")
            printer.card = None
        session.work_until_idle(printer.catch_up)
    except KeyboardInterrupt as stop:
        return _stop(call, printer, stop)
    printer.catch_up()
    printer.end_line()
    if session.engine_error:
        raise HandrailError(session.engine_error)
    return None


def warn_of_settings(call: Invocation) -> None:
    from handrail.core.sandbox.status import sandbox_status

    if problem := call.session.settings_problem:
        call.warn(problem)
    if not (sandbox := sandbox_status(call.session.settings)).works:
        call.warn(f"there is no sandbox: {sandbox.cause}. {sandbox.fix}")
    trust = call.command("trust")
    if destinations := call.session.destinations:
        call.warn(f"{destinations}. If you chose that, `{trust}` ends this notice.")
    if held := call.session.untrusted():
        call.warn(f"held back until you run `{trust}`: {'; '.join(held)}")


def _wait_until(call: Invocation, over: Callable[[], bool]) -> None:
    session, problem = call.session, call.session.settings_problem
    stamp, changed_at = None, 0.0
    while not over():
        if session.engine_error:
            raise HandrailError(session.engine_error)
        if session.settings_problem != problem and (problem := session.settings_problem):
            call.warn(f"{problem} The settings from before stay in use.")
        if stamp != (stamp := session.journal.stamp()):
            changed_at = time.monotonic()
        resting = time.monotonic() - changed_at > QUIET_SECONDS
        time.sleep(RESTING_POLL_SECONDS if resting else POLL_SECONDS)


def _stop(call: Invocation, printer: Printer, stop: KeyboardInterrupt) -> Exit:
    # A second signal ends the process at once, which loses no more than a crash would.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    session = call.session
    elsewhere = session.led_elsewhere
    session.stop()
    printer.end_line()
    if elsewhere:
        call.warn("stopped following. The work goes on in the handrail that is running here.")
    elif session.detachable:
        call.warn(f"stopped. Nothing is lost: `{call.command('run')}` carries on.")
    else:
        call.warn("stopped.")
    return Exit.TERMINATED if isinstance(stop, Terminated) else Exit.INTERRUPTED
