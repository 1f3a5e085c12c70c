"""Long output: its head and tail for the agent, and the rest in a file that the agent can read."""

import os
from contextlib import suppress
from pathlib import Path

from handrail.core.redaction import redact
from handrail.core.text import clip, write_text
from handrail.core.workspace import Workspace

SHOWN_CHARACTERS = 16_000
KEPT_BYTES = 2 * 1024 * 1024
KEPT_FILES = 50


def outputs_folder(workspace: Workspace, card: str) -> Path:
    return workspace.files(card).resolve() / "output"


def shorten(text: str, folder: Path, limit: int = SHOWN_CHARACTERS) -> str:
    """`text` if it is short. Otherwise its ends, and the name of a new file that has it all."""
    text = str(redact(text))  # Before clipping, which could cut a secret in two.
    if len(text) <= limit:
        return text
    file = folder / f"{os.urandom(3).hex()}.txt"
    write_text(file, clip(text, KEPT_BYTES + 100))
    with suppress(FileNotFoundError):
        for old in sorted(folder.iterdir(), key=lambda each: each.stat().st_mtime_ns)[:-KEPT_FILES]:
            old.unlink()
    return f"{clip(text, limit).rstrip()}\n[The rest is in {file}; read or search it.]"
