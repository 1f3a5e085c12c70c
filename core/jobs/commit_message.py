"""Has a worker or a builder propose the commit message, in the reply with which it finishes."""

from handrail.core.base.markdown import blocks
from handrail.core.base.prompt import prompt
from handrail.core.base.text import clip, plain
from handrail.core.board.commit_messages import BODY_LIMIT, propose
from handrail.core.engine.job import Job
from handrail.core.git.lineage import own_target
from handrail.core.git.tree import Tree
from handrail.core.journal.state import COMMIT_MESSAGE, MERGED

SUBJECTS = 8
WHOLE = 2  # of those, with their bodies


async def briefing(job: Job, tree: Tree) -> dict[str, str]:
    """Parts of a task: how to propose one, and in what style. None if there will be no merge."""
    if not tree.existing:
        return {}
    head = (await own_target(job.journal, tree.place)).commit
    asked = ("rev-list", f"-{SUBJECTS}", "--no-merges", "--format=%x00%B%x00", str(head))
    log = (await tree.place.home.answer(*asked) or "").split("\0")[1::2] if head else []
    recent = [clip(each.strip(), 400) for each in log[:WHOLE]]
    recent += [each.strip().partition("\n")[0][:100] for each in log[WHOLE:]]
    notes = [prompt(__package__, "commit_message")]
    if job.state(MERGED):
        notes.append("Your earlier work is merged, so describe only what is new.")
    elif start := job.card.params.get("dirty"):
        notes.append(f"That commit will also hold the person's own changes, {start[:10]}.")
    return {
        "commit_message": "\n".join(notes),
        "recent_commit_messages": "\n---\n".join(recent),
        "commit_message_so_far": job.state(COMMIT_MESSAGE).get("proposed", ""),
    }


def split(reply: str) -> tuple[str, str]:
    """A final reply without its `commit` blocks, and the message in the last of them."""
    found = blocks(reply)
    proposed = [each.code for each in found if each.language == "commit" and each.code.strip()]
    rest = "\n".join(each.source for each in found if each.language != "commit").strip()
    message = clip(plain(proposed[-1]).strip(), BODY_LIMIT) if proposed else ""
    return rest or message or reply, message


async def take(job: Job, reply: str) -> tuple[str, str]:
    """`split`, and keep the message for the merge."""
    said, message = split(reply)
    if message:
        await job.write(propose, job.id, message)
    return said, message
