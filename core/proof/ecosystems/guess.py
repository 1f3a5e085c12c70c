"""A test command from the names of a project's files alone, whatever this machine can run."""

import json
import re
from pathlib import Path

from handrail.core.base.text import text_or_nothing

_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
_PYTEST_RUNNERS = {"uv.lock": "uv run pytest -q", "poetry.lock": "poetry run pytest -q"}
_OTHER_RUNNERS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
}


def guess_test_command(root: Path) -> str:
    """The command that the project's files suggest for its tests, or an empty string."""
    if re.search(r"^test\s*:(?!=)", text_or_nothing(root / "Makefile"), re.MULTILINE):
        return "make test"
    if _has_test_script(root / "package.json"):
        return f"{_by_file(root, _NODE_RUNNERS) or 'npm'} test"
    tests = (
        root.glob(pattern) for pattern in ("test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    )
    settings = text_or_nothing(root / "pyproject.toml")
    if "pytest" in settings or any(next(found, None) for found in tests):
        return _by_file(root, _PYTEST_RUNNERS) or "python3 -m pytest -q"
    return _by_file(root, _OTHER_RUNNERS)


def _by_file(root: Path, commands: dict[str, str]) -> str:
    return next((command for name, command in commands.items() if (root / name).exists()), "")


def _has_test_script(path: Path) -> bool:
    try:
        return "no test specified" not in json.loads(text_or_nothing(path))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
