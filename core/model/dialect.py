"""How one model likes to be spoken to: a first guess, corrected by each request it refuses."""

import re
from dataclasses import dataclass, field

from handrail.core.base.record import Json
from handrail.core.model.faults import Cause, Fault
from handrail.core.model.target import ANTHROPIC, DEEPSEEK, OPENAI, Target
from handrail.core.model.types import Message, Request

_ESSENTIAL = {"model", "messages", "input", "system", "instructions", "tools"}
_SIGNATURE = re.compile(
    r"signature|encrypted[ _]content|reasoning_details|type 'reasoning'"
    r"|thinking.*cannot be modified"
)
_ITEM_ID = re.compile(r"items are not persisted|provided without its required")
_UNSIGNED = re.compile(r"missing a \W?thought")
_IMAGE = re.compile(r"image|\bvision|multi-?modal")
_REASONING_MODEL = re.compile(r"(?:^|[/.~])(?:gpt-(?:[5-9]|\d\d\b)|o\d|claude-(?!3))", re.I)
USUAL_EFFORT = "medium"
_OUTPUT_CAP = re.compile(r"max_tokens: \d+ > (\d+)")


@dataclass
class Dialect:
    model: str
    wire: str
    guessed: bool  # no setting chose the wire format
    images: bool
    output_cap: int = 1_000_000  # in Messages, where a limit is required
    limit_name: str = "max_tokens"  # in Chat Completions
    reasoning_back: bool | None = None  # None: where it came as `reasoning_content`
    stand_in_signatures: bool = False
    summaries: bool = True  # of reasoning, in Responses
    item_ids: bool = True  # on reasoning that goes back and what follows it, in Responses
    dropped: set[str] = field(default_factory=set)
    stale: set[int] = field(default_factory=set)
    reasons: bool = False  # as far as is known, so that it is asked to by default
    takes_effort: bool = True

    @classmethod
    def guess(cls, target: Target) -> "Dialect":
        wire, guessed = target.wire, target.endpoint.wire == "auto"
        if wire == "auto":
            wire = {OPENAI: "responses", ANTHROPIC: "messages"}.get(target.host, "chat")
        return cls(
            target.model,
            wire,
            guessed,
            images=target.endpoint.images is not False,
            limit_name="max_completion_tokens" if target.host == OPENAI else "max_tokens",
            reasoning_back=True if target.host == DEEPSEEK else None,
            reasons=bool(_REASONING_MODEL.search(target.model)),
        )

    def effort(self, request: Request) -> str:
        """The one to send, if any."""
        usual = USUAL_EFFORT if self.reasons else ""
        return (usual if request.effort == "auto" else request.effort) * self.takes_effort

    @property
    def source(self) -> str:
        return f"{self.wire}:{self.model}"

    def opaque(self, message: Message) -> Json:
        """What goes back with a turn. Signatures hold only for their maker, and until refused."""
        if message.opaque.get("source") != self.source:
            return {}
        return {} if self.stale and _mark(message) in self.stale else message.opaque

    def learn(self, fault: Fault, request: Request, body: Json) -> str | None:
        """Change what the endpoint objects to, and say what changed. None if nothing can."""
        error = fault.body
        if fault.cause is not Cause.REJECTED and fault.status not in (404, 500):
            return None
        has_images = self.images and any(message.images for message in request.messages)
        if has_images and _IMAGE.search(error.replace(self.model.lower(), "")):
            return self._drop_images()
        if self.guessed and self.wire == "chat" and "v1/responses" in error:
            self.wire = "responses"
            return "needs the Responses format, which is used from here on"
        if self.wire == "responses" and self.item_ids and _ITEM_ID.search(error):
            self.item_ids = False
            return "refuses the ids of its earlier items, so they go back without"
        if fault.cause is not Cause.REJECTED:
            return None
        lesson = self._mend_history(error, request) or self._mend_parameters(error, body)
        # Some servers say only that a message's content must be a string.
        return lesson or (self._drop_images() if has_images else None)

    def _drop_images(self) -> str:
        self.images = False
        return "refuses images, so they are left out"

    def _mend_history(self, error: str, request: Request) -> str | None:
        if _SIGNATURE.search(error):
            if _UNSIGNED.search(error) and not self.stand_in_signatures:
                self.stand_in_signatures = True
                return "wants signatures on calls that have none, so they get a stand-in"
            if signed := {_mark(message) for message in request.messages if self.opaque(message)}:
                self.stale |= signed
                return "no longer accepts its earlier reasoning, so that is left out"
        if "reasoning_content" in error and self.reasoning_back is None:
            self.reasoning_back = bool(re.search(r"passed back|missing|required", error))
            return f"{'wants' if self.reasoning_back else 'refuses'} its reasoning back"
        sent_back = any("reasoning_field" in self.opaque(each) for each in request.messages)
        if sent_back and self.reasoning_back is None and re.search(r"\breasoning\b", error):
            self.reasoning_back = False
            return "refuses its reasoning back"
        if self.effort(request) and re.search("effort|adaptive", error):
            self.takes_effort = False
            return "refuses that effort, so it reasons as it does by itself"
        return None

    def _mend_parameters(self, error: str, body: Json) -> str | None:
        renamed = "max_completion_tokens"
        if self.wire == "chat" and renamed in error and "max_tokens" in body:
            was, self.limit_name = self.limit_name, renamed
            if was != renamed:
                return f"refuses max_tokens, so {renamed} is sent"
        if self.wire == "responses" and self.summaries and re.search("reasoning.summar", error):
            self.summaries = False
            return "refuses to summarise its reasoning, so that is not shown"
        optional = [name for name in body if name not in _ESSENTIAL]
        if self.wire == "messages":
            if (cap := _OUTPUT_CAP.search(error)) and 0 < int(cap[1]) < body["max_tokens"]:
                self.output_cap = int(cap[1])
                return f"writes at most {self.output_cap:,} tokens, so that is the limit"
            optional.remove("max_tokens")
        found = {name: re.search(rf"\b{re.escape(name.lower())}\b", error) for name in optional}
        if not (places := {name: match.start() for name, match in found.items() if match}):
            return None
        # The first one named is the culprit, but complaints of all kinds have the word `stream`.
        name = min(places, key=lambda name: (name == "stream", places[name]))
        self.dropped |= {name, "stream_options"} if name == "stream" else {name}
        return f"refuses the parameter {name}, so it is left out"


def _mark(message: Message) -> int:
    return hash(repr(message.opaque))
