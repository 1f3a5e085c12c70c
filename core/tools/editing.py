"""Changes to a file's text that leave the rest of its bytes as they were."""

import difflib
import re
from dataclasses import dataclass
from itertools import islice
from typing import Self

from handrail.core.base.decoding import decode, is_binary
from handrail.core.base.errors import Refused
from handrail.core.base.text import clip, storable

FILE_BYTES = 16 * 1024 * 1024  # of what is written or edited
# difflib takes quadratic time, so a larger change is shown as one block out and one block in.
DIFFED_LINES = 2_000
CONTEXT = 3

_LINE = re.compile(r"^.*\n", re.MULTILINE)


@dataclass(frozen=True)
class Content:
    """A file's text, with its line endings untouched, and how it is stored."""

    text: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def decode(cls, data: bytes) -> Self | None:
        """None for a file that is not text."""
        content = cls(*decode(data))
        return None if is_binary(content.text) else content

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + storable(text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Refused(
                f"The file is not UTF-8, and {self.encoding} has no {text[error.start]!r}. "
                "Use an escape, or convert the file with iconv."
            ) from error

    def with_its_endings(self, text: str) -> str:
        if self.text.count("\r\n") * 2 > self.text.count("\n"):
            return text.replace("\r\n", "\n").replace("\n", "\r\n")
        return text

    def rewritten(self, text: str) -> str:
        """A whole new text. In a file of mixed line endings, a line that stays keeps its own."""
        if not 0 < self.text.count("\r\n") < self.text.count("\n"):
            return self.with_its_endings(text)
        olds: dict[str, list[str]] = {}
        for line in reversed(_LINE.findall(self.text)):
            olds.setdefault(line.replace("\r\n", "\n"), []).append(line)
        return _LINE.sub(
            lambda new: (olds.get(new[0].replace("\r\n", "\n")) or [new[0]]).pop(),
            self.with_its_endings(text),
        )

    def replaced(self, old: str, new: str, *, everywhere: bool) -> str:
        """The text after an exact edit. In `old`, either line ending stands for both."""
        if not old:
            raise Refused("`old` is empty. Quote the text to replace, or use write_file.")
        if old == new:
            raise Refused("`old` and `new` are the same, so nothing would change.")
        lines = old.replace("\r\n", "\n").split("\n")
        pattern = re.compile(r"\r?\n".join(map(re.escape, lines)))
        starts = [found.start() for found in islice(pattern.finditer(self.text), 10)]
        if not starts:
            raise Refused(f"`old` is not in the file. {self._hint(lines, new)}")
        if len(starts) > 1 and not everywhere:
            places = ", ".join(str(self.text.count("\n", 0, start) + 1) for start in starts)
            raise Refused(
                f"`old` occurs more than once, at lines {places}. "
                "Quote more of the lines around it, or pass all: true."
            )
        new = self.with_its_endings(new)
        kept = pattern.split(self.text)
        if sum(map(len, kept)) + len(new) * (len(kept) - 1) > FILE_BYTES:
            raise Refused(f"The file would grow past the limit of {FILE_BYTES >> 20} MiB.")
        return new.join(kept)

    def _hint(self, wanted: list[str], new: str) -> str:
        lines = self.text.replace("\r\n", "\n").split("\n")
        start = _likeliest_start(lines, wanted)
        applied = "`new` is there already. " * (len(new) > 20 and new in "\n".join(lines))
        if start is None:
            return f"{applied}Read the file again, and copy the text without its line numbers."
        near = "\n".join(lines[start : start + len(wanted)])
        spacing = near.split() == "\n".join(wanted).split()
        how = "differs only in white space" if spacing else "is closest"
        return f"{applied}This, from line {start + 1}, {how}:\n{clip(near, 2_000)}"


@dataclass(frozen=True)
class Diff:
    text: str
    added: int
    removed: int


def diff(name: str, before: str | None, after: str) -> Diff:
    """A unified diff. `before` is None for a new file."""
    old, new = _lines(before or ""), _lines(after)
    skipped = max(0, _shared(old, new) - CONTEXT)
    old, new = old[skipped:], new[skipped:]
    if (cut := _shared(old[::-1], new[::-1]) - CONTEXT) > 0:
        old, new = old[:-cut], new[:-cut]
    hunks = [[("replace", 0, len(old), 0, len(new))]] if old != new else []
    if old and max(len(old), len(new)) <= DIFFED_LINES:
        hunks = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT))
    body: list[str] = []
    for hunk in hunks:
        (_, a, _, c, _), (_, _, b, _, d) = hunk[0], hunk[-1]
        body.append(f"@@ -{skipped + a + (b > a)},{b - a} +{skipped + c + (d > c)},{d - c} @@")
        for tag, a, b, c, d in hunk:
            body += [(" " if tag == "equal" else "-") + line for line in old[a:b]]
            body += ["+" + line for line in new[c:d] if tag != "equal"]
    head = ["--- /dev/null" if before is None else f"--- a/{name}", f"+++ b/{name}"]
    signs = [line[0] for line in body]
    return Diff("\n".join(head + body) + "\n" if body else "", signs.count("+"), signs.count("-"))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _shared(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _likeliest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each line of the file that is like a wanted one votes for where the passage begins."""
    keys, offsets = [" ".join(line.split()) for line in lines], dict[str, int]()
    for offset, line in enumerate(wanted):
        if key := " ".join(line.split()):
            offsets.setdefault(key, offset)
    votes: dict[int, int] = {}
    for number, key in enumerate(keys):
        if key in offsets:
            start = max(0, number - offsets[key])
            votes[start] = votes.get(start, 0) + len(key)
    if votes:
        return max(votes, key=votes.__getitem__)
    longest = max(offsets, key=len, default="")
    heads = [key[:200] for key in keys[:DIFFED_LINES]]
    close = difflib.get_close_matches(longest[:200], heads, 1) if longest else []
    return max(0, heads.index(close[0]) - offsets[longest]) if close else None
