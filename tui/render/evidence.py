"""How doubts are shown."""

import re
from collections.abc import Sequence

from handrail.core.journal.records import Doubt
from handrail.tui.render.line import Line, line, paragraphs, wrap
from handrail.tui.render.theme import MUTED, STRONG, WARN


def doubt_lines(doubts: Sequence[Doubt], width: int, *, evidence: bool = False) -> list[Line]:
    from handrail.tui.render.markup import diff_lines

    lines: list[Line] = []
    for doubt in doubts:
        lines += [[]] * bool(evidence and lines)
        mark = ("? ", MUTED if doubt.accepted_by or doubt.warning else WARN)
        source = f" (from {doubt.card})" if doubt.card else ""
        lines += wrap(line((doubt.title, STRONG), (source, MUTED)), width, mark, "  ")
        if doubt.accepted_by:
            why = f": {doubt.accepted_for}" if doubt.accepted_for else ""
            lines += paragraphs(f"Accepted by {doubt.accepted_by}{why}", width, MUTED, "  ")
        if evidence:
            said = (
                f"The agent says: {doubt.reason}" if doubt.reason else "The agent gave no reason."
            )
            lines += paragraphs(said, width, MUTED, "  ")
            lines += diff_lines(_pointed(doubt.detail), width, "  ") if doubt.detail else []
    return lines


def _pointed(detail: str) -> str:
    """What changed comes first, so that it is in view on a small terminal."""
    said, found, diffs = detail.partition("\n\n--- ")
    return re.sub(r"(?m)^ .*\n?", "", f"--- {diffs}\n") + f"\n{said}" if found else detail
