"""Against a real server that speaks all three formats, such as llama.cpp.

    HANDRAIL_REAL_URL=http://127.0.0.1:8089/v1 pytest -m real_model tests/core/model

The overflow test fills the server's window, so a small one (2,048 tokens) keeps it quick.
"""

import os

import pytest

from handrail.core.agent.agent import Agent
from handrail.core.agent.loop import run_agent
from handrail.core.journal.events import Kind
from handrail.core.model.client import model_for
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.settings.schema import Budget, Endpoint, Settings
from handrail.core.tools.files import file_tools

URL = os.environ.get("HANDRAIL_REAL_URL", "")
LIMIT = 48

pytestmark = [
    pytest.mark.real_model,
    pytest.mark.skipif(not URL, reason="HANDRAIL_REAL_URL is not set"),
    pytest.mark.timeout(1800),
]


def real(**address):
    key = os.environ.get("HANDRAIL_REAL_KEY", "")
    address |= {"max_output_tokens": LIMIT, "parameters": {"temperature": 0}}
    endpoint = Endpoint(URL, key, **address)
    return Settings(model=os.environ.get("HANDRAIL_REAL_MODEL", "smollm2"), endpoint=endpoint)


async def work(job, folder, tool, task):
    async with open_sandbox(job, folder) as sandbox:
        tools = [one for one in file_tools(sandbox) if one.name == tool]
        system = "You are the worker. Use your tool, then say in one sentence what you did."
        agent = Agent("worker", "worker", system, task, tools, limits=Budget(steps=2))
        return await run_agent(job, agent)


async def test_it_creates_a_file_through_a_tool_call(open_job, workspace, wire):
    async with open_job(real(wire=wire)) as job:
        task = 'Call write_file to create hello.txt with the content "hello".'
        final = await work(job, workspace.root, "write_file", task)
    assert "hello" in (workspace.root / "hello.txt").read_text().lower()
    # The second reply shows that the server took the call and its result back.
    first, second, *_ = (entry.data for entry in final.transcript if entry.kind == Kind.REPLY)
    assert second["usage"]["input_tokens"] > first["usage"]["input_tokens"]
    assert second["cut"] == (second["usage"]["output_tokens"] == LIMIT)


async def test_it_survives_an_overflow(open_job, journal, workspace):
    async with open_job(real(context_window=1_000_000)) as job:
        model = await model_for(job, "worker")
        window = model.route.listing.window
        # Few and long, since a model may ask for just the first ten.
        lines = ["The river runs past the old mill and on to the sea. " * (window // 100)] * 10
        (workspace.root / "notes.txt").write_text("\n".join(lines))
        final = await work(job, workspace.root, "read_file", "Call read_file to read notes.txt.")
    assert model.window == window
    assert any("too long" in event.data["text"] for event in journal.events(kinds=[Kind.NOTICE]))
    kinds = [entry.kind for entry in final.transcript]
    assert Kind.REPLY in kinds[kinds.index(Kind.SUMMARY) :]
