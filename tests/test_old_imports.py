"""released_names.txt has a line for each released module, with its public names.

A name may leave that file only if it was undocumented and its mechanism is gone.
"""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from handrail.core.base import errors
from handrail.core.merge.merging import MergeOptions


def python(code):
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return ran.stdout.strip()


def test_every_released_name_can_be_imported():
    missing = []
    for line in Path(__file__).with_name("released_names.txt").read_text().splitlines():
        module, *names = line.split()
        found = import_module(f"handrail.{module}")
        missing += [f"{module}:{name}" for name in names if not hasattr(found, name)]
    assert missing == []


def test_an_old_name_is_the_same_object_as_the_new_one():
    import handrail.core.errors
    from handrail.core import errors as old
    from handrail.core.merge import Wish

    assert old is handrail.core.errors is errors
    assert errors.__name__ == errors.__spec__.name == "handrail.core.base.errors"
    assert Wish is MergeOptions


@pytest.mark.parametrize(
    "line", ["import handrail.tui.words", "from handrail.hands.hand import Source"]
)
def test_an_old_import_works_as_a_programs_first(line):
    assert python(f"{line}; print('imported')") == "imported"


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("handrail.core.nothing")
    with pytest.raises(ImportError):
        from handrail.core.board import nothing  # noqa: F401


def test_the_table_is_not_read_until_an_old_name_is_used():
    modules = "handrail.tui.app, handrail.tui.cli.work, handrail.core.jobs.build.job"
    assert python(
        f"import sys, {modules}; print('handrail.core.base.old_names' in sys.modules)"
    ) == ("False")
