"""Parts a set-up script into installs, which all commits share, and what each commit must run."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from handrail.core.proof.ecosystems.catalog import ECOSYSTEMS
from handrail.core.proof.ecosystems.ecosystem import Ecosystem, Install, Words, chained, run_in
from handrail.core.proof.ecosystems.project import Project
from handrail.core.tools import rules

_TEXT = r"""(?:[^&|;\n()'"]|'[^']*'|"[^"]*")++"""
_STEP = re.compile(
    rf"\s*(?:\(cd (?P<folder>{_TEXT})&&(?P<inner>{_TEXT}(?:&&{_TEXT})*)\)|(?P<plain>{_TEXT}))"
    r"[ \t]*(?:&&|\n|\Z)"
)
# These change only the shell, so both parts need them.
_OF_THE_SHELL = re.compile(r"set -[\w -]+|(?:\.|source) [\w./-]+/activate|export \w+=[\w./:-]*")


@dataclass(frozen=True)
class SharedInstall:
    ecosystem: Ecosystem
    script: str
    relock: str  # what to try if it fails
    files: Mapping[str, bytes]
    folder: str  # where it runs

    def key(self, conditions: object) -> str:
        """It follows from all that the install can read, and from the programs that it runs."""
        files = {name: sha256(data).hexdigest() for name, data in self.files.items()}
        programs = [_identity(name) for name in self.ecosystem.toolchain]
        facts = json.dumps([self.script, self.folder, files, programs, conditions], sort_keys=True)
        return f"{self.ecosystem.name}-{sha256(facts.encode()).hexdigest()[:20]}"


@dataclass(frozen=True)
class Plan:
    shared: tuple[SharedInstall, ...]
    own: str
    warm: str = ""
    known: bool = False  # it holds nothing but installs


def plan_of(script: str, project: Project, *, confined: bool = True) -> Plan:
    """Only the installs that a script begins with are shared: anything else may change them."""
    steps: list[tuple[Ecosystem | None, str, Install]] = []
    here, position, script = project, 0, script.strip()
    while step := _STEP.match(script, position):
        if (text := (step["plain"] or "").strip()) and _OF_THE_SHELL.fullmatch(text):
            steps.append((None, "", Install(text, own=text)))
        elif (words := _words(text)) and len(words) == 2 and words[0] == "cd":
            steps.append((None, "", Install(text, own=text)))
            here = here.within(words[1])
        else:
            found = list(_installs(step, here))
            if not all(each and (confined or not each[2].in_home) for each in found):
                break
            steps += filter(None, found)
        position = step.end()
    families = dict.fromkeys(family for family, _, each in steps if family and each.shared)
    if not families or not all(_is_inside(name) for *_, each in steps for name in each.files):
        return Plan((), script)
    rest = script[position:].strip()
    has_own = rest or any(each.own for family, _, each in steps if family)
    own = chained(*(run_in(folder, each.own) for _, folder, each in steps))
    warm = "; ".join(run_in(folder, each.warm) for _, folder, each in steps if each.warm)
    return Plan(
        tuple(_shared(family, steps, project.folder) for family in families),
        "\n".join(filter(None, (own and rest and f"{own} || exit", rest))) or own
        if has_own
        else "",
        warm,
        known=not rest,
    )


def ecosystems_in(script: str) -> list[Ecosystem]:
    """Those whose programs a script names."""
    words = {word.rstrip("0123456789.") for word in re.findall(r"[\w.]+", script)}
    words |= {"python"} if words & {"pip", "pytest"} else {"npm"} if "npx" in words else set()
    return [each for each in ECOSYSTEMS if words & {*each.toolchain}]


def _installs(
    step: re.Match[str], project: Project
) -> Iterator[tuple[Ecosystem, str, Install] | None]:
    folder = (step["folder"] or "").strip()
    here = project.within(*(_words(folder) or (".",))[:1])
    for command in (step["inner"] or step["plain"]).split("&&"):
        words = _words(command) if _is_inside(here.folder) else None
        found = ((each, each.install(words, here)) for each in ECOSYSTEMS if words)
        yield next(((each, folder, install) for each, install in found if install), None)


def _shared(
    family: Ecosystem, steps: list[tuple[Ecosystem | None, str, Install]], folder: str
) -> SharedInstall:
    own = [(where, each) for owner, where, each in steps if owner in (None, family)]
    script = chained(*(run_in(where, each.shared) for where, each in own))
    relock = chained(*(run_in(where, each.relock or each.shared) for where, each in own))
    files = {name: data for _, each in own for name, data in each.files.items()}
    return SharedInstall(family, script, relock if relock != script else "", files, folder)


def _words(command: str) -> Words | None:
    parsed = rules.parse(command)
    return parsed[0] if parsed and len(parsed) == 1 else None


def _is_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")


def _identity(program: str) -> object:
    if found := shutil.which(program):
        real = Path(found).resolve()
        return str(real), real.stat().st_size, real.stat().st_mtime_ns
    return None
