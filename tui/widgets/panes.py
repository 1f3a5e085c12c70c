"""Two things to read about a card: one of its documents, and everything else that is known."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from textual.binding import BindingType

from handrail.core.journal.events import PERSON
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Document, Usage
from handrail.core.text import clip
from handrail.tui import words
from handrail.tui.keys import key, key_for
from handrail.tui.line import Line, cut, dotted, fit, line, paragraphs, rule, wrap
from handrail.tui.markup import markdown
from handrail.tui.theme import HEADING, MUTED, PLAIN, STRONG
from handrail.tui.widgets.face import Face, standing, warning
from handrail.tui.widgets.lines import Lines

_COMES_FROM = {
    "spec": "The planner writes it first.",
    "contract": "The proposer and the reviewer agree on it at the start of each round.",
    "feedback": "The evaluator writes it at the end of each round.",
}
LABEL_CELLS = 11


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
        from handrail.tui.outside import copy

        if self._document:
            copy(self.app, self._document.text, self._journal.workspace)


class FactsPane(Lines):
    def __init__(
        self, journal: Reader, face: Callable[[], Face | None], *, beside: bool = False
    ) -> None:
        """`beside` the log, it has a title of its own and leaves out the long details."""
        super().__init__()
        self.can_focus = not beside
        self._beside = beside
        self._journal = journal
        self._face = face
        self._shown: tuple[Face | None, Usage] | None = None

    def show(self, card: Card) -> None:
        was, self._shown = self._shown, (self._face(), self._journal.usage(card.id))
        if was != self._shown:
            self.top = self.top if was and was[0] and was[0].card.id == card.id else 0
            self.reload()

    def lines(self, width: int) -> list[Line]:
        face = self._shown and self._shown[0]
        if not face:
            return []
        card = face.card
        flags = self._journal.events(card.id, kinds=["flag"], last=1) if card.needs_human else []
        state = [
            *wrap(line((card.title, STRONG)), width),
            *wrap(dotted(standing(face), (card.kind, MUTED), (card.id, MUTED)), width),
            *(each for flag in flags for each in paragraphs(flag.data["text"], width)),
        ]
        sections = {
            "": state,
            "Diagnostics": list(self._diagnostics(face, width)),
            "Result": markdown(clip(card.summary, 8_000), width),
            "Spent": self._spent(card, width),
            "Asked for": paragraphs(clip(card.body, 8_000), width),
            "Details": [] if self._beside else list(self._details(card, width)),
        }
        lines: list[Line] = []
        for title, body in sections.items():
            lines += [[], line((title, STRONG)), *body] if title and body else body
        return lines

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._beside:
            return super().draw(width, height)
        return [rule(line(("Card", MUTED)), width), *super().draw(width, height - 1)]

    def _diagnostics(self, face: Face, width: int) -> Iterator[Line]:
        for diagnostic in face.diagnostics:
            yield from wrap(warning(diagnostic), width, "", "  ")
            yield from paragraphs(diagnostic.detail, width, MUTED, "  ")
        if face.diagnostics:
            press = key_for(self, "diagnostics")
            yield line(("Press ", MUTED), (press, HEADING), (" for what to do.", MUTED))

    def _spent(self, card: Card, width: int) -> list[Line]:
        turns = self._journal.usage_by_round(card.id).items()
        rows = [_figures(f"{number or '':<2} {role}", spent) for (number, role), spent in turns]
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
        journal = self._journal
        details = {
            "model": journal.card_settings(card.id).get("model", ""),
            "checks": "\n".join(card.params.get("checks") or ()),
            "priority": card.priority or "",
            "after": "\n".join(f"{each.id} {each.title}" for each in journal.parents(card.id)),
            "before": "\n".join(f"{each.id} {each.title}" for each in journal.children(card.id)),
            "branch": card.branch,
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
