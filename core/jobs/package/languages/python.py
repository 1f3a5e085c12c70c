"""Python, read with `ast`. The package's top module exports its `__all__`, or else every name."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator

from handrail.core.jobs.package.languages.language import Language, Runner
from handrail.core.jobs.package.languages.naming import SNAKE, letters
from handrail.core.jobs.package.languages.python_binder import Binder, standard_module
from handrail.core.jobs.package.languages.symbol import (
    Link,
    Reading,
    Shape,
    Symbol,
    member,
)
from handrail.core.jobs.package.source import PackageFiles

_MODULE_FILE = re.compile(r"(?:src/)?(.+?)(?:/__init__)?(?:\.py|\.pyx|(?:\.[\w-]+)?\.(?:so|pyd))")
_NOT_THE_PACKAGE = re.compile(r"tests?|test_.*|.*_test|conftest|setup|docs?|examples?|_.*")


def read(source: PackageFiles) -> Reading:
    package = Package(source)
    for name in package.paths:
        package.module(name)
    problems = [*package.syntax_errors, *package.unresolved()]
    tops = [name for name in package.paths if "." not in name]
    named = [name for name in tops if letters(name) == letters(package.own_name)]
    entries = named or [name for name in tops if not _NOT_THE_PACKAGE.fullmatch(name)]
    exports = Symbol(Shape.MODULE, bases=[package.public(name, dunders=True) for name in entries])
    return Reading(", ".join(package.paths[name] for name in entries), exports, problems)


class Package:
    def __init__(self, source: PackageFiles) -> None:
        self.source = source
        self.own_name = source.identifier
        self.paths: dict[str, str] = {}
        # With __init__.py at the top, the folder itself is the import package.
        prefix = f"{self.own_name}/" if "__init__.py" in source.files else ""
        for path in source.files:
            named = _MODULE_FILE.fullmatch(prefix + path)
            if named and (path.endswith(".py") or named[1].replace("/", ".") not in self.paths):
                self.paths[named[1].replace("/", ".")] = path
        self.folders = {name.rsplit(".", n)[0] for name in self.paths for n in range(1, 9)}
        self.syntax_errors: list[str] = []
        self.trees: dict[str, ast.Module] = {}
        self._modules: dict[str, Symbol] = {}

    def is_local(self, name: str) -> bool:
        top = name.partition(".")[0]
        return top in self.paths or top in self.folders or top in ("", self.own_name)

    def module(self, name: str) -> Symbol | None:
        if not self.is_local(name):
            return standard_module(name)
        if name not in self._modules and (name in self.paths or name in self.folders):
            module = self._modules[name] = Symbol(Shape.MODULE, name)
            below = {each.rpartition(".") for each in (*self.paths, *self.folders)}
            inner = {last: self.link(f"{name}.{last}") for top, _, last in below if top == name}
            module.bases.append(Symbol(members=inner))
            if tree := self._parse(name):
                Binder(self, name, module).bind(tree.body, module)
        return self._modules.get(name)

    def link(self, name: str) -> Link:
        return lambda: self.module(name)

    def imported(self, name: str, attribute: str) -> Symbol | None:
        """What `from name import attribute` gives."""
        module = self.module(name)
        if module is None:
            return None
        if found := module.get(attribute):
            return found
        return None if name in self.trees or name in self.folders else Symbol()

    def public(self, name: str, *, dunders: bool = False) -> Symbol:
        """What `from name import *` gives."""
        module = self.module(name) or Symbol()
        listed = _dunder_all(self.trees.get(name))
        names = [each for each in module.names() if each[0] != "_"] if listed is None else listed
        if dunders:
            modules = [each for each in module.names() if f"{name}.{each}" in self.paths]
            names += [each for each in module.names() if each.startswith("__")] + modules
        return Symbol(Shape.MODULE, members={each: member(module, each) for each in names})

    def lacks_dot(self, importer: str, name: str) -> bool:
        """`import core` beside core.py, within a package, where Python needs `from . import`."""
        top, folder = name.partition(".")[0], self.paths[importer].rpartition("/")[0]
        sibling = f"{folder}/{top}.py"
        if f"{folder}/__init__.py" not in self.source.files or sibling not in self.source.files:
            return False
        # A module may be named for the outside one that it wraps.
        wraps = re.search(rf"(?m)^\s*(from|import) {top}\b", self.source.text(sibling))
        outside = top in sys.stdlib_module_names or wraps
        return not (outside or self.is_local(top) or _NOT_THE_PACKAGE.fullmatch(folder))

    def absolute(self, importer: str, node: ast.ImportFrom) -> str:
        if not node.level:
            return node.module or ""
        path = importer.split(".") + ["__init__"] * self.paths[importer].endswith("__init__.py")
        return ".".join([*(path[: -node.level] or [""]), *filter(None, [node.module])])

    def unresolved(self) -> Iterator[str]:
        for importer, tree in list(self.trees.items()):
            for node in _required_imports(tree):
                where = f"{self.paths[importer]}:{node.lineno}"
                if lost := [each for each in _absolute(node) if self.lacks_dot(importer, each)]:
                    yield f"{where}: no module {lost[0]}; the one beside this file is .{lost[0]}"
                elif isinstance(node, ast.Import):
                    lost = [each.name for each in node.names if not self.module(each.name)]
                    yield from (f"{where}: no module {name}" for name in lost)
                elif not (module := self.module(name := self.absolute(importer, node))):
                    yield f"{where}: no module {'.' * node.level}{node.module or ''}"
                elif not self._is_dynamic(name, module):
                    names = [each.name for each in node.names if each.name != "*"]
                    lost = [each for each in names if not self.imported(name, each)]
                    yield from (f"{where}: {name} has no {each}" for each in lost)

    def _is_dynamic(self, name: str, module: Symbol) -> bool:
        nodes = ast.walk(self.trees[name]) if name in self.trees else ()
        return bool({"__getattr__", "*"} & {*module.members}) or any(
            isinstance(node, ast.Name) and node.id in ("globals", "locals") for node in nodes
        )

    def _parse(self, name: str) -> ast.Module | None:
        path = self.paths.get(name, "")
        if not path.endswith(".py"):
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                self.trees[name] = ast.parse(self.source.files[path])
        except (SyntaxError, ValueError) as error:
            line, cause = getattr(error, "lineno", 1) or 1, getattr(error, "msg", error)
            self.syntax_errors.append(f"{path}:{line}: syntax error: {cause}")
        return self.trees.get(name)


def _dunder_all(tree: ast.Module | None) -> list[str] | None:
    """None where there is no `__all__`, or where more than literals go into it."""
    names: list[str] | None = None
    for node in ast.walk(tree) if tree else ():
        match node:
            case (
                ast.Assign([ast.Name("__all__")], value)
                | ast.AnnAssign(ast.Name("__all__"), value=ast.expr() as value)
                | ast.AugAssign(ast.Name("__all__"), value=value)
                | ast.Call(ast.Attribute(ast.Name("__all__"), "append" | "extend"), [value])
            ):
                try:
                    listed = ast.literal_eval(value)
                    names = [*(names or []), *([listed] if isinstance(listed, str) else listed)]
                except (ValueError, TypeError):
                    return None
    return names and [name for name in names if isinstance(name, str)]


def _absolute(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    return [node.module] if node.module and not node.level else []


def _required_imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """Every import but those whose failure is caught, or that only a type checker follows."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    optional: list[ast.stmt] = []
    if isinstance(node, ast.Try):
        caught = [ast.unparse(each.type) if each.type else "Exception" for each in node.handlers]
        optional = node.body if re.search(r"Import|Module|\bException", str(caught)) else []
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        optional = node.body
    for child in ast.iter_child_nodes(node):
        if child not in optional and not isinstance(child, ast.expr):
            yield from _required_imports(child)


_RUN = 'export PYTHONPATH="$PWD/src:$PWD:$PWD/.." PYTEST_DISABLE_PLUGIN_AUTOLOAD=1; python3'
_WITHOUT_PYTEST = "run_python_tests.py"

PYTHON = Language(
    name="python",
    aliases=("py", "pypi", "pip"),
    suffixes=(".py",),
    read=read,
    layout=(
        "Write pyproject.toml and an import package named after the package, whose __init__.py "
        "defines or imports every export. Tests go in tests/test_*.py and use unittest."
    ),
    toolchain="python3",
    runners=(
        Runner("python3 -c 'import pytest'", f"{_RUN} -m pytest -q || test $? = 5", r"\d passed"),
        Runner("python3 -V", f"{_RUN} .{_WITHOUT_PYTEST}", r"(?m)\.\.\. ok$", _WITHOUT_PYTEST),
    ),
    functions=SNAKE,
    idioms={
        "text": ("__str__",),
        "iterate": ("__iter__",),
        "length": ("__len__",),
        "equal": ("__eq__",),
    },
)
