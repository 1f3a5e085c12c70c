import codecs
import json
import os
import re
import subprocess
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.base.errors import HandrailError
from handrail.core.settings.schema import Settings
from handrail.core.tools import files
from handrail.core.tools.editing import diff
from tests.support.git import init_repository, write
from tests.support.sandbox import with_and_without_bubblewrap


async def test_a_write_makes_its_folders_and_reports_its_diff(box):
    await box.use("write_file", path="src/ü.py", content="a\nb\n")
    result = await box.use("write_file", path=f"{box.root}/src/ü.py", content="a\nc\n\ud800")
    assert (box.root / "src/ü.py").read_text() == "a\nc\n\ufffd"
    assert result.summary == "+2 −1"
    assert result.diff == "--- a/src/ü.py\n+++ b/src/ü.py\n@@ -1,2 +1,3 @@\n a\n-b\n+c\n+\ufffd\n"


async def test_a_long_file_is_read_in_parts_that_fit_and_miss_nothing(box):
    lines = [f"line {number}" for number in range(1, 1001)]
    write(box.root, {"long": "\n".join(lines)})
    read, offset = [], 1
    while offset:
        text = (await box.use("read_file", room=2_500, path="long", offset=offset)).text
        assert len(text) <= 2_500
        read += re.findall(r"^\d+\t(.*)", text, re.MULTILINE)
        offset = (more := re.search(r"offset (\d+)", text)) and int(more[1])
    assert read == lines
    part = await box.use("read_file", path="long", offset=999, limit=5)
    assert part.text == "999\tline 999\n1000\tline 1000"


async def test_a_ten_megabyte_line_is_read_in_flat_memory(box):
    write(box.root, {"min.js": "x" * 10_000_000 + "needle\nnext\n"})
    tracemalloc.start()
    result = await box.use("read_file", path="min.js")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert result.text.endswith("x[... this line has 10,000,007 characters]\n2\tnext")
    assert (await box.use("search_files", pattern="needle")).text == f"min.js:1: …{'x' * 120}needle"


@pytest.mark.parametrize(
    ("mark", "encoding", "ending"),
    [
        (b"", "utf-8", "\n"),
        (b"", "utf-8", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\r\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\n"),
        (b"", "cp1252", "\r\n"),
    ],
)
async def test_a_file_keeps_its_encoding_line_endings_and_mode(box, mark, encoding, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode(encoding)

    file = box.root / "run.sh"
    file.write_bytes(saved("café\none\ntwo"))
    file.chmod(0o750)
    assert (await box.use("read_file", path="run.sh")).text == "1\tcafé\n2\tone\n3\ttwo"
    assert (await box.use("edit_file", path="run.sh", old="é\none", new="é\n1\n\\1")).ok
    assert file.read_bytes() == saved("café\n1\n\\1\ntwo")
    await box.use("write_file", path="run.sh", content="new\ntext\n")
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (saved("new\ntext\n"), 0o750)


async def test_a_read_goes_only_so_far_into_a_file(box, monkeypatch):
    monkeypatch.setattr(files, "READ_BYTES", 100_000)
    write(box.root, {"lines": "a\n" * 60_000, "line": "a" * 300_000})
    assert (await box.use("read_file", path="lines", offset=40_000, limit=1)).ok
    for past in ({"path": "lines", "offset": 55_000}, {"path": "line"}):
        assert "which is the limit" in (await box.use("read_file", **past)).text


@pytest.mark.parametrize(
    ("tool", "arguments", "limit"),
    [
        ("write_file", {"path": "b", "content": "é" * 9_000_000}, "16 MiB"),
        ("edit_file", {"path": "a", "old": "a", "new": "b" * 100_000, "all": True}, "16 MiB"),
        ("write_file", {"path": "b/" * 1_500 + "c", "content": ""}, "200 folders deep"),
        ("write_file", {"path": f"{'b' * 200}/" * 30 + "c", "content": ""}, "4,096 bytes"),
    ],
)
async def test_a_write_past_a_limit_changes_nothing(box, tool, arguments, limit):
    write(box.root, {"a": "a" * 1_000})
    assert limit in (await box.use(tool, **arguments)).text
    assert [(file.name, file.stat().st_size) for file in box.root.iterdir()] == [("a", 1_000)]


async def test_an_edit_leaves_mixed_line_endings_alone(box):
    (box.root / "mixed").write_bytes(b"a\r\nb\nb\nd\r\n")
    await box.use("edit_file", path="mixed", old="b", new="c", all=True)
    assert (box.root / "mixed").read_bytes() == b"a\r\nc\nc\nd\r\n"


SOURCE = "def total(items):\n\tresult = sum(items)\n\treturn result\n"


@pytest.mark.parametrize(
    ("old", "hint"),
    [
        (
            "    result = sum(items)\n    return result",
            "line 2, differs only in white space:\n\tres",
        ),
        ("result = sum(item)", "line 2, is closest:\n\tresult = sum(items)"),
        ("result", "more than once, at lines 2, 3"),
        ("zzz", "Read the file again"),
        ("", "`old` is empty"),
    ],
)
async def test_a_missed_edit_says_what_is_there(box, old, hint):
    write(box.root, {"a.py": SOURCE})
    result = await box.use("edit_file", path="a.py", old=old, new="x")
    assert not result.ok and hint in result.text
    assert (box.root / "a.py").read_text() == SOURCE


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing", "does not exist"),
        ("folder", "Is a folder"),
        ("pipe", "Is not a file"),
        ("image", "not"),
        ("a\0b", "not a usable path"),
        ("x" * 300, "too long"),
        ("loop", "symbolic links"),
    ],
    ids=range(7),
)
async def test_what_is_no_text_file_gets_a_clear_answer(box, path, message):
    (box.root / "folder").mkdir()
    os.mkfifo(box.root / "pipe")
    (box.root / "image").write_bytes(b"\x89PNG\0\0")
    (box.root / "loop").symlink_to("loop")
    for tool, more in (("read_file", {}), ("edit_file", {"old": "P", "new": "b"})):
        result = await box.use(tool, path=path, **more)
        assert not result.ok and message in result.text


@pytest.mark.parametrize(
    "path", ["../outside/x", "OUTSIDE/x", "folder/x", "file", "dangling", ".git/x", "a/.GIT/x"]
)
async def test_no_file_tool_leaves_the_tree_or_enters_git(box, path):
    outside = box.root.parent / "outside"
    write(outside, {"x": "private"})
    write(box.root, {".git/x": "private"})
    for name, target in {"folder": "", "file": "x", "dangling": "new"}.items():
        (box.root / name).symlink_to(outside / target)
    arguments = {"path": path.replace("OUTSIDE", str(outside)), "pattern": "priv"}
    arguments |= {"content": "changed", "old": "private", "new": "changed"}
    for tool in files.file_tools(box.sandbox):
        result = await box.use(tool.name, **arguments)
        assert not result.ok and re.search("outside the project|git's own", result.text)
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"x": "private"}


async def test_a_link_put_in_after_the_check_is_not_followed(box, tmp_path):
    write(tmp_path, {"outside/x": "private"})
    reach = box.sandbox.reach
    checked = reach.target("folder/x")
    (box.root / "folder").symlink_to(tmp_path / "outside")
    with pytest.raises(NotADirectoryError):
        reach.write(checked, b"changed")
    with pytest.raises(NotADirectoryError), reach.open(checked):
        pass


async def test_a_link_inside_the_tree_is_written_through(box):
    write(box.root, {"real": "a"})
    (box.root / "link").symlink_to("real")
    await box.use("edit_file", path="link", old="a", new="b")
    assert (box.root / "link").is_symlink() and (box.root / "real").read_text() == "b"


@with_and_without_bubblewrap
@pytest.mark.parametrize("repository", [True, False])
async def test_listing_and_search_honour_gitignore(open_box, tree, tmp_path, walls, repository):
    if repository:
        init_repository(tree, {"gone.js": "needle"})
        (tree / "gone.js").unlink()
    write(tree, {".gitignore": "vendor/\n*.log\n", "src/.gitignore": "!keep.log\n"})
    names = ["a.js", "a.log", "src/b.ts", "src/keep.log", "vendor/c.js", "node_modules/d.js"]
    write(tree, dict.fromkeys(names, "hay\r\nneedle(1)\r\n"))
    write(tmp_path, {"outside": "needle("})
    (tree / "link").symlink_to(tmp_path / "outside")
    async with open_box(Settings(sandbox=walls)) as box:

        async def lines(tool, **arguments):
            return (await box.use(tool, **arguments)).text.split("\n")

        assert await lines("list_files") == [
            ".gitignore",
            "a.js",
            "link",
            "src/.gitignore",
            "src/b.ts",
            "src/keep.log",
        ]
        assert await lines("list_files", path="vendor") == ["vendor/c.js"]
        assert await lines("list_files", glob="**/*.{js,ts}") == ["a.js", "src/b.ts"]
        assert await lines("search_files", pattern="needle(") == [
            f"{name}:2: needle(1)" for name in ("a.js", "src/b.ts", "src/keep.log")
        ]


async def test_many_files_are_folded_and_many_matches_cut(box):
    write(box.root, {f"data/{number}/x": "hit" for number in range(300)} | {"main.py": ""})
    assert (await box.use("list_files")).text == "data/ (300 files)\nmain.py"
    found = await box.use("search_files", room=1_000, pattern="hit")
    assert found.summary == "100 lines and more"
    assert "Narrow it" in found.text and len(found.text) <= 1_000


async def test_a_result_too_large_to_leave_the_sandbox_is_refused(box, monkeypatch):
    monkeypatch.setattr("handrail.core.sandbox.sandbox.HELPER_BYTES", 200)
    write(box.root, {"a": "hit\n" * 50})
    with pytest.raises(HandrailError, match="over the limit"):
        await box.use("search_files", pattern="hit")


async def test_a_pattern_that_never_ends_is_stopped(box, monkeypatch):
    monkeypatch.setattr(files, "SEARCH_SECONDS", 0.5)
    write(box.root, {"a": "a" * 60 + "!"})
    with pytest.raises(HandrailError, match="was stopped"):
        await box.use("search_files", pattern="(a+)+$")


@with_and_without_bubblewrap
async def test_a_view_can_be_read_but_for_its_secrets(open_box, workspace, walls):
    root = workspace.root
    write(root, dict.fromkeys(["notes", ".env", "api/.ENV.local", ".ssh/known"], "canary"))
    (root / "alias").symlink_to(".env")
    async with open_box(Settings(sandbox=walls), cwd=root, read=[root]) as box:
        assert (await box.use("read_file", path="notes")).text == "1\tcanary"
        for path in (".env", "alias", "api/.ENV.local", ".ssh/known"):
            assert "hidden" in (await box.use("read_file", path=path)).text
        assert (await box.use("search_files", pattern="canary")).text == "notes:1: canary"
        assert str(box.root) in (await box.use("write_file", path="notes", content="")).text
    async with open_box(root=root, writable=False) as box:
        assert "write_file" not in box.tools and "edit_file" not in box.tools


async def test_the_tools_leave_an_8k_window_room_to_work(box):
    described = [[tool.name, tool.description, tool.parameters] for tool in box.tools.values()]
    assert len(json.dumps(described, separators=(",", ":"))) < 2_800


texts = st.lists(st.sampled_from(["a\n", "b\n", "\n", "--\n"]), max_size=20).map("".join)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(before=texts, after=texts)
def test_git_applies_a_diff_to_give_the_new_text(tmp_path_factory, before, after):
    folder = tmp_path_factory.mktemp("diff")
    write(folder, {"f": before})
    patch = diff("f", before, after).text
    subprocess.run(
        ["git", "apply", "--allow-empty"], cwd=folder, input=patch, text=True, check=True
    )
    assert (folder / "f").read_text() == after


async def test_a_folders_name_is_not_written_as_a_file(box):
    result = await box.use("write_file", path="src/", content="")
    assert not result.ok and "names a folder" in result.text
    assert (await box.use("write_file", path="src/a.py", content="")).ok


async def test_a_write_that_is_repeated_after_a_kill_leaves_no_draft(box):
    (box.root / ".handrail-draft").write_text("ha")
    await box.use("write_file", path="a.txt", content="half")
    assert [file.name for file in box.root.iterdir()] == ["a.txt"]


@pytest.mark.parametrize(("path", "glob"), [(".", "./src/*.py"), ("src", "src/**/*.py")])
async def test_a_glob_may_be_written_from_the_projects_folder(box, path, glob):
    write(box.root, {"src/a.py": "", "src/a.js": "", "b.py": ""})
    assert (await box.use("list_files", path=path, glob=glob)).text == "src/a.py"


ROUTES = ["app/[id]/page.tsx", "app/[[...all]]/a.jsx", "app/(shop)/b.ts", "app/d/c.tsx", "{{n}}/e"]


async def test_brackets_and_braces_in_a_name_are_part_of_it(box):
    write(box.root, dict.fromkeys(ROUTES, "hit"))
    for path, glob, wanted in [
        (".", "app/[id]/*.tsx", [0]),
        (".", r"app/\[id\]/*.tsx", [0]),
        ("app/[id]", "app/[id]/*", [0]),
        (".", "app/[[...all]]/*.[jt]sx", [1]),
        (".", "app/{[id],(shop)}/*.{ts,tsx}", [2, 0]),
        (".", "app/[a-d]/*", [3]),
        (".", "{{n}}/*", [4]),
    ]:
        listed = await box.use("list_files", path=path, glob=glob)
        assert listed.text.split("\n") == [ROUTES[each] for each in wanted], glob
    found = await box.use("search_files", pattern="hit", glob="app/[id]/*.tsx")
    assert found.text == "app/[id]/page.tsx:1: hit"


@with_and_without_bubblewrap
@pytest.mark.parametrize("before", [0, 40_000])
async def test_every_tool_reads_windows_1252_alike_and_keeps_it(open_box, tree, walls, before):
    text = "--\n" * before + "preço = 1\n"
    (file := tree / "a.py").write_bytes(text.encode("cp1252"))
    async with open_box(Settings(sandbox=walls, approvals="never"), network=False) as box:
        number = before + 1
        assert (await box.use("search_files", pattern="preço")).text == f"a.py:{number}: preço = 1"
        assert (await box.use("read_file", path="a.py", offset=number)).text.endswith("preço = 1")
        assert (await box.use("write_file", path="a.py", content=f"{text}# €\n")).summary == "+1 −0"
        assert "has no '→'" in (await box.use("write_file", path="a.py", content="→")).text
    assert file.read_bytes() == f"{text}# €\n".encode("cp1252")


async def test_a_whole_new_text_keeps_the_endings_of_the_lines_that_stay(box):
    (box.root / "mixed").write_bytes(b"a\r\n\nb\n\r\nc\n")
    await box.use("write_file", path="mixed", content="a\n\nB\n\nc\n")
    assert (box.root / "mixed").read_bytes() == b"a\r\n\nB\n\r\nc\n"
