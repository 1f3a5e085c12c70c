import shutil

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.base.workspace import open_workspace
from handrail.core.board import commands
from handrail.core.git.card_diff import card_diff
from handrail.core.git.diff import Change
from handrail.core.git.repository import is_repository
from handrail.core.git.tree import card_tree
from handrail.core.journal.transaction import Transaction
from handrail.core.merge.trees import has_unmerged_work
from handrail.core.settings.schema import ProjectSettings, Settings
from tests.support.git import commit, files_at, git, init_repository, write


@pytest.fixture
def workspace(tmp_path):
    root = tmp_path / 'the "shop" isn\'t $open' / "web app"
    root.mkdir(parents=True)
    return open_workspace(root)


@pytest.fixture
def repository(workspace):
    return init_repository(workspace.root, {"app.py": "one\n", ".gitignore": "*.local\n"})


@pytest.fixture
def worked(open_job):
    """Runs a card that writes and commits these files. Returns its id."""

    async def work(files, **options):
        async with open_job(**options) as job:
            tree = await card_tree(job)
            write(tree.workdir, files)
            await tree.commit("Work")
            return job.id

    return work


def child_of(journal, *parents):
    card = journal.transact(commands.create, "tester", "task", "Child", {}).id
    for parent in parents:
        journal.transact(Transaction.insert, "links", {"parent": parent, "child": card})
    return card


def notices(job):
    return " ".join(event.data["text"] for event in job.journal.events(job.id, kinds=["notice"]))


async def test_working_never_touches_the_persons_checkout(repository, open_job):
    write(repository, {"app.py": "staged\n", "notes.txt": "mine"})
    git(repository, "add", "app.py")
    write(repository, {"app.py": "unstaged\n"})
    index = (repository / ".git/index").read_bytes()
    async with open_job(body="Починить вход") as job:
        tree = await card_tree(job)
        assert (tree.root / "app.py").read_text() == "one\n"
        assert not await tree.to_merge()
        write(tree.root, {"app.py": "two\n", "новый файл.txt": "x\n"})
        made = await tree.commit("Починить вход")
        assert await tree.commit("Again") == made
        assert await tree.to_merge()
        assert await tree.changes(job.card.base, made) == [
            Change("app.py", "M", 1, 1),
            Change("новый файл.txt", "A", 1, 0),
        ]
        assert "-one\n+two\n" in await tree.diff(job.card.base, made)
        assert "without your 2 changes" in notices(job)
        assert job.card.folder.parent == repository / ".handrail"
        assert git(repository, "rev-parse", job.card.branch) == made
        assert git(job.card.workdir, "status", "--porcelain") == ""
    assert (repository / ".git/index").read_bytes() == index
    assert git(repository, "status", "--porcelain") == "MM app.py\n?? notes.txt"


async def test_any_change_of_shape_is_committed_as_it_is(repository, open_job):
    commit(repository, {"dir/a": "a", "linked/b": "b", "file": "f", "old": "long\n" * 9})
    async with open_job() as job:
        tree = await card_tree(job)
        shutil.rmtree(tree.root / "dir")
        (tree.root / "file").unlink()
        (tree.root / "old").rename(tree.root / "new")
        (tree.root / "linked").rename(tree.root / "real")
        (tree.root / "linked").symlink_to("real")
        write(tree.root, {"dir": "now a file", "file/inside": "x", "-odd\n:name*": "y"})
        made = await tree.commit("Reshape")
        assert git(tree.root, "status", "--porcelain") == ""
        assert files_at(repository, made) == [
            *("-odd\n:name*", ".gitignore", "app.py", "dir", "file/inside", "linked", "new"),
            "real/b",
        ]
        assert Change("new", "R", 0, 0, "old") in await tree.changes(job.card.base, made)


async def test_a_clean_checkout_has_no_ignored_file_but_those_to_copy(repository, open_job):
    write(repository, {"db.local": "mine", "conf/keys.json": "{}"})
    settings = Settings(project=ProjectSettings(copy=("*.local", "conf/keys.json")))
    async with open_job(settings) as job:
        tree = await card_tree(job)
        junk = {"cheat.local": "x", "node_modules/a.js": "x", "__pycache__/a.pyc": "x"}
        write(tree.root, junk | {"db.local": "the agent's", "new.py": "x"})
        made = await tree.commit("Work")
        assert files_at(repository, made) == [".gitignore", "app.py", "new.py"]
        async with tree.checkout(made) as copy:
            names = {path.name for path in copy.workdir.iterdir()}
            assert names == {".git", ".gitignore", "app.py", "new.py", "db.local", "conf"}
            assert (copy.root / "db.local").read_text() == "mine"
            assert git(copy.root, "rev-parse", "HEAD") == made
    assert not copy.root.exists()
    assert len(git(repository, "worktree", "list").splitlines()) == 2


@pytest.mark.parametrize("pattern", ["../secret", "/etc/hostname", "."])
async def test_files_to_copy_stay_inside_the_workspace(repository, open_job, pattern):
    async with open_job(Settings(project=ProjectSettings(copy=(pattern,)))) as job:
        with pytest.raises(HandrailError, match="inside the workspace"):
            await card_tree(job)


async def test_restoring_discards_nothing(repository, open_job):
    async with open_job() as job:
        tree = await card_tree(job)
        write(tree.root, {"app.py": "best\n"})
        best = await tree.commit("Best")
        write(tree.root, {"app.py": "uncommitted\n", "extra": "x"})
        restored = await tree.restore(best, "Go back")
        assert await tree.restore(best, "Go back") == restored
        assert (tree.root / "app.py").read_text() == "best\n"
        assert not (tree.root / "extra").exists()
        assert git(repository, "show", f"{restored}^:app.py") == "uncommitted"


@pytest.mark.parametrize("lost", ["folder", "folder and record", "branch", "record"])
async def test_what_was_deleted_by_hand_is_reattached(repository, open_job, worked, journal, lost):
    card = journal.card(await worked({"app.py": "two\n"}))
    write(card.workdir, {"draft": "uncommitted"})
    if "folder" in lost:
        shutil.rmtree(card.workdir)
    if "record" in lost:
        shutil.rmtree(repository / ".git/worktrees")
    if lost == "branch":
        git(repository, "update-ref", "-d", f"refs/heads/{card.branch}")
    async with open_job(card=card.id) as job:
        tree = await card_tree(job)
        assert git(tree.root, "show", "HEAD:app.py") == "two"
        assert git(tree.root, "status", "--porcelain") == ("" if "folder" in lost else "?? draft")
        assert job.card.base == card.base


async def test_a_repository_with_no_commits_is_left_without_one(workspace, worked, journal):
    init_repository(workspace.root)
    card = journal.card(await worked({"first.py": "x"}))
    assert files_at(workspace.root, card.branch) == ["first.py"]
    assert git(workspace.root, "rev-parse", "--verify", "-q", "HEAD", check=False) == ""


async def test_a_card_starts_from_a_detached_head_or_a_named_base(repository, worked, journal):
    first = git(repository, "rev-parse", "HEAD")
    second = commit(repository, {"app.py": "two\n"})
    git(repository, "checkout", "--quiet", "--detach", first)
    assert journal.card(await worked({})).base == first
    assert journal.card(await worked({}, params={"base": "main"})).base == second
    with pytest.raises(HandrailError, match='"--all" is no branch'):
        await worked({}, params={"base": "--all"})


async def test_a_workspace_may_be_a_subfolder_of_a_worktree(workspace, worked, journal, tmp_path):
    main = init_repository(tmp_path / "main", {"top.txt": "x"})
    git(main, "worktree", "add", "--quiet", "-b", "feature", tmp_path / "side")
    (tmp_path / "side/.git").rename(workspace.root.parent / ".git")
    git(workspace.root, "worktree", "repair")
    git(workspace.root, "reset", "--hard")
    card = journal.card(await worked({"page.html": "x"}))
    assert card.workdir.name == "web app"
    assert files_at(main, card.branch) == ["top.txt", "web app/page.html"]
    assert journal.state(card.id, "target") == "feature"


def test_a_folder_that_its_repository_ignores_is_a_plain_folder(workspace):
    init_repository(workspace.root.parent, {"a": "a"})
    assert is_repository(workspace.root)
    write(workspace.root.parent, {".gitignore": "web app/\n"})
    assert not is_repository(workspace.root)


async def test_submodules_are_filled_with_no_network(repository, open_job, tmp_path):
    library = init_repository(tmp_path / "library", {"lib.py": "shared\n"})
    git(repository, "submodule", "--quiet", "add", library, "vendor/lib")
    git(repository, "submodule", "--quiet", "add", library, "absent")
    git(repository, "commit", "--quiet", "-m", "Add libraries")
    git(repository, "submodule", "--quiet", "deinit", "absent")
    shutil.rmtree(library)
    async with open_job() as job:
        tree = await card_tree(job)
        assert await tree.commit("Nothing") == job.card.base
        assert "empty in the card's tree: absent." in notices(job)
        async with tree.checkout(job.card.base) as copy:
            for root in (tree.root, copy.root):
                assert (root / "vendor/lib/lib.py").read_text() == "shared\n"
    assert git(repository, "status", "--porcelain") == ""


async def test_a_child_starts_from_the_work_of_all_its_parents(repository, worked, journal):
    parents = [await worked({name: name}) for name in ("left", "right")]
    card = journal.card(await worked({}, card=child_of(journal, *parents)))
    assert files_at(repository, card.base) == [".gitignore", "app.py", "left", "right"]


async def test_parents_that_conflict_are_left_to_the_agent(repository, worked, open_job, journal):
    parents = [await worked({"app.py": text}) for text in ("left\n", "right\n")]
    async with open_job(card=child_of(journal, *parents)) as job:
        tree = await card_tree(job)
        assert await tree.unresolved() == ["app.py"]
        assert "- app.py" in journal.events(job.id, kinds=["comment"])[0].data["text"]
        write(tree.root, {"app.py": "both\n"})
        made = await tree.commit("Resolve")
        assert await tree.unresolved() == []
    assert "<<<<<<<" not in git(repository, "log", "--patch", "-m", made)
    assert len(git(repository, "show", "-s", "--format=%P", made).split()) == 2


async def test_a_plain_folder_gets_a_new_project(workspace, worked, journal, tmp_path):
    write(workspace.root, {"notes.txt": "mine", ".env": "KEY=1"})
    made = {"index.html": "x", "node_modules/a.js": "x"}
    build = journal.card(await worked(made, kind="build", body="A timer"))
    twin = journal.card(await worked({}, kind="build", body="A timer"))
    assert build.folder.name.endswith("_a-timer")
    assert build.workdir == workspace.root / build.folder.name / "project" != twin.workdir
    assert files_at(build.workdir) == ["index.html"]
    assert git(build.workdir, "status", "--porcelain") == ""
    task = journal.card(await worked({}, settings=Settings(builds_folder=str(tmp_path / "out"))))
    assert task.folder.parent == tmp_path / "out"
    assert files_at(task.workdir) == ["notes.txt"]
    for card in (build, task):
        assert min(map(int, git(card.workdir, "log", "--format=%at").split())) > card.created_at - 2


async def test_children_and_forks_of_a_new_project_start_from_it(worked, journal):
    parent = journal.card(await worked({"a": "first"}, kind="build"))
    first = git(parent.workdir, "rev-parse", "HEAD")
    await worked({"a": "second"}, card=parent.id)
    child = await worked({}, card=child_of(journal, parent.id))
    fork = await worked({}, params={"base": first, "source": parent.id})
    assert (journal.card(child).workdir / "a").read_text() == "second"
    assert (journal.card(fork).workdir / "a").read_text() == "first"


async def test_a_discarded_tree_leaves_nothing(repository, open_job):
    async with open_job() as job:
        tree = await card_tree(job)
        await tree.discard()
        assert not tree.root.exists()
        assert not job.card.folder.exists()
        assert job.card.workdir is None
    assert git(repository, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


async def test_a_tree_that_the_person_left_elsewhere_is_not_committed(repository, worked, journal):
    card = journal.card(await worked({"app.py": "two\n"}))
    tip = git(repository, "rev-parse", card.branch)
    git(card.workdir, "switch", "--quiet", "--detach", "main")
    with pytest.raises(HandrailError, match=f"git switch {card.branch}"):
        await worked({}, card=card.id)
    git(card.workdir, "switch", "--quiet", card.branch)
    commit(repository, {"app.py": "three\n"})
    git(card.workdir, "rebase", "main", check=False)
    with pytest.raises(HandrailError, match="A rebase is under way"):
        await worked({}, card=card.id)
    assert git(repository, "rev-parse", card.branch) == tip


async def test_trying_work_out_on_a_detached_head_does_not_merge_it(repository, worked, journal):
    git(repository, "switch", "--quiet", "--detach")
    card = journal.card(await worked({"app.py": "two\n"}))
    git(repository, "switch", "--quiet", "--detach", card.branch)
    assert await has_unmerged_work(journal, card)


@pytest.mark.parametrize("how", ["rebase", "merge", "onto an older commit"])
async def test_what_the_person_brings_in_from_the_target_is_not_the_cards_work(
    repository, worked, journal, how
):
    async def shown():
        return [each.path for each in (await card_diff(journal, journal.card(card.id))).changes]

    commit(repository, {"dropped": "x"})
    card = journal.card(await worked({"app.py": "two\n"}))
    if how in ("rebase", "merge"):
        commit(repository, {"upstream": "x"})
        git(card.workdir, how, "main")
    else:
        git(repository, "reset", "--hard", "HEAD^")
        git(card.workdir, "rebase", "--onto", "main", "HEAD^")
    assert await shown() == ["app.py"]
    await worked({}, card=card.id)
    assert journal.card(card.id).base == git(repository, "rev-parse", "main")
    git(repository, "merge", "--ff-only", card.branch)
    assert await shown() == ["app.py"]


async def test_a_tree_that_is_switched_during_a_run_is_not_committed(repository, open_job):
    async with open_job() as job:
        tree = await card_tree(job)
        write(tree.root, {"app.py": "two\n"})
        made = await tree.commit("Work")
        git(tree.root, "switch", "--quiet", "--detach", "main")
        with pytest.raises(HandrailError, match="git switch"):
            await tree.commit("More")
        assert await tree.head() == made


async def test_work_taken_in_from_another_branch_stays_out_of_the_diff(repository, open_job):
    git(repository, "switch", "--quiet", "--create", "release")
    theirs = commit(repository, {"theirs": "x"})
    git(repository, "switch", "--quiet", "main")
    commit(repository, {"later": "x"})
    async with open_job() as job:
        tree = await card_tree(job)
        await tree.absorb(theirs, "Merge release")
        await job.write(Transaction.update, job.id, base=theirs)
        await tree.commit("Nothing")
        assert job.card.base == theirs
