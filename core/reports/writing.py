"""The Markdown that a report is written in, and its HTML. What others wrote stays text in both."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from handrail.core.base.markdown import blocks, fenced
from handrail.core.base.redaction import redact
from handrail.core.base.text import plain
from handrail.core.reports.remarks import Remark

_FOLD = re.compile(r"<details><summary>([^<>]*)</summary>|</details>")
_ITEM = re.compile(r"\s*(?:([-*+])|\d{1,3}[.)])\s+")
_TONES = {"✓": "good", "✗": "bad", "!": "warn", "◆": "warn", "○": "quiet"}


def text(words: str) -> str:
    """On one line, with no character that Markdown would act on."""
    escaped = re.sub(r"[\\`*_\[\]<>|&#~]", r"\\\g<0>", " ".join(plain(redact(words)).split()))
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))", r"\1\\\2", escaped)


def marked(remark: Remark) -> str:
    return f"{remark.mark} {text(remark.text)}"


def block(code: str, language: str = "") -> str:
    return fenced(plain(code), language)


def quoted(words: str) -> str:
    """A person's words, line for line."""
    return "\n".join(
        f"> {text(line)}  ".rstrip(" " * (not line.strip())) for line in words.split("\n")
    )


def prose(markdown: str) -> str:
    """A model's Markdown with its lists and code, but no link, image, heading or HTML."""
    lines: list[str] = []
    for each in blocks(plain(redact(markdown))):
        line = each.source
        if each.language is not None:
            lines += ["", block(each.code), ""]
        elif item := _ITEM.match(line):
            lines.append(f"{'-' if item[1] else item[0].strip()} {inline(line[item.end() :])}")
        elif heading := re.match(r"#{1,6}\s+(\S.*)", line):
            lines += ["", f"**{text(heading[1].replace('**', ''))}**", ""]
        else:
            lines.append(line.strip() and f"{inline(line)}  ")
    return re.sub(r"  $", "", "\n".join(lines).strip("\n"))


def listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {each}" for each in items if each)


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Of cells that are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *rows])


def fold(title: str, parts: Iterable[str]) -> Iterator[str]:
    one_line = " ".join(plain(redact(title)).split())
    yield f"<details><summary>{html.escape(one_line)}</summary>"
    yield from parts
    yield "</details>"


def html_report(title: str, markdown: str) -> str:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"highlight": _coloured}).enable("table")
    parser.disable("html_inline")
    parser.add_render_rule("html_block", _only_folds)
    parser.add_render_rule(
        "text", lambda _, tokens, at, *__: _toned(html.escape(tokens[at].content))
    )
    template = Template((files(str(__package__)) / "report.html").read_text(encoding="utf-8"))
    return template.substitute(
        title=html.escape(plain(redact(title))), body=parser.render(markdown)
    )


def inline(line: str) -> str:
    """Like `text`, but what stands between backticks is code."""
    parts = re.split(r"`([^`]+)`", " ".join(plain(redact(line)).split()))
    return "".join(
        f"`{part}`"
        if at % 2
        else " " * part.startswith(" ")
        + text(re.sub(r"\*\*(\w[^*]*)\*\*", r"\1", part))
        + " " * (part.endswith(" ") and not part.isspace())
        for at, part in enumerate(parts)
    )


def _only_folds(_: object, tokens: Sequence[Any], at: int, *__: object) -> str:
    source = str(tokens[at].content).strip()
    if not (found := _FOLD.fullmatch(source)):
        return f"<p>{html.escape(source)}</p>\n"
    return (
        f"{source}\n" if found[1] is None else f"<details><summary>{_toned(found[1])}</summary>\n"
    )


def _toned(escaped: str) -> str:
    tone = _TONES.get(escaped[:1]) if escaped[1:2] in ("", " ") else None
    return f'<span class="{tone}">{escaped[0]}</span>{escaped[1:]}' if tone else escaped


def _coloured(code: str, language: str, _: str) -> str:
    if language != "diff":
        return ""
    tags = {"+": "ins", "-": "del", "@": "b"}
    lines = ((tags.get(line[:1]), html.escape(line)) for line in code.splitlines(keepends=True))
    return "".join(f"<{tag}>{line}</{tag}>" if tag else line for tag, line in lines)
