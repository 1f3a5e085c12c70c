import gc
import sys

import pytest

from handrail.tui.runtime.collector import MANY_MODULES, Collector


@pytest.fixture(autouse=True)
def collection_as_it_was():
    yield
    gc.unfreeze()
    gc.enable()


def is_visited(thing):
    return any(each is thing for each in gc.get_objects())


def test_what_a_large_import_brings_is_not_visited_again(monkeypatch):
    gc.disable()
    collector = Collector()
    collector.spare_what_is_loaded()
    assert gc.isenabled()
    later = [[]]
    collector.spare_what_is_loaded()
    assert is_visited(later)
    for number in range(MANY_MODULES):
        monkeypatch.setitem(sys.modules, f"sdk{number}", gc)
    collector.spare_what_is_loaded()
    assert not is_visited(later)


def test_a_program_that_embeds_the_board_keeps_its_own_collection():
    kept = [[]]
    Collector().spare_what_is_loaded()
    assert is_visited(kept)
