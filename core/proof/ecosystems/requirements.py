"""What a Python project asks for, read from its files without running any of them."""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from handrail.core.base.record import Json
from handrail.core.proof.ecosystems.project import Project, table_at, texts_at, value_at

_FILE_OPTIONS = ("-r", "--requirement", "-c", "--constraint")
_EDITABLE = ("-e", "--editable")
_WITH_VALUE = ("-i", "--index-url", "--extra-index-url", "--trusted-host", "--only-binary")
_PLAIN = re.compile(
    r"-[qUv]+|--(?:quiet|upgrade|user|pre|no-cache-dir|prefer-binary|require-hashes|no-input"
    r"|disable-pip-version-check|break-system-packages|(?:extra-)?index-url=.*)"
)
_INCLUDE = re.compile(r"^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)", re.M)
_LOCAL_LINE = re.compile(r"^\s*(?:(?:-e|--editable)[\s=]*)?((?:\.|file:|\w[\w-]*/)\S*).*$", re.M)
_LOCAL = re.compile(r"(?:file:)?(\.[^\[]*|[\w-]+/[^\[:]*)(?:\[(.*)\])?")
_NAME = re.compile(r"\s*([\w.-]+)\s*(?:\[(.*?)\])?")


class Requirements:
    """The arguments of `pip install`, with each local project replaced by what it depends on.

    Where that list is computed by code, it comes out short, and the commit's own part fills it up.
    """

    def __init__(self, project: Project, words: Sequence[str]) -> None:
        self.words: list[str] = []
        self.files: dict[str, bytes] = {}
        self.local = False
        self.understood = True
        self.names_a_package = False
        self._project = project
        given = iter(words)
        for word in given:
            if word in _FILE_OPTIONS:
                self.words += [word, name := next(given, "")]
                self._take_file(name)
            elif word in _WITH_VALUE:
                self.words += [word, next(given, "")]
            elif _PLAIN.fullmatch(word):
                self.words.append(word)
            elif word.startswith("-") and word not in _EDITABLE:
                self.understood = False
            else:
                self._take(next(given, "") if word in _EDITABLE else word)

    def _take(self, requirement: str) -> None:
        if local := _LOCAL.fullmatch(requirement):
            self.local = True
            wanted = _needs(self._project.within(local[1]), (local[2] or "").split(","), set())
            self.words += (found := [each for each in wanted if "file:" not in each])
            self.names_a_package |= bool(found)
        else:
            self.words.append(requirement)
            self.names_a_package = True

    def _take_file(self, name: str) -> None:
        path = self._project.path(name)
        self.understood &= self._project.has(name)
        if path in self.files or not self.understood:
            return
        text = self._project.text(name)
        self.files[path] = _LOCAL_LINE.sub("", text).encode()
        self.names_a_package = True
        for requirement in _LOCAL_LINE.findall(text):
            self._take(requirement)
        for included in _INCLUDE.findall(text):
            self._take_file(posixpath.join(posixpath.dirname(name), included))


def extras_of(project: Project) -> dict[str, list[str]]:
    return {name: wanted for name, wanted in _declared(project).items() if name}


def group_of(settings: Json, name: str, depth: int = 8) -> list[str]:
    """A dependency group of pyproject.toml, with those that it includes."""
    entries = value_at(settings, "dependency-groups", name)
    found = texts_at(entries)
    for entry in entries if isinstance(entries, list) and depth else ():
        if included := value_at(entry, "include-group"):
            found += group_of(settings, str(included), depth - 1)
    return found


def poetry_groups(project: Project) -> dict[str, list[str]]:
    """As pip would take them. Of a range of versions, only its lower end is kept."""
    poetry = table_at(project.table("pyproject.toml"), "tool", "poetry")
    tables = {name: table_at(t, "dependencies") for name, t in table_at(poetry, "group").items()}
    tables |= {"main": table_at(poetry, "dependencies")}
    tables["dev"] = table_at(poetry, "dev-dependencies") | tables.get("dev", {})
    return {name: list(_for_pip(table)) for name, table in tables.items() if table}


def _for_pip(table: Json) -> Iterator[str]:
    for name, wanted in table.items():
        details = table_at(wanted)
        if name != "python" and not {"path", "git", "optional", "python"} & details.keys():
            least = re.match(
                r"(?:[\^~]|>=|==)?\s*(\d+(?:\.\d+)*)", str(details.get("version", wanted))
            )
            yield f"{name}>={least[1]}" if least else name


def _needs(project: Project, extras: Sequence[str], seen: set[str]) -> Iterator[str]:
    declared = _declared(project)
    own = _plain(str(value_at(project.table("pyproject.toml"), "project", "name")))
    for extra in sorted({"", *map(str.strip, extras)} - seen):
        seen.add(extra)
        for requirement in declared.get(extra, ()):
            named = _NAME.match(requirement)
            if named and _plain(named[1]) == own:  # An extra that is made of others.
                yield from _needs(project, (named[2] or "").split(","), seen)
            else:
                yield requirement


def _declared(project: Project) -> dict[str, list[str]]:
    """By extra, and under the empty name what it always needs."""
    settings = table_at(project.table("pyproject.toml"), "project")
    extras = table_at(settings, "optional-dependencies")
    found = _in_setup_cfg(project.text("setup.cfg")) | _in_setup_py(project.text("setup.py"))
    found |= {name: texts_at(extras, name) for name in extras}
    return found | ({"": always} if (always := texts_at(settings, "dependencies")) else {})


def _in_setup_cfg(text: str) -> dict[str, list[str]]:
    settings = configparser.RawConfigParser(inline_comment_prefixes="#")
    with suppress(configparser.Error):
        settings.read_string(text)
    extras = "options.extras_require"
    found = dict(settings.items(extras)) if settings.has_section(extras) else {}
    found[""] = settings.get("options", "install_requires", fallback="")
    return {
        name: [line for line in lines.splitlines() if line and not line.startswith(("file:", "%"))]
        for name, lines in found.items()
    }


def _in_setup_py(text: str) -> dict[str, list[str]]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    names = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}

    def resolved(node: ast.expr | None) -> ast.expr | None:
        return names.get(node.id) if isinstance(node, ast.Name) else node

    def literal(node: ast.expr | None) -> Any:
        with suppress(ValueError, TypeError):
            return ast.literal_eval(resolved(node) or "None")

    extras = resolved(given.get("extras_require"))
    pairs = zip(extras.keys, extras.values, strict=True) if isinstance(extras, ast.Dict) else ()
    found = {str(literal(key)): texts_at(literal(value)) for key, value in pairs}
    always = texts_at(literal(given.get("install_requires")))
    return found | ({"": always} if always else {})


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
