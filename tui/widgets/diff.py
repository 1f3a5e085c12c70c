"""The Diff tab: a card's files and their changes, with comments on lines that start new work."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widget import Widget

from handrail.core.base.errors import HandrailError
from handrail.core.base.text import count, headline
from handrail.core.board import commands, line_comments
from handrail.core.git.card_diff import CardDiff, card_diff
from handrail.core.git.patch import read_patch
from handrail.core.journal.events import CallEnded
from handrail.core.journal.records import ENDED, Card
from handrail.core.journal.transaction import Journal
from handrail.tui.dialogs.prompt import Prompt, attaching
from handrail.tui.render.line import Line, dotted, line, paragraphs, spread
from handrail.tui.render.theme import BAD, MUTED, WARN
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.widgets.diff_rows import DiffRows, Patch, Spot, sizes
from handrail.tui.widgets.lines import Lines, Note

REREAD_SECONDS = 1.0  # at most this often, while an agent keeps writing


class DiffPane(Widget):
    DEFAULT_CSS = "DiffPane { height: 1fr; layout: vertical; }"

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._summary = Note(lambda width: self._view.summary(width))
        self._view: DiffView = DiffView(journal, self._summary)

    def compose(self) -> ComposeResult:
        yield self._summary
        yield self._view

    def show(self, card: Card) -> None:
        self._view.show(card)


class DiffView(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("c", "comment_line", "Comment on this line, or change the comment", "comment"),
        key("r", "send_review", "Send the comments to the agent", "send comments"),
        key("enter", "open_file", "Go to this file, or comment on this line"),
        key("f", "file_list", "Go to the list of files", "files"),
        key("J", "to_file(1)", "Go to the next file", "next file", name="next_file"),
        key("K", "to_file(-1)", "Go to the previous file", name="previous_file"),
        key("right_curly_bracket,space", "to_hunk(1)", "Go to the next change", name="next_hunk"),
        key("left_curly_bracket", "to_hunk(-1)", "Go to the previous change", name="previous_hunk"),
    ]

    has_cursor = True

    def __init__(self, journal: Journal, summary: Note) -> None:
        super().__init__()
        self._journal = journal
        self._summary = summary
        self._card: Card | None = None
        self._diff: CardDiff | None = None
        self._patch = Patch([])
        self._comments: list[line_comments.LineComment] = []
        self._problem = ""
        self._stamp: object = None
        self._stale = asyncio.Event()

    def show(self, card: Card) -> None:
        if self._card is None or (card.id, card.base) != (self._card.id, self._card.base):
            self._diff, self._patch, self._problem = None, Patch([]), ""
            self._card, self.top, self.cursor = card, 0, 0
            self.run_worker(self._follow, exclusive=True)  # type: ignore[arg-type]
            self._changed()
        self._card = card
        results = self._journal.events(card.id, kinds=[CallEnded], last=1)
        if (stamp := (card.id, card.revision, results and results[0].id)) != self._stamp:
            self._stamp = stamp
            self._stale.set()
        self._read_comments()

    def on_show(self) -> None:
        self._stale.set()

    def on_focus(self) -> None:
        self._stale.set()  # The journal knows nothing of what the person edits.

    def lines(self, width: int) -> Sequence[Line]:
        if self._patch.files:
            return DiffRows(self._patch, self._comments, width)
        if self._problem:
            return paragraphs(self._problem, width, BAD)
        if self._diff is None or self._card is None:
            return []
        text = "No file is changed." if self._card.base else "This card has no tree, so no diff."
        return paragraphs(text, width, MUTED)

    def summary(self, width: int) -> list[Line]:
        changes, spot = [file.change for file in self._patch.files], self._spot()
        if not changes:
            return []
        totals = sizes(sum(c.added for c in changes), sum(c.removed for c in changes))
        inside = spot and not spot.listed and len(changes) > 1
        where = (
            f"{spot.file + 1}/{len(changes)} {changes[spot.file].path}" if spot and inside else ""
        )
        left = line(" ", dotted(line((count(len(changes), "file"), MUTED), totals), (where, MUTED)))
        waiting = (
            f"◆ {count(len(self._comments), 'comment')}: {key_for(self, 'send_review')} sends "
        )
        return [spread(left, line((waiting, WARN)) if self._comments else [], width)]

    def shows_cursor(self) -> bool:
        return self.has_focus and self._spot() is not None

    def cursor_moved(self) -> None:
        self._summary.reload()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "send_review":
            return bool(self._comments)
        if action in ("file_list", "to_file"):
            return len(self._patch.files) > 1
        return bool(self._patch.files) or action not in ("comment_line", "open_file", "to_hunk")

    def action_comment_line(self) -> None:
        if not ((spot := self._spot()) and (card := self._card)):
            return
        blank = self._patch.comment_at(spot)
        earlier = next((each.text for each in self._comments if each.anchor == blank.anchor), "")

        def keep(text: str) -> None:
            self._journal.transact(line_comments.draft, card.id, replace(blank, text=text))
            self._read_comments()

        where = f"{blank.path}:{blank.line}" if blank.line else blank.path
        hint = "Empty it to remove the comment." if earlier else headline(blank.code, 200)
        journal, files = self._journal, attaching(self._journal, card.id)
        self.app.push_screen(
            Prompt(f"Comment on {where}", keep, earlier, hint, journal=journal, files=files)
        )

    def action_send_review(self) -> None:
        if card := self._card:
            self._journal.transact(line_comments.send, commands.person(), card.id)
            started = "It starts new work on them." if card.status in ENDED else ""
            self.notify(f"Sent {count(len(self._comments), 'comment')}. {started}".strip())
            self._read_comments()

    def action_open_file(self) -> None:
        spot = self._spot()
        if spot and spot.listed and isinstance(self.rows, DiffRows):
            self._jump(self.rows.starts[spot.file])
        else:
            self.action_comment_line()

    def action_file_list(self) -> None:
        if spot := self._spot():
            self.top = 0
            self.go_to(spot.file)

    def action_to_file(self, step: int) -> None:
        if isinstance(rows := self.rows, DiffRows):
            self._jump(rows.after(rows.starts, self.cursor, step))

    def action_to_hunk(self, step: int) -> None:
        if isinstance(rows := self.rows, DiffRows):
            self._jump(rows.after(rows.stops, self.cursor, step))

    def _jump(self, row: int) -> None:
        self.top = max(0, row - 1)
        self.go_to(row)

    def _spot(self) -> Spot | None:
        if isinstance(rows := self.rows, DiffRows) and self._patch.files:
            spot = rows.spots[min(self.cursor, len(rows) - 1)]
            return spot if spot.file < len(self._patch.files) else None
        return None

    def _read_comments(self) -> None:
        comments = line_comments.drafts(self._journal, self._card.id) if self._card else []
        if comments != self._comments:
            self._comments = comments
            self._changed()

    async def _follow(self) -> None:
        while card := self._card:
            self._stale.clear()
            try:
                found = await card_diff(self._journal, card, self._diff)
                if found is not self._diff:
                    self._patch = await asyncio.to_thread(_patch_of, found)
                    self._diff, self._problem = found, ""
                    self._changed()
            except (HandrailError, OSError) as error:
                self._problem = str(error)
                self._changed()
            await asyncio.sleep(REREAD_SECONDS)
            await self._stale.wait()

    def _changed(self) -> None:
        self.reload()
        self._summary.reload()
        self.refresh_bindings()


def _patch_of(found: CardDiff) -> Patch:
    return Patch(read_patch(found.changes, found.text))
