"""The unruly agent, as settings name it."""

from pathlib import Path

from handrail.core.sandbox.link import PYTHON
from tests.support.endpoint import call

SCRIPT = str(Path(__file__).with_name("unruly_agent.py"))
KEYED = {
    "command": str(PYTHON),
    "args": ("-IS", SCRIPT),
    "env": {"URL": "$url", "KEY": "$key"},
    "wire": "chat",
    "mode": "asks",
}


def by_login(endpoint):
    """Its provider is the scripted endpoint, whose key is its login."""
    host = (
        endpoint.url.removeprefix("http://").removesuffix("/v1").replace("127.0.0.1", "localhost")
    )
    login = {"login": ("-IS", SCRIPT, "login"), "login_files": ("token",), "hosts": (host,)}
    return (
        {name: KEYED[name] for name in ("command", "args", "mode")}
        | login
        | {"env": {"URL": endpoint.url}}
    )


def misbehaves(how, text=""):
    return call("misbehave", how=how, text=text)
