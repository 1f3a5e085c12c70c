"""`handrail skills list`."""

import shutil
from argparse import ArgumentParser

from handrail.core.base.text import headline
from handrail.core.base.workspace import Workspace
from handrail.core.tools.skills import find_skills, needs_trust
from handrail.skills.catalog import BUNDLED
from handrail.skills.skill import Skill
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.output import table


def declare_skills(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["list"], help="list them (the default)")
    parser.set_defaults(run=list_skills)


def list_skills(call: Invocation) -> None:
    workspace = call.workspace
    catalog = find_skills(workspace, untrusted=True)
    for problem in catalog.problems:
        call.warn(f"skipped a skill. {problem}")
    skills = sorted(catalog.skills, key=lambda skill: skill.name.casefold())
    untrusted = [skill for skill in skills if needs_trust(workspace, skill.path)]
    value = [
        {
            "name": skill.name,
            "description": skill.description,
            "path": str(skill.path),
            "trusted": skill not in untrusted,
        }
        for skill in skills
    ]
    names = max((len(skill.name) for skill in skills), default=0)
    room = max(shutil.get_terminal_size().columns - names - len("  bundled  "), 30)
    rows = [
        (skill.name, _origin(workspace, skill), headline(skill.description, room))
        for skill in skills
    ]
    call.give(value, table(rows))
    if untrusted:
        waiting = ", ".join(skill.name for skill in untrusted)
        call.warn(f"agents do not get {waiting} until you run `{call.command('trust')}`.")


def _origin(workspace: Workspace, skill: Skill) -> str:
    if skill.path.is_relative_to(BUNDLED):
        return "bundled"
    return "project" if skill.path.is_relative_to(workspace.root) else "user"
