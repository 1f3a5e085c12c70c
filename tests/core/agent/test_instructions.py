import pytest

from handrail.core.agent.instructions import read_instructions
from tests.support.git import write


@pytest.mark.parametrize(
    ("files", "read"),
    [
        ({}, ""),
        ({"AGENTS.md": b"agents", "CLAUDE.md": b"claude"}, "agents"),
        ({"CLAUDE.md": b"claude"}, "claude"),
        ({"Agents.MD": b"\xef\xbb\xbfone\r\ntwo\r\n"}, "one\ntwo"),
    ],
)
def test_agents_md_comes_before_claude_md_however_it_was_saved(tmp_path, files, read):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert read_instructions(tmp_path) == (read, [])


def test_a_subfolder_gets_its_repositorys_instructions_and_none_from_above(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/app").mkdir()
    for folder in ("", "repo", "repo/app"):
        (tmp_path / folder / "AGENTS.md").write_text(f"in /{folder}")
    assert read_instructions(tmp_path / "repo/app")[0] == "in /repo\n\nin /repo/app"


@pytest.mark.parametrize(
    ("target", "read"), [("guide.md", "text"), (".env", ""), ("../private.md", "")]
)
def test_a_link_is_followed_only_to_markdown_in_the_project(tmp_path, target, read):
    (root := tmp_path / "project").mkdir()
    (root / target).write_text("text")
    (root / "AGENTS.md").symlink_to(target)
    assert read_instructions(root)[0] == read


def test_an_unreadable_file_is_named(tmp_path):
    (tmp_path / "AGENTS.md").write_bytes("Привет".encode("cp1251"))
    text, [problem] = read_instructions(tmp_path)
    assert (text, "AGENTS.md: line 1 is not UTF-8" in problem) == ("", True)


def test_claudes_folder_and_imports_are_read_once_each(tmp_path):
    files = {
        "AGENTS.md": "@docs/style.md, not `@docs/no.md` or a@docs/no.md.\n```\n@docs/no.md\n```",
        ".claude/CLAUDE.md": "@../AGENTS.md and @../../private.md",
        ".claude/rules/db/sql.md": "No joins.",
        "docs/style.md": r"Tabs (@my\ names.md). @../.env",
        "docs/my names.md": "Short names. @style.md",
        "docs/no.md": "Never read.",
        ".env": "Never read.",
        "../private.md": "Never read.",
    }
    write(tmp_path / "project", files)
    text, [problem] = read_instructions(tmp_path / "project")
    assert [text.count(each) for each in files.values()] == [1, 1, 1, 1, 1, 0, 0, 0]
    assert "CLAUDE.md: @../../private.md is left out" in problem
