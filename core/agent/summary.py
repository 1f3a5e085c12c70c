"""Has a model write the notes that stand in for the older part of a transcript."""

from collections.abc import Sequence

from handrail.core.agent.conversation import Conversation
from handrail.core.agent.transcript import Turn
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import clip, headline
from handrail.core.journal.events import Summarised
from handrail.core.journal.records import is_a
from handrail.core.model.client import JobListener, Model, model_for
from handrail.core.model.tokens import BYTES_PER_TOKEN
from handrail.core.model.types import Message, Overflow, Reply, Request

# Characters sent for each token of the window, on the first try and after each overflow.
DENSITIES = (2.0, 1.0, 0.4)
LONGEST_PIECE = 2_000

_MAKER = (
    "decisions made and why; files created or changed, and their state; commands that build, run "
    "and test the work; the most recent errors, word for word; what was tried and failed"
)
_JUDGE = (
    "every finding so far, with its evidence and how to reproduce it; what was tested and works; "
    "how the product is started; what is not tested yet"
)
_READER = "facts learned about the project, with file names; conclusions reached; open questions"
_KEEP = {"evaluator": _JUDGE, "reviewer": _JUDGE, "planner": _READER, "proposer": _READER}


async def summarise(
    talk: Conversation, model: Model, mode: str, turns: Sequence[Turn], tokens: int
) -> tuple[str, Reply | None]:
    """Notes of at most `tokens` on the turns, and the reply that was paid for them."""
    job, role = talk.job, talk.agent.role
    if "summarizer" in job.settings.models:
        model = await model_for(job, "summarizer")
    system = prompt(__package__, mode, role=role, keep=_KEEP.get(role, _MAKER), words=tokens // 2)
    reply, effort = None, job.settings.efforts.get("summarizer", job.settings.effort)
    for density in DENSITIES:
        text = material(turns, int(model.window * density))
        request = Request(system, [Message("user", text)], effort=effort)
        try:
            reply = await talk.unless_interrupted(model.ask(request, JobListener(job, talk.name)))
            break
        except Overflow:
            continue
    notes = reply.text.strip() if reply else ""
    return clip(notes or digest(turns), int(tokens * BYTES_PER_TOKEN)), reply


def material(turns: Sequence[Turn], limit: int, *, with_task: bool = True) -> str:
    """The task, the notes so far and the work since, in about `limit` characters."""
    task, *rest = turns
    notes = clip(_earlier_notes(rest), limit // 3)
    goal = clip(task.message.text, limit // 5) * with_task
    left = limit - len(goal) - len(notes)
    pieces = [_told(turn.message) for turn in rest if not is_a(turn.entry, Summarised)]
    longest = left
    while sum(min(len(piece), longest) for piece in pieces) > left and longest > 200:
        longest = longest * 3 // 4
    work = clip("\n\n".join(clip(piece, longest) for piece in pieces), left)
    return sections({"task": goal, "earlier_notes": notes, "work": work})


def digest(turns: Sequence[Turn]) -> str:
    """What stands in for notes when the model gives none: the calls that were made."""
    lines = [
        f"- {call.name} {headline(call.encoded, 100)}"
        for turn in turns
        for call in turn.message.calls
    ]
    return "\n".join([_earlier_notes(turns), "Calls made:", *lines]).strip()


def _earlier_notes(turns: Sequence[Turn]) -> str:
    return "\n".join(turn.entry.fact.text for turn in turns if is_a(turn.entry, Summarised))


def _told(message: Message) -> str:
    if message.role == "tool":
        return f"{'Failed' if message.failed else 'Result'}: {message.text}"
    calls = [f"Called {call.name} {clip(call.encoded, LONGEST_PIECE)}" for call in message.calls]
    speaker = "Agent" if message.role == "assistant" else "Told"
    return "\n".join([f"{speaker}: {message.text}", *calls] if message.text else calls)
