"""What a forge says of a pull request: its state, its CI and its reviews."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from handrail.core.base.markdown import fenced
from handrail.core.base.record import Json, record
from handrail.core.base.text import plain
from handrail.core.board.pull_requests import Ci, PullRequest, Review
from handrail.core.merge.forge import strangers
from handrail.core.merge.forge.forge import CiRun, Comment, Forge, ForgeError, comment

LOG_CHARACTERS = 8_000
MOST_LOGS = 5
_CHANGES = ("CHANGES_REQUESTED", "REQUEST_CHANGES")


@record
class Feedback:
    request: PullRequest  # as it now stands
    comments: tuple[Comment, ...] = ()  # that the agent has not been given
    failures: tuple[CiRun, ...] = ()  # the same

    @property
    def ids(self) -> list[str]:
        return [each.id for each in self.comments] + [each.id for each in self.failures]


async def read_feedback(forge: Forge, known: PullRequest, handed: Collection[str]) -> Feedback:
    pull = await forge.pull(known.number or 0)
    now = replace(known, state=pull.state, head=pull.head, draft=pull.draft, problem="")
    if pull.state != "open":
        return Feedback(replace(now, merged_as=pull.merged_as, unread=0))
    runs, reviews = await forge.ci_runs(pull.head), await forge.reviews(pull.number)
    said = [comment(each, "review") for each in reviews if each["state"] != "APPROVED"]
    said += await forge.line_comments(pull.number, reviews) + await forge.comments(pull.number)
    comments = tuple(each for each in said if each.text.strip() and each.id not in handed)
    failures = tuple(each for each in runs if each.state == "failure" and each.id not in handed)
    unread = len(comments) + len(failures)
    now = replace(now, ci=ci_of(runs), review=review_of(reviews), unread=unread)
    return Feedback(now, comments, failures)


def ci_of(runs: list[CiRun]) -> Ci:
    states = {each.state for each in runs}
    if "failure" in states:
        return "failed"
    return "running" if "pending" in states else "passed" if states else ""


def review_of(reviews: list[Json]) -> Review:
    """Each reviewer's last word counts, and a remark in between changes nothing."""
    verdicts = {
        (each.get("user") or {}).get("login"): "" if each.get("dismissed") else each["state"]
        for each in sorted(reviews, key=lambda each: each["id"])
        if each["state"] in ("APPROVED", "DISMISSED", *_CHANGES)
    }.values()
    if any(each in _CHANGES for each in verdicts):
        return "changes asked"
    return "approved" if "APPROVED" in verdicts else ""


async def for_the_agent(forge: Forge, feedback: Feedback) -> str:
    texts = [*map(strangers.written_out, feedback.comments)]
    for place, run in enumerate(feedback.failures):
        log = ""
        with suppress(ForgeError):  # A log expires, and another service's is not here at all.
            log = await forge.log_of(run, feedback.request.head) if place < MOST_LOGS else ""
        output = f"{run.output}\n{_telling_end(plain(log))}".strip()
        texts.append(f"CI failed: {run.name}\n{fenced(output)}")
    order = (
        "Your work is in a pull request, and this came back. Put right what is really wrong. "
        "Where you disagree, leave the code as it is and say why."
    )
    return f"{order}\n\n{strangers.marked(texts)}"


def _telling_end(log: str) -> str:
    """A job's clean-up follows its last error, and can be longer than the limit."""
    end = log.rfind("##[error]")
    return (log[: end + 500] if end >= 0 else log)[-LOG_CHARACTERS:]
