import asyncio
import re
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import psutil
import pytest

from handrail.core.base.errors import Refused
from handrail.core.base.redaction import keep_secret, mask
from handrail.core.sandbox.link import RunnerGone
from handrail.core.sandbox.output import KEPT_BYTES, KEPT_FILES, shorten
from handrail.core.sandbox.runner import processes
from handrail.core.sandbox.runner.capture import Capture
from handrail.core.sandbox.scratch import PREFIX
from handrail.core.settings.schema import Settings
from tests.support.endpoint import call
from tests.support.git import init_repository
from tests.support.sandbox import living, nap, with_and_without_bubblewrap
from tests.support.waiting import until, wait_for


def family(sleep):
    """Three of `sleep`: a child, one in a session of its own, and one in the foreground."""
    return f"{sleep} & setsid {sleep} & {sleep}"


@with_and_without_bubblewrap
async def test_a_command_gives_its_code_and_both_streams_and_has_no_input(open_box, walls):
    async with open_box(Settings(sandbox=walls)) as box:
        ran = await box.run(r"pwd; cat; printf '\033[31mré\033[0m\377\a\n' >&2; exit 3")
        assert (ran.code, ran.output, ran.ok) == (3, f"{box.root}\nré\ufffd␇\n", False)
        assert await box.says("yes | head -1") == "y"
        assert (await box.run("kill -TERM $$")).code == 143
        assert (await box.run("echo x > /dev/tty")).code != 0


@with_and_without_bubblewrap
async def test_a_background_child_holds_nothing_up_and_ends_with_the_sandbox(open_box, walls):
    sleep = nap()
    async with open_box(Settings(sandbox=walls)) as box:
        talker = f"(until [ -e go ]; do sleep 0.05; done; seq 100000; exec {sleep})"
        assert await box.says(f"{talker} & (setsid {sleep} &); echo started") == "started"
        assert await box.says("touch go; echo next") == "next"
        await until(lambda: len(living(sleep)) == 2)
    assert not living(sleep)


@with_and_without_bubblewrap
async def test_cancelling_kills_the_command_and_its_children_only(open_box, walls):
    sleep, server = nap(), nap()
    async with open_box(Settings(sandbox=walls)) as box:
        await box.run(f"{server} &")
        running = asyncio.create_task(box.run(family(sleep)))
        await until(lambda: len(living(sleep)) == 3)
        running.cancel()
        await until(lambda: not living(sleep))
        assert living(server)


async def test_a_timeout_kills_the_command_and_keeps_its_output(box):
    sleep = nap()
    await box.run("true")
    ran = await box.run(f"echo so far; trap '' TERM; {family(sleep)}", timeout=1)
    assert (ran.timed_out, ran.ok, ran.output) == (True, False, "so far\n")
    assert not living(sleep)


@with_and_without_bubblewrap
async def test_a_runner_that_is_killed_takes_its_children_and_is_replaced(open_box, walls):
    sleep = nap()
    async with open_box(Settings(sandbox=walls)) as box:
        await box.run(f"{sleep} & echo kept > $TMPDIR/note")
        with pytest.raises(RunnerGone, match="next command starts a new one"):
            await box.run("kill -9 $PPID")
        await until(lambda: not living(sleep))
        assert await box.says("cat $TMPDIR/note") == "kept"


@with_and_without_bubblewrap
def test_nothing_outlives_an_engine_that_is_killed(handrail, endpoint, workspace, walls):
    sleep = nap()
    init_repository(workspace.root, {"a.txt": "a"})
    config = workspace.state.parents[1] / "config.toml"
    config.write_text(f"sandbox.enabled = {str(walls.enabled).lower()}\n")
    endpoint.script([call("run_bash", command=f"(setsid {sleep} &); {family(sleep)}")])
    engine = handrail.start("task", "Wait", "--headless", "--approvals", "never")
    wait_for(lambda: len(living(sleep)) == 4)
    under_it = psutil.Process(engine.pid).children(recursive=True)
    engine.kill()
    wait_for(lambda: not living(sleep))
    wait_for(
        lambda: not {each.pid for each in under_it} & {each.pid for each in processes._living()}
    )


async def test_output_is_shown_while_the_command_runs(box):
    shown = []
    box.sandbox._stream = lambda *chunk: shown.append(chunk)
    script = "echo early; until [ -e go ]; do sleep 0.05; done"
    running = asyncio.create_task(box.run(script, agent="worker"))
    await until(lambda: shown)
    assert shown == [("worker", "output", "early\n")]
    (box.root / "go").touch()
    assert (await running).ok


@pytest.mark.parametrize("size", [10**8, pytest.param(10**9, marks=pytest.mark.slow)])
async def test_endless_output_in_one_line_keeps_memory_flat(box, size):
    await box.run("true")
    tracemalloc.start()
    script = (
        rf"echo first; head -c {size} /dev/zero | tr '\0' x; echo; grep VmHWM /proc/$PPID/status"
    )
    ran = await box.run(script)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * KEPT_BYTES
    assert int(re.search(r"VmHWM:\s*(\d+) kB", ran.output)[1]) < 50_000
    assert ran.output.startswith("first\nxxx") and len(ran.output) < 31_000
    (kept,) = box.sandbox.reach.outputs.iterdir()
    lost = re.search(r"([\d,]+) bytes were not kept", kept.read_text())[1]
    assert int(lost.replace(",", "")) == pytest.approx(size - KEPT_BYTES, abs=100)


async def test_the_rest_of_long_output_can_be_read_and_searched(box):
    result = await box.use("run_bash", room=2_500, command="seq 50000")
    assert len(result.text) <= 2_500 and "25000" not in result.text
    path = re.search(r"The rest is in (.+);", result.text)[1]
    assert (await box.use("read_file", path=path, offset=25000, limit=1)).text.startswith(
        "25000\t25000\n"
    )
    assert "25000: 25000" in (await box.use("search_files", path=path, pattern="^25000$")).text
    assert await box.says(f"grep -c 25000 '{path}'") == "1"


def test_kept_output_holds_no_key_and_is_bounded(tmp_path):
    keep_secret(["sk-kept-output-key"])
    for _ in range(KEPT_FILES + 5):
        shorten("a" * 45 + "sk-kept-output-key" + "b" * 100, tmp_path, 100)
    texts = [file.read_text() for file in tmp_path.iterdir()]
    assert texts == ["a" * 45 + mask("sk-kept-output-key") + "b" * 100] * KEPT_FILES


def test_a_character_split_between_reads_stays_whole():
    capture = Capture(keep=4)
    capture.add("aé".encode()[:2])
    live = capture.fresh()
    capture.add("aé".encode()[2:])
    assert (live + capture.fresh(), capture.finish()) == ("aé", "aé")


@pytest.mark.parametrize("script", ["echo \0", "#" * 200_000], ids=["nul", "long"])
async def test_a_script_that_no_shell_could_take_is_refused(box, script):
    with pytest.raises(Refused):
        await box.run(script)


async def test_private_folders_go_also_those_of_a_killed_engine(open_box, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / f"{PREFIX}left/tmp").mkdir(parents=True)
    async with open_box() as first:
        await first.run("mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a")
        async with open_box() as second:
            await second.run("true")
            assert len(list(tmp_path.glob(f"{PREFIX}*"))) == 2
        assert (await first.run("test -d $TMPDIR/a")).ok
    assert not list(tmp_path.glob(f"{PREFIX}*"))


async def test_nothing_starts_until_a_command_needs_it(box):
    before = psutil.Process().children()
    await box.use("write_file", path="a", content="a")
    await box.use("read_file", path="a")
    assert psutil.Process().children() == before


@pytest.mark.skipif(not (shutil.which("/bin/ps") and Path("/proc").exists()), reason="needs both")
def test_ps_tells_of_a_process_what_proc_does():
    own = psutil.Process().pid
    from_ps = [each for each in processes._from_ps() if each.pid == own]
    assert from_ps == [each for each in processes._from_proc() if each.pid == own] != []


@with_and_without_bubblewrap
async def test_the_runner_outlives_a_signal_that_was_meant_for_a_server(open_box, walls):
    async with open_box(Settings(sandbox=walls)) as box:
        runner = await box.says("echo $PPID")
        await box.run("kill $PPID")
        assert await box.says("echo $PPID") == runner
