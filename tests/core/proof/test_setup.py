import pytest

from handrail.core.proof.ecosystems.guess import guess_test_command
from tests.support.git import write

SCRIPT = '{"scripts": {"test": "vitest run"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, ""),
        ({"Makefile": "test: build\n\tgo test\n", "go.mod": ""}, "make test"),
        ({"Makefile": "test := 1\n", "go.mod": ""}, "go test ./..."),
        ({"package.json": f"\ufeff{SCRIPT}\r\n"}, "npm test"),
        ({"package.json": SCRIPT, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, ""),
        ({"package.json": "{broken"}, ""),
        ({"tests/test_app.py": ""}, "python3 -m pytest -q"),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run pytest -q"),
        ({"Cargo.toml": ""}, "cargo test"),
    ],
)
def test_the_test_command_is_guessed_from_the_projects_files(tmp_path, files, command):
    write(tmp_path, files)
    assert guess_test_command(tmp_path) == command
