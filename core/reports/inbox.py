"""What waits for the person in every workspace of theirs. It changes none of them."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from handrail.core.base.errors import HandrailError
from handrail.core.base.record import record
from handrail.core.base.text import count, headline
from handrail.core.base.workspace import Workspace, has_moved, known_workspaces
from handrail.core.journal import queries
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Approval, Card, Hold, Status, Usage
from handrail.core.journal.transaction import Journal, local_day
from handrail.core.reports.remarks import verdict

MOST_CARDS = 100  # of one board

Kind = Literal["approval", "doubts", "blocked", "review"]
_URGENCY: tuple[Kind, ...] = ("approval", "doubts", "blocked", "review")


@record
class Item:
    kind: Kind
    card: Card
    text: str
    approval: Approval | None = None


@record
class Board:
    workspace: Workspace
    items: tuple[Item, ...] = ()
    spent: Usage = Usage()  # today
    problem: str = ""  # why it was skipped

    @property
    def needs_you(self) -> int:
        return len({each.card.id for each in self.items if each.kind != "review"})


class Inbox:
    """It reads a board again only when that board's files have changed."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, Board]] = {}

    def boards(self, leaving_out: Path | None = None) -> list[Board]:
        """The most urgent first. `leaving_out` is a board's state folder."""
        found = [self._board(each) for each in known_workspaces() if each.state != leaving_out]
        found = [each for each in found if each.items or each.problem or each.spent.steps]
        return sorted(found, key=lambda e: (-e.needs_you, not e.items, str(e.workspace.root)))

    def _board(self, workspace: Workspace) -> Board:
        if not workspace.journal.exists():
            return Board(workspace)
        if has_moved(workspace):
            fix = f"Run handrail where it is now, or delete {workspace.state}."
            return Board(workspace, problem=f"It has been moved or deleted. {fix}")
        stamp = (day := local_day(time.time()), *_stamps(workspace.journal))
        if self._known.get(workspace.state, (None,))[0] != stamp:
            self._known[workspace.state] = stamp, _read(workspace, day)
        return self._known[workspace.state][1]


def spent_today(boards: list[Board]) -> Usage:
    return sum((each.spent for each in boards), Usage())


def _stamps(journal: Path) -> Iterator[tuple[int, int]]:
    for path in (journal, journal.with_name(f"{journal.name}-wal")):
        with suppress(OSError):
            if (found := path.stat()).st_size:
                yield found.st_mtime_ns, found.st_size


def _read(workspace: Workspace, day: str) -> Board:
    try:
        with closing(Journal.peek(workspace)) as journal:
            items = sorted(_items(journal), key=lambda each: _URGENCY.index(each.kind))
            return Board(workspace, tuple(items), journal.usage(day=day))
    except HandrailError as error:
        return Board(workspace, problem=str(error))
    except (ValueError, LookupError, TypeError, AttributeError, sqlite3.Error):
        # Rows that are not as handrail writes them. One board must not hide the others.
        return Board(workspace, problem="Its board is damaged. Run `handrail doctor` there.")


def _items(journal: Reader) -> Iterator[Item]:
    for approval in journal.open_approvals():
        said = f"{approval.question.action}: {headline(approval.question.description)}"
        yield Item("approval", journal.card(approval.card), said, approval)
    for card in queries.awaiting_a_person(journal, MOST_CARDS):
        if doubts := card.progress.get("doubts") if card.status is Status.REVIEW else 0:
            yield Item("doubts", card, count(doubts, "doubt"))
        elif card.status is Status.REVIEW and not card.needs_human:
            yield Item("review", card, headline(card.note) or verdict(card).text)
        elif card.hold not in (Hold.APPROVAL, Hold.PAUSED):
            yield Item("blocked", card, headline(card.note) or "flagged")
