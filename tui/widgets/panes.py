"""Two things to read about a card: one of its documents, and its summary with the details."""

from asyncio import to_thread
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual.binding import BindingType

from handrail.core.base.errors import HandrailError
from handrail.core.base.old_imports import renamed
from handrail.core.base.text import write_text
from handrail.core.board.pull_requests import pull_request_of
from handrail.core.journal.events import (
    PERSON,
    Commented,
    DecidedAlone,
    DocumentWritten,
    Flagged,
    Rewound,
    RoundEnded,
)
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Document, Usage
from handrail.tui.render import words
from handrail.tui.render.line import Line, cut, dotted, fit, line, paragraphs, rule, wrap
from handrail.tui.render.markup import markdown
from handrail.tui.render.theme import HEADING, MUTED, PLAIN, STRONG
from handrail.tui.terminal.keys import key, key_for
from handrail.tui.widgets.lines import Lines
from handrail.tui.widgets.tile import Tile, status_line, warning

if TYPE_CHECKING:
    from handrail.core.reports.summary import Summary

_COMES_FROM = {
    "spec": "The planner writes it first.",
    "contract": "The proposer and the reviewer agree on it at the start of each round.",
    "feedback": "The evaluator writes it at the end of each round.",
}
_NEWS = (RoundEnded, DecidedAlone, DocumentWritten, Commented, Rewound, "waive")
LABEL_CELLS = 11
TITLE_CELLS = 16  # a longer one may be cut, beside the tabs
READING_CELLS = 130
PICTURE_ROWS = 24
SPENT_ROWS = 16


class DocumentPane(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [key("c", "copy", "Copy this document", "copy")]

    def __init__(self, journal: Reader, name: str) -> None:
        super().__init__(id=name)
        self._journal = journal
        self._document_name = name
        self._document: Document | None = None

    def show(self, card: Card) -> None:
        document, was = self._journal.document(card.id, self._document_name), self._document
        if document != was:
            self._document = document
            self.top = self.top if was and was.card == card.id else 0
            self.reload()

    def lines(self, width: int) -> list[Line]:
        name, document = self._document_name, self._document
        if document is None:
            return paragraphs(f"There is no {name}.md yet. {_COMES_FROM[name]}", width, MUTED)
        author = "edited by you" if document.author == PERSON else f"by the {document.author}"
        about = f"{name}.md, {author}. {key_for(self, 'edit')} opens it in your editor."
        return [line((about, MUTED)), [], *markdown(document.text, min(width, 110))]

    def action_copy(self) -> None:
        from handrail.tui.terminal.outside import copy

        if self._document:
            copy(self.app, self._document.text, self._journal.workspace)


class FactsPane(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("r", "report", "Write the card's report, as a page", "report")
    ]

    @renamed(face="tile")
    def __init__(
        self, journal: Reader, tile: Callable[[], Tile | None], *, beside: bool = False
    ) -> None:
        """`beside` the log, it has a title of its own and leaves out the long details."""
        super().__init__()
        self.can_focus = not beside
        self._beside = beside
        self._journal = journal
        self._tile = tile
        self._shown: tuple[Tile | None, Usage] | None = None
        self._summed: tuple[object, Summary] | None = None

    def show(self, card: Card) -> None:
        was, self._shown = self._shown, (self._tile(), self._journal.usage(card.id))
        if was != self._shown:
            self.top = self.top if was and was[0] and was[0].card.id == card.id else 0
            self.reload()

    def lines(self, width: int) -> list[Line]:
        from handrail.core.reports.summary import CHECKS, DOUBTS, RUN, UNTESTED, VERDICT
        from handrail.tui.render.summary import summary_sections

        tile = self._shown and self._shown[0]
        if not tile:
            return []
        card, width = tile.card, min(width, READING_CELLS)
        flags = self._journal.events(card.id, kinds=[Flagged], last=1) if card.needs_human else []
        answer = self._press("doubts", "to answer") if tile.open_doubts else []
        title = wrap(line((card.title, STRONG)), width)
        state = [
            *title,
            *wrap(
                dotted(status_line(tile, timed=False), (f"{card.kind} · {card.id}", MUTED), answer),
                width,
            ),
        ]
        if card.outcome and not (self._beside or card.note or answer):  # The tabs have said it.
            state = title if len(card.title) > TITLE_CELLS else []
        state += [each for flag in flags for each in paragraphs(flag.fact.text, width)]
        sections = {
            "": state,
            "Diagnostics": list(self._diagnostics(tile, width)),
            **summary_sections(self._summary(card), width, partial(self._picture, width)),
            "Spent": self._spent(card, width),
            "Details": [] if self._beside else list(self._details(card, width)),
        }
        sections[DOUBTS] += [answer] if answer else []
        if not (card.outcome or tile.rounds):
            del sections[VERDICT]
        if self._beside and not card.outcome:  # The log beside it has the news.
            del sections[RUN], sections[CHECKS], sections[UNTESTED]
        lines: list[Line] = []
        for name, body in sections.items():
            lines += [[], line((name, HEADING)), *body] if name and body else body
        return lines if state else lines[1:]

    async def action_report(self) -> None:
        from handrail.core.reports.report import html_report, markdown_report, report_folder

        if tile := self._tile():
            path = report_folder(self._journal, tile.card) / "report.html"
            written = await markdown_report(self._journal, tile.card)
            try:
                write_text(path, await to_thread(html_report, tile.card.title, written))
            except OSError as error:
                raise HandrailError(f"Cannot write {path}: {error.strerror}.") from error
            self.notify(f"The report is in {path}")

    def _summary(self, card: Card) -> "Summary":
        """It reads every round, which is too much for each step of a running card."""
        from handrail.core.reports.summary import summarise

        news = self._journal.events(card.id, kinds=_NEWS, last=1)
        known = card if card.outcome else replace(card, progress={}, revision=0), news
        if self._summed is None or self._summed[0] != known:
            self._summed = known, summarise(self._journal, card)
        return self._summed[1]

    def _picture(self, width: int, path: Path) -> list[Line]:
        from handrail.tui.widgets.picture import picture

        rows = min(PICTURE_ROWS, self.app.size.height // 2)
        return [] if self._beside else picture(path, width, rows)

    def _press(self, action: str, what_for: str) -> Line:
        return line(("Press ", MUTED), (key_for(self, action), HEADING), (f" {what_for}.", MUTED))

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._beside:
            return super().draw(width, height)
        return [rule(line(("Card", MUTED)), width), *super().draw(width, height - 1)]

    def _diagnostics(self, tile: Tile, width: int) -> Iterator[Line]:
        for diagnostic in tile.diagnostics:
            yield from wrap(warning(diagnostic), width, "", "  ")
            yield from paragraphs(diagnostic.detail, width, MUTED, "  ")
        if tile.diagnostics:
            yield self._press("diagnostics", "for what to do")

    def _spent(self, card: Card, width: int) -> list[Line]:
        turns = self._journal.usage_by_round(card.id).items()
        rows = [_figures(f"{number or '':<2} {role}", spent) for (number, role), spent in turns]
        if len(rows) > SPENT_ROWS:  # The Rounds tab has each round's.
            roles = dict.fromkeys(role for (_, role), _ in turns)
            rows = [
                _figures(f"all {name}", sum((u for (_, r), u in turns if r == name), Usage()))
                for name in roles
            ]
        total = self._journal.usage(card.id)
        table = [
            ("round, role", "in", "cached", "out", "time", "cost"),
            *rows,
            _figures("total", total),
        ]
        sizes = [max(map(len, column)) for column in zip(*table, strict=True)]
        # The cached tokens are the first to go where there is no room.
        hidden = {
            "cached": not total.cached_tokens or sum(sizes) + 10 > width,
            "cost": all(spent.cost is None for _, spent in turns),
        }
        texts = [
            "  ".join(
                text.rjust(sizes[at]) if at else text.ljust(sizes[at])
                for at, text in enumerate(row)
                if not hidden.get(table[0][at])
            )
            for row in table
        ]
        inks = [MUTED, *[PLAIN] * len(rows), STRONG]
        return [cut(line(each), width) for each in zip(texts, inks, strict=True)] if rows else []

    def _details(self, card: Card, width: int) -> Iterator[Line]:
        journal, request = self._journal, pull_request_of(self._journal, card.id)
        details = {
            card.kind: card.id,
            "model": journal.card_settings(card.id).get("model", ""),
            "checks": "\n".join(card.params.get("checks") or ()),
            "priority": card.priority or "",
            "after": "\n".join(f"{each.id} {each.title}" for each in journal.parents(card.id)),
            "before": "\n".join(f"{each.id} {each.title}" for each in journal.children(card.id)),
            "branch": card.branch,
            "issue": card.params.get("issue", {}).get("url"),
            "request": request and request.url,
            "tree": card.workdir or "",
            "documents": card.folder or "",
        }
        for label, value in details.items():
            if value:
                yield from paragraphs(
                    str(value), width, None, fit(line((label, MUTED)), LABEL_CELLS)
                )


def _figures(label: str, spent: Usage) -> tuple[str, ...]:
    tokens = map(words.tokens, (spent.input_tokens, spent.cached_tokens, spent.output_tokens))
    return label, *tokens, words.duration(spent.seconds), words.cost(spent.cost).split()[-1]
