import pytest

from tests.core.jobs.package.samples import inspected

PARSE = [{"name": "parseURL", "kind": "function"}]
BOX = [{"name": "Box", "kind": "class", "instance_methods": ["get"]}]
CORE = {"lib/core.py": "def parse_url(): ..."}


@pytest.mark.parametrize(
    ("code", "covered"),
    [
        ("def parse_url(): ...", 1),
        ("async def parseURL(): ...", 1),
        ("parse_url = lambda: 1", 1),
        ("from .core import parse_url", 1),
        ("from lib.core import *", 1),
        ("from . import core\nparse_url = core.parse_url", 1),
        ("try:\n from ._c import parse_url\nexcept ImportError:\n from .core import parse_url", 1),
        ("if TYPE_CHECKING:\n from .core import parse_url\ndef __getattr__(name): ...", 1),
        ("__all__ = ['x']\n__all__ += ['parse_url']\ndef parse_url(): ...", 1),
        ("", 0),
        ("# def parse_url(): ...\n'def parse_url(): ...'", 0),
        ("__all__ = ['parse_url']", 0),
        ("__all__ = ['other']\ndef parse_url(): ...", 0),
        ("def _parse_url(): ...", 0),
        ("parse_url = None", 0),
        ("parse_url: Callable", 0),
        ("def outer():\n def parse_url(): ...", 0),
        ("class Box:\n def parse_url(self): ...", 0),
        ("def parse_url(): ...\ndel parse_url", 0),
        ("@overload\ndef parse_url(): ...", 0),
        ("if TYPE_CHECKING:\n from .core import parse_url", 0),
        ("if __name__ == '__main__':\n def parse_url(): ...", 0),
        ("from .absent import parse_url", 0),
        ("from . import core\nparse_url = core.absent", 0),
        ("from lib import parse_url", 0),
        ("from core import parse_url", 0),
    ],
)
def test_a_function_counts_when_importing_the_package_gives_it(code, covered):
    assert inspected("python", CORE | {"lib/__init__.py": code}, PARSE).covered == covered


@pytest.mark.parametrize("path", ["lib.py", "src/lib/__init__.py", "__init__.py", "other.py"])
def test_the_usual_layouts_are_found(path):
    files = {path: "def parse_url(): ...", "setup.py": "", "tests/test_it.py": ""}
    assert inspected("python", files, PARSE).missing == []


@pytest.mark.parametrize(
    ("code", "missing"),
    [
        ("class Base:\n def get(self): ...\nclass Box(Base): ...", 0),
        ("class Box(dict): ...", 0),
        ("from typing import TypedDict\nclass Box(TypedDict): ...", 0),
        ("class Box(dict): ...\nBox = frozen(hashed(Box))", 0),
        ("def make():\n class Made:\n  def get(self): ...\n return Made\nBox = make()", 0),
        ("import collections.abc\nclass Box(collections.abc.Mapping[str, int]): ...", 0),
        ("class Box: ...\nBox.get = lambda self: 1", 0),
        ("class Box(Exception): ...\nclass Other:\n def get(self): ...", 1),
        ("class Box: ...\ndef get(): ...", 1),
        ("class Box:\n get = None", 1),
        ("class Box:\n get = -1", 1),
        ("class Box:\n get = set()", 1),
        ("class Box:\n get: list = field(default_factory=list)", 1),
        ("class Box:\n def __init__(self, all): self.get = sorted(all)", 1),
        ("def get(): ...\nclass Box:\n def __init__(self, get): self.get = get", 1),
        ("class Box:\n def __init__(self): self.get = lambda: 1", 0),
    ],
)
def test_a_method_has_to_be_on_its_own_class(code, missing):
    assert len(inspected("python", {"lib.py": code}, BOX).missing) == missing


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("from .absent import x", "no module .absent"),
        ("import lib.absent", "no module lib.absent"),
        ("from . import absent", "lib has no absent"),
        ("def late():\n from lib.core import absent", "lib.core has no absent"),
        ("from ...above import x", "no module ...above"),
        ("from core import parse_url", "no module core"),
        ("import core", "no module core"),
        ("import a", None),
        ("def cut(", "syntax error"),
        ("import os, requests\nfrom . import core\nfrom .core import parse_url", None),
        ("try:\n from . import _speedups\nexcept ImportError:\n pass", None),
        ("'from .absent import x'  # import lib.absent", None),
    ],
)
def test_local_imports_have_to_resolve(code, problem):
    found = inspected("python", CORE | {"lib/__init__.py": "", "lib/a.py": code}, PARSE).problems
    assert [problem in line and line.startswith("lib/a.py:") for line in found] == [True] * bool(
        problem
    )


@pytest.mark.parametrize(
    ("body", "missing"),
    [
        ("made = Timer()\n return made", 0),
        ("if wait:\n  return Timer()\n else:\n  return Timer()", 0),
        ("def run(): ...\n run.cancel = lambda: 1\n return run", 0),
        ("def run(): ...\n def cancel(): ...\n return run", 1),
        ("def run(): return Timer()\n return run", 1),
    ],
)
def test_the_methods_of_a_function_are_those_of_what_it_returns(body, missing):
    code = f"class Timer:\n def cancel(self): ...\ndef debounce(wait):\n {body}"
    exports = [{"name": "debounce", "kind": "function", "instance_methods": ["cancel"]}]
    assert len(inspected("python", {"lib.py": code}, exports).missing) == missing
