"""Whichever git command is the last before a crash, doing it all again gives the same result."""

from itertools import count

import pytest

from handrail.core import merge
from handrail.core.errors import HandrailError
from handrail.core.git.command import Git
from handrail.core.git.tree import card_tree
from tests.support.git import commit, files_at, git, init_repository, write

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


@pytest.mark.parametrize("stride", [pytest.param(1, marks=pytest.mark.slow), 3])
@pytest.mark.parametrize("existing", [True, False])
async def test_a_tree_survives_a_crash_at_any_point(
    workspace, open_job, monkeypatch, existing, stride
):
    write(workspace.root, {"app": "x"})
    if existing:
        init_repository(workspace.root, {"app": "x"})
    fuse = Fuse(monkeypatch)
    for moment in count(1, stride):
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
        patched.setattr(merge, "mark_merged", None)
        with pytest.raises(HandrailError, match="fault in handrail"):
            desk.request("merge", card, squash=True)
    landed = git(desk.root, "rev-parse", "HEAD")
    later = commit(desk.root, {"page.txt": "changed since"})
    assert desk.request("merge", card, squash=True)["commit"] == landed
    assert git(desk.root, "rev-parse", "HEAD") == later
