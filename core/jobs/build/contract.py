"""Reads the checks out of a contract, and what the person's edits did to them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from handrail.core.base.markdown import Block, blocks, fenced, without_emphasis
from handrail.core.base.text import headline
from handrail.core.board.amendments import refused_setups
from handrail.core.board.evidence import Check, versions_at
from handrail.core.jobs.build.features import (
    covered_by,
    heading_level,
    marked_judged,
    numbered_features,
)
from handrail.core.journal.events import PERSON
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Document
from handrail.core.proof.check_blocks import marks, shared_steps, written_out
from handrail.core.proof.scripts import steps_used, with_shared_steps

NOT_AGREED = "> Not agreed: the reviewer did not approve this contract."

_CHECKS = {"check", "browser", "sealed"}
_NAME = re.compile(r"\s*(?:#{1,6}|[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?(\S.*)")
_OPENER = re.compile(r"\s*(?:`{3,}|~{3,})\s*(?:check|browser|sealed)\b", re.I)


@dataclass(frozen=True)
class Contract:
    checks: tuple[Check, ...]
    setup: str
    unread: int  # checks that a misplaced fence hides
    covers: Mapping[str, set[int]] = field(default_factory=dict)  # features, by a check's id


@lru_cache(maxsize=256)
def read_contract(text: str) -> Contract:
    checks: dict[str, Check] = {}
    covers: dict[str, set[int]] = {}
    under: dict[int, tuple[int, ...]] = {}  # the features that each level of heading names
    setup, name, shared = [], "", shared_steps(text)
    for block in blocks(text):
        words = marks(block)
        if block.language is None:
            if titled := _NAME.match(block.source):
                name = headline(without_emphasis(titled[1][:500]).rstrip(":# "), 120)
                level = heading_level(block.source)
                under = {at: each for at, each in under.items() if at < level}
                under[level] = covered_by(name)
        elif not (block.closed and _does_something(block.code)) or str(block.language).startswith(
            "steps"
        ):
            continue
        elif "setup" in words:
            setup.append(block.code)
        elif words & _CHECKS:
            sealed = "sealed" in words
            unnamed = "A sealed check" if sealed else headline(block.code)
            check = Check(
                _unused(name or unnamed, [each.name for each in checks.values()]),
                with_shared_steps(block.code, shared) if "browser" in words else block.code,
                "browser" if "browser" in words else "shell",
                sealed=sealed,
                strict=True,
            )
            checks.setdefault(check.id, check)
            covers.setdefault(check.id, set()).update(*under.values())
    opened = sum(bool(_OPENER.match(line)) for line in text.splitlines())
    whole = sum(each.closed and bool(_OPENER.match(each.source)) for each in blocks(text))
    return Contract(tuple(checks.values()), "\n".join(setup), opened - whole, covers)


def coverage(versions: Sequence[Document], specs: Sequence[Document]) -> dict[str, set[str]]:
    """The digests of each check's features, as the spec had them when the check was written."""
    covers: dict[str, set[str]] = {}
    before: Mapping[str, set[int]] = {}
    for version in versions:
        now = read_contract(version.text).covers
        for key, numbers in now.items():
            untouched = version.author == PERSON and before.get(key) == numbers
            if not untouched and (digests := _digests(numbers, version, specs)):
                covers[key] = digests
        before = now
    return covers


def judged_features(versions: Sequence[Document], specs: Sequence[Document]) -> set[str]:
    """A mark lasts through later contracts, until the person takes it out."""
    judged: set[str] = set()
    before: set[str] = set()
    for version in versions:
        now = _digests(marked_judged(version.text), version, specs)
        judged = (judged - before if version.author == PERSON else judged) | now
        before = now
    return judged


def _digests(numbers: set[int], contract: Document, specs: Sequence[Document]) -> set[str]:
    """A number that the spec did not have yet means the first feature to be given it."""
    then = max(0, sum(each.event < contract.event for each in specs) - 1)
    meant = {f.number: f.digest for s in specs[then:][::-1] for f in numbered_features(s.text)}
    return {meant[each] for each in numbers if each in meant}


def interface_of(text: str) -> str:
    """What a contract says before its first check, and under any later heading on the interface."""
    sections: list[list[Block]] = [[]]
    for block in blocks(text.replace(NOT_AGREED, "")):
        if block.language is None and heading_level(block.source) < 7:
            sections.append([])
        sections[-1].append(block)
    kept, opening = [], True
    for section in filter(None, sections):
        first = next((at for at, each in enumerate(section) if marks(each) & _CHECKS), None)
        titled = "interface" in section[0].source.lower()
        if titled or (opening and (first is None or heading_level(section[0].source) < 2)):
            lines = [each.source for each in section[:first] if "setup" not in marks(each)]
            said = [each for each in lines if each.strip() and not marked_judged(each)]
            kept += said if any(heading_level(each) == 7 for each in said) else []
        opening = opening and first is None
    return "\n".join(kept)


def current_setup(versions: Sequence[Document], refused: Collection[str] = ()) -> str:
    """The last set-up that was given, since earlier checks need it. The person can take it out."""
    setup = before = ""
    for version in versions:
        now = read_contract(version.text).setup
        if (now and now not in refused) or (version.author == PERSON and now != before):
            setup = now
        before = now
    return setup


def card_setup(journal: Reader, card: str, until: int | None = None) -> str:
    """That of a round, or of the present work."""
    if until:
        versions = versions_at(journal, card, "contract", until)
    else:
        versions = journal.versions(card, "contract")
    return current_setup(versions, refused_setups(journal, card))


def edits_of_checks(versions: Sequence[Document]) -> tuple[list[Check], set[str]]:
    """The checks that the person wrote and still wants, and the ids of those they took out."""
    written: dict[str, Check] = {}
    removed: set[str] = set()
    before: dict[str, Check] = {}
    for version in versions:
        now = {check.id: check for check in read_contract(version.text).checks}
        if version.author == PERSON:
            # Mending one line of a model's check must not let its other lines fail unseen.
            strict = {c.name for key, c in before.items() if written.get(key, c).strict}
            written |= {
                key: replace(check, origin=PERSON, strict=check.name in strict)
                for key, check in now.items()
                if key not in before or check.sealed != before[key].sealed
            }
            removed = (removed | before.keys()) - now.keys()
        else:
            removed -= now.keys()
        written = {key: check for key, check in written.items() if key not in removed}
        before = now
    return list(written.values()), removed


def with_checks(text: str, checks: Sequence[Check], heading: str) -> str:
    """The contract, followed by those of `checks` that it lacks."""
    present = {check.id for check in read_contract(text).checks}
    added = [written_out(check) for check in checks if check.id not in present]
    return "\n\n".join([text.rstrip(), f"## {heading}", *added]) if added else text


def with_earlier_steps(text: str, versions: Sequence[Document]) -> str:
    """The contract, with the named steps of earlier ones that it uses, so that it stands alone."""
    known = {n.casefold(): code for v in versions for n, code in shared_steps(v.text).items()}
    while True:
        own = {name.casefold() for name in shared_steps(text)}
        if not (wanted := sorted(steps_used(text) & known.keys() - own)):
            return text
        added = (fenced(known.pop(name), f"steps {name}") for name in wanted)
        text = "\n\n".join([text.rstrip(), *added])


def _does_something(script: str) -> bool:
    return any(line.strip() and not line.lstrip().startswith("#") for line in script.splitlines())


def _unused(name: str, taken: Sequence[str]) -> str:
    names = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    return next(each for each in names if each not in taken)
