"""Where the main screen's panes go, for a terminal's size and what the person is doing."""

from collections.abc import Callable
from typing import Literal

from textual.geometry import Region

from handrail.core.base.old_imports import renamed
from handrail.core.base.record import record

Pane = Literal["board", "detail", "approvals", "facts", "welcome"]

# From these widths on, the approvals go beside the card, and the card's facts under them.
SIDE_BY_SIDE, WITH_FACTS = 135, 150
LEAST_ROWS = 6  # of a pane that is worth showing


@record
class LayoutNeeds:
    focus: Pane
    board_rows: int
    # The rows that the approval takes at a width, if there is one to show.
    approval_rows: Callable[[int], int] | None = None
    zoomed: bool = False
    empty: bool = False
    facts: bool = True


@renamed(wishes="needs")
def place(width: int, height: int, needs: LayoutNeeds) -> dict[Pane, Region]:
    """The panes that show, each with its part of the room between header and footer."""
    whole = Region(0, 0, width, height)
    if needs.zoomed or height < needs.board_rows + 3:
        return {needs.focus: whole}
    top, lower = whole.split_horizontal(needs.board_rows)
    if needs.empty and needs.focus == "board":
        return {"board": top, "welcome": lower}
    below = _stacked if width < SIDE_BY_SIDE else _beside
    return {"board": top, **below(lower, needs)}


def _stacked(room: Region, needs: LayoutNeeds) -> dict[Pane, Region]:
    rows = _approval_rows(room, needs)
    if rows in (0, room.height):
        return {"approvals" if rows else "detail": room}
    detail, approvals = room.split_horizontal(-rows)
    return {"detail": detail, "approvals": approvals}


def _beside(room: Region, needs: LayoutNeeds) -> dict[Pane, Region]:
    facts = needs.facts and room.width >= WITH_FACTS
    if not (facts or needs.approval_rows):
        return {"detail": room}
    left, side = room.split_vertical(-max(50, min(72, room.width * 34 // 100)))
    panes: dict[Pane, Region] = {"detail": left.shrink((0, 1, 0, 0))}
    rows = _approval_rows(side, needs)
    if not facts or rows == side.height:
        return panes | {"approvals": side}
    if not rows:
        return panes | {"facts": side}
    approvals, rest = side.split_horizontal(rows)
    return panes | {
        "approvals": approvals,
        "facts": rest.shrink((int(needs.focus == "approvals"), 0, 0, 0)),
    }


def _approval_rows(room: Region, needs: LayoutNeeds) -> int:
    """While it is being answered, an approval takes all that it needs. Until then, a share."""
    if needs.approval_rows is None:
        return 0
    needed = needs.approval_rows(room.width)
    if needs.focus != "approvals":
        return min(needed, max(4, room.height // 3), room.height)
    return room.height if needed > room.height - LEAST_ROWS else needed
