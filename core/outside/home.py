"""The folder in which an outside agent keeps one conversation, and what it needs to see."""

import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from string import Template

from handrail.core.base.errors import os_errors
from handrail.core.base.workspace import Workspace
from handrail.core.outside.access import Access
from handrail.core.outside.catalog import Launch
from handrail.core.sandbox.mounts import SYSTEM, Mount, shown, within
from handrail.core.sandbox.reach import Reach
from handrail.core.sandbox.toolchains import installation_of
from handrail.core.sandbox.walls import furnished


def open_home(workspace: Workspace, card: str, agent: str, program: str) -> Reach:
    """One to a conversation, so that no builder reads a judge's, or leaves settings for one."""
    homes = workspace.files(card).resolve() / "agents"
    with os_errors(homes, "Check that folder."):
        homes.mkdir(parents=True, exist_ok=True, mode=0o700)
        home = furnished(homes / sha256(f"{program}/{agent}".encode()).hexdigest()[:12])
    return Reach(home, home, True, (), home, ())


def launch_in(home: Reach, access: Access, values: Mapping[str, str]) -> Launch:
    """The program's arguments and variables with `values` filled in. Its files are written."""
    program = access.program
    parts = (program.keyed if access.model else program.logged_in, program.always)

    def filled(text: str) -> str:
        return Template(text).safe_substitute(values, home=home.root)

    with os_errors(home.root, "Retry the card, which starts the agent in a new folder."):
        for name, text in parts[0].files.items():
            home.write(home.root / name, filled(text).encode())
    variables = {name: filled(value) for part in parts for name, value in part.variables.items()}
    return Launch(
        tuple(filled(each) for part in reversed(parts) for each in part.args),
        {program.home_variable: str(home.root), **variables},
    )


def mounts_for(home: Reach, access: Access) -> list[Mount]:
    """Its folder, its installation, and any script that its arguments name."""
    named = [Path(each) for each in access.program.always.args if os.path.isfile(each)]  # noqa: PTH113
    scripts = [each for each in named if each.is_absolute()]
    needed = [*installation_of(access.path), *scripts]
    return shown([home.root], writable=True) + shown(e for e in needed if not within(e, SYSTEM))
