"""How the command ends."""

from enum import IntEnum

from handrail.core.base.errors import HandrailError


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    USAGE = 2  # or settings, or the endpoint
    WAITING = 3
    INTERRUPTED = 130
    TERMINATED = 143


class NotDone(HandrailError):
    """What was asked for was tried and did not work. Exits with 1, where other errors give 2."""


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does."""
