"""An agent starts in the sandbox wherever the person has installed it."""

import shutil
import sysconfig
from pathlib import Path
from subprocess import run

import pytest

from handrail.core.sandbox.link import PYTHON
from handrail.core.settings.schema import SandboxSettings
from tests.support.agent_endpoint import Shell
from tests.support.outside import SCRIPT
from tests.support.sandbox import needs_bubblewrap

pytestmark = needs_bubblewrap


def install(board, python, environment, imports="runpy"):
    """As pipx does it: a script in a virtualenv of its own."""
    run([python, "-m", "venv", "--without-pip", environment], check=True)
    (program := environment / "bin/agent").write_text(
        f"#!{environment}/bin/python\nimport {imports}, runpy, sys\n"
        "runpy.run_path(sys.argv.pop(), run_name='__main__')\n"
    )
    program.chmod(0o755)
    board.describe(command=str(program), args=(SCRIPT,))


@pytest.fixture
def prefix(tmp_path):
    """A Python outside the usual folders."""
    prefix, standard = tmp_path / "prefix", Path(sysconfig.get_path("stdlib"))
    (library := prefix / "lib" / standard.name).mkdir(parents=True)
    for each in standard.iterdir():
        (library / each.name).symlink_to(each)
    (library / "only_in_this_python.py").touch()
    (prefix / "lib/libpython3.so.1").touch()
    (prefix / "lib/libpython3.so").symlink_to("libpython3.so.1")
    (prefix / "bin").mkdir()
    shutil.copy(PYTHON, prefix / "bin/python3")
    return prefix


def test_its_own_python_comes_with_its_libraries_and_nothing_else(board, prefix, tmp_path):
    (prefix / "diary.txt").write_text("Dear diary")
    install(board, prefix / "bin/python3", tmp_path / "agent", imports="only_in_this_python")
    card = board.work(Shell(f"cat {prefix}/diary.txt"), "Done.", checks=["true"])
    assert card.summary == "Done.", card.note
    assert "No such file" in board.seen and "Dear diary" not in board.seen


def test_its_python_may_be_one_that_the_sandbox_shows_already(board, prefix, tmp_path):
    board.set(sandbox=SandboxSettings(read=(str(prefix),)))
    install(board, prefix / "bin/python3", tmp_path / "agent")
    card = board.work("Done.", checks=["true"])
    assert card.summary == "Done.", card.note


def test_an_interpreter_that_it_cannot_reach_stops_it_with_a_fix_that_works(board, tmp_path):
    (hidden := tmp_path / "hidden").mkdir()
    (hidden / "python").symlink_to(PYTHON)
    install(board, hidden / "python", tmp_path / "agent")
    card = board.work("Done.", checks=["true"])
    assert "interpreter" in card.note and "sandbox.read" in card.note
    assert "Starting it again" not in board.notices

    board.set(sandbox=SandboxSettings(read=(str(hidden),)))
    card = board.work("Done.", checks=["true"])
    assert card.summary == "Done.", card.note
