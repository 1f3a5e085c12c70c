"""Whether an outside agent can start, and how it reaches a model: by an endpoint or a login."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import record
from handrail.core.engine.job import Job
from handrail.core.model import target as hosts
from handrail.core.model.client import Models, reported
from handrail.core.model.listener import JobListener
from handrail.core.model.probe import check_endpoints, check_job, diagnose, find_fault
from handrail.core.model.target import Target, find_target
from handrail.core.model.types import Misconfigured
from handrail.core.outside.catalog import Program, find_program, programs
from handrail.core.outside.logins import is_logged_in
from handrail.core.settings.agents import OWN, outside_agent
from handrail.core.settings.schema import Settings

FORMATS = {
    "chat": "Chat Completions",
    "responses": "Responses",
    "messages": "Messages",
    "gemini": "Gemini's API",
}
_SPOKEN = {
    hosts.OPENAI: ("chat", "responses"),
    hosts.ANTHROPIC: ("chat", "messages"),
    hosts.OPENROUTER: ("chat", "responses", "messages"),
    hosts.DEEPSEEK: ("chat",),
    hosts.GEMINI: ("chat", "gemini"),
}


@record
class Access:
    program: Program
    path: Path  # of its command
    model: str = ""  # as the settings name it, where it goes through an endpoint

    @property
    def through(self) -> str:
        if self.model:
            return self.model
        return "its login" if is_logged_in(self.program) else "its own settings"


@record
class Readiness:
    name: str
    title: str
    path: str  # empty if it is not installed
    ready: bool
    detail: str
    fix: str = ""


def find_command(program: Program) -> Path | None:
    found = shutil.which(os.path.expanduser(program.command))  # noqa: PTH111
    return Path(found).absolute() if found else None


def installed_command(program: Program) -> Path:
    if path := find_command(program):
        return path
    if not program.command:
        raise Misconfigured(f"{program.name} has no command. Set acp.{program.name}.command.")
    fix = f"Run: {program.install}" if program.install else f"Correct acp.{program.name}.command."
    raise Misconfigured(f"{program.name} is not installed: there is no {program.command}. {fix}")


def login_command(program: Program) -> list[str]:
    return [str(installed_command(program)), *program.login]


def find_access(settings: Settings, name: str, role: str) -> Access:
    """Its own model in the settings comes first, then its login, then the role's model."""
    program = find_program(settings, name)
    path = installed_command(program)
    if program.model and program.wire:
        find_target(settings, program.model)
        return Access(program, path, program.model)
    if is_logged_in(program) or not (program.wire or program.login_files):
        return Access(program, path)
    model = settings.models.get(role) or settings.model
    if program.wire and model and speaks(find_target(settings, model), program.wire):
        return Access(program, path, model)
    ways = [f"run `handrail agents login {name}`"] * bool(program.login_files)
    if wire := FORMATS.get(program.wire):
        ways.append(f"set acp.{name}.model to a model on an endpoint that speaks {wire}")
    fix = ", or ".join(ways)
    raise Misconfigured(f"{name} has no login and no endpoint. {fix[0].upper()}{fix[1:]}.")


def speaks(target: Target, wire: str) -> bool:
    """A server that nothing is known of is given a try: most speak several formats."""
    if target.host in _SPOKEN:
        return wire in _SPOKEN[target.host]
    return target.wire in ("auto", wire)


def readiness(settings: Settings) -> list[Readiness]:
    found = []
    for name, program in programs(settings).items():
        path = str(find_command(program) or "")
        try:
            through = find_access(settings, name, "worker").through
            found.append(Readiness(name, program.title, path, True, f"ready, with {through}"))
        except HandrailError as error:
            detail = "not ready" if path else "not installed"
            fix = str(error).partition(". ")[2]
            found.append(Readiness(name, program.title, path, False, detail, fix))
    return found


def check_choice(settings: Settings, given: str) -> None:
    """Raises HandrailError unless the agent that is given as NAME or ROLE=NAME is ready."""
    role, _, name = given.strip().rpartition("=")
    if name != OWN:
        find_access(settings, name, role or "worker")


async def check_roles(settings: Settings, roles: Sequence[str]) -> None:
    """Before a card is made. Raises HandrailError unless each role can be filled."""
    outside = _accesses(settings, roles)
    await check_endpoints(settings, [role for role in roles if role not in outside])
    async with Models(settings) as models:
        for model in {each.model for each in outside.values() if each.model}:
            route = await models.route(model)
            # A trial request would be in handrail's format, which need not be the agent's.
            if fault := await find_fault(route, trial=False):
                raise Misconfigured(". ".join(diagnose(route, fault)))


async def check_job_roles(job: Job, *roles: str, model: str = "") -> None:
    """For `JobKind.prepare`. A `model` is in place of the roles' own, and of their agents."""
    async with reported(JobListener(job)):
        outside = {} if model else _accesses(job.settings, roles)
    await check_job(job, *(role for role in roles if role not in outside), model=model)


def _accesses(settings: Settings, roles: Sequence[str]) -> dict[str, Access]:
    names = {role: outside_agent(settings, role) for role in roles}
    return {role: find_access(settings, name, role) for role, name in names.items() if name}
