"""What a tool gives that is kept in a file: an image, or the whole of a long output."""

import base64
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from handrail.core.base.redaction import mask
from handrail.core.base.text import clip, write_text
from handrail.core.base.workspace import Workspace

SHOWN_CHARACTERS = 30_000
KEPT_BYTES = 2 * 1024 * 1024
KEPT_FILES = 50


def outputs_folder(workspace: Workspace, card: str) -> Path:
    return workspace.files(card).resolve() / "output"


def shorten(text: str, folder: Path, limit: int = SHOWN_CHARACTERS) -> str:
    """`text` if it is short. Otherwise its ends, and the name of a new file that has it all."""
    text = mask(text)  # Before clipping, which could cut a secret in two.
    if len(text) <= limit:
        return text
    file = folder / f"{os.urandom(3).hex()}.txt"
    write_text(file, clip(text, KEPT_BYTES + 100))
    with suppress(FileNotFoundError):
        for old in sorted(folder.glob("*.txt"), key=lambda f: f.stat().st_mtime_ns)[:-KEPT_FILES]:
            old.unlink()
    return f"{clip(text, limit).rstrip()}\n[The rest is in {file}; read or search it.]"


def keep_image(encoded: str, folder: Path, source: str, extension: str) -> str:
    """Returns its name in `folder`. Raises ValueError unless `encoded` is base64."""
    image = base64.b64decode(encoded)
    name = f"{source}-{sha256(image).hexdigest()[:12]}.{extension}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(image)
    return name
