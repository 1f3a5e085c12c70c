import json
import socket
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from handrail.core.base.redaction import keep_secret, mask
from handrail.core.board import commands
from handrail.core.journal.events import Kind
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.settings.load import user_config
from handrail.core.settings.schema import McpServer, Settings
from handrail.core.tools import mcp_server
from handrail.core.tools.mcp import list_mcp_tools, names_for
from handrail.core.tools.toolset import named_tools
from tests.support import unruly_mcp
from tests.support.agents import add_card, asked, assembly, entries, run_with_kit, summary
from tests.support.endpoint import call
from tests.support.waiting import wait_for


def lives(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def starts(tmp_path):
    (tmp_path / "starts").touch()
    return tmp_path / "starts"


@pytest.fixture
def unruly(starts):
    return McpServer(sys.executable, ("-IS", unruly_mcp.__file__, str(starts)), {"GIVEN": "1"})


@pytest.fixture
def results(endpoint, open_job):
    """The results of some calls by a worker that has these servers and asks nobody."""

    async def ran(servers, *steps):
        endpoint.script([*steps, "Done."])
        async with open_job(endpoint.settings(mcp=servers, approvals="never")) as job:
            final = await run_with_kit(job)
        assert final.text == "Done."
        return entries(final, Kind.RESULT)

    return ran


@pytest.fixture
def http_server():
    import uvicorn
    from mcp.server.mcpserver import Context, MCPServer

    served = MCPServer("greeter")

    @served.tool()
    def greet(name: str, context: Context) -> str:
        return f"Hello {name} of {context.request_context.request.headers['x-team']}"

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(served.streamable_http_app(), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        wait_for(lambda: server.started)

        def stop(request=None):
            server.should_exit = True
            thread.join()

        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        yield McpServer(url=url, headers={"X-Team": "blue"}), stop
        stop()


def test_a_published_server_is_called_once_the_person_approves(
    endpoint, journal, start_engine, time_server
):
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    endpoint.script(
        [call("get_current_time", timezone="UTC"), call("convert_time", **noon), "Done."]
    )
    card = add_card(journal)
    start_engine(assembly(endpoint.settings(mcp={"time": time_server})))
    journal.transact(commands.reject, "ada", asked(journal).id, "convert instead")
    approval = asked(journal)
    assert approval.question.description == "Call convert_time on the MCP server time"
    assert "Asia/Tokyo" in approval.question.preview
    journal.transact(commands.approve, "ada", approval.id)
    assert summary(journal, card) == "replied: Done."
    assert endpoint.requests[1].last == "The person rejected this: convert instead"
    assert "T21:00:00+09:00" in endpoint.requests[2].last


async def test_a_server_over_http_gets_its_headers_and_may_go_away(results, http_server):
    server, stop = http_server
    greet = call("greet", name="Ada")
    first, second = await results({"web": server}, greet, lambda request: stop() or greet)
    assert first["text"] == "Hello Ada of blue"
    assert not second["ok"]
    assert "Check that it is running" in second["text"]


async def test_a_server_that_dies_or_hangs_fails_its_call_and_starts_again(
    results, unruly, starts, monkeypatch
):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    refused, died, failed = await results({"odd": unruly}, *map(call, ("refuse", "die", "fail")))
    [hung] = await results({"odd": replace(unruly, timeout=0.2)}, call("hang"))
    assert refused["text"] == "The MCP server odd says: Not today."
    assert "out of cheese" in died["text"]
    assert "did not answer within 0.2 s" in hung["text"]
    assert (failed["text"], failed["ok"]) == ("No such row.", False)
    pids = starts.read_text().split()
    assert len(pids) == 3
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)


async def test_a_server_is_given_a_key_for_its_mask_but_its_own_is_lent_to_nobody(results, unruly):
    keep_secret([own := "the-servers-token", other := "sk-in-a-source-file"])
    server = replace(unruly, env={"TOKEN": own})
    [result] = await results({"odd": server}, call("environment", **{"with": mask(other)}))
    assert result["text"].startswith(f"[redacted] {mask(other)} {len(other)}\n")


async def test_what_a_server_started_ends_with_it(workspace, unruly):
    script = 'sleep 600 >&- & echo $! > child; exec "$@"'
    server = McpServer("sh", ("-c", script, "sh", unruly.command, *unruly.args))
    assert (await list_mcp_tools(Settings(mcp={"odd": server}), workspace)).tools
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(int((workspace.root / "child").read_text()))
        wait_for(lambda: not lives(child))


def test_a_hung_server_and_its_children_do_not_outlive_a_killed_engine(
    handrail, endpoint, workspace, starts
):
    script = f'trap "" TERM; "{sys.executable}" "{unruly_mcp.__file__}" "{starts}"; sleep 600'
    servers = {"odd": {"command": "sh", "args": ["-c", script]}}
    (workspace.root / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    handrail("trust", code=0)
    endpoint.script([call("hang")])
    engine = handrail.start("task", "Wait", "--approvals", "never", env=endpoint.env)
    wait_for(starts.with_name("hanging").exists)
    server = psutil.Process(int(starts.read_text()))
    family = [server.parent(), *server.parent().children()]
    engine.kill()
    try:
        wait_for(lambda: not any(map(lives, family)), timeout=30)
    finally:
        for process in filter(lives, family):
            process.kill()


async def test_results_may_be_long_or_pictures_and_a_server_gets_no_key(
    results, unruly, endpoint, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", endpoint.key)
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    steps = map(call, ("flood", "picture", "environment"))
    flood, picture, environment = await results({"odd": unruly}, *steps)
    kept = Path(flood["text"].rpartition("The rest is in ")[2].partition(";")[0])
    assert kept.read_text() == "row\n" * 100_000
    assert (endpoint.requests[2].images, "not valid base64" in picture["text"]) == (1, True)
    assert {"GIVEN", "HTTPS_PROXY"} <= set(environment["text"].split())
    assert "OPENAI" not in environment["text"]


async def test_an_answer_past_a_limit_fails_its_call_at_once(results, unruly):
    steps = call("flood", deep=True), call("flood", endless=True), call("fail")
    deep, endless, after = await results({"odd": unruly}, *steps)
    assert "nested over 200 levels" in deep["text"]
    assert "over the limit of 32 MiB" in endless["text"]
    assert after["text"] == "No such row."


async def test_a_known_server_starts_only_when_it_is_called(results, unruly, starts, endpoint):
    await results({"odd": unruly})
    await results({"odd": unruly})
    assert len(starts.read_text().split()) == 1
    assert {"die", "flood", "read_file", "odd__read_file"} <= set(endpoint.requests[1].tools)
    await results({"odd": replace(unruly, env={})})
    assert len(starts.read_text().split()) == 2


async def test_a_server_that_cannot_start_is_named_and_the_work_goes_on(results, journal):
    await results({"gone": McpServer("no-such-program")})
    [notice] = journal.events(kinds=[Kind.NOTICE])
    assert "The MCP server gone failed to start" in notice.data["text"]
    assert "no-such-program" in notice.data["text"]


async def test_listing_reports_each_server_apart(workspace, unruly, monkeypatch):
    monkeypatch.setattr(mcp_server, "LEAST_START_SECONDS", 0)
    mute = McpServer(sys.executable, ("-c", "import sys; sys.stdin.read()"), timeout=0.3)
    broken = McpServer(sys.executable, ("-c", "import absent"))
    servers = {"odd": unruly, "mute": mute, "broken": broken}
    listing = await list_mcp_tools(Settings(mcp=servers), workspace)
    assert len(listing.tools) == 8
    assert "did not start within 0.3 s" in listing.problems["mute"]
    assert "No module named 'absent'" in listing.problems["broken"]


async def test_named_tools_start_a_server_only_for_a_name_that_needs_one(open_job, unruly, starts):
    async with (
        open_job(Settings(mcp={"odd": unruly})) as job,
        open_sandbox(job, job.workspace.root) as sandbox,
    ):
        tools = await named_tools(job, sandbox, ["read_file", "web_fetch"])
        assert (len(tools), starts.read_text()) == (2, "")
        tools = await named_tools(job, sandbox, ["fail", "mcp__odd__flood", "absent"])
        assert [tool.name for tool in tools] == ["fail", "flood"]


def test_every_tool_gets_a_name_of_its_own_that_endpoints_accept():
    listed = [("a", "search"), ("b", "search"), ("my db", "run_bash"), ("a", "x.y")]
    assert names_for(listed) == ["search", "b__search", "my_db__run_bash", "x_y"]
    names = names_for([("s" * 70, "t" * 70)] * 4)
    assert (len(set(names)), max(map(len, names))) == (4, 64)


async def test_a_structure_beside_text_reaches_the_model(results, unruly):
    [result] = await results({"db": unruly}, call("fail", structured=True))
    assert result["text"] == 'Two rows.\n{"rows": [1, 2]}'


@pytest.mark.parametrize(("status", "fix"), [(401, "mcp.team.headers"), (405, "Streamable HTTP")])
def test_a_server_that_wants_a_login_or_the_old_protocol_is_told_apart(handrail, status, fix):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(status)

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        user_config().write_text(f'[mcp.team]\nurl = "http://127.0.0.1:{server.server_port}/sse"')
        findings = handrail("doctor", "--json").out
        server.shutdown()
    assert fix in findings
