"""Reads a Hand's final reply as its output, and drops that in a file."""

import json
import os
import re
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.markdown import blocks, unwrap, without_emphasis
from handrail.core.base.redaction import redact
from handrail.hands.hand import EXTENSIONS, Hand

QUIET = "NOTHING TO REPORT"
FAILED = "FAILED:"

DROPPED = re.compile(rf"(.+)_\d{{8}}_\d{{6}}\.(?:{'|'.join(EXTENSIONS.values())})")


def is_quiet(reply: str) -> bool:
    return without_emphasis(reply[:100]).rstrip(".").upper() == QUIET


def failure(reply: str) -> str | None:
    """The reason, if the reply says that the work could not be done."""
    opening = re.match(r"[\s*_`]*FAILED[*_`]*:[*_`]*\s*", reply)
    return (reply[opening.end() :].strip() or "it gave no reason") if opening else None


def read_output(reply: str, format: str) -> str:
    """Raises HandrailError, saying what is wrong with it."""
    output = reply.strip()
    if format in ("json", "html") and not output.startswith(("{", "[", "<")):
        fences = [block.code for block in blocks(output) if block.language in (format, "")]
        output = fences[-1] if fences else output
    if not output.strip():
        raise HandrailError("it is empty")
    if format == "json":
        try:
            json.loads(output, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            raise HandrailError(f"it is not valid JSON ({error})") from error
    elif format == "html" and not re.search(r"<[a-zA-Z][^<>]*>", output):
        raise HandrailError("it is not HTML")
    return unwrap(output)


def drop(root: Path, hand: Hand, output: str, at: float, *, again: bool) -> Path:
    """Write a new file, named for the first free second from `at`.

    With `again`, a crash may have come after the write, so the file may be there already.
    """
    folder, content = (root / hand.output.file_drop).resolve(), redact(f"{output}\n").encode()
    if not folder.is_relative_to(root) or ".git" in folder.relative_to(root).parts:
        raise HandrailError(f"{hand.output.file_drop} is a link that leads out of the workspace")
    draft = folder / f".{hand.name}.draft"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            file.write(content)
        try:
            return _name_it(draft, hand, at, content if again else None)
        finally:
            draft.unlink()
    except OSError as error:
        raise HandrailError(f"cannot write in {folder}: {error.strerror}") from error


def file_name(hand: Hand, at: datetime) -> str:
    return f"{hand.name}_{at:%Y%m%d_%H%M%S}.{EXTENSIONS[hand.output.format]}"


def _name_it(draft: Path, hand: Hand, at: float, expected: bytes | None) -> Path:
    for seconds in count():
        path = draft.with_name(file_name(hand, datetime.fromtimestamp(at) + timedelta(0, seconds)))
        try:
            _place(draft, path)
            break
        except FileExistsError:
            if expected and path.is_file() and path.read_bytes() == expected:
                break
    return path


def _place(draft: Path, path: Path) -> None:
    """Unlike a rename, this never takes the place of a file."""
    try:
        os.link(draft, path)
    except OSError:  # Shared folders and FAT have no links. A name that is taken fails here too.
        with path.open("xb") as file:
            file.write(draft.read_bytes())


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")
