"""Arguments that several commands take."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.settings.agents import agent_flags, flags_by_role
from handrail.core.settings.schema import ROLES, Budget


def add_action(actions: Any, name: str, does: str, run: Callable[..., object]) -> ArgumentParser:
    """A command within a command. `actions` is what `add_subparsers` gave."""
    description = f"{does[0].upper()}{does[1:]}."
    parser: ArgumentParser = actions.add_parser(name, help=does, description=description)
    parser.set_defaults(run=run)
    return parser


def add_card(parser: ArgumentParser) -> None:
    parser.add_argument("card", metavar="ID", help="the card; the start of its id is enough")


def add_message(parser: ArgumentParser, does: str) -> None:
    parser.add_argument("-m", "--message", default="", metavar="TEXT", help=does)


def add_attach(parser: ArgumentParser) -> None:
    does = "give the agent this text file or image, as @FILE in the text does; repeatable"
    parser.add_argument("--attach", action="append", default=[], metavar="FILE", help=does)


def add_model(parser: ArgumentParser) -> None:
    does = "the model of every role, or as ROLE=NAME of one; repeatable"
    parser.add_argument("--model", action="append", default=[], metavar="NAME", help=does)
    does = "an outside agent as worker or builder, or as ROLE=NAME in that role; repeatable"
    parser.add_argument("--agent", action="append", default=[], metavar="NAME", help=does)


def add_landing(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--resolve", action="store_true", help="hand a conflict, or a failing check, to its agent")
    add("--no-verify", dest="hooks", action="store_false", help="run no commit hook")
    add("--accept", action="store_true", help="accept the doubts that `show` lists for it")


def add_unattended(parser: ArgumentParser) -> None:
    does = "never wait for a person: decide, refuse or hand off, within one budget"
    parser.add_argument("--unattended", action=BooleanOptionalAction, help=does)
    does = "the card's dollars, tokens, minutes or steps, as in dollars=20; repeatable"
    parser.add_argument("--budget", action="append", default=[], metavar="UNIT=N", help=does)


def unattended_flags(args: Namespace) -> Json:
    """The settings that `--unattended` and `--budget` give."""
    flags: Json = {} if args.unattended is None else {"unattended": args.unattended}
    for each in args.budget:
        unit, _, amount = map(str.strip, each.partition("="))
        if unit not in vars(Budget()) or not amount:
            raise HandrailError(
                "--budget takes dollars, tokens, minutes or steps with a number, "
                "as in --budget dollars=20."
            )
        flags.setdefault("budget", {})[unit] = amount
    return flags


def typed_path(given: str) -> Path:
    """With `~` expanded. As in a shell, one that names no user stays as it is."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def role_flags(args: Namespace) -> Json:
    """The settings that `--model` and `--agent` give."""
    return model_flags(getattr(args, "model", [])) | agent_flags(getattr(args, "agent", []))


def model_flags(given: list[str]) -> Json:
    nameless = "--model needs a name, as in --model NAME or --model builder=NAME."
    return flags_by_role("model", given, ROLES, nameless)
