"""Runs the tests under the present folder where pytest is missing. It runs in the sandbox, alone.

`unittest discover` would pass over plain test functions and folders without `__init__.py`, and a
test that is passed over cannot fail.
"""

import importlib
import inspect
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

PATTERNS = ("test_*.py", "*_test.py", "test.py", "tests.py")


def load(path: Path) -> ModuleType:
    """Import a file as pytest does: from the nearest folder above it that is no package."""
    root = next(each for each in path.parents if not (each / "__init__.py").exists())
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    sys.path.insert(0, str(root))
    sys.modules.pop(name, None)  # Two folders may each have a file of this name.
    return importlib.import_module(name)


def plain_tests(owner: object, module: str) -> Iterator[unittest.TestCase]:
    for name, found in inspect.getmembers(owner):
        if getattr(found, "__module__", None) != module:
            continue
        if name.startswith("test") and inspect.isroutine(found):
            yield unittest.FunctionTestCase(found)
        elif name.startswith("Test") and isinstance(found, type):
            yield from () if issubclass(found, unittest.TestCase) else plain_tests(found(), module)


def main() -> bool:
    suite = unittest.TestSuite()
    for path in sorted({path for pattern in PATTERNS for path in Path.cwd().rglob(pattern)}):
        module = load(path)
        suite.addTests([unittest.defaultTestLoader.loadTestsFromModule(module)])
        suite.addTests(plain_tests(module, module.__name__))
    return unittest.TextTestRunner(verbosity=2, buffer=True).run(suite).wasSuccessful()


if __name__ == "__main__":
    sys.exit(not main())
