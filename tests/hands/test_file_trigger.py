import shutil

import pytest

from handrail.core.base.errors import HandrailError
from handrail.hands import file_trigger
from handrail.hands.file_trigger import Watch, survey
from tests.support.git import write
from tests.support.waiting import until

FILES = [
    *("a.py", "b.txt", ".env", "src/c.py", "src/.c.py.swp", "src/c.py~", "src/deep/d.py"),
    *("node_modules/e.py", ".github/f.yml", "src/news_20260301_120000.md"),
]


@pytest.mark.parametrize(
    ("pattern", "matched", "watched"),
    [
        ("*.py", ["a.py"], ["."]),
        ("**/*.py", ["a.py", "src/c.py", "src/deep/d.py"], [".", "src", "src/deep"]),
        ("src", ["src/c.py", "src/deep/d.py"], ["src", "src/deep"]),
        ("src/?.py", ["src/c.py"], ["src"]),
        (".env", [".env"], ["."]),
        (".github/*", [".github/f.yml"], [".github"]),
        ("not/yet/*.py", [], ["."]),
    ],
)
def test_a_pattern_matches_its_files_and_watches_few_folders(tmp_path, pattern, matched, watched):
    write(tmp_path, dict.fromkeys(FILES, ""))
    found = survey(tmp_path, [pattern], ["news"])
    assert list(found.changed_at) == matched
    assert found.folders == {tmp_path / name for name in watched}


def test_a_pattern_that_covers_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(file_trigger, "ENTRY_LIMIT", 3)
    write(tmp_path, dict.fromkeys(FILES, ""))
    with pytest.raises(HandrailError, match="covers over 3 files"):
        survey(tmp_path, ["**"], [])


async def test_a_folder_that_is_made_anew_is_watched_anew(tmp_path, monkeypatch):
    """As by a switch of branches. The kernel's watch ends with the old folder."""
    monkeypatch.setattr(file_trigger, "SETTLE_MILLISECONDS", 10)
    monkeypatch.setattr(file_trigger, "WAKE_MILLISECONDS", 50)
    folder, watch = tmp_path / "docs", Watch()

    async def look():
        watch.stirred = False
        await watch.follow(frozenset([folder]))

    folder.mkdir()
    try:
        await look()
        await until(lambda: watch.stirred)
        for _ in range(2):
            watch.stirred = False
            shutil.rmtree(folder)
            folder.mkdir()
            await until(lambda: watch.stirred)
            await look()
            await until(lambda: watch.stirred)
    finally:
        await watch.close()
