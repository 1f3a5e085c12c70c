"""Arguments that several commands take."""

import os
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from handrail.core.errors import HandrailError
from handrail.core.journal.records import Json
from handrail.core.settings.schema import ROLES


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


def add_model(parser: ArgumentParser) -> None:
    does = "the model of every role, or as ROLE=NAME of one; repeatable"
    parser.add_argument("--model", action="append", default=[], metavar="NAME", help=does)


def typed_path(given: str) -> Path:
    """With `~` expanded. As in a shell, one that names no user stays as it is."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def model_flags(given: list[str]) -> Json:
    """The settings that `--model` gives. One for a role wins over one for all, in any order."""
    flags: Json = {}
    for role, _, name in sorted((each.rpartition("=") for each in given), key=lambda x: bool(x[0])):
        if not name.strip():
            raise HandrailError("--model needs a name, as in --model gpt-5 or builder=qwen3.")
        flags.setdefault("models", {}).update(dict.fromkeys([role] if role else ROLES, name))
        if not role:
            flags["model"] = name
    return flags
