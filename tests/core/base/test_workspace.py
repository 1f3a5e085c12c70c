import shutil

import pytest

from handrail.core.base.errors import HandrailError
from handrail.core.base.workspace import open_workspace


def test_a_moved_workspace_finds_its_board_and_its_old_place_gets_another(workspace):
    moved = workspace.root.rename(workspace.root.with_name("moved ✓"))
    assert open_workspace(moved).state == workspace.state
    workspace.root.mkdir()
    assert open_workspace(workspace.root).state != workspace.state


def test_a_copy_gets_a_board_of_its_own(workspace):
    copy = shutil.copytree(workspace.root, workspace.root.with_name("copy"))
    assert open_workspace(copy).state != workspace.state
    assert open_workspace(workspace.root) == workspace


def test_the_board_is_found_after_its_mark_is_cleaned_away(workspace):
    shutil.rmtree(workspace.root / ".handrail")
    assert open_workspace(workspace.root) == workspace


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(HandrailError, match="nowhere is not a folder"):
        open_workspace(tmp_path / "nowhere")
