from itertools import combinations, product

import pytest
from textual.geometry import Region

from handrail.tui.screens.placement import LayoutNeeds, place


@pytest.mark.parametrize(
    ("size", "needs", "panes"),
    [
        ((80, 22), LayoutNeeds("board", 8), {"board", "detail"}),
        ((80, 22), LayoutNeeds("board", 8, lambda _: 40), {"board", "detail", "approvals"}),
        ((80, 22), LayoutNeeds("approvals", 8, lambda _: 40), {"board", "approvals"}),
        ((140, 34), LayoutNeeds("approvals", 8, lambda _: 40), {"board", "detail", "approvals"}),
        ((200, 48), LayoutNeeds("board", 8), {"board", "detail", "facts"}),
        ((200, 48), LayoutNeeds("detail", 8, lambda _: 5, zoomed=True), {"detail"}),
        ((80, 22), LayoutNeeds("board", 1, empty=True), {"board", "welcome"}),
    ],
)
def test_the_panes_that_show(size, needs, panes):
    assert set(place(*size, needs)) == panes


def test_panes_never_overlap_or_leave_the_screen_and_the_focused_one_shows():
    sizes = [(20, 2), (40, 10), (80, 22), (120, 34), (200, 48)]
    for size, focus, rows in product(sizes, ["board", "detail", "approvals"], [3, 9, 90]):
        placed = place(*size, LayoutNeeds(focus, 8, lambda _, rows=rows: rows))
        assert focus in placed
        assert all(
            Region(0, 0, *size).contains_region(each) for each in placed.values() if each.area
        )
        assert not any(a.intersection(b).area for a, b in combinations(placed.values(), 2))
