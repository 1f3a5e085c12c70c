from itertools import combinations, product

import pytest
from textual.geometry import Region

from handrail.tui.screens.placement import Wishes, place


@pytest.mark.parametrize(
    ("size", "wishes", "panes"),
    [
        ((80, 22), Wishes("board", 8), {"board", "detail"}),
        ((80, 22), Wishes("board", 8, lambda _: 40), {"board", "detail", "approvals"}),
        ((80, 22), Wishes("approvals", 8, lambda _: 40), {"board", "approvals"}),
        ((140, 34), Wishes("approvals", 8, lambda _: 40), {"board", "detail", "approvals"}),
        ((200, 48), Wishes("board", 8), {"board", "detail", "facts"}),
        ((200, 48), Wishes("detail", 8, lambda _: 5, zoomed=True), {"detail"}),
        ((80, 22), Wishes("board", 1, empty=True), {"board", "welcome"}),
    ],
)
def test_the_panes_that_show(size, wishes, panes):
    assert set(place(*size, wishes)) == panes


def test_panes_never_overlap_or_leave_the_screen_and_the_focused_one_shows():
    sizes = [(20, 2), (40, 10), (80, 22), (120, 34), (200, 48)]
    for size, focus, rows in product(sizes, ["board", "detail", "approvals"], [3, 9, 90]):
        placed = place(*size, Wishes(focus, 8, lambda _, rows=rows: rows))
        assert focus in placed
        assert all(
            Region(0, 0, *size).contains_region(each) for each in placed.values() if each.area
        )
        assert not any(a.intersection(b).area for a, b in combinations(placed.values(), 2))
