"""Which cards are in which column, and which one is selected. Only what is near is read."""

from handrail.core.journal import overview
from handrail.core.journal.overview import Column
from handrail.core.journal.reader import Reader

PAGE = 40

COLUMNS = list(Column)
# Where the selection starts: at what most wants a look.
_URGENCY = (
    Column.NEEDS_YOU,
    Column.RUNNING,
    Column.REVIEW,
    Column.READY,
    Column.BACKLOG,
    Column.DONE,
)


class Columns:
    """The selection stays with its card as that moves, and takes its neighbour when it goes."""

    def __init__(self, journal: Reader) -> None:
        self.wanted = ""
        self.sizes = dict.fromkeys(COLUMNS, 0)
        self.ids: dict[Column, list[str]] = {column: [] for column in COLUMNS}
        self.column, self.row = Column.BACKLOG, 0
        self._journal = journal
        self._known: object = None
        self._limits = dict.fromkeys(COLUMNS, PAGE)

    @property
    def selected(self) -> str | None:
        ids = self.ids[self.column]
        return ids[self.row] if self.row < len(ids) else None

    def read(self, select: str | None = None) -> None:
        known = overview.arrangement(self._journal), self.wanted
        if known == self._known and not select:
            return
        self._known, kept = known, select or self.selected
        for column in COLUMNS:
            self.sizes[column] = overview.column_size(self._journal, column, self.wanted)
            self._read(column)
        if kept and self._find(kept):
            return
        if not self.sizes[self.column] or not kept:
            self.column = next((each for each in _URGENCY if self.sizes[each]), self.column)
            self.row = 0
        self.go(self.column, self.row)

    def go(self, column: Column, row: int) -> None:
        self.column, self.row = column, max(0, min(row, self.sizes[column] - 1))
        self.reach(column, self.row + PAGE // 2)

    def beside(self, step: int) -> Column | None:
        """The next column to the left or the right that has cards."""
        place = COLUMNS.index(self.column)
        others = COLUMNS[place + 1 :] if step > 0 else reversed(COLUMNS[:place])
        return next((each for each in others if self.sizes[each]), None)

    def reach(self, column: Column, row: int) -> None:
        if row >= self._limits[column] and self.sizes[column] > self._limits[column]:
            self._limits[column] = row + PAGE
            self._read(column)

    def _read(self, column: Column) -> None:
        limit = self._limits[column]
        self.ids[column] = overview.column_ids(self._journal, column, self.wanted, limit)

    def _find(self, card: str) -> bool:
        found = self._journal.find_card(card)
        if found is None:
            return False
        column = overview.column_of(found)
        ids = self.ids[column]
        if card not in ids and len(ids) < self.sizes[column]:
            ids = overview.column_ids(self._journal, column, self.wanted, -1)
        if card in ids:
            self.go(column, ids.index(card))
        return card in ids
