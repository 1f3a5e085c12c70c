"""The next prompt of an outside agent: all in its transcript that it does not know yet."""

from handrail.core.agent.conversation import Conversation
from handrail.core.agent.summary import material
from handrail.core.base.prompt import prompt
from handrail.core.base.record import Json
from handrail.core.model.types import Message
from handrail.core.outside.tool_server import image_block

RECAP_CHARACTERS = 60_000
GO_ON = "handrail held you up for a moment. Go on from where you were."


def prompt_blocks(
    talk: Conversation, knows_upto: int, notes: list[str], *, images: bool
) -> list[Json]:
    """`knows_upto` is an entry's number, or 0 in a new conversation."""
    transcript, messages = talk.transcript, []
    task, *turns = transcript.turns
    if not knows_upto:
        tools = prompt(__package__, "own_tools" if talk.agent.sandbox else "no_files")
        messages += [Message("user", f"{transcript.prompt.fact.system}\n\n{tools}"), task.message]
    elif knows_upto < transcript.prompt.id and transcript.has_new_system:
        messages.append(Message("user", transcript.prompt.fact.system))
    unknown = [turn for turn in turns if turn.entry.id > knows_upto]
    stepped = max((t.entry.id for t in unknown if t.message.role == "assistant"), default=0)
    if stepped:
        missed = [t for t in unknown if t.entry.id <= stepped or t.message.role == "tool"]
        work = material([task, *missed], RECAP_CHARACTERS, with_task=False)
        messages.append(Message("user", f"{prompt(__package__, 'recap')}\n\n{work}"))
        # A recap may be cut, and the person's words and the last send-back must not be.
        messages += [t.message for t in transcript.lasting[1:] if knows_upto < t.entry.id < stepped]
    messages += [Message("user", note) for note in notes]
    messages += [t.message for t in unknown if t.entry.id > stepped and t.message.role == "user"]
    text = "\n\n".join(each.text for each in messages) or GO_ON
    shown = (image_block(path) for each in messages for path in each.images if images)
    return [{"type": "text", "text": text}, *filter(None, shown)]
