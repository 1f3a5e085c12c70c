"""The browser: as a tool for agents, and as checks that the engine runs."""

import asyncio
import time
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

from handrail.core.errors import HandrailError, Refused
from handrail.core.journal.records import Json, Question
from handrail.core.journal.transaction import Transaction
from handrail.core.sandbox.chromium import (
    NoBrowser,
    browser_packages,
    compile_playwright,
    find_chromium,
)
from handrail.core.sandbox.output import keep_image
from handrail.core.sandbox.preview import LAST_SERVER
from handrail.core.sandbox.sandbox import Ran, Sandbox, shell_command
from handrail.core.sandbox.server import DevServer, is_open, opens
from handrail.core.text import clip, count, plain
from handrail.core.tools.browser_steps import (
    ACTIONS,
    BrowserStep,
    parse_browser_check,
    read_actions,
)
from handrail.core.tools.policy import permit, permit_action
from handrail.core.tools.tool import Call, Tool, ToolResult, argument, forgiving, parameters

BROWSER_CHECK_GUIDE = files(__package__).joinpath("browser_checks.md").read_text("utf-8").strip()

PATIENCE = 5.0  # seconds that a step waits for what it needs
VISIT_SECONDS = 300.0
PAGE_CHARACTERS = 6_000

ANY_PAGE = "any page of the project"

_PAGES = (".html", ".htm", ".svg")
_SEEN = {
    "errors": "Console errors",
    "failed": "Failed requests",
    "offline": "Not loaded, as there is no internet here",
    "dialogs": "Dialogs, accepted",
}


def browser_tools(sandbox: Sandbox) -> list[Tool]:
    """Empty where there is no Chromium; `NoBrowser(settings)` says how to get it."""
    if find_chromium(sandbox.settings) is None:
        return []
    tester, text = Tester(sandbox), argument("string")
    kind = {"type": "string", "description": "|".join(ACTIONS)}
    action = parameters({"type": kind}, {"selector": text, "value": text})
    test = Tool(
        "browser_test",
        "Open a project file or localhost URL in a fresh Chromium and take actions. Returns page "
        "text, console errors, failed requests and a screenshot. `value` is the text, key, "
        "milliseconds, JavaScript or WxH. `start_command` starts a server, which stays up.",
        parameters(
            {"url": text}, {"start_command": text, "actions": {"type": "array", "items": action}}
        ),
        tester.test,
        tester.authorise,
    )
    stop = Tool(
        "stop_dev_server",
        "Stop browser_test's server.",
        parameters({}),
        tester.stop,
        repeatable=True,
    )
    return [forgiving(test), stop]


class Tester:
    """The browser tools of one sandbox, and the dev server that they share."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._server: DevServer | None = None
        self._command = ""

    async def authorise(self, call: Call) -> Call | ToolResult:
        steps, sandbox = _steps(call), self._sandbox
        lines = [" ".join(filter(None, (step.do, step.target, step.value))) for step in steps]
        question = Question("tool", call.name, lines[0], "\n".join(lines), rule=ANY_PAGE)
        visit = await permit_action(call.job, call.key, question, outside=not sandbox.confined)
        if not visit.allowed:
            return visit.refusal
        if not (command := _start_command(call)):
            return call
        # It is a command like any other, and the same rules hold for it.
        permission = await permit(call.job, sandbox, call.key, "run_bash", command)
        return permission.applied_to(call, "start_command")

    async def test(self, call: Call) -> ToolResult:
        steps, command = _steps(call), _start_command(call)
        notes = [f"[The person changed the command to: {command}]"] * call.edited
        if command:
            steps[0] = await self._serve(command, _in_project(steps[0], self._sandbox.cwd), notes)
            if steps[0].port:
                await call.job.write(Transaction.set_state, call.job.id, LAST_SERVER, command)
        elif (port := steps[0].port) and not await opens(
            await self._sandbox.link(), port, PATIENCE
        ):
            raise Refused(
                f"Nothing listens on port {port}. Pass `start_command`, or a file as the `url`."
            )
        report = await _visit(self._sandbox, [*steps, BrowserStep("settle")], picture=True)
        said = zip(steps, report["said"], strict=False)
        notes += [f"{step.source} -> {result}" for step, result in said if result]
        if report["failure"]:
            notes.append(f"FAILED at {_failure(steps, report)}")
        if self._server and (report["failure"] or report["failed"]):
            notes.append(f"Server output:\n{self._server.output}")
        page = _page(report, min(PAGE_CHARACTERS, call.room // 2))
        folder = call.job.workspace.files(call.job.id)
        problems = len(report["errors"]) + len(report["failed"])
        return ToolResult(
            plain("\n".join([*notes, page])),
            ok=not report["failure"],
            summary="a step failed" if report["failure"] else count(problems, "error"),
            images=tuple(
                keep_image(one, folder, "screenshot", "png") for one in report["pictures"]
            ),
        )

    async def stop(self, call: Call | None = None) -> ToolResult:
        server, self._server = self._server, None
        if server is None or not server.link.alive:
            return ToolResult("No dev server is running.")
        await server.stop()
        return ToolResult(f"Stopped the dev server. Its last output:\n{server.output or '(none)'}")

    async def _serve(self, command: str, first: BrowserStep, notes: list[str]) -> BrowserStep:
        """Returns the step that opens the page. A `url` with no port is a path on this server."""
        link, server = await self._sandbox.link(), self._server
        if server and command == self._command and await is_open(link, first.port or server.port):
            notes.append("The server was up already. To restart it, call stop_dev_server first.")
        else:
            await self.stop()
            if first.port and await is_open(link, first.port):
                notes.append(
                    f"Port {first.port} was in use already, so this may be an older server."
                )
            server = await DevServer.start(self._sandbox, shell_command(command), first.port or 0)
            self._server, self._command = server, command
            if first.port:
                await server.listening()
            elif not await server.find_port(optional=urlsplit(first.value).path.endswith(_PAGES)):
                return first
        return replace(first, value=urljoin(f"http://localhost:{server.port}/", first.value))


async def run_browser_check(sandbox: Sandbox, text: str, *, timeout: float = VISIT_SECONDS) -> Ran:
    """Code 0 if every step held. Asks nobody. Raises NoBrowser, or an error for a bad line."""
    steps, began = parse_browser_check(text), time.monotonic()
    _chromium(sandbox)
    try:
        async with asyncio.timeout(timeout):
            failure = await _check(sandbox, steps)
    except TimeoutError:
        return Ran(1, f"The check did not end within {timeout:g} s.", timeout, timed_out=True)
    except Refused as error:
        failure = str(error)
    output = plain(failure) or f"All {count(len(steps), 'step')} held."
    return Ran(int(bool(failure)), output, time.monotonic() - began)


async def _check(sandbox: Sandbox, steps: list[BrowserStep]) -> str:
    """What went wrong, if anything did."""
    server = None
    try:
        if steps[0].do == "serve":
            serve, *steps = steps
            port = steps[0].port or 0
            if await is_open(await sandbox.link(), port):
                return (
                    f"{serve.source}\nPort {port} is in use, and another's server proves nothing."
                )
            server = await DevServer.start(sandbox, shell_command(serve.value), port)
            try:
                await server.listening()
            except Refused as error:
                return f"{serve.source}\n{error}"
        report = await _visit(sandbox, steps, picture=False)
    finally:
        if server:
            await server.stop()
    if not report["failure"]:
        return ""
    output = [f"Server output:\n{server.output}"] if server and server.output else []
    return "\n".join([_failure(steps, report), "", _page(report, 1_500), *output])


def _steps(call: Call) -> list[BrowserStep]:
    return read_actions(call.arguments["url"], call.arguments.get("actions") or [])


def _start_command(call: Call) -> str:
    command = call.arguments.get("start_command") or ""
    return "" if command.strip().lower() in ("", "none", "null") else command


async def _visit(sandbox: Sandbox, steps: list[BrowserStep], *, picture: bool) -> Json:
    steps = [_in_project(step, sandbox.cwd) for step in steps]
    await asyncio.to_thread(compile_playwright)
    report = await sandbox.call(
        "browser.visit",
        VISIT_SECONDS,
        *filter(None, [browser_packages()]),
        chromium=str(_chromium(sandbox)),
        steps=[{"do": step.do, "target": step.target, "value": step.value} for step in steps],
        patience=PATIENCE,
        picture=picture,
    )
    if "unlaunched" in report:
        raise HandrailError(
            "Chromium could not start. Name another in the `chromium` setting. "
            f"It said:\n{clip(plain(report['unlaunched']), 1_500)}"
        )
    return report


def _chromium(sandbox: Sandbox) -> Path:
    if found := find_chromium(sandbox.settings):
        return found
    raise NoBrowser(sandbox.settings)


def _in_project(step: BrowserStep, cwd: Path) -> BrowserStep:
    """A file that is opened by its absolute path, named from the project's folder instead."""
    path = Path(unquote(urlsplit(step.value).path)) if step.do == "open" else Path()
    if step.port or not path.is_relative_to(cwd):
        return step
    after = step.value.removeprefix(urlsplit(step.value).path)
    return replace(step, value=quote(str(path.relative_to(cwd))) + after)


def _failure(steps: list[BrowserStep], report: Json) -> str:
    failed = steps[min(len(report["said"]), len(steps) - 1)]
    return f"{failed.source}\n  but {report['failure']}"


def _page(report: Json, limit: int) -> str:
    lines = [
        f"{title}:\n  " + "\n  ".join(report[key]) for key, title in _SEEN.items() if report[key]
    ]
    if not report["errors"] and not report["failed"]:
        lines.append("No console errors or failed requests.")
    if "url" in report:
        lines.append(f"Page: {report['title'][:200] or '(no title)'}, at {report['url'][:200]}")
        lines.append(clip(report["text"].strip(), limit) or "(no text)")
        lines.append(f"Controls: {', '.join(report['controls']) or 'none'}")
    return "\n".join(lines)
