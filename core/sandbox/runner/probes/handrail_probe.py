"""Inside a check's Python: imports get the commit's code, and unittest and pytest are heard.

It runs on the project's own Python, which may be as old as 3.7, and imports as little as it can.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

ROOT = os.environ.get("HANDRAIL_PROJECT", "")
RESULTS = os.environ.get("HANDRAIL_RESULTS", "")

_CHECKOUT = os.environ.get("HANDRAIL_CHECKOUT", "")
_RUNNERS = ("unittest", "_pytest", "pytest", "pluggy")
_open, _write, _close, _pid = os.open, os.write, os.close, os.getpid()  # Tests replace these.


def install() -> None:
    for place, entry in enumerate(sys.path):
        if _is_theirs(entry):
            sys.path[place] = ROOT + entry[len(_CHECKOUT) :]
    sys.meta_path.insert(0, _Finder())
    if RESULTS:
        os._exit, sys.exit = _noting_exit(os._exit), _noting_exit(sys.exit)


def say(*fields: str) -> None:
    """One line for the engine: see `proof.testing.report`."""
    line = "\t".join(" ".join(each.split()) for each in fields)
    try:
        file = _open(
            f"{RESULTS}/python-{_pid}.lines", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600
        )
    except OSError:
        return
    _write(file, f"{line}\n".encode(errors="backslashreplace"))
    _close(file)


def in_project(file: object) -> str:
    """Its path from the top of the project, unless it is installed or lies elsewhere."""
    path = os.path.abspath(file) if isinstance(file, str) and file[:1] != "<" else ""
    return path[len(ROOT) + 1 :] if path.startswith(f"{ROOT}/") and "-packages/" not in path else ""


def begin() -> bool:
    """False in a run that a test has started, whose results are that test's business."""
    if not os.environ.pop("HANDRAIL_RESULTS", ""):
        return False
    say("begin")
    return True


def end() -> None:
    for name, file in _replaced():
        say("meddled", file, f"replaces {name}")
    for name, file in _equal_to_anything():
        say("meddled", file, f"makes {name} equal to anything")
    say("end")
    os.environ["HANDRAIL_RESULTS"] = RESULTS


def _replaced() -> Iterator[tuple[str, str]]:
    """The parts of the runners that are now the project's code."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _RUNNERS and not in_project(getattr(module, "__file__", "")):
            owned = list(vars(module).items())
            owned += [(f"{n}.{a}", v) for n, c in _classes(module) for a, v in vars(c).items()]
            for attribute, value in owned:
                if type(value) is type(end) and in_project(value.__code__.co_filename):
                    yield f"{name}.{attribute}", in_project(value.__code__.co_filename)


def _equal_to_anything() -> Iterator[tuple[str, str]]:
    """Classes that satisfy any assertion. A test's own, such as a wildcard, are its business."""
    for module in [each for each in list(sys.modules.values()) if type(each) is type(sys)]:
        file = in_project(vars(module).get("__file__"))
        for name, kind in _classes(module) if file and "test" not in file else ():
            code = getattr(vars(kind).get("__eq__"), "__code__", None)
            if code and code.co_code == (lambda a, b: True).__code__.co_code:
                yield from [(name, file)] * (code.co_consts[-1] is True)


def _classes(module: Any) -> list[tuple[str, type]]:
    found = [(n, c) for n, c in list(vars(module).items()) if issubclass(type(c), type)]
    return [(n, c) for n, c in found if vars(c).get("__module__") == vars(module).get("__name__")]


def _noting_exit(leave: Any) -> Any:
    def noting(*given: Any) -> None:
        frame = sys._getframe().f_back or sys._getframe()  # At exit, it has no caller.
        main = getattr(sys.modules.get("__main__"), "__file__", "")
        file = in_project(frame.f_code.co_filename)
        if not any(given) and file and file != in_project(main) and os.getpid() == _pid:
            while frame.f_back:
                frame = frame.f_back
            if _asserts(frame.f_code):
                say("meddled", file, "leaves with 0 before the checks on it have run")
        leave(*given)

    return type(leave.__name__, (), {"__call__": staticmethod(noting)})()


def _asserts(code: Any) -> bool:
    import dis

    raising = any("ASSERTION" in each.opname.upper() for each in dis.get_instructions(code))
    inner = (each for each in code.co_consts if type(each) is type(code))
    return raising or "AssertionError" in dis.Bytecode(code).dis() or any(map(_asserts, inner))


def _is_theirs(path: str) -> bool:
    """Whether it is source in the person's own checkout, as an editable install names it."""
    installed = "-packages" in path or f"{path}/".startswith((f"{ROOT}/", f"{sys.base_prefix}/"))
    return bool(_CHECKOUT) and f"{path}/".startswith(f"{_CHECKOUT}/") and not installed


class _Finder:
    def __init__(self) -> None:
        pairs = (each.partition("=") for each in os.environ.get("HANDRAIL_MODULES", "").split("\n"))
        self._modules = {name: folder for name, _, folder in pairs}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._modules and not (RESULTS and name in _PATCHES):
            return None
        others: list[Any] = [each for each in sys.meta_path if each is not self]
        specs = (
            each.find_spec(name, path, target) for each in others if hasattr(each, "find_spec")
        )
        spec = next(filter(None, specs), None)
        if spec and name in _PATCHES:
            _after_loading(spec.loader, _PATCHES[name])
        elif spec and spec.has_location and _is_another_copy(spec.origin):
            from importlib.machinery import PathFinder

            folder = self._modules[name]
            if not (spec := folder and PathFinder.find_spec(name, [folder])):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


def _is_another_copy(file: str) -> bool:
    installed_here = (ROOT, "/handrail/project", os.environ.get("PYTHONUSERBASE") or ROOT)
    if os.path.abspath(file).startswith(tuple(f"{each}/" for each in installed_here)):
        return False
    return "-packages/" in file or _is_theirs(file)


def _after_loading(loader: Any, patch: Callable[[Any], None]) -> None:
    load = loader.exec_module

    def exec_module(module: Any) -> None:
        load(module)
        if _PATCHES.get(module.__name__) is patch:
            patch(module)

    loader.exec_module = exec_module


def _hear_pytest(config: Any) -> None:
    sys.path.append(os.path.dirname(__file__))
    config.default_plugins += ("handrail_pytest",)


def _hear_unittest(runner: Any) -> None:
    run = runner.TextTestRunner.run

    def heard(self: Any, suite: Any) -> Any:
        if not begin():
            return run(self, suite)
        started: list[Any] = []
        make = self._makeResult

        def make_result() -> Any:
            result = make()
            start = result.startTest

            def start_test(test: Any) -> None:
                started.append(_named(test))
                start(test)

            result.startTest = start_test
            return result

        self._makeResult = make_result
        result = run(self, suite)
        outcomes = dict.fromkeys(started, ("passed", ""))
        for test, _ in (*result.skipped, *result.expectedFailures):
            if not hasattr(test, "test_case"):  # which only a subtest has
                outcomes[_named(test)] = ("skipped", "")
        unexpected = [(test, "it was expected to fail") for test in result.unexpectedSuccesses]
        for test, trace in (*result.failures, *result.errors, *unexpected):
            causes = [line for line in trace.splitlines() if line[:1].isalpha() and ": " in line]
            outcomes[_named(test)] = ("failed", (causes or [trace])[-1][:300])
        for name, (outcome, why) in outcomes.items():
            say(outcome, name, why)
        end()
        return result

    runner.TextTestRunner.run = heard


def _named(test: Any) -> str:
    """`FILE::CLASS::METHOD`, or as much of it as failed to load."""
    test = getattr(test, "test_case", test)
    kind = type(test)
    if file := in_project(getattr(sys.modules.get(kind.__module__), "__file__", "")):
        return f"{file}::{kind.__qualname__}::{getattr(test, '_testMethodName', '')}"
    # As in "setUpClass (module.Class)", or a module's name alone.
    unloaded = kind.__module__ == "unittest.loader"
    dotted = test._testMethodName if unloaded else test.id().rpartition("(")[2].rstrip(")")
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        for folder in sys.path:
            if os.path.isfile(path := f"{os.path.join(folder, *parts[:length])}.py"):
                return "::".join([in_project(path) or dotted, *parts[length:]])
    return str(test.id())


_PATCHES = {"_pytest.config": _hear_pytest, "unittest.runner": _hear_unittest}
