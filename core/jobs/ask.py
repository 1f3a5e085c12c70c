"""A question: the worker reads the workspace as it is now, or an ended card's work, and answers."""

from pathlib import Path

from handrail.core.agent.agent import Agent
from handrail.core.agent.follow_up import entries_up_to, last_agent, prompts_so_far
from handrail.core.agent.summary import material
from handrail.core.agent.transcript import Transcript
from handrail.core.base.errors import GaveUp
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.text import clip
from handrail.core.engine.job import Conclusion, Job, JobKind
from handrail.core.git.card_diff import card_diff
from handrail.core.git.place import place_of
from handrail.core.git.repository import find_repository
from handrail.core.journal.events import Commented
from handrail.core.journal.records import Card, Outcome
from handrail.core.model.client import window_for
from handrail.core.outside.access import check_job_roles
from handrail.core.outside.driver import drive
from handrail.core.tools.toolset import explorer_toolset, open_to_explore

LONGEST_PART = 60_000  # characters, of what is told about a card

_MAKERS = ("worker", "builder", "packager", "hand")
_GO_ON = "[The files may have changed since. If no new question follows, answer the last again.]"


async def ask(job: Job) -> Conclusion:
    subject = job.journal.find_card(job.card.params.get("about", ""))
    follows = last_agent(job.journal, job.id, "worker")
    told = prompts_so_far(job.journal, job.id, "worker")
    # Once is enough, unless the person has edited it.
    question = "" if any(e.fact.text.endswith(job.card.body) for e in told) else job.card.body
    root, cwd = _folders(job, subject)
    async with open_to_explore(job, root, cwd) as sandbox:
        toolset = await explorer_toolset(job, sandbox)
        agent = Agent(
            "ask/worker",
            "worker",
            prompt(__package__, "ask"),
            f"{_GO_ON if follows else await _account(job, subject)}\n\n{question}".strip(),
            is_whole=bool,
            follows=follows,
            chat=True,
        )
        final = await drive(job, toolset.equip(agent))
    if not final.finished:
        raise GaveUp(f"The worker {final.why}. Ask again, or in other words.")
    return Conclusion(Outcome.FINISHED, final.text, heard=final.transcript[-1].id)


async def prepare(job: Job) -> None:
    await check_job_roles(job, "worker")


def _folders(job: Job, subject: Card | None) -> tuple[Path, Path]:
    """What it may read, and where it stands. Once a card's tree is freed, the checkout has it."""
    if subject and subject.workdir and subject.workdir.is_dir():
        place = place_of(job.journal, subject)
        return place.git.root if place else subject.workdir, subject.workdir
    repository = find_repository(job.workspace.root)
    return repository.git.root if repository else job.workspace.root, job.workspace.root


async def _account(job: Job, card: Card | None) -> str:
    """What was asked of a card, what its last agent did and said, and what came of it."""
    if card is None:
        return ""
    journal = job.journal
    room = min(LONGEST_PART, await window_for(job, "worker") // 2)
    agent = next(filter(None, (last_agent(journal, card.id, role) for role in _MAKERS)), "")
    earlier = entries_up_to(journal, card.id, agent)
    turns = Transcript((), job.workspace.files(card.id), earlier).turns
    said = [each.fact.text for each in journal.events(card.id, kinds=[Commented]) if not each.agent]
    rounds = [f"round {each.number}: {each.reason}" for each in journal.rounds(card.id)]
    state = ", ".join(filter(None, (card.outcome or card.status, card.note)))
    parts = {
        "asked": clip("\n\n".join([card.body, *said]), room // 4),
        "record_of_its_agent": material(turns, room) if turns else "",
        "result": clip("\n".join([state, *rounds, card.summary]), room // 4),
        "diff": clip((await card_diff(journal, card)).text, room),
    }
    lead = f"The question is about {card.kind} {card.id}. Where its record gives no reason, say so."
    return f"{lead}\n\n{sections(parts)}"


KIND = JobKind(ask, prepare)
