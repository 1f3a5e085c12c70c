import sys

import pytest

from tests.support.endpoint import call


def by_name(ran):
    return {finding["name"]: finding for finding in ran.json}


def test_a_sound_set_up_passes_every_check_with_one_request(here, endpoint):
    endpoint.script([call("ping", word="hello")])
    found = by_name(here("doctor", "--json", code=0))
    names = ["endpoint", "tool calling", "window", "git", "sandbox", "browser", "mcp", "agent"]
    assert list(found) == names
    assert {found[name]["status"] for name in names[:4]} == {"ok"}
    assert found["window"]["detail"] == "scripted has 128,000 tokens"
    assert len(endpoint.requests) == 1


def test_each_thing_that_is_missing_comes_with_its_fix(handrail, tmp_path):
    env = {"HANDRAIL_MODEL": "x", "PATH": str(tmp_path)}
    out = handrail("doctor", env=env, code=2).out
    for words in ("✗ endpoint", "Start the server", "✗ git", "! sandbox", "install chromium"):
        assert words in out


def test_broken_settings_are_a_finding_and_the_rest_is_still_checked(here, workspace):
    (workspace.root / "handrail.toml").write_text("model = ")
    found = by_name(here("doctor", "--json", code=2))
    assert "handrail.toml" in found["settings"]["detail"]
    assert found["git"]["status"] == "ok"


@pytest.mark.parametrize(
    ("text", "detail", "fix"),
    [
        ('{"mcpServers": {"clock": {"command": "false"}}}', "held back from .mcp.json", "trust"),
        ('{"mcpServers": ', ".mcp.json is not valid JSON", "Fix that line"),
    ],
)
def test_servers_that_are_not_in_use_are_accounted_for(here, workspace, text, detail, fix):
    (workspace.root / ".mcp.json").write_text(text)
    found = by_name(here("doctor", "--json"))["settings"]
    assert found["status"] == "warning"
    assert detail in found["detail"] and fix in found["fix"]


def test_an_mcp_server_that_dies_is_named(here, endpoint, workspace):
    endpoint.script([call("ping", word="hello")])
    (workspace.root / "handrail.toml").write_text(
        f'[mcp.clock]\ncommand = "{sys.executable}"\nargs = ["-c", "exit(3)"]\n'
    )
    here("trust", code=0)
    found = by_name(here("doctor", "--json", code=1))["mcp"]
    assert (found["status"], found["subject"]) == ("error", "clock")
    assert found["fix"]
