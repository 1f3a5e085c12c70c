import asyncio

import pytest

from handrail.core.agent.tool import Call, ToolResult
from handrail.core.base.errors import HandrailError, Refused
from handrail.core.jobs.package.blocks import read_blocks
from handrail.core.jobs.package.tools import patient
from handrail.core.journal.events import Kind
from handrail.core.settings.schema import PackageSettings, Settings

QUICK = Settings(package=PackageSettings(tool_timeout=0.05, tool_retry_delay=0.01))


def test_a_block_keeps_its_content_exactly_and_text_around_it_is_passed_over():
    text = (
        "Here they are:\n===FILE: a b/ü.js===\n  x = '===END_FILE===';\n\n===END_FILE===\n"
        "=== FILE: `empty` ===\r\n===END_FILE===\r\nDone."
    )
    assert read_blocks(text) == {"a b/ü.js": "  x = '===END_FILE===';\n\n", "empty": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("===FILE: a===\n1", "a is unterminated"),
        ("===FILE: a===\n1\n===FILE: b===\n2\n===END_FILE===", "a is unterminated"),
        ("1\n===END_FILE===", "closes no block"),
        ("===FILE: a===\n===END_FILE===\n" * 2, "two blocks for a"),
        ("just code", "no file block"),
    ],
)
def test_a_malformed_block_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        read_blocks(text)


async def test_a_tool_that_fails_is_tried_again_after_a_growing_delay(open_job, journal):
    faults = [OSError("disk hiccup"), OSError("disk hiccup")]

    async def run(call):
        if faults:
            raise faults.pop()
        return ToolResult("worked")

    async with open_job(QUICK) as job:
        assert (await patient(run)(Call(job, "a", "k", "write_files", {}))).text == "worked"
    notices = [event.data["text"] for event in journal.events(kinds=[Kind.NOTICE])]
    assert [text.rpartition(" in ")[2] for text in notices] == ["0.01 s.", "0.02 s."]


async def test_a_tool_that_hangs_fails_after_its_retries(open_job):
    async with open_job(QUICK) as job:
        with pytest.raises(HandrailError, match=r"failed 3 times: it took over 0\.05 s"):
            await patient(lambda call: asyncio.Event().wait())(Call(job, "a", "k", "check", {}))
