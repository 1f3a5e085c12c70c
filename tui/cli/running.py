"""Sets work going from the command line and stays with it, on the board or in plain lines."""

import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from handrail.core.errors import HandrailError
from handrail.core.journal.records import ENDED, Json
from handrail.tui.cli.exits import Exit, NotDone, Terminated
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import stdout
from handrail.tui.cli.printer import Printer
from handrail.tui.cli.shapes import card_json
from handrail.tui.cli.standing import exit_code, goes_on, print_account, print_approval

POLL_SECONDS = 0.05


def start_card(
    call: Invocation, kind: str, body: str, *, flags: Json | None = None, **options: Any
) -> int:
    """Check the endpoint, create a card and follow it. `options` go to `commands.create`."""
    import asyncio

    session = call.session
    if not call.on_screen:  # The board says the same in its header.
        warn_of_settings(call)
    queued = options.get("queue")
    set_up_first = call.on_screen and not session.configured and not queued
    options["queue"] = queued or set_up_first
    position = session.journal.position()
    card = asyncio.run(session.create(kind, body, flags=call.flags | (flags or {}), **options))
    if queued:
        start = call.command("resume", card.id)
        call.give_card(card.id, f"{card.id} is in the backlog. To start it: {start}")
        return Exit.PASSED
    if set_up_first:
        session.after_set_up = card.id
    return follow_card(call, card.id, position)


def follow_card(call: Invocation, card: str, position: int = 0) -> int:
    """Stay until the card ends or needs a person, showing its events after `position`."""
    journal = call.session.journal
    if call.on_screen:
        from handrail.tui.cli.screen import open_board

        open_board(call, card)
        found = journal.card(card)
        if goes_on(journal, found):
            return Exit.PASSED
        print_account(call, found)
        return exit_code(journal, found)

    def settled(patient: bool) -> bool:
        found = journal.card(card)
        return found.status in ENDED if patient else not goes_on(journal, found)

    call.say(f"{card}  {journal.card(card).title}", "strong")
    printer = Printer(journal, call.out, card, position, call.args.verbose)
    stopped = work_until(call, printer, settled)
    found = journal.card(card)
    call.say()
    print_account(call, found)
    if call.args.json:
        stdout.json(card_json(journal, found, call.settings))
    return stopped or exit_code(journal, found)


def carry_out(call: Invocation, command: int, *, printing: bool = True) -> Json:
    """Wait for a command stored with `Transaction.request`, and return its result.

    If no engine is live, this process is the engine meanwhile. Raises NotDone with its error.
    """
    session = call.session
    journal = session.journal
    card = journal.command(command).card
    printer = Printer(journal, call.out, card, journal.position(), call.args.verbose)

    def done(patient: bool) -> bool:
        return journal.command(command).done_at is not None

    _watch(call, printer if printing else None, done, threading.Event())
    if session.leading:
        session.leave("keep")
        session.join()
        if session.hand_over():
            call.say("Other cards are at work, and go on in the background.", "quiet")
    if error := journal.command(command).error:
        raise NotDone(error)
    return journal.command(command).result


def work_until(
    call: Invocation,
    printer: Printer,
    settled: Callable[[bool], bool],
    overrides: Json | None = None,
) -> Exit | None:
    """Work and print until `settled(patient)`, and if this is the engine, then until it is idle.

    `patient` is whether to wait for a person, which ends when the terminal hangs up. Returns the
    exit code of a signal that stopped the work, if one did.
    """
    session, hung_up = call.session, threading.Event()
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, lambda *_: hung_up.set())
    try:
        session.start_engine(overrides)
        _watch(call, printer, settled, hung_up)
        session.end_when_idle()
        if printer.card and session.leading and session.working():
            printer.end_line()
            call.say("Other cards are at work. This ends when they do; Ctrl-C stops now.", "quiet")
        while not session.stopped:
            session.join(POLL_SECONDS)
            printer.catch_up()
            if session.led_elsewhere:
                session.hurry()
    except KeyboardInterrupt as stop:
        return _stop(call, printer, stop)
    printer.catch_up()
    printer.end_line()
    if session.engine_error:
        raise HandrailError(session.engine_error)
    return None


def warn_of_settings(call: Invocation) -> None:
    if problem := call.session.settings_problem:
        call.warn(problem)
    if call.session.settings.sandbox.enabled:
        from handrail.core.sandbox.status import sandbox_status

        if not (sandbox := sandbox_status(call.session.settings)).works:
            call.warn(f"there is no sandbox: {sandbox.cause}. {sandbox.fix}")
    if held := call.session.untrusted():
        trust = call.command("trust")
        call.warn(f"held back until you run `{trust}`: {'; '.join(held)}")


def _watch(
    call: Invocation,
    printer: Printer | None,
    settled: Callable[[bool], bool],
    hung_up: threading.Event,
) -> None:
    session, told, problem = call.session, set[str](), call.session.settings_problem
    session.start_engine()
    patient = call.args.wait or getattr(call.args, "forever", False)
    while True:
        over = settled(patient and not hung_up.is_set())
        if printer:
            printer.catch_up()
        if session.engine_error:
            raise HandrailError(session.engine_error)
        if over:
            return
        for approval in session.journal.open_approvals(printer.card) if printer else ():
            if printer and approval.id not in told and (patient or approval.deadline):
                told.add(approval.id)
                printer.end_line()
                print_approval(call, approval)
                call.say(f"  To answer, in another shell: {call.command('approve', approval.id)}")
        if session.settings_problem != problem and (problem := session.settings_problem):
            call.warn(f"{problem} The settings from before stay in use.")
        time.sleep(POLL_SECONDS)


def _stop(call: Invocation, printer: Printer, stop: KeyboardInterrupt) -> Exit:
    session = call.session
    elsewhere = session.led_elsewhere
    session.hurry()
    session.join()
    printer.end_line()
    if elsewhere:
        call.warn("stopped following. The work goes on in the handrail that is running here.")
    else:
        call.warn(f"stopped. Nothing is lost: `{call.command('run')}` carries on.")
    return Exit.TERMINATED if isinstance(stop, Terminated) else Exit.INTERRUPTED
