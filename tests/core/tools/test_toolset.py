import sys

import pytest

from handrail.core.journal.events import Kind
from handrail.core.model.tokens import request_tokens
from handrail.core.model.types import Request
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.settings.schema import McpServer
from handrail.core.tools.toolset import reader_toolset, worker_toolset
from tests.support import unruly_mcp


@pytest.fixture
def toolset(endpoint, open_job, tmp_path):
    async def made(make=worker_toolset, **settings):
        (tree := tmp_path / "tree").mkdir(exist_ok=True)
        async with open_job(endpoint.settings(**settings)) as job, open_sandbox(job, tree) as box:
            await make(job, box)
            return await make(job, box)

    return made


def warnings(journal):
    return [event.data["text"] for event in journal.events(kinds=[Kind.NOTICE])]


async def test_the_whole_kit_takes_under_a_quarter_of_an_8k_window(toolset, endpoint):
    endpoint.window = 8_192
    whole = await toolset()
    names = {tool.name for tool in whole.tools}
    assert names >= {"run_bash", "web_fetch", "read_skill_file", "delegate_task", "ask_human"}
    assert "- debugging: Find the cause" in whole.briefing
    assert request_tokens(Request(whole.briefing, (), whole.tools)) < 8_192 / 4


async def test_a_reader_gets_the_instructions_and_nothing_that_changes_anything(toolset, workspace):
    (workspace.root / "AGENTS.md").write_text("Use tabs.")
    reading = await toolset(reader_toolset)
    assert {tool.name for tool in reading.tools} == {"read_file", "list_files", "search_files"}
    assert reading.briefing == "<project_instructions>\nUse tabs.\n</project_instructions>"
    assert (await toolset()).without(["read_skill_file"]).briefing == reading.briefing


async def test_what_a_small_window_leaves_out_is_said_once(
    toolset, endpoint, workspace, journal, tmp_path
):
    endpoint.window = 1_000
    (workspace.root / "AGENTS.md").write_text("Use tabs. " * 500)
    server = McpServer(sys.executable, (unruly_mcp.__file__, str(tmp_path / "starts")))
    small = await toolset(mcp={"odd": server})
    instructions, tools = warnings(journal)
    assert len(small.instructions) < 500
    assert "AGENTS.md has 4,999 characters" in instructions
    assert "odd__read_file" in tools
    assert "die" in [tool.name for tool in small.tools]


async def test_an_untrusted_skill_is_named_and_kept_from_agents(toolset, workspace, journal):
    (workspace.root / "skills/deploy").mkdir(parents=True)
    (workspace.root / "skills/deploy/SKILL.md").write_text("---\ndescription: Ship\n---\n")
    assert "deploy" not in (await toolset()).briefing
    [warning] = warnings(journal)
    assert "skills/deploy is not trusted" in warning
