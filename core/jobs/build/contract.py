"""Reads the checks out of a contract, and what the person's edits did to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from handrail.core.evidence import Check
from handrail.core.journal.events import PERSON
from handrail.core.journal.records import Document
from handrail.core.markdown import blocks, fenced, without_emphasis
from handrail.core.text import headline

NOT_AGREED = "> Not agreed: the reviewer did not approve this contract."

_NAME = re.compile(r"\s*(?:#{1,6}|[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?(\S.*)")
_OPENER = re.compile(r"\s*(?:`{3,}|~{3,})\s*(?:check|browser)\b", re.I)


@dataclass(frozen=True)
class Contract:
    checks: tuple[Check, ...]
    setup: str
    unread: int  # checks that a misplaced fence hides


def read_contract(text: str) -> Contract:
    checks: dict[str, Check] = {}
    setup, name = [], ""
    for block in blocks(text):
        words = set(re.findall(r"[a-z]+", block.language or ""))
        if block.language is None:
            if titled := _NAME.match(block.source):
                name = headline(without_emphasis(titled[1][:500]).rstrip(":# "), 120)
        elif not block.closed or not _does_something(block.code):
            continue
        elif "setup" in words:
            setup.append(block.code)
        elif words & {"check", "browser"}:
            check = Check(
                _unused(name or headline(block.code), [each.name for each in checks.values()]),
                block.code,
                "browser" if "browser" in words else "shell",
            )
            checks.setdefault(check.id, check)
    opened = sum(bool(_OPENER.match(line)) for line in text.splitlines())
    whole = sum(each.closed and bool(_OPENER.match(each.source)) for each in blocks(text))
    return Contract(tuple(checks.values()), "\n".join(setup), opened - whole)


def standing_setup(versions: Sequence[Document]) -> str:
    """The last set-up that was given, since earlier checks need it. The person can take it out."""
    setup = before = ""
    for version in versions:
        now = read_contract(version.text).setup
        if now or (version.author == PERSON and before):
            setup = now
        before = now
    return setup


def edits_of_checks(versions: Sequence[Document]) -> tuple[list[Check], set[str]]:
    """The checks that the person wrote and still wants, and the ids of those they took out."""
    written: dict[str, Check] = {}
    removed: set[str] = set()
    before: dict[str, Check] = {}
    for version in versions:
        now = {check.id: check for check in read_contract(version.text).checks}
        if version.author == PERSON:
            written |= {key: replace(now[key], origin=PERSON) for key in now if key not in before}
            removed = (removed | before.keys()) - now.keys()
        else:
            removed -= now.keys()
        written = {key: check for key, check in written.items() if key not in removed}
        before = now
    return list(written.values()), removed


def with_checks(text: str, checks: Sequence[Check], heading: str) -> str:
    """The contract, followed by those of `checks` that it lacks."""
    present = {check.id for check in read_contract(text).checks}
    added = [
        f"### {check.name}\n{fenced(check.script, 'check' if check.kind == 'shell' else 'browser')}"
        for check in checks
        if check.id not in present
    ]
    return "\n\n".join([text.rstrip(), f"## {heading}", *added]) if added else text


def _does_something(script: str) -> bool:
    return any(line.strip() and not line.lstrip().startswith("#") for line in script.splitlines())


def _unused(name: str, taken: Sequence[str]) -> str:
    names = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    return next(each for each in names if each not in taken)
