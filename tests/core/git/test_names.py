"""A file's name and bytes mean the same to git's side as to the tools."""

from handrail.core.git.diff import diff
from handrail.core.git.repository import find_repository
from handrail.core.git.tree import card_tree
from handrail.core.settings.schema import ProjectSettings, Settings
from tests.support.git import commit, files_at, git, init_repository, write


async def test_project_copy_takes_a_name_with_brackets_and_never_commits_it(workspace, open_job):
    root = init_repository(workspace.root, {"a": ""})
    write(root, {"app/[id]/keys": "mine", "app/i/keys": "other"})
    async with open_job(Settings(project=ProjectSettings(copy=("app/[id]/keys",)))) as job:
        tree = await card_tree(job)
        assert [file.read_text() for file in tree.root.rglob("keys")] == ["mine"]
        assert files_at(root, await tree.commit("Work")) == ["a"]


async def test_a_diff_shows_each_file_in_its_own_encoding(tmp_path):
    root = init_repository(tmp_path / "repo", {"a": ""})
    (root / "a").write_bytes("preço\n".encode("cp1252"))
    git(root, "commit", "-qam", "Price")
    commit(root, {"b": "maçã\n"}, "Add")
    lines = (await diff(find_repository(root).git, "HEAD~2", "HEAD")).splitlines()
    assert {"+preço", "+maçã"} <= set(lines)
