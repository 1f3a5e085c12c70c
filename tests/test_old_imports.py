"""released_names.txt has a line for each released module, with its public names.

released_fields.txt has a line for each released record, with its fields in order.
released_calls.txt has the parameters of each released function: `_` has no name that a caller
can use, `*name` has no position, and `name?` may be left out.
A name may leave these files only if it was undocumented and its mechanism is gone.
"""

import inspect
import subprocess
import sys
from dataclasses import fields
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest

from handrail.core.base import errors
from handrail.core.merge.merging import MergeOptions
from handrail.tui.screens.placement import LayoutNeeds, place
from handrail.tui.widgets.board import Board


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


def test_a_released_record_takes_its_values_in_the_same_order():
    changed = []
    for line in Path(__file__).with_name("released_fields.txt").read_text().splitlines():
        module, record, *names = line.split()
        now = [each.name for each in fields(getattr(import_module(f"handrail.{module}"), record))]
        changed += [f"{module}:{record}"] * (now[: len(names)] != names)
    assert changed == []


def takes(function, released):
    """Whether each value still reaches its parameter, by position and by name, and none is owed."""
    now = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    ordered = [p.name for p in now if p.kind <= p.POSITIONAL_OR_KEYWORD]
    named = {p.name for p in now if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    owed = {p.name for p in now if p.default is p.empty and p.name in {*ordered, *named}}
    for position, written in enumerate(released):
        name = written.strip("*?")
        name = getattr(function, "renamed", {}).get(name, name)
        there = ordered[position] if position < len(ordered) else None
        if not (there if name == "_" else name in named and (written[0] == "*" or name == there)):
            return False
        if not written.endswith("?"):
            owed.discard(there if name == "_" else name)
    return not owed


def test_a_released_function_takes_the_same_calls():
    changed = []
    for line in Path(__file__).with_name("released_calls.txt").read_text().splitlines():
        module, *calls = line.split()
        for call in calls:
            name, parameters = call.removesuffix(")").split("(")
            function = attrgetter(name)(import_module(f"handrail.{module}"))
            changed += [f"{module}:{call}"] * (not takes(function, parameters.split(",")))
    assert changed == []


def test_an_old_keyword_reaches_the_renamed_parameter():
    needs = LayoutNeeds("board", 8, empty=True)
    assert place(80, 24, wishes=needs) == place(80, 24, needs=needs)
    assert "welcome" in place(80, 24, wishes=needs)
    with pytest.raises(TypeError, match="multiple values"):
        place(80, 24, wishes=needs, needs=needs)


def test_the_board_has_its_selected_tile_under_the_old_name_too():
    assert Board.face is Board.tile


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
