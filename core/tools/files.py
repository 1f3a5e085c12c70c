"""The file tools. Reads and writes happen in the engine, held to the tree by `Reach`."""

import asyncio
import io
import os
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO

from handrail.core.agent.attachments import FILE_BYTES as IMAGE_BYTES
from handrail.core.agent.tool import (
    Call,
    Tool,
    ToolResult,
    argument,
    forgiving,
    parameters,
    unmasking,
)
from handrail.core.base.decoding import decode, is_binary, read_about
from handrail.core.base.errors import Refused
from handrail.core.base.images import inspect_image, is_image
from handrail.core.base.record import Json
from handrail.core.base.redaction import MASK, mask
from handrail.core.base.text import clip, count, storable
from handrail.core.engine.job import Job
from handrail.core.git.place import place_of
from handrail.core.journal.records import Question
from handrail.core.sandbox.link import search_imports
from handrail.core.sandbox.output import keep_image
from handrail.core.sandbox.reach import Reach
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.tools.editing import FILE_BYTES, Content, Diff, diff
from handrail.core.tools.policy import permit_action

READ_LINES = 2_000
READ_CHARACTERS = 40_000
LINE_CHARACTERS = 2_000
READ_BYTES = 256 * 1024 * 1024  # how far into a file a read may go
LOGGED_DIFF = 20_000
SEARCH_SECONDS = 30

ANY_FILE = "any file in the card's tree"

_BLOCK = 1 << 16
_TEXT, _NUMBER = argument("string"), argument("integer")


@dataclass(frozen=True)
class Change:
    path: Path
    data: bytes
    diff: Diff


Plan = Callable[[Reach, Json], Change]


def file_tools(sandbox: Sandbox) -> list[Tool]:
    """The reading tools, and where the sandbox is writable the writing ones."""
    reach = sandbox.reach
    where = {"path": _TEXT, "glob": argument("string", "such as *.py")}
    reading = [
        Tool(
            "read_file",
            "Read a text file, with line numbers, or see an image.",
            parameters(
                {"path": _TEXT}, {"offset": argument("integer", "first line"), "limit": _NUMBER}
            ),
            lambda call: asyncio.to_thread(_read, reach, call),
            read_only=True,
        ),
        Tool(
            "list_files",
            "List the files under a folder, except those that git ignores.",
            parameters({}, where),
            partial(_list, sandbox),
            read_only=True,
        ),
        Tool(
            "search_files",
            "Find the lines that match a regular expression.",
            parameters({"pattern": _TEXT}, where),
            partial(_search, sandbox),
            read_only=True,
        ),
    ]
    writing = [
        Tool(
            "write_file",
            "Create or replace a whole file.",
            parameters({"path": _TEXT, "content": _TEXT}),
            partial(_apply, reach, _plan_write),
            partial(_authorise, reach, _plan_write, "content"),
            repeatable=True,
        ),
        Tool(
            "edit_file",
            "Replace the exact text `old`, which must occur once unless `all`, with `new`.",
            parameters({"path": _TEXT, "old": _TEXT, "new": _TEXT}, {"all": argument("boolean")}),
            partial(_apply, reach, _plan_edit),
            partial(_authorise, reach, _plan_edit, "new"),
        ),
    ]
    return [forgiving(unmasking(tool)) for tool in reading + writing * reach.writable]


def _read(reach: Reach, call: Call) -> ToolResult:
    arguments, room = call.arguments, min(call.room, READ_CHARACTERS) - 100
    name = arguments["path"]
    first = max(arguments.get("offset") or 1, 1)
    wanted = min(max(arguments.get("limit") or READ_LINES, 1), READ_LINES)
    shown: list[str] = []
    size = number = 0
    with _explained(name), reach.open(reach.readable(name)) as file:
        if is_image(os.pread(file.fileno(), 12, 0)):
            return _image(file, name, call.job)
        lines = _lines(_as_text(file, name), name)
        for number, (line, length) in enumerate(lines, 1):
            if number < first:
                continue
            line = _shortened(line, length)
            if len(shown) == wanted or (shown and size + len(line) > room):
                text = "\n".join([*shown, f"[More follows. Read on with offset {number}.]"])
                return ToolResult(text, summary=f"lines {first}–{number - 1}")
            shown.append(f"{number}\t{line}")
            size += len(shown[-1]) + 1
    if number and not shown:
        raise Refused(f"{name} has only {count(number, 'line')}. Use a smaller offset.")
    return ToolResult("\n".join(shown) or "(empty file)", summary=count(len(shown), "line"))


def _image(file: BinaryIO, name: str, job: Job) -> ToolResult:
    if len(data := file.read(IMAGE_BYTES + 1)) > IMAGE_BYTES:
        raise Refused(f"{name} is over the limit of {IMAGE_BYTES >> 20} MiB. Make a smaller copy.")
    extension, size = inspect_image(name, data)
    kept = keep_image(b64encode(data).decode(), job.workspace.files(job.id), "read", extension)
    return ToolResult(f"{name} is an image of {size}.", summary=f"image, {size}", images=(kept,))


def _as_text(file: BinaryIO, name: str) -> TextIO:
    """A file too large to hold is read in the encoding of its first block that is not ASCII."""
    block = read_about(file, _BLOCK)
    start, encoding, mark = decode(block)
    if is_binary(start):
        raise Refused(f"{name} is not a text file. Inspect it with a command.")
    while block and block.isascii() and file.tell() < FILE_BYTES:
        encoding = decode(block := read_about(file, _BLOCK))[1]
    file.seek(len(mark))
    return io.TextIOWrapper(file, encoding, "replace", "\n")


def _lines(file: TextIO, name: str) -> Iterator[tuple[str, int]]:
    """The start of each line, which is all of it that is ever in memory, and its length."""
    left = READ_BYTES
    while line := file.readline(LINE_CHARACTERS * 2):
        rest, length = line, len(line)
        while length <= left and not rest.endswith("\n") and (rest := file.readline(1 << 16)):
            length += len(rest)
        if (left := left - length) < 0:
            raise Refused(
                f"That goes past the first {READ_BYTES >> 20} MiB of {name}, which is the limit. "
                "Use a command such as tail or grep."
            )
        yield line, length


def _shortened(line: str, length: int) -> str:
    line = mask(line.rstrip("\r\n"))
    cut = f"[... this line has {length:,} characters]" if len(line) > LINE_CHARACTERS else ""
    return line[:LINE_CHARACTERS] + cut


async def _list(sandbox: Sandbox, call: Call) -> ToolResult:
    found = await _find(sandbox, "find.listing", call.arguments)
    return ToolResult(
        _listed(found, call.room) or "No files.", summary=count(found["total"], "file")
    )


async def _search(sandbox: Sandbox, call: Call) -> ToolResult:
    found = await _find(sandbox, "find.search", call.arguments, pattern=call.arguments["pattern"])
    summary = count(found["total"], "line") + " and more" * found["more"]
    return ToolResult(_listed(found, call.room) or "No matches.", summary=summary)


async def _find(sandbox: Sandbox, function: str, arguments: Json, **more: str) -> Json:
    reach, name = sandbox.reach, arguments.get("path") or "."
    path = reach.readable(name)
    with _explained(name):
        path.stat()
    hidden = None if reach.owns(path) else [str(each) for each in reach.hidden_in(path)]
    glob = arguments.get("glob") or ""
    imports = {each.parent for each in search_imports()}
    return await sandbox.call(
        function, SEARCH_SECONDS, *imports, path=str(path), glob=glob, hidden=hidden, **more
    )


def _listed(found: Json, room: int) -> str:
    text, more = "\n".join(found["lines"]), "\n[There are more. Narrow it with `path` or `glob`.]"
    if len(text) + len(more) > room:
        return text[: room - len(more)].rpartition("\n")[0] + more
    return text + more if found["more"] else text


def _plan_write(reach: Reach, arguments: Json) -> Change:
    path, text = reach.target(arguments["path"]), storable(arguments["content"])
    if arguments["path"].endswith("/"):
        raise Refused(f"{arguments['path']} names a folder. Write a file in it, and it is made.")
    if len(text.encode()) > FILE_BYTES:
        raise Refused(f"The content is over the limit of {FILE_BYTES >> 20} MiB. Split it.")
    try:
        was = _load(reach, path) or Content("(not shown)")
    except FileNotFoundError:
        return Change(path, Content().encode(text), diff(reach.name(path), None, text))
    return _change(reach, path, was, was.rewritten(text))


def _plan_edit(reach: Reach, arguments: Json) -> Change:
    path = reach.target(arguments["path"])
    was = _load(reach, path)
    if was is None:
        raise Refused(
            f"{reach.name(path)} is not text of at most {FILE_BYTES >> 20} MiB. Use a command."
        )
    text = was.replaced(arguments["old"], arguments["new"], everywhere=bool(arguments.get("all")))
    return _change(reach, path, was, text)


def _change(reach: Reach, path: Path, was: Content, text: str) -> Change:
    # A model may shorten a mask, and the transcripts of older versions hold no others.
    if MASK in text and MASK not in was.text and mask(was.text) != was.text:
        raise Refused(
            f"This file holds a key, and {MASK} alone stands for no key. Read the file again, "
            "and copy each mask whole."
        )
    return Change(path, was.encode(text), diff(reach.name(path), was.text, text))


def _load(reach: Reach, path: Path) -> Content | None:
    """None for a file that is too large, or is not text."""
    with reach.open(path) as file:
        if file.seek(0, io.SEEK_END) > FILE_BYTES:
            return None
        file.seek(0)
        return Content.decode(file.read())


async def _authorise(reach: Reach, plan: Plan, editable: str, call: Call) -> Call | ToolResult:
    if call.job.settings.approvals != "ask":
        return call
    with _explained(call.arguments["path"]):
        change = plan(reach, call.arguments)
    name, text = reach.name(change.path), call.arguments[editable]
    question = Question("tool", call.name, name, change.diff.text, "diff", text, ANY_FILE)
    permission = await permit_action(call.job, call.key, question, outside=False)
    return permission.applied_to(call, editable)


async def _apply(reach: Reach, plan: Plan, call: Call) -> ToolResult:
    with _explained(call.arguments["path"]):
        change = plan(reach, call.arguments)
        is_new = not os.path.lexists(change.path)
        reach.write(change.path, change.data)
    summary = f"+{change.diff.added} −{change.diff.removed}"
    text = f"Wrote {reach.name(change.path)} ({summary})."
    logged = clip(mask(change.diff.text), LOGGED_DIFF)
    if is_new and await _is_ignored(call.job, change.path):
        text += " Git ignores it, so it is not checked or merged unless you change .gitignore."
    if call.edited:
        text += f" The person edited your change first. This is what was written:\n{logged}"
    return ToolResult(text, summary=summary, diff=logged)


async def _is_ignored(job: Job, path: Path) -> bool:
    place = place_of(job.journal, job.card) if job.card.base else None
    if not (place and place.existing and path.is_relative_to(root := place.git.root.resolve())):
        return False
    asked = ("check-ignore", "--quiet", "--no-index", f"./{path.relative_to(root)}")
    return await place.git.answer(*asked) is not None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise Refused(f"{name} does not exist. list_files shows what does.") from error
    except OSError as error:
        raise Refused(f"{clip(name, 300)}: {error.strerror}. Check the path.") from error
