"""Python, with uv, poetry or pip. Each installs into `.venv`."""

import re
from shlex import join, quote

from handrail.core.proof.ecosystems.ecosystem import (
    Ecosystem,
    Install,
    Recipe,
    Words,
    can_run,
    chained,
)
from handrail.core.proof.ecosystems.project import Project, table_at, texts_at
from handrail.core.proof.ecosystems.requirements import (
    Requirements,
    extras_of,
    group_of,
    poetry_groups,
)

_PYTEST = "-m pytest -q --continue-on-collection-errors"
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_SETTINGS = (*_PACKAGING, "tox.ini", "pytest.ini")
_FOR_TESTS = ("test", "tests", "testing")
_FOR_WORK = ("dev", "develop", "development")
_TEST_FILES = ("test_*.py", "*/test_*.py", "*_test.py", "tests.py", "*/tests.py", "test.py")
_PYTHON = re.compile(r"python[\d.]*")
_PIP = re.compile(r"(?:(\S*/)?(?:pip[\d.]*|python[\d.]* -m pip)|uv pip) install(?= )")
_ACTIVATING = ("--active", "--system")


def _recipe(project: Project) -> Recipe | None:
    lists = _requirement_files(project)
    tests = [name for name in project.find(*_TEST_FILES) if "/site-packages/" not in name]
    declared = bool(lists) or _is_package(project) or _is_project(project)
    if not (declared or any(re.fullmatch(r"(?:test\w*/.*)?[^/]*", name) for name in tests)):
        return None
    runner = _runner(project, tests, lists)
    if project.has("uv.lock") and can_run("uv"):
        return _with_uv(project, runner)
    if can_run("poetry") and (project.has("poetry.lock") or poetry_groups(project)):
        return _with_poetry(project, runner)
    return _with_pip(project, runner, lists) if can_run("python3") else None


def _runner(project: Project, tests: list[str], lists: list[str]) -> str:
    """The arguments of `python` that run the tests."""
    named = any("pytest" in project.text(name) for name in (*_SETTINGS, *lists))
    if not tests:
        return _PYTEST if named and project.find("test*/*.py") else ""
    if project.has("manage.py") and not named:
        return "manage.py test"
    texts = [project.text(name) for name in tests[:50]]
    plain = all(re.search("unittest|TestCase", t) and "pytest" not in t for t in texts)
    if named or not plain or project.anywhere("conftest.py"):
        return _PYTEST
    folder = tests[0].rpartition("/")[0]
    if not folder or project.has(f"{folder.split('/')[0]}/__init__.py"):
        return "-m unittest" + " discover -p '*test*.py'" * tests[0].endswith("_test.py")
    return f"-m unittest discover -s {quote(folder)}"


def _with_uv(project: Project, runner: str) -> Recipe:
    settings = project.table("pyproject.toml")
    groups = _for_tests(table_at(settings, "dependency-groups"), _FOR_TESTS)
    flags = ["--all-packages"] * bool(table_at(settings, "tool", "uv", "workspace"))
    flags += [f"--group={name}" for name in groups]
    flags += [f"--extra={name}" for name in _for_tests(extras_of(project), _FOR_TESTS, _FOR_WORK)]
    lacking = runner == _PYTEST and 'name = "pytest"' not in project.text("uv.lock")
    install = chained(join(["uv", "sync", *flags]), "uv pip install pytest" * lacking)
    return Recipe(install, runner and f"uv run --no-sync python {runner}")


def _with_poetry(project: Project, runner: str) -> Recipe:
    groups = table_at(project.table("pyproject.toml"), "tool", "poetry", "group")
    optional = {name: each for name, each in groups.items() if table_at(each).get("optional")}
    flags = [f"--with={name}" for name in _for_tests(optional, _FOR_TESTS, _FOR_WORK)]
    flags += [f"--extras={name}" for name in _for_tests(extras_of(project), _FOR_TESTS)]
    lacking = runner == _PYTEST and "pytest" not in project.text("pyproject.toml")
    install = chained(join(["poetry", "install", *flags]), ".venv/bin/pip install pytest" * lacking)
    return Recipe(install, runner and f"poetry run python {runner}")


def _with_pip(project: Project, runner: str, lists: list[str]) -> Recipe:
    settings, extras = project.table("pyproject.toml"), extras_of(project)
    groups = dict(poetry_groups(project))
    groups |= {name: group_of(settings, name) for name in table_at(settings, "dependency-groups")}
    chosen = _for_tests(extras | groups, _FOR_TESTS, _FOR_WORK)
    words = [word for name in lists for word in ("-r", name)]
    if _is_package(project):
        wanted = ",".join(name for name in chosen if name in extras)
        words += ["-e", f".[{wanted}]" if wanted else "."]
    else:
        words += [*texts_at(settings, "project", "dependencies"), *groups.get("main", ())]
        words += [each for name in chosen for each in extras.get(name, ())]
    words += [each for name in chosen for each in groups.get(name, ())]
    if not words and (runner != _PYTEST or can_run("pytest")):
        return Recipe("", runner and f"python3 {runner}")
    brought = Requirements(project, words)
    named = [*brought.words, *(text.decode() for text in brought.files.values())]
    words += ["pytest"] * (runner == _PYTEST and not any("pytest" in each for each in named))
    install = chained("python3 -m venv .venv", join([".venv/bin/pip", "install", *words]))
    return Recipe(install, runner and f".venv/bin/python {runner}")


def _for_tests(names: dict[str, list[str]], *kinds: tuple[str, ...]) -> list[str]:
    """Those of the first kind that has any."""
    return next(filter(None, ([name for name in kind if name in names] for kind in kinds)), [])


def _requirement_files(project: Project) -> list[str]:
    def existing(kinds: tuple[str, ...]) -> list[str]:
        forms = ("requirements[-_./]{}.txt", "{}[-_/]requirements.txt")
        return project.find(*(form.format(kind) for kind in kinds for form in forms))

    main = project.find("requirements.txt") or existing(("base", "common"))
    return [*main, *(existing(_FOR_TESTS) or existing(_FOR_WORK))]


def _is_project(project: Project) -> bool:
    settings = project.table("pyproject.toml")
    return bool({"project", "dependency-groups"} & settings.keys() or poetry_groups(project))


def _is_package(project: Project) -> bool:
    settings = project.table("pyproject.toml")
    if table_at(settings, "tool", "poetry").get("package-mode") is False:
        return False
    in_src = "project" in settings and bool(project.find("src/*/__init__.py"))
    return "build-system" in settings or project.has("setup.py") or in_src


def _install(words: Words, project: Project) -> Install | None:
    line, program = join(words), words[0].rpartition("/")[2]
    makes_venv = _PYTHON.fullmatch(program) and words[1:3] == ("-m", "venv")
    if makes_venv or words[:2] == ("uv", "venv") or program == "virtualenv":
        outside = any(word.startswith(("/", "..")) for word in words[1:])
        return None if outside else Install(line, project.gather(".python-version"))
    if any(word in _ACTIVATING for word in words):
        return None
    if words[:2] == ("uv", "sync"):
        files = project.gather("pyproject.toml", "uv.lock", "uv.toml", ".python-version")
        return Install(f"{line} --no-install-local", files, f"{line} --inexact")
    if words[:2] == ("poetry", "install"):
        files = project.gather("pyproject.toml", "poetry.lock", "poetry.toml", ".python-version")
        shared = f"{line} --no-root --no-directory"
        return Install(shared, files, line, relock=f"poetry lock && {shared}")
    if pip := _PIP.match(line):
        wanted = Requirements(project, words[len(pip[0].split()) :])
        if not wanted.understood:
            return None
        shared = f"{pip[0]} {join(wanted.words)}" if wanted.names_a_package else ""
        in_home = not pip[1] and words[0] != "uv"
        return Install(shared, wanted.files, line * wanted.local, in_home=in_home)
    return None


PYTHON = Ecosystem(
    "python",
    (*_PACKAGING, "*requirements*.txt"),
    _recipe,
    _install,
    locks=("uv.lock", "poetry.lock"),
    toolchain=("python3", "python", "uv", "poetry"),
    probe="python3 -m pip download --quiet --no-deps --no-cache-dir --dest . pip"
    " || uv pip install --quiet --no-cache --target . pip",
)
