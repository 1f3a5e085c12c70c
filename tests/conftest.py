import os
import signal

import pytest

from handrail.core.base.workspace import open_workspace
from handrail.core.journal.transaction import Journal

pytest_plugins = [
    f"tests.support.{name}"
    for name in ("endpoint", "builds", "cli", "desk", "fixtures", "hands", "mcp", "sandbox")
] + ["tests.support.registry", "tests.support.agent_endpoint"]

OWN_VARIABLES = (
    "OPENAI_",
    "ANTHROPIC_",
    "HANDRAIL_",
    "HARNESS_",
    "MAX_HARNESS_ROUNDS",
    "MAX_AGENT_ITERATIONS",
    "PASS_THRESHOLD",
    "COMPRESS_THRESHOLD",
    "RESET_THRESHOLD",
    "GIT_",
    "NO_COLOR",
)


def pytest_configure():
    """Under nohup or `&` these are ignored, and every program that a test starts would be deaf."""
    for number, usual in (
        (signal.SIGHUP, signal.SIG_DFL),
        (signal.SIGINT, signal.default_int_handler),
    ):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, usual)


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's state, keys or git identity, or has an endpoint beyond loopback."""
    for name in list(os.environ):
        if name.startswith(OWN_VARIABLES) and not name.startswith("HANDRAIL_REAL_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HANDRAIL_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def workspace(tmp_path):
    root = tmp_path / "shop"
    root.mkdir()
    return open_workspace(root)


@pytest.fixture
def journal(workspace):
    opened = Journal.open(workspace)
    yield opened
    opened.close()
