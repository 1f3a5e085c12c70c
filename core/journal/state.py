"""Typed names for the journal's state. Those that one folder uses alone are declared there."""

from typing import Generic, Self, TypedDict, TypeVar

from handrail.core.base.record import Json

T = TypeVar("T")


class Key(str, Generic[T]):
    """The name of a stored JSON value of type T, and what is read while there is none."""

    default: T

    def __new__(cls, name: str, default: T) -> Self:
        key = super().__new__(cls, name)
        key.default = default
        return key

    def of(self, member: str) -> Self:
        """One of a family of keys, which all begin with this one's name."""
        return type(self)(self + member, self.default)


class Landed(TypedDict):
    tip: str  # of the card's branch
    commit: str  # that holds it in the target
    into: str


class Landing(TypedDict, total=False):
    tip: str
    commit: str
    into: str  # the branch, or empty for a detached HEAD
    was: str | None  # the commit that the target is moved from
    over: str  # that, with the uncommitted files that go in too, if any do
    at: float  # when that began; absent once it is known how it ended


class Plan(TypedDict):
    text: str  # as agents may read it, with what the person said in approving it
    checks: list[Json]


class CommitMessage(TypedDict, total=False):
    proposed: str  # by an agent
    edited: str  # by the person, which wins


class Result(TypedDict, total=False):
    """What a kind of job adds to its card's JSON."""

    files: list[str]
    audit: Json  # of a package
    hand: str
    output: str
    format: str


BOARD = "board"  # the scope of state that belongs to the workspace, and to no card

SETTINGS = Key[Json]("settings", {})  # that a card was created with, less secrets
TARGET = Key[str | None]("target", None)  # the branch that a card's work is for
MERGED = Key[Landed | None]("merged", None)
LANDING = Key[Landing]("landing", {})  # a merge that may have been cut as it landed
CONFLICTS = Key[list[str]]("conflicts", [])  # the files that taking in other work left marked
COPIED = Key[list[str]]("copied", [])  # ignore patterns, for what `project.copy` brought
INSTALLED = Key[list[str]]("installed", [])  # the same, for what a kept install brought
# While a card asks about its environment: a digest of all that a person could change to mend it.
AWAITED_CHANGE = Key[str]("awaited_change", "")
ENVIRONMENT_TRIES = Key[int]("environment_tries", 0)
ORIGINS = Key[list[str]]("origins", [])  # the target's commits that the card builds on
CHANGES_A_PROJECT = Key[bool | None]("changes_a_project", None)
IGNORED = Key[list[str]]("ignored", [])  # files in the tree that no commit holds
# The checks of a round whose builder has begun, and which has no verdict yet.
UNJUDGED = Key[list[Json]]("unjudged_checks", [])
CHECK_SETUP = Key[str]("check_setup", "")  # of the round whose work is in the tree
PLAN = Key[Plan | None]("plan", None)  # of a task, once it is approved
COMMIT_MESSAGE = Key[CommitMessage]("commit_message", {})
RESULT = Key[Result]("result", {})
EXTENDED = Key[float]("", 0)  # a budget's raised limit, by `PURSE/METER`
JOB_VERSION = Key[int | None]("job_version", None)
