"""The box that a prompt, a message or a reason is typed in."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import TextArea

from handrail.core.agent import attachments
from handrail.core.agent.attachments import Attachment, mention
from handrail.core.base.text import plain
from handrail.core.board.commands import checked_text, person
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Journal
from handrail.tui.dialogs.dialog import Entry, Text, errors_shown
from handrail.tui.dialogs.file_names import list_files, matching
from handrail.tui.render.line import Line, cells, cut, fit, join, line, rule
from handrail.tui.render.theme import ACCENT, HEADING, MUTED, STRONG
from handrail.tui.terminal.keys import key
from handrail.tui.widgets.lines import Lines, Note

HISTORY_LIMIT = 100
SUGGESTIONS = 5
LINED_UP = 30  # cells; a wider row of values would push every note out of view

_MENTION = re.compile(r"(?:^|\s)@(\S*)$")


@dataclass
class Switch:
    """A choice that goes with the text. `notes` says what each value means."""

    label: str
    notes: dict[str, str]
    value: str
    applies: Callable[[], bool] = lambda: True

    @property
    def note(self) -> str:
        return self.notes[self.value]

    def turn(self, step: int) -> None:
        values = list(self.notes)
        self.value = values[(values.index(self.value) + step) % len(values)]


_HISTORY = Key[list[str]]("history", [])


class Switches(Lines):
    has_cursor = True

    BINDINGS: ClassVar[list[BindingType]] = [
        key("space,right,l", "next_value", "Change this option", "change"),
        key("left,h", "previous_value", "Change it back"),
    ]

    def __init__(self, switches: Sequence[Switch]) -> None:
        super().__init__()
        self._switches = switches

    @property
    def shown(self) -> list[Switch]:
        return [each for each in self._switches if each.applies()]

    def lines(self, width: int) -> list[Line]:
        margin = max(10, *(len(each.label) + 2 for each in self._switches))
        rows = [(each, _values(each, width - margin)) for each in self.shown]
        room = max((cells(each) for _, each in rows if cells(each) <= LINED_UP), default=0)
        return [
            cut(
                line(
                    (each.label.ljust(margin), MUTED),
                    fit(values, max(room, cells(values)) + 3),
                    (each.note, MUTED),
                ),
                width,
            )
            for each, values in rows
        ]

    def turn(self, row: int, step: int = 1) -> None:
        self.shown[row].turn(step)
        self.reload()
        self.refresh(layout=True)

    def action_next_value(self) -> None:
        self.turn(self.cursor)

    def action_previous_value(self) -> None:
        self.turn(self.cursor, -1)

    def on_click(self, event: events.Click) -> None:
        self.call_later(lambda: self.turn(self.cursor))


def _values(switch: Switch, room: int) -> Line:
    """All of them where they fit, or else the chosen one and its place among them."""
    chosen, values = line(("● ", ACCENT), (switch.value, STRONG)), list(switch.notes)
    row = join("  ", [chosen if e == switch.value else line((f"○ {e}", MUTED)) for e in values])
    place = line((f"{values.index(switch.value) + 1} of {len(values)}", MUTED))
    return row if cells(row) <= room else join("  ", [chosen, place])


class Editor(TextArea):
    folder: Path | None = None  # Where files can be attached, a pasted path becomes an `@file`.

    def on_paste(self, event: events.Paste) -> None:
        """Runs before TextArea's own, which inserts the text."""
        pasted, event.text = event.text, ""
        with errors_shown(self):
            if pasted.strip():
                checked_text(self.text + pasted, "pasted text")
            text = plain(pasted.replace("\r\n", "\n").replace("\r", "\n"))
            event.text = self._as_mentions(text) or text

    def _as_mentions(self, text: str) -> str:
        mentions = self.folder and attachments.as_mentions(text, self.folder)
        row, column = self.cursor_location
        before = self.document[row][:column][-1:]
        if not mentions or before in ("`", "'", '"'):
            return ""
        return mentions[1:] if before == "@" else " " * bool(before.strip()) + mentions


class Prompt(Entry):
    """With a `journal` it keeps a history, drafts included, and completes `@file`.

    With `files`, those that the text names are read, and given to it before the text is submitted.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "send", "Send the text", "send", priority=True),
        key(
            "ctrl+j,alt+enter,shift+enter",
            "new_line",
            "Start a new line",
            "new line",
            priority=True,
        ),
        key("tab", "complete", "Complete an @file", "complete", priority=True),
        key(
            "tab",
            "options",
            "Go to the options, or back",
            "options",
            priority=True,
            name="complete",
        ),
        key("ctrl+o", "first_option", "Change the first option", "switch", priority=True),
        key("up", "earlier", "Bring back an earlier text", "history", priority=True),
        key("pagedown", "read_on", "Scroll the text down", "read on", priority=True),
        key("pageup", "read_back", "Scroll the text up", priority=True),
        key("down", "later", "Go to a later text", priority=True),
    ]

    def __init__(
        self,
        title: str,
        submit: Callable[[str], Awaitable[object] | object],
        text: str = "",
        hint: str = "",
        *,
        placeholder: str = "",
        switches: Sequence[Switch] = (),
        journal: Journal | None = None,
        working: str = "Working…",
        lead: str = "",
        files: Callable[[list[Attachment]], object] | None = None,
        at_start: bool = False,
    ) -> None:
        super().__init__(title, hint, working)
        self._submit = submit
        self._journal = journal
        self._first_text = text
        self._history: list[str] = [
            *(journal.state("screen", _HISTORY) if journal else ()),
            text,
        ]
        self._place = len(self._history) - 1
        self._files: list[str] | None = None
        self._editor = Editor(text, placeholder=placeholder, highlight_cursor_line=False)
        self._editor.cursor_blink = False
        self._editor.add_class("many-lines")
        self._take_files = files
        self._at_start = at_start
        self._editor.folder = journal.workspace.root if journal and files else None
        self.lead = Text(lead, leads=True) if lead else None
        self._switches = Switches(switches) if switches else None
        self._suggestions = Note(self._suggested)

    def parts(self) -> Iterable[Widget]:
        if self.lead:
            yield self.lead
        yield self._editor
        yield self._suggestions
        if self._switches:
            yield Note(lambda width: [rule([], width)])
            yield self._switches
        yield self.status

    def on_mount(self) -> None:
        text = self._editor.document
        self._editor.move_cursor((0, len(text[0])) if self._at_start else text.end)

    def on_text_area_changed(self) -> None:
        self._suggestions.reload()
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        editor = self._editor
        typing = self.focused is editor
        match action:
            case "earlier":
                on_top = editor.navigator.is_first_wrapped_line(editor.cursor_location)
                return typing and on_top and self._place > 0
            case "later":
                at_end = editor.navigator.is_last_wrapped_line(editor.cursor_location)
                return typing and at_end and self._place < len(self._history) - 1
            case "complete":
                return bool(self._matches())
            case "first_option" | "options":
                return bool(self._switches)
            case "new_line":
                return typing
        return super().check_action(action, parameters)

    def action_send(self) -> None:
        self.submit(partial(self._send, self._editor.text))

    def _send(self, text: str) -> object:
        if self._take_files and (folder := self._editor.folder):
            self._take_files(attachments.attachments_of(text, [folder]))
        return self._submit(text)

    def action_close(self) -> None:
        self.remember(self._editor.text)
        super().action_close()

    def remember(self, text: str) -> None:
        if self._journal and text.strip() and text != self._first_text:
            earlier = [each for each in self._journal.state("screen", _HISTORY) if each != text]
            kept = [*earlier, text][-HISTORY_LIMIT:]
            with errors_shown(self):
                self._journal.transact(lambda tx: tx.set_state("screen", _HISTORY, kept))

    def action_new_line(self) -> None:
        self._editor.insert("\n", maintain_selection_offset=False)
        self._editor.scroll_cursor_visible()

    def action_first_option(self) -> None:
        if self._switches:
            self._switches.turn(0)

    def action_options(self) -> None:
        self.focus_next()

    def action_complete(self) -> None:
        matches, typed = self._matches(), self._mention() or ""
        common = os.path.commonprefix(matches)  # noqa: RUF071 (letters are meant, not folders)
        longer = len(matches) > 1 and common.startswith(typed) and common != typed
        row, column = end = self._editor.cursor_location
        whole = f"@{common}" if longer and " " not in common else f"{mention(matches[0])} "
        self._editor.replace(whole, (row, column - len(typed) - 1), end)

    def action_earlier(self) -> None:
        self._recall(-1)

    def action_later(self) -> None:
        self._recall(1)

    def _recall(self, step: int) -> None:
        self._history[self._place] = self._editor.text
        self._place += step
        self._editor.text = self._history[self._place]
        self._editor.move_cursor(self._editor.document.end)

    def _mention(self) -> str | None:
        row, column = self._editor.cursor_location
        found = _MENTION.search(self._editor.document[row][max(0, column - 300) : column])
        return found[1] if found and self.focused is self._editor else None

    def _matches(self) -> list[str]:
        typed = self._mention()
        if typed is None or self._journal is None:
            return []
        if self._files is None:
            self._files = list_files(self._journal.workspace.root)
        return matching(self._files, typed)

    def _suggested(self, width: int) -> list[Line]:
        folder, text = self._editor.folder, self._editor.text
        if folder and not self._matches() and (names := attachments.names_in(text, [folder])):
            return [cut(line(("attaches ", MUTED), (", ".join(names), ACCENT)), width)]
        return [
            cut(line(("tab " if not number else "    ", HEADING), (name, MUTED)), width)
            for number, name in enumerate(self._matches()[:SUGGESTIONS])
        ]


def attaching(journal: Journal, card: str) -> Callable[[list[Attachment]], object] | None:
    """The `files` of a prompt whose text is for a card."""
    if journal.card(card).kind not in attachments.KINDS:
        return None
    return lambda files: files and journal.transact(attachments.attach, person(), card, files)
