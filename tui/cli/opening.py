"""`handrail` alone. It is apart from `work`, so that a launch loads none of those commands."""

from handrail.tui.cli.exits import Exit
from handrail.tui.cli.invocation import Invocation


def board(call: Invocation) -> int:
    if call.args.headless:
        from handrail.tui.cli.work import run

        return run(call)
    if not call.on_screen:
        from handrail.tui.cli.reading import list_cards

        call.warn("the board needs a terminal, so here are its cards. `handrail run` works them.")
        list_cards(call, call.journal.cards())
        return Exit.PASSED
    from handrail.tui.cli.screen import open_board

    call.open_session(call.workspace, call.flags)
    open_board(call)
    return Exit.PASSED
