"""Files that the person gives a card's agents: found in what was typed, copied, and delivered."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

from handrail.core.base.decoding import decode, is_binary
from handrail.core.base.errors import Refused, os_errors
from handrail.core.base.images import inspect_image, is_image
from handrail.core.base.markdown import blocks
from handrail.core.base.prompt import sections
from handrail.core.base.record import record
from handrail.core.base.redaction import mask
from handrail.core.base.text import clip, count, headline, slug, storable
from handrail.core.base.workspace import Workspace, config_home, from_home
from handrail.core.journal.events import Attached, Told
from handrail.core.journal.records import Event
from handrail.core.journal.transaction import Transaction
from handrail.core.sandbox.output import outputs_folder
from handrail.core.sandbox.runner.secrets import is_secret

KINDS = ("ask", "task", "build")  # of the cards that take them
FILE_BYTES = 20 * 1024 * 1024
MOST_FILES = 20  # of one message
LOOKED_AT = 200  # of its words that could be paths

_SYSTEM = {"bin", "boot", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys", "usr"}
_WORD = r"(?:\\.|[^\s\\])+"
# A terminal writes a dropped file with backslashes, in single quotes, or as a URL.
_NAMED = re.compile(
    rf"""`[^`]*`|(?<![^\s(])(?:@(?:"(?P<spaced>[^"]+)"|(?P<mention>{_WORD}))"""
    rf"""|'(?P<quoted>/[^']+)'|(?P<bare>(?:~?/|file:///){_WORD}))"""
)
_AFTER_A_NAME = re.compile(r"(?::\d+(?:[-:]\d+)?)?[.,;:!?)]*$")
_ONLY_NAME_IT = "To only name it, take the @ off."


@record
class Attachment:
    name: str  # as the person knows it
    data: bytes
    extension: str = ""  # of an image, and of nothing else
    size: str = ""


def attachments_of(
    text: str, folders: Sequence[Path], given: Iterable[Path] = ()
) -> list[Attachment]:
    """The `given` files, and those that a person's own text names from one of the `folders`."""
    # Each with what to add to a refusal. A bare path that cannot be taken stays words.
    wanted: list[tuple[Path, str | None]] = [(path, "") for path in given]
    wanted += [(path, _ONLY_NAME_IT if meant else None) for path, meant in _named(text, folders)]
    found: dict[str, Attachment] = {}
    for path, way_out in wanted:
        if (real := os.path.realpath(path)) not in found:
            try:
                found[real] = _read(path, folders[-1])
            except Refused as error:
                if way_out is not None:
                    raise Refused(f"{error} {way_out}".strip()) from error
        if len(found) > MOST_FILES:
            raise Refused(f"A message takes {MOST_FILES} files at most. Send the rest in another.")
    return [*found.values()]


def names_in(text: str, folders: Sequence[Path]) -> list[str]:
    """What `attachments_of` would try to take, without reading any of it."""
    return [*dict.fromkeys(path.name for path, _ in _named(text, folders))]


def as_mentions(pasted: str, folder: Path) -> str | None:
    """For a paste that is the paths of files and nothing else: an `@` for each."""
    rows = [row.strip().strip("'\"") for row in pasted.strip().split("\n")[: MOST_FILES + 1]]
    paths = [_file(row, [folder]) if "/" in row else None for row in rows]
    names = [_shown(path, folder) for path in paths if path]
    return "".join(f"{mention(name)} " for name in names) if all(paths) else None


def mention(name: str) -> str:
    return f'@"{name}"' if re.search(r"[\s\\]", name) else f"@{name}"


def attach(tx: Transaction, actor: str, card: str, files: Sequence[Attachment]) -> None:
    """Copy them to where the card's sandboxes can read. Each agent gets them at its next step."""
    folder = outputs_folder(tx.workspace, card) / "attached"
    for each in files:
        stem, suffix = Path(each.name).stem, each.extension or slug(Path(each.name).suffix, 10)
        name = f"{slug(stem) or 'file'}-{sha256(each.data).hexdigest()[:8]}.{suffix or 'txt'}"
        with os_errors(f"Cannot keep {each.name} in {folder}", "Free some space."):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(each.data)
        file = str((folder / name).relative_to(folder.parents[1]))
        text, image = f"attached {each.name}{each.size and f' ({each.size})'}", bool(each.extension)
        tx.emit(card, Attached(text=text, actor=actor, name=each.name, file=file, image=image))


def attached_to(workspace: Workspace, event: Event[Attached]) -> Attachment:
    """One that a card has, to give to another."""
    with os_errors(f"The copy of {event.fact.name} is gone", "Attach it again."):
        data = (workspace.files(str(event.card)) / event.fact.file).read_bytes()
    return attachment(event.fact.name, data)


def as_message(workspace: Workspace, event: Event[Attached], room: int) -> Told:
    given = event.fact
    path = workspace.files(str(event.card)).resolve() / given.file
    text = f"The person attached {given.name}. A read-only copy is at {path}"
    if not given.image:
        with suppress(OSError):
            # Masked before it is clipped, which could cut a secret in two.
            content = clip(mask(decode(path.read_bytes())[0]), room)
            text += f"\n{sections({'attached_file': content}) or '(It is empty.)'}"
    return Told(text=text, source=event.id, file=given.file, image=given.image)


def attachment(name: str, data: bytes) -> Attachment:
    if is_image(data):
        return Attachment(name, data, *inspect_image(name, data))
    if is_binary(decode(data[:16_000])[0]):
        raise Refused(f"{name} is neither text nor a PNG, JPEG, GIF or WebP image. Convert it.")
    return Attachment(name, data, size=count(len(data.splitlines()), "line"))


def _read(path: Path, root: Path) -> Attachment:
    name = headline(storable(_shown(path, root)), 200)
    with os_errors(name, "Check the path and its mode.", Refused):
        if not path.is_file():
            fault = "is not a file. Name the files in it" if path.exists() else "does not exist"
            raise Refused(f"{name} {fault}. Check the path.")
        if _may_hold_secrets(path):
            raise Refused(f"{name} may hold secrets. Attach a copy without them, by another name.")
        with path.open("rb") as file:
            data = file.read(FILE_BYTES + 1)
    if len(data) > FILE_BYTES:
        raise Refused(f"{name} is over the limit of {FILE_BYTES >> 20} MiB. Attach a part of it.")
    return attachment(name, data)


def _may_hold_secrets(path: Path) -> bool:
    real = path.resolve()
    names = (path.name, real.name, *(each for each in real.parts if each.startswith(".")))
    is_environment = any((each / "pyvenv.cfg").exists() for each in real.parents)
    own = real == config_home().resolve() / "config.toml"
    return own or any(map(is_secret, names[:2] if is_environment else names))


def _named(text: str, folders: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file that is named outside code, and whether that was with an `@`."""
    prose = "\n".join(each.source[:5_000] for each in blocks(text) if each.language is None)
    for found in [each for each in _NAMED.finditer(prose) if each.lastgroup][:LOOKED_AT]:
        word, meant = found[str(found.lastgroup)], found.lastgroup in ("spaced", "mention")
        path = _file(word, folders) or _file(_AFTER_A_NAME.sub("", word), folders)
        if path and (meant or _is_the_persons(path)):
            yield path, meant


def _is_the_persons(path: Path) -> bool:
    """As against what a pasted error happens to name: the system's, or a tool's."""
    return path.parts[1] not in _SYSTEM and not any(
        each.startswith(".") or each in ("node_modules", "site-packages") for each in path.parts
    )


def _file(word: str, folders: Sequence[Path]) -> Path | None:
    plainly = unquote(word[7:]) if word.startswith("file:///") else re.sub(r"\\(.)", r"\1", word)
    paths = (folder / os.path.expanduser(name) for name in (word, plainly) for folder in folders)  # noqa: PTH111
    with suppress(ValueError):
        return next(filter(os.path.isfile, paths), None)
    return None


def _shown(path: Path, root: Path) -> str:
    path = Path(os.path.abspath(path))  # noqa: PTH100
    return str(path.relative_to(root)) if path.is_relative_to(root) else from_home(path)
