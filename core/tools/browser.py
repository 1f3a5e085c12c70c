"""The browser: as a tool for agents, and as checks that the engine runs."""

import asyncio
import json
import re
import time
from dataclasses import asdict, replace
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, forgiving, parameters
from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.record import Json
from handrail.core.base.redaction import unmask
from handrail.core.base.text import clip, count, headline, plain
from handrail.core.journal.records import Question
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
from handrail.core.tools.browser_language import BrowserStep
from handrail.core.tools.browser_session import BrowserSession
from handrail.core.tools.browser_steps import opening, parse_browser_check, read_call
from handrail.core.tools.policy import permit, permit_action

BROWSER_CHECK_GUIDE = files(__package__).joinpath("browser_checks.md").read_text("utf-8").strip()

PATIENCE = 5.0  # seconds that a step waits for what it needs
VISIT_SECONDS = 300.0
PAGE_CHARACTERS = 6_000
SHORT = 200  # characters that are repeated even if they have not changed

ANY_PAGE = "any page of the project"

_PAGES = (".html", ".htm", ".svg")
_SEEN = {
    "errors": "Console errors",
    "failed": "Failed requests",
    "offline": "Not loaded, as there is no internet here",
    "dialogs": "Dialogs, accepted",
    "downloads": "Downloaded",
    "held": "Still held down",
}
_NO_PAGE = "No page is open. Give a `url`, or begin the steps with `open`."
# A line of an access log that tells of no fault. One page makes dozens.
_SERVED_WELL = re.compile(r'(?m)^.*"GET \S+ HTTP/[\d.]+" (200|304) .*$\n?')


def browser_tools(sandbox: Sandbox) -> list[Tool]:
    """Empty where there is no Chromium; `NoBrowser(settings)` says how to get it."""
    if find_chromium(sandbox.settings) is None:
        return []
    tester, text = Tester(sandbox), argument("string")
    action = parameters({"type": text}, {"selector": text, "value": text})
    test = Tool(
        "browser_test",
        "Use a page in Chromium, 1280x800; gives text, errors and a screenshot. `url` (a project "
        "file or localhost) opens afresh; without it the last page goes on. `start_command` starts "
        'a server. `steps`, one a line: click "Save", drag canvas at 5,5 to 90,5 with Shift, '
        'fill #a "x", hold KEY, js CODE, resize 375x667. The step `help` lists all.',
        parameters(
            {},
            {
                "url": text,
                "start_command": text,
                "steps": text,
                "actions": {"type": "array", "items": action},
            },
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
    """The browser tools of one sandbox, and the page and the dev server that they share."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._server: DevServer | None = None
        self._command = ""
        self._session: BrowserSession | None = None
        self._shown: Json = {}

    async def authorise(self, call: Call) -> Call | ToolResult:
        if _asks_for_help(call):
            return ToolResult(
                f"{BROWSER_CHECK_GUIDE}\n\nThis call ran nothing.", summary="the steps"
            )
        (steps, command), sandbox = _asked(call), self._sandbox
        lines = [*map(_in_words, steps)] or ["look at the page"]
        question = Question("tool", call.name, lines[0], "\n".join(lines), rule=ANY_PAGE)
        visit = await permit_action(call.job, call.key, question, outside=not sandbox.confined)
        if not visit.allowed:
            return visit.refusal
        if not command:
            return call
        # It is a command like any other, and the same rules hold for it.
        permission = await permit(call.job, sandbox, call.key, "run_bash", command)
        return permission.applied_to(call, "start_command")

    async def test(self, call: Call) -> ToolResult:
        steps, command = _asked(call)
        notes = [f"[The person changed the command to: {command}]"] * call.edited
        if not (opening(steps) or await self._page_is_open()):
            if "url" not in call.arguments:
                raise Refused(_NO_PAGE)
            steps = read_call(call.arguments | {"url": "/"})
        if first := opening(steps):
            steps[steps.index(first)] = await self._reachable(call, first, command, notes)
        report = await self._take([*steps, BrowserStep("settle")], fresh=first is not None)
        said = zip(steps, report["said"], strict=False)
        notes += [f"{step.source} -> {result}" for step, result in said if result]
        if report["failure"]:
            notes.insert(0, f"FAILED: {_failure(steps, report)}")
        if report["lost"]:
            notes.append("The page was closed. Give a `url` to open it again.")
        if report["failure"] or report["failed"]:
            notes += _server_output(self._server)
        known = self._shown if steps and not first else {}  # A call with no steps is there to look.
        page = _page(report, min(PAGE_CHARACTERS, call.room // 2), known)
        self._shown = {key: report.get(key) for key in ("text", "controls")}
        folder = call.job.workspace.files(call.job.id)
        problems = len(report["errors"]) + len(report["failed"])
        return ToolResult(
            plain("\n".join([*notes, page])),
            ok=not report["failure"],
            summary=headline(plain(report["failure"]), 60) or count(problems, "error"),
            images=tuple(
                keep_image(one, folder, "screenshot", "png") for one in report["pictures"]
            ),
        )

    async def _reachable(
        self, call: Call, first: BrowserStep, command: str, notes: list[str]
    ) -> BrowserStep:
        """The step that opens the page, once its server is up."""
        if command:
            first = await self._serve(command, _in_project(first, self._sandbox.cwd), notes)
            if first.port:
                await call.job.write(Transaction.set_state, call.job.id, LAST_SERVER, command)
        elif (port := first.port) and not await opens(await self._sandbox.link(), port, PATIENCE):
            raise Refused(
                f"Nothing listens on port {port}. Pass `start_command`, or a file as the `url`."
            )
        return first

    async def _page_is_open(self) -> bool:
        session = self._session
        return bool(session and session.link is await self._sandbox.link() and session.alive)

    async def _take(self, steps: list[BrowserStep], *, fresh: bool) -> Json:
        request = _request(self._sandbox, steps, picture=True) | {"fresh": fresh}
        session = self._session
        if not (session and await self._page_is_open()):
            await asyncio.to_thread(compile_playwright)
            session = await BrowserSession.start(self._sandbox, _chromium(self._sandbox))
            self._session = session
        report = await session.ask(request, VISIT_SECONDS)
        if report.get("lost", True):
            session.close()
        return _launched(report)

    async def stop(self, call: Call | None = None) -> ToolResult:
        server, self._server = self._server, None
        if server is None or not server.link.alive:
            return ToolResult("No dev server is running.")
        await server.stop()
        return ToolResult("\n".join(["Stopped the dev server.", *_server_output(server)]))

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


async def run_browser_check(
    sandbox: Sandbox, text: str, *, timeout: float = VISIT_SECONDS, pictures: Path | None = None
) -> Ran:
    """Code 0 if every step held. Asks nobody. Raises NoBrowser, or an error for a bad line.

    The page as it was when a step failed is kept in the folder `pictures`.
    """
    steps, began = parse_browser_check(text), time.monotonic()
    _chromium(sandbox)
    try:
        async with asyncio.timeout(timeout):
            failure, picture = await _check(sandbox, steps)
    except TimeoutError:
        return Ran(1, f"The check did not end within {timeout:g} s.", timeout, timed_out=True)
    except Refused as error:
        failure, picture = str(error), ""
    output = plain(failure) or f"All {count(len(steps), 'step')} held."
    name = keep_image(picture, pictures, "check", "png") if picture and pictures else ""
    return Ran(int(bool(failure)), output, time.monotonic() - began, screenshot=name)


async def _check(sandbox: Sandbox, steps: list[BrowserStep]) -> tuple[str, str]:
    """What went wrong, if anything did, and a picture of it in base64."""
    server = None
    try:
        if steps[0].do == "serve":
            serve, *steps = steps
            port = next(step.port for step in steps if step.port)
            try:
                if await is_open(await sandbox.link(), port):
                    raise Refused(f"Port {port} is in use, and another's server proves nothing.")
                server = await DevServer.start(sandbox, shell_command(serve.value), port)
                await server.listening()
            except Refused as error:
                return f"{error}\n({serve.source})", ""
        await asyncio.to_thread(compile_playwright)
        report = await sandbox.call(
            "browser.visit",
            VISIT_SECONDS,
            *filter(None, [browser_packages()]),
            chromium=str(_chromium(sandbox)),
            root=str(sandbox.root),
            **_request(sandbox, steps, picture=False),
        )
    finally:
        if server:
            await server.stop()
    if not _launched(report)["failure"]:
        return "", ""
    output = _server_output(server)
    account = "\n".join([_failure(steps, report), "", _page(report, 1_500, {}), *output])
    return account, "".join(report["pictures"][-1:])


def _server_output(server: DevServer | None) -> list[str]:
    said = _SERVED_WELL.sub("", server.output).strip() if server else ""
    return [f"Server output:\n{said}"] * bool(said)


def _asks_for_help(call: Call) -> bool:
    return "help" in map(str.strip, call.arguments.get("steps", "").lower().splitlines())


def _asked(call: Call) -> tuple[list[BrowserStep], str]:
    """The steps on the page, and the command that starts its server."""
    command = call.arguments.get("start_command") or ""
    command = "" if command.strip().lower() in ("", "none", "null") else command
    steps = read_call(call.arguments)
    if steps and steps[0].do == "serve":
        serve, *steps = steps
        if command not in ("", serve.value) and not call.edited:
            raise Refused(f"{serve.source}: `start_command` names another server. Give one.")
        command = command or serve.value
    if command and not opening(steps):
        steps = [step for step in read_call(call.arguments | {"url": "/"}) if step.do != "serve"]
    return steps, command


def _in_words(step: BrowserStep) -> str:
    """All that it will do, for the person who is asked."""
    stops = (f"by {each.by}" if each.by else f"to {each.target} {each.at}" for each in step.stops)
    parts = (step.do, step.target, step.at, *stops, *step.keys, step.button, step.value)
    return " ".join(filter(None, (*parts, *step.files, step.content, step.script)))


def _request(sandbox: Sandbox, steps: list[BrowserStep], *, picture: bool) -> Json:
    unset = asdict(BrowserStep(""))
    given = [asdict(replace(_in_project(step, sandbox.cwd), source="")) for step in steps]
    brief = [
        {"target": "", "value": ""} | {key: each[key] for key in each if each[key] != unset[key]}
        for each in given
    ]
    return {
        "steps": unmask(json.loads(json.dumps(brief))),
        "patience": PATIENCE,
        "picture": picture,
    }


def _launched(report: Json) -> Json:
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
    """The cause first, since lists and cards show only how a line begins."""
    failed = "".join(step.source for step in steps[len(report["said"]) :][:1])
    return f"{report['failure']}, at {failed or 'the end'}"


def _page(report: Json, limit: int, known: Json) -> str:
    lines = [
        f"{title}:\n  " + "\n  ".join(report[key]) for key, title in _SEEN.items() if report[key]
    ]
    if not report["errors"] and not report["failed"]:
        lines.append("No console errors or failed requests.")
    if "sound" in report:
        lines.append(f"Heard during these steps: {report['sound']}")
    if "url" in report:
        lines.append(f"Page: {report['title'][:200] or '(no title)'}, at {report['url'][:200]}")
        parts = {
            "text": clip(report["text"].strip(), limit) or "(no text)",
            "controls": f"Controls: {', '.join(report['controls']) or 'none'}",
        }
        same = [key for key in parts if report[key] == known.get(key) and len(parts[key]) > SHORT]
        lines += [text for key, text in parts.items() if key not in same]
        if same:
            lines.append(f"Unchanged: its {' and '.join(same)}. A call with no steps shows all.")
    return "\n".join(lines)
