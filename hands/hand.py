"""What a Hand is, whichever dialect its HAND.toml is written in."""

from dataclasses import dataclass, field
from typing import Any, Literal

from handrail.core.base.record import Json
from handrail.core.journal.records import Outcome, Status
from handrail.hands.schedule import Schedule

CUSTODIAN = "custodian"

EXTENSIONS = {"markdown": "md", "json": "json", "html": "html", "text": "txt"}


@dataclass(frozen=True)
class HandFiles:
    """A Hand's files as text. A run keeps its own copy, so an edit never changes it midway."""

    path: str  # of HAND.toml
    manifest: str
    system: str = ""
    skills: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Gate:
    name: str
    action: str
    description: str
    holds: Literal["tool", "delivery", "start"]
    tools: tuple[str, ...] = ()  # as they are declared
    auto_approve_after: float | None = None


@dataclass(frozen=True)
class Output:
    format: str = "markdown"
    dashboard: bool = True  # its latest routine run stays on the board
    file_drop: str = ""
    channels: tuple[str, ...] = ()
    branch: bool = True  # what it changes in a repository is kept for review

    @property
    def targets(self) -> tuple[str, ...]:
        return (f"{self.file_drop}/", *self.channels) if self.file_drop else self.channels


@dataclass(frozen=True)
class Triggers:
    files: tuple[str, ...] = ()
    statuses: tuple[Status, ...] = ()
    outcomes: tuple[Outcome, ...] = ()  # of the card that reaches a status; any, if empty


@dataclass(frozen=True)
class Setting:
    key: str
    label: str
    value: Any  # its type is the setting's type
    description: str = ""
    options: dict[str, str] = field(default_factory=dict)  # labels by value
    required: bool = False
    variable: str = ""  # of a secret, which stays in the environment and out of prompts


@dataclass(frozen=True)
class Requirement:
    kind: Literal["binary", "variable"]
    name: str
    optional: bool = False
    install: str = ""


@dataclass(frozen=True)
class Metric:
    label: str
    key: str  # in the Hand's memory
    format: str = "text"


@dataclass(frozen=True)
class Hand:
    name: str
    source: HandFiles
    description: str = ""
    enabled: bool = True
    system: str = ""
    schedule: Schedule | None = None
    triggers: Triggers = Triggers()
    required_tools: tuple[str, ...] = ()
    optional_tools: tuple[str, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    gates: tuple[Gate, ...] = ()
    output: Output = Output()
    settings: tuple[Setting, ...] = ()
    metrics: tuple[Metric, ...] = ()
    observe: tuple[str, ...] = ()  # "cards" and "commits": what the engine gathers for its prompt
    max_open_cards: int | None = None
    model: str = ""
    parameters: Json = field(default_factory=dict)  # of its model requests
    max_iterations: int | None = None
    warnings: tuple[str, ...] = ()

    @property
    def is_custodian(self) -> bool:
        return self.name.lower() == CUSTODIAN

    @property
    def tools(self) -> tuple[str, ...]:
        return self.required_tools + self.optional_tools

    def gates_on(self, what: str) -> list[Gate]:
        return [gate for gate in self.gates if gate.holds == what]

    @property
    def automatic(self) -> bool:
        """Whether anything but a person starts it."""
        return bool(self.schedule or self.triggers.files or self.triggers.statuses)

    @property
    def when(self) -> str:
        """What starts it, in words."""
        causes = [str(self.schedule)] if self.schedule else []
        causes += [f"card in {status}" for status in self.triggers.statuses]
        causes += [f"{pattern} changes" for pattern in self.triggers.files]
        return ", ".join(causes) or "by hand"
