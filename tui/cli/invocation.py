"""What a command is given: its arguments, the workspace, and the way to answer."""

import shlex
import signal
import sys
from argparse import Namespace
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.record import Json
from handrail.core.base.text import storable
from handrail.core.base.workspace import Workspace, open_workspace
from handrail.core.board import commands
from handrail.core.journal import queries
from handrail.core.journal.records import Card
from handrail.core.journal.transaction import Journal
from handrail.core.settings.load import load_settings
from handrail.core.settings.schema import Settings
from handrail.tui.cli.arguments import typed_path
from handrail.tui.cli.output import Output, stderr, stdout
from handrail.tui.cli.shapes import card_json
from handrail.tui.render import words
from handrail.tui.runtime.session import Session


class Invocation:
    """Nothing is opened until a command asks for it."""

    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.actor = commands.person()
        self.out: Output = stderr if args.json else stdout  # for all but the JSON value
        self.hung_up = False
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    @cached_property
    def workspace(self) -> Workspace:
        try:
            folder = typed_path(self.args.folder).absolute()
        except FileNotFoundError as error:  # The current folder has been deleted.
            raise HandrailError(
                f'The folder "{self.args.folder}" does not exist. Name another with -C.'
            ) from error
        return open_workspace(folder)

    @cached_property
    def journal(self) -> Journal:
        _ = self.settings  # Reading them makes the keys known, so that none is stored.
        journal = Journal.open(self.workspace)
        self._exits.callback(journal.close)
        return journal

    @cached_property
    def settings(self) -> Settings:
        """For reading and steering the board, which a broken settings file must not prevent."""
        workspace = self.workspace
        try:
            return load_settings(workspace, self.flags)
        except HandrailError as error:
            self.warn(str(error))
            return Settings()

    @cached_property
    def session(self) -> Session:
        """For commands that start work. Bad settings raise here."""
        return self.open_session(self.workspace)

    def open_session(
        self, workspace: Workspace, flags: Json | None = None, **options: str | bool
    ) -> Session:
        """Use a session of the command's own making, with Session's options."""
        session = Session(workspace, flags, **options)  # type: ignore[arg-type]
        self._exits.callback(session.close)
        self.session, self.workspace = session, workspace
        self.journal, self.settings = session.journal, session.settings
        return session

    @property
    def flags(self) -> Json:
        """The settings that the flags of any command give."""
        return {"approvals": self.args.approvals} if self.args.approvals else {}

    @property
    def on_screen(self) -> bool:
        """Whether work is shown on the board, and not as plain lines."""
        plain = self.args.headless or self.args.json
        return not plain and stdout.is_terminal and stderr.is_terminal and _has_keyboard()

    def outlive_terminal(self) -> None:
        """From here on, a hang-up only sets `hung_up`. Under nohup it does not even do that."""
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            signal.signal(signal.SIGHUP, lambda *_: setattr(self, "hung_up", True))

    def card(self, name: str) -> Card:
        """The card with this id, or the only one whose id starts so. `t_` may be left out."""
        name = storable(name)
        start = "t_" + name.strip().lower().removeprefix("t_")
        found = queries.starting_with(self.journal, start, 2)
        if len(found) > 1 or start == "t_":
            raise Refused(f'"{name}" does not name one card. Give more of its id.')
        return found[0] if found else self.journal.card(name)

    def path(self, given: str) -> Path:
        """A file that the person named: from the current folder, or else from the workspace."""
        path = typed_path(given)
        inside = self.workspace.root / path
        return inside if inside.exists() and not path.exists() else path

    def command(self, *words: str) -> str:
        """A command for the person to type next, which reaches this same workspace."""
        here = Path(self.args.folder) == Path() and self.workspace.root == Path.cwd()
        folder = [] if here else ["-C", str(self.workspace.root)]
        return shlex.join(["handrail", *folder, *words])

    def say(self, text: str = "", tone: str = "plain") -> None:
        self.out.line(text, tone)

    def warn(self, text: str) -> None:
        stderr.line(f"handrail: {text}", "warn")

    def give(self, value: object, text: str = "") -> None:
        """The command's result: `value` with --json, and otherwise `text`."""
        if self.args.json:
            stdout.json(value)
        elif text:
            stdout.line(text)

    def give_card(self, card: str, text: str = "") -> None:
        """A card as the result. Without --json that is `text`, or where the card stands."""
        found = self.journal.card(card)
        value = card_json(self.journal, found, self.settings) if self.args.json else None
        self.give(value, text or f"{found.id}  {words.verdict(found).text}")


def _has_keyboard() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
