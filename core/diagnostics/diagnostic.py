"""What a rule reports, and what can be done about it."""

from dataclasses import field
from enum import StrEnum
from typing import Literal

from handrail.core.base.record import Json, record


class Severity(StrEnum):
    WARNING = "warning"
    ERROR = "error"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


@record
class Action:
    kind: Literal["reclaim", "reassign", "unblock", "comment", "cli_hint", "open_docs"]
    label: str
    # cli_hint: `command`. open_docs: `section` of the guide. unblock: the `parents` to stop
    # waiting for, if any. comment: `retry`, where it starts new work.
    payload: Json = field(default_factory=dict)
    suggested: bool = False
    shows: Literal["log", "approvals"] | None = None  # of a cli_hint that the board can show itself


@record
class Diagnostic:
    kind: str
    severity: Severity
    title: str
    detail: str
    actions: tuple[Action, ...]
    first_seen_at: float
    last_seen_at: float
    count: int = 1
    run_id: int | None = None
    data: Json = field(default_factory=dict)
