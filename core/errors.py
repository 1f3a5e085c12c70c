"""The errors that a person reads. Each message names the cause and the next step."""


class HandrailError(Exception):
    """Something the person can fix. Shown as one message, never as a traceback."""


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
