"""Whichever git command is the last before a crash, doing it all again gives the same result."""

import random
import re
from contextlib import suppress
from itertools import count
from subprocess import TimeoutExpired

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.board import commands
from handrail.core.git.command import Git
from handrail.core.git.tree import card_tree
from handrail.core.journal.transaction import Transaction
from handrail.core.merge import merging
from tests.support.desk import writes
from tests.support.git import commit, files_at, git, init_repository, script, write

WRITING = {"init", "worktree", "read-tree", "update-ref", "symbolic-ref", "write-tree", "merge"}


class Crash(BaseException):
    pass


class Fuse:
    """Blows after a number of writing commands. Then git is dead, so no clean-up runs either."""

    def __init__(self, monkeypatch):
        self.left = None
        real = Git.run

        async def run(git, *args, **options):
            if self.left == 0:
                raise Crash
            said = await real(git, *args, **options)
            if self.left and args[0] in WRITING and args[1:] != ("HEAD",):
                self.left -= 1
            return said

        monkeypatch.setattr(Git, "run", run)


async def work(job):
    tree = await card_tree(job)
    first = await job.step("first", lambda job: change(tree, "first"))
    await job.step("second", lambda job: change(tree, "second"))
    await tree.restore(first, "Go back")
    return tree


async def change(tree, name):
    write(tree.root, {name: name})
    return await tree.commit(name)


@pytest.mark.parametrize("existing", [True, False])
async def test_a_tree_survives_a_crash_at_any_point(workspace, open_job, monkeypatch, existing):
    write(workspace.root, {"app": "x"})
    if existing:
        init_repository(workspace.root, {"app": "x"})
    fuse = Fuse(monkeypatch)
    for moment in count(1):
        async with open_job() as job:
            fuse.left = moment
            try:
                await work(job)
                break
            except Crash:
                fuse.left = None
            tree = await work(job)
        assert files_at(tree.root) == ["app", "first"]
        assert git(tree.root, "status", "--porcelain") == ""
        assert git(tree.root, "log", "-3", "--format=%s").split("\n") == [
            "Go back",
            "second",
            "first",
        ]
    assert moment > 10


async def test_stale_locks_and_leftover_checkouts_are_cleared(workspace, open_job):
    root = init_repository(workspace.root, {"app": "x"})
    async with open_job() as job:
        tree = await card_tree(job)
        leftover = workspace.state / "checkouts" / f"{job.id}-abcdef"
        git(root, "worktree", "add", "--quiet", "--detach", "--lock", leftover)
        own = root / ".git/worktrees" / job.id
        write(own, {"index.lock": "", "HEAD.lock": ""})
        write(root / ".git", {f"refs/heads/{job.card.branch}.lock": "", "index.lock": "theirs"})
        await change(await card_tree(job), "new")
    assert files_at(tree.root) == ["app", "new"]
    assert len(git(root, "worktree", "list").splitlines()) == 2
    assert (root / ".git/index.lock").exists()


def test_a_merge_that_was_cut_after_its_fast_forward_is_not_made_twice(desk, monkeypatch):
    card = desk.work("Page", {"page.txt": "x"})
    with monkeypatch.context() as patched:
        patched.setattr(merging, "mark_merged", None)
        with pytest.raises(HandrailError, match="fault in handrail"):
            desk.request("merge", card, squash=True)
    landed = git(desk.root, "rev-parse", "HEAD")
    later = commit(desk.root, {"page.txt": "changed since"})
    assert desk.request("merge", card, squash=True)["commit"] == landed
    assert git(desk.root, "rev-parse", "HEAD") == later


@pytest.mark.timeout(600)
def test_tasks_and_merges_survive_kill_9_at_random_moments(handrail, endpoint, workspace, journal):
    root, dice = init_repository(workspace.root, {"notes": "old\n"}), random.Random(6)
    script(root / ".git/hooks/pre-commit", "git diff --cached --check")
    write(root, {"notes": "uncommitted\n"})
    names = [f"part{number}" for number in range(4)]

    def work(request):
        name = re.search(r"<task>\n(\w+)", request.text)[1]
        return "Done." if request.turn else writes({name: f"{name}\n"})

    def killed_until(done):
        """Each engine gets a little longer than the last, so that the work does end."""
        for patience in count(1):
            engine = handrail.start("run")
            with suppress(TimeoutExpired):
                engine.wait(0.3 + dice.uniform(0.05, 0.15) * 1.3**patience)
            engine.kill()
            engine.communicate()
            if done():
                return

    endpoint.script(work)
    for number, name in enumerate(names):
        params = {"checks": [f"test -f {name}"]}
        card = journal.transact(commands.create, "ada", "task", name, {}, params=params).id
        killed_until(lambda card=card: journal.card(card).outcome)
        assert journal.card(card).outcome == "passed"
        asked = journal.transact(Transaction.request, "merge", card, "ada", squash=number % 2 == 0)
        killed_until(lambda asked=asked: journal.command(asked).done_at)
        assert journal.command(asked).error == ""
    handrail("run", code=0)
    assert files_at(root) == ["notes", *names]
    assert len(git(root, "log", "--first-parent", "--oneline").splitlines()) == len(names) + 1
    assert git(root, "status", "--porcelain") == " M notes"
    assert git(root, "branch", "--format=%(refname:short)") == "main"
    assert len(git(root, "worktree", "list").splitlines()) == 1
    assert not list((root / ".git").rglob("*.lock"))
    assert not any(run.outcome == "crashed" for c in journal.cards() for run in journal.runs(c.id))
