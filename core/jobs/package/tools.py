"""The packager's tools. None of them reaches past the pack and the output folder."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from handrail.core.agent.tool import (
    Call,
    Tool,
    ToolResult,
    argument,
    forgiving,
    parameters,
    unmasking,
)
from handrail.core.base.decoding import decode
from handrail.core.base.errors import HandrailError, JournalError, Refused, os_errors
from handrail.core.base.redaction import mask
from handrail.core.base.text import clip, count, storable
from handrail.core.jobs.package.blocks import FORMAT, read_blocks
from handrail.core.jobs.package.clean_room import CleanRoom
from handrail.core.jobs.package.license import LICENSE_FILE
from handrail.core.journal.records import Question
from handrail.core.sandbox.reach import Reach
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.tools.editing import diff
from handrail.core.tools.files import ANY_FILE, LOGGED_DIFF, file_tools
from handrail.core.tools.policy import permit_action

Run = Callable[[Call], Awaitable[ToolResult]]


def package_tools(room: CleanRoom, sandbox: Sandbox) -> list[Tool]:
    own = {tool.name: tool for tool in file_tools(sandbox)}
    reading = [own[name] for name in ("read_file", "list_files", "search_files")]
    write = Tool(
        "write_files",
        f"Create or replace files, then run both checks. `content` is blocks like this:\n{FORMAT}",
        parameters({"content": argument("string")}),
        partial(_write, sandbox.reach),
        partial(_authorise, sandbox.reach),
        repeatable=True,
    )
    completeness = Tool(
        "check_completeness",
        "List the exports and methods of the API surface that are not yet defined and exported.",
        parameters({}),
        partial(_completeness, room),
        read_only=True,
    )
    imports = Tool(
        "check_imports",
        "List the local imports that do not resolve, and the files that do not parse.",
        parameters({}),
        partial(_imports, room),
        read_only=True,
    )
    tools = [unmasking(write), own["edit_file"], completeness, imports, *reading]
    # An edit that was cut short may have been made, so it is not tried again.
    tools = [t if t is own["edit_file"] else replace(t, run=patient(t.run)) for t in tools]
    return [forgiving(t if t.read_only else _then_checking(room, t)) for t in tools]


def spec_tool(documents: dict[str, str]) -> Tool:
    """For the documents that the model's window has no room for in the task."""

    async def read(call: Call) -> ToolResult:
        name = call.arguments["document"].removesuffix(".json")
        if name not in documents:
            raise Refused(f"There is no document {name}. There are: {', '.join(documents)}.")
        start = max(call.arguments.get("offset") or 0, 0)
        end = start + call.room - 100
        more = f"\n[More follows. Read on with offset {end}.]" * (end < len(documents[name]))
        return ToolResult(documents[name][start:end] + more or "(nothing more)", summary=name)

    given = parameters({"document": argument("string")}, {"offset": argument("integer")})
    description = "Read a document of the specification, from a character offset."
    return forgiving(Tool("read_spec", description, given, read, read_only=True))


def patient(run: Run) -> Run:
    """Give a tool its time limit, and try it again when it fails through no fault of the agent."""

    async def attempt(call: Call) -> ToolResult:
        settings = call.job.settings.package
        retry = 0
        while True:
            try:
                async with asyncio.timeout(settings.tool_timeout):
                    return await run(call)
            except (Refused, JournalError):
                raise
            except TimeoutError:
                cause = f"it took over {settings.tool_timeout:g} s"
            except (HandrailError, OSError) as error:
                cause = str(error).rstrip(".")
            if retry >= settings.tool_retries:
                raise HandrailError(f"{call.name} failed {count(retry + 1, 'time')}: {cause}.")
            delay = settings.tool_retry_delay * 2**retry
            await call.job.notice(f"{call.name}: {cause}. Trying again in {delay:g} s.", "warning")
            await asyncio.sleep(delay)
            retry += 1

    return attempt


def _then_checking(room: CleanRoom, tool: Tool) -> Tool:
    async def both(call: Call) -> ToolResult:
        _, found = await room.inspect()
        problems = f", {count(len(found.problems), 'problem')}" if found.problems else ""
        text = f"{found.completeness()}\n{found.imports()}"
        return ToolResult(text, summary=found.coverage + problems)

    async def run(call: Call) -> ToolResult:
        wrote = await tool.run(call)
        if not wrote.ok:
            return wrote
        try:
            checked = await patient(both)(replace(call, name="Checking"))
        except JournalError:
            raise
        except HandrailError as error:
            checked = ToolResult(str(error), summary="not checked")
        text, summary = f"{wrote.text}\n{checked.text}", f"{wrote.summary}, {checked.summary}"
        return replace(wrote, text=text, summary=summary)

    return replace(tool, run=run)


async def _completeness(room: CleanRoom, call: Call) -> ToolResult:
    _, found = await room.inspect()
    return ToolResult(found.completeness(), ok=not found.missing, summary=found.coverage)


async def _imports(room: CleanRoom, call: Call) -> ToolResult:
    _, found = await room.inspect()
    summary = count(len(found.problems), "problem")
    return ToolResult(found.imports(), ok=not found.problems, summary=summary)


def _plan(reach: Reach, content: str) -> tuple[dict[Path, str], str]:
    """The files to write and their diff. Every path is judged before any file is written."""
    blocks = read_blocks(storable(content))
    try:
        files = {reach.target(name.replace("\\", "/")): text for name, text in blocks.items()}
    except Refused as error:
        raise Refused(f"{error} Nothing was written.") from error
    changes = []
    for path, text in files.items():
        name = reach.name(path)
        if name.startswith(f"{LICENSE_FILE}/"):
            raise Refused(f"{LICENSE_FILE} is a file that is added for you. Nothing was written.")
        with os_errors(clip(name, 300), "Nothing was written.", Refused):
            if path.is_dir() or any(each in files or each.is_file() for each in path.parents):
                raise Refused(f"{name} clashes with a folder or a file, so nothing was written.")
            before = decode(path.read_bytes())[0] if path.exists() else None
        changes.append(diff(name, before, text).text)
    return files, "".join(changes)


async def _authorise(reach: Reach, call: Call) -> Call | ToolResult:
    if call.job.settings.approvals != "ask":
        return call
    content = call.arguments["content"]
    files, changes = _plan(reach, content)
    names = ", ".join(map(reach.name, files))
    question = Question("tool", call.name, names, changes, "diff", content, ANY_FILE)
    permission = await permit_action(call.job, call.key, question, outside=False)
    return permission.applied_to(call, "content")


async def _write(reach: Reach, call: Call) -> ToolResult:
    files, changes = _plan(reach, call.arguments["content"])
    for path, text in files.items():
        reach.write(path, text.encode())
    edited = " The person edited them first." * call.edited
    text = f"Wrote {', '.join(map(reach.name, files))}.{edited}"
    logged = clip(mask(changes), LOGGED_DIFF)
    return ToolResult(text, summary=count(len(files), "file"), diff=logged)
