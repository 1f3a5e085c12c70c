"""The `handrail` command.

To add a command, give it a line in COMMANDS and put `declare_NAME(parser)` in the module that the
line names. That function adds the command's arguments and calls `parser.set_defaults(run=...)`
with a function from an Invocation to an exit code, or to None for 0. Only the chosen command's
module is imported.
"""

import argparse
import atexit
import gc
import signal
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any, NoReturn

from handrail.core.base.errors import HandrailError
from handrail.tui.cli.exits import Exit, NotDone, Terminated
from handrail.tui.cli.output import stderr, stdout

# Under each heading of the help: the command, its module in this package, and what it does.
COMMANDS = {
    "start work": {
        "demo": ("demo", "watch a build with a scripted model; no key needed"),
        "ask": ("work", "ask about the code or a card; nothing is changed"),
        "build": ("work", "plan, build and prove a product or a change"),
        "task": ("work", "give one job to one worker"),
        "package": ("package", "build a library from its specification"),
        "hands": ("hands", "list, check and run the agents that work unprompted"),
        "run": ("work", "work everything that is unfinished, with no screen"),
    },
    "read the board": {
        "cards": ("reading", "list the cards"),
        "show": ("reading", "show one card"),
        "log": ("reading", "print a card's log"),
        "diff": ("board", "print what a card has changed"),
        "report": ("rounds", "write a card's evidence as Markdown or HTML"),
        "preview": ("preview", "serve a card's app from the sandbox, on a port of this machine"),
        "diagnostics": ("board", "list what is wrong with the cards"),
    },
    "answer": {
        "inbox": ("inbox", "list what waits for you in every workspace"),
        "approvals": ("answering", "list what waits for your answer"),
        "approve": ("answering", "say yes to an approval, or answer a question"),
        "reject": ("answering", "say no to an approval, or send a card's doubts back"),
        "accept": ("answering", "accept a card's doubts, so that it passes on your word"),
        "rules": ("answering", "list or revoke saved approvals, or allow a host"),
    },
    "steer": {
        "comment": ("steering", "send a message to a card's agent"),
        "pause": ("steering", "stop a card where it is"),
        "resume": ("steering", "let a paused, blocked or parked card go on"),
        "cancel": ("steering", "end a card, keeping its work so far"),
        "retry": ("steering", "work a card again, on top of what it made"),
        "reclaim": ("board", "stop a card's run, and carry on in a new one"),
        "merge": ("board", "check a card's branch and merge it"),
        "pr": ("pr", "check a card's branch, push it and open a pull request"),
        "rewind": ("rounds", "take a build back to one of its rounds"),
        "fork": ("rounds", "start a new card from a round of a build"),
        "waive": ("rounds", "stop one of a card's checks from counting"),
    },
    "arrange the board": {
        "edit": ("board", "change a card's title, prompt or checks"),
        "move": ("board", "move a card to another column"),
        "undo": ("board", "take back a move"),
        "prioritise": ("board", "set which card runs first"),
        "reassign": ("board", "give a card to another model, agent or Hand"),
        "link": ("board", "make a card wait for another"),
        "unlink": ("board", "stop a card waiting for another"),
        "archive": ("board", "put a card away"),
        "discard": ("board", "delete a card's worktree and branch"),
        "prune": ("board", "remove old cards and their logs"),
    },
    "set up": {
        "init": ("init", "find how to install and test this project, try that, and save it"),
        "doctor": ("doctor", "check the endpoint, git, sandbox, browser, MCP servers and agents"),
        "trust": ("setup", "trust this workspace's settings, Hands and skills as they are now"),
        "agents": ("agents", "list the outside agents that can work a card, or log one in"),
        "skills": ("skills", "list the skills that agents can read"),
        "completion": ("completion", "print a completion script for bash, zsh or fish"),
    },
}
KNOWN = {name: entry for group in COMMANDS.values() for name, entry in group.items()}
# What other programs call them.
_ELSEWHERE = dict.fromkeys(("list", "ls", "status"), "cards") | {
    "start": "task or build",
    "new": "task or build",
    "stop": "pause or cancel",
    "delete": "archive or discard",
    "version": "--version",
}

_GLOBAL_DEFAULTS = {"folder": ".", "approvals": None} | dict.fromkeys(
    ("json", "headless", "verbose", "wait"), False
)


class _Help(argparse.RawDescriptionHelpFormatter):
    def add_usage(self, usage: Any, actions: Iterable[argparse.Action], *rest: Any) -> None:
        """The flags of any command would bury a command's own."""
        own = [each for each in actions if each.dest not in (*_GLOBAL_DEFAULTS, "help")]
        super().add_usage(usage, own, *rest)


class Parser(argparse.ArgumentParser):
    """Has the flags that work before and after any command. So have its subparsers."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_abbrev": False, "formatter_class": _Help, **options})
        # With no defaults of their own, a subcommand's flags leave what came before it alone.
        flag = self.add_argument_group("for any command", argument_default=argparse.SUPPRESS)
        flag.add_argument("-C", dest="folder", metavar="DIR", help="the workspace (default: here)")
        flag.add_argument("--json", action="store_true", help="print one JSON value")
        flag.add_argument("--headless", action="store_true", help="print plain lines, no board")
        flag.add_argument("-v", "--verbose", action="store_true", help="print tool calls in full")
        does = "what asks first: every change, the network (the default), or nothing"
        flag.add_argument("--approvals", choices=("ask", "auto", "never"), help=does)
        flag.add_argument("--wait", action="store_true", help="stay while a card waits for you")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Optional words may follow a flag, which argparse allows only from Python 3.12.7."""
        slot = next((each for each in self._actions if each.nargs == "*"), None)
        if slot:
            slot.required = False
        found, left = super().parse_known_args(args, namespace)
        if left and not any(word.startswith("-") for word in left):
            if slot and not getattr(found, slot.dest):
                setattr(found, slot.dest, left)
                return found, []
            self.error(f'"{" ".join(left)[:70]}" is left over. Put a value with spaces in quotes')
        if left:  # Here, so that the help named is that of the innermost command.
            self.error(f"unrecognized arguments: {' '.join(left)[:200]}")
        return found, left

    def print_help(self, file: object = None) -> None:
        stdout.write(self.format_help())

    def error(self, message: str) -> NoReturn:
        raise HandrailError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, _terminate)
    # Or Python's last collections take an SDK's classes apart, for a third of a second.
    atexit.register(gc.freeze)
    gc.set_threshold(50_000)
    try:
        args = parse(words)
        from handrail.tui.cli.invocation import Invocation

        with Invocation(args) as call:
            code = int(args.run(call) or Exit.PASSED)
        if stdout.error:
            raise HandrailError(f"cannot write the output: {stdout.error.strerror}.")
        return code
    except KeyboardInterrupt as stop:
        code = Exit.TERMINATED if isinstance(stop, Terminated) else Exit.INTERRUPTED
        return _fail("stopped.", code, words)
    except HandrailError as error:
        return _fail(str(error), Exit.FAILED if isinstance(error, NotDone) else Exit.USAGE, words)
    except OSError as error:
        path = error.filename2 or error.filename
        cause = f"{path}: {error.strerror}" if path else error.strerror or error
        return _fail(f"{cause}. Fix that, and try again.", Exit.USAGE, words)
    except Exception as error:
        from handrail.tui.runtime.faults import recorded

        return _fail(recorded(error), Exit.FAILED, words)


def parse(words: Sequence[str]) -> argparse.Namespace:
    args = top_parser().parse_args(words, argparse.Namespace(**_GLOBAL_DEFAULTS))
    if args.version:
        args.run = _from("setup", "version")
    elif not args.words:
        args.run = _from("opening", "board")
    elif args.words[0] == "help":
        return parse([*args.words[1:], "--help"])
    else:
        name, *rest = args.words
        command_parser(name).parse_args(rest, args)
    return args


def top_parser() -> Parser:
    groups = (
        "\n".join([f"{heading}:", *(f"  {name:<13}{does}" for name, (_, does) in group.items())])
        for heading, group in COMMANDS.items()
    )
    parser = Parser(
        prog="handrail",
        usage="handrail [-C DIR] [COMMAND] [OPTIONS]",
        description="\n\n".join(
            ["Hand long jobs to model agents and stay in control. Alone, opens the board.", *groups]
        ),
        epilog="`handrail COMMAND --help` says more about each.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def command_parser(name: str) -> Parser:
    if name not in KNOWN:
        raise HandrailError(f'there is no command "{name[:70]}". {_what_was_meant(name)}')
    module, does = KNOWN[name]
    parser = Parser(prog=f"handrail {name}", description=f"{does[0].upper()}{does[1:]}.")
    _from(module, f"declare_{name}")(parser)
    return parser


def _what_was_meant(name: str) -> str:
    from handrail.core.settings.values import did_you_mean

    if " " in name:
        return "To hand that over, put `task` or `build` before it."
    if name in _ELSEWHERE:
        return f"Did you mean {_ELSEWHERE[name]}?"
    return did_you_mean(name, KNOWN) or "`handrail --help` lists them."


def _from(module: str, name: str) -> Any:
    return getattr(import_module(f"{__package__}.{module}"), name)


def _terminate(*_: object) -> NoReturn:
    raise Terminated


def _fail(message: str, code: Exit, words: Sequence[str]) -> int:
    stderr.line(f"handrail: {message}")
    if "--json" in words and not stdout.used:
        stdout.json({"error": message})
    return code
