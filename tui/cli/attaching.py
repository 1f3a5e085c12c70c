"""The files that a command gives a card: by `--attach`, or named in what the person typed."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from handrail.core.agent.attachments import KINDS, Attachment, attach, attachments_of
from handrail.core.base.errors import Refused
from handrail.core.journal.transaction import Transaction
from handrail.tui.cli.invocation import Invocation

T = TypeVar("T")


def files_of(call: Invocation, typed: str) -> list[Attachment]:
    folders = [call.workspace.root]
    with suppress(OSError):  # The current folder may have been deleted.
        folders.insert(0, Path.cwd())
    return attachments_of(typed, folders, map(call.path, call.args.attach))


def with_files(
    call: Invocation, card: str, typed: str, command: Callable[..., T]
) -> Callable[..., T]:
    """The command, after attaching them in the same transaction."""
    kind = call.journal.card(card).kind
    if kind not in KINDS and call.args.attach:
        raise Refused(f"{card} is a {kind} card, which takes no files. Put it in words.")
    files = files_of(call, typed) if kind in KINDS else []

    def both(tx: Transaction, *args: object, **options: object) -> T:
        attach(tx, call.actor, card, files)
        return command(tx, *args, **options)

    return both
