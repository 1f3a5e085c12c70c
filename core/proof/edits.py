"""Decisions about a person's edit of a document. All pure."""

from difflib import SequenceMatcher, unified_diff

from handrail.core.base.markdown import blocks
from handrail.core.base.text import plain_spaces

KEPT_HEADING = "## Kept from the person's edit"


def same(one: str, other: str) -> bool:
    """Whether two texts differ at most in the spaces that editors add and take away unasked."""
    return one == other or _as_read(one) == _as_read(other)


def unfinished(saved: str, before: str) -> str | None:
    """Why a file looks half saved, or None if it can be taken as meant."""
    if not saved.strip():
        return "it is empty"
    cut_short = len(saved) < len(before) and before.startswith(saved)
    if cut_short and "\n" not in (saved[-1], before[len(saved)]):
        return "it stops in the middle of a line"
    if not blocks(saved)[-1].closed and blocks(before)[-1].closed:
        return "a code block is not closed"
    return None


def diff(name: str, before: str, after: str) -> str:
    lines = unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm="")
    return "\n".join(lines)


def carry_over(original: str, edited: str, new: str) -> str:
    """`new`, followed by what the person added to `original` and `new` does not say."""
    old, theirs, said = _units(original), _units(edited), {unit.strip() for unit in _units(new)}
    kept = []
    for change, _, _, start, end in SequenceMatcher(None, old, theirs, False).get_opcodes():
        added = theirs[start:end] if change in ("insert", "replace") else []
        if any(unit.strip() not in said for unit in added):
            kept.append("\n".join(added))
    return "\n\n".join([new.rstrip(), KEPT_HEADING, *kept]) + "\n" if kept else new


def undoes(original: str, edited: str, new: str) -> bool:
    """Whether `new` would put back what the person took out, or replace all that they wrote."""
    removed = set(_units(original)) - set(_units(edited))
    return not original or not removed.isdisjoint(_units(new))


def _units(text: str) -> list[str]:
    return [block.source.rstrip() for block in blocks(text) if block.source.strip()]


def _as_read(text: str) -> list[object]:
    return [
        plain_spaces(each.source).rstrip()
        if each.language is None
        else (each.language, each.code, each.closed)
        for each in blocks(text.strip())
    ]
