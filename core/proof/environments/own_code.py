"""Makes a check run the commit's code, and not another copy, and lets its test runner be heard."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from shlex import join, quote

from handrail.core.engine.job import Job
from handrail.core.proof.ecosystems.catalog import ECOSYSTEMS
from handrail.core.proof.ecosystems.project import Project
from handrail.core.sandbox.environment import environment
from handrail.core.sandbox.link import RUNNER, runner_command
from handrail.core.sandbox.mounts import shown
from handrail.core.sandbox.view import View

PROBES = RUNNER / "probes"
MOST_MODULES = 500

_IMPORTED = re.compile(
    r"((?:[\w.-]+/){0,2}?(?:src|lib|python)/)(\w+)(?:\.py|/.*\.py)|([\w.-]+/)??(\w+)/__init__\.py"
    r"|()(\w+)\.py"
)
_NOT_THE_PRODUCT = re.compile(r"tests?(?:_\w+)?|conftest|setup|docs?|examples?|__\w+__")

# Stands before a program on PATH. A check often sets PYTHONPATH, which would drop the probe.
_SHIM = """#!/bin/sh
real=$(PATH=${{PATH##*{here}:}}; command -v {name}) && [ "$real" != {here}/{name} ] ||
  {{ echo "{name}: command not found" >&2; exit 127; }}
case ":$PYTHONPATH:" in
  *:{probes}:*) ;;
  *) export PYTHONPATH={probes}${{PYTHONPATH:+:$PYTHONPATH}} ;;
esac
{before}
exec "$real" "$@"
"""
_LISTENING = 'case " $* " in *" test "*) [ -z "$HANDRAIL_RESULTS" ] || exec {} "$real" "$@" ;; esac'


def instrumented(job: Job, project: Project, view: View, shims: Path) -> View:
    theirs = Project.at_a_glance(job.workspace.root)
    given = environment(job.settings.sandbox.variables, network=False)
    # A module that the commit has removed must not be found in the person's checkout either.
    modules = dict.fromkeys(_modules(theirs), "") | _modules(project)
    variables = {
        "HANDRAIL_PROJECT": str(project.root),
        "HANDRAIL_CHECKOUT": str(_top(job, project)),
        "HANDRAIL_MODULES": "\n".join(map("=".join, list(modules.items())[:MOST_MODULES])),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(PROBES), given.get("PYTHONPATH")))),
        "NODE_OPTIONS": f"--require {json.dumps(str(PROBES / 'node.cjs'))} "
        + given.get("NODE_OPTIONS", ""),
    }
    _write_shims(shims, project)
    first = (shims, *view.first_on_path, *_in_place_of_theirs(job, project))
    opened = (*view.opened, *shown([shims]))
    return replace(view, variables=variables, first_on_path=first, opened=opened)


def _modules(project: Project) -> dict[str, str]:
    """What Python could import from the project, with the folder that holds each."""
    found = (_IMPORTED.fullmatch(name) for name in project.find("*.py"))
    pairs = [(m[2] or m[4] or m[6], m[1] or m[3] or "") for m in found if m]
    return {
        name: str(project.root / project.path(folder or "."))
        for name, folder in sorted(pairs, key=lambda pair: -len(pair[1]))
        if not _NOT_THE_PRODUCT.fullmatch(name)
        and not re.match("tests?/|docs?/|examples?/", folder)
        if not (folder and project.has(f"{folder}__init__.py"))
    }


def _top(job: Job, project: Project) -> Path:
    """The top of the person's own checkout."""
    return job.workspace.root.joinpath(*[".."] * len(Path(project.folder).parts)).resolve()


def _in_place_of_theirs(job: Job, project: Project) -> list[Path]:
    """For each folder of the person's checkout that is on PATH, the commit's."""
    top = _top(job, project)
    on_path = (Path(each).resolve() for each in os.get_exec_path() if each.startswith("/"))
    return [project.root / each.relative_to(top) for each in on_path if each.is_relative_to(top)]


def _write_shims(shims: Path, project: Project) -> None:
    listening = _LISTENING.format(join(runner_command("listening")))
    where = {"here": quote(str(shims)), "probes": quote(str(PROBES))}
    wrapped = {"python3": "", "python": "", "pytest": "", "go": listening, "cargo": listening}
    scripts = {
        name: _SHIM.format(name=name, before=before, **where)
        for name, before in wrapped.items()
        if shutil.which(name)
    }
    for ecosystem in ECOSYSTEMS:
        for name, command in ecosystem.programs(project).items():
            # Only where an installed copy would otherwise answer to the name.
            if re.fullmatch(r"\w[\w.-]*", name) and name not in wrapped and _is_installed(name):
                scripts[name] = f'#!/bin/sh\n{command} "$@"\n'
    for name, text in scripts.items():
        (shims / name).write_text(text)
        (shims / name).chmod(0o755)


def _is_installed(program: str) -> bool:
    found = shutil.which(program)
    of_the_system = found and str(Path(found).resolve().parent) in ("/usr/bin", "/bin", "/usr/sbin")
    return bool(found) and not of_the_system and program not in ("node", "npm")
