"""`handrail doctor`."""

import asyncio
import shutil
import textwrap
from argparse import ArgumentParser
from collections.abc import AsyncIterator
from dataclasses import asdict

from handrail.core.base.errors import HandrailError
from handrail.core.reports.doctor import (
    Finding,
    examine_agents,
    examine_machine,
    examine_models,
    from_error,
)
from handrail.core.settings.load import read_settings
from handrail.core.settings.schema import Settings
from handrail.tui.cli.exits import Exit
from handrail.tui.cli.invocation import Invocation

_MARKS = {"ok": ("✓", "good"), "warning": ("!", "warn"), "error": ("✗", "bad")}
_INDENT = " " * 16


def declare_doctor(parser: ArgumentParser) -> None:
    parser.set_defaults(run=doctor)


def doctor(call: Invocation) -> Exit:
    findings = asyncio.run(_report(call))
    call.give([asdict(finding) for finding in findings])
    broken = {finding.name for finding in findings if finding.status == "error"}
    if broken & {"settings", "endpoint", "tool calling", "agent"}:
        return Exit.USAGE
    return Exit.FAILED if broken else Exit.PASSED


async def _report(call: Invocation) -> list[Finding]:
    findings = []
    async for finding in _examine(call):
        findings.append(finding)
        mark, tone = _MARKS[finding.status]
        call.out.write(f"{mark} {finding.name}".ljust(len(_INDENT)), tone)
        call.say(_wrapped(finding.detail).lstrip())
        if finding.fix:
            # Not wrapped, since it may hold a command to copy.
            call.say(f"{_INDENT}{finding.fix}", "strong")
    return findings


async def _examine(call: Invocation) -> AsyncIterator[Finding]:
    workspace = call.workspace
    try:
        reading = read_settings(workspace, call.flags)
    except HandrailError as error:
        settings = Settings()
        yield from_error("settings", error)
    else:
        settings = reading.settings
        if reading.problem:
            yield from_error("settings", reading.problem, "warning")
        for held in reading.held_back:
            fix = f"If you vouch for that file, run `{call.command('trust')}`."
            yield Finding("settings", "warning", f"held back from {held}", fix)
        async for finding in examine_models(settings):
            yield finding
    async for finding in examine_machine(settings, workspace):
        yield finding
    async for finding in examine_agents(settings):
        yield finding


def _wrapped(text: str) -> str:
    width = max(60, shutil.get_terminal_size((1000, 24)).columns)
    return textwrap.fill(
        text,
        width,
        initial_indent=_INDENT,
        subsequent_indent=_INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )
