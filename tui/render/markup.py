"""Markdown, code and diffs as lines. The parser and the lexers load on first use."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rich.style import Style

from handrail.core.base.text import plain
from handrail.tui.render.line import Line, Part, cells, cut, fit, join, line, under, wrap
from handrail.tui.render.theme import (
    ACCENT,
    ADDED,
    BAD,
    CODE,
    FAINT,
    GOOD,
    HEADING,
    MUTED,
    PLAIN,
    REMOVED,
    STRONG,
    WARN,
)

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node
    from pygments.lexer import Lexer

# Past these, text is shown as it is: parsing it would hold up the keys.
MARKDOWN_LIMIT = 60_000
HIGHLIGHT_LIMIT = 20_000
NESTING_LIMIT = 16  # A little deeper, and the parser drops the text.
WRAPPED_BY_HAND = 60

_TOKENS = {
    "Token.Comment": MUTED,
    "Token.Keyword": Style(color="magenta"),
    "Token.Operator.Word": Style(color="magenta"),
    "Token.Literal.String": GOOD,
    "Token.Literal.Number": WARN,
    "Token.Name.Function": ACCENT,
    "Token.Name.Class": ACCENT,
    "Token.Name.Tag": ACCENT,
    "Token.Name.Builtin": CODE,
    "Token.Name.Attribute": CODE,
    "Token.Name.Variable": CODE,
}
_INLINE = {
    "strong": STRONG,
    "em": Style(italic=True),
    "s": Style(strike=True),
    "link": Style(underline=True),
    "code_inline": CODE,
}
_MARKED_UP = re.compile(r"[\n*_`\[<~&\\]|^\s*[-+>#\d]")
_FILE_NAMES = re.compile(r"\A--- .*\n\+\+\+ .*\n(?=@@)")
_LANGUAGES = {"check": "bash", "setup": "bash"}


def highlight(code: str, language: str) -> list[Line]:
    """One line for each of the code's. `language` is a name, or a file's name."""
    code = plain(code).expandtabs(4)
    lexer = _lexer(language) if len(code) <= HIGHLIGHT_LIMIT else None
    if lexer is None:
        return [line(row) for row in code.split("\n")]
    lines: list[Line] = [[]]
    for token, text in lexer.get_tokens(code):
        first, *others = text.split("\n")
        ink = _ink(token)
        lines[-1] += line((first, ink))
        lines += [line((row, ink)) for row in others]
    return lines


def diff_lines(diff: str, width: int, indent: Part = "") -> list[Line]:
    """A unified diff, coloured and wrapped."""
    lines: list[Line] = []
    room = width - cells(line(indent))
    in_hunk = False
    for row in plain(diff).rstrip("\n").split("\n"):
        in_hunk = row.startswith("@@") or (in_hunk and not row.startswith("diff "))
        if row.startswith(("+", "-")) and (in_hunk or not row.startswith(("+++", "---"))):
            ink, tint = (GOOD, ADDED) if row[0] == "+" else (BAD, REMOVED)
            wrapped = wrap(line((row[1:], ink)), room, (row[0], ink))
            lines += [line(indent, under(tint, fit(each, room))) for each in wrapped]
        else:
            lines += wrap(line((row, PLAIN if row.startswith(" ") else MUTED)), width, indent)
    return lines


def hunks(diff: str) -> str:
    """The diff of one file, without the two lines that name it."""
    return diff if diff.count("\n+++ ") > 1 else _FILE_NAMES.sub("", diff)


def code_lines(code: str, language: str, width: int, indent: Part = "") -> list[Line]:
    """Code, highlighted and wrapped."""
    if language == "diff":
        return diff_lines(code, width, indent)
    rows = highlight(code.rstrip("\n"), language)
    return [each for row in rows for each in wrap(row, width, indent, indent)]


def markdown(text: str, width: int) -> list[Line]:
    if not _MARKED_UP.search(text):  # Most replies are one plain sentence.
        return wrap(line(text.strip()), width) if text.strip() else []
    from markdown_it.tree import SyntaxTreeNode

    if len(text) <= MARKDOWN_LIMIT:
        tokens = _parser().parse(plain(text))
        every = (each for token in tokens for each in (token, *(token.children or ())))
        if all(token.level < NESTING_LIMIT for token in every):
            return _blocks(SyntaxTreeNode(tokens).children, width)
    return code_lines(text, "", width)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _blocks(nodes: "Sequence[Node]", width: int, *, tight: bool = False) -> list[Line]:
    lines: list[Line] = []
    for node in nodes:
        follows = node.previous_sibling
        if follows and not tight and not (follows.type == "heading" and follows.tag != "h1"):
            lines.append([])
        lines += _block(node, max(width, 8))
    return lines


def _block(node: "Node", width: int) -> list[Line]:
    match node.type:
        case "heading":
            return _text(node, width, HEADING if node.tag in ("h1", "h2") else STRONG)
        case "fence" | "code_block":
            language = node.info.strip().partition(" ")[0].lower()
            return code_lines(node.content, language, width, ("│ ", FAINT))
        case "bullet_list" | "ordered_list":
            return list(_items(node, width))
        case "blockquote":
            quoted = _blocks(node.children, width - 2)
            return [line(("┃ ", FAINT), under(MUTED, each)) for each in quoted]
        case "hr":
            return [line(("─" * min(width, 40), FAINT))]
        case "table":
            return _table(node, width)
    return _text(node, width, PLAIN)


def _items(node: "Node", width: int) -> Iterator[Line]:
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        mark = f"{number}. " if node.type == "ordered_list" else "• "
        for index, each in enumerate(_blocks(item.children, width - len(mark), tight=True) or [[]]):
            yield line((" " * len(mark) if index else mark, MUTED), each)


def _table(node: "Node", width: int) -> list[Line]:
    rows = [
        [
            join(" ", _inline(cell, STRONG if part.type == "thead" else PLAIN))
            for cell in row.children
        ]
        for part in node.children
        for row in part.children
    ]
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * len(widths) > width + 2 and max(widths) > 4:
        widths[widths.index(max(widths))] -= max(1, (max(widths) - width) // 2)
    lines = []
    for row in rows:
        wrapped = [wrap(cell, size) for cell, size in zip(row, widths, strict=True)]
        for y in range(max(map(len, wrapped))):
            parts = (
                fit(each[y] if y < len(each) else [], size)
                for each, size in zip(wrapped, widths, strict=True)
            )
            lines.append(cut(join("  ", parts), width))
        if row is rows[0]:
            lines.append(cut(join("  ", [("─" * size, FAINT) for size in widths]), width))
    return lines


def _text(node: "Node", width: int, style: Style) -> list[Line]:
    return [each for row in _inline(node, style) for each in wrap(row, width)]


def _inline(node: "Node", style: Style) -> list[Line]:
    """The text under a node. A short line keeps its break; a long one was wrapped by hand."""
    style += _INLINE.get(node.type, PLAIN)
    if node.type in ("hardbreak", "softbreak"):
        return [[], []]
    if not node.children:
        return [line((node.content if node.token else "", style))]
    rows: list[Line] = [[]]
    for child in node.children:
        flows = child.type == "softbreak" and cells(rows[-1]) >= WRAPPED_BY_HAND
        first, *others = [line(" ")] if flows else _inline(child, style)
        rows[-1] += first
        rows += others
    return rows


@lru_cache(64)
def _lexer(language: str) -> "Lexer | None":
    if not language:
        return None
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    # Pygments' own searches also load every plugin, which takes long.
    known = [(names, files) for _, names, files, _ in get_all_lexers(plugins=False) if names]
    name = _LANGUAGES.get(language, language).rpartition(".")[2].lower()
    found = [name for names, _ in known if name in names]
    found += [names[0] for names, files in known if f"*.{name}" in files]
    return get_lexer_by_name(found[0], stripnl=False, ensurenl=False) if found else None


@cache
def _ink(token: object) -> Style:
    return next((ink for name, ink in _TOKENS.items() if str(token).startswith(name)), PLAIN)
