"""A real published MCP server, which `.ci/install` puts in an environment of its own."""

import sys
from pathlib import Path

import pytest

from handrail.core.settings.schema import McpServer

PYTHON = Path(sys.prefix) / "mcp-server-time/bin/python"


@pytest.fixture(scope="session")
def time_server():
    """The settings of mcp-server-time, whose tools are get_current_time and convert_time."""
    if not PYTHON.exists():
        pytest.skip("mcp-server-time is not installed; .ci/install does that")
    return McpServer(command=str(PYTHON), args=("-m", "mcp_server_time", "--local-timezone", "UTC"))
