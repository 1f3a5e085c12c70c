"""The person's own editor."""

import os
import shlex
import shutil
from pathlib import Path

from handrail.core.base.errors import HandrailError


def editor_for(path: Path) -> str:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor := named or next(filter(shutil.which, ("editor", "nano", "vi")), None)):
        raise HandrailError(f"No editor was found. Set EDITOR, or open {path} yourself.")
    return editor


def editor_command(path: Path) -> list[str]:
    """As git does: the variable is a shell command, and may carry options."""
    return ["sh", "-c", f"{editor_for(path)} {shlex.quote(str(path))}"]
