"""Keeps an agent inside its model's window: trim old output, then compact, then start afresh."""

from collections.abc import Sequence
from typing import Protocol

from handrail.core.agent.conversation import Conversation
from handrail.core.agent.summary import summarise
from handrail.core.agent.transcript import Turn
from handrail.core.base.errors import GaveUp, HandrailError, Parked
from handrail.core.journal.events import Summarised, Told
from handrail.core.journal.records import facts, is_a
from handrail.core.model.client import Model
from handrail.core.model.tokens import BYTES_PER_TOKEN, IMAGE, request_tokens
from handrail.core.model.types import Request

# Shares of the window.
SHRINK_AT = 0.7
FULL_AT = 0.85  # the rest is for the reply
# Shares of the room, which is what the prompt and the person's words leave for the work.
RECENT = 0.3
ONE_STEP = 0.4
NOTES = 0.25
AFTER_TRIM = 0.7

LEAST_ROOM = 600
LONGEST_RESULTS = 120_000
LONGEST_NOTES = 4_000
# Notes on notes drift from the facts, so after this many the agent gets a hand-off instead.
COMPACTIONS_PER_RESET = 3


class Room(Protocol):
    """How much an agent can be told at once."""

    @property
    def window(self) -> int: ...
    def room_for_results(self) -> int: ...
    def room_for_images(self) -> int: ...


class Context:
    """Sizes are estimates in tokens, scaled by what the endpoint counted for the last request."""

    def __init__(self, talk: Conversation, model: Model) -> None:
        self._talk = talk
        self._model = model
        self._transcript = talk.transcript
        self._system = talk.transcript.prompt.fact.system
        self._fixed = request_tokens(Request(self._system, (), talk.agent.tools))

    @property
    def window(self) -> int:
        return min(self._model.window, self._talk.agent.context_window or self._model.window)

    def request(self) -> Request:
        agent, settings = self._talk.agent, self._talk.job.settings
        effort, parameters = settings.efforts.get(agent.role, settings.effort), agent.parameters
        return Request(
            self._system, self._transcript.messages, agent.tools, parameters or {}, effort
        )

    def room_for_results(self) -> int:
        """In characters, for all the calls of one step."""
        return min(int(self._room() * ONE_STEP * BYTES_PER_TOKEN), LONGEST_RESULTS)

    def room_for_images(self) -> int:
        """How many images of one result the model is shown."""
        sees = self._model.images
        return max(int(self._room() * ONE_STEP) // IMAGE, 1) if sees else 0

    async def tell_of_unseen_images(self) -> None:
        """The person who attached one would otherwise take the answer to be about it."""
        job, model = self._talk.job, self._model
        for told in () if model.images else facts(self._transcript.entries, Told):
            if told.image and await job.first_time(f"unseen/{model.name}/{told.source}"):
                await job.notice(
                    f"{model.name} takes no images, so it gets only the name of yours. "
                    "Describe it, or reassign the card to a model that takes them.",
                    "warning",
                )

    async def shrink_if_full(self) -> bool:
        """Make the context smaller if it has grown past a threshold, and say whether it was."""
        needed = self._floor() + (0 if self._transcript.steps else LEAST_ROOM)
        if needed > self._unscaled(self.window * FULL_AT):
            raise self._too_small()
        if self._size() < self._floor() + self._room() or not self._holds_steps():
            return False
        if self._size() >= self._unscaled(self._talk.job.settings.reset_threshold):
            await self.reset()
        else:
            await self._shrink(self._room())
        return True

    async def overflowed(self) -> None:
        """The endpoint has refused `request()` as too long, whatever the estimate says."""
        if not self._holds_steps():
            raise self._too_small()
        await self._shrink(min(self._room(), self._size() - self._floor()))

    async def reset(self, *, afraid: bool = False, handoff: bool = False) -> None:
        await self._summarise("reset", self._transcript.last.id, afraid=afraid, handoff=handoff)

    async def _shrink(self, room: int) -> None:
        turns = self._transcript.turns
        upto = cut(turns, room * RECENT, room * AFTER_TRIM)
        if upto is None:
            await self._summarise("compact", self._transcript.last.id)
            return
        trimmed = self._fixed + sum(turn.tokens for turn in self._transcript.trimmed(upto))
        if trimmed <= self._floor() + room * AFTER_TRIM:
            text = f"Removed about {self._size() - trimmed:,} tokens of old tool output."
            await self._talk.add(Summarised(text=text, mode="trim", upto=upto))
        elif self._compactions() < COMPACTIONS_PER_RESET:
            await self._summarise("compact", upto)
        else:
            await self.reset()

    async def _summarise(
        self, mode: str, upto: int, *, afraid: bool = False, handoff: bool = False
    ) -> None:
        all_turns = self._transcript.turns
        turns = [t for t in all_turns if t.entry.id <= upto or is_a(t.entry, Summarised)]
        length = min(int(self._room() * NOTES), LONGEST_NOTES)
        text, reply = await summarise(self._talk, self._model, mode, turns, length)
        usage, model = (reply.usage, reply.model) if reply else (None, "")
        paid = reply.as_fact().usage if reply else None
        notes = Summarised(
            text=text, mode=mode, upto=upto, afraid=afraid, handoff=handoff, usage=paid
        )
        await self._talk.store(notes, usage, model, "summarizer")

    def _scale(self) -> float:
        if not self._transcript.steps:
            return 1.0
        step = self._transcript.steps[-1]
        counted = step.reply.fact.usage["input_tokens"]
        return min(max(counted / (self._fixed + step.sent), 0.8), 2.0)

    def _unscaled(self, tokens: float) -> int:
        return int(tokens / self._scale())

    def _size(self) -> int:
        return self._fixed + self._transcript.tokens

    def _floor(self) -> int:
        return self._fixed + sum(turn.tokens for turn in self._transcript.lasting)

    def _room(self) -> int:
        settings, floor = self._talk.job.settings, self._floor()
        # A long task pushes the threshold towards the window's end, to leave room for some work.
        share = self._unscaled(self.window * SHRINK_AT)
        latest = self._unscaled(self.window * FULL_AT)
        chosen = self._unscaled(min(settings.compress_threshold, settings.reset_threshold))
        return max(min(max(share, (floor + 3 * latest) // 4), chosen) - floor, LEAST_ROOM)

    def _holds_steps(self) -> bool:
        return any(turn.message.role == "assistant" for turn in self._transcript.turns)

    def _compactions(self) -> int:
        modes = [each.mode for each in facts(self._transcript.entries, Summarised)]
        since_reset = modes[::-1].index("reset") if "reset" in modes else len(modes)
        return modes[len(modes) - since_reset :].count("compact")

    def _too_small(self) -> HandrailError:
        text = (
            f"The {self._talk.agent.role}'s task, tools and instructions take about "
            f"{int(self._floor() * self._scale()):,} tokens, which leaves no room to work in the "
            f"{self.window:,}-token context window of {self._model.name}. Load the model with a "
            "larger window, choose another model, or shorten the task."
        )
        text += " Or retry it in a fresh conversation." * bool(self._talk.agent.follows)
        # Work that is under way waits for a larger window instead of ending.
        return Parked(text) if self._transcript.steps else GaveUp(text)


def cut(turns: Sequence[Turn], recent: float, most: float) -> int | None:
    """The last entry to give up, such that whole steps of about `recent` tokens stay.

    The latest step stays if it is within `most`. None if it is not, or if it is the only one.
    """
    starts = [at for at, turn in enumerate(turns) if turn.message.role == "assistant"]
    upto, kept, end = None, 0, len(turns)
    for start in reversed(starts[1:]):
        kept += sum(turn.tokens for turn in turns[start:end])
        if kept > (most if upto is None else recent):
            break
        upto, end = turns[start].entry.id - 1, start
    return upto
