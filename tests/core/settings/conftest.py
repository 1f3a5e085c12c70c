import pytest

from handrail.core.settings.load import user_config


@pytest.fixture
def put(workspace, monkeypatch):
    """Writes the sources of settings: `put(user="...", toml="...", dotenv="...", NAME="value")`."""
    monkeypatch.delenv("OPENAI_BASE_URL")
    files = {
        "user": user_config(),
        "toml": workspace.root / "handrail.toml",
        "dotenv": workspace.root / ".env",
        "mcp": workspace.root / ".mcp.json",
    }

    def write(**sources):
        for name, text in sources.items():
            if name in files:
                files[name].write_bytes(text if isinstance(text, bytes) else text.encode())
            else:
                monkeypatch.setenv(name, text)

    return write
