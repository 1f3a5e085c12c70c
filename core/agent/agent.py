"""What a job asks for, an agent in a role, and what it gets back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from handrail.core.agent.tool import Tool
from handrail.core.base.record import Json
from handrail.core.journal.records import Event
from handrail.core.sandbox.sandbox import Sandbox
from handrail.core.settings.schema import Budget


class Reason(StrEnum):
    """Why an agent ended."""

    REPLIED = "replied"
    COMPLETED = "completed"  # through a tool that ends it
    REPEATING = "repeating"
    EMPTY = "empty"
    CUT = "cut"
    INVALID = "invalid"
    STEPS = "steps"
    TOKENS = "tokens"
    MONEY = "money"
    TIME = "time"
    STUCK = "stuck"  # it needed a person, and its card is unattended


_WORDS = {
    Reason.REPLIED: "gave its final reply",
    Reason.COMPLETED: "completed its work",
    Reason.REPEATING: "kept repeating the same calls",
    Reason.EMPTY: "kept giving replies with nothing in them",
    Reason.CUT: "kept running into the model's token limit",
    Reason.INVALID: "kept making tool calls that cannot run",
    Reason.STEPS: "reached its limit of steps",
    Reason.TOKENS: "reached its limit of tokens",
    Reason.MONEY: "reached its limit of money",
    Reason.TIME: "reached its limit of time",
    Reason.STUCK: "could not go on",
}


@dataclass(frozen=True)
class Final:
    text: str  # the last reply, without its reasoning
    reason: Reason
    transcript: Sequence[Event]
    sent_back: int = 0  # how often `Agent.review` has refused a reply

    @property
    def finished(self) -> bool:
        return self.reason in (Reason.REPLIED, Reason.COMPLETED)

    @property
    def why(self) -> str:
        """The reason in words that follow the agent's name: "kept repeating the same calls"."""
        return _WORDS[self.reason]


@dataclass(frozen=True)
class Agent:
    # Names its transcript within the card, such as "round/2/builder". A sub-agent's name is its
    # parent's, then ">", then its own. The prompt is stored once: a resumed agent keeps its first.
    name: str
    role: str
    system: str
    task: str
    tools: Sequence[Tool] = ()
    # Sees each final reply. Returning text sends the agent back to work with it.
    review: Callable[[Final], Awaitable[str | None]] | None = None
    # Whether a reply is whole however short it is, as a verdict can be.
    is_whole: Callable[[str], bool] | None = None
    # It gets all comments on the card, and the person's edits of documents after this event.
    since: int = 0
    steerable: bool = True
    model: str = ""  # in place of the role's
    parameters: Json | None = None  # of the request, such as temperature
    # Its own limits, which end it without asking. Without them, the card's ask to be extended.
    limits: Budget | None = None
    context_window: int | None = None  # an upper bound on the model's
    parallel: bool = True
    # An earlier agent of the card, by its stored name. This one knows all that it knew, and
    # `task` is only what is new. Steps are counted, and limited, afresh.
    follows: str = ""
    chat: bool = False  # the person's messages are its next questions
    sandbox: Sandbox | None = None  # that its tools work in, where an outside agent would run

    @property
    def is_delegate(self) -> bool:
        return ">" in self.name
