"""What the board knows of a card's pull request, and of the issue that it came from."""

import re
from dataclasses import asdict
from typing import Literal, TypedDict

from handrail.core.base.errors import Refused
from handrail.core.base.record import Json, record
from handrail.core.journal.events import Fact
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Card, Status
from handrail.core.journal.state import BOARD, Key
from handrail.core.journal.transaction import Transaction

EVIDENCE_BEGINS, EVIDENCE_ENDS = "<!-- handrail: evidence -->", "<!-- handrail: end -->"

State = Literal["pushed", "open", "merged", "closed"]
Ci = Literal["", "running", "passed", "failed"]
Review = Literal["", "approved", "changes asked"]


@record
class PullRequest:
    remote: str  # that has its target
    target: str
    branch: str
    commit: str  # the last that handrail proved and pushed
    generation: int  # of the card, at that time
    state: State = "pushed"  # which is all that a remote with no forge allows
    number: int | None = None
    url: str = ""
    draft: bool = False
    head: str = ""  # on the forge, where others may have added to it
    merged_as: str = ""
    ci: Ci = ""
    review: Review = ""
    unread: int = 0  # comments and failed runs that the agent has not been given
    problem: str = ""  # why the last look at it failed


class Wording(TypedDict, total=False):
    title: str
    body: str
    evidence: str  # the part of the body that handrail wrote, as it then was


class Watched(TypedDict, total=False):
    due: float  # when the forge is next asked
    handed: list[str]  # the ids of what the agent has been given
    evidence: str  # as it was last sent
    branches: list[str]  # the names beside its own that it may push to


class PullRequestChanged(Fact, kind="pull_request"): ...


WORDING = Key[Wording]("pull_request_wording", {})  # the person's, until it has been sent
WATCHED = Key[Watched]("pull_request_watch", {})
_STORED = Key[Json | None]("pull_request", None)
_FOLLOWED = Key[list[str]]("open_pull_requests", [])
_CARD_OF_ISSUE = Key[str]("issue/", "")


def pull_request_of(journal: Reader, card: str) -> PullRequest | None:
    stored = journal.state(card, _STORED)
    return PullRequest(**stored) if stored else None


def open_pull_request(journal: Reader, card: str) -> PullRequest:
    found = pull_request_of(journal, card)
    if not (found and found.state == "open"):
        raise Refused(f"{card} has no open pull request. `handrail pr {card}` opens one.")
    return found


def followed(journal: Reader) -> list[str]:
    """The cards that have yet to follow their pull request to its end."""
    return journal.state(BOARD, _FOLLOWED)


def follow(tx: Transaction, card: str, *, on: bool) -> None:
    cards = [each for each in followed(tx) if each != card] + [card] * on
    tx.set_state(BOARD, _FOLLOWED, cards or None)


def store(tx: Transaction, card: str, now: PullRequest) -> None:
    was, found = pull_request_of(tx, card), tx.card(card)
    tx.set_state(card, _STORED, asdict(now))
    before, said = was and in_words(was, found), in_words(now, found)
    # Any other note is a merge's, which is more urgent.
    noted = found.status is Status.REVIEW and found.note in ("", before) and found.note != said
    if noted or said != before:
        tx.emit(card, PullRequestChanged(text=f"pull request {said}"))
    if noted:
        tx.update(card, note=said)


def in_words(request: PullRequest, card: Card) -> str:
    """`#12 CI failed · changes asked`, with what needs doing first."""
    if request.state == "pushed":
        return f"pushed to {request.remote}"
    if request.state != "open":
        return f"#{request.number} {request.state}"
    parts = (
        "to update" * (card.generation != request.generation and card.status is Status.REVIEW),
        "out of reach" * bool(request.problem),
        request.ci and f"CI {request.ci}",
        request.review,
        f"{request.unread} new" * bool(request.unread),
        "draft" * request.draft,
    )
    return f"#{request.number} {' · '.join(filter(None, parts)) or 'open'}"


def wants_work(request: PullRequest, card: Card) -> bool:
    """Whether it is open, and would not be merged as it stands."""
    refused = request.ci == "failed" or request.review == "changes asked"
    behind = card.generation != request.generation
    return request.state == "open" and bool(refused or behind or request.unread or request.problem)


def with_evidence(body: str, evidence: str) -> str:
    """Only what stands between the marks changes. A body that has lost them stays as it is."""
    marked = f"{re.escape(EVIDENCE_BEGINS)}.*?{re.escape(EVIDENCE_ENDS)}"
    return re.sub(marked, lambda _: evidence, body, count=1, flags=re.S)


def card_of_issue(journal: Reader, url: str) -> Card | None:
    """One that has been archived no longer counts."""
    card = journal.find_card(journal.state(BOARD, _CARD_OF_ISSUE.of(url)))
    return card if card and card.status is not Status.ARCHIVED else None


def claim_issue(tx: Transaction, card: str, issue: Json) -> None:
    if other := card_of_issue(tx, issue["url"]):
        raise Refused(
            f"Issue {issue['number']} has a card already: {other.id}. "
            "Retry that one, or archive it first."
        )
    tx.set_state(BOARD, _CARD_OF_ISSUE.of(issue["url"]), card)
