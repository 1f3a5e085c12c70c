"""The ecosystems that handrail knows, and what they find in a project."""

import posixpath
import re
from shlex import quote

from handrail.core.proof.ecosystems.compiled import CARGO, GO, GRADLE, MAKE, MAVEN
from handrail.core.proof.ecosystems.ecosystem import Ecosystem, Recipe, chained, run_in
from handrail.core.proof.ecosystems.node import NODE
from handrail.core.proof.ecosystems.project import Project
from handrail.core.proof.ecosystems.python import PYTHON

ECOSYSTEMS = (PYTHON, NODE, CARGO, GO, MAVEN, GRADLE, MAKE)
MANIFESTS = tuple(name for each in ECOSYSTEMS for name in each.manifests)
LOCKS = tuple(name for each in ECOSYSTEMS for name in each.locks)

DEPTH = 2
MOST_PARTS = 8

_NO_PART = re.compile(
    r"(?:^|/)(?:\.|_|(?:docs?|website|examples?|samples?|demos?|tests?|testdata|fixtures?|e2e"
    r"|bench\w*|fuzz|templates?|vendor|third.party|tools|scripts|playgrounds?)(?:/|$))"
)


def discover(project: Project) -> Recipe:
    """How to install and test a project, with all its parts. Either command may be empty."""
    found = {each: recipe for each in ECOSYSTEMS if (recipe := each.recipe(project))}
    declared = [each for each in found if each.manifests and project.find(*_at_top(each))]
    # A Makefile often wants tools that the project does not declare, so it comes second.
    if any(found[each].test for each in declared):
        found = {each: found[each] for each in declared if found[each].test}
    elif MAKE in found:
        installs = chained(*(found[each].install for each in declared))
        return Recipe(installs, found[MAKE].test)
    parts = [("", recipe) for recipe in found.values()]
    for each in ECOSYSTEMS:
        if each.manifests and not (each in found and found[each].test):
            parts += [(quote(folder), recipe) for folder, recipe in _parts_below(project, each)]
    parts = parts[:MOST_PARTS]
    tests = [run_in(folder, test) for folder, recipe in parts for test in recipe.tests]
    return Recipe(chained(*(run_in(f, recipe.install) for f, recipe in parts)), "\n".join(tests))


def junit_files(project: Project) -> list[str]:
    return [name for each in ECOSYSTEMS if project.has(*each.manifests) for name in each.junit]


def _at_top(ecosystem: Ecosystem) -> list[str]:
    return [name.replace("*requirements*", "requirements*") for name in ecosystem.manifests]


def _parts_below(project: Project, ecosystem: Ecosystem) -> list[tuple[str, Recipe]]:
    parts: list[tuple[str, Recipe]] = []
    for folder in sorted({*map(posixpath.dirname, project.anywhere(*ecosystem.manifests))} - {""}):
        inside_one = any(folder.startswith(f"{taken}/") for taken, _ in parts)
        if folder.count("/") < DEPTH and not inside_one and not _NO_PART.search(folder):
            recipe = ecosystem.recipe(project.within(folder))
            parts += [(folder, recipe)] if recipe and recipe.test else []
    return parts
