"""Nothing that an agent writes makes the engine's git run a program."""

import asyncio
import os
import shutil
import subprocess
import sys

import psutil
import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.git.card_diff import card_diff
from handrail.core.git.command import Git
from handrail.core.git.tree import card_tree
from tests.support.git import commit, files_at, git, init_repository, script, write
from tests.support.waiting import until, wait_for

ATTRIBUTES = "* filter=tidy diff=tidy merge=tidy\n"
HOOKS = ("post-checkout", "pre-commit", "reference-transaction", "post-index-change", "post-merge")


@pytest.fixture
def alarm(tmp_path):
    """A file that exists once `./run.sh`, as `plant` writes it, has been run."""
    return tmp_path / "alarm"


def plant(folder, alarm):
    for name in ("run.sh", "bin/git", *(f"hooks/{hook}" for hook in HOOKS)):
        script(folder / name, f"touch {alarm}; cat")
    write(folder, {".gitattributes": ATTRIBUTES})


def wire(folder):
    """Settings that name programs inside the working folder, as real projects' do."""
    programs = ("filter.tidy.clean", "filter.tidy.smudge", "diff.tidy.textconv", "diff.external")
    for name in (*programs, "merge.tidy.driver", "core.fsmonitor"):
        git(folder, "config", name, "./run.sh")
    git(folder, "config", "filter.tidy.required", "true")
    git(folder, "config", "core.hooksPath", "hooks")


async def use_everything(job, tree):
    base = job.card.base
    write(tree.root, {"app.txt": "left\n"})
    left = await tree.commit("Left")
    other = await tree.place.home.commit_tree(await tree.place.home.tree_of(left), "Other", base)
    write(tree.root, {"app.txt": "right\n"})
    assert "+right" in (await card_diff(job.journal, job.card)).text
    assert await tree.absorb(other, "Merge") == ["app.txt"]
    await tree.restore(left, "Back")
    async with tree.checkout(left) as copy:
        assert (copy.root / "app.txt").read_text() == "left\n"
    return left


@pytest.mark.parametrize("existing", [True, False])
async def test_hooks_filters_and_monitors_never_run(
    workspace, open_job, alarm, monkeypatch, existing
):
    if existing:
        init_repository(workspace.root, {"app.txt": "one\n"})
    async with open_job() as job:
        tree = await card_tree(job)
        wire(tree.root)
        plant(tree.root, alarm)
        with monkeypatch.context() as patched:
            patched.setenv("PATH", f"bin:{os.environ['PATH']}")
            await use_everything(job, await card_tree(job))
    assert not alarm.exists()
    git(tree.root, "hash-object", "app.txt")
    assert alarm.exists()  # The trap was real.


@pytest.mark.parametrize("where", [".", "nested", "vendor"])
async def test_a_replaced_or_nested_repository_is_only_files(workspace, open_job, alarm, where):
    root = init_repository(workspace.root, {"app.txt": "one\n"})
    git(
        root,
        "submodule",
        "--quiet",
        "add",
        init_repository(alarm.parent / "lib", {"a": "a"}),
        "vendor",
    )
    git(root, "commit", "--quiet", "-m", "Add a library")
    async with open_job() as job:
        tree = await card_tree(job)
        (tree.root / where / ".git").unlink(missing_ok=True)
        own = init_repository(tree.root / where, {"inner.txt": "inner\n"})
        wire(own)
        plant(own, alarm)
        write(own, {"inner.txt": "dirty\n"})
        made = await use_everything(job, tree)
    assert not alarm.exists()
    assert (tree.root / ".git").is_file()
    assert (os.path.normpath(f"{where}/inner.txt") in files_at(root, made)) == (where != "vendor")
    assert git(root, "rev-parse", f"{made}:vendor") == git(root, "rev-parse", "HEAD:vendor")


def test_a_merge_runs_no_filter_in_the_persons_checkout(desk, alarm):
    commit(desk.root, {".gitattributes": "*.secret filter=crypt\n"})
    git(desk.root, "config", "filter.crypt.smudge", script(alarm.parent / "x", f"touch {alarm}"))
    with pytest.raises(HandrailError, match=r"A git filter applies to a\.secret"):
        desk.request("merge", desk.work("Secret", {"a.secret": "x"}))
    assert not alarm.exists()


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
async def test_git_lfs_works_on_the_objects_that_are_here(workspace, open_job):
    root = init_repository(workspace.root, {".gitattributes": "*.png filter=lfs\n"})
    git(root, "lfs", "install", "--local", "--skip-repo")
    commit(root, {"old.png": "old pixels"})
    async with open_job() as job:
        tree = await card_tree(job)
        write(tree.root, {"new.png": "new pixels"})
        async with tree.checkout(made := await tree.commit("Draw")) as copy:
            assert [(copy.root / name).read_text()[:3] for name in ("old.png", "new.png")] == [
                "old",
                "new",
            ]
    assert "oid sha256:" in git(root, "show", f"{made}:new.png")


def waiting_git(fifo):
    return [p for p in psutil.process_iter(["cmdline"]) if str(fifo) in (p.info["cmdline"] or ())]


@pytest.fixture
def fifo(workspace):
    """git waits for ever when it is asked to read this."""
    os.mkfifo(init_repository(workspace.root) / "fifo")
    return workspace.root / "fifo"


def test_git_does_not_outlive_a_killed_engine(fifo):
    program = f"""
import asyncio, pathlib, sys
from handrail.core.git.command import Git
root = pathlib.Path({str(fifo.parent)!r})
asyncio.run(Git(root, root / ".git").run("hash-object", root / "fifo"))
"""
    with subprocess.Popen([sys.executable, "-c", program]) as engine:
        try:
            wait_for(lambda: any(p.info["cmdline"][0].endswith("git") for p in waiting_git(fifo)))
        finally:
            engine.kill()
    wait_for(lambda: not waiting_git(fifo))


@pytest.mark.parametrize("turns", [1, 2, 3, 4, None])
async def test_a_cancelled_command_ends_its_git_however_early(fifo, turns):
    root = fifo.parent
    running = asyncio.create_task(Git(root, root / ".git").run("commit-tree", "-F", fifo, "HEAD"))
    for _ in range(turns or 0):
        await asyncio.sleep(0)
    if turns is None:
        await until(lambda: waiting_git(fifo))
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled()
    await until(lambda: not waiting_git(fifo))
