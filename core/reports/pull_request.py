"""The title and body of a card's pull request, in the form that the repository asks for."""

import re

from handrail.core.base.errors import Refused
from handrail.core.base.markdown import blocks
from handrail.core.base.redaction import redact
from handrail.core.base.text import clip, headline, plain, unix_text
from handrail.core.board.commit_messages import message_for
from handrail.core.board.pull_requests import (
    EVIDENCE_BEGINS,
    EVIDENCE_ENDS,
    WORDING,
    Wording,
    with_evidence,
)
from handrail.core.git.place import place_of
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Doubt
from handrail.core.journal.transaction import Transaction
from handrail.core.reports import writing
from handrail.core.reports.summary import Summary, summarise

BODY_LIMIT = 60_000  # GitHub takes 65,536 characters.
PART_LIMIT = 6_000
LISTED_TESTS = 30

_TEMPLATE = re.compile(
    r"(\.github/|\.gitea/|\.forgejo/|docs/|)pull_request_template(\.md|\.txt|/[^/]+\.md|)", re.I
)
_CALLING = re.compile(
    r"(?P<code>(?<!\\)(`+).+?\2)|(?<![\w.])@[\w/-]+|(?:[\w.-]+/[\w.-]+)?\\?#\d+\b", re.S
)
# Each part goes under the first heading of the template that has one of these words.
_HEADINGS = {
    "evidence": r"\btest(s|ed|ing)?\b|verif|evidence|validat",
    "closes": r"\bissues?\b|ticket",
    "asked": r"\bwhy\b|motivation|context|problem",
    "did": r"descri|summary|\bwhat\b|changes|overview",
}


async def wording_of(journal: Reader, card: Card) -> Wording:
    """What the person has made of it, or else handrail's own. The evidence is as it is now."""
    summary, edited = summarise(journal, card), journal.state(card.id, WORDING)
    evidence = "\n\n".join([EVIDENCE_BEGINS, *_evidence(summary), EVIDENCE_ENDS])
    if edited:
        is_stale = edited["evidence"] != evidence
        body = with_evidence(edited["body"], evidence) if is_stale else edited["body"]
        return Wording(title=edited["title"], body=body, evidence=evidence)
    issue = card.params.get("issue")
    parts = {
        "did": _inert(writing.prose(clip(card.summary, PART_LIMIT))),
        "asked": f"**What was asked**\n\n{_inert(_asked(card))}",
        "closes": issue
        and f"Closes {'' if issue['own'] else issue['repository']}#{issue['number']}",
        "evidence": evidence,
    }
    body = filled(await _template(journal, card), {k: v for k, v in parts.items() if v})
    title = headline(redact(message_for(journal, card)), 200)
    return Wording(title=title, body=body, evidence=evidence)


def reword(tx: Transaction, card: str, shown: Wording, text: str) -> None:
    """Keep the person's edit, whose first line is the title. With no text, handrail's counts."""
    title, _, body = unix_text(text).strip().partition("\n")
    if len(title) > 250 or len(body) > BODY_LIMIT:
        raise Refused(f"A title may have 250 characters, and a body {BODY_LIMIT:,}. Shorten it.")
    edited = Wording(title=title.strip(), body=body.strip(), evidence=shown["evidence"])
    tx.set_state(card, WORDING, edited if title else None)


def as_text(wording: Wording) -> str:
    return f"{wording['title']}\n\n{wording['body']}"


def filled(template: str, parts: dict[str, str]) -> str:
    """Nothing of the template is taken out or ticked. What has no heading leads or follows it."""
    left, lines = dict(parts), []
    for block in blocks(template):
        lines.append(block.source)
        if block.language is None and re.match(r"#{1,6} |\*\*[^*]+\*\*:?\s*$", block.source):
            fitting = (n for n, words in _HEADINGS.items() if re.search(words, block.source, re.I))
            if (name := next((each for each in fitting if each in left), None)) is not None:
                lines += ["", left.pop(name)]
    last = left.pop("evidence", "")
    return "\n\n".join(filter(None, [*left.values(), "\n".join(lines).strip(), last]))


def _asked(card: Card) -> str:
    if card.params.get("issue"):  # Its prompt holds the whole issue, which is a click away.
        return writing.quoted(card.title)
    return writing.quoted(clip(card.body, PART_LIMIT))


def _evidence(summary: Summary) -> list[str]:
    proved = summary.result.proved_by if summary.result else ()
    more = [f"and {len(proved) - LISTED_TESTS:,} more"] * (len(proved) > LISTED_TESTS)
    features = [f"{e.state.mark} {e.name}" for group in summary.features for e in group.rows]
    sections = {
        "From red to green": [*map(writing.text, [*proved[:LISTED_TESTS], *more])],
        "Features": [*map(writing.text, features)],
        "Checks": [*map(writing.marked, summary.checks)],
        "Doubts": [*map(_doubt, summary.doubts)] or ["None."] * bool(summary.result),
        "What nobody tested": [*map(writing.text, summary.untested)],
    }
    verdict = " · ".join([writing.marked(summary.verdict), *map(writing.text, summary.tally)])
    listed = (f"**{name}**\n\n{writing.listed(items)}" for name, items in sections.items() if items)
    return [f"**handrail:** {verdict}", *(_inert(clip(each, PART_LIMIT)) for each in listed)]


def _doubt(doubt: Doubt) -> str:
    why = doubt.accepted_for and f": {doubt.accepted_for}"
    answer = f"Accepted by {doubt.accepted_by}{why}" if doubt.accepted_by else "Not accepted"
    return writing.text(f"{doubt.title.rstrip('.')}. {answer}")


def _inert(markdown: str) -> str:
    """Unless it is code, `@name` calls on someone and `fixes #3` closes an issue."""
    quiet = _CALLING.sub(lambda m: m["code"] or f"`{m[0].replace(chr(92), '')}`", markdown)
    return quiet.replace("<!-- handrail", "<!- handrail")


async def _template(journal: Reader, card: Card) -> str:
    """As the card found it, since its agent could have written another."""
    if not (card.base and (place := place_of(journal, card))):
        return ""
    folders = (".", ".github", ".gitea", ".forgejo", "docs/")
    names = await place.home.fields("ls-tree", "-z", "--name-only", card.base, "--", *folders)
    names += await place.home.fields("ls-tree", "-rz", "--name-only", card.base, *folders[1:4])
    found = min(filter(_TEMPLATE.fullmatch, names), key=lambda n: (n.count("/") > 1, n), default="")
    text = found and await place.home.answer("cat-file", "blob", f"{card.base}:{found}")
    without_front_matter = re.sub(r"\A---\n.*?\n---\n", "", unix_text(text or ""), flags=re.S)
    return plain(without_front_matter)[: 2 * PART_LIMIT]
