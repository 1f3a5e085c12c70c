"""A real published MCP server, in an environment of its own that later runs reuse."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from handrail.core.settings.schema import McpServer

REQUIREMENT = "mcp-server-time==2026.10.19"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "handrail-tests"


@pytest.fixture(scope="session")
def time_server():
    """The settings of mcp-server-time, whose tools are get_current_time and convert_time."""
    home = CACHE / REQUIREMENT.replace("==", "-")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((home / "installed").exists() and (home / "bin/python").exists()):
            _install(home)
    arguments = ("-m", "mcp_server_time", "--local-timezone", "UTC")
    return McpServer(command=str(home / "bin/python"), args=arguments)


def _install(home):
    shutil.rmtree(home, ignore_errors=True)
    python = home / "bin/python"
    if uv := shutil.which("uv"):
        make = [uv, "venv", "--python", sys.executable, home]
        install = [uv, "pip", "install", "--compile-bytecode", "--python", python, REQUIREMENT]
    else:
        make = [sys.executable, "-m", "venv", home]
        install = [python, "-m", "pip", "install", REQUIREMENT]
    for command in (make, install):
        ran = subprocess.run(command, cwd=CACHE, capture_output=True, text=True)
        if ran.returncode:
            pytest.skip(f"{REQUIREMENT} could not be installed: {ran.stderr.strip()[-300:]}")
    (home / "installed").touch()
