"""`handrail init`."""

from argparse import ArgumentParser

from handrail.core.jobs.init import TITLE, params_of, proposal
from handrail.core.proof.ecosystems.ecosystem import Recipe
from handrail.core.proof.environments.recipe import written_out
from handrail.tui.cli.exits import Exit
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.running import start_card


def declare_init(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--setup", metavar="CMD", help="how to install, in place of what is found")
    add("--test", action="append", metavar="CMD", help="how to test; repeatable")
    parser.set_defaults(run=init)


def init(call: Invocation) -> int:
    args, found = call.args, proposal(call.workspace, call.session.settings)
    install = found.install if args.setup is None else args.setup
    recipe = Recipe(install, "\n".join(args.test or found.tests))
    call.say(written_out(recipe))
    if call.on_screen:
        answer = _typed("Try these, and save them for this workspace? [Y/n/edit] ").lower()
        if answer.startswith("n"):
            return Exit.FAILED
        if answer.startswith("e"):
            tests = [_typed("test: ", each) for each in recipe.tests]
            recipe = Recipe(_typed("install: ", recipe.install), "\n".join(tests))
    args.headless = True
    return start_card(call, "init", written_out(recipe), params=params_of(recipe), title=TITLE)


def _typed(question: str, start: str = "") -> str:
    import readline

    readline.set_startup_hook(lambda: readline.insert_text(start))
    try:
        return input(question).strip()
    except EOFError:
        raise KeyboardInterrupt from None
