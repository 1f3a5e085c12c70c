"""A fault of our own: the details go to a file, and the person gets one line."""

import traceback

from handrail.core.base.redaction import redact
from handrail.core.base.text import headline, write_text
from handrail.core.base.workspace import state_home


def recorded(error: BaseException) -> str:
    path = state_home() / "fault.log"
    said = f"{type(error).__name__}: {headline(str(error), 200)}. This is a fault in handrail"
    try:
        write_text(path, redact("".join(traceback.format_exception(error))), mode=0o600)
    except OSError:
        return f"{said}."
    return f"{said}; the details are in {path}."
