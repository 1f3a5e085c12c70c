"""The errors that a person reads. Each message names the cause and the next step."""

from collections.abc import Iterator
from contextlib import contextmanager


class HandrailError(Exception):
    """Something the person can fix. Shown as one message, never as a traceback."""

    resolvable = False  # the card's agent could put it right


class Refused(HandrailError):
    """A command that does not apply to the board as it is now. Nothing was changed."""


class JournalError(HandrailError):
    """The journal cannot be read or written: a full disk, a lock, damage or a newer format."""


class Parked(HandrailError):
    """The run cannot go on until a person acts. The card is blocked and resumes where it was."""


class GaveUp(HandrailError):
    """The work cannot be done. The card ends as failed, with this message as its summary."""


class TimedOut(GaveUp):
    """The work was given up because it ran out of time."""


@contextmanager
def os_errors(about: object, fix: str, kind: type[HandrailError] = HandrailError) -> Iterator[None]:
    """Turns an OSError into one that reads `ABOUT: what the system said. FIX`."""
    try:
        yield
    except OSError as error:
        raise kind(f"{about}: {error.strerror}. {fix}") from error
