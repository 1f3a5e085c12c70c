"""A folder goes whatever else is done to it meanwhile: a sweep and a card may both remove it."""

import os
import shutil
import sys
from itertools import count

import pytest

from handrail.core.git.checkout import MovingCheckout
from handrail.core.git.files import remove
from handrail.core.git.tree import card_tree
from tests.support.desk import writes
from tests.support.git import init_repository, write


def after_each(monkeypatch, names, then):
    """Another's step comes after each of ours. It gets the number of ours."""
    numbers, busy = count(1), []

    def followed(real):
        def call(*args, **options):
            try:
                return real(*args, **options)
            finally:
                if not busy:
                    busy.append(True)
                    then(next(numbers))
                    busy.clear()

        return call

    for name in names:
        monkeypatch.setattr(os, name, followed(getattr(os, name)))


@pytest.mark.parametrize("moment", [1, 2, 3])
def test_a_folder_may_be_renamed_to_the_path_meanwhile(tmp_path, monkeypatch, moment):
    write(tmp_path, {"tree/src/app.py": "x"})
    tree, doomed = tmp_path / "tree", tmp_path / "tree.removed"
    after_each(monkeypatch, ["stat", "lstat"], lambda n: n == moment and tree.rename(doomed))
    remove(doomed)
    while tree.exists():  # Each look is a step, so the other's turn does come.
        pass
    remove(doomed)
    assert not list(tmp_path.iterdir())


def test_another_may_be_one_file_ahead_all_through_a_large_folder(tmp_path, monkeypatch):
    write(tree := tmp_path / "tree", dict.fromkeys(map(str, range(sys.getrecursionlimit())), ""))
    unlink = os.unlink

    def too_late(*args, **options):
        unlink(*args, **options)
        unlink(*args, **options)

    monkeypatch.setattr(os, "unlink", too_late)
    remove(tree)
    assert not tree.exists()


@pytest.mark.parametrize("moment", range(1, 9))
def test_another_may_finish_a_read_only_folder_first(tmp_path, monkeypatch, moment):
    write(tree := tmp_path / "tree", {"a/one": "", "b/two": ""})
    rmtree = shutil.rmtree

    def refused(path, ignore_errors=False):  # As for anyone but root.
        if not ignore_errors:
            raise PermissionError

    monkeypatch.setattr(shutil, "rmtree", refused)
    after_each(monkeypatch, ["chmod", "unlink", "rmdir"], lambda n: n == moment and rmtree(tree, 1))
    remove(tree)
    assert not tree.exists()


def test_links_and_pipes_go_and_are_not_followed(tmp_path):
    write(tmp_path, {"kept/it": "x", "tree/file": ""})
    for folder in (tmp_path, tmp_path / "tree"):
        (folder / "link").symlink_to(tmp_path / "kept")
        os.mkfifo(folder / "pipe")
    for name in ("link", "pipe", "tree"):
        remove(tmp_path / name)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "kept", tmp_path / "kept/it"]


def test_checks_and_a_merge_leave_nothing_among_the_checkouts(handrail, endpoint, workspace):
    init_repository(workspace.root, {"app": "x"})
    endpoint.script([writes({"page": "x"}), "Done."])
    card = handrail("task", "Page", "--check", "test -f page", "--json", code=0).json
    handrail("merge", card["id"], code=0)
    assert list((workspace.state / "checkouts").iterdir()) == []


async def test_whenever_a_kill_comes_the_sweep_has_a_folder_to_find_each_checkout_by(
    workspace, open_job, monkeypatch
):
    root, lost = init_repository(workspace.root, {"app": "x"}), set()

    def registered():
        return {each.name for each in root.glob(".git/worktrees/t_*-*")}

    def look(_):
        lost.update(registered() - {each.stem for each in workspace.state.glob("checkouts/*")})

    async with open_job() as job:
        tree = await card_tree(job)
        checkout, head = MovingCheckout(workspace, tree.place), await tree.head()
        after_each(monkeypatch, ["rename", "rmdir", "unlink"], look)
        await checkout.move_to(head)
        last = (await checkout.move_to(head)).root
        assert registered() == {last.name} and (last / "app").exists()
        last.rename(last.with_suffix(".removed"))  # As a kill leaves it.
        await checkout.remove()
    assert (lost, registered()) == (set(), set())
