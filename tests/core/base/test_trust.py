import pytest

from handrail.core.base import trust
from handrail.core.base.errors import HandrailError


@pytest.fixture
def hand(workspace):
    folder = workspace.root / "hands/scout"
    (folder / "skills").mkdir(parents=True)
    (folder / "Hand.toml").write_text("[hand]")
    (folder / "skills/read.md").write_text("Read.")
    return folder


def test_trust_covers_settings_hands_and_skills_and_no_other_folder(workspace, hand):
    for name in (".env", ".claude/skills/tests/tdd/SKILL.md", "hands/code/job.py"):
        (workspace.root / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.root / name).touch()
    found = [str(path.relative_to(workspace.root)) for path in trust.subjects(workspace)]
    assert found == [".env", "hands/scout", ".claude/skills/tests/tdd"]


@pytest.mark.parametrize(
    "change",
    [
        lambda hand: (hand / "skills/read.md").write_text("Write."),
        lambda hand: (hand / "SYSTEM.md").touch(),
        lambda hand: (hand / "skills/read.md").rename(hand / "SYSTEM.md"),
        lambda hand: (hand / "skills/read.md").unlink(),
    ],
)
def test_trust_in_a_folder_lapses_with_any_change_inside_it(workspace, hand, change):
    assert not trust.is_trusted(workspace, hand)
    trust.grant(workspace, [hand])
    assert trust.is_trusted(workspace, hand)
    change(hand)
    assert not trust.is_trusted(workspace, hand)


def test_a_change_through_handrail_keeps_trust_and_does_not_give_it(workspace, hand):
    def edit(folder, text):
        with trust.keeping(workspace, folder):
            folder.mkdir(exist_ok=True)
            (folder / "SYSTEM.md").write_text(text)
        return trust.is_trusted(workspace, folder)

    assert not edit(hand, "first")
    trust.grant(workspace, [hand])
    assert edit(hand, "second")
    assert edit(hand.with_name("new"), "first")


def test_a_damaged_store_trusts_nothing(workspace, hand):
    trust.grant(workspace, [hand])
    trust.store(workspace).write_text("[1")
    assert not trust.is_trusted(workspace, hand)


def test_a_folder_without_end_is_refused(workspace, hand, monkeypatch):
    monkeypatch.setattr(trust, "FILES_LIMIT", 50)
    for name in "ab":
        (hand / name).symlink_to(hand)
    with pytest.raises(HandrailError, match="over the limit of 50 files"):
        trust.grant(workspace, [hand])
