import ast
import inspect
import re
import tomllib
from importlib import import_module, metadata
from pathlib import Path
from pkgutil import walk_packages

from handrail import tui
from handrail.tui.terminal import textual_private

PRIVATE = re.compile(r"(?:self\.|def )(_[a-z]\w*)")


def reached_into(module):
    """Private names of other objects, and those that a class shares with its bases in Textual."""
    for node in ast.walk(ast.parse(Path(module.__file__).read_text())):
        private = isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
        if private and ast.unparse(node.value) != "self":
            yield node.attr
    for kind in vars(module).values():
        if inspect.isclass(kind) and kind.__module__ == module.__name__:
            for base in kind.__mro__:
                if base.__module__.startswith("textual."):
                    theirs = PRIVATE.findall(inspect.getsource(inspect.getmodule(base)))
                    yield from set(PRIVATE.findall(inspect.getsource(kind))).intersection(theirs)


def test_only_one_module_uses_textuals_private_names():
    names = [each.name for each in walk_packages(tui.__path__, "handrail.tui.")]
    drawing = [import_module(name) for name in names if not name.startswith("handrail.tui.cli")]
    found = {module.__name__: used for module in drawing if (used := set(reached_into(module)))}
    assert list(found) == [textual_private.__name__], found


def test_textual_is_pinned_to_the_version_that_is_tested():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert f"textual=={metadata.version('textual')}" in project["dependencies"]
