import sys

import pytest

from handrail.core.reports.doctor import examine_agents, examine_machine, examine_models
from handrail.core.settings.schema import AcpAgent, McpServer, Settings
from tests.support import unruly_mcp
from tests.support.endpoint import call, fail, no_credit
from tests.support.outside import KEYED

PING = call("ping", word="hello")


async def examined(settings):
    return {(one.name, one.subject): one async for one in examine_models(settings)}


@pytest.mark.parametrize(
    ("reply", "name", "status", "fix"),
    [
        ("Hello!", "tool calling", "warning", "trained for tools"),
        (fail(400, "x does not support tools"), "tool calling", "error", "Turn tool calling on"),
        (no_credit(), "endpoint", "error", "Top it up"),
    ],
)
async def test_a_model_that_cannot_work_is_found_out(endpoint, reply, name, status, fix):
    endpoint.script([reply])
    finding = (await examined(endpoint.settings()))[name, "scripted"]
    assert finding.status == status
    assert fix in finding.fix


async def test_every_model_in_the_settings_is_tried_once(endpoint):
    endpoint.script(lambda request: PING)
    settings = endpoint.settings(
        models={"builder": "other", "hand": "other"}, fallback_model="oter"
    )
    found = await examined(settings)
    assert [request.model for request in endpoint.requests] == ["scripted", "other"]
    assert found["tool calling", "other"].status == "ok"
    assert found["endpoint", "oter"].fix.endswith("It has: other, scripted.")


@pytest.mark.parametrize("role", ["builder", "worker"])
async def test_an_outside_agent_is_checked_in_each_of_its_roles(endpoint, role):
    settings = endpoint.settings(
        agent="unruly",
        acp={"unruly": AcpAgent(**KEYED)},
        endpoints={"foreign": endpoint.address(wire="messages")},
        models={role: "foreign:scripted"},
    )
    (finding,) = [one async for one in examine_agents(settings) if one.subject == "unruly"]
    assert finding.status == "error" and "speaks Chat Completions" in finding.fix


async def test_no_model_at_all_is_said_once():
    (finding,) = (await examined(Settings())).values()
    assert finding.fix.startswith("Set HANDRAIL_MODEL")


@pytest.mark.parametrize(
    ("entry", "setting", "fix"),
    [
        ({}, None, "Set endpoint.context_window."),
        ({"owned_by": "llamacpp", "meta": {"n_ctx": 4096}}, None, "-c 32768"),
        ({"max_model_len": 8192}, 32_000, "Lower the setting"),
        ({"max_model_len": 8192}, 2000, "Raise endpoint.context_window"),
    ],
)
async def test_a_doubtful_window_comes_with_its_fix(endpoint, entry, setting, fix):
    endpoint.pages["/v1/models"] = {"data": [{"id": "scripted", **entry}]}
    endpoint.script([PING])
    found = await examined(endpoint.settings(endpoint=endpoint.address(context_window=setting)))
    assert found["window", "scripted"].status == "warning"
    assert fix in found["window", "scripted"].fix


async def test_a_browser_that_does_not_start_is_not_called_sound(workspace):
    found = {one.name: one async for one in examine_machine(Settings(chromium="false"), workspace)}
    assert (found["browser"].status, found["browser"].fix) == ("warning", "Install it again.")


async def test_each_mcp_server_is_started_and_judged_apart(workspace, tmp_path):
    sound = McpServer(sys.executable, (unruly_mcp.__file__, str(tmp_path / "starts")))
    noisy = McpServer("sh", ("-c", "echo 'No token. Sign in first.' >&2"))
    servers = {"sound": sound, "noisy": noisy, "gone": McpServer("no-such-program")}
    settings = Settings(chromium="false", mcp=servers)
    found = {one.subject: one async for one in examine_machine(settings, workspace)}
    assert (found["sound"].status, found["sound"].detail) == ("ok", "sound offers 8 tools")
    assert (found["noisy"].status, found["gone"].status) == ("error", "error")
    assert "No token. Sign in first" in found["noisy"].detail
    assert "Cannot run no-such-program" in found["gone"].detail
    assert found["gone"].fix.startswith("Check the command of mcp.gone")
